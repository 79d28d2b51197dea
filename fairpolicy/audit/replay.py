"""Evaluate a verified pack again, at the recorded time, and hold the two results side by side."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from fairpolicy.api.compile import compile_policy
from fairpolicy.api.run import Request, run_policy
from fairpolicy.audit import contents
from fairpolicy.audit.compare import Changes, Move, RuleChange, compare
from fairpolicy.audit.unpack import Unpacked, unpack
from fairpolicy.check.policy import Policy
from fairpolicy.core.errors import EvidenceError, UsageError
from fairpolicy.core.resources import Resources
from fairpolicy.core.shipped import POLICIES
from fairpolicy.core.status import Outcome, Status
from fairpolicy.core.text import listed, plural
from fairpolicy.core.version import __version__
from fairpolicy.evidence.workspace import Workspace
from fairpolicy.report.wording import EVIDENCE_KINDS
from fairpolicy.result.model import Result, RuleResult
from fairpolicy.signing.keys import PublicKey
from fairpolicy.signing.transparency import load_trusted_root


class Replay(NamedTuple):
    recorded: Result
    outcome: Outcome | None  # as recomputed; None where something could not be
    members: int
    withheld: list[str]
    differences: Changes
    skipped_rules: list[RuleResult]
    skipped_outputs: list[str]
    notes: list[str]

    @property
    def finding(self) -> str:
        if self.differences or self.outcome not in (None, self.recorded.outcome):
            return "DIFFERENT"
        return "INCOMPLETE" if self.outcome is None else "CONFIRMED"


def replay(path: Path, key: PublicKey, trusted_root: Path | None, resources: Resources) -> Replay:
    logs = None if trusted_root is None else load_trusted_root(trusted_root)
    with Workspace(resources.temp_dir) as workspace:
        pack = unpack(path, workspace.folder, key, logs)
        try:
            policy = _compile(pack)
            again = run_policy(policy, _request(pack, policy, trusted_root, resources))
        except UsageError as error:
            raise EvidenceError(
                f"the pack is intact, but fairpolicy {__version__} cannot evaluate it. "
                f"Use fairpolicy {pack.result.engine_version}, which made it.\n{error}"
            ) from None
    changes = compare(pack.result, again)
    differences, rules, outputs = _sorted_out(changes, pack, policy)
    notes = list(_notes(pack.result, policy, changes, logs is not None))
    outcome = None if rules or outputs or pack.withheld else again.outcome
    return Replay(
        pack.result, outcome, pack.members, sorted(pack.withheld), differences, rules, outputs, notes
    )


def _compile(pack: Unpacked) -> Policy:
    files = pack.result.policy.files
    if not files:
        raise EvidenceError("the result names no policy file, so there is nothing to replay.")
    return compile_policy(pack.folder / contents.policy_member(files[0]), pack.folder / contents.SHIPPED)


def _request(pack: Unpacked, policy: Policy, trusted_root: Path | None, resources: Resources) -> Request:
    """Each file is read from its member, under the name that the result records."""
    result, root = pack.result, pack.folder / "empty"
    root.mkdir()
    supplied = [item.name for item in result.inputs if item.supplied]
    supplied += [
        name for name in _never_read(result) if name in policy.evidence and policy.evidence[name].path is None
    ]
    return Request(
        inputs={name: root / name for name in supplied},
        exact_params=result.parameters_set,
        root=root,
        relocated={
            (member.evidence, clause): (pack.folder / member.name, member.recorded)
            for clause, member in contents.pieces(result)
        },
        now=result.evaluated_at,
        trusted_root=trusted_root,
        redact=result.redacted,
        resources=resources,
    )


def _never_read(result: Result) -> list[str]:
    """Evidence that was missing or was refused unread. It has no digest, so it is in no pack."""
    read = {item.name for item in result.inputs}
    failed = (rule for rule in result.rules if rule.kind in EVIDENCE_KINDS and rule.status is Status.ERROR)
    return [rule.name for rule in failed if rule.name not in read]


def _sorted_out(
    changes: Changes, pack: Unpacked, policy: Policy
) -> tuple[Changes, list[RuleResult], list[str]]:
    """The real differences, and the rules and outputs that could not be recomputed."""
    absent = set(pack.withheld)
    if absent:  # evidence that withheld evidence vouches for is not read either
        absent |= {
            change.rule.name
            for change in changes.rules
            if change.rule.kind in EVIDENCE_KINDS and change.statuses[1] is Status.BLOCKED
        }

    def reads_absent(node: object) -> bool:
        return any(evidence.name.text in absent for _, evidence, _ in policy.dependencies.evidence_read(node))

    blocked = {
        change.rule.name for change in changes.rules if absent and change.statuses[1] is Status.BLOCKED
    }
    blocked |= {name for name, rule in policy.rules.items() if reads_absent(rule)}
    outputs = [name for name in pack.result.outputs if reads_absent(policy.outputs.get(name))]

    def is_skipped(rule: RuleResult) -> bool:
        if rule.kind in EVIDENCE_KINDS:
            return rule.name in absent
        return bool(absent) if rule.kind in ("policy", "output") else rule.name in blocked

    def counts(move: Move) -> bool:
        """What the rows alone decide cannot be held against a pack without them."""
        about = move.name.split(" ")
        if about[0] == "evidence":
            return about[1].rstrip(":") not in absent
        return not absent or about[0] not in ("waiver", "suppressed", "expires")

    rules = [_recorded_values(change) for change in changes.rules if not is_skipped(change.rule)]
    rules = [change for change in rules if change.turned or change.moves]
    skipped = [rule for rule in pack.result.rules if is_skipped(rule)]
    differences = Changes(
        rules,
        {name: moves for name, moves in changes.outputs.items() if name not in outputs},
        list(filter(counts, changes.context)),
        changes.reworded,
        len(pack.result.rules) - len(skipped) - sum(change.before is not None for change in rules),
    )
    return differences, skipped, outputs


def _recorded_values(change: RuleChange) -> RuleChange:
    """A later release may trace more values than the result has. Those contradict nothing."""
    return change._replace(moves=[move for move in change.moves if move.before is not None])


def _notes(result: Result, policy: Policy, changes: Changes, logs_checked: bool) -> Iterator[str]:
    if result.parameters_set:
        settings = ", ".join(f"{name}={value}" for name, value in result.parameters_set.items())
        yield f"The operator set these parameters, which are taken as recorded: {settings}."
    if result.clock == "fixed":
        yield "The result was evaluated under --now, so its time was chosen, and admit refuses it."
    if keys := sorted({item.signature.key_path for item in result.inputs if item.signature}):
        yield (
            f"The evidence keys ({listed(keys)}) are the ones that the signed result records. "
            "Whose they are is not checked: show --verbose gives their fingerprints."
        )
    if unread := _never_read(result):
        yield f"The evaluation could not read {listed(unread)}. The cause is taken as recorded."
    if not logs_checked:
        yield "No transparency log was checked."
    if result.policy.signer:
        yield f"The policy's own signatures, by the key {result.policy.signer}, were not checked again."
    if altered := [
        file.name for file in policy.files if file.shipped and not _is_installed(file.name, file.data)
    ]:
        yield f"The pack's copy of {listed(altered)} was used, and is not the one that this fairpolicy ships."
    if result.engine_version != __version__:
        yield f"It was evaluated by fairpolicy {result.engine_version}, and replayed by {__version__}."
    if changes.reworded:
        yield (
            f"The exact values agree, but the words differ in {plural(len(changes.reworded), 'check')}: "
            f"{listed(changes.reworded, 5)}."
        )


def _is_installed(name: str, data: bytes) -> bool:
    return (POLICIES / name).is_file() and (POLICIES / name).read_bytes() == data

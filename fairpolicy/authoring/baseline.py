"""The baseline file: a policy's `baseline` output, with what it was measured on."""

from __future__ import annotations

import json
from pathlib import Path

from fairpolicy.check.policy import Policy
from fairpolicy.core.errors import UsageError
from fairpolicy.core.files import open_regular
from fairpolicy.core.status import Status
from fairpolicy.result.model import Result, RuleResult

SCHEMA_VERSION = "fairpolicy.baseline.v1"
NAME = "baseline"  # of the output that is recorded, and of the document that reads it back


def require_recordable(policy: Policy) -> None:
    if NAME not in policy.outputs:
        raise UsageError(
            f"{policy.package} has no values to record. Give it an `output {NAME} := ...`, as ci.parity has."
        )


def require_replaceable(path: Path) -> None:
    if path.is_file():
        with open_regular(path, str(path)) as file:
            opening = file.read(200)
        if opening and b'"fairpolicy.baseline.' not in opening:
            raise UsageError(f"{path} is not a baseline, and would be lost. Write to another file.")


def obstacles(policy: Policy, result: Result) -> list[RuleResult]:
    """What leaves the values in doubt. A FAIL does not, nor does a fault of the baseline being replaced."""
    readers = {
        name
        for name, rule in policy.rules.items()
        if any(evidence.name.text == NAME for _, evidence, _ in policy.dependencies.evidence_read(rule))
    }
    return [
        entry
        for entry in result.rules
        if entry.status.blocks
        and entry.status != Status.FAIL
        and (entry.kind, entry.name) != ("document", NAME)
        and not (entry.kind in ("invariant", "coverage", "threshold") and entry.name in readers)
    ]


def to_bytes(result: Result) -> bytes:
    document = {
        "schema_version": SCHEMA_VERSION,
        "recorded_at": result.evaluated_at,
        "engine_version": result.engine_version,
        "policy": {"package": result.policy.package, "sha256": result.policy.sha256},
        "inputs": {each.name: each.sha256 for each in result.inputs if each.name != NAME},
        "values": result.outputs[NAME],
    }
    return json.dumps(document, indent=2).encode() + b"\n"

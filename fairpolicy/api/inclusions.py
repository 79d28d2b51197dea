"""How each included file was applied: its settings, and each step between the input's rows and its own."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from functools import partial

from fairpolicy.api.parameters import exact_json
from fairpolicy.check.linking import Scope
from fairpolicy.check.parameters import fixed_by, written_value
from fairpolicy.check.policy import Policy
from fairpolicy.check.yielding import written_name
from fairpolicy.core.text import caseless
from fairpolicy.core.values import Blocked, Duration, Fault
from fairpolicy.evaluation.decision import Evaluation
from fairpolicy.evaluation.entries import one_line
from fairpolicy.evaluation.ports import Circumstances
from fairpolicy.language.syntax import tree
from fairpolicy.result.model import Inclusion, PolicyFile, Step
from fairpolicy.values.value import Value, is_number

# These can refuse a file. They cannot change what is read from one.
_CHECKING_CLAUSES = ("strict", "within", "sha256", "signed_by", "signature", "separator", "encoding")
_UNCHANGING_TYPES = ("text", "number", "time", "one_of")
# Where one of these is optional, a value that it does not list becomes a blank, and a group can vanish.
_BLANKING_TYPES = ("one_of", "binary")
_FINEST_DENOMINATOR = 10**9  # up to which a float still tells one fraction from the next


def policy_files(policy: Policy) -> tuple[PolicyFile, ...]:
    return tuple(
        PolicyFile(
            file.name,
            hashlib.sha256(file.data).hexdigest(),
            file.shipped,
            file.origin and file.origin.location,
            policy.version_of(file),
        )
        for file in policy.files
    )


def inclusions(evaluation: Evaluation, given: Circumstances) -> tuple[Inclusion, ...]:
    """None are given where the first format of a result tells as much, so that it stays in that format."""
    policy = evaluation.policy
    values = _set_values(evaluation, given)
    fixed = (value for name, value in values.items() if name in policy.fixed)
    if _is_plain(policy) and all(map(_survives_as_float, fixed)):
        return ()
    return tuple(
        _inclusion(policy, member, values) for member in policy.scope.members if member is not policy.scope
    )


def _is_plain(policy: Policy) -> bool:
    """Whether the rules and parameters of a result show which files were included, and how."""
    members = policy.scope.members
    # Nothing in the trace comes from a file whose rules are all those of others.
    unseen = any(
        scope.rules and not any(isinstance(each, tree.Rule) for each in scope.module.declarations)
        for scope in policy.scopes
        if scope not in members
    )
    return not (
        unseen
        or policy.scope.stand_ins
        or any(member.prefix or member.nesting for member in members)
        or any(file.origin or policy.version_of(file) for file in policy.files)
    )


def _survives_as_float(value: Value) -> bool:
    if isinstance(value, list | dict):
        return all(map(_survives_as_float, value.values() if isinstance(value, dict) else value))
    number = value.seconds if isinstance(value, Duration) else value
    if not is_number(number) or number.denominator == 1:
        return True
    return Fraction(float(number)).limit_denominator(_FINEST_DENOMINATOR) == number


def _set_values(evaluation: Evaluation, given: Circumstances) -> dict[str, Value]:
    """What the operator set, and what an include fixed at one value for all segments."""
    policy, interpreter = evaluation.policy, evaluation.interpreter
    values = dict(given.values)
    for name, parameter in policy.parameters.items():
        if name in policy.fixed and not policy.segmenting.level(parameter):
            with suppress(Blocked, Fault):
                values[name] = interpreter.session.settle(partial(interpreter.declared, parameter))
    return values


def _inclusion(policy: Policy, member: Scope, values: dict[str, Value]) -> Inclusion:
    settings, stand_ins = {}, {}
    steps = list(_segment_steps(policy, member, values))
    for each in member.module.declarations:
        if isinstance(each, tree.Parameter):
            if (exact := _exact(values, each)) is not None:
                settings[written_name(each)] = exact
            elif setting := fixed_by(policy.scope, each):
                file = setting.span.source.name
                steps.append(Step("parameter", written_name(each), _text(setting), file))
        elif isinstance(each, tree.Evidence) and (setting := policy.scope.setting_of(each)):
            stand_ins[written_name(each)] = _text(setting.value)
            file = setting.span.source.name
            steps += [
                *_stand_in_steps(policy, member, setting, file),
                *_behind(policy, [setting], file, values),
            ]
    alias = member.prefix.removesuffix(".") or None
    return Inclusion(member.module.source.name, alias, settings, stand_ins, tuple(dict.fromkeys(steps)))


def _exact(values: dict[str, Value], parameter: tree.Parameter) -> str | None:
    with suppress(KeyError, TypeError):  # an unknown value has no JSON
        return exact_json(values[parameter.name.text])
    return None


def _text(node: tree.Expression | tree.Local | tree.Binder | tree.Declaration | tree.Clause) -> str:
    return one_line(node.span.text)


def _name_of(member: Scope) -> str:
    return member.prefix.removesuffix(".") or member.package


def _segment_steps(policy: Policy, member: Scope, values: dict[str, Value]) -> Iterator[Step]:
    for include in member.nesting:
        file = include.binders[0].span.source.name
        yield Step("include", include.name, f"for {', '.join(map(_text, include.binders))}", file)
        yield from _behind(policy, include.binders, file, values)


def _stand_in_steps(policy: Policy, member: Scope, setting: tree.Local, file: str) -> Iterator[Step]:
    """A table, a view and a binder have steps of their own. Anything else may pick rows as it likes."""
    if not isinstance(policy.references.get(id(setting.value)), tree.Evidence | tree.View | tree.Name):
        yield Step("include", _name_of(member), _text(setting), file)


def _behind(policy: Policy, roots: Iterable[object], file: str, values: dict[str, Value]) -> Iterator[Step]:
    """The steps of all that the roots read. A definition gives a step its meaning, so it counts too."""
    for each in reversed(policy.dependencies.reached(roots)):
        if isinstance(each, tree.View):
            yield from (Step("view", each.name.text, text, file) for text in _view_steps(each))
        elif isinstance(each, tree.Evidence):
            yield from (Step("table", each.name.text, text, file) for text in _table_steps(each))
            if setting := policy.scope.setting_of(each):
                home = policy.home(each)
                yield from _stand_in_steps(policy, home, setting, file)
                yield from (step._replace(file=file) for step in _segment_steps(policy, home, values))
        elif isinstance(each, tree.Parameter):
            written = written_value(policy.scope, each)
            exact = _exact(values, each) if policy.parameters.get(each.name.text) is each else None
            value = exact or (_text(written) if written else "null")
            yield Step("definition", each.name.text, f"{each.name.text} := {value}", file)
        elif isinstance(each, tree.Definition | tree.Function) and not each.span.source.shipped:
            yield Step("definition", each.name.text, _text(each), file)


def _when(condition: tree.Expression | None) -> str:
    return f" when {_text(condition)}" if condition else ""


def _view_steps(view: tree.View) -> Iterator[str]:
    if view.by:
        yield f"by {', '.join(each.name.text for each in view.by)}"
    for line in view.lines:
        if isinstance(line, tree.Where):
            yield f"where {_text(line.test)}{_when(line.when)}"
        elif isinstance(line, tree.DerivedColumn):
            yield f"{line.name.text} := {_text(line.value)}{_when(line.when)}"


def _table_steps(evidence: tree.Evidence) -> Iterator[str]:
    """A table can rename, recode and weigh its columns as a view can."""
    if evidence.kind != "table":
        yield f"{evidence.kind} {evidence.name.text}"
        return
    yield from (_text(each) for each in evidence.clauses if each.keyword not in _CHECKING_CLAUSES)
    yield from (one_line(each.span.text) for each in evidence.columns if not _is_as_written(each))


def _is_as_written(column: tree.Column | tree.DerivedColumn | tree.SpreadColumns) -> bool:
    if isinstance(column, tree.DerivedColumn):
        return False
    if isinstance(column, tree.Column):
        header = column.header
        is_own = isinstance(header, tree.Constant) and caseless(str(header.value)) == caseless(
            column.name.text
        )
        if column.role in ("repeat", "positives") or not (header is None or is_own):
            return False
    written = column.type.inner if isinstance(column.type, tree.OptionalType) else column.type
    if not isinstance(written, tree.NamedType):
        return True
    if isinstance(column.type, tree.OptionalType) and written.name.text in _BLANKING_TYPES:
        return False
    return written.name.text in _UNCHANGING_TYPES or not written.values

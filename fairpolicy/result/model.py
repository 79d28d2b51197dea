"""The result, `fairpolicy.result.v1`. Each field has the same name in the JSON.

Numbers are exact fractions written as text ("1/10", "3"); times are RFC 3339 in UTC.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from fairpolicy.core.columns import Finding
from fairpolicy.core.status import Outcome, Status

SCHEMA_VERSION = "fairpolicy.result.v1"

ValueType = Literal[
    "number", "bool", "text", "time", "duration", "null", "unknown", "list", "object", "table"
]
EntryKind = Literal["document", "table", "file", "invariant", "coverage", "threshold", "output", "policy"]
LineKind = Literal["require", "deny", "warn", "suppress", "define", "clause"]


class GroupValue(NamedTuple):
    """One group's part in an operand, such as its rate in a gap."""

    name: str
    value: str | None  # None when unknown or withheld
    counts: tuple[int, int] | None = None  # where the value is a count divided by a count
    role: str | None = None  # "highest" or "lowest"; for an unknown value, why it is unknown


class Operand(NamedTuple):
    text: str  # as the policy writes it
    type: ValueType
    value: str  # a duration's seconds; an unknown's reason; a short account of a list, object or table
    shown: str  # rounded for people, with enough digits to differ from what it is compared with
    counts: tuple[int, int] | None = None  # where the value is a count divided by a count
    groups: tuple[GroupValue, ...] = ()
    summary: str | None = None  # how the groups give the value: "gap", "ratio", "min", "max", "difference"


class Margin(NamedTuple):
    """How close a comparison of counts divided by counts was."""

    group: str
    change: int | None  # to that group's numerator, the least that turns the comparison; None if none does
    value: str | None  # of the compared operand after that change
    unknown_rows: int  # rows that belong to no group
    unknown_could_turn: bool
    message: str


class Comparison(NamedTuple):
    left: int  # positions among the line's operands
    operator: str
    right: int
    value: bool | None
    message: str  # "10.0% is above 5.0%"
    margin: Margin | None = None


class Line(NamedTuple):
    kind: LineKind
    text: str
    line: int
    status: Status  # what this line alone gives
    value: bool | None = None  # of the condition; None when unknown, and for a definition
    message: str = ""  # why the status is not PASS, where the comparisons do not say it all
    because: str | None = None  # the policy's own words, where the status is not PASS
    operands: tuple[Operand, ...] = ()
    comparisons: tuple[Comparison, ...] = ()
    findings: tuple[Finding, ...] = ()  # offending rows


class Position(NamedTuple):
    file: str  # a name in PolicyInfo.files
    line: int
    column: int


@dataclass(frozen=True, slots=True)
class RuleResult:
    """One piece of evidence, one rule instance, a faulty output, or a matter of the whole policy."""

    name: str
    kind: EntryKind
    instance: Mapping[str, str]  # binder to display text
    status: Status
    reason: str  # one line; may be empty for a PASS
    source: Position
    title: str | None = None
    cites: tuple[str, ...] = ()
    lines: tuple[Line, ...] = ()
    notes: tuple[Finding, ...] = ()  # what was assumed, set aside or suppressed
    queries: tuple[int, ...] = ()  # positions in Result.queries


class PolicyFile(NamedTuple):
    name: str  # relative to the policy's folder, or to the shipped policies
    sha256: str
    shipped: bool


class PolicyInfo(NamedTuple):
    package: str
    title: str | None
    sha256: str  # over the name and digest of every file
    files: tuple[PolicyFile, ...]  # the policy first; then what it imports and includes, and its schemas
    signer: str | None = None  # under --policy-key


class Signature(NamedTuple):
    path: str  # of the bundle
    sha256: str  # of the bundle
    key_path: str
    key_sha256: str  # of the key file
    log_checked: bool


class Input(NamedTuple):
    name: str
    kind: Literal["document", "table", "file"]
    path: str | None  # relative to the root where it is inside it; None for a table passed in memory
    sha256: str
    rows: int | None = None
    signer: str | None = None  # the key's fingerprint
    signature: Signature | None = None
    supplied: bool = False  # by the operator, in place of the policy's own path
    bound_by: tuple[str, ...] = ()  # the evidence that states this one's digest


class WaiverUse(NamedTuple):
    rule: str
    when: str | None
    until: str
    because: str
    source: Position
    expired: bool
    applied: int  # to how many instances


class Suppressed(NamedTuple):
    table: str
    group: str
    columns: tuple[str, ...]
    rows: int
    reason: str


@dataclass(frozen=True, slots=True)
class Result:
    outcome: Outcome
    evaluated_at: str
    clock: Literal["system", "fixed"]  # a result under a fixed clock is never signed
    expires_at: str | None
    engine_version: str
    policy: PolicyInfo
    parameters: Mapping[str, Any]  # every parameter's value, as plain JSON
    parameters_set: Mapping[str, str]  # those that the operator set, as exact JSON text that replays
    caveats: tuple[str, ...]
    inputs: tuple[Input, ...]
    outputs: Mapping[str, Any] = field(repr=False)  # plain JSON; unknown is null
    rules: tuple[RuleResult, ...] = field(repr=False)
    queries: tuple[str, ...] = field(repr=False)
    waivers: tuple[WaiverUse, ...] = ()
    suppressed: tuple[Suppressed, ...] = ()
    redacted: bool = False
    schema_version: str = SCHEMA_VERSION

    def __bool__(self) -> bool:
        # Otherwise `assert evaluate(...)` would pass a FAIL.
        raise TypeError('a result is neither true nor false. Test result.outcome == "PASS".')

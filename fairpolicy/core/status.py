"""What a rule or a whole policy can come to."""

from __future__ import annotations

from collections.abc import Iterable
from enum import StrEnum


class Outcome(StrEnum):
    """The verdict on a policy, from best to worst."""

    PASS = "PASS"
    INSUFFICIENT_DATA = "INSUFFICIENT_DATA"
    FAIL = "FAIL"
    ERROR = "ERROR"

    @property
    def exit_code(self) -> int:
        return {"PASS": 0, "FAIL": 1, "INSUFFICIENT_DATA": 3, "ERROR": 4}[self]


class Status(StrEnum):
    """The verdict on one piece of evidence or one rule instance, from best to worst."""

    NOT_APPLICABLE = "NOT_APPLICABLE"
    PASS = "PASS"
    WARN = "WARN"
    SUPPRESSED = "SUPPRESSED"
    WAIVED = "WAIVED"
    BLOCKED = "BLOCKED"
    INSUFFICIENT_DATA = "INSUFFICIENT_DATA"
    FAIL = "FAIL"
    ERROR = "ERROR"

    @property
    def severity(self) -> int:
        return _SEVERITY[self]

    @property
    def blocks(self) -> bool:
        return _SEVERITY[self] >= _SEVERITY[Status.BLOCKED]


_SEVERITY = {status: rank for rank, status in enumerate(Status)}
USAGE_EXIT_CODE = 2


def worst(statuses: Iterable[Status]) -> Status:
    return max(statuses, key=_SEVERITY.__getitem__, default=Status.NOT_APPLICABLE)


def outcome_of(statuses: Iterable[Status]) -> Outcome:
    status = worst(statuses)
    if status in (Status.BLOCKED, Status.NOT_APPLICABLE):
        return Outcome.INSUFFICIENT_DATA
    return Outcome(status) if status.blocks else Outcome.PASS

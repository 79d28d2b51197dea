"""What an expression notes on its way, for the trace to tell. A `Question` and a `Finding` are notes too."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import NamedTuple, TypeAlias

from fairpolicy.core.values import Rational
from fairpolicy.values.tables import Origin, Table
from fairpolicy.values.value import Label

Notes: TypeAlias = dict[Hashable, None]


class Offence(NamedTuple):
    """Rows to name, if the line that met them does not pass."""

    table: Table
    rows: int
    message: str


class Divided(NamedTuple):
    """A view was grouped, so the result tells how many rows its filters took from each of those groups."""

    table: Table
    columns: tuple[str, ...]
    view: Origin  # two views can have the same rows


class Grouped(NamedTuple):
    """A table was divided into groups, which may be of any size."""

    table: Table
    columns: tuple[str, ...]


class Counterexample:
    """Items of a list for which an `every` is false. They are named only if the line does not pass."""

    def __init__(self, holds: bool, labels: Sequence[Label]) -> None:
        self.holds, self.labels = holds, labels


class SuppressedGroups:
    def __init__(self, groups: list[tuple[Table, int]], reason: str, least: Rational | None) -> None:
        self.groups, self.reason, self.least = groups, reason, least


class SizedGroups:
    """All the groups that were held to a least size, so that those of several segments can be added up."""

    def __init__(self, groups: list[tuple[Table, int]], least: Rational) -> None:
        self.groups, self.least = groups, least

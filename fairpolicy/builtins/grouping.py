"""Divide a table into groups."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import product

from fairpolicy.builtins import columns, each_group, row_operators
from fairpolicy.builtins.access import cell
from fairpolicy.builtins.context import Context
from fairpolicy.builtins.distinct_values import Axis, axis_of, tallies
from fairpolicy.builtins.row_operators import lifted
from fairpolicy.builtins.scalar_operators import same
from fairpolicy.core import limits
from fairpolicy.core.columns import Finding
from fairpolicy.core.message import Message
from fairpolicy.core.text import fold
from fairpolicy.core.values import PENDING, CellText, Fault, Missing, Pending, Scalar, TooManyGroups
from fairpolicy.plan.questions import Grouping, Key
from fairpolicy.plan.relations import Measure
from fairpolicy.plan.rewrites import Rewrite
from fairpolicy.plan.terms import FALSE, TRUE, Term, both, constant, is_null, negated, term
from fairpolicy.values.notes import Divided, Grouped
from fairpolicy.values.redaction import WITHHELD, private_values
from fairpolicy.values.rows import RowText, RowValue
from fairpolicy.values.tables import EachGroup, Row, Table
from fairpolicy.values.value import GroupList, Provisional, Subgroups, Value

MOST_LISTED = 100  # groups; a longer list stays in the database until its groups are needed
_MOST_SUBGROUPS = 100


def divided(context: Context, table: Table, names: tuple[str, ...], unknown_values: tuple[str, ...]) -> Value:
    origin = table.origin
    is_undivided = len(table.path) == origin.depth and not isinstance(table, EachGroup)
    if table.key is not None and (is_undivided or not origin.each_group):
        # Groups within groups are noted once, as groups of all the rows.
        context.notes[Grouped(table if is_undivided else table.undivided, names)] = None
    if isinstance(table, EachGroup):
        return _subgroups(context, table, names, unknown_values)
    if (origin.exclusions or origin.source) and is_undivided and table.key is not None:
        context.notes[Divided(table, names, origin)] = None
    division = _division(context, table, names, unknown_values)
    return division.groups() if isinstance(division, _Division) else division


def each_listed(context: Context, table: Table, names: tuple[str, ...]) -> list[Table]:
    """The groups, or none where they are unknown."""
    division = _division(context, table, names, ())
    groups = division.groups(in_database=False) if isinstance(division, _Division) else None
    return [each for each in groups if isinstance(each, Table)] if isinstance(groups, list) else []


def _division(
    context: Context, table: Table, names: tuple[str, ...], unknown_values: tuple[str, ...]
) -> _Division | Missing:
    cells = {name: cell(context, Row(table.origin), name) for name in names}
    if any(each is PENDING for each in cells.values()):
        return PENDING
    elements = {name: lifted(each) for name, each in cells.items()}
    failures = [columns.failed_rows(context, table, name, each) for name, each in elements.items()]
    unknown = columns.first_missing(columns.undecided_filter(context, table), *failures)
    found = {name: axis_of(context, table, each) for name, each in elements.items()}
    if (
        no_axis := columns.first_missing(*(each for each in found.values() if not isinstance(each, Axis)))
    ) is not None:
        return no_axis
    axes = {name: each for name, each in found.items() if isinstance(each, Axis)}
    return _Division(context, table, list(elements.values()), axes, unknown_values, unknown)


def _subgroups(
    context: Context, each: EachGroup, names: tuple[str, ...], unknown_values: tuple[str, ...]
) -> Value:
    """The groups within every group: those of all the rows, each where it has any."""
    division = _division(context, each.parent, names, unknown_values)
    groups = division.groups(in_database=False) if isinstance(division, _Division) else division
    if groups is PENDING or isinstance(groups, Provisional):
        return PENDING
    if not isinstance(division, _Division) or not isinstance(groups, list) or len(groups) > _MOST_SUBGROUPS:
        raise Fault(Message("view.groups_within"))
    declared = {bool(axis.declared) for axis in division.axes}
    if len(declared) > 1:
        raise Fault(Message("view.groups_within"))
    items: list[tuple[Term, Value]] = []
    for group in groups:
        assert isinstance(group, Table) and group.key is not None
        own = zip(division.by, group.key[-len(division.by) :], strict=True)
        keep = both(each.keep, *(term("==", by, constant(held)) for by, held in own))
        part = EachGroup(each.origin, each.grouping, each.key, keep, path=group.path)
        items.append((TRUE if True in declared else each_group.has_rows(each, keep), part))
    return Subgroups(items)


class _Division:
    """One table, divided by some columns."""

    def __init__(
        self,
        context: Context,
        table: Table,
        elements: Sequence[RowValue],
        axes: Mapping[str, Axis],
        unknown_values: tuple[str, ...],
        unknown: Missing | None,
    ) -> None:
        self._context, self._table, self._elements = context, table, elements
        self._names, self.axes = list(axes), list(axes.values())
        self._unknown_values, self._unknown = unknown_values, unknown
        self.by = tuple(axis.term for axis in self.axes)
        self._grouping = table.grouping.by(*self.by)
        self._ungrouped = 0
        self._sizes: dict[Key, int] = {}
        self._too_many: TooManyGroups | None = None

    def groups(self, in_database: bool = True) -> Value:
        context, table = self._context, self._table
        in_database &= not (
            Rewrite.GROUPS_IN_DATABASE in context.rewrites_off
            or context.taint.active
            or any(axis.declared for axis in self.axes)
        )
        try:
            counts = tallies(context, table, self.by)
        except TooManyGroups as too_many:
            if not in_database:
                raise
            self._too_many, counts = too_many, {}
        is_named = not context.taint.active or self._withhold_rare_names()
        if not isinstance(counts, dict) or table.key is None or self._unknown is PENDING or not is_named:
            stand_in = Provisional([Table(table.origin, self._grouping, None, table.keep, path=table.path)])
            stand_in.labels = list(stand_in)
            return stand_in
        if self._unknown is not None:
            return self._unknown
        self._sizes = {key: rows for key, rows in counts.items() if self._is_known(key)}
        ungrouped: int | Missing = sum(counts.values()) - sum(self._sizes.values())
        if self._too_many:
            ungrouped = columns.tally(context, table, both(table.keep, negated(self._has_group)))
        if not isinstance(ungrouped, int):
            return ungrouped
        self._note_ungrouped(ungrouped)
        if in_database and (self._too_many or len(self._sizes) > MOST_LISTED):
            each = EachGroup(table.origin, self._grouping, table.key, table.keep, path=table.path)
            can_be_listed = not self._too_many
            return GroupList(self._relation, each, self._members, lambda group: (group, group), can_be_listed)
        return [*self._all]

    def _note_ungrouped(self, rows: int) -> None:
        self._ungrouped = rows
        if rows:
            code = "groups.blank_or_unknown" if self._unknown_values else "groups.blank"
            message = Message(code, table=self._table.full_label, rows=rows, columns=list(self._names))
            self._context.notes[Finding(message, rows)] = None

    def _is_known(self, key: Key) -> bool:
        return None not in key and not any(
            same(axis.value(held), text)
            for text in self._unknown_values
            for axis, held in zip(self.axes, key, strict=True)
        )

    @cached_property
    def _has_group(self) -> Term:
        """The same, as a condition on a row."""
        texts = (each for each in self._elements if isinstance(each, RowText) and self._unknown_values)
        return both(
            *(negated(is_null(each)) for each in self.by),
            *(negated(row_operators.contained(each, self._unknown_values).term) for each in texts),
        )

    @cached_property
    def _relation(self) -> Table:
        """A table with a row for each group."""
        table = self._table
        each = EachGroup(table.origin, self._grouping)
        exists = each_group.has_rows(each, both(table.keep, self._has_group))
        return Table(
            table.origin, Grouping(self._grouping, table.grouping.keys), table.key, exists, path=table.path
        )

    def _members(self, relation: Table) -> list[Table] | Pending:
        if self._too_many:
            raise self._too_many
        if relation.keep is self._relation.keep:
            return self._all
        if relation.keep is FALSE:
            return []
        kept = self._context.split(relation, self.by, Measure("count", relation.keep), None)
        return self._tables(list(kept)) if isinstance(kept, dict) else PENDING

    @cached_property
    def _all(self) -> list[Table]:
        """Every declared value, with every combination of the other values that has rows."""
        free = [at for at, axis in enumerate(self.axes) if not axis.declared]
        seen = {tuple(key[at] for at in free) for key in self._sizes} if free else {()}
        if len(seen) * math.prod(len(axis.declared) or 1 for axis in self.axes) > limits.GROUPS:
            raise Fault(Message("limit.groups", most=limits.GROUPS))
        keys: list[Key] = []
        for combination in seen:
            held = dict(zip(free, combination, strict=True))
            keys += product(*(axis.declared or (held[at],) for at, axis in enumerate(self.axes)))
        return self._tables([key for key in keys if key in self._sizes or self._is_known(key)])

    def _tables(self, keys: Sequence[Key]) -> list[Table]:
        table = self._table
        assert table.key is not None
        named = [(key, [axis.value(held) for axis, held in zip(self.axes, key, strict=True)]) for key in keys]
        named.sort(key=lambda pair: list(map(_in_order, self.axes, pair[1])))
        return [
            Table(
                table.origin,
                self._grouping,
                table.key + key,
                table.keep,
                path=(*table.path, dict(zip(self._names, values, strict=True))),
                ungrouped=self._ungrouped,
            )
            for key, values in named
        ]

    def _withhold_rare_names(self) -> bool:
        """Number the values that redaction withholds, by the whole table. False until that is measured."""
        aliases = self._table.origin.aliases
        for column, axis in zip(self._names, self.axes, strict=True):
            if column in aliases:
                continue
            counts = {} if axis.declared else tallies(self._context, self._table.whole, (axis.term,))
            if isinstance(counts, dict):
                rows = {axis.value(held): rows for (held,), rows in counts.items() if held is not None}
                # A name that was computed from a withheld value, as a band's from a median, gives it away.
                is_computed = self._context.taint.holds_cells(
                    cell(self._context, Row(self._table.origin), column)
                )
                rare = enumerate((axis.declared or sorted(rows)) if is_computed else private_values(rows), 1)
                aliases[column] = {value: f"{WITHHELD} {column} {number}" for number, value in rare}
        return aliases.keys() >= set(self._names)


def _in_order(axis: Axis, value: Scalar) -> Scalar:
    if axis.is_band:
        return axis.declared.index(value)
    return fold(value) if isinstance(value, CellText) else value

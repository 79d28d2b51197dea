"""The operators on any values: plain ones are computed, and those of a row become terms."""

from __future__ import annotations

from collections.abc import Sequence

from fairpolicy.builtins import columns, row_operators, scalar_operators
from fairpolicy.builtins.context import Context
from fairpolicy.builtins.distinct_values import column_values
from fairpolicy.builtins.row_operators import condition_term, failures, lifted
from fairpolicy.core.message import Message
from fairpolicy.core.values import PENDING, Fault, Unknown
from fairpolicy.plan import terms
from fairpolicy.plan.linear import RELATIONS
from fairpolicy.plan.terms import FALSE, TRUE, both, is_null, looked_up, pick, term, unless
from fairpolicy.values.rows import RowBool, RowText, RowValue, cell_value
from fairpolicy.values.tables import Column, EachGroup, OneRow, Row, Table
from fairpolicy.values.value import Provisional, Value, first_unknown, is_exact, kind_of, varies


def arithmetic(symbol: str, left: Value, right: Value) -> Value:
    if isinstance(left, RowValue) or isinstance(right, RowValue):
        return row_operators.arithmetic(symbol, left, right)
    if isinstance(left, Provisional) or isinstance(right, Provisional):
        return Provisional(left + right) if isinstance(left, list) and isinstance(right, list) else PENDING
    return scalar_operators.arithmetic(symbol, left, right)


def comparison(relation: str, left: Value, right: Value) -> Value:
    if is_exact(left) and is_exact(right):
        return RELATIONS[relation](left, right)
    if isinstance(left, RowValue) or isinstance(right, RowValue):
        return row_operators.comparison(relation, left, right)
    if isinstance(left, Table) and left.key is None:
        return PENDING
    if isinstance(left, list | dict) and relation in ("==", "!=") and varies([left, right]):
        equal = _same_items(left, right)
        return equal if relation == "==" else negated(equal)
    return scalar_operators.comparison(relation, left, right)


def _same_items(left: Value, right: Value) -> Value:
    if isinstance(left, dict) and isinstance(right, dict):
        fields = (comparison("==", left[name], right[name]) for name in left)
        return left.keys() == right.keys() and connected(False, list(fields))
    if isinstance(left, list) and isinstance(right, list):
        items = (comparison("==", one, other) for one, other in zip(left, right, strict=True))
        return len(left) == len(right) and connected(False, list(items))
    return scalar_operators.comparison("==", left, right)


def negated(value: Value) -> Value:
    if isinstance(value, RowValue):
        return RowBool(terms.negated(condition_term(value))).failing(value.failed)
    return scalar_operators.negated(value)


def connected(decisive: bool, values: Sequence[Value]) -> Value:
    if not any(isinstance(value, RowValue) for value in values):
        return scalar_operators.connected(decisive, values)
    if any(value is PENDING for value in values):
        return PENDING
    connect = terms.either if decisive else both
    return RowBool(connect(*map(condition_term, values))).failing(*failures(*values))


def is_missing(context: Context, value: Value) -> Value:
    """`value == null`, which is always decided."""
    if isinstance(value, RowValue):
        return RowBool(value.unknown)
    if isinstance(value, Row):
        return RowBool(terms.negated(value.found))
    if isinstance(value, OneRow):
        return scalar_operators.comparison("==", columns.count(context, value.table), 0)
    return PENDING if value is PENDING else first_unknown(value) is not None


def is_blank(context: Context, value: Value) -> Value:
    """The same, but what cannot be worked out is not taken for a blank."""
    if isinstance(value, RowValue):
        lost = terms.both(value.unknown, value.failed)
        return RowBool(terms.pick(lost, terms.NULL, value.unknown)).failing(value.failed)
    return value if isinstance(value, Unknown) else is_missing(context, value)


def contained(context: Context, needle: Value, container: Value) -> Value:
    if (unknown := first_unknown(needle, container)) is not None:
        return unknown
    if isinstance(container, Provisional):
        return PENDING
    if isinstance(container, Column):
        return _in_column(context, needle, container)
    if isinstance(container, list | dict) and isinstance(needle, RowValue):
        return row_operators.contained(needle, container)
    if isinstance(container, list) and varies([needle, container]):
        return connected(True, [comparison("==", needle, item) for item in container])
    return scalar_operators.contained(needle, container)


def _in_column(context: Context, needle: Value, column: Column) -> Value:
    table, element = column.table, column.element
    if isinstance(table, EachGroup):
        raise Fault("`in` cannot look in a column of all the groups at once")
    if not isinstance(needle, RowValue):
        equal = comparison("==", element, needle)
        if equal is PENDING:
            return PENDING
        rows = columns.count(context, table)
        found = columns.quantified(context, "some", table, condition_term(equal))
        return False if isinstance(rows, int) and not rows else found
    if table.key is None:
        return PENDING
    if (undecided := columns.undecided_filter(context, table)) is not None:
        return undecided
    other = lifted(element, needle.kind)
    if isinstance(needle, RowText) and isinstance(other, RowText):
        is_key = other.cell.operator == "cell" and other.cell.keyed and not other.cell.operands
        if is_key and isinstance(table.grouping.rows, str):
            among = _row_with(table, needle).found
        else:
            pair = row_operators.text_pair(needle, other)
            among = term("among", *pair, table.membership, value=table.grouping.rows, nullable=True)
        return RowBool(unless(needle.unknown, among)).failing(needle.failed)
    values = column_values(context, column, each_once=True)
    return row_operators.contained(needle, values) if isinstance(values, list) else values


def row_by_key(table: Table, key: Value) -> Value:
    """`table[key]`"""
    own = _own_key(table)
    if isinstance(key, str):
        return OneRow(
            table.where(condition_term(comparison("==", own, str(key)))), f"{table.origin.name}[{key}]"
        )
    if not isinstance(key, RowText):
        raise Fault(Message("lookup.key_not_text", kind=kind_of(key)))
    return PENDING if table.key is None else _row_with(table, key)


def _own_key(table: Table) -> RowText:
    facts = table.origin.facts
    if facts.spec.key is None:
        raise Fault(Message("lookup.no_key", table=table.origin.name))
    if isinstance(table, EachGroup):
        raise Fault("a row cannot be looked up in all the groups at once")
    own = cell_value(facts, facts.columns[facts.spec.key.name], None)
    assert isinstance(own, RowText)
    return own


def _row_with(table: Table, key: RowText) -> Row:
    # A row for which the filter is unknown is not found, and so is unknown; the others are not in doubt.
    exists = terms.negated(is_null(looked_up(_own_key(table).cell, key.written)))
    wanted = table.membership
    found = exists if wanted is TRUE else both(exists, pick(looked_up(wanted, key.written), TRUE, FALSE))
    return Row(table.origin, key.written, found)

"""The built-ins that make groups, name them, and set small ones aside."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from fairpolicy.builtins import columns
from fairpolicy.builtins.context import Context
from fairpolicy.builtins.grouping import divided
from fairpolicy.builtins.record import TABLE, Builtin, Checker
from fairpolicy.core.message import Message
from fairpolicy.core.text import suggest
from fairpolicy.core.values import PENDING, Fault, Rational
from fairpolicy.language import ir
from fairpolicy.language.types import ANY_TABLE, NUMBER, TEXT, Type, list_of
from fairpolicy.values.notes import SizedGroups, SuppressedGroups
from fairpolicy.values.redaction import WITHHELD
from fairpolicy.values.tables import EachGroup, Table
from fairpolicy.values.value import GroupName, Provisional, Value, first_unknown, varies
from fairpolicy.values.writing import as_text


def table_type(subject: Type) -> Type:
    return subject._replace(evidence=False) if subject.kind == "table" else ANY_TABLE


def _groups_type(checker: Checker, _: ir.BuiltinCall, arguments: list[Type]) -> Type:
    checker.named_column(table_type(arguments[0]), arguments[1].element or arguments[1])
    return list_of(table_type(arguments[0]))


def _groups(
    context: Context, table: Table, by: str | list[Value], unknown_values: Sequence[Value] = ()
) -> Value:
    names: list[Value] = by if isinstance(by, list) else [by]
    if isinstance(unknown_values, Provisional) or isinstance(by, Provisional):
        return PENDING
    if (unknown := first_unknown(*names, *unknown_values)) is not None:
        return unknown
    texts, others = (
        tuple(each for each in given if isinstance(each, str)) for given in (names, unknown_values)
    )
    if not names or len(texts) < len(names):
        raise Fault(Message("groups.no_columns"))
    if len(others) < len(unknown_values):
        raise Fault(Message("groups.unknown_values"))
    key = ("groups", table.origin, table.undecided, table, texts, others)
    return context.remembered(key, lambda subject: divided(context, subject, texts, others), table)


def _set_aside(
    context: Context,
    cohorts: list[Value],
    stays: Callable[[Table, int], bool],
    reason: str,
    least: Rational | None = None,
) -> list[Value] | Value:
    """The groups that stay. The others are noted as suppressed."""
    if varies(cohorts) or not all(
        isinstance(each, Table) or first_unknown(each) is not None for each in cohorts
    ):
        raise Fault(Message("groups.not_groups"))
    sizes = [columns.count(context, each) if isinstance(each, Table) else each for each in cohorts]
    if isinstance(cohorts, Provisional) or any(rows is PENDING for rows in sizes):
        return PENDING
    if (unknown := first_unknown(*sizes)) is not None:
        return unknown
    sized = [
        (g, rows)
        for g, rows in zip(cohorts, sizes, strict=True)
        if isinstance(g, Table) and isinstance(rows, int)
    ]
    if left := [each for each in sized if not stays(*each)]:
        context.notes[SuppressedGroups(left, reason, least)] = None
    if least is not None:
        context.notes[SizedGroups(sized, least)] = None
    return [group for group, rows in sized if stays(group, rows)]


def _at_least(context: Context, cohorts: list[Value], size: Rational) -> Value:
    shown = WITHHELD if context.taint.holds_cells(size) else as_text(size)
    reason = Message("groups.too_small", rows=shown)
    kept = _set_aside(context, cohorts, lambda _, rows: rows >= size, reason, size)
    return Provisional(cohorts) if kept is PENDING else kept


def _suppress(context: Context, cohorts: list[Value], kept: list[Value], reason: str) -> Value:
    staying = {group.identity for group in kept if isinstance(group, Table)}
    reason = WITHHELD if context.taint.holds_cells(reason) else reason
    # While it is unknown which groups are kept, none is noted as suppressed.
    unknown = first_unknown(_set_aside(context, kept, lambda *_: True, reason))
    if unknown is None or unknown is PENDING:
        left = _set_aside(context, cohorts, lambda group, _: group.identity in staying, reason)
        unknown = PENDING if unknown is PENDING else first_unknown(left)
    return Provisional(kept) if unknown is PENDING else kept if unknown is None else unknown


def _name(_: Context, group: Table) -> Value:
    return PENDING if group.key is None else GroupName() if isinstance(group, EachGroup) else group.name


def _value(_: Context, group: Table, column: str) -> Value:
    if group.key is None:
        return PENDING
    values = group.values
    if column not in values:
        remedy = suggest(column, values) if values else "Take it from groups(...)"
        raise Fault(Message("groups.not_by", group=group.full_label, column=column, hint=remedy))
    return values[column]


BUILTINS = (
    Builtin(
        "groups",
        {"rows": TABLE, "by": (TEXT, list_of(TEXT)), "unknown_values": list_of(TEXT)},
        list_of(TABLE),
        "The groups, in name order. A row with null there, or with one of the optional "
        "`unknown_values`, is in no group, and the trace counts it.",
        _groups_type,
        optional=1,
        contextual=_groups,
        selects=True,
    ),
    Builtin(
        "at_least",
        {"cohorts": list_of(TABLE), "size": NUMBER},
        list_of(TABLE),
        "The groups of at least that many rows. The trace lists the others as suppressed.",
        lambda _, __, arguments: arguments[0],
        contextual=_at_least,
        selects=True,
    ),
    Builtin(
        "suppress",
        {"cohorts": list_of(TABLE), "kept": list_of(TABLE), "reason": TEXT},
        list_of(TABLE),
        "Gives `kept`. The trace lists the other groups as suppressed, with the reason.",
        lambda _, __, arguments: arguments[0],
        contextual=_suppress,
        selects=True,
    ),
    Builtin(
        "name", {"group": TABLE}, TEXT, "A group's name for display, or a table's own.", contextual=_name
    ),
    Builtin(
        "value",
        {"group": TABLE, "column": TEXT},
        None,
        "What all of a group's rows hold in that column.",
        lambda checker, _, arguments: checker.named_column(table_type(arguments[0]), arguments[1]),
        contextual=_value,
        moves=False,
    ),
)

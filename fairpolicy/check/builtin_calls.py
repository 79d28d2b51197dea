"""The type of a call to a built-in function."""

from __future__ import annotations

from fairpolicy.builtins.signatures import ORDERED_KINDS, ROW_LEVEL, Signature
from fairpolicy.check.expressions import Expressions
from fairpolicy.check.types import (
    ANY,
    ANY_TABLE,
    DURATION,
    NOTHING,
    NUMBER,
    SCALARS,
    Type,
    common,
    fits,
    list_of,
)
from fairpolicy.core.notation import read_time
from fairpolicy.core.text import plural, quoted
from fairpolicy.syntax import tree


def _written(text: str) -> Type:
    kind, _, element = text.partition("<")
    return Type(kind, _written(element[:-1]) if element else None)


def _accepts(accepted: str, actual: Type) -> bool:
    if accepted == "evidence":
        return actual.evidence or actual.open or actual.kind == "table"
    return any(fits(actual, _written(each)) for each in accepted.split(" | "))


def builtin_type(checker: Expressions, node: tree.Call, signature: Signature, arguments: list[Type]) -> Type:
    name = signature.name
    if name in ("min", "max") and len(arguments) > 1:
        merged: Type | None = NOTHING
        for each in arguments:
            merged = merged and common(merged, each)
        if merged is None:
            return checker.mismatch(
                node, f"the arguments of {name} must be of one type", "Give numbers, or times."
            )
        arguments = [list_of(merged)]
    if not signature.required <= len(arguments) <= len(signature.arguments):
        message = f"{name} takes {plural(signature.required, 'argument')}, and has {len(arguments)} here"
        checker.problems.add("arguments", node, message, f"It is `{signature.usage}`.")
        return NOTHING
    for written, actual, (_, accepted) in zip(node.arguments, arguments, signature.arguments, strict=False):
        if not _accepts(accepted, actual):
            remedy = f"It is `{signature.usage}`."
            if actual.element is not None and actual.element.kind == "bool":
                remedy = "To count the rows where something holds, write `count(r for r in table if ...)`."
            return checker.mismatch(written, f"{name} cannot take {actual.described} here", remedy)
        if name not in ROW_LEVEL:
            checker.whole(written, actual, f"{name} cannot be computed")
    rows = frozenset[int]().union(*(each.rows for each in arguments))
    return _result(checker, node, signature, arguments).per_row(rows if name in ROW_LEVEL else frozenset())


def _result(checker: Expressions, node: tree.Call, signature: Signature, arguments: list[Type]) -> Type:
    name, subject = signature.name, next(iter(arguments), NOTHING)
    table = subject._replace(evidence=False) if subject.kind == "table" else ANY_TABLE
    match name:
        case "min" | "max" | "sort":
            item = subject.item
            if not item.open and item.kind not in (*ORDERED_KINDS, *(["text"] if name == "sort" else [])):
                return checker.mismatch(
                    node, f"{subject.described} has no order", "Give numbers, times or durations."
                )
            return list_of(item) if name == "sort" else item
        case "count" if _counts_conditions(node.arguments[0], subject):
            return checker.mismatch(
                node,
                "this would count the false values as well as the true ones",
                "Move the condition to a filter: `count(r for r in table if ...)`.",
            )
        case "first":
            return subject.item
        case "distinct":
            return list_of(subject.item)
        case "abs":
            return Type(subject.kind)
        case "seconds":
            return {"number": DURATION, "duration": NUMBER}.get(subject.kind, ANY)
        case "groups":
            checker.named_column(table, arguments[1].element or arguments[1])
            return list_of(table)
        case "at_least" | "suppress":
            return subject
        case "value":
            return checker.named_column(table, arguments[1])
        case "rank_sum":
            for written, column, kind in zip(
                node.arguments[1:], arguments[1:], ("number", "bool"), strict=True
            ):
                if not fits(found := checker.named_column(table, column), SCALARS[kind]):
                    checker.mismatch(
                        written, f"this column holds {found.described}", f"Name a column of {kind}s."
                    )
        case "time":
            for literal in subject.literals:
                if read_time(str(literal.value)) is None:
                    message = f"{quoted(str(literal.value))} is not a time with a zone"
                    checker.mismatch(literal, message, 'Write it like "2027-03-31T00:00:00Z".')
        case "text" | "canonical_sha256" if subject.kind in ("table", "column", "row", "file"):
            remedy = (
                "Give a value. For a column, write `sort(table.column)`; for a file's digest, `sha256(...)`."
            )
            return checker.mismatch(node, f"{name} cannot take {subject.described}", remedy)
        case "supplied" if not isinstance(node.arguments[0], tree.Name) or not subject.evidence:
            return checker.mismatch(node, "supplied takes the name of a table, document or file", "Name one.")
        case "unknown" | "error":
            return NOTHING
    return _written(signature.result)


def _counts_conditions(argument: tree.Expression, subject: Type) -> bool:
    """`count(distinct(t.flag))` asks whether both values occur, and is no slip."""
    of_distinct = isinstance(argument, tree.Call) and argument.function.span.text == "distinct"
    holds_bools = subject.element is not None and subject.element.kind == "bool"
    return holds_bools and subject.kind != "object" and not of_distinct

"""The built-ins that tell of the evidence and the policy, and those that make and test unknowns."""

from __future__ import annotations

from typing import NoReturn

from fairpolicy.builtins import operators
from fairpolicy.builtins.context import Context
from fairpolicy.builtins.record import EVIDENCE, TABLE, Builtin, Checker
from fairpolicy.core.message import Message
from fairpolicy.core.text import suggest
from fairpolicy.core.values import Fault, Unknown
from fairpolicy.language import ir
from fairpolicy.language.types import ANY, BOOL, NOTHING, TEXT, Type, list_of
from fairpolicy.values.tables import Table


def _about(name: str, parameters: dict[str, Type], result: Type, summary: str) -> Builtin:
    return Builtin(
        name, parameters, result, summary, about=lambda context, of: context.surroundings.about(name, of)
    )


def _header(_: Context, table: Table, name: str) -> str:
    facts = table.origin.facts
    positions = {column.spec.header: column.position for column in facts.columns.values()}
    if name not in positions:
        raise Fault(
            Message(
                "lookup.no_header_read", table=table.origin.name, name=name, hint=suggest(name, positions)
            )
        )
    return facts.header[positions[name]]


def _supplied_type(checker: Checker, call: ir.BuiltinCall, arguments: list[Type]) -> Type | None:
    if isinstance(call.arguments[0], ir.Global | ir.Local) and arguments[0].evidence:
        return None
    return checker.mismatch(call, Message("type.supplied"), "Name one.")


def _error(message: str) -> NoReturn:
    raise Fault(message)


BUILTINS = (
    _about("sha256", {"source": EVIDENCE}, TEXT, "The digest of the file's bytes, or of a folder's files."),
    _about("path", {"source": EVIDENCE}, TEXT, "The file's resolved path, from the root."),
    _about("files", {"source": EVIDENCE}, list_of(TEXT), "The path of each of its files, from the root."),
    _about("signer", {"source": EVIDENCE}, TEXT, "The fingerprint of the key that signed it."),
    _about("columns", {"rows": TABLE}, list_of(TEXT), "The file's header."),
    Builtin(
        "header",
        {"rows": TABLE, "name": TEXT},
        TEXT,
        "The file's own header for the column that the table reads under that name, as `from` gives it.",
        contextual=_header,
    ),
    Builtin(
        "repeat_would_matter",
        {"rows": TABLE, "header": TEXT},
        BOOL,
        "Whether the policy's outcome would differ if this unread column were the table's `repeat`. "
        "It is false if most of the column's cells are not whole numbers.",
        contextual=lambda context, table, header: context.surroundings.repeat_would_matter(table, header),
    ),
    Builtin(
        "undeclared_in",
        {"rows": TABLE, "header": TEXT},
        Type("text", optional=True),
        "Where another table stands in for this one, the name of the table that must declare this column of "
        "the file before a setting can name it. Otherwise null.",
        contextual=lambda context, table, header: context.surroundings.undeclared_in(table, header),
    ),
    Builtin(
        "setting_name",
        {"rows": TABLE, "parameter": TEXT},
        TEXT,
        "What `--set` calls this parameter of the table's policy, which a named include changes.",
        contextual=lambda context, table, name: context.surroundings.setting_name(table, name),
    ),
    Builtin(
        "supplied",
        {"source": EVIDENCE},
        BOOL,
        "Whether it has a `from`, or the operator gave it a file.",
        _supplied_type,
        about=lambda context, name: context.surroundings.supplied(name),
    ),
    Builtin(
        "caveats",
        {},
        list_of(TEXT),
        "The policy's `@caveat` texts.",
        contextual=lambda context: list(context.surroundings.caveats),
    ),
)
ON_UNKNOWNS = (
    Builtin(
        "known",
        {"content": ANY},
        BOOL,
        "False for unknown and for null, and true otherwise.",
        contextual=lambda context, content: operators.negated(operators.is_missing(context, content)),
        takes_unknown=True,
    ),
    Builtin(
        "is_blank",
        {"content": ANY},
        BOOL,
        "True for null, and in a row for what is derived from a blank cell. Unlike `== null`, it is unknown "
        "for a value that cannot be worked out, such as an unreadable date.",
        contextual=operators.is_blank,
        takes_unknown=True,
    ),
    Builtin(
        "unknown",
        {"reason": TEXT},
        ANY,
        "An unknown value, with the reason that the trace gives.",
        lambda *_: NOTHING,
        scalar=Unknown,
    ),
    Builtin(
        "error",
        {"message": TEXT},
        ANY,
        "Makes whatever reads it an ERROR with this message.",
        lambda *_: NOTHING,
        scalar=_error,
    ),
)

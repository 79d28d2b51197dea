"""The text of the policy that the options stand for."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from fairpolicy.api.shaping.columns import Columns, fresh
from fairpolicy.api.shaping.options import (
    BLANK,
    EXPORT_PREFIX,
    IS_BLANK,
    PACKAGE_PREFIX,
    SEGMENT_PREFIX,
    VIEW_PREFIX,
    Shaping,
)
from fairpolicy.api.shaping.steps import ROW, Step, is_name, steps_of
from fairpolicy.check.policy import Policy
from fairpolicy.core.columns import TableSpec
from fairpolicy.core.errors import UsageError
from fairpolicy.core.text import caseless, listed, printable, quoted
from fairpolicy.language.syntax import tree

_SETTINGS = ("separator", "encoding", "decimal_mark", "date_order", "sheet")


class Draft(NamedTuple):
    """The policy before it is laid out, so that each option's place in it is known."""

    text: str
    export: str  # the name of the table that reads the file
    places: list[tuple[int, Step]]


def draft(policy: Policy, table: TableSpec, shaping: Shaping, kinds: Mapping[str, str]) -> Draft:
    """`kinds` has the type of each derived column, where that is known."""
    steps = steps_of(shaping)
    read_as_text = {*shaping.key, *shaping.per, *(read.header for step in steps for read in step.reads)}
    columns = Columns(steps, shaping, table)
    _require_people_counted(table, columns, steps, shaping)
    if IS_BLANK in policy.scope.functions and columns.derived & set(map(columns.name_of, shaping.per)):
        raise UsageError(f"--per needs the built-in {IS_BLANK}. Rename that function in {policy.package}.")
    taken = _names_in(policy) | {caseless(name) for name in (*columns.of_file, *columns.derived)}
    export, view = fresh(EXPORT_PREFIX + table.name, taken), fresh(VIEW_PREFIX + table.name, taken)
    steps += _key_lines(shaping.key, columns)
    per = map(columns.name_of, shaping.per)
    segments = [step for name in per for step in _segment_columns(name, kinds.get(name), columns)]
    lines: list[str | Step] = [
        f"# {policy.package}, with the steps that {listed(shaping.flags)} gave.",
        f"# Give it the file with --input {export}=FILE.",
        *([f"@title({literal(policy.title)})"] if policy.title else []),
        f"package {PACKAGE_PREFIX}{policy.package}",
        "",
        f"table {export} {{",
        *_export_lines(table, columns, read_as_text),
        "}",
        "",
        f"view {view} of {export} {{",
        *steps,
        *segments,
        "}",
        "",
        *_include(policy.package, table.name, view, segments, shaping.min_segment, fresh("segment", taken)),
    ]
    text, places = "", []
    for line in lines:
        if isinstance(line, Step):
            places.append((len(text), line))
        text += f"{line.line if isinstance(line, Step) else line}\n"
    return Draft(text, export, places)


def _require_people_counted(
    table: TableSpec, columns: Columns, steps: Sequence[Step], shaping: Shaping
) -> None:
    """Before a count is derived, a record of a thousand people is one row, and could be left out as few."""
    counts = {columns.name_of(each.header) for each in table.columns if each.kind == "repeat"}
    calls = (each for step in steps for each in tree.walk(step.expression) if isinstance(each, tree.Call))
    ranks = any(each.function.span.text == "rank" for each in calls)
    if (derived := counts & columns.derived) and (ranks or shaping.min_segment is not None):
        counter = "rank()" if ranks else "--min-segment"
        raise UsageError(
            f"{counter} would count records and not people, as the count {min(derived)} is derived. "
            f"Take the count from a column of the file, or leave out {counter}."
        )


def literal(text: str) -> str:
    """Text as the language writes it, with an escape for whatever cannot be printed."""
    if any("\ud800" <= character <= "\udfff" for character in text):
        raise UsageError(f"{quoted(text)} is not UTF-8 text. Type it again.")
    written = json.dumps(text, ensure_ascii=False)
    return "".join(each if printable(each) == each else f"\\u{ord(each):04x}" for each in written)


def _names_in(policy: Policy) -> set[str]:
    binders = (binder for rule in policy.declared(tree.Rule) for binder in rule.binders)
    bound = (name.text for binder in binders for name in binder.names)
    return {caseless(name) for name in (*policy.scope.values, *bound)}


def _export_lines(table: TableSpec, columns: Columns, read_as_text: Iterable[str]) -> Iterator[str]:
    if table.strict:
        yield "strict"
    for setting in _SETTINGS:
        if (value := getattr(table, setting)) is not None:
            yield f"{setting} {literal(value)}"
    if table.header:
        yield f"columns [{', '.join(map(literal, table.header))}]"
    # A count that is derived is not the file's, which would otherwise weigh the rows as well.
    repeats = {
        columns.name_of(each.header) for each in table.columns if each.kind == "repeat"
    } - columns.derived
    texts = set(map(columns.name_of, read_as_text))
    bare = [name for name in columns.of_file if is_name(name)]
    yield from (f"{name}: optional text" for name in bare if name in texts or name not in repeats)
    if others := [name for name in columns.of_file if not is_name(name)]:
        yield f"...[{', '.join(map(literal, others))}]: optional text"
    for name in repeats:
        is_own = is_name(name) and name not in texts
        yield f"repeat {name}" if is_own else f"repeat {columns.new_name('people')} from {literal(name)}"


def _cell(name: str) -> str:
    return name if is_name(name) else f"{ROW}[{literal(name)}]"


def _key_lines(headers: Sequence[str], columns: Columns) -> Iterator[Step]:
    names = []
    for name in map(columns.name_of, headers):
        names.append(name if is_name(name) else columns.new_name(name))
        if not is_name(name):
            yield Step("--key", f"{names[-1]} := ", _cell(name), names[-1])
    if names:
        yield Step("--key", "key ", ", ".join(names))


def _segment_columns(name: str, kind: str | None, columns: Columns) -> Iterator[Step]:
    """A row with a blank would be in no group, and so would go unjudged."""
    blank = literal(BLANK)
    if kind == "number":
        # No number can stand for a blank, so a column of text goes before it: "year / 2026".
        choices = [(blank, literal(name)), ("0", name)]
    elif kind == "bool":
        choices = [(blank, f'if {name} then "true" else "false"')]
    elif kind in ("time", "duration"):
        raise UsageError(f"--per {name} is a {kind}. Derive text or a number from it, such as year(...).")
    else:
        choices = [(blank, _cell(name))]
    # A row whose segment cannot be worked out may belong to any, so it must not go among the blanks.
    test = f"{IS_BLANK}({name})" if name in columns.derived else f"{_cell(name)} == null"
    for if_blank, otherwise in choices:
        own = columns.new_name(SEGMENT_PREFIX + name)
        yield Step("--per", f"{own} := ", f"if {test} then {if_blank} else {otherwise}", own)


def _include(
    package: str, table: str, view: str, segments: Sequence[Step], least: int | None, binder: str
) -> list[str]:
    if not segments:
        return [f"include {package} {{ {table} := {view} }}"]
    names = [step.name for step in segments]
    groups = f"groups({view}, {json.dumps(names[0] if len(names) == 1 else names)})"
    source = groups if least is None else f"at_least({groups}, {least})"
    return [f"include {package} for {binder} in {source} {{", f"{table} := {binder}", "}"]

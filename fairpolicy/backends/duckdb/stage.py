"""The work tables of one load, and the record of the statements that made them."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import NamedTuple

from fairpolicy.backends.duckdb.database import Database, Row
from fairpolicy.backends.duckdb.quoting import identifier, literal, path_literal
from fairpolicy.backends.duckdb.raw import AS_IT_IS, Place, RawTable, cell
from fairpolicy.core.columns import ColumnSpec, Finding, TableSpec
from fairpolicy.core.text import plural
from fairpolicy.sources.tidy.parts import TablePart

WEIGHT = '"#n"'
ORDINAL = '"#row"'
SCALED = "scaled"  # the type of a whole number that stands for a decimal
EPOCH = "microseconds"  # and of one that stands for a time
_MOST_INLINE = 200  # entries of a lookup; more are quicker to read from a file
_INTEGERS = tuple(sign + size for sign in ("", "u") for size in ("tinyint", "smallint", "integer", "bigint"))
_NUMBERS = (*_INTEGERS, "float", "double", "decimal")
_TIMES = ("date", "timestamp", "timestamp_s", "timestamp_ms", "timestamp_ns")
_SUITABLE_TYPES = {
    **dict.fromkeys(("number", "repeat", "positives"), (*_NUMBERS, SCALED)),
    "held": ("held",),
    "binary": ("boolean", *_NUMBERS),
    "time": (*_TIMES, "timestamp with time zone", "timestamptz_ns", EPOCH),
}


class CellFault(NamedTuple):
    condition: str  # true of the rows that have it
    problem: str  # completes "column X has N rows ..."
    remedy: str
    show_values: bool = False  # the witnesses are the first row of each value, not the first rows


class ColumnReading(NamedTuple):
    """How one declared column comes from its cells."""

    value: str  # null where the cell is missing or unreadable
    faults: tuple[CellFault, ...] = ()
    notes: tuple[Finding, ...] = ()
    joins: str = ""  # the lookups that the expressions need
    folded: str | None = None
    written: str | None = None
    scale: int = 1
    steps: tuple[str, ...] = ()  # columns that `value` needs, each worked out from those before
    is_plain: bool = False  # whether it is so quick to work out that storing it gains nothing
    is_full: bool = False  # whether it is known to have no blank


class Spellings(NamedTuple):
    """What Python made of some cells. Results record its size alone, since cells may be private."""

    name: str
    fields: tuple[str, ...]
    entries: Sequence[tuple[str | None, ...]]

    def in_full(self) -> str:
        rows = ",\n  ".join(
            "(" + ", ".join("NULL::VARCHAR" if text is None else literal(text) for text in entry) + ")"
            for entry in self.entries
        )
        return f"CREATE TABLE {self.name} AS FROM (VALUES\n  {rows}\n) AS entries({', '.join(self.fields)})"

    def in_short(self) -> str:
        columns = ", ".join(f"{field} VARCHAR" for field in self.fields)
        return (
            f"CREATE TABLE {self.name} ({columns}) /* filled with {plural(len(self.entries), 'spelling')} */"
        )


class Codes(NamedTuple):
    """An ENUM of some cells. Results record its size alone, as for a lookup."""

    name: str
    cells: Sequence[str]

    def in_full(self) -> str:
        return f"CREATE TYPE {self.name} AS ENUM ({', '.join(map(literal, self.cells))})"

    def in_short(self) -> str:
        return f"CREATE TYPE {self.name} AS ENUM (/* {plural(len(self.cells), 'value')} */)"


def case_marked(name: str) -> str:
    """A name that stays apart from its other spellings although DuckDB ignores case."""
    capitals = sum(1 << index for index, character in enumerate(name) if character.isupper())
    return f"{name}#{capitals:x}" if capitals else name


def stepped(relation: str, steps: Sequence[str]) -> str:
    """The relation with more columns. Each is worked out once, however often a later one uses it."""
    for step in steps:
        relation = f"(SELECT *, {step}\nFROM {relation})"
    return relation


def _kept_types(raw: RawTable, spec: TableSpec) -> dict[int, str]:
    """By position, the columns whose own type suits all that the policy reads from them."""
    types = dict(raw.types)
    for column in spec.columns:
        places = raw.positions[column.header]
        for place in places:
            # The copies of a repeated header are compared as text.
            if len(places) > 1 or types.get(place) not in _SUITABLE_TYPES.get(column.kind, ()):
                types.pop(place, None)
    return types


class Stage:
    def __init__(self, database: Database, part: TablePart, raw: RawTable, name: str) -> None:
        self.database, self.part, self.raw, self.name = database, part, raw, name
        self.spec = part.spec
        self.steps: list[str | Spellings | Codes] = []
        self.types = _kept_types(raw, self.spec)
        self.has_many_cells = False
        # By text column with few values: a table of its cells with their weights, and what made it.
        self.tallies: dict[str, tuple[str, str]] = {}
        self.repeat: ColumnReading | None = None  # of the column that says how many rows a record stands for
        self.file = self.relation("file")  # a view of the raw table
        self.records = self.relation("records")  # of a keyed table: the file's text, in its order
        # Each combination of cells, the key aside, and how often it occurs.
        self.cells = self.relation("cells")
        # Where those are many: the same for the columns with few values, and the positions of these.
        self.combinations = self.relation("combinations")
        self.combined: frozenset[int] = frozenset()

    def relation(self, *parts: str) -> str:
        return identifier("#".join((self.name, *map(case_marked, parts))))

    def position(self, column: ColumnSpec) -> int:
        return self.raw.positions[column.header][0]

    def stored(self, column: ColumnSpec) -> str:
        """The column's name in the work tables."""
        return cell(self.position(column))

    def cell(self, column: ColumnSpec) -> str:
        """The SQL for the column's cells as text."""
        return self.raw.texts[self.position(column)] if self.type_of(column) else self.stored(column)

    def type_of(self, column: ColumnSpec) -> str | None:
        """The type that it has in the work tables, unless that is text."""
        return self.types.get(self.position(column))

    def places(self, ordinals: Sequence[int]) -> list[Place]:
        return self.raw.places(self.part.shown, ordinals)

    def query(self, sql: str) -> list[Row]:
        return self.database.query(sql, f"Reading {self.part.shown}")

    def build(self, sql: str) -> list[Row]:
        rows = self.query(sql)
        self.steps.append(sql)
        return rows

    def code(self, codes: Codes) -> None:
        self.query(codes.in_full())
        self.steps.append(codes)

    def lookup(
        self, column: ColumnSpec, fields: tuple[str, ...], entries: Sequence[tuple[str | None, ...]]
    ) -> tuple[str, str]:
        """Store entries that each start with a cell. Gives the table's name and the join that reaches it."""
        lookup = Spellings(self.relation(column.name, "spellings"), ("cell", *fields), entries)
        if len(entries) <= _MOST_INLINE:
            self.query(lookup.in_full())
        else:
            path = self.part.scratch.with_suffix(".lookup")
            with path.open("w", encoding="ascii") as stream:
                for start in range(0, len(entries), 2048):
                    stream.write(json.dumps({"entries": entries[start : start + 2048]}) + "\n")
            picked = ", ".join(f"entry[{index}] AS {field}" for index, field in enumerate(lookup.fields, 1))
            self.query(
                f"CREATE TABLE {lookup.name} AS SELECT {picked} FROM (SELECT unnest(entries) AS entry FROM"
                f" read_json({path_literal(path)}, columns = {{entries: 'VARCHAR[][]'}},"
                f" format = 'newline_delimited', {AS_IT_IS}))"
            )
            path.unlink()
        self.steps.append(lookup)
        return lookup.name, f"\nLEFT JOIN {lookup.name} ON {lookup.name}.cell = {self.cell(column)}"


def among(text: str, cells: Sequence[str]) -> str:
    if len(cells) == 1:
        return f"{text} = {literal(cells[0])}"
    return f"{text} IN ({', '.join(map(literal, cells))})" if cells else "false"

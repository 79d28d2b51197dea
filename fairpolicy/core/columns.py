"""What a policy asks of a table, and what reading the table found."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Literal, NamedTuple

from fairpolicy.core.message import Sentence

OF_PARTS = "of parts"  # marks a field that only a table of many files fills, so that v1 results lack it

# A "held" column comes from another table, and is carried over unread.
ColumnKind = Literal["text", "number", "time", "binary", "one_of", "key", "repeat", "positives", "held"]


class Decisions(NamedTuple):
    """The three lists of a binary column. With them, no other cell is allowed."""

    true: tuple[str, ...]
    false: tuple[str, ...]
    neither: tuple[str, ...]  # read as null; "" is a blank


class ColumnSpec(NamedTuple):
    name: str  # in the policy
    header: str  # in the file; two columns may read one header
    kind: ColumnKind
    optional: bool = False
    values: tuple[str, ...] = ()  # one_of's values, or binary's true and false value
    decisions: Decisions | None = None

    @property
    def declared(self) -> tuple[str, ...]:
        """Every value that the policy names, a true one first."""
        return sum(self.decisions, ()) if self.decisions else self.values


class TableSpec(NamedTuple):
    name: str
    columns: tuple[ColumnSpec, ...]
    strict: bool = False
    separator: str | None = None
    encoding: str | None = None
    decimal_mark: str | None = None  # "." or ","
    date_order: str | None = None  # "day first" or "month first"
    sheet: str | None = None
    command: str | None = None  # the one whose options declared the table, for a user who has no policy
    header: tuple[str, ...] = ()  # the names of the columns, for a file that has none
    from_folders: tuple[str, ...] = ()  # for one part, the columns that its `key=value` folders give
    keeps_blanks: bool = False  # those give each of its rows a value, so none is blank
    prefix: str = ""  # what an `include ... as` puts before the settings that a remedy names
    takes_options: bool = True  # whether --derive and --where reach this table

    @property
    def declared_name(self) -> str:
        """The name in the policy. A number follows it in `name` where one declaration has several tables."""
        return self.name.partition("#")[0]

    @property
    def key(self) -> ColumnSpec | None:
        return next((column for column in self.columns if column.kind == "key"), None)


class ColumnFacts(NamedTuple):
    """Numbers, times and repeat counts are held as integers: the cell times `scale`."""

    spec: ColumnSpec
    nulls: int = 0  # rows, counting repeats
    scale: int = 1  # a power of ten; a million for times, which count from 1970 in UTC
    bound: int = 0  # no held integer is larger in magnitude
    position: int = 0  # in the file's header


class Witness(NamedTuple):
    """One offending row: only its key, its line and the cells that were read."""

    key: str | None
    line: int | None  # in the file, from 1; the row's position where a format has no lines
    cells: Mapping[str, str | None]
    part: Annotated[str | None, OF_PARTS] = None  # that file's path inside the table's folder


class Finding(NamedTuple):
    """Something about some rows. The message holds no cell or key, so that it survives redaction."""

    message: Sentence
    rows: int = 0
    witnesses: tuple[Witness, ...] = ()


class TableFacts(NamedTuple):
    spec: TableSpec
    header: tuple[str, ...]
    rows: int  # counting repeats
    columns: Mapping[str, ColumnFacts]
    notes: tuple[Finding, ...] = ()  # what was assumed, and where every row went
    errors: tuple[Finding, ...] = ()  # unreadable cells: the table is an ERROR
    key_faults: tuple[Finding, ...] = ()  # empty or repeated keys: the table is INSUFFICIENT_DATA
    part_records: Mapping[str, int] = {}  # by path, where the table has parts

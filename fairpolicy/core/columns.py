"""What a policy asks of a table, and what reading the table found."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, NamedTuple

ColumnKind = Literal["text", "number", "time", "binary", "one_of", "key", "repeat"]


class ColumnSpec(NamedTuple):
    name: str  # in the policy
    header: str  # in the file; two columns may read one header
    kind: ColumnKind
    optional: bool = False
    values: tuple[str, ...] = ()  # one_of's values, or binary's true and false value


class TableSpec(NamedTuple):
    name: str
    columns: tuple[ColumnSpec, ...]
    strict: bool = False
    separator: str | None = None
    encoding: str | None = None
    decimal_mark: str | None = None  # "." or ","
    date_order: str | None = None  # "day first" or "month first"
    sheet: str | None = None

    @property
    def key(self) -> ColumnSpec | None:
        return next((column for column in self.columns if column.kind == "key"), None)


class ColumnFacts(NamedTuple):
    """Numbers, times and repeat counts are held as integers: the cell times `scale`."""

    spec: ColumnSpec
    nulls: int = 0  # rows, counting repeats
    scale: int = 1  # a power of ten; a million for times, which count from 1970 in UTC
    bound: int = 0  # no held integer is larger in magnitude
    as_written: str | None = None  # where spellings were merged: the column that keeps each row's own


class TableFacts(NamedTuple):
    spec: TableSpec
    header: tuple[str, ...]
    rows: int  # counting repeats
    columns: Mapping[str, ColumnFacts]
    notes: tuple[str, ...] = ()  # what was assumed, and where every row went
    errors: tuple[str, ...] = ()  # unreadable cells: the table is an ERROR
    key_faults: tuple[str, ...] = ()  # empty or repeated keys: the table is INSUFFICIENT_DATA

"""A loaded text column read as numbers or times, which are then stored beside it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from fairpolicy.backends.duckdb.failures import explained
from fairpolicy.backends.duckdb.faults import cell_faults
from fairpolicy.backends.duckdb.loader import OWN, LoadedTable
from fairpolicy.backends.duckdb.read_numbers import read_number, read_time
from fairpolicy.backends.duckdb.stage import WEIGHT, ColumnReading, Stage
from fairpolicy.backends.duckdb.tallies import repeat_often
from fairpolicy.core.columns import ColumnSpec, Finding
from fairpolicy.core.message import Message
from fairpolicy.plan.loads import TextAs, TextValues

# These spoil only their own rows. Any other fault leaves the whole column in doubt.
_OF_ONE_CELL = (Message("cells.not_a_number"), Message("cells.not_a_date"))


class _TextStage(Stage):
    """One column of a loaded table, as the cells that the loader's readers expect."""

    def __init__(self, table: LoadedTable, column: ColumnSpec, name: str, is_key: bool) -> None:
        loaded = table.stage
        part = loaded.part._replace(spec=loaded.spec._replace(columns=(column,)))
        raw = loaded.raw._replace(
            positions={column.header: loaded.raw.positions[column.header][:1]}, types={}
        )
        super().__init__(loaded.database, part, raw, loaded.name)
        self.steps = loaded.steps
        self._text = table.own_text(name)
        rows = table.merged_rows
        if is_key:
            rows = table.rows() if table.repeats else f"(SELECT *, 1 AS {WEIGHT} FROM {table.rows()})"
        self.cells = f"{rows} AS {OWN}"
        kept = table.tally(name)
        self.is_tallied = kept is not None or (table.stage.has_many_cells and self._has_few_values())
        if kept:
            self.cells = f"{kept} AS {OWN}"
        elif self.is_tallied:
            tally = self.relation(column.name, "tally")
            self.build(
                f"CREATE TABLE {tally} AS\nSELECT {self._text} AS {table.as_written(name)},"
                f" sum({WEIGHT}) AS {WEIGHT} FROM {self.cells} GROUP BY 1"
            )
            self.cells = f"{tally} AS {OWN}"

    def _has_few_values(self) -> bool:
        """Beside a column of scores, each age or date comes very many times."""
        [(values, cells)] = self.query(
            f"SELECT approx_count_distinct({self._text}), count(*) FROM {self.cells}"
        )
        return repeat_often(values, cells)

    def store_values(self, column: ColumnSpec, items: Sequence[str], joins: str) -> str:
        """A table in which the items are worked out once for each cell."""
        values, listed = self.relation(column.name, "values"), ", ".join(items)
        self.build(
            f"CREATE TABLE {values} AS\nSELECT {self._text} AS cell, {listed}\nFROM {self.cells}{joins}"
        )
        return values

    def stored(self, column: ColumnSpec) -> str:
        return self._text


def _counted(stage: Stage, column: ColumnSpec, reading: ColumnReading) -> Iterator[Finding]:
    """A test for null takes an unreadable cell for a blank, so the trace tells of them."""
    for fault in reading.faults:
        [(rows,)] = stage.query(
            f"SELECT sum({WEIGHT}) FROM {stage.cells}{reading.joins} WHERE {fault.condition}"
        )
        if rows:
            message = Message("column.unreadable", column=column.header, problem=fault.problem, rows=rows)
            yield Finding(message, rows)


def read_text_as(table: LoadedTable, wanted: TextAs) -> TextValues:
    text, kind = table.facts.columns[wanted.column].spec, wanted.kind
    column, is_key = ColumnSpec(f"{text.name}#{kind}", text.header, kind, optional=True), text.kind == "key"
    with explained(table.stage.part.shown), table.stage.database.room_for(table.records):
        stage, before = _TextStage(table, column, text.name, is_key), len(table.stage.steps)
        reading = (read_number if kind == "number" else read_time)(stage, column)
        doubts = reading._replace(faults=tuple(f for f in reading.faults if f.problem not in _OF_ONE_CELL))
        for doubt in cell_faults(stage, column, doubts, lambda: f"{table.rows()} AS {OWN}"):
            return TextValues(refusal=doubt.message)
        value = table.beside(text.name, kind)
        unreadable = [fault.condition for fault in reading.faults if fault.problem in _OF_ONE_CELL]
        items, joins = {value: reading.value}, reading.joins
        items |= {table.beside(text.name, f"no {kind}"): each for each in unreadable}
        named = [f"{sql} AS {name}" for name, sql in items.items()]
        if stage.is_tallied:
            rows = stage.store_values(column, named, joins)
            table.widen_by_lookup(text, rows, list(items))
        else:
            table.widen(named, joins, reads_key=is_key)
            rows = table.rows() if is_key else table.merged_rows
        [(bound, nulls)] = stage.query(f"SELECT max(abs({value})), bool_or({value} IS NULL) FROM {rows}")
        notes = (*reading.notes, *_counted(stage, column, reading))
    statements = tuple(table.statements[before:])
    return TextValues(reading.scale, bound or 0, bool(nulls), bool(unreadable), notes, statements)

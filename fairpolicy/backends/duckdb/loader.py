"""Load a table: parse it once, reduce it to counts of its distinct cells, and type those."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence

from fairpolicy.backends.duckdb.database import Database, QueryError
from fairpolicy.backends.duckdb.failures import explained
from fairpolicy.backends.duckdb.faults import cell_faults, key_faults
from fairpolicy.backends.duckdb.keys import Keys, KeySets
from fairpolicy.backends.duckdb.opening import open_table
from fairpolicy.backends.duckdb.packing import CODE, store_tagged_keys
from fairpolicy.backends.duckdb.parsing import MOST_STORED, as_stored, parse
from fairpolicy.backends.duckdb.quoting import identifier, with_paths
from fairpolicy.backends.duckdb.read_text import read_choice, read_key, read_text
from fairpolicy.backends.duckdb.read_typed import read_number, read_time
from fairpolicy.backends.duckdb.stage import (
    ORDINAL,
    WEIGHT,
    CellFault,
    ColumnReading,
    Stage,
    case_marked,
    stepped,
)
from fairpolicy.backends.duckdb.tallies import NAMING
from fairpolicy.core.columns import ColumnFacts, ColumnSpec, Finding, TableFacts, TableSpec
from fairpolicy.core.message import Message
from fairpolicy.core.text import quoted
from fairpolicy.sources.source import Snapshot
from fairpolicy.sources.tidy.header import used

OWN = '"#own"'  # the table, in a statement that widens it
_POSITIVE = '"#positive"'
_READERS: dict[str, Callable[[Stage, ColumnSpec], ColumnReading]] = {
    "key": read_key,
    "text": read_text,
    "one_of": read_choice,
    "binary": read_choice,
    "number": read_number,
    "repeat": read_number,
    "positives": lambda stage, column: read_number(stage, column._replace(kind="repeat")),
    "time": read_time,
    "held": lambda stage, column: ColumnReading(stage.stored(column)),
}


def load_table(
    database: Database, spec: TableSpec, snapshot: Snapshot, key_sets: KeySets | None = None
) -> LoadedTable:
    """Raises EvidenceError if the table cannot be read at all; bad cells and keys are among its facts."""
    name, number = database.reserve(case_marked(spec.name))
    with explained(snapshot.shown):
        part, raw = open_table(database, spec, snapshot, number)
        try:
            return LoadedTable(Stage(database, part, raw, name), key_sets or KeySets(database))
        except QueryError as error:
            raise raw.unreadable() or error from None


def _read_columns(stage: Stage) -> dict[str, ColumnReading]:
    readings = {}
    # Which spelling of a text is the commonest depends on the counts, so they are read first.
    for column in sorted(stage.spec.columns, key=lambda column: column.kind != "repeat"):
        readings[column.name] = _READERS[column.kind](stage, column)
        if column.kind == "repeat":
            stage.repeat = readings[column.name]
    return readings


def _widened(relation: str, items: Sequence[str], joins: str) -> str:
    return f"SELECT {OWN}.*,\n  " + ",\n  ".join(items) + f"\nFROM {relation} AS {OWN}{joins}"


class LoadedTable:
    """A table in the database, as two relations with the same columns.

    `merged_rows` has no key, and one row for many like records, with their number as the weight "#n".
    `rows()` has a row for each record, with its key, its ordinal "#row" from 1, and a weight if it repeats.
    A keyed table's rows are stored in key order. Records whose repeat count is 0 are in neither.

    `few_rows` is the same as `merged_rows` for the columns in `few_valued`, and is far shorter.

    A table is `compact` if a code holds all of a record but its key. Then `keys.relation` has only the key
    and a tag, `merged_rows` has one row for each code, and `rows()` is made from the former if needed.
    """

    def __init__(self, stage: Stage, key_sets: KeySets) -> None:
        self.stage = stage
        self.merged_rows = stage.relation()
        self.few_rows = stage.relation("few")
        # By each table that `merged_rows` joins as a view: the text that it is joined by, and what it gives.
        self._looked_up: dict[str, tuple[ColumnSpec, Sequence[str]]] = {}
        self._rows: str | None = None
        self._wanted_in_rows: list[tuple[Sequence[str], str]] = []  # of `widen`
        self._rows_lock = threading.Lock()
        spec = stage.spec
        spelt = Counter(column.name.lower() for column in spec.columns)
        self._names = {
            c.name: case_marked(c.name) if spelt[c.name.lower()] > 1 else c.name for c in spec.columns
        }
        self._others = [column for column in spec.columns if column is not spec.key]
        self._repeat = next((column for column in spec.columns if column.kind == "repeat"), None)
        self._positives = next((column for column in spec.columns if column.kind == "positives"), None)
        self.repeats = self._repeat is not None or stage.raw.repeats
        with stage.database.room_for(stage.raw.records):
            self.packing = parse(stage)
            self.records = stage.raw.records
            self.compact = self.packing.holds([stage.position(column) for column in self._others])
            self._readings = _read_columns(stage)
            errors = tuple(self._errors())
            self._viewed = self._make_merged_rows()
            self.few_valued = self._make_few_rows()
            self._keys = self._sort(spec.key) if spec.key else None
            bad_keys = tuple(self._key_faults(spec.key, key_sets)) if spec.key else ()
            spent = [] if self._viewed == stage.cells else [stage.cells]
            if spent := spent + ([stage.records] if spec.key else []):
                stage.build("; ".join(f"DROP TABLE {each}" for each in spent))
        rows, columns = self._measure()
        notes = tuple(self._notes(rows, columns))
        raw = stage.raw
        self.facts = TableFacts(spec, raw.header, rows, columns, notes, errors, bad_keys, raw.part_records)

    def column(self, name: str) -> str:
        return identifier(self._names[name])

    def folded(self, name: str) -> str:
        """The column as core.text.fold gives it, where text is compared leniently."""
        return identifier(self._names[name] + ("#folded" if self._readings[name].folded else ""))

    def as_written(self, name: str) -> str:
        """The tidied cell, before its spellings were merged."""
        return identifier(self._names[name] + ("#written" if self._readings[name].written else ""))

    def is_plain(self, name: str) -> bool:
        """Whether a text is as it was written, and folds to its lower case."""
        return self._readings[name].is_plain

    def beside(self, name: str, form: str) -> str:
        """A column that was made from a text column after the load."""
        return identifier(f"{self._names[name]}#{form}")

    def widen(self, items: Sequence[str], joins: str, reads_key: bool) -> None:
        """Add columns to both relations. `rows()` gets them only when it is next needed."""
        stage, name = self.stage, self.merged_rows
        if not reads_key and self._viewed:
            copy = stage.relation("copy")
            stage.build(
                f"CREATE TABLE {copy} AS\n{_widened(name, items, joins)};"
                f"\nDROP VIEW {name}; DROP TABLE {self._viewed}; ALTER TABLE {copy} RENAME TO {name}"
            )
            self._viewed = None
        elif not reads_key:
            stage.build(f"CREATE OR REPLACE TABLE {name} AS\n{_widened(name, items, joins)}")
        self._wanted_in_rows.append((items, joins))

    def tally(self, name: str) -> str | None:
        """A tidy text column's distinct cells and their rows, if the load has kept them."""
        is_tidy = self._viewed == self.stage.cells and self._readings[name].is_plain
        if name not in self.stage.tallies or self.repeats or not is_tidy:
            return None
        stored = self.stage.stored(self.facts.columns[name].spec)
        relation, made_by = self.stage.tallies[name]
        if made_by not in self.stage.steps:
            self.stage.steps.append(made_by)
        return f"(SELECT {stored} AS {self.as_written(name)}, {WEIGHT} FROM {relation})"

    def own_text(self, name: str) -> str:
        """A text column, never null, in a statement that widens the table."""
        return f"coalesce({OWN}.{self.as_written(name)}::VARCHAR, '')"

    def widen_by_lookup(self, column: ColumnSpec, values: str, names: Sequence[str]) -> None:
        """The same with columns of `values`, which has one row for each `cell` of a text column."""
        stage, text = self.stage, self.own_text(column.name)
        items = [f"{values}.{name} AS {name}" for name in names]
        join = f"\nLEFT JOIN {values} ON {values}.cell = {text}"
        if column.kind == "key" or self._viewed != stage.cells:
            self.widen(items, join, reads_key=column.kind == "key")
            return
        self._looked_up[values] = column, names
        stage.build(f"CREATE OR REPLACE VIEW {self.merged_rows} AS\n{self.with_lookups({})}")
        self._wanted_in_rows.append((items, join))

    def looked_up_in(self, name: str) -> str | None:
        """The table from which `merged_rows` takes a column, if it is a view that does so."""
        found = (values for values, (_, names) in self._looked_up.items() if name in names)
        return next(found, None) if self._viewed else None

    def with_lookups(self, more: Mapping[str, Mapping[str, str]]) -> str:
        """That view's SELECT. `more` has, by table, further columns to work out once for each cell."""
        stage, items, joins = self.stage, list[str](), ""
        for values, (column, names) in self._looked_up.items():
            columns = {**{name: name for name in names}, **more.get(values, {})}
            items += [f"{values}.{name} AS {name}" for name in columns]
            # Grouping tells DuckDB that each cell comes once, so a query that needs no value skips the join.
            once = ", ".join(f"any_value({sql}) AS {name}" for name, sql in columns.items())
            joins += (
                f"\nLEFT JOIN (SELECT cell, {once} FROM {values} GROUP BY cell) AS {values}"
                f" ON {values}.cell = {stage.stored(column)}"
            )
        return self._typed(self._others, stage.cells + joins, WEIGHT, *items)

    def lines(self, ordinals: Sequence[int]) -> list[int | None]:
        return self.stage.raw.lines(ordinals)

    @property
    def keys(self) -> Keys:
        assert self._keys is not None
        return self._keys

    def rows(self) -> str:
        with self._rows_lock:
            stage, key = self.stage, self.stage.spec.key
            kind = "TABLE" if key or stage.raw.records <= MOST_STORED else "VIEW"
            if self._rows is None:
                numbered = self.packing.untagged(self.keys) if self.compact else self._numbered()
                weight = WEIGHT if stage.raw.repeats else "1" if self.repeats else None
                select = self._typed(stage.spec.columns, numbered, weight, ORDINAL)
                order = f"\nORDER BY {self.column(key.name)}" if key and not self.compact else ""
                stage.build(f"CREATE {kind} {stage.relation('rows')} AS\n{select}{order}")
                self._rows = stage.relation("rows")
            while self._wanted_in_rows:
                items, joins = self._wanted_in_rows[0]
                name = self._rows if kind == "TABLE" else stage.relation("rows", str(len(stage.steps)))
                order = f"\nORDER BY {OWN}.{self.column(key.name)}" if key and joins else ""
                stage.build(
                    f"CREATE OR REPLACE {kind} {name} AS\n{_widened(self._rows, items, joins)}{order}"
                )
                self._rows = name
                del self._wanted_in_rows[0]
            return self._rows

    @property
    def statements(self) -> list[str]:
        stage = self.stage
        texts = [step if isinstance(step, str) else step.in_short() for step in stage.steps]
        return [with_paths(texts[0], stage.raw.copies), *texts[1:]]

    def _make_merged_rows(self) -> str | None:
        """If they are a view, gives the table that it reads."""
        stage, name = self.stage, self.merged_rows
        select = self._typed(self._others, stage.cells, WEIGHT, *([CODE] if self.compact else []))
        plain = [each.name for each in self._others if self._readings[each.name].is_plain]
        if stage.has_many_cells and len(plain) == len(self._others):
            # Tidy text is read from its cells, as a copy would be much the same.
            stage.build(f"CREATE VIEW {name} AS\n{select}")
            return stage.cells
        folded = {self.folded(each): self.column(each) for each in plain if self._readings[each].folded}
        if not (folded and stage.has_many_cells and self.records > MOST_STORED):
            stage.build(f"CREATE TABLE {name} AS\n{select}")
            return None
        # Memory is what so long a table runs short of, so each query folds its text anew.
        typed = stage.relation("typed")
        lowered = ", ".join(f"lower({text}) AS {fold}" for fold, text in folded.items())
        stage.build(f"CREATE TABLE {typed} AS\nSELECT * EXCLUDE ({', '.join(folded)}) FROM ({select})")
        stage.build(f"CREATE VIEW {name} AS\nSELECT *, {lowered} FROM {typed}")
        return typed

    def _make_few_rows(self) -> frozenset[str]:
        stage = self.stage
        few = [each for each in self._others if stage.position(each) in stage.combined]
        few = [each for each in few if each.kind in NAMING and not self.repeats]
        if few:
            stage.build(f"CREATE VIEW {self.few_rows} AS\n{self._typed(few, stage.combinations, WEIGHT)}")
        return frozenset(each.name for each in few)

    def _sort(self, key: ColumnSpec) -> Keys:
        stage = self.stage
        if not self.compact:
            return Keys(stage.spec.name, self.rows(), self.column(key.name), stage.raw.records)
        keys = store_tagged_keys(stage, self.packing, key, self._readings[key.name])
        self._readings[key.name] = ColumnReading(keys.column)  # it is tidy now
        return keys

    def _numbered(self) -> str:
        stage = self.stage
        if stage.spec.key:
            records = stage.records
            return records if stage.raw.numbered else self.packing.numbered(records, stage.raw.records)
        texts = ", ".join(as_stored(stage, used(stage.raw.positions)))
        if stage.raw.numbered:
            return f"(SELECT {texts}, {WEIGHT}, {ORDINAL} FROM ({stage.raw.numbered()}))"
        return f"(SELECT {texts}, row_number() OVER () AS {ORDINAL} FROM {stage.file})"

    def _typed(self, columns: Sequence[ColumnSpec], relation: str, weight: str | None, *extra: str) -> str:
        items, joins = [], ""
        for column in columns:
            reading = self._readings[column.name]
            value = self._value(column)
            items.append(f"{value} AS {self.column(column.name)}")
            if reading.folded:
                items.append(f"{reading.folded} AS {self.folded(column.name)}")
            if reading.written:
                items.append(f"{reading.written} AS {self.as_written(column.name)}")
            if column.kind == "repeat":
                weight = f"{weight} * {value}"
            joins += reading.joins
            relation = stepped(relation, reading.steps)
        if self._positives:
            joins += f'\nCROSS JOIN (VALUES (true), (false)) AS "#halves" ({_POSITIVE})'
        items += [*extra, f"CAST({weight} AS BIGINT) AS {WEIGHT}"] if weight else extra
        select = "SELECT\n  " + ",\n  ".join(items) + f"\nFROM {relation}{joins}"
        # With no columns to group by, an empty file still gives one count.
        may_be_zero = weight and (not columns or self.repeats)
        return f"FROM ({select})\nWHERE {WEIGHT} > 0" if may_be_zero else select

    def _value(self, column: ColumnSpec) -> str:
        """A record of 40 positives in 100 is read as two records, of 40 and of 60."""
        value = self._readings[column.name].value
        if column is self._positives:
            return _POSITIVE
        if column is self._repeat and self._positives:
            positives = self._readings[self._positives.name].value
            return f"CASE WHEN {_POSITIVE} THEN {positives} ELSE ({value}) - ({positives}) END"
        return value

    def _errors(self) -> Iterator[Finding]:
        yield from self.stage.raw.errors
        for column in self.stage.spec.columns:
            yield from cell_faults(self.stage, column, self._readings[column.name], self._numbered)
        if self._positives and self._repeat:
            part, whole = self._readings[self._positives.name], self._readings[self._repeat.name]
            problem = Message("cells.too_many_positives", column=self._repeat.header)
            fault = CellFault(f"{part.value} > {whole.value}", problem, Message("remedy.fewer_positives"))
            both = ColumnReading("", (fault,), joins=part.joins + whole.joins, steps=part.steps + whole.steps)
            yield from cell_faults(self.stage, self._positives, both, self._numbered)

    def _key_faults(self, column: ColumnSpec, key_sets: KeySets) -> Iterator[Finding]:
        if not key_sets.add(self.keys):
            yield from key_faults(self.stage, column, self.keys, self.rows(), self.column(column.name))

    def _measure(self) -> tuple[int, dict[str, ColumnFacts]]:
        measures = [f"CAST(sum({WEIGHT}) AS BIGINT)"]
        for column in self._others:
            name = self.column(column.name)
            may_be_blank = column.optional and not self._readings[column.name].is_full
            measures.append(f"sum({WEIGHT}) FILTER ({name} IS NULL)" if may_be_blank else "0")
            measures.append(f"max(abs({name}))" if column.kind in ("number", "time", "repeat") else "0")
        rows, *found = (
            n or 0 for n in self.stage.query(f"SELECT {', '.join(measures)} FROM {self.merged_rows}")[0]
        )
        facts = {column.name: ColumnFacts(column) for column in self.stage.spec.columns}
        for column, nulls, bound in zip(self._others, found[::2], found[1::2], strict=True):
            facts[column.name] = ColumnFacts(column, nulls, self._readings[column.name].scale, bound)
        if self._positives:
            facts[self._positives.name] = ColumnFacts(self._positives._replace(kind="binary"))
        return rows, {
            name: each._replace(position=self.stage.position(each.spec)) for name, each in facts.items()
        }

    def _notes(self, rows: int, columns: dict[str, ColumnFacts]) -> Iterator[Finding]:
        raw = self.stage.raw
        yield from raw.notes
        if self._repeat:
            yield Finding(Message("table.counts", records=raw.records, rows=rows), rows)
        for column in self.stage.spec.columns:
            if len(places := raw.positions[column.header]) > 1:
                yield Finding(Message("column.repeated", column=column.header, times=len(places)))
            yield from self._readings[column.name].notes
            nulls = columns[column.name].nulls
            if nulls and column.decisions and column.decisions.neither:
                values = [quoted(each) if each else "a blank" for each in column.decisions.neither]
                message = Message("column.no_decision", column=column.header, values=values, rows=nulls)
                yield Finding(message, nulls)
            elif nulls:
                yield Finding(Message("column.unknown", column=column.header, rows=nulls), nulls)

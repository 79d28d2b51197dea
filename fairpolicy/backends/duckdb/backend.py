"""The `Backend` that DuckDB is."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Sequence, Set
from functools import partial
from typing import Any

from fairpolicy.backends.duckdb.database import Database
from fairpolicy.backends.duckdb.digest import digest_of
from fairpolicy.backends.duckdb.keys import KeySets
from fairpolicy.backends.duckdb.loader import LoadedTable, load_table
from fairpolicy.backends.duckdb.render import render, scanned_table, table_of_every_key
from fairpolicy.backends.duckdb.scans import Catalog
from fairpolicy.backends.duckdb.text_values import read_text_as
from fairpolicy.core.background import Background
from fairpolicy.core.columns import TableFacts, TableSpec
from fairpolicy.core.errors import FairpolicyError
from fairpolicy.plan.extracts import Extract, Record
from fairpolicy.plan.loads import Reload, Reloaded, TextAs, TextValues
from fairpolicy.plan.relations import Aggregate, Answer, Limit, Relation
from fairpolicy.plan.rewrites import Rewrite
from fairpolicy.sources.source import Snapshot, Source

_AT_ONCE = 8  # queries; each has stretches that leave a core idle


class DuckDBBackend:
    def __init__(self, database: Database, background: Background, rewrites_off: Set[str]) -> None:
        self.tables: dict[str, LoadedTable] = {}
        self.reloads: dict[str, tuple[Reload, Reloaded]] = {}
        self._text_values: dict[tuple[LoadedTable, TextAs], TextValues] = {}
        self._database = database
        self._background = background
        self._key_sets = KeySets(database)
        self._catalog = Catalog(self.tables, self._key_sets.are_alike, rewrites_off, {})
        self._key_digests: dict[str, str] = {}
        self._digesting = threading.Lock()

    def apart(self) -> DuckDBBackend:
        return DuckDBBackend(self._database, self._background, self._catalog.off)

    def frame_source(self, frame: object, shown: str) -> Source:
        from fairpolicy.backends.duckdb.frames import FrameSource

        return FrameSource(self._database, frame, shown)

    def load(self, spec: TableSpec, snapshot: Snapshot) -> TableFacts:
        table = self.tables[spec.name] = load_table(self._database, spec, snapshot, self._key_sets)
        return table.facts

    def read_text_as(self, wanted: TextAs) -> TextValues:
        table = self.tables[wanted.table]
        if (table, wanted) not in self._text_values:
            self._text_values[table, wanted] = read_text_as(table, wanted)
        return self._text_values[table, wanted]

    def reload(self, wanted: Reload) -> Reloaded:
        from fairpolicy.backends.duckdb.reloading import reload_table

        name = wanted.spec.name
        if name not in self.reloads or self.reloads[name][0] != wanted:
            self.tables[name], found = reload_table(self._database, self._catalog, self._key_sets, wanted)
            self.reloads[name] = wanted, found
        return self.reloads[name][1]

    def extract(self, wanted: Extract, take: Callable[[Sequence[Record]], None]) -> None:
        from fairpolicy.backends.duckdb.extracting import extract

        extract(self._database, self._catalog, wanted, take)

    def statements(self, table: str) -> list[str]:
        return self.tables[table].statements

    def run(self, plans: Sequence[Relation]) -> list[Answer]:
        started, answers = deque[Callable[[], Answer]](), list[Answer]()
        for plan in plans:
            started.append(self._background.start(partial(self._answer, plan)))
            if len(started) == _AT_ONCE:
                answers.append(started.popleft()())
        return answers + [wait() for wait in started]

    def for_people(self, plan: Relation) -> str:
        """The plan as SQL that runs by itself on these tables, with ordinary joins and named columns."""
        off = {*self._catalog.off, Rewrite.FEW_VALUES}
        plain = self._catalog._replace(are_alike=lambda *_: False, off=off, derived={})
        return render(plan, plain, for_people=True)

    def _answer(self, plan: Relation) -> Answer:
        table, top = self.tables[scanned_table(plan)], plan.input if isinstance(plan, Limit) else plan
        functions = [each.function for each in top.measures] if isinstance(top, Aggregate) else []
        try:
            sql = render(plan, self._catalog)
            with self._database.room_for(table.records):
                if "digest" in functions:
                    return Answer(sql, [(self._digest(plan, sql),)])
                places = [at - len(functions) for at, each in enumerate(functions) if each == "witnesses"]
                return Answer(sql, _with_lines(table, places, self._database.query(sql)))
        except FairpolicyError as error:
            return Answer("", failure=str(error))

    def _digest(self, plan: Relation, sql: str) -> str:
        """Tables with the same keys share the digest of them."""
        table = table_of_every_key(plan, self._catalog)
        if table is None or (first := self._key_sets.first_like(table)) is None:
            return digest_of(self._database, sql)
        with self._digesting:
            if first not in self._key_digests:
                self._key_digests[first] = digest_of(self._database, sql)
            return self._key_digests[first]


def _with_lines(table: LoadedTable, places: list[int], rows: list[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
    """A witness comes with its row's position among the records, and people need its line in the file."""
    if not places:
        return rows
    ordinals = sorted({witness[0] for row in rows for at in places for witness in row[at] or ()})
    found = dict(zip(ordinals, table.stage.places(ordinals), strict=True))
    changed = [list(row) for row in rows]
    for row in changed:
        for at in places:
            row[at] = [(found[n].part, found[n].line, *cells) for n, *cells in row[at] or ()]
    return list(map(tuple, changed))

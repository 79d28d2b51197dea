"""Answer queries with DuckDB. This class is all that the stages after it know of the database."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from fairpolicy.core.columns import TableSpec
from fairpolicy.core.errors import FairpolicyError
from fairpolicy.plan.queries import Query
from fairpolicy.sql.database import Database
from fairpolicy.sql.digest import digest_of
from fairpolicy.sql.keys import KeySets
from fairpolicy.sql.loader import LoadedTable, load_table
from fairpolicy.sql.render import render
from fairpolicy.sql.terms import key_column


class Backend:
    def __init__(self, database: Database) -> None:
        self.tables: dict[str, LoadedTable] = {}
        self._database = database
        self._key_sets = KeySets(database)
        self._key_digests: dict[str, str] = {}

    def load(self, spec: TableSpec, content: object, shown: str) -> LoadedTable:
        table = self.tables[spec.name] = load_table(self._database, spec, content, shown, self._key_sets)
        return table

    def digest_keys_ahead(self, name: str) -> None:
        """While other tables still load. The first with these keys does it for all that have the same."""
        if self._key_sets.first_like(name) == name:
            table = self.tables[name]
            # If it fails, so does the query that asks for it.
            with suppress(FairpolicyError, OSError), self._database.room_for(table.stage.source.records):
                self._key_digests[name] = digest_of(self._database, _keys_in_order(table))

    def answer(self, query: Query) -> tuple[str, list[tuple[Any, ...]]]:
        """The SQL that ran, and the rows it gave."""
        sql = render(query, self.tables, self._key_sets.are_alike)
        with self._database.room_for(self.tables[query.scan.table].stage.source.records):
            if query.aggregates[0].function == "digest":
                return sql, [(self._digest(query.scan.table, sql),)]
            return sql, self._with_lines(query, self._database.query(sql))

    def _digest(self, name: str, sql: str) -> str:
        first = self._key_sets.first_like(name)
        if first in self._key_digests and sql == _keys_in_order(self.tables[name]):
            return self._key_digests[first]
        return digest_of(self._database, sql)

    def _with_lines(self, query: Query, rows: list[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
        count = len(query.aggregates)
        places = [at - count for at, each in enumerate(query.aggregates) if each.function == "witnesses"]
        if not places:
            return rows
        ordinals = sorted({witness[0] for row in rows for at in places for witness in row[at] or ()})
        lines = dict(zip(ordinals, self.tables[query.scan.table].lines(ordinals), strict=True))
        changed = [list(row) for row in rows]
        for row in changed:
            for at in places:
                row[at] = [(lines[ordinal], *cells) for ordinal, *cells in row[at] or ()]
        return list(map(tuple, changed))


def _keys_in_order(table: LoadedTable) -> str:
    return f"SELECT {key_column(table)}\nFROM {table.rows()}"

"""Answer queries with DuckDB. This class is all that the stages after it know of the database."""

from __future__ import annotations

import hashlib
import json
import threading
from collections.abc import Iterator
from typing import Any

from fairpolicy.core.columns import TableSpec
from fairpolicy.plan.queries import Query
from fairpolicy.plan.terms import TRUE
from fairpolicy.sql.database import Database
from fairpolicy.sql.keys import KeySets
from fairpolicy.sql.loader import LoadedTable, load_table
from fairpolicy.sql.quoting import literal
from fairpolicy.sql.render import render

_CHUNK = 1 << 20
_NEEDS_NO_ESCAPE = bytes(set(range(0x20, 0x7F)) - set(b'"\\')) + b"\n"


class Backend:
    def __init__(self, database: Database) -> None:
        self.tables: dict[str, LoadedTable] = {}
        self._database = database
        self._key_sets = KeySets(database)

    def load(self, spec: TableSpec, content: object, shown: str) -> LoadedTable:
        table = self.tables[spec.name] = load_table(self._database, spec, content, shown, self._key_sets)
        return table

    def answer(self, query: Query) -> tuple[str, list[tuple[Any, ...]]]:
        """The SQL that ran, and the rows it gave."""
        sql = render(query, self.tables, self._key_sets.are_alike)
        with self._database.room_for(self.tables[query.scan.table].stage.source.records):
            if query.aggregates[0].function == "digest":
                return sql, [(self._digest(query, sql),)]
            return sql, self._with_lines(query, self._database.query(sql))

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

    def _digest(self, query: Query, sql: str) -> str:
        aggregate = query.aggregates[0]
        value, table = aggregate.arguments[0], self.tables[query.scan.table]
        of_keys = aggregate.keep is TRUE and value.operator == "cell" and not value.operands and value.keyed
        return self._hash(sql, table.facts.rows if of_keys else None)

    def _hash(self, sql: str, rows: int | None) -> str:
        """The digest of the texts as a JSON list. A line is a text, unless a text holds a line break."""
        digest, lines, separator = hashlib.sha256(b"["), 0, b""
        for block in self._lines(sql if rows is not None else f"SELECT to_json(v) FROM ({sql}) AS texts (v)"):
            lines += block.count(b"\n") + 1
            if rows is None:
                items = json.dumps(
                    json.loads(b"[" + block.replace(b"\n", b",") + b"]"), separators=(",", ":")
                )[1:-1].encode()
            elif block.translate(None, _NEEDS_NO_ESCAPE):
                items = json.dumps(block.decode().split("\n"), separators=(",", ":"))[1:-1].encode()
            else:
                items = b'"' + block.replace(b"\n", b'","') + b'"'
            digest.update(separator + items)
            separator = b","
        digest.update(b"]")
        return digest.hexdigest() if rows in (None, lines) else self._hash(sql, None)

    def _lines(self, sql: str) -> Iterator[bytes]:
        """The query's lines, many at a time, without the last line break."""
        path = self._database.folder / f"sorted-values-{threading.get_ident()}"
        options = "FORMAT csv, HEADER false, QUOTE '', ESCAPE '', PRESERVE_ORDER true"
        self._database.query(f"COPY ({sql}) TO {literal(str(path))} ({options})")
        with path.open("rb") as file:
            while block := file.read(_CHUNK) + file.readline():
                yield block[:-1]
        path.unlink()

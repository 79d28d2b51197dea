"""Answer queries with DuckDB. This class is all that the stages after it know of the database."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator
from typing import Any

from fairpolicy.core.columns import TableSpec
from fairpolicy.plan.queries import Query
from fairpolicy.plan.terms import TRUE
from fairpolicy.sql.database import Database
from fairpolicy.sql.loader import LoadedTable, load_table
from fairpolicy.sql.quoting import literal
from fairpolicy.sql.render import render
from fairpolicy.sql.terms import key_column

_CHUNK = 1 << 20
_NEEDS_NO_ESCAPE = bytes(set(range(0x20, 0x7F)) - set(b'"\\')) + b"\n"


class Backend:
    def __init__(self, database: Database) -> None:
        self.tables: dict[str, LoadedTable] = {}
        self._database = database
        self._likeness: dict[str, str] = {}  # for each table, the first that holds the same keys
        self._key_digests: dict[str, str] = {}
        self._checks: list[str] = []

    def load(self, spec: TableSpec, content: object, shown: str) -> LoadedTable:
        table = self.tables[spec.name] = load_table(self._database, spec, content, shown)
        return table

    def answer(self, query: Query) -> tuple[list[str], list[tuple[Any, ...]]]:
        """The SQL that ran, the query's own last, and the rows it gave."""
        self._checks = []
        sql = render(query, self.tables, self._aligned)
        if query.aggregates[0].function == "digest":
            rows: list[tuple[Any, ...]] = [(self._digest(query, sql),)]
        else:
            rows = self._with_lines(query, self._database.query(sql))
        return [*self._checks, sql], rows

    def _like(self, name: str) -> str:
        if name not in self._likeness:
            firsts = dict.fromkeys(self._likeness.values())
            self._likeness[name] = next((first for first in firsts if self._same_keys(first, name)), name)
        return self._likeness[name]

    def _aligned(self, one: str, other: str) -> bool:
        return self._like(one) == self._like(other)

    def _same_keys(self, first: str, second: str) -> bool:
        one, other = self.tables[first], self.tables[second]
        if one.facts.rows != other.facts.rows:
            return False
        self._checks.append(
            f"SELECT count(*) FROM {one.rows()} AS a POSITIONAL JOIN {other.rows()} AS b\n"
            f'WHERE a.{key_column(one)} IS DISTINCT FROM b.{key_column(other)} OR a."#n" <> b."#n"'
        )
        return self._database.query(self._checks[-1]) == [(0,)]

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
        value = aggregate.arguments[0]
        if aggregate.keep is not TRUE or value.operator != "cell" or value.operands or not value.keyed:
            return self._hash(sql, None)
        first = self._like(query.scan.table)
        if first not in self._key_digests:
            self._key_digests[first] = self._hash(sql, self.tables[first].facts.rows)
        return self._key_digests[first]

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
        path = self._database.folder / "sorted-values"
        options = "FORMAT csv, HEADER false, QUOTE '', ESCAPE '', PRESERVE_ORDER true"
        self._database.query(f"COPY ({sql}) TO {literal(str(path))} ({options})")
        with path.open("rb") as file:
            while block := file.read(_CHUNK) + file.readline():
                yield block[:-1]
        path.unlink()

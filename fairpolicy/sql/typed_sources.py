"""Parquet files and in-memory tables. Their cells become the text that a CSV of them would hold."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from fairpolicy.core.columns import Finding
from fairpolicy.core.errors import UsageError
from fairpolicy.core.text import plural
from fairpolicy.sql.database import Cursor, Database, QueryError
from fairpolicy.sql.quoting import identifier, literal, path_literal
from fairpolicy.sql.sources import AS_IT_IS, Source, cell
from fairpolicy.tables import totals
from fairpolicy.tables.header import positions, used
from fairpolicy.tables.origin import Origin

_TEXT_KINDS = ("varchar", "enum", "blob")
_LABEL_COLUMNS = 8


class _Leaf(NamedTuple):
    path: str  # such as "declared.gender"
    expression: str
    kind: str  # DuckDB's name for its type

    def text(self, value: str) -> str:
        text = f"CAST({value} AS VARCHAR)"
        if self.kind in ("float", "double"):
            # pandas keeps whole numbers as floats in a column with gaps, and the gaps as NaN.
            text = f"CASE WHEN NOT isnan({value}) THEN regexp_replace({text}, '[.]0$', '') END"
        elif self.kind == "timestamp with time zone":
            text = f"CAST(make_timestamp(epoch_us({value})) AS VARCHAR) || 'Z'"
        elif self.kind == "blob":
            text = f"coalesce(try(decode({value})), {text})"
        return f"coalesce({text}, '')"

    def blank(self) -> str:
        if self.kind in ("float", "double"):
            return f"coalesce(isnan({self.expression}), true)"
        if self.kind in _TEXT_KINDS:
            return f"trim({self.text(self.expression)}) = ''"
        return f"{self.expression} IS NULL"


def parquet_source(database: Database, origin: Origin) -> Source:
    def reader(path: str) -> str:
        return f"read_parquet({path_literal(path)}, {AS_IT_IS})"

    # DuckDB renames a column whose name differs from another's only by case.
    schema = iter(
        database.query(f"SELECT name, num_children FROM parquet_schema({path_literal(origin.path)})")
    )
    names = [_field_name(schema) for _ in range(next(schema)[1])]
    relation = reader(str(origin.path))
    source = _source(database, origin, relation, _leaves(database, relation, names))
    return source._replace(
        notes=(Finding("read as Parquet"), *source.notes),
        path=origin.path,
        direct=lambda path: source.select.replace(relation, reader(path)),
    )


def _field_name(schema: Iterator[tuple[Any, ...]]) -> str:
    name, children = next(schema)
    for _ in range(children or 0):
        _field_name(schema)
    return str(name)


def frame_source(database: Database, origin: Origin, frame: Any, name: str) -> tuple[Source, str]:
    """Also the digest of the table's names and cells, which is the same whichever library holds them."""
    frame, names = _prepared(frame, origin.shown)
    relation = identifier(f"{name}#frame")

    def copy(cursor: Cursor) -> None:
        cursor.register("given", frame)
        cursor.execute(f"CREATE TABLE {relation} AS FROM given")

    try:
        database.run(copy, f"Reading {origin.shown}")
    except QueryError as error:
        raise origin.refusal(
            "a column has a type that cannot be read. Convert it to text or numbers."
        ) from error
    leaves = _leaves(database, relation, names)
    texts = [leaf.text(leaf.expression) for leaf in leaves]
    database.query(
        f"COPY (SELECT {', '.join(texts)} FROM {relation}) TO {literal(str(origin.scratch))}"
        " (FORMAT csv, HEADER false, FORCE_QUOTE *, NEW_LINE '\\n', COMPRESSION none)"
    )
    digest = hashlib.sha256(json.dumps([leaf.path for leaf in leaves]).encode() + b"\n")
    with origin.scratch.open("rb") as stream:
        sha256 = hashlib.file_digest(stream, lambda: digest).hexdigest()
    origin.scratch.unlink()
    return _source(database, origin, relation, leaves), sha256


def _prepared(frame: Any, shown: str) -> tuple[Any, list[str] | None]:
    names: list[str] | None
    libraries = {kind.__module__.partition(".")[0] for kind in type(frame).__mro__}
    if "polars" in libraries and hasattr(frame, "collect"):
        frame = frame.collect()
    if "pandas" in libraries and hasattr(frame, "columns"):
        from fairpolicy.tables.pandas_frames import plain_columns

        names, frame = plain_columns(frame)
        frame.columns = [cell(position) for position in range(len(names))]
    elif hasattr(frame, "__arrow_c_stream__") and hasattr(frame, "schema"):
        listed = getattr(frame.schema, "names", None)
        names = listed() if callable(listed) else listed
        if "polars" in libraries:
            frame = _Stream(frame)
    else:
        raise UsageError(
            f"{shown} is a {type(frame).__name__}. Pass a path, or a pandas, Polars or Arrow table."
        )
    if names == []:
        raise UsageError(f"{shown} has no columns.")
    return frame, names


class _Stream:
    """Hides a Polars table's class from DuckDB, which would convert it with pyarrow."""

    def __init__(self, frame: Any) -> None:
        self.__arrow_c_stream__ = frame.__arrow_c_stream__


def _leaves(database: Database, relation: str, names: Sequence[str] | None) -> list[_Leaf]:
    def walk(path: str, expression: str, kind: Any) -> Iterator[_Leaf]:
        if kind.id != "struct":
            yield _Leaf(path, expression, kind.id)
            return
        for name, child in kind.children:
            yield from walk(f"{path}.{name}", f"{expression}[{literal(name)}]", child)

    described = database.run(lambda cursor: cursor.execute(f"FROM {relation} LIMIT 0").description)
    return [
        leaf
        for name, (held, kind, *_) in zip(
            names or [column[0] for column in described], described, strict=True
        )
        for leaf in walk(name, identifier(held), kind)
    ]


def _count(
    database: Database, origin: Origin, relation: str, leaves: Sequence[_Leaf], read: Sequence[int]
) -> tuple[int, int, str]:
    """How many rows are filled, how many are blank, and the condition that tells them apart."""
    blank = "false"
    # The other columns are looked at only if those that are read are blank together somewhere.
    for looked_at in ([leaves[position] for position in read], leaves):
        if not origin.spec.strict:
            blank = " AND ".join(leaf.blank() for leaf in looked_at)
        [(count, blanks)] = database.query(f"SELECT count(*), count(*) FILTER ({blank}) FROM {relation}")
        if not blanks:
            break
    return count - blanks, blanks, blank


def _source(database: Database, origin: Origin, relation: str, leaves: Sequence[_Leaf]) -> Source:
    header = tuple(leaf.path for leaf in leaves)
    found = positions(header, origin.spec, origin.shown)
    read = used(found)
    count, blanks, blank = _count(database, origin, relation, leaves, read)
    filled = f"{relation} WHERE NOT ({blank})" if blanks else relation

    def lines(ordinals: Sequence[int]) -> list[int | None]:
        if not blanks or not ordinals:
            return list(ordinals)
        marked = f"SELECT row_number() OVER () AS line, {blank} AS blank FROM {relation}"
        numbered = f"SELECT row_number() OVER () AS ordinal, line FROM ({marked}) WHERE NOT blank"
        at: dict[int, int] = dict(
            database.query(f"FROM ({numbered}) WHERE ordinal IN ({', '.join(map(str, ordinals))})")
        )
        return [at.get(ordinal) for ordinal in ordinals]

    # A total's label is near the left, and a wide file's other columns are slow to read.
    near = [leaves[position] for position in sorted({*range(min(len(leaves), _LABEL_COLUMNS)), *read})]
    last = database.query(
        f"SELECT {', '.join(leaf.text(leaf.expression) for leaf in near)} FROM {filled}"
        f" LIMIT {totals.SAMPLE} OFFSET {max(0, count - totals.SAMPLE)}"
    )
    foot = totals.foot_rows(last, origin.spec, whole=count <= totals.SAMPLE)
    records = count - foot
    notes = [Finding(f"skipped {plural(blanks, 'blank row')}", blanks)] if blanks else []
    select = f"SELECT {', '.join(f'{leaves[p].expression} AS {cell(p)}' for p in read)} FROM {filled}"
    if foot:
        places = lines(range(records + 1, count + 1))
        notes += totals.foot_notes(zip(places, last[-foot:], strict=True), origin.spec)
        select += f" LIMIT {records}"
    return Source(
        select,
        header,
        found,
        records,
        lines,
        tuple(notes),
        texts={position: leaves[position].text(cell(position)) for position in read},
        marks={position: "." for position in read if leaves[position].kind not in _TEXT_KINDS},
        place="in row",
    )

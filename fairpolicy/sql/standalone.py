"""A table's statements in a form that runs in plain DuckDB, on the user's own file."""

from __future__ import annotations

from typing import TYPE_CHECKING

from fairpolicy.core.errors import EvidenceError
from fairpolicy.sql.database import QueryError
from fairpolicy.sql.quoting import literal, path_literal
from fairpolicy.sql.sources import AS_IT_IS, Source, cell
from fairpolicy.tables.header import used

if TYPE_CHECKING:
    from fairpolicy.sql.loader import LoadedTable


def standalone_sql(table: LoadedTable, path: str) -> list[str]:
    """Statements that make the relations built so far from the file at `path`, which is the one loaded."""
    stage = table.stage
    direct = stage.source.direct
    if direct is None or not _agrees(table, direct(str(stage.origin.path))):
        raise EvidenceError(
            f"{stage.origin.shown}: DuckDB by itself does not read this table as fairpolicy does, so there is"
            " no SQL to run on it. Save it as Parquet, or as UTF-8 CSV without blank or uneven rows."
        )
    steps = [step if isinstance(step, str) else step.in_full() for step in stage.steps[1:]]
    return [f"CREATE VIEW {stage.file} AS\n{direct(path)}", *steps]


def _agrees(table: LoadedTable, select: str) -> bool:
    """Whether `select` gives the cells that were loaded, in their order."""
    source = table.stage.source
    if select == source.select:
        return True
    cells = ", ".join(map(cell, used(source.positions)))
    digest = f"SELECT count(*), sum(hash(n, {cells})) FROM (SELECT *, row_number() OVER () AS n FROM ("
    try:
        return table.stage.query(f"{digest}{select}))") == table.stage.query(f"{digest}{source.select}))")
    except QueryError:
        return False


def select_json(path: str, source: Source, gzip: bool) -> str:
    def field(name: str) -> str:
        escaped = name.replace("~", "~0").replace("/", "~1")
        ways = dict.fromkeys((escaped.replace(".", "/"), escaped))
        return f"coalesce({', '.join(f'''json ->> {literal('/' + way)}''' for way in ways)}, '')"

    header = source.header or ("",)
    fields = ",\n  ".join(f"{field(header[place])} AS {cell(place)}" for place in used(source.positions))
    options = f"format = 'auto', compression = '{'gzip' if gzip else 'uncompressed'}', {AS_IT_IS}"
    return (
        f"SELECT\n  {fields}\nFROM read_json_objects({path_literal(path)}, {options})\nLIMIT {source.records}"
    )

"""A first look at a data file, before any column is declared."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from fairpolicy.core.columns import ColumnSpec, TableSpec
from fairpolicy.core.resources import Resources
from fairpolicy.evidence.workspace import Workspace
from fairpolicy.sql.database import Database
from fairpolicy.sql.loader import explained
from fairpolicy.sql.opening import open_source
from fairpolicy.sql.read_text import squeezed
from fairpolicy.sql.sources import cell
from fairpolicy.tables.origin import Origin

_SAMPLE = 200_000  # rows


class PeekedColumn(NamedTuple):
    header: str
    values: dict[str, int]  # the commonest cells without their padding, and how many rows hold each
    distinct: int  # how many different cells there are, blanks aside
    blanks: int


class Peek(NamedTuple):
    rows: int
    sampled: int  # how many rows, from the top, the columns describe
    columns: tuple[PeekedColumn, ...]  # those that have a name, once each


def peek(
    path: Path | str,
    most: int = 50,
    *,
    separator: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Peek:
    """Raises EvidenceError as loading does."""
    with Workspace() as workspace, Database(workspace.folder, Resources()) as database:
        snapshot = workspace.capture(Path(path).resolve(), str(path))
        spec = TableSpec("peek", (), separator=separator, encoding=encoding, sheet=sheet)
        origin = Origin(snapshot.copy, str(path), spec, workspace.folder / "regular")
        with explained(origin):
            header = open_source(database, origin, snapshot, "peek")[0].header
            names = [name for name in dict.fromkeys(header) if name.strip()]
            spec = spec._replace(columns=tuple(ColumnSpec(name, name, "text") for name in names))
            source, _ = open_source(database, origin._replace(spec=spec), snapshot, "peek")
            if source.errors:
                raise origin.refusal(source.errors[0].message.removeprefix(f"{origin.shown}: "))
            database.query(f"CREATE TABLE sample AS FROM ({source.select}) LIMIT {_SAMPLE}")
            sampled = min(source.records, _SAMPLE)
            columns = []
            for name in names:
                place = source.positions[name][0]
                found = database.query(
                    "SELECT text, count(*) AS n, count(*) OVER (), sum(count(*)) OVER ()"
                    f" FROM (SELECT {squeezed(source.texts.get(place, cell(place)))} AS text FROM sample)"
                    f" WHERE text <> '' GROUP BY text ORDER BY n DESC, text LIMIT {most}"
                )
                distinct, filled = found[0][2:] if found else (0, 0)
                columns.append(
                    PeekedColumn(name, {row[0]: row[1] for row in found}, distinct, sampled - filled)
                )
    return Peek(source.records, sampled, tuple(columns))

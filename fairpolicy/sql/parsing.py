"""Parse a table's source once, into its distinct cells and, where it has a key, its records."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from fairpolicy.core.text import plural
from fairpolicy.sql.sources import WIDE, cell
from fairpolicy.sql.stage import WEIGHT, Codes, Stage
from fairpolicy.tables.header import used

MOST_STORED = 5_000_000  # records of a keyless table; the rows of a larger one are a view of its file
FEWEST_CODED = 200_000  # records
_SAMPLE = 20_000  # records
_MOST_CODES = 200
_MOST_COMPARED = 4  # values; up to here, comparing a cell with each is quicker than a cast


def as_texts(stage: Stage, positions: Sequence[int]) -> list[str]:
    texts = stage.source.texts
    return [f"{texts[p]} AS {cell(p)}" if p in texts else cell(p) for p in positions]


def parse(stage: Stage) -> bool:
    """Whether some columns of the records are held as ENUMs."""
    source, spec = stage.source, stage.spec
    if len(source.header) > WIDE:
        stage.database.free_memory_early()
    stage.build(f"CREATE VIEW {stage.file} AS\n{source.select}")
    places = sorted(
        {p for each in spec.columns if each is not spec.key for p in source.positions[each.header]}
    )
    codes = _codes(stage) if spec.key else {}
    if spec.key:
        _store(stage, places, codes)
    else:
        _tally(stage, places, stage.file)
    missed = " OR ".join(f"{cell(p)} IS NULL" for p in codes)
    if codes and stage.query(f"SELECT 1 FROM {stage.cells} WHERE {missed} LIMIT 1"):
        # The sample lacked a value.
        stage.build(f"DROP TABLE {stage.cells}; DROP TABLE {stage.records}")
        _store(stage, places, codes := {})
    [(count,)] = stage.query(f"SELECT coalesce(sum({WEIGHT}), 0) FROM {stage.cells}")
    if count != source.records:
        raise stage.origin.refusal(
            f"it holds {plural(source.records, 'record')}, but {count:,} were parsed. Export it again."
        )
    return bool(codes)


def _codes(stage: Stage) -> dict[int, Codes]:
    """An ENUM for each column that seems to have few values. Such records group and sort much faster."""
    source, spec = stage.source, stage.spec
    by_lookup = ("binary", "one_of", *["text"] * spec.strict)
    others = {p for each in spec.columns if each.kind not in by_lookup for p in source.positions[each.header]}
    alone = (found[0] for found in source.positions.values() if len(found) == 1)
    places = sorted(set(alone) - others - set(source.texts))
    if source.records < FEWEST_CODED or source.sample is None:
        return {}
    sample, codes = source.sample(), {}
    for place in places:
        counts = Counter(sample.get(place, ()))
        # With one value the file may be sorted by it, and beside a rare one there may be rarer.
        if 1 < len(counts) <= _MOST_CODES and min(counts.values()) > 2 and "\0" not in "".join(counts):
            codes[place] = Codes(stage.relation(cell(place)), sorted(counts))
            stage.code(codes[place])
    return codes


def _coded(text: str, codes: Codes) -> str:
    """Null for a cell that has no code."""
    if len(codes.cells) > _MOST_COMPARED:
        return f"TRY_CAST({text} AS {codes.name})"
    # By position, since a result records this statement and cells may be private.
    values = (f"enum_range(NULL::{codes.name})[{at}]" for at, _ in enumerate(codes.cells, 1))
    return "CASE " + " ".join(f"WHEN {text} = {each} THEN {each}::{codes.name}" for each in values) + " END"


def _store(stage: Stage, places: Sequence[int], codes: dict[int, Codes]) -> None:
    read = used(stage.source.positions)
    stored = [
        f"{_coded(text, codes[p])} AS {text}" if p in codes else text
        for p, text in zip(read, as_texts(stage, read), strict=True)
    ]
    stage.build(f"CREATE TABLE {stage.records} AS SELECT {', '.join(stored)} FROM {stage.file}")
    _tally(stage, places, stage.records, bool(codes))


def _tally(stage: Stage, places: Sequence[int], parsed: str, coded: bool = False) -> None:
    cells = list(map(cell, places))
    select = f"SELECT {', '.join([*cells, f'count(*) AS {WEIGHT}'])} FROM {parsed} GROUP BY ALL"
    if not _merging_pays(stage, cells):
        select = f"SELECT {', '.join(cells)}, CAST(1 AS BIGINT) AS {WEIGHT} FROM {parsed}"
    if coded:
        select = (
            f"SELECT {', '.join([*(f'{each}::VARCHAR AS {each}' for each in cells), WEIGHT])} FROM ({select})"
        )
    elif stage.source.texts and not stage.spec.key:
        select = f"SELECT {', '.join([*as_texts(stage, places), WEIGHT])} FROM ({select})"
    stage.build(f"CREATE TABLE {stage.cells} AS\n{select}")


def _merging_pays(stage: Stage, cells: Sequence[str]) -> bool:
    """It does not where nearly every row has a score or a time of its own."""
    measured = any(column.kind in ("number", "time") for column in stage.spec.columns)
    if not measured or not _SAMPLE < stage.source.records <= MOST_STORED:
        return True
    listed = ", ".join(cells)
    [(distinct,)] = stage.query(
        f"SELECT count(DISTINCT hash({listed})) FROM (SELECT {listed} FROM {stage.file} LIMIT {_SAMPLE})"
    )
    return bool(distinct < _SAMPLE * 0.98)

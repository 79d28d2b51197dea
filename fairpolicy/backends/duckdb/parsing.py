"""Parse a table once, into its distinct cells and, where it has a key, its records."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from fairpolicy.backends.duckdb.packing import CODE, Packing, choose_packing
from fairpolicy.backends.duckdb.raw import WIDE, cell
from fairpolicy.backends.duckdb.stage import ORDINAL, WEIGHT, Stage
from fairpolicy.backends.duckdb.tallies import combine_few_valued
from fairpolicy.core.text import plural
from fairpolicy.sources.tidy.header import used

MOST_STORED = 5_000_000  # records of a keyless table; the rows of a larger one are a view of its file
_SAMPLE = 20_000  # records


def as_stored(stage: Stage, positions: Sequence[int]) -> list[str]:
    """The cells as the work tables hold them."""
    texts = {place: text for place, text in stage.raw.texts.items() if place not in stage.types}
    return [f"{texts[p]} AS {cell(p)}" if p in texts else cell(p) for p in positions]


class _Sample:
    """How many values the first records have. They are read only if that is asked."""

    def __init__(self, stage: Stage, places: Sequence[int]) -> None:
        self._stage, self.places = stage, places
        self.listed = ", ".join(map(cell, places))

    @cached_property
    def _counts(self) -> Sequence[int]:
        counts = [f"count(DISTINCT hash({self.listed}))"]
        counts += [f"approx_count_distinct({cell(place)})" for place in self.places]
        first = f"SELECT {self.listed} FROM {self._stage.file} LIMIT {_SAMPLE}"
        return self._stage.query(f"SELECT {', '.join(counts)} FROM ({first})")[0]

    @property
    def combinations(self) -> int:
        return self._counts[0]

    @property
    def values(self) -> dict[int, int]:
        return dict(zip(self.places, self._counts[1:], strict=True))


def parse(stage: Stage) -> Packing:
    """Gives how the records are packed."""
    raw, spec = stage.raw, stage.spec
    if len(raw.header) > WIDE:
        stage.database.free_memory_early()
    stage.build(f"CREATE VIEW {stage.file} AS\n{raw.select}")
    places = sorted({p for each in spec.columns if each is not spec.key for p in raw.positions[each.header]})
    sample = _Sample(stage, places)
    packing = choose_packing(stage) if spec.key else Packing()
    if spec.key:
        _store(stage, sample, packing)
    else:
        _tally(stage, sample, stage.file, packing)
    if packing.fields and stage.query(f"SELECT 1 FROM {stage.cells} WHERE {CODE} IS NULL LIMIT 1"):
        # The sample lacked a value.
        stage.build(f"DROP TABLE {stage.cells}; DROP TABLE {stage.records}")
        _store(stage, sample, packing := Packing())
    [(count, combinations)] = stage.query(f"SELECT coalesce(sum({WEIGHT}), 0), count(*) FROM {stage.cells}")
    stage.has_many_cells = len(places) > 1 and combinations > _SAMPLE
    if raw.numbered:
        count = stage.query(f"SELECT count(*) FROM {stage.records}")[0][0] if spec.key else count
        stage.raw = raw._replace(records=min(count, raw.records))
    elif count != raw.records:
        raise stage.part.refusal(
            f"it holds {plural(raw.records, 'record')}, but {count:,} were parsed. Export it again."
        )
    if stage.has_many_cells:
        combine_few_valued(stage, sample.values)
    return packing


def _store(stage: Stage, sample: _Sample, packing: Packing) -> None:
    texts = as_stored(stage, [p for p in used(stage.raw.positions) if p not in packing.places])
    texts += [WEIGHT, ORDINAL] if stage.raw.numbered else []
    stage.build(
        f"CREATE TABLE {stage.records} AS SELECT {', '.join([*texts, *packing.packed()])} FROM {stage.file}"
    )
    _tally(stage, sample, stage.records, packing)


def _tally(stage: Stage, sample: _Sample, parsed: str, packing: Packing) -> None:
    places = sample.places
    stored = [cell(p) for p in places if p not in packing.places] + ([CODE] if packing.fields else [])
    each, total = "1::TINYINT", "count(*)"
    if stage.raw.numbered:
        each, total = WEIGHT, f"coalesce(sum({WEIGHT}), 0)"
    select = f"SELECT {', '.join([*stored, f'{total} AS {WEIGHT}'])} FROM {parsed} GROUP BY ALL"
    # A compact table is joined by its codes, so each must come once.
    if not packing.holds(places) and not _merging_pays(stage, sample):
        select = f"SELECT {', '.join(stored)}, {each} AS {WEIGHT} FROM {parsed}"
    if packing.fields:
        select = f"SELECT {', '.join(['*', *packing.unpacked(CODE, '::VARCHAR')])} FROM ({select})"
    elif stage.raw.texts and not stage.spec.key:
        select = f"SELECT {', '.join([*as_stored(stage, places), WEIGHT])} FROM ({select})"
    stage.build(f"CREATE TABLE {stage.cells} AS\n{select}")


def _merging_pays(stage: Stage, sample: _Sample) -> bool:
    """It does not where nearly every row has a score or a time of its own, which may be declared as text."""
    measured = any(
        column.kind in ("number", "time") or (column.kind == "text" and column.optional)
        for column in stage.spec.columns
    )
    records = stage.raw.records
    if not measured or records <= _SAMPLE:
        return True
    distinct = sample.combinations
    if records <= MOST_STORED:
        return bool(distinct < _SAMPLE * 0.98)
    # A sample has about this many repeats if there are as many combinations to draw from as records.
    if _SAMPLE - distinct > _SAMPLE**2 / (2 * records):
        return True
    # A sorted file may repeat itself only later, and one this long is too large to store on a guess.
    [(distinct,)] = stage.query(f"SELECT approx_count_distinct(hash({sample.listed})) FROM {stage.file}")
    return bool(2 * distinct < records)

"""Tallies of a table whose records nearly all differ, as they do with a score or a date of birth."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from fairpolicy.backends.duckdb.raw import cell
from fairpolicy.backends.duckdb.stage import WEIGHT, Stage
from fairpolicy.core.columns import ColumnSpec

NAMING = ("text", "one_of", "binary")  # the kinds of column that may have few values
_FEWEST_REPEATS = 10  # of each cell, for a column to be read by its distinct cells
_MOST_COMBINATIONS = 10_000


def combine_few_valued(stage: Stage, sampled: Mapping[int, int]) -> None:
    """Tally such columns together, in one pass. `sampled` has the values seen at each position."""
    named = (each for each in stage.spec.columns if each.kind in NAMING)
    places, combinations = list[int](), 1
    for place in sorted({stage.position(each) for each in named}, key=lambda at: (sampled[at], at)):
        if (combinations := combinations * sampled[place]) <= _MOST_COMBINATIONS:
            places.append(place)
    if len(places) < 2:
        return
    create = (
        f"CREATE TABLE {stage.combinations} AS\nSELECT {', '.join(map(cell, sorted(places)))},"
        f" sum({WEIGHT}) AS {WEIGHT} FROM {stage.cells} GROUP BY ALL"
    )
    # The start of a sorted file has fewer values than the rest.
    if repeat_often(stage.query(create)[0][0], stage.raw.records):
        stage.steps.append(create)
        stage.combined = frozenset(places)
    else:
        stage.query(f"DROP TABLE {stage.combinations}")


def repeat_often(values: int, cells: int) -> bool:
    return _FEWEST_REPEATS * values < cells


def tally(stage: Stage, column: ColumnSpec) -> str:
    rows = stage.combinations if stage.position(column) in stage.combined else stage.cells
    return f"SELECT {stage.stored(column)}, sum({WEIGHT}) AS {WEIGHT} FROM {rows} GROUP BY 1"


@contextmanager
def distinct_cells(stage: Stage, column: ColumnSpec) -> Iterator[str]:
    """A relation of the column's cells and their weights."""
    if not stage.has_many_cells:
        yield stage.cells
        return
    relation = stage.relation(column.name, "tally")
    create = f"CREATE TABLE {relation} AS {tally(stage, column)}"
    [(values,)] = stage.query(create)
    yield relation
    if repeat_often(values, stage.raw.records):
        stage.tallies[column.name] = relation, create
    else:
        stage.query(f"DROP TABLE {relation}")

"""Synthetic people, written by DuckDB in a process of its own."""

from __future__ import annotations

from pathlib import Path

from benchmarks.timing import python, run

MILLION = 1_000_000
PLAIN_KEY = "printf('app-%010d', i)"


def people(rows: int, key: str = PLAIN_KEY) -> str:
    """A query in which the decisions are right four times in five, whatever the group."""

    def draw(salt: str, below: int) -> str:
        return f"(hash(i::VARCHAR || '{salt}') % {below})::BIGINT"

    return f"""(SELECT i, {key} AS row_id,
        ['female', 'male'][1 + {draw("s", 2)}] AS sex,
        ['asian', 'black', 'hispanic', 'white', 'other'][1 + {draw("e", 5)}] AS ethnicity,
        ['18-29', '30-44', '45-59', '60+'][1 + {draw("a", 4)}] AS age_group,
        ({draw("l", 10)} < 4)::INT AS label,
        CASE WHEN {draw("p", 10)} < 8 THEN label ELSE 1 - label END AS prediction,
        20000 + {draw("i", 90000)} AS income
        FROM range({rows}) AS numbers (i))"""


def export(path: Path, select: str, options: str = "HEADER") -> Path:
    """A file that is there already is kept, so that --data can save the wait."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        copy = f"COPY ({select}) TO '{path.name}.part' ({options})"
        run(python(path.parent, "-c", "import duckdb, sys; duckdb.execute(sys.argv[1])", copy))
        path.with_name(f"{path.name}.part").rename(path)
    return path

"""The engine's size-dependent paths, forced on for small tables. Only this file knows where their limits are.

Joins by position need no forcing: they are taken wherever two tables hold the same keys.
"""

import pytest

PACKED = {"backends.duckdb.packing.FEWEST_PACKED": 1}
BANDS = {"plan.rewrites._FEWEST_BANDED": 1, "backends.duckdb.render._MOST_FILTERS": 0}
SHARED_TERMS = {"plan.rewrites._SMALLEST_SHARED": 3}
VARIANTS = {"plan.planner.FEW": 1}
SPLIT_QUERIES = {"plan.planner._MOST_MEASURES": 7}
UNMERGED = {
    "backends.duckdb.parsing._SAMPLE": 1,
    "backends.duckdb.render._FEWEST_NUMBERED": 0,
    "backends.duckdb.render._WIDE_NUMBER": 0,
}
TALLIED = UNMERGED | {"backends.duckdb.tallies._FEWEST_REPEATS": 0}
VIEWED = {
    "backends.duckdb.loader.MOST_STORED": 0,
    "backends.duckdb.stage._MOST_INLINE": 0,
    "backends.duckdb.database._MOST_SIDE_BY_SIDE": 0,
}
ROUNDED = {"core.limits.EXACT_DENOMINATORS": 0}
IN_DATABASE = {"builtins.grouping.MOST_LISTED": 0}
PATHS = {
    "as it is": {},
    "packed": PACKED,
    "bands": BANDS,
    "variants": VARIANTS,
    "unmerged": UNMERGED | SPLIT_QUERIES,
    "tallied": TALLIED,
    "viewed": VIEWED,
    "rounded": ROUNDED | SHARED_TERMS,
    "groups in the database": IN_DATABASE,
    "together": PACKED
    | {"backends.duckdb.packing._MOST_COMPARED": 0}
    | BANDS
    | VARIANTS
    | TALLIED
    | VIEWED
    | IN_DATABASE
    | SHARED_TERMS,
}


@pytest.fixture(params=PATHS)
def fast_path(request, monkeypatch):
    """A limit that has moved raises an error here, so a path cannot go unforced unseen."""
    for name, value in PATHS[request.param].items():
        monkeypatch.setattr(f"fairpolicy.{name}", value)
    return request.param

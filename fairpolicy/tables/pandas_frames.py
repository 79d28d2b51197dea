"""Reduce a pandas frame to types that DuckDB reads without guessing from a sample."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import Any

from fairpolicy.core import limits


def plain_columns(frame: Any) -> tuple[list[str], Any]:
    """The columns' names, and a frame of them. A named index is a column, and so is each field of a dict."""
    frame = frame.reset_index(drop=all(level is None for level in frame.index.names), allow_duplicates=True)
    found = [
        column
        for position, name in enumerate(frame.columns)
        for column in _plain(_path(name), frame.iloc[:, position], 0)
    ]
    plain = sys.modules["pandas"].DataFrame(dict(enumerate(cells for _, cells in found)), copy=False)
    return [name for name, _ in found], plain


def _path(name: object) -> str:
    return ".".join(filter(None, map(str, name))) if isinstance(name, tuple) else str(name)


def _plain(name: str, cells: Any, depth: int) -> Iterator[tuple[str, Any]]:
    kind = str(cells.dtype)
    if kind.startswith("Sparse"):
        yield from _plain(name, cells.sparse.to_dense(), depth)
    elif kind == "category" and cells.cat.categories.inferred_type != "string":
        texts = {code: _text(value) for code, value in enumerate(cells.cat.categories.array)}
        yield name, cells.cat.codes.map(texts).astype("string")
    elif kind != "object" and not kind.startswith(("period", "interval", "complex")):
        yield name, cells
    elif depth < limits.DOCUMENT_DEPTH and (keys := _keys(cells.dropna())):
        for key in keys:
            field = [record.get(key) if isinstance(record, dict) else None for record in cells]
            yield from _plain(f"{name}.{key}", type(cells)(field, dtype=object), depth + 1)
    else:
        yield name, cells.astype(object).map(_text, na_action="ignore").astype("string")


def _keys(cells: Any) -> list[object]:
    """Of a column that holds nothing but dicts."""
    if not all(isinstance(cell, dict) for cell in cells):
        return []
    return list(dict.fromkeys(key for cell in cells for key in cell))


def _text(value: object) -> str:
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return str(value).lower() if isinstance(value, bool) else str(value)

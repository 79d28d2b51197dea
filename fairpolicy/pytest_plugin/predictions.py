"""A model's predictions as a column of a copy of a pandas, Polars or Arrow frame."""

from __future__ import annotations

from collections.abc import Sequence
from importlib import import_module
from typing import Any

from fairpolicy.core.errors import UsageError
from fairpolicy.core.text import listed, quoted


def with_predictions(frame: Any, header: str, model: Any, features: Sequence[str] | None) -> Any:
    is_pandas, is_arrow = hasattr(frame, "assign"), hasattr(frame, "append_column")
    if not (is_pandas or is_arrow or hasattr(frame, "with_columns")):
        raise UsageError("a model needs its data as a pandas, Polars or Arrow frame. Read the file first.")
    columns = list(frame.column_names if is_arrow else frame.columns)
    if header in columns:
        raise UsageError(
            f"the data already has a column {quoted(header)}. Leave out the model, drop that column, "
            "or give the parameter `prediction` a new name."
        )
    wanted = _features(model, features, columns)
    predict = getattr(model, "predict", model)
    predicted = predict(frame[wanted] if is_pandas else frame.select(wanted))
    if getattr(predicted, "ndim", 1) != 1 or len(predicted) != len(frame):
        raise UsageError(f"the model must give one prediction for each of the {len(frame):,} rows.")
    if is_pandas:
        # By position: pandas would align a Series on its index, which the model may have reset.
        return frame.assign(**{header: getattr(predicted, "array", predicted)})
    if is_arrow:
        return frame.append_column(header, [predicted])
    return frame.with_columns(import_module("polars").Series(header, predicted))


def _features(model: Any, features: Sequence[str] | None, columns: list[str]) -> list[str]:
    """Never all columns by default, as that would hand the model its label."""
    named = getattr(model, "feature_names_in_", None) if features is None else features
    if named is None or isinstance(named, str):
        raise UsageError("the model does not say which columns it reads. Pass features=[...].")
    if missing := [quoted(str(name)) for name in named if name not in columns]:
        raise UsageError(f"the data lacks {listed(missing)}, which the model reads.")
    return list(named)

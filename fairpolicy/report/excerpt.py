"""A few rules of a result, for a report that still gives the verdict on the whole."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields

from fairpolicy.core.errors import UsageError
from fairpolicy.core.text import suggest
from fairpolicy.result.model import Result


@dataclass(frozen=True, slots=True, kw_only=True)
class Excerpt(Result):
    whole: Result


def whole(result: Result) -> Result:
    return result.whole if isinstance(result, Excerpt) else result


def excerpt(result: Result, names: Sequence[str]) -> Excerpt:
    known = {rule.name for rule in result.rules}
    for name in names:
        if name not in known:
            raise UsageError(f"the result has no rule {name}. {suggest(name, known)}")
    kept = {field.name: getattr(result, field.name) for field in fields(Result)}
    kept |= {"rules": tuple(rule for rule in result.rules if rule.name in names), "outputs": {}}
    return Excerpt(**kept, whole=result)

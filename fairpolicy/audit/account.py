"""Everything else that a report shows, field by field: words, rounded figures, titles, whole lines.

A signer can leave every exact value true and still doctor these, so a replay holds them side by side too.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields
from typing import Any

from fairpolicy.audit.compare import Move, RuleChange, Value, instances, moves_between
from fairpolicy.result.model import Result, RuleResult


def _fields(path: str, value: Any) -> Iterator[tuple[str, Value]]:
    """Each leaf, under its path in the result's JSON."""
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, Mapping):
        for name, member in value.items():
            yield from _fields(f"{path}.{name}" if path else name, member)
    elif isinstance(value, tuple):
        for position, item in enumerate(value):
            yield from _fields(f"{path}[{position}]", item)
    else:
        exact = json.dumps(value)
        yield path, Value(exact, value if isinstance(value, str) and value else exact)


def _differences(before: object, after: object) -> list[Move]:
    return [] if before == after else moves_between(dict(_fields("", before)), dict(_fields("", after)))


def _of_rule(rule: RuleResult) -> dict[str, Any]:
    return {field.name: getattr(rule, field.name) for field in fields(rule) if field.name != "queries"}


def rules_told_otherwise(
    recorded: Result, replayed: Result, wanted: Callable[[RuleResult], bool]
) -> list[RuleChange]:
    again = instances(replayed)
    pairs = ((rule, again.get(key)) for key, rule in instances(recorded).items() if wanted(rule))
    changes = (RuleChange(was, now, _differences(_of_rule(was), _of_rule(now))) for was, now in pairs if now)
    return [change for change in changes if change.moves]


def _of_whole(result: Result, with_rows: bool) -> dict[str, Any]:
    told: dict[str, Any] = {
        "policy": {"title": result.policy.title},
        "waivers": tuple({"because": each.because, "source": each.source} for each in result.waivers),
    }
    if with_rows:
        told["suppressed"] = result.suppressed
        told["inputs"] = {
            item.name: {"kind": item.kind, "bound_by": item.bound_by, "signed": item.signature is not None}
            for item in result.inputs
        }
    return told


def whole_told_otherwise(recorded: Result, replayed: Result, with_rows: bool) -> list[Move]:
    return _differences(_of_whole(recorded, with_rows), _of_whole(replayed, with_rows))

"""Shrink the rows under a query that asks many questions, by merging those that it cannot tell apart."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from fairpolicy.plan.queries import Query
from fairpolicy.plan.terms import COMPARISONS, Term, constant, pick, term

_FEWEST_AGGREGATES = 12
_MOST_CUTS = 2_000
# Where each relation to a whole number n changes its answer: at n, or at n + 1.
_CHANGES_AT = {"<": (0,), ">=": (0,), "<=": (1,), ">": (1,), "==": (0, 1), "!=": (0, 1)}


def bands(query: Query) -> dict[Term, Term | None] | None:
    """Each cell that the query reads. One that is only compared with constants has its band, in which any
    value can stand for the others. None if the rows cannot be merged, or it would not pay.
    """
    if len(query.aggregates) < _FEWEST_AGGREGATES or query.needs_each_row:
        return None
    parts = [part for each in query.terms for part in each.parts()]
    reads_other_rows = any(
        each.operator == "among" or (each.operator == "cell" and each.operands) for each in parts
    )
    if reads_other_rows:
        return None
    cuts: dict[Term, set[int] | None] = {}
    for cell, at in (use for each in dict.fromkeys(query.terms) for use in _uses(each)):
        known = cuts.setdefault(cell, set())
        cuts[cell] = None if known is None or at is None else known | at
    return {
        cell: _band(cell, sorted(at), 0) if at and len(at) <= _MOST_CUTS else None
        for cell, at in cuts.items()
    }


def _uses(node: Term) -> Iterator[tuple[Term, set[int] | None]]:
    """Each reading of a cell, with the values at which its answer changes; None for any value."""
    first, *rest = node.operands or [node]
    if node.operator == "cell":
        yield node, None
    elif node.operator == "is null" and first.operator == "cell":
        yield first, set()
    elif node.operator in COMPARISONS and first.operator == "cell" and _is_whole_constant(rest[0]):
        yield first, {rest[0].value + step for step in _CHANGES_AT[node.operator]}
    else:
        for operand in node.operands:
            yield from _uses(operand)


def _is_whole_constant(node: Term) -> bool:
    return node.operator == "constant" and type(node.value) is int


def _band(cell: Term, cuts: Sequence[int], first: int) -> Term:
    """The number of cuts at or below the cell, found by halving."""
    if not cuts:
        return constant(first)
    middle = len(cuts) // 2
    below, above = _band(cell, cuts[:middle], first), _band(cell, cuts[middle + 1 :], first + middle + 1)
    return pick(term("<", cell, constant(cuts[middle])), below, above)

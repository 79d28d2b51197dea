"""Rewrites make a plan quicker, and change no answer. Each can be switched off, and a test does so."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence, Set
from enum import StrEnum

from fairpolicy.plan.relations import (
    Aggregate,
    Filter,
    Join,
    Lookup,
    Measure,
    Project,
    Relation,
    Scan,
    Unpivot,
    Values,
    Window,
    computed,
    identity,
    read_by,
    schema,
)
from fairpolicy.plan.terms import COMPARISONS, TRUE, Term, constant, is_null, pick, term

_FEWEST_BANDED = 12  # measures
_MOST_CUTS = 2_000
_SMALLEST_SHARED = 30  # parts of a term
# Where each relation to a whole number n changes its answer: at n, or at n + 1.
_CHANGES_AT = {"<": (0,), ">=": (0,), "<=": (1,), ">": (1,), "==": (0, 1), "!=": (0, 1)}


class Rewrite(StrEnum):
    """In the order in which they apply."""

    GROUPS_IN_DATABASE = "groups-in-database"  # evaluation: a long list of groups is a relation
    UNPIVOT = "unpivot"  # the planner
    VARIANTS = "variants"
    FUSE = "fuse"
    MERGED_ROWS = "merged-rows"  # this module
    BANDS = "bands"
    SHARED_TERMS = "shared-terms"
    JOIN_BY_POSITION = "join-by-position"  # DuckDB's backend
    DERIVED_ONCE = "derived-once"
    FEW_VALUES = "few-values"
    PACKED_CODES = "packed-codes"
    NUMBERED_PARTITIONS = "numbered-partitions"
    STORED_KEY_ORDER = "stored-key-order"


def rewritten(relation: Relation, off: Set[str]) -> Relation:
    changes = {
        Rewrite.MERGED_ROWS: _merged_rows,
        Rewrite.BANDS: _banded,
        Rewrite.SHARED_TERMS: _with_shared_terms,
    }
    for rewrite, change in changes.items():
        if rewrite not in off:
            relation = _everywhere(relation, change)
    return relation


def _everywhere(relation: Relation, change: Callable[[Relation], Relation]) -> Relation:
    if isinstance(relation, Scan | Values):
        return relation
    if isinstance(relation, Join):
        relation = relation._replace(other=_everywhere(relation.other, change))
    return change(relation._replace(input=_everywhere(relation.input, change)))


def needs_each_row(terms: Iterable[Term], measures: Sequence[Measure] = ()) -> bool:
    return any(each.keyed for each in terms) or any(
        measure.function == "witnesses" or any(each.keyed for each in measure.terms) for measure in measures
    )


def _merged_rows(relation: Relation) -> Relation:
    """What reads no key can read the table's distinct rows with their weights, which are far fewer."""
    if isinstance(relation, Filter | Lookup | Join):
        return relation  # it is settled by whatever reads these rows
    measures = relation.measures if isinstance(relation, Aggregate) else ()
    return relation if needs_each_row((), measures) else _over_merged_rows(relation) or relation


def _over_merged_rows(relation: Relation) -> Relation | None:
    if isinstance(relation, Scan):
        return relation._replace(merged=True)
    if isinstance(relation, Values) or needs_each_row(read_by(relation)):
        return None
    below = relation.input
    merged = _over_merged_rows(below) if isinstance(below, Scan | Filter | Lookup | Join) else None
    return None if merged is None else relation._replace(input=merged)


def _banded(relation: Relation) -> Relation:
    """Under many measures, first merge the rows that none of them can tell apart.

    A cell that is only compared with constants has bands, and any value of a band can stand for the others.
    """
    if not isinstance(relation, Aggregate):
        return relation
    # An extreme costs less than merging does.
    if sum(each.function not in ("min", "max") for each in relation.measures) < _FEWEST_BANDED:
        return relation
    terms = dict.fromkeys(read_by(relation))
    if not isinstance(relation.input, Scan) or needs_each_row(relation.keys, relation.measures):
        return relation
    if any(part.operator == "among" for part in computed(terms)):
        return relation
    cuts: dict[Term, set[int] | None] = {}
    for cell, at in (use for each in terms for use in _uses(each)):
        known = cuts.setdefault(cell, set())
        cuts[cell] = None if known is None or at is None else known | at
    keys, samples = list[Term](), dict[Term, Measure]()
    for cell, at in cuts.items():
        if at and len(at) <= _MOST_CUTS:
            keys += [is_null(cell), _band(cell, sorted(at), 0)]
            samples[cell] = Measure("min", TRUE, (cell,))
        else:
            keys.append(cell)
    rows, level = Measure("count", TRUE), Rewrite.BANDS
    bands = Aggregate(
        relation.input,
        tuple(key for key in keys if key.operator != "constant"),
        (*samples.values(), rows),
        level,
    )
    columns = tuple((cell, samples[cell].column(level) if cell in samples else cell) for cell in cuts)
    return relation._replace(input=Project(bands, columns, rows.column(level)))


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


def _with_shared_terms(relation: Relation) -> Relation:
    """A large term that is used twice becomes a column, as the time to plan a query follows its length."""
    if not isinstance(relation, Aggregate | Window | Unpivot):
        return relation
    if isinstance(relation, Aggregate) and any(each.function == "witnesses" for each in relation.measures):
        return relation
    terms = read_by(relation)
    if all(each.size < _SMALLEST_SHARED for each in terms):
        return relation
    available = set(map(identity, schema(relation.input)))
    uses, depths, read = Counter[Term](), dict[Term, int](), dict[Hashable, Term]()

    def visit(node: Term) -> None:
        uses[node] += 1
        if identity(node) in available or node.operator in ("cell", "among"):
            read[identity(node)] = node
        elif uses[node] == 1:
            for operand in node.operands:
                visit(operand)
            depths[node] = 0

    for each in terms:
        visit(each)
    layers: dict[int, list[Term]] = {}
    for node in depths:  # the innermost first
        depths[node] = max((depths.get(operand, 0) for operand in node.operands), default=0)
        if uses[node] > 1 and node.size >= _SMALLEST_SHARED:
            layers.setdefault(depths[node], []).append(node)
            depths[node] += 1
    rows, columns = relation.input, list(read.values())
    for depth in sorted(layers):
        columns += layers[depth]
        rows = Project(rows, tuple((column, column) for column in columns))
    return relation._replace(input=rows)

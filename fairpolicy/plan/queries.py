"""What is asked of the rows, and how many such questions become one query."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple, TypeAlias

from fairpolicy.plan.terms import COMPARISONS, Term, term

Key: TypeAlias = tuple[Any, ...]
Function: TypeAlias = Literal[
    "count",
    "sum",
    "min",
    "max",
    "distinct",  # "distinct" counts the different values
    "median",
    "rank_sum",  # each gives twice its value, which is whole
    "witnesses",  # the first few rows, each as its line followed by the arguments
    "digest",  # canonical_sha256 of the sorted texts; only without a grouping
]

ORDERED = ("median", "rank_sum", "digest")  # these sort the rows, so each is a query of its own
_MOST_AGGREGATES = 1000  # in one query
_FEW_VARIANTS = 16


class Scan(NamedTuple):
    table: str
    grouping: tuple[Term, ...]


class Aggregate(NamedTuple):
    function: Function
    keep: Term
    arguments: tuple[Term, ...] = ()

    @property
    def terms(self) -> tuple[Term, ...]:
        return (self.keep, *self.arguments)

    @property
    def needs_each_row(self) -> bool:
        return self.function == "witnesses" or any(each.keyed for each in self.terms)


class Variant(NamedTuple):
    """One group's own constants in an aggregate, such as the mean that its rows are compared with."""

    aggregate: Aggregate
    key: Key
    constants: tuple[Term, ...]


class Query(NamedTuple):
    """Gives each group's key and aggregates; with variants, each variant's position and aggregate."""

    scan: Scan
    aggregates: tuple[Aggregate, ...]
    variants: tuple[Variant, ...] = ()

    @property
    def terms(self) -> list[Term]:
        return [*self.scan.grouping, *(each for aggregate in self.aggregates for each in aggregate.terms)]

    @property
    def needs_each_row(self) -> bool:
        return any(each.keyed for each in self.scan.grouping) or any(
            each.needs_each_row for each in self.aggregates
        )


# For each aggregate, the groups it is wanted for; None stands for all of them.
Demands: TypeAlias = Mapping[Scan, Mapping[Aggregate, Mapping[Key | None, None]]]


def fuse(demands: Demands) -> Iterator[Query]:
    for scan, wanted in demands.items():
        by_shape: dict[Aggregate, list[Variant]] = {}
        for aggregate, keys in wanted.items():
            if None not in keys and len(keys) <= _FEW_VARIANTS and aggregate.function != "digest":
                shape, constants = _without_constants(aggregate)
                by_shape.setdefault(shape, []).extend(
                    Variant(aggregate, key or (), constants) for key in keys
                )
        plain = dict.fromkeys(wanted)
        for shape, variants in by_shape.items():
            aggregates = {variant.aggregate for variant in variants}
            if len(aggregates) > (1 if shape.function in ORDERED else _FEW_VARIANTS):
                yield Query(scan, (shape,), tuple(variants))
                for aggregate in aggregates:
                    del plain[aggregate]
        yield from (Query(scan, (each,)) for each in plain if each.function in ORDERED)
        # Merged rows answer most questions, and are far fewer.
        for each_row in (False, True):
            shared = [
                each for each in plain if each.function not in ORDERED and each.needs_each_row == each_row
            ]
            for start in range(0, len(shared), _MOST_AGGREGATES):
                yield Query(scan, tuple(shared[start : start + _MOST_AGGREGATES]))


def _without_constants(aggregate: Aggregate) -> tuple[Aggregate, tuple[Term, ...]]:
    constants: list[Term] = []

    def slot(operand: Term) -> Term:
        if operand.operator != "constant" or operand.value is None:
            return abstract(operand)
        constants.append(operand)
        return term("variant", value=len(constants))

    def abstract(original: Term) -> Term:
        return (
            original
            if original.operator == "among"
            else original.rebuilt(slot if original.operator in COMPARISONS else abstract)
        )

    shape = Aggregate(aggregate.function, abstract(aggregate.keep), tuple(map(abstract, aggregate.arguments)))
    return shape, tuple(constants)

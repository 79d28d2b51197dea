"""The FROM clause of a loaded table and of the rows that it looks up, joined by position where it can be."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence, Set
from typing import NamedTuple

from fairpolicy.backends.duckdb.loader import LoadedTable
from fairpolicy.backends.duckdb.packing import CODE, TAG
from fairpolicy.backends.duckdb.quoting import identifier
from fairpolicy.backends.duckdb.stage import ORDINAL, WEIGHT
from fairpolicy.plan.relations import Lookup, Scan, computed
from fairpolicy.plan.rewrites import Rewrite
from fairpolicy.plan.terms import CellPlace, Term, is_null, term

_TOGETHER = '"#together"'
_LOADED_FORMS = ("cell", "folded", "written")


class Derived(NamedTuple):
    """A table's rows, counted by the values of some terms."""

    relation: str
    columns: Mapping[Term, str]


class Catalog(NamedTuple):
    tables: Mapping[str, LoadedTable]
    are_alike: Callable[[str, str], bool]  # whether two tables hold the same keys in the same order
    off: Set[str]  # rewrites
    derived: dict[LoadedTable, list[Derived]]


class From:
    """The part of a SELECT that gives its rows."""

    def __init__(self, catalog: Catalog, clause: str, weight: str | None = None) -> None:
        self.catalog = catalog
        self.clauses = [clause]
        self.conditions: list[str] = []
        self.weight = weight
        self.ordinal = ORDINAL
        self.columns: dict[Hashable, str] = {}
        self.aliases: dict[tuple[str, Term] | None, str] = {}  # of each lookup; None is the scanned table

    @property
    def sql(self) -> str:
        where = f"\nWHERE {' AND '.join(self.conditions)}" if self.conditions else ""
        return "FROM " + "\n".join(self.clauses) + where

    def cell(self, read: Term) -> str:
        place: CellPlace = read.value
        table = self.catalog.tables[place.table]
        own = {"cell": table.column, "folded": table.folded, "written": table.as_written}.get(place.form)
        name = own(place.column) if own else table.beside(place.column, place.form)
        alias = self.aliases.get((place.table, read.operands[0]) if read.operands else None)
        column = f"{alias}.{name}" if alias else name
        # An ENUM would compare and sort by its own rules.
        is_coded = table.packing.fields and table.facts.columns[place.column].spec.kind in ("text", "one_of")
        return f"{column}::VARCHAR" if is_coded and own else column

    def look_up(self, lookup: Lookup, key: str) -> None:
        table, alias = self.catalog.tables[lookup.table], self.alias_for(lookup)
        self.clauses.append(f"LEFT JOIN {table.rows()} AS {alias} ON {alias}.{_key_name(table)} = {key}")

    def alias_for(self, lookup: Lookup) -> str:
        alias = self.aliases[lookup.table, lookup.key] = identifier(f"{lookup.table} {len(self.aliases)}")
        return alias


def _key_name(table: LoadedTable) -> str:
    assert table.facts.spec.key is not None
    return table.column(table.facts.spec.key.name)


def scanned(
    catalog: Catalog, scan: Scan, lookups: Sequence[Lookup], terms: Sequence[Term], joins: bool
) -> From:
    """Takes those of the lookups that can join by position, as they must come before any other join."""
    table = catalog.tables[scan.table]
    for derived in catalog.derived.get(table, ()) if scan.merged and not joins else ():
        if not any(part.operator == "cell" for part in computed(terms, derived.columns.keys())):
            rows = From(catalog, derived.relation, WEIGHT)
            rows.columns |= derived.columns.items()
            return rows
    if scan.merged and not joins and has_few_values(catalog, table, terms):
        return From(catalog, table.few_rows, WEIGHT)
    rows = From(catalog, "")
    prefix = "r." if joins else ""
    if joins:
        rows.aliases[None] = "r"
    rows.ordinal = prefix + ORDINAL
    aligned = {rows.alias_for(each): each for each in lookups if _is_aligned(catalog, scan, each)}
    for lookup in aligned.values():
        rows.columns[is_null(_found_key(catalog, lookup))] = "false"
    together = {"r": table} | {alias: catalog.tables[each.table] for alias, each in aligned.items()}
    if (
        0 < len(aligned) == len(lookups)
        and Rewrite.PACKED_CODES not in catalog.off
        and all(each.compact for each in together.values())
        and not _reads_a_key(terms, rows.columns.keys())  # as a search for witnesses always does
    ):
        rows.weight, rows.clauses = f"{_TOGETHER}.{WEIGHT}", _counted_together(together)
        return rows
    rows.weight = prefix + WEIGHT if scan.merged or table.repeats else None
    rows.clauses = [(table.merged_rows if scan.merged else table.rows()) + (" AS r" if joins else "")]
    rows.clauses += [f"POSITIONAL JOIN {together[alias].rows()} AS {alias}" for alias in aligned]
    return rows


def has_few_values(catalog: Catalog, table: LoadedTable, terms: Sequence[Term]) -> bool:
    """Whether the terms read only what the table's `few_rows` hold."""
    if not table.few_valued or Rewrite.FEW_VALUES in catalog.off:
        return False
    cells = (part for part in computed(terms) if part.operator == "cell")
    return all(
        not each.operands and each.value.column in table.few_valued and each.value.form in _LOADED_FORMS
        for each in cells
    )


def _is_aligned(catalog: Catalog, scan: Scan, lookup: Lookup) -> bool:
    by_own_key = lookup.key.operator == "cell" and lookup.key.keyed and not lookup.key.operands
    allowed = Rewrite.JOIN_BY_POSITION not in catalog.off
    return allowed and by_own_key and catalog.are_alike(scan.table, lookup.table)


def _found_key(catalog: Catalog, lookup: Lookup) -> Term:
    key = catalog.tables[lookup.table].facts.spec.key
    assert key is not None
    return term("cell", lookup.key, value=CellPlace(lookup.table, key.name, is_key=True), nullable=True)


def _reads_a_key(terms: Sequence[Term], known: Set[Hashable]) -> bool:
    """Other than to find a row."""
    parts = list(computed(terms, known))
    read = [*terms, *(each for part in parts if part.operator != "cell" for each in part.operands)]
    return any(each.operator == "cell" and each.value.is_key for each in read)


def _counted_together(tables: Mapping[str, LoadedTable]) -> list[str]:
    """Compact tables with the same keys, by alias: how many keys have each set of codes, and its cells."""
    codes = (f"{alias}.{TAG} & {table.packing.size - 1} AS {alias}" for alias, table in tables.items())
    rows = " POSITIONAL JOIN ".join(f"{table.keys.relation} AS {alias}" for alias, table in tables.items())
    return [
        f"(SELECT {', '.join(codes)}, count(*) AS {WEIGHT}\nFROM {rows}\nGROUP BY ALL) AS {_TOGETHER}",
        *(
            f"JOIN {table.merged_rows} AS {alias} ON {alias}.{CODE} = {_TOGETHER}.{alias}"
            for alias, table in tables.items()
        ),
    ]

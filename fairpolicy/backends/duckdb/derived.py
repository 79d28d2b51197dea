"""Work out a long table's derived columns once, for its stand-in and for all that is then asked of them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from fairpolicy.backends.duckdb.loader import LoadedTable
from fairpolicy.backends.duckdb.quoting import identifier
from fairpolicy.backends.duckdb.render import render
from fairpolicy.backends.duckdb.scans import Catalog, Derived, From, has_few_values
from fairpolicy.backends.duckdb.stage import WEIGHT
from fairpolicy.backends.duckdb.terms import TermWriter
from fairpolicy.plan.loads import Reload
from fairpolicy.plan.relations import Aggregate, Measure, Scan, computed
from fairpolicy.plan.rewrites import Rewrite, rewritten
from fairpolicy.plan.terms import TRUE, Term, term


def store_derived(catalog: Catalog, wanted: Reload) -> list[str]:
    """Count the rows by all that the stand-in reads, where that leaves few. Gives the statements."""
    if not isinstance(wanted.rows, str) or {Rewrite.DERIVED_ONCE, Rewrite.MERGED_ROWS} & catalog.off:
        return []
    table = catalog.tables[wanted.rows]
    # Each filter is kept apart, as the trace tells what each took.
    filters = wanted.keep.operands if wanted.keep.operator == "and" else (wanted.keep,)
    parts = [part for each in wanted.cells.values() for part in (each.value, each.failed, *each.other_forms)]
    terms = [
        each
        for each in dict.fromkeys([*filters, wanted.undecided, *parts, *wanted.keys])
        if each.operator != "constant"
    ]
    reads_other_rows = any(
        each.keyed
        or each.operator in ("among", "joined", "measure")
        or (each.operator == "cell" and each.operands)
        for each in computed(terms)
    )
    is_short = all(each.kind in ("text", "bool") for each in wanted.cells.values()) and not any(
        each.kind in ("key", "number", "time") for each in wanted.spec.columns
    )
    if not (terms and table.stage.has_many_cells and is_short) or reads_other_rows:
        return []
    keys = list(dict.fromkeys(key for each in terms for key in _counted_by(catalog, table, each)))
    counted = Aggregate(Scan(wanted.rows), tuple(keys), (Measure("count", TRUE),))
    name = table.stage.relation("derived", str(len(table.stage.steps)))
    columns = {each: f"d{at}" for at, each in enumerate(keys, 1)}
    listed = ", ".join([*columns.values(), WEIGHT])
    dated = catalog._replace(
        derived={table: [*catalog.derived.get(table, ()), *_dated(catalog, table, keys)]}
    )
    sql = f"CREATE TABLE {name} ({listed}) AS\n{render(rewritten(counted, catalog.off), dated)}"
    table.stage.build(sql)
    for cell in _cells(terms):
        if _counted_by(catalog, table, cell) == [_text(cell)] and (text := columns.get(_text(cell))):
            columns[cell] = f"lower({text})" if cell.value.form == "folded" else text
    catalog.derived.setdefault(table, []).append(Derived(name, columns))
    return [sql]


def _cells(terms: Sequence[Term]) -> list[Term]:
    return [each for each in computed(terms) if each.operator == "cell"]


def _text(cell: Term) -> Term:
    return term("cell", value=cell.value._replace(form="cell"), nullable=cell.nullable)


def _dated(catalog: Catalog, table: LoadedTable, terms: Sequence[Term]) -> list[Derived]:
    """The table with its calendar dates, where they can be worked out once for each text that gives one."""
    rows, dates, more = From(catalog, ""), dict[Term, str](), defaultdict[str, dict[str, str]](dict)
    for date in (each for each in computed(terms) if each.operator == "date"):
        found = {table.looked_up_in(rows.cell(each)) for each in _cells([date])}
        if len(found) == 1 and (values := found.pop()):
            dates[date] = identifier(f"#date {len(dates)}")
            more[values][dates[date]] = TermWriter({}, rows.cell, str).sql(date)
    cells = {each: rows.cell(each) for each in _cells(terms)}
    return [Derived(f"({table.with_lookups(more)})", cells | dates)] if dates else []


def _counted_by(catalog: Catalog, table: LoadedTable, wanted: Term) -> list[Term]:
    """What reads only texts with few values is quicker to work out after the rows are counted by those."""
    cells = _cells([wanted])
    if has_few_values(catalog, table, cells) and all(table.is_plain(each.value.column) for each in cells):
        return list(map(_text, cells))
    return [wanted]

"""A query as DuckDB SQL."""

from __future__ import annotations

from collections.abc import Mapping

from fairpolicy.core import limits
from fairpolicy.plan.bands import bands
from fairpolicy.plan.queries import Aggregate, Query
from fairpolicy.plan.terms import TRUE, Term
from fairpolicy.sql.loader import LoadedTable
from fairpolicy.sql.quoting import identifier
from fairpolicy.sql.stage import ORDINAL, WEIGHT
from fairpolicy.sql.terms import VARIANTS, Aligned, Source, constant_sql, widened

_MOST_FILTERS = 8


def render(
    query: Query, tables: Mapping[str, LoadedTable], aligned: Aligned | None = None, for_people: bool = False
) -> str:
    """`for_people` gives the groups in order, a count of no rows as 0, and each column a name."""
    scan, first = query.scan, query.aggregates[0]
    if _lists_every_key(first, tables[scan.table]):
        return tables[scan.table].keys.in_order
    source = Source(tables, scan.table, query.terms, query.needs_each_row, aligned)
    if not for_people and (cells := bands(query)):
        source.clauses[0] = _merged(cells, source)
    keys = [source.writer.sql(each) for each in scan.grouping]
    if query.variants:
        source.clauses.append(_variants(query, [source.writer.operand(each) for each in scan.grouping]))
        keys = [f'{VARIANTS}."#variant"']
    origin = "FROM " + "\n".join(source.clauses)
    if first.function == "digest":
        return _sorted_values(first, source, origin)
    if first.function in ("median", "rank_sum"):
        return _ranked(first, source, keys, origin)
    rows = tables[scan.table].facts.rows
    measures = [
        _aggregate(each, source, rows, len(query.aggregates) > _MOST_FILTERS) for each in query.aggregates
    ]
    ending = _grouped(len(keys), for_people or bool(query.variants))
    if for_people:
        measures = [_named(each, sql, source) for each, sql in zip(query.aggregates, measures, strict=True)]
        ending += ending.replace("GROUP", "ORDER")
    selected = ",\n       ".join([*keys, *measures])
    return f"SELECT {selected}\n{origin}{ending}"


def _lists_every_key(aggregate: Aggregate, table: LoadedTable) -> bool:
    if aggregate.function != "digest" or aggregate.keep is not TRUE or table.repeats:
        return False
    value = aggregate.arguments[0]
    return value.operator == "cell" and value.keyed and not value.operands


def _merged(cells: Mapping[Term, Term | None], source: Source) -> str:
    selected, grouping = dict[str, None](), list[str]()
    # Two forms of a cell may be one column, which is then read in both ways.
    exact = {source.writer.column(cell) for cell, band in cells.items() if band is None}
    for cell, band in cells.items():
        name = source.writer.column(cell)
        selected[name if name in exact else f"min({name}) AS {name}"] = None
        grouping += [name] if band is None else [f"{name} IS NULL", source.writer.sql(band)]
    return (
        f"(SELECT {', '.join(selected)}, sum({WEIGHT})::BIGINT AS {WEIGHT}\n"
        f"FROM {source.clauses[0]}\nGROUP BY {', '.join(grouping)})"
    )


def _named(aggregate: Aggregate, sql: str, source: Source) -> str:
    name = {"count": "rows", "witnesses": "first rows"}.get(aggregate.function, aggregate.function)
    if aggregate.arguments and aggregate.function != "witnesses":
        name += f" of {source.writer.sql(aggregate.arguments[0])}"
    if aggregate.keep is not TRUE:
        name += f" where {source.writer.sql(aggregate.keep)}"
    value = f"coalesce({sql}, 0)" if aggregate.function in ("count", "sum") else sql
    return f"{value} AS {identifier(name.replace(chr(34), '')[:60])}"


def _grouped(keys: int, unlimited: bool = False) -> str:
    positions = ", ".join(str(at + 1) for at in range(keys))
    # One group more than is allowed shows that the limit was passed.
    limit = "" if unlimited else f"\nLIMIT {limits.GROUPS + 1}"
    return f"\nGROUP BY {positions}{limit}" if keys else ""


def _variants(query: Query, grouping: list[str]) -> str:
    rows = (
        ", ".join(map(constant_sql, (at, *(each.value for each in variant.constants), *variant.key)))
        for at, variant in enumerate(query.variants)
    )
    constants = [f'"#{at + 1}"' for at in range(len(query.variants[0].constants))]
    keys = [f'"#key {at + 1}"' for at in range(len(grouping))]
    names = ", ".join(['"#variant"', *constants, *keys])
    condition = " AND ".join(
        f"{VARIANTS}.{key} = {column}" for key, column in zip(keys, grouping, strict=True)
    )
    return f"JOIN (VALUES ({'), ('.join(rows)})) AS {VARIANTS} ({names}) ON {condition or 'true'}"


def _aggregate(aggregate: Aggregate, source: Source, rows: int, among_many: bool) -> str:
    writer, weight = source.writer, source.weight
    values = [writer.operand(each) for each in aggregate.arguments]
    match aggregate.function:
        case "count":
            call, value = ("sum(", weight) if weight else ("count(", "1")
        case "sum":
            call, value = "sum(", widened(values[0], aggregate.arguments[0].bound * rows)
            value += f" * {weight}" if weight else ""
        case "distinct":
            call, value = "count(DISTINCT ", values[0]
        case "witnesses":
            ordinal, among_many = f"{source.prefix}{ORDINAL}", False
            call, value = "min_by(", f"row({', '.join([ordinal, *values])}), {ordinal}, {limits.WITNESSES}"
        case _:
            call, value = f"{aggregate.function}(", values[0]
    if aggregate.keep is TRUE:
        return f"{call}{value})"
    keep = writer.sql(aggregate.keep)
    # The cost of FILTER grows with the square of the number of aggregates.
    return (
        f"{call}CASE WHEN {keep} THEN {value} END)" if among_many else f"{call}{value}) FILTER (WHERE {keep})"
    )


def _count(source: Source) -> str:
    return f"sum({source.weight})" if source.weight else "count(*)"


def _where(aggregate: Aggregate, source: Source) -> str:
    return "" if aggregate.keep is TRUE else f"\nWHERE {source.writer.sql(aggregate.keep)}"


def _sorted_values(aggregate: Aggregate, source: Source, origin: str) -> str:
    value = aggregate.arguments[0]
    if source.weight:
        origin += f"\nCROSS JOIN range({source.weight})"
    return f"SELECT {source.writer.sql(value)}\n{origin}{_where(aggregate, source)}\nORDER BY 1"


def _ranked(aggregate: Aggregate, source: Source, keys: list[str], origin: str) -> str:
    names = [f"key_{at + 1}" for at in range(len(keys))]
    selected = [f"{key} AS {name}" for key, name in zip(keys, names, strict=True)]
    selected += [f"{source.writer.sql(aggregate.arguments[0])} AS v", f"{_count(source)} AS n"]
    if aggregate.function == "median":
        result = "(min(v) FILTER (WHERE 2 * upto >= total))::HUGEINT + min(v) FILTER (WHERE 2 * upto > total)"
    else:
        selected.append(
            f"{_count(source)} FILTER (WHERE {source.writer.sql(aggregate.arguments[1])}) AS flagged"
        )
        result = "sum(flagged * (2 * upto - n + 1))"
    partition = f"PARTITION BY {', '.join(names)}" if names else ""
    tallies = (
        f"SELECT {', '.join(selected)}\n{origin}{_where(aggregate, source)}{_grouped(len(keys) + 1, True)}"
    )
    return (
        f'WITH "#tallies" AS (\n{tallies}\n), "#ranked" AS (\n'
        f"SELECT *, sum(n) OVER ({partition} ORDER BY v ROWS UNBOUNDED PRECEDING) AS upto,\n"
        f'       sum(n) OVER ({partition}) AS total\nFROM "#tallies"\n)\n'
        f"SELECT {', '.join([*names, f'{result} AS twice_the_{aggregate.function}'])}\n"
        f'FROM "#ranked"{_grouped(len(keys), True)}'
    )

"""Row-level terms as DuckDB SQL, with the joins that they need."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence

from fairpolicy.plan.terms import Cell, Term
from fairpolicy.sql.loader import LoadedTable
from fairpolicy.sql.packing import CODE, TAG
from fairpolicy.sql.quoting import identifier, literal
from fairpolicy.sql.stage import WEIGHT

Aligned = Callable[[str, str], bool]  # whether two tables hold the same keys in the same order
BIGINT_LIMIT = 2**63
VARIANTS = '"#variants"'
_TOGETHER = '"#together"'
_INFIX = {"==": "=", "!=": "<>", "and": "AND", "or": "OR", "real sum": "+"}
_BARE = ("cell", "constant", "variant", "if", "real quotient")


def constant_sql(value: bool | int | str | None) -> str:
    if value is None or isinstance(value, bool):
        return {None: "NULL", True: "true", False: "false"}[value]
    return literal(value) if isinstance(value, str) else str(value) if value >= 0 else f"({value})"


def widened(sql: str, bound: int) -> str:
    return f"{sql}::{'BIGINT' if bound < BIGINT_LIMIT else 'HUGEINT'}"


class TermWriter:
    """`aliases` names the relation of each lookup, by table and key; None is the scanned one."""

    def __init__(
        self,
        tables: Mapping[str, LoadedTable],
        aliases: Mapping[tuple[str, Term] | None, str],
        always_found: Collection[tuple[str, Term]],
    ) -> None:
        self._tables = tables
        self._aliases = aliases
        self._always_found = always_found

    def operand(self, term: Term) -> str:
        return self.sql(term) if term.operator in _BARE else f"({self.sql(term)})"

    def sql(self, term: Term) -> str:
        operands = term.operands
        match term.operator:
            case "cell":
                # An ENUM would compare and sort by its own rules.
                return self.column(term) + "::VARCHAR" * self._is_coded(term.value)
            case "constant":
                return constant_sql(term.value)
            case "variant":
                return f'{VARIANTS}."#{term.value}"'
            case "not":
                return f"NOT {self.operand(operands[0])}"
            case "is null" if self._is_found_key(operands[0]):
                return "false"
            case "is null":
                return f"{self.operand(operands[0])} IS NULL"
            case "if":
                return "CASE WHEN {} THEN {} ELSE {} END".format(*map(self.sql, operands))
            case "in":
                return f"{self.operand(operands[0])} IN ({', '.join(map(self.sql, operands[1:]))})"
            case "among":
                return (
                    f"{self.operand(operands[0])} IN ({self._values(term.value, operands[1], operands[2])})"
                )
            case "+" | "*":
                left, right = map(self.operand, operands)
                return f"{widened(left, max(term.bound, operands[0].bound))} {term.operator} {right}"
            case "real":
                return f"{self.operand(operands[0])}::DOUBLE * '{term.value!r}'::DOUBLE"
            case "real quotient":
                top, bottom = map(self.operand, operands)
                return f"round({top} / nullif({bottom}, 0) * {term.value})::HUGEINT"
        return f" {_INFIX.get(term.operator, term.operator)} ".join(map(self.operand, operands))

    def reads_a_key(self, term: Term) -> bool:
        """Other than to find a row."""
        if term.operator == "cell":
            return bool(term.value.is_key)
        if term.operator == "is null" and self._is_found_key(term.operands[0]):
            return False
        return any(map(self.reads_a_key, term.operands))

    def _is_found_key(self, term: Term) -> bool:
        is_looked_up_key = term.operator == "cell" and term.value.is_key and bool(term.operands)
        return is_looked_up_key and (term.value.table, term.operands[0]) in self._always_found

    def column(self, term: Term) -> str:
        cell: Cell = term.value
        table = self._tables[cell.table]
        name = {"cell": table.column, "folded": table.folded, "written": table.as_written}[cell.form]
        alias = self._aliases.get((cell.table, term.operands[0]) if term.operands else None)
        return f"{alias}." * bool(alias) + name(cell.column)

    def _is_coded(self, cell: Cell) -> bool:
        table = self._tables[cell.table]
        return bool(table.packing.fields) and table.facts.columns[cell.column].spec.kind in ("text", "one_of")

    def _values(self, name: str, value: Term, keep: Term) -> str:
        source = Source(self._tables, name, [value, keep], each_row=value.keyed or keep.keyed)
        write = source.writer.sql
        return f"SELECT {write(value)} FROM {' '.join(source.clauses)} WHERE {write(keep)}"


def key_column(table: LoadedTable) -> str:
    assert table.facts.spec.key is not None
    return table.column(table.facts.spec.key.name)


class Source:
    """The FROM clause that some terms need: one table, and one join for each table and key looked up."""

    def __init__(
        self,
        tables: Mapping[str, LoadedTable],
        name: str,
        terms: Sequence[Term],
        each_row: bool,
        aligned: Aligned | None = None,
    ) -> None:
        table = tables[name]
        lookups = dict.fromkeys(
            (part.value.table, part.operands[0])
            for each in terms
            for part in each.parts()
            if part.operator == "cell" and part.operands
        )
        by_position = [
            (other, key)
            for other, key in lookups
            if aligned and key.operator == "cell" and key.keyed and not key.operands and aligned(name, other)
        ]
        # A join by position must come before any join that could reorder the rows.
        joined = {
            lookup: identifier(f"{lookup[0]} {number}")
            for number, lookup in enumerate(dict.fromkeys([*by_position, *lookups]), 1)
        }
        self.writer = TermWriter(tables, dict([(None, "r"), *joined.items()] if joined else []), by_position)
        self.prefix = "r." if joined else ""
        self.weight = None if each_row and not table.repeats else f"{self.prefix}{WEIGHT}"
        together = {"r": table} | {alias: tables[other] for (other, _), alias in joined.items()}
        if (
            0 < len(by_position) == len(joined)
            and all(each.compact for each in together.values())
            and not any(map(self.writer.reads_a_key, terms))  # as a search for witnesses always does
        ):
            self.weight, self.clauses = f"{_TOGETHER}.{WEIGHT}", _counted_together(together)
            return
        self.clauses = [(table.rows() if each_row else table.cube) + " AS r" * bool(joined)]
        for (other, key), alias in joined.items():
            rows = f"{tables[other].rows()} AS {alias}"
            if (other, key) in by_position:
                self.clauses.append(f"POSITIONAL JOIN {rows}")
            else:
                self.clauses.append(
                    f"LEFT JOIN {rows} ON {alias}.{key_column(tables[other])} = {self.writer.operand(key)}"
                )


def _counted_together(tables: Mapping[str, LoadedTable]) -> list[str]:
    """Compact tables with the same keys, by alias: how many keys have each set of codes, and its cells."""
    codes = (f"{alias}.{TAG} & {table.packing.size - 1} AS {alias}" for alias, table in tables.items())
    rows = " POSITIONAL JOIN ".join(f"{table.keys.relation} AS {alias}" for alias, table in tables.items())
    return [
        f"(SELECT {', '.join(codes)}, count(*) AS {WEIGHT}\nFROM {rows}\nGROUP BY ALL) AS {_TOGETHER}",
        *(
            f"JOIN {table.cube} AS {alias} ON {alias}.{CODE} = {_TOGETHER}.{alias}"
            for alias, table in tables.items()
        ),
    ]

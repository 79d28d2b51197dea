"""A row-level term as DuckDB SQL."""

from __future__ import annotations

from collections.abc import Mapping

from fairpolicy.plan.terms import Cell, Term
from fairpolicy.sql.loader import LoadedTable
from fairpolicy.sql.quoting import literal

BIGINT_LIMIT = 2**63
VARIANTS = '"#variants"'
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
        self, tables: Mapping[str, LoadedTable], aliases: Mapping[tuple[str, Term] | None, str]
    ) -> None:
        self._tables = tables
        self._aliases = aliases

    def operand(self, term: Term) -> str:
        return self.sql(term) if term.operator in _BARE else f"({self.sql(term)})"

    def sql(self, term: Term) -> str:
        operands = term.operands
        match term.operator:
            case "cell":
                return self._cell(term.value, operands[0] if operands else None)
            case "constant":
                return constant_sql(term.value)
            case "variant":
                return f'{VARIANTS}."#{term.value}"'
            case "not":
                return f"NOT {self.operand(operands[0])}"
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
                return f"{widened(self.operand(operands[0]), max(term.bound, operands[0].bound))} {term.operator} {self.operand(operands[1])}"
            case "real":
                return f"{self.operand(operands[0])}::DOUBLE * '{term.value!r}'::DOUBLE"
            case "real quotient":
                top, bottom = map(self.operand, operands)
                return f"round({top} / nullif({bottom}, 0) * {term.value})::HUGEINT"
        return f" {_INFIX.get(term.operator, term.operator)} ".join(map(self.operand, operands))

    def _cell(self, cell: Cell, key: Term | None) -> str:
        table = self._tables[cell.table]
        name = {"cell": table.column, "folded": table.folded, "written": table.as_written}[cell.form](
            cell.column
        )
        alias = self._aliases.get((cell.table, key) if key else None)
        return f"{alias}.{name}" if alias else name

    def _values(self, name: str, value: Term, keep: Term) -> str:
        from fairpolicy.sql.render import Source

        source = Source(self._tables, name, [value, keep], each_row=value.keyed or keep.keyed)
        return f"SELECT {source.writer.sql(value)} FROM {' '.join(source.clauses)} WHERE {source.writer.sql(keep)}"

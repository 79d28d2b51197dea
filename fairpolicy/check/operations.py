"""What operators and lookups make of operands whose types are known."""

from __future__ import annotations

from fairpolicy.check.problems import Problems
from fairpolicy.core.source import Located
from fairpolicy.core.text import fold, quoted, suggest
from fairpolicy.language import ir
from fairpolicy.language.types import (
    ANY,
    ARITHMETIC,
    BOOL,
    NOTHING,
    ORDERED_KINDS,
    SCALARS,
    TEXT,
    Type,
    common,
    field_values,
    loosely_common,
)

TEXT_AND_NUMBER = "Write a number without quotes, or declare the column as a `number`."


class Operations:
    def __init__(self, problems: Problems) -> None:
        self.problems = problems

    def mismatch(self, at: Located, message: str, remedy: str) -> Type:
        self.problems.add("type-mismatch", at, message, remedy)
        return NOTHING

    def whole(self, at: Located, actual: Type, what: str) -> None:
        """Refuse a value that differs from row to row where SQL cannot use it."""
        if actual.rows:
            self.problems.add(
                "row-level",
                at,
                f"{what} from a value that differs from row to row",
                "Rows allow arithmetic, comparisons, and, or, not, in, if, and functions such as abs, "
                "round and band. "
                "Apply anything else to a count or a sum, or go through groups(...).",
            )

    def same(self, typed: list[tuple[ir.Expression, Type]], what: str) -> Type:
        result = NOTHING
        for node, actual in typed:
            merged = common(result, actual)
            if merged is None:
                message = (
                    f"{what} must be of one type, and this is {actual.described} after {result.described}"
                )
                return self.mismatch(node, message, f"Make it {result.described} too, or null.")
            result = merged
        return result

    def column_of(self, table: Type, name: str, at: Located, by_text: bool) -> Type:
        assert table.shape is not None
        shape = table.shape
        if found := shape.columns.get(name) or (shape.others if by_text or not shape.columns else None):
            return found
        remedy = f'Declare it in the table, as in `{name}: TYPE from "its header"`.'
        if shape.others:
            remedy = f'A column declared with `...` is read by its name in quotes: r["{name}"].'
        self.problems.add(
            "unknown-column",
            at,
            f"{shape.name} has no column {quoted(name)}",
            suggest(name, shape.columns, remedy),
        )
        return NOTHING

    def named_column(self, table: Type, name: Type) -> Type:
        """The column that a text names, checked for every text that it is known to be."""
        assert table.shape is not None
        if name.literals:
            return loosely_common(
                self.column_of(table, str(each.value), each, True) for each in name.literals
            )
        candidates = [*table.shape.columns.values(), *filter(None, [table.shape.others])]
        return loosely_common(candidates)._replace(choices=None)

    def field(self, target: Type, name: str, at: Located, owner: ir.Expression) -> Type:
        if target.open:
            return target._replace(evidence=False)
        if target.kind == "row":
            return self.column_of(target, name, at, by_text=False).per_row(target.rows)
        if target.kind == "table":
            return Type("column", self.column_of(target, name, at, by_text=False))
        if target.kind != "object":
            remedy = (
                "Go through its items: `[x.field for x in ...]`."
                if target.kind == "list"
                else "Remove the dot."
            )
            return self.mismatch(at, f"{owner.span.text} is {target.described}, which has no fields", remedy)
        fields = dict(target.fields)
        if found := fields.get(name) or target.element:
            return found if found.kind != "nothing" else ANY
        self.problems.add(
            "unknown-field", at, f"{owner.span.text} has no field {quoted(name)}", suggest(name, fields)
        )
        return NOTHING

    def index(self, node: ir.Index, target: Type, key: Type) -> Type:
        if target.open:
            return target._replace(evidence=False).per_row(key.rows)
        wanted = {"list": "number", "object": "text", "row": "text", "table": "text"}.get(target.kind)
        if wanted is None:
            return self.mismatch(
                node, f"nothing can be looked up in {target.described}", "Remove the square brackets."
            )
        is_composite = target.kind == "table" and key.kind == "list"
        if is_composite and not key.item.open and key.item.kind not in SCALARS:
            return self.mismatch(
                node.key, f"a key cannot be {key.described}", "Give one cell for each column."
            )
        if not key.open and key.kind != wanted and not is_composite:
            message = (
                f"{target.described} is looked up by {Type(wanted).described}, and this is {key.described}"
            )
            return self.mismatch(node.key, message, f"Give {Type(wanted).described}.")
        if target.kind == "table":
            assert target.shape is not None
            if not target.shape.keyed:
                remedy = "Declare one with `key COLUMN`. For a column, write `table.column`."
                return self.mismatch(node, f"{target.shape.name} has no key to look a row up by", remedy)
            return Type("row", shape=target.shape, rows=key.rows)
        if target.kind == "object":
            if isinstance(node.key, ir.Constant):
                return self.field(target, str(node.key.value), node.key, node.target)
            return field_values(target).per_row(key.rows)
        self.whole(node.key, key, "this cannot be looked up")
        return target.item if target.kind == "list" else self.named_column(target, key).per_row(target.rows)

    def operate(self, node: ir.Binary, left: Type, right: Type) -> Type:
        operator = node.operator
        if operator in ("+", "-", "*", "/"):
            return self.arithmetic(node, operator, left, right)
        if operator in ("in", "not in"):
            if right.kind in ("list", "column", "object"):
                self._equality(node, left, TEXT if right.kind == "object" else right.item)
            elif not right.open:
                remedy = "Look in a list, an object's names or a column, such as `table.column`."
                self.mismatch(node.right, f"`in` cannot look in {right.described}", remedy)
        elif operator in ("==", "!="):
            self._equality(node, left, right)
        elif any(not side.open and side.kind not in ORDERED_KINDS for side in (left, right)) or not common(
            left, right
        ):
            self._cannot(node, f"`{operator}` cannot compare", left, right)
        return BOOL.per_row(left.rows | right.rows)

    def _equality(self, node: ir.Binary, left: Type, right: Type) -> None:
        kinds = {left.kind, right.kind}
        if common(left, right) is None or (kinds & {"row", "column", "file"} and "null" not in kinds):
            self._cannot(node, f"`{node.operator}` cannot compare", left, right)
        self.check_choices(left, right)
        self.check_choices(right, left)

    def check_choices(self, declared: Type, written: Type) -> None:
        """Refuse a written text that a one_of lacks."""
        if declared.element and written.element:
            self.check_choices(declared.element, written.element)
        if declared.choices is None:
            return
        spelling = fold if declared.lenient else str
        allowed = set(map(spelling, declared.choices))
        for literal in written.literals:
            if spelling(text := str(literal.value)) not in allowed:
                message = f"{quoted(text)} is not among the values of {declared._replace(optional=False)}"
                self.problems.add("unknown-value", literal, message, suggest(text, declared.choices))

    def arithmetic(self, node: Located, operator: str, left: Type, right: Type) -> Type:
        rows = left.rows | right.rows
        kinds = {
            result
            for (symbol, one, other), result in ARITHMETIC.items()
            if symbol == operator and (left.open or left.kind == one) and (right.open or right.kind == other)
        }
        if kinds == {"list"} and (joined := common(left, right)):
            return joined
        if not kinds or kinds == {"list"}:
            return self._cannot(node, f"`{operator}` cannot combine", left, right)
        if kinds == {"text"}:
            self.whole(node, TEXT.per_row(rows), "text cannot be built")
        return (Type(kinds.pop()) if len(kinds) == 1 else ANY).per_row(rows)

    def _cannot(self, node: Located, what: str, left: Type, right: Type) -> Type:
        kinds = {left.kind, right.kind}
        remedies = [
            ({"number", "text"}, TEXT_AND_NUMBER),
            (
                {"bool", "number"},
                "A binary column is true or false: write `r.column` or `not r.column`, and count rows.",
            ),
            ({"bool", "text"}, "A binary column is true or false: write `r.column` or `not r.column`."),
            ({"time", "text"}, "Turn the text into a time with `time(...)`."),
            ({"duration", "number"}, "Give the number a unit, as in `24h`, or use `seconds(...)`."),
            (
                {"column"},
                "A column has a value for each row: aggregate it, or write `every r in table { ... }`.",
            ),
            ({"table"}, "For the number of its rows, write `count(...)`."),
            ({"list"}, "Reduce the list with count, min, max or gap, or write `every x in ... { ... }`."),
            ({"null"}, "Only `== null` and `!= null` take null."),
        ]
        remedy = next(
            (text for needed, text in remedies if needed <= kinds), "Give both sides types that go together."
        )
        return self.mismatch(node, f"{what} {left.described} with {right.described}", remedy)

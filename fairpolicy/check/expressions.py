"""The type of every expression."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Protocol, TypeAlias

from fairpolicy.builtins.signatures import ARITHMETIC, ORDERED_KINDS, Signature
from fairpolicy.check.linking import Named
from fairpolicy.check.names import Target
from fairpolicy.check.problems import Located, Problems
from fairpolicy.check.types import (
    ANY,
    BOOL,
    DURATION,
    NOTHING,
    NULL,
    NUMBER,
    SCALARS,
    TEXT,
    TIME,
    Type,
    common,
    field_values,
    list_of,
    loosely_common,
)
from fairpolicy.core.text import fold, quoted, suggest
from fairpolicy.syntax import tree

Locals: TypeAlias = Mapping[str, Type]


class Declared(Protocol):
    """What the expression checker asks of the policy around it."""

    def value(self, declaration: Named) -> Type: ...
    def column(self, declaration: tree.Column | tree.DerivedColumn) -> Type: ...
    def call(self, node: tree.Call, arguments: list[Type]) -> Type: ...


class Expressions:
    def __init__(self, references: Mapping[int, Target], declared: Declared, problems: Problems) -> None:
        self._references = references
        self._declared = declared
        self.problems = problems

    def mismatch(self, at: Located, message: str, remedy: str) -> Type:
        self.problems.add("type-mismatch", at, message, remedy)
        return NOTHING

    def expect(self, node: tree.Expression, bound: Locals, kind: str, role: str) -> Type:
        actual = self.infer(node, bound)
        if actual.open or actual.kind == kind:
            return actual
        remedy = (
            "Compare it with something, as in `... >= 1`."
            if kind == "bool"
            else f"Give {Type(kind).described}."
        )
        return self.mismatch(
            node, f"{role} must be {Type(kind).described}, and this is {actual.described}", remedy
        )

    def infer(self, node: tree.Expression, bound: Locals) -> Type:
        match node:
            case tree.Name() | tree.Field() if id(node) in self._references or isinstance(node, tree.Name):
                return self._named(self._references.get(id(node)), bound)
            case tree.Constant(value=str()):
                return TEXT._replace(literals=(node,))
            case tree.Constant():
                return NULL if node.value is None else BOOL
            case tree.Number():
                return NUMBER
            case tree.Duration():
                return DURATION
            case tree.Template():
                for part in node.parts:
                    if not isinstance(part, str):
                        self.whole(part, self.infer(part, bound), "text cannot be built")
                return TEXT
            case tree.ListOf():
                return list_of(
                    self._same([(item, self.infer(item, bound)) for item in node.items], "a list's items")
                )
            case tree.ObjectOf():
                return self._object(node, bound)
            case tree.Comprehension():
                return self._comprehension(node, bound)
            case tree.ObjectComprehension():
                for binder in node.binders:
                    bound = self.bind_items(binder, bound, "An object cannot have a field for each row")
                self.whole(
                    node.key,
                    self.expect(node.key, bound, "text", "a field's name"),
                    "a field cannot be named",
                )
                value = list_of(self.infer(node.value, bound))
                return value._replace(kind="object")
            case tree.Field():
                return self._field(self.infer(node.target, bound), node.name.text, node.name, node.target)
            case tree.Index():
                return self._index(node, self.infer(node.target, bound), self.infer(node.key, bound))
            case tree.Call():
                return self._declared.call(node, [self.infer(each, bound) for each in node.arguments])
            case tree.Unary(operator="not"):
                return BOOL.per_row(self.expect(node.operand, bound, "bool", "what follows `not`").rows)
            case tree.Unary():
                return self._arithmetic(node, "*", NUMBER, self.infer(node.operand, bound))
            case tree.Binary():
                return self._binary(node, bound)
            case tree.Conditional():
                return self._conditional(node, bound)
            case tree.Quantifier():
                return self._quantifier(node, bound)
            case tree.Block():
                return self.infer(node.value, self.lines(node.definitions, bound)[0])
        raise AssertionError(node)

    def lines(
        self, lines: Iterable[tree.Local | tree.Condition], bound: Locals
    ) -> tuple[Locals, frozenset[int]]:
        rows = frozenset[int]()
        for line in lines:
            if isinstance(line, tree.Local):
                bound = {**bound, line.name.text: self.infer(line.value, bound)}
            else:
                rows |= self.expect(line.test, bound, "bool", "a condition").rows
                if line.because:
                    self.infer(line.because, bound)
        return bound, rows

    def whole(self, at: Located, actual: Type, what: str) -> None:
        """Refuse a value that differs from row to row where SQL cannot use it."""
        if actual.rows:
            self.problems.add(
                "row-level",
                at,
                f"{what} from a value that differs from row to row",
                "Rows allow arithmetic, comparisons, and, or, not, in, if, abs, min and max. "
                "Apply anything else to a count or a sum, or go through groups(...).",
            )

    def _named(self, target: Target | None, bound: Locals) -> Type:
        if isinstance(target, tree.Name):
            return bound.get(target.text, NOTHING)
        if isinstance(target, tree.Column | tree.DerivedColumn):
            return self._declared.column(target).per_row(frozenset({0}))
        if isinstance(target, Named):
            return self._declared.value(target)
        return TIME if isinstance(target, Signature) else NOTHING

    def _same(self, typed: list[tuple[tree.Expression, Type]], what: str) -> Type:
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

    def _object(self, node: tree.ObjectOf, bound: Locals) -> Type:
        fields: dict[str, Type] = {}
        others, rows, places = [], frozenset[int](), dict[str, tree.Constant]()
        for key, value in node.entries:
            self.whole(key, self.expect(key, bound, "text", "a field's name"), "a field cannot be named")
            actual = self.infer(value, bound)
            rows |= actual.rows
            if isinstance(key, tree.Constant) and isinstance(key.value, str):
                if places.setdefault(key.value, key) is not key:
                    self.problems.repeated(key, f"field {quoted(key.value)}", places[key.value].span)
                fields[key.value] = actual
            else:
                others.append(actual)
        return Type(
            "object",
            loosely_common(others) if others or not fields else None,
            tuple(fields.items()),
            rows=rows,
        )

    def bind(self, binder: tree.Binder, bound: Locals) -> tuple[Locals, Type, frozenset[int]]:
        """The names in scope after a binder, the type it goes through, and the rows its condition reads."""
        source = self.infer(binder.source, bound)
        own = frozenset({id(binder)})
        names = [name.text for name in binder.names]
        items = [NOTHING if source.kind == "nothing" else ANY.per_row(source.rows)] * len(names)
        if len(names) == 2 and source.kind == "object":
            items = [TEXT, field_values(source)]
        elif len(names) == 1 and source.kind in ("list", "column", "table"):
            row = Type("row", shape=source.shape) if source.kind == "table" else source.item
            items = [row if source.kind == "list" else row.per_row(own)]
        elif not source.open:
            remedy = "Go through a list or a table with one name, and an object with two: `for name, value in ...`."
            items = [
                self.mismatch(binder, f"`{', '.join(names)} in` cannot go through {source.described}", remedy)
            ] * len(names)
        bound = {**bound, **dict(zip(names, items, strict=True))}
        rows = frozenset[int]()
        if binder.condition is not None:
            rows = self.expect(binder.condition, bound, "bool", "a filter").rows
            if source.kind in ("list", "object"):
                self.whole(binder.condition, BOOL.per_row(rows), "a list cannot be filtered")
        return bound, source, rows

    def bind_items(self, binder: tree.Binder, bound: Locals, refusal: str) -> Locals:
        inner, source, _ = self.bind(binder, bound)
        if source.kind not in ("table", "column"):
            return inner
        self.problems.add(
            "row-level",
            binder,
            refusal[0].lower() + refusal[1:],
            'Go through `groups(table, "column")`, or test the rows with `every r in table { ... }`.',
        )
        return {**bound, **{name.text: NOTHING for name in binder.names}}

    def _uncorrelated(self, node: Located, binder: tree.Binder, rows: frozenset[int]) -> None:
        if rows - {id(binder)}:
            self.problems.add(
                "row-level",
                node,
                "this goes through a table once for each row of another",
                "Look the row up by its key, as in `other[r.id].column`, or go through groups(...).",
            )

    def _comprehension(self, node: tree.Comprehension, bound: Locals) -> Type:
        if len(node.binders) > 1:
            for binder in node.binders:
                bound = self.bind_items(binder, bound, "Rows cannot be combined with another `for`")
            return list_of(self.infer(node.element, bound))
        binder = node.binders[0]
        bound, source, rows = self.bind(binder, bound)
        element = self.infer(node.element, bound)
        if source.open:
            return source
        if source.kind not in ("table", "column"):
            return list_of(element)
        self._uncorrelated(node, binder, rows | element.rows)
        if element.kind == "row" and element.shape is source.shape:
            return source._replace(evidence=False)
        if element.open or element.kind in SCALARS:
            return Type("column", element._replace(rows=frozenset()))
        return self.mismatch(
            node.element, f"a row cannot give {element.described}", "Give the row itself, or one value."
        )

    def _quantifier(self, node: tree.Quantifier, bound: Locals) -> Type:
        bound, source, filtered = self.bind(node.binder, bound)
        rows = self.lines(node.lines, bound)[1] | filtered
        if source.kind not in ("table", "column"):
            return BOOL.per_row(rows)
        self._uncorrelated(node, node.binder, rows)
        return BOOL

    def _conditional(self, node: tree.Conditional, bound: Locals) -> Type:
        condition = self.expect(node.condition, bound, "bool", "a condition")
        branches = [(each, self.infer(each, bound)) for each in (node.then, node.otherwise)]
        result = self._same(branches, "`then` and `else`")
        if not result.open and result.kind not in (*SCALARS, "null"):
            self.whole(node.condition, condition, f"{result.described} cannot be chosen")
        return result.per_row(condition.rows)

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

    def _field(self, target: Type, name: str, at: Located, owner: tree.Expression) -> Type:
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

    def _index(self, node: tree.Index, target: Type, key: Type) -> Type:
        if target.open:
            return target._replace(evidence=False).per_row(key.rows)
        wanted = {"list": "number", "object": "text", "row": "text", "table": "text"}.get(target.kind)
        if wanted is None:
            return self.mismatch(
                node, f"nothing can be looked up in {target.described}", "Remove the square brackets."
            )
        if not key.open and key.kind != wanted:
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
            if isinstance(node.key, tree.Constant):
                return self._field(target, str(node.key.value), node.key, node.target)
            return field_values(target).per_row(key.rows)
        self.whole(node.key, key, "this cannot be looked up")
        return target.item if target.kind == "list" else self.named_column(target, key).per_row(target.rows)

    def _binary(self, node: tree.Binary, bound: Locals) -> Type:
        operator = node.operator
        if operator in ("and", "or"):
            sides = [
                self.expect(side, bound, "bool", f"each side of `{operator}`")
                for side in (node.left, node.right)
            ]
            return BOOL.per_row(sides[0].rows | sides[1].rows)
        left, right = self.infer(node.left, bound), self.infer(node.right, bound)
        if operator in ("+", "-", "*", "/"):
            return self._arithmetic(node, operator, left, right)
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

    def _equality(self, node: tree.Binary, left: Type, right: Type) -> None:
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

    def _arithmetic(self, node: Located, operator: str, left: Type, right: Type) -> Type:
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
            ({"number", "text"}, "Write a number without quotes, or declare the column as a `number`."),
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

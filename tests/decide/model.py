"""A slow and plain model of the language, and strategies for policies that it can evaluate.

Each strategy gives an expression's text with a function that computes it row by row. None is unknown.
Nothing here imports the engine.
"""

import itertools
import json
import operator
import statistics
from collections import namedtuple
from fractions import Fraction

from hypothesis import strategies as st

Expression = namedtuple("Expression", "text run")
DECLARED = ["a", "b", "c"]
NUMBERS = ["0", "1", "2", "-1", "0.5", "0.05", "0.1", "0.3", "-2.75", "100", "123456789012.123456789"]
RELATIONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": lambda a, b: a / b if b else None}
AGGREGATES = {
    "sum": lambda values: sum(values, Fraction(0)),
    "mean": lambda values: sum(values) / len(values) if values else None,
    "median": lambda values: statistics.median(values) if values else None,
    "min": lambda values: min(values, default=None),
    "max": lambda values: max(values, default=None),
    "gap": lambda values: max(values) - min(values) if len(values) > 1 else None,
    "ratio": lambda v: min(v) / max(v) if len(v) > 1 and min(v) >= 0 and max(v) else None,
}
HEADER = """package model
table t from "t.csv" {
    key id
    g: optional one_of("a", "b", "c")
    h: optional text
    x: optional number
    y: number
    p: binary
    q: optional binary
}
table u from "u.csv" {
    key id
    z: optional number
}
"""


def rarely_null(values):
    return st.sampled_from([*values, *values, *values, None])


@st.composite
def tables(draw):
    numbers = [Fraction(text) for text in NUMBERS]
    optional = draw(st.sampled_from([rarely_null, st.sampled_from]))
    row = st.fixed_dictionaries(
        {
            "g": rarely_null(DECLARED[: draw(st.integers(1, 3))]),
            "h": rarely_null(["x", "y", "it's"]),
            "x": optional(numbers),
            "y": st.sampled_from(numbers),
            "p": st.booleans(),
            "q": optional([True, False]),
        }
    )
    t = [{"id": f"k{at}", **cells} for at, cells in enumerate(draw(st.lists(row, min_size=1, max_size=12)))]
    ids = [each["id"] for each in t]
    ids = draw(st.permutations(draw(st.sampled_from([ids, ids, [*ids[1:], "other"], [*ids, "other"]]))))
    return {"t": t, "u": [{"id": key, "z": draw(optional(numbers))} for key in ids]}


def as_csv(rows):
    def cell(value):
        if isinstance(value, Fraction):
            return next(text for text in NUMBERS if Fraction(text) == value)
        return "" if value is None else str(value)

    return (
        "\n".join([",".join(rows[0]), *(",".join(cell(row[name]) for name in rows[0]) for row in rows)])
        + "\n"
    )


def strictly(template, function, *parts):
    """Unknown if any part is."""

    def run(env):
        values = [part.run(env) for part in parts]
        return None if any(value is None for value in values) else function(*values)

    return Expression(template.format(*(part.text for part in parts)), run)


def connected(decisive, values):
    return decisive if any(v is decisive for v in values) else None if None in values else not decisive


def quantified(word, values):
    return connected(word == "some", values) if values else None


def aggregated(name, values):
    return None if values is None or None in values else AGGREGATES[name](values)


def cell_of(name):
    return Expression(f"r.{name}", lambda env: env["r"][name])


def looked_up(env):
    return next((row["z"] for row in env["u"] if row["id"] == env["r"]["id"]), None)


class Generator:
    """`names` is what is in scope: "r" for a row, and "g" for a group."""

    def __init__(self, draw):
        self.draw = draw

    def pick(self, choices):
        return self.draw(st.sampled_from(list(choices)))

    def number(self, names, depth):
        forms = ["literal"] + ["cell", "cell"] * ("r" in names) + ["count"] * 2 * ("r" not in names)
        if depth:
            forms += ["arithmetic", "arithmetic", "abs", "if", "extreme"]
            forms += ["rows", "rows", "distinct", "groups", "groups"] if "r" not in names else ["rows"]
        inner = depth - 1
        match self.pick(forms):
            case "literal":
                text = self.pick(NUMBERS)
                return Expression(f"({text})", lambda _: Fraction(text))
            case "cell":
                return self.pick(
                    [cell_of("x"), cell_of("y"), cell_of("y"), Expression("u[r.id].z", looked_up)]
                )
            case "count":
                return strictly("count({})", lambda rows: Fraction(len(rows)), self.table(names, depth))
            case "arithmetic":
                symbol = self.pick(ARITHMETIC)
                sides = self.number(names, inner), self.number(names, inner)
                return strictly(f"({{}} {symbol} {{}})", ARITHMETIC[symbol], *sides)
            case "abs":
                return strictly("abs({})", abs, self.number(names, inner))
            case "extreme":
                function = self.pick([min, max])
                sides = self.number(names, inner), self.number(names, inner)
                return strictly(f"{function.__name__}({{}}, {{}})", function, *sides)
            case "if":
                test, then, other = self.truth(names, inner), *(self.number(names, inner) for _ in "ab")
                return Expression(
                    f"(if {test.text} then {then.text} else {other.text})",
                    lambda env: None if (v := test.run(env)) is None else (then if v else other).run(env),
                )
            case "rows" if "r" in names:
                # A figure about the whole table, inside an expression about one row.
                return Expression("mean(t.y)", lambda env: aggregated("mean", [r["y"] for r in env["t"]]))
            case "distinct":
                each = self.each("r", self.table(names, inner), self.number({*names, "r"}, inner))
                return strictly(
                    "count(distinct([{}]))", lambda v: None if None in v else Fraction(len(set(v))), each
                )
            case form:
                name = self.pick(AGGREGATES)
                binder = "r" if form == "rows" else f"g{depth}"
                source = self.table(names, inner) if form == "rows" else self.groups(names, inner)
                each = self.each(binder, source, self.number({*names, binder}, inner))
                return Expression(f"{name}({each.text})", lambda env: aggregated(name, each.run(env)))

    def each(self, binder, source, element):
        def run(env):
            items = source.run(env)
            return None if items is None else [element.run({**env, binder: item}) for item in items]

        return Expression(f"{element.text} for {binder} in {source.text}", run)

    def truth(self, names, depth):
        forms = ["compare"] + ["cell", "text", "null", "member"] * ("r" in names)
        if depth:
            forms += ["compare", "not", "connect", "connect"] + ["rows", "groups"] * ("r" not in names)
        inner = max(0, depth - 1)
        match self.pick(forms):
            case "compare":
                symbol = self.pick(RELATIONS)
                sides = self.number(names, depth), self.number(names, inner)
                return strictly(f"({{}} {symbol} {{}})", RELATIONS[symbol], *sides)
            case "cell":
                return cell_of(self.pick("pq"))
            case "text":
                column, text = self.pick([("g", "a"), ("g", "c"), ("h", "x"), ("h", "it's")])
                return strictly(f'({{}} == "{text}")', text.__eq__, cell_of(column))
            case "null":
                cell = cell_of(self.pick("ghxq"))
                return Expression(f"({cell.text} == null)", lambda env: cell.run(env) is None)
            case "member":
                return self.member()
            case "not":
                return strictly("(not {})", operator.not_, self.truth(names, inner))
            case "connect":
                word, sides = self.pick(["and", "or"]), [self.truth(names, inner) for _ in "ab"]
                return Expression(
                    f"({sides[0].text} {word} {sides[1].text})",
                    lambda env: connected(word == "or", [side.run(env) for side in sides]),
                )
            case form:
                word, binder = self.pick(["every", "some"]), "r" if form == "rows" else f"g{depth}"
                source = self.table(names, inner) if form == "rows" else self.groups(names, inner)
                body = self.truth({*names, binder}, inner)
                each = self.each(binder, source, body)
                return Expression(
                    f"({word} {binder} in {source.text} {{ {body.text} }})",
                    lambda env: quantified(word, each.run(env)),
                )

    def member(self):
        column, text, values = self.pick(
            [
                ("g", '["a", "b"]', lambda _: ["a", "b"]),
                ("id", "u.id", lambda env: [row["id"] for row in env["u"]]),
                ("h", "[s.h for s in t if s.p]", lambda env: [s["h"] for s in env["t"] if s["p"]]),
                ("x", "[s.x for s in t if s.p]", lambda env: [s["x"] for s in env["t"] if s["p"]]),
                ("x", "t.y", lambda env: [s["y"] for s in env["t"]]),
            ]
        )

        def run(env):
            needle = env["r"][column]
            found = [None if value is None else value == needle for value in values(env)]
            return None if needle is None else connected(True, found)

        return Expression(f"(r.{column} in {text})", run)

    def table(self, names, depth):
        name = self.pick(["t", *sorted(names - {"r"}), *sorted(names - {"r"})])
        table = Expression(name, lambda env: env[name])
        for _ in range(self.pick([0, 1, 1, 2]) if depth >= 0 else 0):
            table = self.filtered(table, self.truth({*names, "r"}, max(0, depth - 1)))
        return table

    def filtered(self, table, condition):
        def run(env):
            rows = table.run(env)
            verdicts = [condition.run({**env, "r": row}) for row in rows or ()]
            return None if rows is None or None in verdicts else list(itertools.compress(rows, verdicts))

        return Expression(f"[r for r in {table.text} if {condition.text}]", run)

    def groups(self, names, depth):
        columns, least = self.pick([["g"], ["h"], ["p"], ["g", "h"], ["g", "q"]]), self.pick([0, 0, 1, 2])

        def divide(rows):
            whole = [row for row in rows if all(row[column] is not None for column in columns)]
            others = sorted({tuple(row[c] for c in columns if c != "g") for row in whole})
            keys = [(g, *rest) for g in DECLARED for rest in (others if len(columns) > 1 else [()])]
            found = [
                [row for row in whole if tuple(row[column] for column in columns) == key]
                for key in (keys if "g" in columns else others)
            ]
            return [group for group in found if len(group) >= least]

        text = f"groups({{}}, {json.dumps(columns)})"
        return strictly(f"at_least({text}, {least})" if least else text, divide, self.table(names, depth - 1))


Rule = namedtuple("Rule", "kind groups lines")
ORDER = ["PASS", "WARN", "SUPPRESSED", "INSUFFICIENT_DATA", "FAIL", "ERROR"]
WHEN_FALSE = {"invariant": "ERROR", "coverage": "INSUFFICIENT_DATA", "threshold": "FAIL"}


@st.composite
def policies(draw):
    generator, rules = Generator(draw), []
    for _ in range(3):
        groups = generator.groups(set(), 1) if draw(st.booleans()) else None
        prefixes = draw(st.lists(st.sampled_from(["", "deny if ", "warn if ", "suppress if "]), max_size=2))
        lines = [(prefix, generator.truth({"g"} if groups else set(), 2)) for prefix in [*prefixes, ""]]
        rules.append(Rule(generator.pick(WHEN_FALSE), groups, lines))
    return rules, [generator.number(set(), 3) for _ in range(6)]


def policy_text(rules, numbers):
    lines = [HEADER]
    for at, rule in enumerate(rules):
        binder = f" for g in {rule.groups.text}" if rule.groups else ""
        lines += [f"{rule.kind} rule{at}{binder} {{", *(p + line.text for p, line in rule.lines), "}"]
    return "\n".join([*lines, *(f"output n{at} := text({each.text})" for at, each in enumerate(numbers))])


def statuses(rule, env):
    """One for each instance, and one more where there is nothing to judge."""
    when_unknown = "ERROR" if rule.kind == "invariant" else "INSUFFICIENT_DATA"

    def instance(env):
        found = ["PASS"]
        for prefix, line in rule.lines:
            value = line.run(env)
            if prefix == "warn if ":
                found.append("PASS" if value is False else "WARN")
            elif value is None:
                found.append(when_unknown)
            elif prefix == "suppress if ":
                if value:
                    return max([*found, "SUPPRESSED"], key=ORDER.index)
            elif value == (prefix == "deny if "):
                found.append(WHEN_FALSE[rule.kind])
        return max(found, key=ORDER.index)

    groups = rule.groups.run(env) if rule.groups else [None]
    if groups is None:
        return [when_unknown]
    found = [instance({**env, "g": group}) for group in groups]
    return found + ["INSUFFICIENT_DATA"] * all(status == "SUPPRESSED" for status in found)

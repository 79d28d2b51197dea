"""Evaluate a small policy on one table, through the whole engine."""

import fairpolicy
from tests.support import write

IMPORTS = "package probe\nimport std.metrics { selection_rate }\n"
ANY_ROWS = "coverage any_rows { count(t) > 0 }"


def policy_text(columns, rules=ANY_ROWS):
    return f"{IMPORTS}table t {{\n{columns}\n}}\n{rules}\n"


def decide(folder, data, columns, rules=ANY_ROWS, name="data.csv", **options):
    write(folder, {"probe.fair": policy_text(columns, rules)})
    if isinstance(data, str | bytes):
        data = write(folder, {name: data}) / name
    return fairpolicy.evaluate(folder / "probe.fair", inputs={"t": data}, **options)


def table_entry(result):
    return next(rule for rule in result.rules if rule.kind == "table")

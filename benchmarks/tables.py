"""Policies over one table."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks.data import MILLION, export, people
from benchmarks.timing import (
    Command,
    Cost,
    Row,
    fairpolicy,
    faster,
    larger,
    peak,
    python,
    run,
    side_by_side,
    slower,
)

PEERS = Path(__file__).with_name("peers.py")
COLUMNS = "row_id, sex, label, prediction"
TWO_RULES = """
threshold parity { gap(selection_rate(g) for g in cohorts) <= 100% }
threshold odds { equalized_odds(cohorts) <= 100% }
"""
EACH_GROUP = """
threshold each for g in cohorts {
    selection_rate(g) / selection_rate(largest(cohorts)) >= 0.1
}
"""


def evaluating(data: Path, name: str, rules: str = TWO_RULES, clauses: str = "") -> Command:
    (data.parent / f"{name}.fair").write_text(f"""package {name}
import std.metrics {{ equalized_odds, selection_rate }}
import std.stats {{ largest }}
table people {{
    {clauses}
    sex: text
    label: binary
    prediction: binary
}}
cohorts := groups(people, "sex")
{rules}""")
    return fairpolicy(data.parent, "eval", f"{name}.fair", "--input", f"people={data.name}")


def plain_csv(folder: Path) -> Path:
    return export(folder / "people.csv", f"SELECT {COLUMNS} FROM {people(MILLION)}")


def against_peers(folder: Path) -> Iterator[Row]:
    data = plain_csv(folder)
    ours, polars, fairlearn = side_by_side(
        evaluating(data, "two"),
        python(folder, str(PEERS), "polars_group_by", data.name),
        python(folder, str(PEERS), "fairlearn_two_metrics", data.name),
    )
    work = "parity and equalized odds, 1M rows"
    yield faster(work, ours, fairlearn, 30, "Fairlearn")
    yield slower(work, ours, polars, 2, "a bare Polars group-by")


def parity_suite(folder: Path) -> Iterator[Row]:
    data = export(folder / "suite.csv", f"SELECT {COLUMNS}, ethnicity, age_group FROM {people(MILLION)}")
    ours, fairlearn = side_by_side(
        fairpolicy(folder, "eval", "ci.parity", "--input", f"population={data.name}"),
        python(folder, str(PEERS), "fairlearn_suite", data.name),
    )
    work = "`ci.parity`, 1M rows, three attributes"
    yield faster(work, ours, fairlearn, 20, "Fairlearn")
    yield peak(work, ours, 500)


def hundred_million(folder: Path) -> Iterator[Row]:
    for name, suffix, options in (("CSV", "csv", "HEADER"), ("Parquet", "parquet", "FORMAT parquet")):
        small, large = (
            export(folder / f"{rows}.{suffix}", f"SELECT {COLUMNS} FROM {people(rows)}", options)
            for rows in (MILLION, 100 * MILLION)
        )
        one, hundred = side_by_side(evaluating(small, "two"), evaluating(large, "two"))
        work = f"parity and equalized odds, 100M rows of {name}"
        yield slower(work, hundred, one, 100, "1M rows")
        yield peak(work, hundred, 1000)


def untidy(folder: Path) -> Iterator[Row]:
    clean, messy = plain_csv(folder), folder / "untidy.csv"
    with clean.open() as lines, messy.open("w", encoding="cp1252", newline="") as out:
        out.write(f"Décisions exportées;;;;\r\n\r\n{next(lines).strip().upper().replace(',', ';')};\r\n")
        for number, line in enumerate(lines):
            key, sex, label, prediction = line.strip().split(",")
            spelling = (sex, sex.upper(), f" {sex.title()}\xa0")[number % 3]
            out.write(f"{key};{spelling};{label};{('no', 'Yes')[int(prediction)]};\r\n")
            out.write(";;;;\n" * (number % 1000 == 0))
    tolerant, strict, mended = side_by_side(
        evaluating(clean, "two"), evaluating(clean, "exact", clauses="strict"), evaluating(messy, "two")
    )
    yield slower("a clean file of 1M rows", tolerant, strict, 1.1, "reading it as `strict`")
    yield slower("an untidy file of 1M rows", mended, tolerant, 3, "a clean one")


def many_rules_and_columns(folder: Path) -> Iterator[Row]:
    unused = ", ".join(f"(i + {at}) % 1000 AS unused_{at}" for at in range(200))
    wide = export(folder / "wide.csv", f"SELECT {COLUMNS}, {unused} FROM {people(MILLION)}")
    data = export(folder / "incomes.csv", f"SELECT {COLUMNS}, income FROM {people(MILLION)}")

    def banded(count: int) -> Command:
        """Each rule asks the rows something of its own."""
        rules = "\n".join(
            f"threshold from_{least} {{\n"
            f"gap(selection_rate([r for r in g if r.income >= {least}]) for g in cohorts) <= 100%\n}}"
            for least in range(20_000, 20_000 + 400 * count, 400)
        )
        return evaluating(data, f"rules_{count}", rules, "income: number")

    limits = "".join(
        TWO_RULES.replace(" {", f"_{at} {{").replace("100%", f"{100 - at / 2}%") for at in range(100)
    )
    two, many, narrow, limited, broad = side_by_side(
        banded(2),
        banded(200),
        evaluating(plain_csv(folder), "two"),
        evaluating(plain_csv(folder), "limits", limits),
        evaluating(wide, "two"),
    )
    yield slower("200 rules, 1M rows, each with a filter of its own", many, two, 1.5, "2 rules")
    yield slower("200 rules, 1M rows, each with a limit of its own", limited, narrow, 1.5, "2 rules")
    yield larger("200 unused columns, 1M rows", broad, narrow, 1.5, "none")


def in_groups(folder: Path, count: int) -> Path:
    select = f"SELECT row_id, 'site ' || i % {count} AS sex, label, prediction FROM {people(MILLION)}"
    return export(folder / f"groups_{count}.csv", select)


def many_groups(folder: Path) -> Iterator[Row]:
    for work, name, rules in (("gaps", "two", TWO_RULES), ("each against a reference", "each", EACH_GROUP)):
        few, many = side_by_side(*(evaluating(in_groups(folder, n), name, rules) for n in (1_000, 10_000)))
        yield slower(f"10,000 groups, {work}", many, few, 10, "1,000 groups")


def reports(folder: Path) -> Iterator[Row]:
    data = in_groups(folder, 10_000)
    evaluating(data, "failing", EACH_GROUP.replace("0.1", "0.9"))
    _, printed = run(python(folder, str(PEERS), "rendering", "failing.fair", data.name))
    costs = {name: Cost(seconds, 0) for name, seconds in json.loads(printed).items()}
    evaluation = costs.pop("evaluation")
    slowest = max(costs, key=costs.__getitem__)
    work = f"rendering 10,000 instances in the slowest format ({slowest}), in one process"
    yield slower(work, costs[slowest], evaluation, 1, "their evaluation")

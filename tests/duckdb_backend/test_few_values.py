"""Columns with few values beside columns with many, on a synthetic applicant log. Python counts it too."""

import csv
import io
from collections import Counter
from datetime import date, timedelta
from random import Random

import duckdb
import pytest

import fairpolicy
from fairpolicy.backends.duckdb import parsing
from tests.evaluation.running import run
from tests.support import cli, write
from tests.tables.loading import loaded

TIDY = {"sex": ["F", "M"], "hispanic": ["Yes", "No", "No"], "status": ["Hired", "Rejected", "Withdrawn"]}
SPELLINGS = {
    "tidy": TIDY,
    "blank": TIDY | {"sex": ["F", "M", "M", ""]},
    "mixed case": TIDY | {"sex": ["F", "F", "f", "M"], "status": ["Hired", "HIRED", "Rejected", "withdrawn"]},
    "spaced": TIDY | {"hispanic": [" Yes", "No ", "No"]},
    "accented": TIDY | {"sex": ["É", "M"]},
}
# Some are forty on the day that they apply, and some on the day after.
BORN = [date(1986, 2, 20) + timedelta(days) for days in range(20)] + [date(1984, 2, 29), date(1960, 1, 1)]
APPLIED = [date(2026, 2, 25) + timedelta(days) for days in range(8)]
STEPS = {
    "where": ['status != "Withdrawn"'],
    "derive": {
        "age": "band(years_between(time(born), time(applied)), [40])",
        "race": 'if hispanic == "Yes" then "hispanic" else "other"',
        "selected": 'status == "Hired"',
    },
}


@pytest.fixture(autouse=True)
def small_sample(monkeypatch):
    monkeypatch.setattr(parsing, "_SAMPLE", 20)
    monkeypatch.setattr("fairpolicy.backends.duckdb.tallies._MOST_COMBINATIONS", 40)


def log(spellings):
    chance, columns = Random(1), {**spellings, "born": BORN, "applied": APPLIED}
    return [{name: chance.choice(values) for name, values in columns.items()} for _ in range(2_000)]


def as_csv(rows):
    writer = csv.DictWriter(text := io.StringIO(), list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def groups_of(row):
    born, applied = row["born"], row["applied"]
    years = applied.year - born.year - ((applied.month, applied.day) < (born.month, born.day))
    return {
        "sex": row["sex"].upper(),
        "race": "hispanic" if row["hispanic"].strip() == "Yes" else "other",
        "age": "under 40" if years < 40 else "40 and over",
    }


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_derived_columns_give_each_group_its_rows(tmp_path, spelling):
    rows = log(SPELLINGS[spelling])
    write(tmp_path, {"log.csv": as_csv(rows)})
    result = fairpolicy.evaluate(
        "us.eeoc",
        inputs={"applicants": tmp_path / "log.csv"},
        params={"attributes": ["sex", "race", "age"]},
        **STEPS,
    )
    for attribute, found in result.outputs["attributes"].items():
        counts = Counter((groups_of(row)[attribute], row["status"].lower()) for row in rows)
        assert {g["group"]: (g["count"], g["selected"]) for g in found["groups"]} == {
            name: (counts[name, "hired"] + counts[name, "rejected"], counts[name, "hired"])
            for name, _ in counts
            if name
        }
    assert any("#combinations" in query for query in result.queries)
    if spelling in ("tidy", "blank"):
        assert any('"#date 1"' in query for query in result.queries)


TABLE = """table t from "t.csv" {
    sex: optional text
    hispanic: binary
    status: text
    born: time
    applied: time
}
"""
HIRED = 'count(r for r in t if r.sex != null and r.sex == "f" and r.hispanic and r.status == "hired")'


def hired(rows):
    return sum(
        (row["sex"].lower(), row["hispanic"].strip(), row["status"].lower()) == ("f", "Yes", "hired")
        for row in rows
    )


@pytest.mark.parametrize("spelling", ["tidy", "blank", "mixed case", "spaced"])
def test_a_count_by_such_columns_reads_only_their_combinations(spelling):
    rows = log(SPELLINGS[spelling])
    result = run(f"{TABLE}output n := {HIRED}\ninvariant i {{ true }}", {"t.csv": as_csv(rows)})
    assert result.outputs["n"] == hired(rows)
    assert any('FROM "t#few"' in query for query in result.queries)


def test_the_script_for_people_reads_the_table_itself(tmp_path):
    rows = log(TIDY)
    write(tmp_path, {"p.fair": f"package p\n{TABLE}threshold r {{ {HIRED} > 0 }}", "t.csv": as_csv(rows)})
    script = cli("sql", "p.fair", cwd=tmp_path).out.replace("'t.csv'", f"'{tmp_path}/t.csv'")
    assert 'FROM "t#few"' not in script
    assert hired(rows) in duckdb.connect().execute(script).fetchone()


def test_a_table_of_counts_keeps_its_weights():
    rows = [row | {"n": at % 3} for at, row in enumerate(log(TIDY))]
    table = TABLE.replace("}", "repeat n\n}")
    result = run(f"{table}output n := {HIRED}\ninvariant i {{ true }}", {"t.csv": as_csv(rows)})
    assert result.outputs["n"] == hired([row for row in rows for _ in range(row["n"])])


@pytest.mark.parametrize(("later_values", "few"), [(2, {"g", "h"}), (400, set())])
def test_columns_that_have_few_values_only_at_the_start_are_not_combined(later_values, few):
    text = "g,h,x\n" + "".join(f"a,{'b' if n < 20 else n % later_values},{n}\n" for n in range(400))
    with loaded(text, "g h x:number") as (_, table):
        assert table.few_valued == few

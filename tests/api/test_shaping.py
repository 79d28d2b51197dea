"""--derive, --where, --key and --per, on synthetic rows whose counts are worked out by hand."""

import json
import shlex
import zipfile

import pandas as pd
import pytest

import fairpolicy
from tests.support import cli, write

# Drivers: 1/10 of the women and 8/10 of the men. The store: 5/10 of each. No job: 1/2 of each.
COUNTS = {"driver": (1, 8, 10), "store": (5, 5, 10), "": (1, 1, 2)}
DATA = "Job title,sex,status,n\n" + "".join(
    f"{job},{sex},Hired,{hired}\n{job},{sex},Rejected,{size - hired}\n"
    for job, (women, men, size) in COUNTS.items()
    for sex, hired in (("f", women), ("m", men))
)
OWN = """package own
param count: optional text := "n"
param decision: text := "selected"
param separator: optional text
table people{source} {{
    sex: text
    prediction: binary from decision
    repeat weight from count when count != null
    separator separator when separator != null
    {clause}
}}
rate(g: table) := count(r for r in g if r.prediction) / count(g)
everyone() := count(people)
threshold level {{ gap(rate(g) for g in groups(people, "sex")) <= 5% }}
output hired := {{name(g): [count(r for r in g if r.prediction), count(g)] for g in groups(people, "sex")}}
"""
HIRED = ("--derive", 'selected=status == "Hired"')
STORE = ("--where", 'row["Job title"] != null and row["Job title"] == "store"')
PER_JOB = ("--per", "Job title")


@pytest.fixture
def folder(tmp_path):
    return write(tmp_path, {"d.csv": DATA, "own.fair": OWN.format(source="", clause="")})


def run(folder, *options, command="eval"):
    return cli(command, "own.fair", "--input", "people=d.csv", *options, cwd=folder)


def hired(folder, *options):
    done = run(folder, *options, "--format", "json")
    assert done.code in (0, 1), done.text
    return done.json["outputs"]["hired"]


def test_a_filter_counts_people_and_not_records(folder):
    result = run(folder, *HIRED, *STORE, "--format", "json").json
    assert (result["outcome"], result["outputs"]["hired"]) == ("PASS", {"f": [5, 10], "m": [5, 10]})
    assert [(each["before"], each["after"]) for each in result["views"][0]["filters"]] == [(44, 20)]


def test_a_filter_that_is_unknown_for_a_blank_blocks(folder):
    assert run(folder, *HIRED, "--where", 'row["Job title"] == "store"').code == 3


def test_blanks_are_a_segment(folder):
    assert hired(folder, *HIRED, *PER_JOB) == {
        job or "(blank)": {"f": [women, size], "m": [men, size]} for job, (women, men, size) in COUNTS.items()
    }


@pytest.mark.parametrize(
    ("expression", "names"),
    [
        ('row["Job title"] == "store"', ["(blank)", "false", "true"]),
        (
            'if row["Job title"] == null then null else if row["Job title"] == "store" then 1 else 2',
            ["(blank) / 0", "kind / 1", "kind / 2"],
        ),
    ],
)
def test_a_segment_may_be_derived_and_need_not_be_text(folder, expression, names):
    assert sorted(hired(folder, *HIRED, "--derive", f"kind={expression}", "--per", "kind")) == names


def test_smaller_segments_are_listed_and_cannot_all_be_suppressed(folder):
    result = run(folder, *HIRED, *PER_JOB, "--min-segment", "5", "--format", "json").json
    assert [(each["group"], each["rows"]) for each in result["suppressed"]] == [("(blank)", 4)]
    assert run(folder, *HIRED, *PER_JOB, "--min-segment", "21").code == 3


def test_a_rank_counts_people_after_the_filters_on_the_file(folder):
    write(folder, {"d.csv": "sex,score,left,n\nm,9,yes,5\nm,8,no,2\nf,7,no,1\nf,6,no,4\nm,5,no,3\n"})
    top = ("--derive", "selected=rank(number(score)) <= 3", "--where", 'left == "no"')
    assert hired(folder, *top) == {"f": [1, 5], "m": [2, 5]}


def test_an_option_may_read_or_derive_the_count(folder):
    assert hired(folder, *HIRED, "--where", "number(n) >= 5") == {"f": [5, 19], "m": [13, 18]}
    assert hired(folder, *HIRED, "--derive", "n=2 * number(n)") == {"f": [14, 44], "m": [28, 44]}


def test_a_derived_column_replaces_the_files_however_the_policy_spells_it(folder):
    swapped = ("--derive", 'SEX=if SEX == "f" then "m" else "f"')
    assert hired(folder, *HIRED, *swapped) == {"f": [14, 22], "m": [7, 22]}


def test_settings_reach_the_file_and_headers_stay_text(folder):
    header = 'x" } threshold y { true } # \\ {z} é'
    write(folder, {"d.csv": f"sex:{header}:in\nf:1:a\nm:1:a\nm:0:b\n"})
    settings = ("--set", "count=null", "--set", "separator=:", "--set", f"decision={header}")
    assert hired(folder, *settings, "--where", 'row["in"] == "a"') == {"f": [1, 1], "m": [1, 1]}


def test_a_key_may_have_several_columns(folder):
    write(folder, {"d.csv": "Applicant ID,job,sex,selected\n1,a,f,1\n1,b,f,1\n2,a,m,1\n"})
    codes = [
        run(folder, "--set", "count=null", "--key", key).code for key in ("Applicant ID", "Applicant ID,job")
    ]
    assert codes == [3, 0]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (("--where", 'sex = "f"'), "--where:1:5"),
        (("--where", "sex =="), "--where:1:5"),
        (("--where", "(sex == null"), "--where:1:"),
        (("--where", "sex > 3"), "--where:1:1"),
        (("--where", "sex > 3"), "Read one as a number with `number(...)`"),
        (("--where", "sex"), "--where:1:1"),
        (("--derive", "sex=numbr(sex)"), "--derive sex:1:1: error: there is no function numbr"),
        (("--where", "true }\nview other of people { where true"), "--where takes one expression"),
        (("--where", "true\nsex := null"), "--where takes one expression"),
        (("--where", "false when false"), "--where takes one expression"),
        (("--where", "everyone() > 0"), "--where:1:1: error: shaped_people depends on itself"),
        (("--where", " "), "--where is empty"),
        (("--where", 'sex == "\x1b"'), "cannot be printed"),
        (("--where", "row[sex] == 1"), "write the header out"),
        (("--where", 'person.sex == "f"'), 'row["person.sex"]'),
        (("--derive", "a b=1"), "cannot name a column"),
        (("--derive", 'gender="f"'), "--derive gender makes a column that nothing reads"),
        (("--derive", "sex=Sex"), "Spell it one way"),
        (("--per", ""), "--per"),
        (("--key", "a,,b"), "has an empty name"),
        (("--min-segment", "5"), "Add --per"),
        (("--per", "sex", "--min-segment", "0"), "whole number from 1"),
        (("--input", "raw_people=d.csv"), "the policy has no input"),
        (("--policy-key", "k.pub"), "Leave out --derive"),
        (("--print-policy", "--out", "r.json"), "evaluates nothing"),
    ],
)
def test_a_mistake_is_told_in_terms_of_its_option(folder, options, said):
    done = run(folder, *HIRED, *options)
    assert (done.code, done.out) == (2, "") and said in done.err, done.text
    assert "shaped.fair" not in done.err


def test_a_column_that_the_file_lacks_is_traced_to_its_option(folder):
    done = run(folder, *HIRED, "--where", "status == Hired")
    assert done.code == 4 and "--where reads Hired as a column" in done.err, done.text


@pytest.mark.parametrize(
    ("source", "clause", "said"),
    [
        (' from "d.csv"', "", "names its file"),
        ("", f'sha256 "{"0" * 64}"', "`sha256` binds its bytes"),
        ("", 'signed_by "k.pub"', "`signed_by` binds its bytes"),
        ("", "}\ntable more {\nx: text", "only table"),
    ],
)
def test_a_table_that_the_policy_binds_is_not_shaped(folder, source, clause, said):
    write(folder, {"own.fair": OWN.format(source=source, clause=clause)})
    done = run(folder, *HIRED)
    assert done.code == 2 and said in done.err, done.text


def test_the_named_file_runs_though_another_beside_it_has_its_package(folder):
    write(folder, {"older.fair": OWN.format(source="", clause="").replace("5%", "100%")})
    assert run(folder, *HIRED).code == 1


def test_the_printed_policy_is_formatted_and_gives_the_same_result(folder):
    options = (*HIRED, *STORE, *PER_JOB, "--min-segment", "5", "--set", "count=n")
    common = ("--format", "json", "--now", "2027-01-01T00:00:00Z")
    printed, direct = run(folder, *options, "--print-policy"), run(folder, *options, *common).json
    write(folder, {"shaped.fair": printed.out})
    assert cli("fmt", "--check", "shaped.fair", cwd=folder).code == 0
    saved = cli(*shlex.split(printed.err.partition("run: fairpolicy")[2]), *common, cwd=folder).json
    assert direct["policy"].pop("generated") == printed.out
    assert saved["policy"].pop("generated") is None
    assert saved == direct


def test_a_shaped_run_replays_and_is_admitted_only_as_what_it_was(folder):
    assert cli("keygen", "k", cwd=folder).code == 0
    assert run(folder, *HIRED, *STORE, "--out", "r.json", "--sign-key", "k.key").code == 0
    (folder / "d.csv").rename(folder / "moved.csv")
    assert cli("pack", "r.json", "--out", "p.zip", "--input", "people=moved.csv", cwd=folder).code == 0
    assert cli("replay", "p.zip", "--key", "k.pub", cwd=folder).out.startswith("CONFIRMED")
    refused = cli("admit", "p.zip", "--key", "k.pub", "--policy", "own.fair", cwd=folder)
    assert refused.code == 4 and "--print-policy" in refused.out
    write(folder, {"shaped.fair": zipfile.ZipFile(folder / "p.zip").read("policy/shaped.fair")})
    assert cli("admit", "p.zip", "--key", "k.pub", "--policy", "shaped.fair", cwd=folder).code == 0

    result = json.loads((folder / "r.json").read_text())
    result["policy"]["generated"] = result["policy"]["generated"].replace("store", "driver")
    write(folder, {"r.json": json.dumps(result)})
    assert "shows another policy" in cli("pack", "r.json", "--out", "p.zip", cwd=folder).err


def test_sql_holds_the_filter(folder):
    done = run(folder, *HIRED, *STORE, command="sql")
    assert done.code == 0 and "'store'" in done.out, done.text


def test_python_takes_the_same_steps_on_a_frame(folder):
    result = fairpolicy.evaluate(
        folder / "own.fair",
        inputs={"people": pd.read_csv(folder / "d.csv")},
        derive={"selected": 'status == "Hired"'},
        per=["Job title"],
        min_segment=5,
    )
    assert result.outputs["hired"] == {
        "driver": {"f": [1, 10], "m": [8, 10]},
        "store": {"f": [5, 10], "m": [5, 10]},
    }
    with pytest.raises(fairpolicy.UsageError, match="takes text"):
        fairpolicy.evaluate(folder / "own.fair", where=True)


def test_a_baseline_is_recorded_from_the_shaped_rows_and_read_back(folder):
    rows = "".join(f"{site},{sex},{y},{y},40\n" for site in "ab" for sex in "fm" for y in (0, 1))
    write(folder, {"d.csv": "site,sex,label,score,n\n" + rows})
    usual = ("ci.parity", "--input", "population=d.csv", "--set", "attributes=sex", "--set", "count=n")
    usual += ("--derive", "prediction=number(score) >= 0.5", "--where", 'site == "a"')
    assert cli("baseline", *usual, "--out", "b.json", cwd=folder).code == 0
    assert json.loads((folder / "b.json").read_text())["values"]["test_set"] == {"rows": 160, "positives": 80}
    assert cli("eval", *usual, "--input", "baseline=b.json", cwd=folder).code == 0

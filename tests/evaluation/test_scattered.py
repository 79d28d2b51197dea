"""A group that every segment suppresses. The rows are synthetic, and that group is never selected."""

import pytest

from tests.support import cli, write

EEOC = ("eval", "us.eeoc", "--set", "attributes=race", "--input", "applicants=d.csv", "--per", "job")
POLICY = """package p
table t from "d.csv" {
    job: text
    race: text
    selected: binary
}
include us.eeoc as each for job in groups(t, "job") {
    applicants := job
    attributes := ["race"]
}
include us.eeoc as whole {
    applicants := t
    attributes := ["race"]
}
"""


def log(thin, selected=(0,)):
    """`thin` has the third group's rows in each job. The policy judges a group of five."""
    lines = ["job,race,selected"]
    for job, rows in enumerate(thin):
        lines += [f"j{job},{race},{yes}" for race in "ab" for yes in (0, 1) * 15]
        lines += [f"j{job},c,{selected[at % len(selected)]}" for at in range(rows)]
    return {"d.csv": "\n".join(lines) + "\n"}


@pytest.mark.parametrize("flags", [(), ("--redact",)])
def test_a_group_that_no_segment_judges_is_no_pass(tmp_path, flags):
    run = cli(*EEOC, *flags, cwd=write(tmp_path, log([4] * 7 + [2])))
    assert run.code == 3 and "c (30) would be large enough to judge" in " ".join(run.out.split())


def test_a_handful_of_rows_is_only_suppressed(tmp_path):
    assert cli(*EEOC, cwd=write(tmp_path, log([4] * 7 + [1]))).code == 0


def test_a_group_that_one_segment_judges_has_not_vanished(tmp_path):
    assert cli(*EEOC, cwd=write(tmp_path, log([4] * 7 + [6], (0, 1)))).code == 0


def test_a_group_that_is_too_small_even_undivided_is_only_suppressed(tmp_path):
    assert cli(*EEOC, "--set", "min_group_size=30", cwd=write(tmp_path, log([4] * 7))).code == 0
    rows = {"d.csv": log([4] * 8)["d.csv"] + "".join(log([0] * 8)["d.csv"].splitlines(True)[1:])}
    assert cli(*EEOC, "--set", "min_group_size=33", cwd=write(tmp_path, rows)).code == 0


@pytest.mark.parametrize(("selected", "code"), [((0, 1), 0), ((0,), 1)])
def test_including_the_policy_for_all_the_rows_judges_it(tmp_path, selected, code):
    write(tmp_path, log([4] * 8, selected) | {"p.fair": POLICY})
    assert cli("eval", "p.fair", cwd=tmp_path).code == code


def with_small_jobs(in_large, in_small, group="c"):
    """One job of 60 rows or more, and a job of under 30 for each of `in_small`."""
    lines = ["job,race,selected", *(f"large,{race},{yes}" for race in "ab" for yes in (0, 1) * 15)]
    lines += [f"large,{group},{at % 2}" for at in range(in_large)]
    for job, rows in enumerate(in_small):
        lines += [f"j{job},{group},0"] * rows + [f"j{job},a,1"] * 12
    return {"d.csv": "\n".join(lines) + "\n"}


@pytest.mark.parametrize("flags", [(), ("--redact",)])
@pytest.mark.parametrize(("in_large", "in_small"), [(0, [10, 10, 10]), (4, [13, 13])])
def test_suppressed_segments_cannot_hide_a_group(tmp_path, in_large, in_small, flags):
    run = cli(*EEOC, "--min-segment", "30", *flags, cwd=write(tmp_path, with_small_jobs(in_large, in_small)))
    assert run.code == 3 and "c (30) would be large enough to judge" in " ".join(run.out.split())


@pytest.mark.parametrize(
    "rows",
    [
        pytest.param(with_small_jobs(0, [10, 10, 9]), id="a handful"),
        pytest.param(with_small_jobs(6, [10, 10, 10]), id="judged in the large job"),
        pytest.param(with_small_jobs(1, [10, 10, 10], "Declined"), id="a non-answer"),
    ],
)
def test_suppressed_segments_that_hide_no_group_pass(tmp_path, rows):
    assert cli(*EEOC, "--min-segment", "30", cwd=write(tmp_path, rows)).code == 0


ANY_SIZE = {
    "groups": 'threshold level { gap(rate(g) for g in groups(t, "race")) <= 20% }',
    "binder": 'threshold level for g in groups(t, "race") { rate(g) >= 40% }',
    "beside at_least": 'threshold level { count(at_least(groups(t, "selected"), 5)) > 0\n'
    'gap(rate(g) for g in groups(t, "race")) <= 20% }',
    "within groups": 'view v of t { site := "one" }\n'
    'threshold level for s in groups(v, "site") { gap(rate(g) for g in groups(s, "race")) <= 20% }',
    "view": "view races of t by race { share := rate(rows) }\nthreshold level { gap(races.share) <= 20% }",
}
OWN = """package own
table t { race: text
    selected: binary }
rate(g: table) := count(r for r in g if r.selected) / count(g)
"""


@pytest.mark.parametrize("rule", ANY_SIZE)
@pytest.mark.parametrize(("small_jobs", "in_large", "code"), [(8, 0, 3), (7, 0, 0), (8, 2, 0)])
def test_a_rule_with_no_least_size_cannot_lose_a_group_either(tmp_path, rule, small_jobs, in_large, code):
    rows = log([in_large, 0], (0, 1))["d.csv"] + "".join(f"s{job},c,0\n" * 4 for job in range(small_jobs))
    write(tmp_path, {"d.csv": rows, "own.fair": OWN + ANY_SIZE[rule]})
    options = ("eval", "own.fair", "--input", "t=d.csv")
    assert cli(*options, cwd=tmp_path).code == 1
    run = cli(*options, "--per", "job", "--min-segment", "30", cwd=tmp_path)
    assert run.code == code
    assert ("c (32) would be large enough to judge" in " ".join(run.out.split())) == bool(code)


COUNTS = "job,sex,hired,n\n" + "A,m,5,10\nA,f,5,10\n" * 20 + "B,m,900,1000\nB,f,100,1000\n"
COUNTED = """package own
table export from "d.csv" {{ job: text
    sex: text
    hired: number
    {} }}
include us.eeoc for job in at_least(groups(export, "job"), 30) {{ applicants := job
    attributes := ["sex"], count := "n", positive_count := "hired" }}
"""


def test_a_segment_of_few_records_and_many_people_is_not_suppressed_as_small(tmp_path):
    run = cli("eval", "p.fair", cwd=write(tmp_path, {"d.csv": COUNTS, "p.fair": COUNTED.format("n: number")}))
    assert run.code == 3 and "B (2000) would be large" in " ".join(run.out.replace(",", "").split())
    assert cli("eval", "p.fair", cwd=write(tmp_path, {"p.fair": COUNTED.format("repeat n")})).code == 1


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (("--per", "job", "--min-segment", "30"), "--min-segment would count records"),
        (("--where", "rank(number(hired)) <= 30"), "rank() would count records"),
    ],
)
def test_a_derived_count_is_refused_where_people_must_be_counted(tmp_path, options, said):
    settings = ("--set", "attributes=sex", "--set", "count=m", "--set", "positive_count=hired")
    command = ("eval", "us.eeoc", "--input", "applicants=d.csv", *settings, "--derive", "m=number(n)")
    run = cli(*command, *options, cwd=write(tmp_path, {"d.csv": COUNTS}))
    assert run.code == 2 and said in run.err
    assert cli(*command, "--per", "job", cwd=tmp_path).code == 1

import json
import shutil
from fractions import Fraction

import pytest

from tests.support import CHECKOUT, cli, write

EXAMPLE = CHECKOUT / "examples/ci_parity"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("current.csv", "candidate.csv"):
        shutil.copy(EXAMPLE / name, tmp_path)
    return tmp_path


def record(*more, data="current.csv", out="baseline.json"):
    return cli("baseline", *more, "--input", f"population={data}", "--set", "count=people", "--out", out)


def judge(*more, data="current.csv", baseline="baseline.json"):
    supplied = ("--input", f"baseline={baseline}") if baseline else ()
    return cli(
        "eval", "ci.parity", "--input", f"population={data}", "--set", "count=people", *supplied, *more
    )


def test_only_a_baseline_catches_the_candidate():
    unguarded = judge(data="candidate.csv", baseline=None)
    assert unguarded.code == 0 and "did not run" in " ".join(unguarded.out.split())
    assert record().code == 0
    guarded = judge("--format", "json", data="candidate.csv")
    failed = [(rule["name"], rule["instance"]) for rule in guarded.json["rules"] if rule["status"] == "FAIL"]
    assert (guarded.code, failed) == (1, [("no_regression", {"attribute": "age_group"})])


def test_recorded_values_are_exact(folder):
    record()
    values = json.loads((folder / "baseline.json").read_text())["values"]
    # Women's true positives are 317 of 367, and men's 316 of 360.
    assert Fraction(values["attributes"]["sex"]["true_positive_gap"]) == Fraction(316, 360) - Fraction(
        317, 367
    )
    assert judge("--set", "max_regression=0").code == 0


def test_a_signature_can_be_required(folder):
    cli("keygen", "owner")
    required = ("--set", "baseline_key=owner.pub")
    assert judge(*required, baseline=None).code == 2
    assert record("--sign-key", "owner.key").code == 0
    assert judge(*required).code == 0
    path = folder / "baseline.json"
    path.write_text(path.read_text().replace('"selection_gap": "0"', '"selection_gap": "1"') + " ")
    assert judge(*required).code == 4
    assert record().code == 0 and not (folder / "baseline.sig").exists()
    assert judge(*required).code == 4


def test_a_policy_that_requires_a_baseline_can_record_its_first(folder):
    cli("keygen", "owner")
    write(folder, {"team.fair": 'package team\ninclude ci.parity { baseline_key := "owner.pub" }\n'})
    assert record("team.fair", "--sign-key", "owner.key").code == 0
    assert judge("--set", "baseline_key=owner.pub").code == 0


def test_a_failing_model_is_recorded_with_a_word():
    run = record("--set", "min_f1=0.99")
    assert run.code == 0 and "fails group_performance" in run.out and run.err == ""


@pytest.mark.parametrize(("setting", "code"), [("min_group_size=5000", 3), ("attributes=height", 4)])
def test_doubtful_values_leave_the_earlier_baseline(folder, setting, code):
    record()
    earlier = (folder / "baseline.json").read_bytes()
    run = record("--set", "min_f1=0.99", "--set", setting)
    assert run.code == code and "not recorded" in run.err
    assert (folder / "baseline.json").read_bytes() == earlier


@pytest.mark.parametrize("out", ["current.csv", "candidate.csv", "."])
def test_nothing_else_is_overwritten(folder, out):
    assert record(out=out).code == 2
    assert all((folder / name).read_text().startswith("sex,") for name in ("current.csv", "candidate.csv"))


def test_a_policy_with_nothing_to_record():
    run = record("us.eeoc")
    assert run.code == 2 and "output baseline" in run.err


def test_a_fixed_clock_is_never_signed():
    cli("keygen", "owner")
    assert record("--sign-key", "owner.key", "--now", "2026-01-01T00:00:00Z").code == 2


@pytest.mark.parametrize("content", ["{}", "[", '{"schema_version": "fairpolicy.baseline.v9"}'])
def test_a_file_that_is_no_baseline_is_an_error(folder, content):
    write(folder, {"baseline.json": content})
    assert judge().code == 4


def test_the_first_format_still_opens(folder):
    """Never record this fixture again: users keep such files in their repositories."""
    shutil.copytree(CHECKOUT / "tests/fixtures/baseline.v1", folder, dirs_exist_ok=True)
    required = ("--set", "baseline_key=owner.pub")
    assert (judge(*required).code, judge(*required, data="candidate.csv").code) == (0, 1)


def test_a_group_that_left_the_data_blocks(folder):
    record()
    rows = (folder / "current.csv").read_text().splitlines(keepends=True)
    write(folder, {"fewer.csv": "".join(row for row in rows if ",black," not in row)})
    run = judge(data="fewer.csv")
    assert run.code == 3 and "now missing or too small: black" in run.out
    assert record("--input", "baseline=baseline.json", data="fewer.csv").code == 0
    assert judge(data="fewer.csv").code == 0


def test_warnings_about_the_values_are_shown():
    run = record("--set", "max_gap=1")
    assert run.code == 0 and "nothing can fail" in " ".join(run.err.split())


def test_a_misspelt_parameter_records_nothing(folder):
    run = record("--set", "max_gapp=1%")
    assert run.code == 2 and "max_gap" in run.err and not (folder / "baseline.json").exists()


def test_a_policy_of_ones_own_records_and_reads_back(folder):
    policy = """package own
table t from "t.csv" { ok: binary }
document baseline from "own.json" { schema "own.schema.json" }
passed := count(r for r in t if r.ok)
threshold no_worse { passed >= baseline.values }
output baseline := passed
"""
    schema = {"type": "object", "required": ["values"], "properties": {"values": {"type": "integer"}}}
    write(folder, {"own.fair": policy, "own.schema.json": json.dumps(schema), "t.csv": "ok\n1\n1\n"})
    assert cli("baseline", "own.fair", "--out", "own.json").code == 0
    assert cli("eval", "own.fair").code == 0
    write(folder, {"t.csv": "ok\n1\n0\n"})
    assert cli("eval", "own.fair").code == 1


def test_a_baseline_that_a_formatter_rewrote_opens_and_can_be_replaced(folder):
    record()
    fields = json.loads((folder / "baseline.json").read_text())
    write(folder, {"baseline.json": json.dumps(fields, sort_keys=True, indent=8)})
    assert (judge().code, record().code) == (0, 0)

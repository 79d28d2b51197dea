import pytest

from fairpolicy.core.status import Status
from fairpolicy.result.serial import to_bytes
from tests.audit import world
from tests.report.samples import HOSTILE, full, parity, result
from tests.report.test_ci_formats import structure
from tests.support import cli, write


@pytest.fixture
def compare(tmp_path):
    def run(before, after, *options):
        write(tmp_path, {"a.json": to_bytes(before), "b.json": to_bytes(after)})
        done = cli("compare", "a.json", "b.json", *options, cwd=tmp_path)
        assert done.code == 0, done.text
        return done

    return run


def test_a_new_status_comes_with_how_each_value_moved(compare, original, tmp_path):
    worse = world.build(tmp_path / "worse", world.rows(women_approved=7))
    world.evaluate(worse)
    before, after = world.stored(original), world.stored(worse)
    lines = [" ".join(line.split()) for line in compare(before, after).out.splitlines()]
    assert lines[0] == "PASS -> FAIL" and "PASS -> FAIL parity" in lines
    assert any(
        line.startswith("50.0% (10/20) 35.0% (7/20) -15 pp") and line.endswith("female") for line in lines
    )
    assert "0.5000 0.3500 -0.15 approval.female" in lines
    assert any(line.endswith("evidence applicants") for line in lines)
    [rule] = compare(before, after, "--format", "json").json["rules"]
    assert [
        (each["before"]["value"], each["after"]["value"], each["change"]) for each in rule["values"][:1]
    ] == [("1/10", "1/4", "3/20")]


def test_equal_results_say_so(compare):
    assert "No status or value differs in 11 checks." in compare(full(), full()).out


def test_instances_are_matched_by_name_and_not_by_position(compare):
    before = result(parity("age"), parity("sex"), parity("gone"))
    after = result(parity("new"), parity("sex"), parity("age", status=Status.PASS))
    changed = compare(before, after, "--format", "json").json["rules"]
    assert [(rule["instance"]["attribute"], rule["before"], rule["after"]) for rule in changed] == [
        ("new", None, "FAIL"),
        ("age", "FAIL", "PASS"),
        ("gone", "FAIL", None),
    ]


def test_rows_of_an_output_are_matched_by_their_names(compare):
    rows = [{"category": name, "rate": 0.5} for name in "abc"]
    before, after = (result(parity(), outputs={"t": table}) for table in (rows[1:], rows))
    moved = compare(before, after, "--format", "json").json["outputs"]
    assert [each["name"] for each in moved] == ["t[a].category", "t[a].rate"]


def test_a_move_too_small_to_round_is_still_visible(compare):
    before, after = (result(parity(), outputs={"x": value}) for value in (0.5, 0.5000001))
    assert "0.5 0.5000001 +0.0000001 x" in " ".join(compare(before, after).out.split())


def test_names_stay_text(compare):
    hostile = full(" ".join(HOSTILE))
    assert "\x1b" not in compare(full(), hostile).out
    made = set(structure(compare(full(), hostile, "--format", "markdown").out))
    assert made == set(structure(compare(full(), full("other"), "--format", "markdown").out))

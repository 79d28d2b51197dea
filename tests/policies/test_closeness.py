"""How close a verdict was, checked by making the change that the margin names."""

from fractions import Fraction

import pytest

import fairpolicy
from tests.support import write


@pytest.fixture
def run(tmp_path):
    def run(policy, table, cells, **params):
        rows = [f"{sex},a,{side},{n}\n" for sex, k, size in cells for side, n in ((1, k), (0, size - k))]
        write(tmp_path, {"data.csv": "sex,race,selected,n\n" + "".join(rows)})
        inputs = {table: tmp_path / "data.csv"}
        return fairpolicy.evaluate(policy, inputs=inputs, params={"count": "n", **params})

    return run


def margins(result, rule, group):
    entry = next(e for e in result.rules if e.name == rule and e.instance["g"] == group)
    found = [(line.text.split()[0], each.margin) for line in entry.lines for each in line.comparisons]
    return {name: margin for name, margin in found if margin}


def eeoc(run, *cells):
    return run("us.eeoc", "applicants", cells, attributes="sex", require_significance=False)


def test_one_more_selection_moves_nycs_ratio(run):
    result = eeoc(run, ("men", 215, 412), ("women", 7, 17))
    margin = margins(result, "four_fifths", "women")["breach"]
    assert (result.outcome, margin.group, margin.change) == ("FAIL", "women", 1)
    assert Fraction(margin.value) == Fraction(8, 17) / Fraction(215, 412)
    assert "0.902" in margin.message
    assert eeoc(run, ("men", 215, 412), ("women", 8, 17)).outcome == "PASS"


@pytest.mark.parametrize("cell", ["", "Unknown"])
@pytest.mark.parametrize(("people", "could"), [(2, False), (40, True)])
def test_whether_people_of_unknown_group_could_turn_it(run, cell, people, could):
    result = eeoc(run, ("men", 60, 100), ("women", 40, 100), (cell, 0, people))
    margin = margins(result, "four_fifths", "women")["breach"]
    assert (margin.change, margin.unknown_rows, margin.unknown_could_turn) == (8, people, could)


def test_the_screens_gap_turns_at_its_margin_and_not_before(run):
    def screen(approved):
        cells = ("men", 262, 356), ("women", approved, 85)
        return run("screen.declared", "decisions", cells, attributes="sex", prediction="selected", min_z=0)

    change = margins(screen(47), "no_disparity", "women")["wide_gap"].change
    assert (screen(47 + change - 1).outcome, screen(47 + change).outcome) == ("FAIL", "PASS")

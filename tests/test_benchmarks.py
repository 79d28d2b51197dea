"""The benchmark's data and commands stay valid. Nothing is timed here."""

import subprocess
import sys

import pytest

from benchmarks import gate, tables, timing
from benchmarks.data import export, people
from benchmarks.timing import fairpolicy, run
from tests.support import CHECKOUT


def test_the_command_starts():
    usage = subprocess.check_output([sys.executable, "-m", "benchmarks", "--help"], cwd=CHECKOUT, text=True)
    assert "ten_million" in usage


def test_its_faulty_release_fails_on_the_one_row_and_a_wrong_verdict_stops_it(tmp_path):
    root = gate.release(tmp_path, 400, wrong_row=7)
    assert "app-0000000007" in run(fairpolicy(root, "gate", code=3))[1]
    with pytest.raises(SystemExit, match="exited with 3"):
        run(fairpolicy(root, "gate"))


def test_its_policies_judge_its_table(tmp_path):
    data = export(tmp_path / "people.csv", f"SELECT {tables.COLUMNS} FROM {people(400)}")
    assert "400 rows" in run(tables.evaluating(data, "each", tables.TWO_RULES + tables.EACH_GROUP))[1]


def test_the_runs_of_a_quick_command_are_spread_among_those_of_a_slow_one(monkeypatch):
    order = []

    def pretend(command):
        order.append(command)
        return timing.Cost({"q": 3, "s": 10}[command], len(order)), ""

    monkeypatch.setattr(timing, "run", pretend)
    assert timing.side_by_side("q", "s") == [(3, 10), (10, 9)]
    assert "".join(order) == "qsqqsqqqsq"

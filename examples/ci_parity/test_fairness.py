from pathlib import Path

import pytest


@pytest.mark.fairness("ci.parity", count="people")
def test_current_model(fairness):
    fairness(Path(__file__).with_name("current.csv"))

"""The US policies on a column of statuses, with answers that name no group."""

import pytest

from tests.support import cli, write

# Synthetic. Women 30/100 and men 60/100, unless the withdrawals are taken for refusals.
EXPORT = """\
sex,race,status,people
female,a,Hired,30
female,a,Rejected,60
female,a,Failed test,10
male,b,Hired,60
male,b,Rejected,40
male,b,Withdrawn,100
Prefer not to say,N/A,Hired,40
"""
SETTINGS = {
    "us.eeoc": ["--input=applicants=d.csv", "--set=prediction=status"],
    "us.fair_lending": [
        *("--input=applications=d.csv", "--set=prediction=status"),
        *("--set=attributes=sex", "--set=reference=male"),
    ],
    "us.nyc_ll144": ["--input=applicants=d.csv", "--set=selected=status"],
}


def ratios(found):
    if isinstance(found, dict) and "impact_ratio" in found:
        return {found["impact_ratio"]}
    parts = found.values() if isinstance(found, dict) else found if isinstance(found, list) else ()
    return set().union(*map(ratios, parts))


@pytest.mark.parametrize("policy", SETTINGS)
def test_statuses_and_declined_answers(policy, tmp_path):
    def run(*settings):
        given = [f"--set={each}" for each in ("count=people", "positive=hired", *settings)]
        folder = write(tmp_path, {"d.csv": EXPORT})
        return cli("eval", policy, *SETTINGS[policy], *given, "--format=json", cwd=folder)

    left_out = run("negative=rejected,failed test", "exclude=withdrawn")
    assert left_out.code == (0 if policy == "us.nyc_ll144" else 1), left_out.text
    assert left_out.json["outputs"]["excluded_rows"] == 100
    assert ratios(left_out.json["outputs"]) - {1} == {0.5}
    refused = run("negative=rejected,failed test,withdrawn")
    assert (refused.code, ratios(refused.json["outputs"])) == (0, {1})
    assert run("negative=rejected,failed test").code == 4
    assert run("exclude=withdrawn").code == 4
    assert run("negative=rejected,failed test,withdrawn", "exclude=withdrawn").code == 4
    assert run("negative=rejected,failed test,withdrawn,hired").code == 4


def test_settings_that_do_not_go_together(tmp_path):
    given = ("--input=applicants=d.csv", "--set=negative=rejected")
    run = cli("eval", "us.eeoc", *given, cwd=write(tmp_path, {"d.csv": EXPORT}))
    assert run.code == 4 and "set positive as well" in run.out
    run = cli("eval", "us.nyc_ll144", *given, "--set=score=people", cwd=tmp_path)
    assert run.code == 4 and "not with score" in run.out

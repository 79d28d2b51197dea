"""`fairpolicy test`."""

import pytest

from tests.support import cli, write

POLICY = """package credit
param most: number := 5%
document plan from "plan.json" { signed_by "owner.pub" }
table people {
    strict
    key id
    sex: one_of("female", "male")
    approved: binary
}
rate(g) := count(r for r in g if r.approved) / count(g)
coverage fresh { now() < time(plan.until) and sha256(plan) == "digest" }
coverage enough for g in groups(people, "sex") { count(g) >= 10 }
threshold parity needs enough { gap(rate(g) for g in groups(people, "sex")) <= most }
output rates := {name(g): rate(g) for g in groups(people, "sex")}
"""
SETTING = '''
    with plan as {"until": "2020-01-02T00:00:00Z"}
    with sha256(plan) as "digest"
    with now as "2020-01-01T00:00:00Z"
    with people as """
        sex,    approved, *
        female, 1,        5
        female, 0,        5
        male,   1,        6
        male,   0,        4
    """
'''


@pytest.fixture
def run_tests(tmp_path):
    def run(*bodies, flags=()):
        tests = "".join(f'test "case {at}" {{{body}\n}}\n' for at, body in enumerate(bodies))
        write(tmp_path, {"credit.fair": POLICY, "cases.fair": f"package credit_test\nimport credit\n{tests}"})
        return cli("test", *flags, cwd=tmp_path)

    return run


def test_every_kind_of_expectation_can_hold(run_tests):
    expectations = """
        expect people is PASS
        expect fresh is PASS
        expect enough when name(g) == "male" and count(g) == 10 is PASS
        expect parity is FAIL
        expect outcome is FAIL
        expect output.rates["male"] == 60%
    """
    done = run_tests(SETTING + expectations, SETTING + "with most as 10%\nexpect outcome is PASS")
    assert (done.code, done.out.splitlines()[-1]) == (0, "2 tests: 2 passed, 0 failed.")


@pytest.mark.parametrize(
    ("body", "said"),
    [
        (SETTING + "expect parity is PASS", "10.0% is above 5.0%"),
        (SETTING + "expect outcome is PASS", "outcome is FAIL"),
        (SETTING + "expect plan is ERROR", "plan is PASS"),
        (SETTING + 'expect enough when name(g) == "nobody" is PASS', "no instance of enough matches"),
        (SETTING + 'expect output.rates["male"] == 0.5', 'output.rates["male"] is 60.0%'),
        (SETTING + "expect 1 / 0 == 1", "this is unknown: a division by zero"),
        (SETTING + 'expect number("x") == 1', "cannot be evaluated"),
        (SETTING.replace("0,        4", "0,        3") + "expect enough is PASS", "9 is below 10"),
        (SETTING.replace("0,        4", "0,        3") + "expect parity is FAIL", "parity is BLOCKED"),
        (SETTING.replace("0,        4", "0,        x") + "expect parity is FAIL", "whole number under *"),
        (SETTING.replace("0,        4", "0") + "expect parity is FAIL", "row 4 of the table people has 2"),
        (SETTING.replace(",        4", ",9999999") + "expect parity is FAIL", "the limit in a test"),
        (SETTING.replace("01-01T00:00:00Z", "01-01") + "expect parity is FAIL", "not a time with a zone"),
        (SETTING + 'with now as "2020-01-01T00:00:00Z"\nexpect parity is FAIL', "given twice"),
        ("\nexpect outcome is ERROR", "Add `with people as ...`"),
    ],
)
def test_a_failure_says_why(run_tests, body, said):
    done = run_tests(body)
    assert done.code == 1
    assert said in " ".join(done.out.split())


def test_finding_no_tests_is_a_failure(run_tests):
    assert (run_tests().code, "No tests found" in run_tests().out) == (1, True)
    assert run_tests(SETTING + "expect parity is FAIL", flags=["--match", "other"]).code == 1


def test_naming_a_policy_runs_the_tests_beside_it(run_tests):
    assert "1 passed" in run_tests(SETTING + "expect parity is FAIL", flags=["credit.fair"]).out


def test_a_test_that_does_not_compile_is_bad_usage(run_tests):
    done = run_tests(SETTING + "expect parit is FAIL")
    assert (done.code, 'Did you mean "parity"' in done.err) == (2, True)


def test_coverage_lists_rules_that_were_not_seen_both_ways(run_tests):
    failing, passing = SETTING + "expect parity is FAIL", SETTING + "with most as 1\nexpect parity is PASS"
    assert run_tests(failing, flags=["--coverage"]).out.splitlines()[-3:] == [
        "  fresh (credit.fair:11): only seen passing",
        "  enough (credit.fair:12): only seen passing",
        "  parity (credit.fair:13): never seen passing",
    ]
    late = SETTING.replace("01-01", "01-03").replace(",        4", ",3") + "expect fresh is INSUFFICIENT_DATA"
    assert run_tests(failing, passing, flags=["--fail-on-uncovered"]).code == 1
    assert run_tests(failing, passing, late, flags=["--fail-on-uncovered"]).code == 0


def test_a_test_that_fails_covers_nothing(run_tests):
    run = run_tests(SETTING + "expect parity is PASS", flags=["--coverage"])
    assert "parity (credit.fair:13): never decided" in run.out

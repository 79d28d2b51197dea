import decimal
import math
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.multitest import multipletests

from fairpolicy.builtins.numerics import distributions
from fairpolicy.builtins.numerics.distributions import (
    chi_square_p,
    fisher_p,
    holm,
    normal_cdf,
    normal_quantile,
)
from fairpolicy.builtins.numerics.elementary import log2, sqrt

few = settings(max_examples=40)
positive = st.fractions(Fraction(1, 10**6), 10**9, max_denominator=10**6)
cells = st.integers(0, 60)


def close(expected, rel=1e-12):
    return pytest.approx(expected, rel=rel, abs=0)


@few
@given(positive)
def test_roots_and_logarithms(x):
    assert sqrt(x * x) == x
    assert abs(sqrt(x) ** 2 / x - 1) < 1e-28
    assert float(log2(x)) == pytest.approx(math.log2(x), abs=1e-13)


def test_exact_answers():
    assert [log2(x) for x in (1, 2, 1024, Fraction(1, 8))] == [0, 1, 10, -3]
    assert (sqrt(0), normal_cdf(0), normal_quantile(Fraction(1, 2))) == (0, Fraction(1, 2), 0)
    assert chi_square_p(0, 1) == chi_square_p(0, 4) == fisher_p(0, 0, 0, 0) == 1
    assert fisher_p(3, 1, 1, 3) == Fraction(34, 70)  # the lady tasting tea


def test_digits_do_not_depend_on_the_host_programs_context():
    with decimal.localcontext(prec=3, rounding=decimal.ROUND_UP, traps=[decimal.Inexact]):
        assert sqrt(2) == Fraction("1.41421356237309504880168872421")
        assert log2(10) == Fraction("3.32192809488736234787031942949")
        assert normal_cdf(1) == Fraction("0.841344746068542948585232545632")
        assert normal_quantile(Fraction("0.975")) == Fraction("1.95996398454005423552459443052")


@pytest.mark.parametrize("x", [-37, -20, "-8.001", -8, "-7.999", -3, "-0.001", "0.5", 2, 9])
def test_normal_cdf(x):
    assert float(normal_cdf(Fraction(x))) == close(stats.norm.cdf(float(x)))


@pytest.mark.parametrize("p", ["1e-290", "1e-16", "7e-16", "0.001", "0.3", "0.4999", "0.6", "0.995"])
def test_normal_quantile(p):
    assert float(normal_quantile(Fraction(p))) == close(stats.norm.ppf(float(p)))
    assert abs(normal_cdf(normal_quantile(Fraction(p))) / Fraction(p) - 1) < 1e-25


@few
@given(st.fractions(0, 400, max_denominator=1000), st.integers(1, 200))
def test_chi_square_p(statistic, degrees):
    assert float(chi_square_p(statistic, degrees)) == close(stats.chi2.sf(float(statistic), degrees))


def test_vanishing_probabilities_are_zero():
    assert normal_cdf(-(10**300)) == normal_cdf(-50) == chi_square_p(10**12, 3) == 0
    assert fisher_p(10**7, 0, 0, 10**7) == 0
    assert normal_cdf(10**300) == 1


@few
@given(cells, cells, cells, cells)
def test_fisher_on_small_tables(a, b, c, d):
    assert float(fisher_p(a, b, c, d)) == close(stats.fisher_exact([[a, b], [c, d]]).pvalue)


@settings(max_examples=150)
@given(cells, cells, cells, cells, st.booleans())
def test_the_walk_for_large_tables_agrees_with_the_exact_sum(a, b, c, d, tied):
    table = (a, b, b, a) if tied else (a, b, c, d)
    exact = fisher_p(*table)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(distributions, "EXACT_FISHER_ROWS", -1)
        assert abs(fisher_p(*table) / exact - 1) < 1e-28


@pytest.mark.parametrize(
    "table",
    [
        (500_900, 499_100, 499_100, 500_900),
        (700_000, 2_300_000, 235_000, 765_000),
        (3, 40, 900_000, 2_000_000),
    ],
)
def test_fisher_at_millions_of_rows(table):
    # scipy's own error grows with the table.
    assert float(fisher_p(*table)) == close(stats.fisher_exact([table[:2], table[2:]]).pvalue, rel=1e-8)


def test_holm():
    p_values = [Fraction(p) for p in ("0.04", "0.001", "0.6", "0.03", "0.03", "0.55", 0)]
    expected = multipletests([float(p) for p in p_values], method="holm")[1]
    assert [float(p) for p in holm(p_values)] == close(list(expected))
    assert holm([]) == []


@pytest.mark.parametrize(
    ("function", "arguments", "reason"),
    [
        (sqrt, [-1], "negative"),
        (log2, [0], "above 0"),
        (normal_quantile, [1], "below 1"),
        (chi_square_p, [-1, 1], "negative"),
        (chi_square_p, [1, Fraction(3, 2)], "whole number"),
        (chi_square_p, [1, 10**9], "whole number"),
        (fisher_p, [Fraction(1, 2), 1, 1, 1], "no weights"),
        (fisher_p, [-1, 1, 1, 1], "counts"),
        (fisher_p, [10**12] * 4, "at most"),
        (holm, [[2]], "from 0 to 1"),
    ],
)
def test_outside_the_domain(function, arguments, reason):
    with pytest.raises(ValueError, match=reason):
        function(*arguments)

from datetime import UTC, datetime
from fractions import Fraction

import pytest

from fairpolicy.core.columns import ColumnSpec
from tests.tables.loading import column_of, read


def declared(kind, *values, optional=False):
    return ColumnSpec("x", "x", kind, optional, values)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "-2", "0.50", "-0.25", "007"], ["1", "-2", "0.5", "-0.25", "7"]),
        (["1.234", "2.345"], ["1.234", "2.345"]),
        (["0,5", "1,234", "1.234", "7"], ["0.5", "1.234", "1234", "7"]),
        (["0,123"], ["0.123"]),
        (["1,234.5", "1,234", "12,34,567"], ["1234.5", "1234", "1234567"]),
        (["1,234,567", "1,234"], ["1234567", "1234"]),
        (["1.234.567", "1.234"], ["1234567", "1234"]),
        (["1\u00a0234,5", "1\u202f000", "1 000"], ["1234.5", "1000", "1000"]),
        (["1'234.5"], ["1234.5"]),
        (["12.5%", "7 %"], ["0.125", "0.07"]),
        (["12,5%", "1,234"], ["0.125", "1.234"]),
        (["1e-5", "1.5E+3", "-2e0", "0e9999"], ["0.00001", "1500", "-2", "0"]),
        ([" 1.5 ", "+2", ".5", "5.", "\u22121", "１２"], ["1.5", "2", "0.5", "5", "-1", "12"]),
        (
            ["0.30000000000000004", "1.2345678901234567e-05"],
            ["0.30000000000000004", "1.2345678901234567e-05"],
        ),
        (["9" * 36], ["9" * 36]),
    ],
)
def test_numbers_are_exact(cells, expected):
    table = column_of(cells, "number")
    assert table.values == [Fraction(text) for text in expected]
    facts = table.facts.columns["x"]
    assert facts.bound == max(abs(Fraction(text)) for text in expected) * facts.scale


@pytest.mark.parametrize(
    "cell", ["0x10", "1_000", "inf", "about 3", "1.2.3", "1,23.4", "+-1", "1e", "NA", "", "٣"]
)
def test_what_is_no_number_is_an_error_with_its_line(cell):
    (error,) = column_of(["0.5", cell], "number").facts.errors
    assert [(w.line, w.cells) for w in error.witnesses] == [(3, {"x": cell})]


@pytest.mark.parametrize(
    ("cell", "separator"), [("1,234", ","), ("1,234", ";"), ("1.234", ";"), ("1,234%", ",")]
)
def test_an_ambiguous_number_names_the_setting(cell, separator):
    assert "decimal_mark" in column_of(["5", cell], "number", separator).errors


def test_a_stated_decimal_mark_settles_it():
    assert column_of(["1,234"], "number", decimal_mark=",").values == [Fraction("1.234")]
    assert column_of(["1,234"], "number", decimal_mark=".").values == [1234]
    assert column_of(["1.234"], "number", decimal_mark=",").values == [1234]
    assert column_of(["0.5"], "number", decimal_mark=",").errors


def test_two_decimal_marks_in_one_column_are_an_error():
    assert column_of(["0.5", "0,5"], "number").errors


def test_na_is_missing_in_an_optional_number_and_a_name_in_text():
    table = column_of(["1", "NA", "n/a", "", "NaN"], "number?")
    assert (table.values, table.facts.columns["x"].nulls) == ([1, None, None, None, None], 4)
    assert column_of(["1", "abc"], "number?").errors
    assert column_of(["NA", "null", ""], "text?").values == ["NA", "null", None]


def test_a_lost_digit_is_noted_and_keeps_comparisons_right():
    table = column_of(["0.5" + "0" * 40 + "1", "-1e-300", "0.4" + "9" * 40], "number")
    above, negative, below = table.values
    assert negative < 0 < below < Fraction(1, 2) < above < Fraction("0.5") + Fraction(1, 10**23)
    assert "digits past 24 places were lost in 3 rows" in table.notes


@pytest.mark.parametrize("cell", ["1e36", "1e9999", "-" + "9" * 37])
def test_too_large_a_number_is_an_error(cell):
    assert "digits before the point" in column_of([cell], "number").errors


def test_many_unusual_spellings():
    assert column_of([f"{n}e-3" for n in range(3000)], "number").values == [
        Fraction(n, 1000) for n in range(3000)
    ]


def test_strict_cells_are_not_tidied():
    assert column_of(["1.5", "1e3"], "number", strict=True).values == [Fraction(3, 2), 1000]
    for cell, kind in [
        (" 1", "number"),
        ("1,5", "number"),
        ("5%", "number"),
        ("1 ", "binary"),
        ("1/13/2026", "time"),
    ]:
        assert column_of([cell], kind, strict=True).errors


def seconds(*parts):
    return int(datetime(*parts, tzinfo=UTC).timestamp())


@pytest.mark.parametrize(
    "cell",
    [
        "2026-01-31",
        "2026/1/31",
        "31.01.2026",
        "1/31/2026",
        "31 Jan 2026",
        "31-JAN-2026",
        "January 31st, 2026",
        "20260131",
    ],
)
def test_date_spellings(cell):
    table = column_of([cell], "time")
    assert table.values == [seconds(2026, 1, 31)]
    assert "UTC" in table.notes


@pytest.mark.parametrize(
    "cell",
    [
        "2026-01-31T13:05:00Z",
        "2026-01-31 13:05:00.000",
        "2026-01-31T15:05:00+02:00",
        "2026-01-31 08:05:00-05",
        "2026-01-31T18:35+0530",
        "1/31/2026 1:05 PM",
        "Sat, 31 Jan 2026 13:05:00 GMT",
    ],
)
def test_time_spellings(cell):
    assert column_of([cell], "time").values == [seconds(2026, 1, 31, 13, 5)]


def test_day_and_month_come_from_the_column_or_the_setting():
    assert "date_order" in column_of(["01/02/2026"], "time").errors
    assert column_of(["01/02/2026", "13/02/2026"], "time").values[0] == seconds(2026, 2, 1)
    assert column_of(["01/02/2026", "02/13/2026"], "time").values[0] == seconds(2026, 1, 2)
    assert column_of(["01/02/2026"], "time", date_order="month first").values == [seconds(2026, 1, 2)]
    assert column_of(["02/02/2026"], "time").values == [seconds(2026, 2, 2)]
    assert column_of(["13/02/2026", "02/13/2026"], "time").errors


@pytest.mark.parametrize(
    "cell", ["2026-02-30", "46053", "1/31/26", "2026-01-31 25:00", "infinity", "2026-01-31 1:00 EST"]
)
def test_what_is_no_date_is_an_error(cell):
    assert "other than a date" in column_of([cell], "time").errors


def test_binary_spellings():
    assert (
        column_of(["1", "TRUE", " Yes", "1.0", "0", "false", "NO", "0.0"], "binary").values
        == [True] * 4 + [False] * 4
    )
    assert column_of(["Approve", "deny "], declared("binary", "approve", "deny")).values == [True, False]
    for cell in ("0.6", "2", "0x1", ""):
        assert column_of(["1", cell], "binary").facts.errors[0].witnesses[0].cells == {"x": cell}


def test_binary_with_one_declared_value():
    hired = declared("binary", "hired")
    assert column_of(["Hired", "no", "NO"], hired).values == [True, False, False]
    assert column_of(["1.0", "yes", "0", "no"], declared("binary", "1")).values == [True, True, False, False]
    assert column_of(["0", "1"], declared("binary", "0")).values == [True, False]
    assert "two or more values" in column_of(["hired", "no", "withdrew"], hired).errors
    assert "two or more values" in column_of(["a", "b"], hired._replace(optional=True)).errors
    assert "blank" in column_of(["hired", "no", ""], hired).errors
    assert column_of(["hired", "NA"], hired).errors
    assert "never occurs" in column_of(["hierd"], hired).notes


def test_one_of_takes_the_declared_spelling():
    assert column_of(["FEMALE ", "1.0"], declared("one_of", "Female", "1")).values == ["Female", "1"]
    assert "other than" in column_of(["c"], declared("one_of", "a", "b")).errors
    table = column_of(["a", "c", ""], declared("one_of", "a", "b", optional=True))
    assert table.values == ["a", None, None]
    assert [w.cells for note in table.facts.notes for w in note.witnesses] == [{"x": "c"}]


def test_spellings_of_one_group_merge_into_the_commonest():
    cells = [
        "female",
        "Female",
        "\u00a0Female ",
        "Jose\u0301",
        "JOSÉ",
        "José",
        "a  b",
        "a\tb",
        "STRASSE",
        "straße",
    ]
    table = column_of(cells, "text")
    assert table.values == ["Female"] * 3 + ["José"] * 3 + ["a b"] * 2 + ["STRASSE"] * 2
    assert "differ only by case" in table.notes


def test_repeat_counts():
    table = read('g,n\na,2\nb,0\na,3.0\nc,"1,000,000"\n', "g n:repeat")
    assert (table.facts.rows, table.lines) == (1_000_005, [2, 4, 5])
    for cell in ("-1", "1.5", "1e20", ""):
        assert column_of([cell], "repeat").errors


def test_ones_and_zeros_in_scientific_format_are_binary():
    assert column_of(["1E+00", "0E+00", "1.00E+00", "0.0e0"], "binary").values == [True, False, True, False]
    assert "2 rows with a value other than" in column_of(["1", "1E+01", "1E-01"], "binary").errors

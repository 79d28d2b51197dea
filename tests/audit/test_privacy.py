"""What a result tells of rows and of small groups, with and without --redact."""

import pytest

from fairpolicy.report.formats import FORMATS
from tests.support import cli, write

GROUPS = (("big", 30, 50), ("mid", 20, 40), ("tiny", 3, 7))
ROWS = "id,g,prediction,score,remark\n" + "".join(
    f"KEY-{name}{n},{name},{int(n < selected)},{n}.625,REMARK-{n}\n"
    for name, selected, total in GROUPS
    for n in range(total)
)
HEAD = """\
package private

import std.metrics { selection_rate, selections }

table t from "t.csv" {
    key id
    g: text
    prediction: binary
    score: number
    remark: text
}

cohorts := groups(t, "g")
rates := [selection_rate(g) for g in cohorts]

coverage large { count(at_least(cohorts, 10)) >= 2 }
"""
# The small group's rate is 3/7, and its gap from the highest 6/35.
RATE = ("3/7", "[3,7]", "42.9%", "0.428", "6/35", "17.1%")


def reports(folder, rule, *options, rows=ROWS):
    """Everything that a run can write."""
    write(folder, {"p.fair": f"{HEAD}\n{rule}\n", "t.csv": rows})
    wanted = [f"--report={name}=out.{name}" for name in FORMATS]
    run = cli("eval", "p.fair", "--verbose", "--now=2026-03-01T12:00:00Z", *wanted, *options, cwd=folder)
    assert run.code != 2, run.text
    return run.text + "".join((folder / f"out.{name}").read_text("utf-8") for name in FORMATS)


def test_an_offending_row_shows_its_key_its_line_and_the_cells_that_were_read(tmp_path):
    text = reports(tmp_path, "invariant low { every r in t { r.score < 49 } }")
    assert '{"key":"KEY-big49","line":51,"cells":{"score":"49.625"}}' in text
    assert "REMARK" not in text and "KEY-big48" not in text


@pytest.mark.parametrize(
    ("rule", "rows", "secrets"),
    [
        ("invariant low { every r in t { r.score < 49 } }", ROWS, ("KEY", "49.625")),
        ("invariant low { count(r for r in t if r.score > 49) == 0 }", ROWS, ("KEY", "49.625")),
        ("", ROWS + "KEY-x,big,1,SECRET,\n", ("KEY", "SECRET")),
        ("", ROWS + "KEY-big1,big,1,1,x\n", ("KEY",)),
        ('invariant ids { sort(t.id) == ["a"] }', ROWS, ("KEY",)),
        ('invariant one { first(sort(t.remark)) == "a" }', ROWS, ("REMARK",)),
        ("threshold wide { gap(rates) <= 1% }", ROWS, RATE),
        ('threshold wide { gap(rates) <= 1% because "it is {gap(rates)}" }', ROWS, RATE),
        (
            'threshold each for g in cohorts { selection_rate(g) > 90% because "{selection_rate(g)}" }',
            ROWS,
            RATE,
        ),
        ("output shares := {name(g): selection_rate(g) for g in cohorts}", ROWS, RATE),
    ],
    ids=["every", "count", "cell", "key", "column", "first", "gap", "because", "instance", "output"],
)
def test_redaction_leaves_only_counts(tmp_path, rule, rows, secrets):
    open_text = reports(tmp_path, rule, rows=rows)
    assert any(secret in open_text for secret in secrets)
    redacted = reports(tmp_path, rule, "--redact", rows=rows)
    assert [secret for secret in secrets if secret in redacted] == []
    assert redacted.split()[0] == open_text.split()[0], "the verdict changed"


def test_redaction_keeps_the_number_of_rows_and_the_other_groups(tmp_path):
    rules = "invariant low { every r in t { r.score < 40 } }\noutput shares := rates"
    text = reports(tmp_path, rules, "--redact")
    assert '"rows":10,"witnesses":[]' in text and '"shares": [0.6,0.5,null]' in text

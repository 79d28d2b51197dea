"""--per on a derived column, where some synthetic rows are blank and others cannot be worked out."""

import pytest

from tests.evaluation.running import run
from tests.support import cli, write

FAIR = "sex,selected,born,n\n" + "".join(f"{sex},{yes},1990-01-01,1\n" for sex in "fm" for yes in (0, 1)) * 10
SEGMENTS = {
    "text": "band(year(time(born)), [1980])",
    "number": "year(time(born))",
    "bool": "year(time(born)) < 1980",
}


def per(folder, expression, rows, *options, command=("eval", "us.eeoc", "--input", "applicants=d.csv")):
    own = ("--set", "attributes=sex") if command[0] == "eval" else ("--by", "sex", "--prediction", "selected")
    write(folder, {"d.csv": FAIR + rows})
    return cli(*command, *own, "--derive", f"era={expression}", "--per", "era", *options, cwd=folder)


def level(born, n=1):
    return "".join(f"{sex},{yes},{born},{n}\n" for sex in "fm" for yes in (0, 1)) * 5


@pytest.mark.parametrize("kind", SEGMENTS)
@pytest.mark.parametrize("options", [(), ("--min-segment", "30"), ("--redact",)])
def test_an_unreadable_cell_is_not_put_among_the_blanks(tmp_path, kind, options):
    done = per(tmp_path, SEGMENTS[kind], level("1970-03-15?"), *options)
    assert done.code == 3 and "cannot be worked out" in " ".join(done.out.split())


@pytest.mark.parametrize("kind", SEGMENTS)
def test_what_is_derived_from_a_blank_is_a_segment(tmp_path, kind):
    done = per(tmp_path, SEGMENTS[kind], level(""), "--format", "json")
    assert done.code == 0
    assert [each["rows"] for each in done.json["segments"] if "(blank)" in str(each["instance"])] == [20]


@pytest.mark.parametrize("expression", ["floor(1 / number(n))", '{"1": "one"}[n]'])
def test_nor_is_a_division_by_zero_or_a_failed_lookup(tmp_path, expression):
    done = per(tmp_path, expression, level("1990-01-01", n=0), command=("metrics", "d.csv"))
    assert done.code == 3 and done.err.count("cannot be worked out") == 1 and "shaped_" not in done.err


@pytest.mark.parametrize(
    ("options", "said"),
    [(("--min-segment", "99"), "fewer rows than --min-segment"), (("--where", 'n == "2"'), "keeps no row")],
)
def test_metrics_names_the_option_that_left_nothing(tmp_path, options, said):
    done = per(tmp_path, "n", "", *options, command=("metrics", "d.csv"))
    assert done.code == 3 and said in done.err


def test_is_blank_is_true_only_of_a_blank():
    lines = [
        'table t from "t.csv" { k: text\nx: optional text }',
        'output blank := count(r for r in t if r.k != "c" and is_blank(number(r.x)))',
        "output all := count(r for r in t if is_blank(number(r.x)))",
        "output scalars := [is_blank(null), is_blank(1), known(is_blank(1 / 0))]",
        "invariant i { true }",
    ]
    result = run("\n".join(lines), {"t.csv": "k,x\na,1\nb,\nc,what\n"})
    assert result.outputs == {"blank": 1, "all": None, "scalars": [True, False, False]}


def test_a_function_of_that_name_cannot_take_the_built_ins_place(tmp_path):
    own = "package own\ninclude us.eeoc\nis_blank(x) := true"
    command = ("eval", "own.fair", "--input", "applicants=d.csv")
    done = per(write(tmp_path, {"own.fair": own}), "n", "", command=command)
    assert done.code == 2 and "Rename that function" in done.err

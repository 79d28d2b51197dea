"""What a shipped policy advises can be done by someone who included it in a policy of their own."""

import re

import pytest

from tests.support import cli, write

NAMED = 'package own\ninclude us.eeoc as hiring { attributes := ["sex"] }'
ROWS = "sex,selected\n" + "f,{yes}\nf,{no}\nm,{yes}\nm,{no}\n" * 10


def said(run):
    return " ".join(run.text.split())


@pytest.mark.parametrize(
    ("rows", "setting", "value"),
    [
        (ROWS.format(yes="Hired", no="Rejected"), "positive", "Hired"),
        (ROWS.format(yes=1, no=0) + "f,\nm,\n", "exclude_blank", "true"),
        (ROWS.format(yes=1, no=0).replace(",", ":"), "separator", ":"),
    ],
    ids=["values", "blanks", "separator"],
)
def test_a_setting_is_advised_under_the_name_that_set_takes(tmp_path, rows, setting, value):
    write(tmp_path, {"own.fair": NAMED, "d.csv": rows})
    command = ("eval", "own.fair", "--input", "hiring.applicants=d.csv")
    refused = cli(*command, cwd=tmp_path)
    [name] = re.findall(rf"--set (\S*{setting})=", said(refused))
    assert "--derive" not in refused.text
    assert cli(*command, "--set", f"{name}={value}", cwd=tmp_path).code == 0


def test_scores_given_as_ranks_are_advised_under_that_name_too(tmp_path):
    own = 'package own\ninclude tasks.ranking as jobs { attributes := ["sex"] }'
    write(tmp_path, {"own.fair": own, "d.csv": "sex,rank\nf,0.5\nm,0.7\n"})
    run = cli("eval", "own.fair", "--input", "jobs.rankings=d.csv", cwd=tmp_path)
    assert "--set jobs.score=rank" in said(run)


@pytest.mark.parametrize("option", [("--where", 'sex != "x"'), ("--per", "sex"), ("--derive", "sex=gender")])
def test_options_refuse_the_table_of_a_named_include_and_a_view_does_it(tmp_path, option):
    write(tmp_path, {"own.fair": NAMED, "d.csv": ROWS.format(yes=1, no=0)})
    run = cli("eval", "own.fair", "--input", "hiring.applicants=d.csv", *option, cwd=tmp_path)
    assert run.code == 2 and "put `applicants := VIEW` in that include's braces" in said(run)
    view = 'table t from "d.csv" { sex: text\nselected: text }\nview v of t { where sex != "x" }\n'
    write(tmp_path, {"own.fair": NAMED.replace("{", "{ applicants := v,") + f"\n{view}"})
    assert cli("eval", "own.fair", cwd=tmp_path).code == 0

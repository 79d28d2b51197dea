import csv
from random import Random

import pytest

import fairpolicy
from fairpolicy.api.compile import compile_policy
from fairpolicy.authoring.diff import compare, may_loosen
from tests.support import cli, write
from tests.syntax.samples import FILES

FILES_BEFORE = {
    "p.fair": """\
@caveat("Not everything.")
package p
import lib { spread }
include base { floor := 30 }

param max_gap: number := 5%
attributes := ["sex", "race"]
limits := {"sex": 0.8, "race": 0.7}
document plan from "plan.json" {
    schema "plan.schema.json"
    signed_by "keys/plan.pub"
}
table t from "t.csv" {
    within "data"
    key id
    ...attributes: text
    score: number
    prediction := score >= 0.5
}
@title("Parity")
threshold parity for a in attributes needs enough {
    cohorts := groups(t, a)
    spread(cohorts) <= max_gap because "too wide"
    deny if ratio(count(g) for g in cohorts) < limits[a]
    warn if count(cohorts) > 9
}
threshold each when plan.on for g in groups(t, "sex") {
    suppress if count(g) < 20
    count(g) < 900 and mean(g.score) > 0.1
}
coverage enough { count(t) >= least }
invariant named { plan.owner in ["a", "b"] }
waive parity when a == "race" until "2027-03-31" because "agreed"
expires now() + 90d
output rows := count(t)
""",
    "lib.fair": "package lib\nimport std.metrics\nspread(gs) := gap(metrics.selection_rate(g) for g in gs)\n",
    "base.fair": "package base\nparam floor: number := 10\nleast := 2 * floor\ninvariant sane { floor < 999 }\n",
    "plan.schema.json": '{"type": "object", "properties": {"on": {"type": "boolean"}, "owner": {"type": "string"}}}',
}


def diffed(folder, edits, *flags, backwards=False):
    after = dict(FILES_BEFORE)
    for old, new in edits:
        names = [name for name, text in after.items() if old in text]
        assert names, old
        after |= {name: after[name].replace(old, new) for name in names}
    write(folder / "old", FILES_BEFORE)
    write(folder / "new", after)
    return cli("diff", *["old/p.fair", "new/p.fair"][:: -1 if backwards else 1], *flags, cwd=folder)


def effects(folder, edits, backwards=False):
    run = diffed(folder, edits, "--format", "json", "--fail-on-loosening", backwards=backwards)
    assert run.code in (0, 1), run.text
    found = {change["effect"] for change in run.json["changes"]} - {"noted"}
    assert run.code == bool(found & {"loosened", "changed"})
    return found


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("number := 5%", "number := 6%"),
        ('"race": 0.7', '"race": 0.6'),
        ("< limits[a]", "< limits[a] - 1%"),
        ("> 0.1", ">= 0.1"),
        ("count(g) < 900 and ", ""),
        ("> 0.1", "> 0.1 or count(g) == 50"),
        ("2 * floor", "1.5 * floor"),
        ('["a", "b"]', '["a", "b", "c"]'),
        ('["sex", "race"]', '["sex"]'),
        (" needs enough", ""),
        ("when plan.on", 'when plan.on and plan.owner == "a"'),
        ("    warn if count(cohorts) > 9\n", ""),
        ('invariant named { plan.owner in ["a", "b"] }', ""),
        ('    signed_by "keys/plan.pub"\n', ""),
        ('"keys/plan.pub"', '"keys/plan.pub" when max_gap > 1'),
        ('    schema "plan.schema.json"\n', ""),
        ('    within "data"\n', ""),
        ("    key id\n", ""),
        ("attributes: text", "attributes: optional text"),
        ("2027-03-31", "2027-04-01"),
        ("expires", 'waive each until "2027-01-01" because "new"\nexpires'),
        ("90d", "91d"),
        ("expires now() + 90d", ""),
    ],
)
def test_a_loosening_and_its_reverse(old, new, tmp_path):
    assert effects(tmp_path, [(old, new)]) == {"loosened"}
    assert effects(tmp_path, [(old, new)], backwards=True) == {"tightened"}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("count(g) < 20", "count(g) < 21"),
        ("deny if", "warn if"),
        ("    suppress if count(g) < 20\n", "    suppress if count(g) < 20\n    suppress if count(g) > 99\n"),
        (" { floor := 30 }", ""),
        ("floor := 30", "floor := 29"),
        ('when a == "race" ', ""),
        ("number := 5%", "number"),
        ("<= max_gap", "<= plan.limit + max_gap"),
        ("metrics.selection_rate(g) for", "metrics.selection_rate(g) / 2 for"),
        ("for g in gs", "for g in at_least(gs, 500)"),
        ("score >= 0.5", "score >= 0.6"),
        ("score: number", 'score: number from "other"'),
        ("    key id\n", "    key id\n    repeat n\n"),
        ("    key id\n", '    key id\n    sheet "B"\n'),
        ('"t.csv"', '"u.csv"'),
        ('"t.csv"', '"t.csv" when plan.on'),
        ("keys/plan.pub", "keys/mine.pub"),
        ('"boolean"', '["boolean", "null"]'),
        ("least :=", "param least: number :="),
        ("coverage enough", "threshold enough"),
        ('in groups(t, "sex")', 'in groups(t, "sex") if count(g) > 50'),
        ('["sex", "race"]', '["sex", "age"]'),
        ("output rows := count(t)", "output rows := 0"),
        ("count(t) >= least", "count(t) <= least"),
    ],
)
def test_what_may_loosen_is_never_called_safe(old, new, tmp_path):
    edits = [(old, new)] + [('"on": {', '"limit": {}, "on": {')] * ("plan.limit" in new)
    assert effects(tmp_path, edits) & {"loosened", "changed"}


def test_a_line_moved_below_a_suppression(tmp_path):
    line, suppression = "    count(g) < 900 and mean(g.score) > 0.1\n", "    suppress if count(g) < 20\n"
    assert effects(tmp_path, [(suppression + line, line + suppression)], backwards=True) == {"loosened"}


@pytest.mark.parametrize(
    "edits",
    [
        [("cohorts", "parts"), ("spread", "width"), ("\n", "  # a comment\n")],
        [("5%", "0.05"), ("count(t) >= least", "60 <= count(t)")],
        [("attributes := ", "spare := 1\nattributes := "), ('"race"]', '"race",\n]')],
        [
            ("too wide", "far too wide"),
            ("Parity", "Equality"),
            ("Not everything", "Little"),
            ("agreed", "signed"),
        ],
        [("invariant named", "invariant owned")],
        [("deny if ratio(", "not ratio(")],
    ],
)
def test_rewording_moves_nothing(edits, tmp_path):
    assert not effects(tmp_path, edits)


def test_the_text_names_the_definition_behind_a_change(tmp_path):
    assert diffed(tmp_path, [("number := 5%", "number := 8%")]) == (
        0,
        """\
LOOSENED   threshold parity: a condition was loosened  (new/p.fair:23)
             spread(cohorts) <= max_gap
             through max_gap: 5% -> 8%
NOTED      parameter max_gap: its value changed  (new/p.fair:6)
           - param max_gap: number := 5%
           + param max_gap: number := 8%

1 loosened, 1 noted.
""",
        "",
    )


def test_libraries_and_policies_that_do_not_compile(tmp_path):
    assert diffed(tmp_path, [("gap(", "ratio(")]).code == 0
    assert "CHANGED    function spread" in cli("diff", "old/lib.fair", "new/lib.fair", cwd=tmp_path).out
    assert diffed(tmp_path, [("gap(", "gapp(")]).code == 2


def test_definitions_that_double_at_each_step_are_compared_once(tmp_path):
    chain = "".join(f"v{n + 1} := v{n} + v{n}\n" for n in range(60))
    edits = [
        ("max_gap because", "max_gap + v60 because"),
        ("attributes :=", f"v0 := 1\n{chain}attributes :="),
    ]
    assert effects(tmp_path, edits) == {"loosened"}


def test_every_shipped_policy_means_what_it_means():
    for file in FILES:
        if not file.stem.endswith("_test"):
            assert not compare(*(compile_policy(file, as_library=True) for _ in range(2))), file


def generated(choose):
    limit = f"{choose(['<=', '<'])} {choose(['limit', '50%', 'limit / 2', '1 - limit', '-limit * -1', 'limit + 10%'])}"
    return f"""
        package p
        import std.metrics {{ selection_rate }}
        param limit: number := {choose(["50%", "25%", "75%"])}
        table t from "t.csv" {{
            a: text
            b: {choose(["optional ", ""])}text
            prediction: binary
        }}
        coverage c {{ count(t) {choose([">= 4", "> 4", "> 0", ">= 8"])} }}
        threshold r {choose(["", "when limit > 30%"])} for x in {choose(['["a"]', '["a", "b"]', '["b"]'])},
                g in groups(t, x) {choose(["", "needs c"])} {{
            {choose(["", "count(g) > 1"])}
            {choose(["suppress if count(g) < 2", "suppress if count(g) < 4", ""])}
            {choose(["", "deny if ", "not ", "warn if "])}selection_rate(g) {limit}
                {choose(["", "or count(g) > 3", "and count(g) < 5", "or 1 / (count(g) - 2) > 0"])}
            {choose(["", "count(g) > 1"])}
        }}"""


def test_what_is_called_safe_passes_nothing_new(tmp_path):
    """The engine is the judge: on random tables, the new policy passes only where the old one did."""
    judged = 0
    for seed in range(60):
        random = Random(seed)
        picks = [random.random() for _ in range(12)]
        others = list(picks)
        for place in random.sample(range(12), 2):
            others[place] = random.random()
        paths = []
        for side, numbers in (("old", iter(picks)), ("new", iter(others))):
            text = generated(lambda options, numbers=numbers: options[int(next(numbers) * len(options))])
            paths.append(write(tmp_path, {f"{side}.fair": text}) / f"{side}.fair")
        changes = compare(*map(compile_policy, paths))
        if may_loosen(changes) or not changes:
            continue
        for _ in range(4):
            with (tmp_path / "t.csv").open("w", newline="") as file:
                rows = [
                    [random.choice("uv"), random.choice("wx"), random.choice("01")]
                    for _ in range(random.randint(3, 9))
                ]
                csv.writer(file).writerows([["a", "b", "prediction"], *rows])
            if fairpolicy.evaluate(paths[1]).outcome == "PASS":
                judged += 1
                assert fairpolicy.evaluate(paths[0]).outcome == "PASS", seed
    assert judged > 5

"""Whatever form a table comes in, the engine gives one result, and says where each row went."""

import datetime as dt
import random
from decimal import Decimal
from fractions import Fraction

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from tests.tables.deciding import decide, table_entry
from tests.tables.test_properties import as_other_format, as_text

COLUMNS = 'key id\ngroup: optional text\nprediction: binary from "ok"\nscore: optional number'
RULES = """
threshold parity { gap(selection_rate(g) for g in groups(t, "group")) <= 30% }
output rows := {name(g): [count(g), count(r for r in g if r.prediction)] for g in groups(t, "group")}
output cents := sum(r.score * 100 for r in t if r.score != null)
"""
GROUPS = ["female", "NA", "São Tomé", "a, b", 'the "rest"']


@pytest.mark.parametrize("seed", range(12))
def test_one_table_in_any_dialect_or_format_gives_one_result(tmp_path, seed):
    draw = random.Random(seed)
    groups = draw.sample(GROUPS, 2)
    cents = [draw.choice([None, draw.randint(-(10**6), 10**6)]) for _ in range(draw.randint(8, 30))]
    cents[0] = 125
    rows = [
        (f"k{n}", groups[n % 2], draw.random() < 0.5, held and held / 100, draw.choice(["", "a\nb", '5" x']))
        for n, held in enumerate(cents)
    ]
    tallies = {g: [sum(r[1] == g for r in rows), sum(r[1] == g and r[2] for r in rows)] for g in groups}
    one, other = (Fraction(selected, size) for size, selected in tallies.values())
    outcome = "PASS" if abs(one - other) <= Fraction(3, 10) else "FAIL"
    for form in (as_text, as_text, as_other_format, as_other_format):
        result = decide(tmp_path, form(rows, draw), COLUMNS, RULES)
        assert result.outcome == outcome, table_entry(result).reason
        assert result.outputs == {"rows": tallies, "cents": sum(filter(None, cents))}


def test_every_line_is_accounted_for(tmp_path):
    lines = ["Hiring 2026", "id,group,ok,score", "1,a,1,1", "", "2,,0,2", "3,b,1", "4,b,0,NA", ",,,"]
    lines += ["Total,,2,3", "Exported on 1 May 2026"]
    result = decide(tmp_path, "\n".join(lines), COLUMNS)
    entry = table_entry(result)
    found = [*entry.notes, *(finding for line in entry.lines for finding in line.findings)]

    def about(words):
        (finding,) = (each for each in found if words in each.message)
        return finding.rows, [witness.line for witness in finding.witnesses]

    assert (result.outcome, result.inputs[0].rows) == ("ERROR", 3)
    assert about("the header is on line 2") == (0, [])
    assert about("blank rows") == (2, [])
    assert about("rejected") == (1, [6])
    assert about("totals row") == (1, [9])
    assert about("footer line") == (1, [10])
    assert about('"group" is unknown') == about('"score" is unknown') == (1, [])


DAY = dt.datetime(2026, 1, 31, 12, tzinfo=dt.UTC)
PLAIN = {"g": ["a", "b", None], "p": [True, False, True], "s": [0.1, 0.2, None], "d": [DAY] * 3}


def pandas_with(**kinds):
    return pd.DataFrame(PLAIN).astype(kinds)


FRAMES = {
    "pandas": pandas_with,
    "pandas categories": lambda: pandas_with(g="category", p="category"),
    "pandas nullable": lambda: pandas_with(g="string", p="Int8", s="Float64"),
    "pandas small floats": lambda: pandas_with(p="float16", s="float32"),
    "pandas objects": lambda: pandas_with(g=object, p=object, s=object, d=object),
    "pandas on Arrow": lambda: pandas_with().convert_dtypes(dtype_backend="pyarrow"),
    "pandas sparse": lambda: pandas_with(s=pd.SparseDtype(float)),
    "pandas in another zone": lambda: pandas_with(d="datetime64[ns, Asia/Tokyo]"),
    "pandas filtered": lambda: pd.concat([pandas_with()] * 2).iloc[::2],
    "pandas with odd columns": lambda: pandas_with().assign(
        band=pd.cut([1, 5, 9], 2), z=[1j] * 3, tags=[[1], "x", {"a": 1}], meta=[{"a": 1}, {"a": "x"}, 3]
    ),
    "polars": lambda: pl.DataFrame(PLAIN).cast({"g": pl.Categorical, "s": pl.Float32}),
    "polars lazy": lambda: pl.LazyFrame(PLAIN).cast({"g": pl.Enum(["b", "a"]), "p": pl.UInt8}),
    "arrow": lambda: pa.table(PLAIN | {"s": [Decimal("0.10"), Decimal("0.20"), None], "none": [None] * 3}),
    "arrow batch": lambda: pa.record_batch(PLAIN | {"g": pa.array(PLAIN["g"]).dictionary_encode()}),
    "arrow reader": lambda: pa.table(PLAIN).to_reader(max_chunksize=2),
}


@pytest.mark.parametrize("kind", FRAMES)
def test_frames_of_every_kind_of_column(tmp_path, kind):
    columns = 'g: optional text\nprediction: binary from "p"\ns: optional number\nd: time'
    rules = """
        invariant exact { sum(r.s for r in t if r.s != null) == 0.3 }
        output found := {name(g): selection_rate(g) for g in groups(t, "g")}
        output latest := max(t.d)
    """
    result = decide(tmp_path, FRAMES[kind](), columns, rules)
    assert result.outcome == "PASS", table_entry(result).reason
    assert result.outputs == {"found": {"a": 1, "b": 0}, "latest": "2026-01-31T12:00:00Z"}
    assert (result.inputs[0].rows, len(result.inputs[0].sha256)) == (3, 64)


def test_a_dict_s_fields_are_columns_and_keep_their_digits(tmp_path):
    frame = pd.DataFrame({"model": [{"score": 1}] * 3000 + [{"score": 0.5, "late": "x"}, None], "id": 1})
    rules = "invariant exact { sum(r.s for r in t if r.s != null) == 3000.5 }"
    assert decide(tmp_path, frame, 's: optional number from "model.score"', rules).outcome == "PASS"


def test_bands_made_by_pandas_are_groups(tmp_path):
    frame = pd.DataFrame({"age": pd.cut([20, 50, 60], [0, 40, 100]), "n": pd.Categorical([1, 2, None])})
    rules = 'coverage c { count(t) == 3 }\noutput o := [name(g) for g in groups(t, ["age", "n"])]'
    result = decide(tmp_path, frame, "age: text\nn: optional text", rules)
    assert result.outputs == {"o": ["(0, 40] / 1", "(40, 100] / 2"]}

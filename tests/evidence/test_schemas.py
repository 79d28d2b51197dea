from decimal import Decimal

import pytest

from fairpolicy.evidence.schemas import schema_problem, violations


@pytest.mark.parametrize(
    ("value", "schema", "message"),
    [
        (Decimal("100.0"), {"type": "integer"}, "must be a whole number with no decimal point, not 100.0"),
        (100.0, {"type": "integer"}, "must be a whole number with no decimal point, not 100.0"),
        (True, {"type": "integer"}, "must be a whole number with no decimal point, not true"),
        (True, {"type": ["number", "null"]}, "must be a number or null, not true"),
        (True, {"const": 1}, "must be 1, not true"),
        ("c", {"enum": ["a", "b"]}, 'must be "a" or "b", not "c"'),
        ("ab\n", {"pattern": "^[a-f$]+$"}, 'must match ^[a-f$]+$, not "ab\\n"'),
        ("\u0663", {"pattern": r"^\d$"}, 'must match ^\\d$, not "\u0663"'),
        (Decimal("0.100000000000000001"), {"maximum": 0.1}, "must be at most 0.1, not 0.100000000000000001"),
        (Decimal("1e300"), {"multipleOf": 3}, "must be a multiple of 3, not 1E+300"),
        ("", {"minLength": 1}, "must not be empty"),
        (["a"], {"minItems": 2}, "must have at least 2 items, not 1"),
        (["a", "a"], {"uniqueItems": True}, "must not repeat an item"),
        (1, {"anyOf": [{"type": "string"}, {"type": "null"}]}, "fits none of the allowed forms"),
    ],
)
def test_messages(value, schema, message):
    whole = {"properties": {"a": {"items": {"$ref": "#/$defs/it"}}}, "$defs": {"it": schema}}
    assert schema_problem(whole) is None
    assert violations({"a": [value]}, whole) == [f"a[0] {message}"]


def test_exact_numbers_pass():
    assert violations(Decimal("0.3"), {"type": "number", "maximum": 0.3, "multipleOf": 0.1}) == []


def test_every_fault_is_listed_in_one_order():
    schema = {
        "properties": {"size": {}, "z": {"type": "null"}},
        "required": ["size"],
        "additionalProperties": False,
    }
    assert violations({"z": 1, "sise": 1, "a b": 2}, schema) == [
        '["a b"] is not an allowed field',
        'sise is not an allowed field (did you mean "size"?)',
        "size is missing",
        "z must be null, not 1",
    ]


def test_patterns_for_names_are_strict_too():
    schema = {"patternProperties": {"^a$": {}, "^b$": {}}, "additionalProperties": False}
    assert violations({"b": 1, "a\n": 1}, schema) == ['["a\\n"] is not an allowed field']


def test_an_older_draft_that_refers_to_itself():
    schema = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "properties": {"n": {"type": "integer"}, "pattern": {"$ref": "#"}},
    }
    assert schema_problem(schema) is None
    assert "pattern.n must be a whole" in violations({"pattern": {"n": 1.0}}, schema)[0]


@pytest.mark.parametrize(
    ("schema", "problem"),
    [
        ([], "must be an object"),
        ({"type": "text"}, "type"),
        ({"required": "a"}, "required must be a list"),
        ({"items": {"$ref": "other.json"}}, "outside the schema"),
        ({"items": {"$ref": "#/$defs/absent"}}, "names nothing"),
        ({"$ref": "#"}, "without end"),
        ({"pattern": "("}, "not a regular expression"),
    ],
)
def test_schema_problems(schema, problem):
    assert problem in schema_problem(schema)


def test_a_reference_is_never_fetched(tmp_path):
    (tmp_path / "any.json").write_text("{}")
    assert "names nothing" in violations(1, {"$ref": (tmp_path / "any.json").as_uri()})[0]

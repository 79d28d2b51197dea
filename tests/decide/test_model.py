"""The engine against the row-by-row model, on generated policies and tables."""

import tempfile
from fractions import Fraction

from hypothesis import assume, given, note, settings

import fairpolicy
from tests.decide import model
from tests.support import write


@settings(max_examples=60)
@given(model.policies(), model.tables())
def test_the_engine_agrees_with_the_model(policy, tables):
    rules, numbers = policy
    files = {f"{name}.csv": model.as_csv(rows) for name, rows in tables.items()}
    files["model.fair"] = model.policy_text(rules, numbers)
    note("\n".join(files.values()))
    with tempfile.TemporaryDirectory() as folder:
        result = fairpolicy.evaluate(write(folder, files) / "model.fair", threads=1)

    # The model is exact, and the engine says when it is not.
    said = [text for each in result.rules for text in (each.reason, *(found.message for found in each.notes))]
    assume(not any("overflows" in text or "digits were lost" in text for text in said))

    expected = [model.statuses(rule, tables) for rule in rules]
    found = [[each.status for each in result.rules if each.name == f"rule{at}"] for at in range(len(rules))]
    assert found == expected
    worst = max((status for each in expected for status in each), key=model.ORDER.index)
    assert result.outcome == ("PASS" if worst in ("WARN", "SUPPRESSED") else worst)

    values = [None if text is None else Fraction(text) for text in result.outputs.values()]
    assert values == [number.run(tables) for number in numbers]

"""The text of a starter policy and of its test."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from fairpolicy.core.text import fold, printable
from fairpolicy.syntax.lexer import RESERVED

TABLE = "decisions"
_DECISION = "decision"  # the column as written, where it has more than two values


class Attribute(NamedTuple):
    header: str
    values: tuple[str, ...]  # two or more
    listed: bool  # whether to declare them, or else to read any text as a group
    blanks: bool


class YesNo(NamedTuple):
    header: str
    yes: str
    no: str | None  # None where the file holds only the one value
    usual: bool  # 1/0, true/false or yes/no, the usual way round
    others: tuple[str, ...] = ()  # further unfavourable values


class Answers(NamedTuple):
    package: str
    path: str | None  # None where the data is outside the policy's folder
    attributes: tuple[Attribute, ...]
    prediction: YesNo
    label: YesNo | None
    repeat: str | None  # the header of the counts
    clauses: dict[str, str]  # how the file is read, such as its sheet


def name_for(text: str, taken: Iterable[str] = ()) -> str:
    name = re.sub(r"\W+", "_", fold(text)).strip("_")[:60] or "column"
    name = f"_{name}" if name[0].isdigit() else name
    unusable = {*RESERVED, *taken}
    while name in unusable:
        name += "_"
    return name


def _literal(text: str) -> str:
    written = json.dumps(text, ensure_ascii=False)
    return "".join(each if printable(each) == each else json.dumps(each)[1:-1] for each in written)


def _column(name: str, kind: str, header: str) -> str:
    return f"    {name}{kind}" + (f" from {_literal(header)}" if header != name else "")


def _binary(name: str, column: YesNo) -> str:
    values = ", ".join(_literal(each) for each in (column.yes, column.no, *column.others) if each is not None)
    if column.others:
        written = _column(_DECISION, f": one_of({values})", column.header)
        return f"{written}\n    {name} := {_DECISION} == {_literal(column.yes)}"
    return _column(name, ": binary" if column.usual else f": binary({values})", column.header)


def _names(answers: Answers) -> list[str]:
    names = ["prediction", "label", "people", _DECISION]
    for attribute in answers.attributes:
        names.append(name_for(attribute.header, names))
    return names[-len(answers.attributes) :]


def _table(answers: Answers) -> str:
    lines = [f"table {TABLE}" + (f" from {_literal(answers.path)}" if answers.path else "") + " {"]
    lines += [f"    {keyword} {_literal(value)}" for keyword, value in answers.clauses.items()]
    for name, attribute in zip(_names(answers), answers.attributes, strict=True):
        values = ", ".join(map(_literal, sorted(attribute.values, key=fold)))
        kind = f"one_of({values})" if attribute.listed else "text"
        if attribute.blanks:
            what = "blank or undeclared value" if attribute.listed else "blank"
            lines.append(f"    # Optional: a {what} is in no group, and the trace counts such rows.")
        lines.append(_column(name, f": {'optional ' * attribute.blanks}{kind}", attribute.header))
    lines.append(f"    # The model's decision. The favourable value is {_literal(answers.prediction.yes)}.")
    lines.append(_binary("prediction", answers.prediction))
    if answers.label:
        lines.append(f"    # What happened. The favourable value is {_literal(answers.label.yes)}.")
        lines.append(_binary("label", answers.label))
    if answers.repeat:
        lines.append("    # Each row stands for this many people.")
        lines.append(_column("repeat people", "", answers.repeat))
    return "\n".join([*lines, "}"])


def policy_text(answers: Answers) -> str:
    metrics = "positives, selection_rate, true_positive_rate" if answers.label else "selection_rate"
    supply = "" if answers.path else f"\n# Supply the file with --input {TABLE}=PATH."
    text = f"""\
# A starter policy. Its limits are placeholders: set those that your own standard asks for.
@title("Fairness of the model's decisions")
@caveat("Similar rates for groups do not show that each decision is fair.")
package {answers.package}

import std.metrics {{ {metrics} }}

# The widest gap allowed between two groups' rates. Try another with --set max_gap=3%.
param max_gap: number := 5%

# A smaller group is left out of the comparison, and the trace lists it.
param min_group_size: number := 30

# The protected columns. Each is judged on its own.
attributes := [{", ".join(map(_literal, _names(answers)))}]

# A cell that does not fit its column's type is an ERROR: nothing is guessed.{supply}
{_table(answers)}

# The groups that are large enough to compare.
cohorts(attribute: text) := at_least(groups({TABLE}, attribute), min_group_size)

# A false line in a coverage rule gives INSUFFICIENT_DATA.
@title("Two groups are large enough to compare")
coverage enough_rows for attribute in attributes {{
    count(cohorts(attribute)) >= 2 because "too few groups of {{attribute}} have {{min_group_size}} rows"
}}

# A false line in a threshold gives FAIL. It is judged only where the rules it needs have passed.
@title("Groups get the favourable decision at similar rates")
threshold parity for attribute in attributes needs enough_rows {{
    gap(selection_rate(g) for g in cohorts(attribute)) <= max_gap
}}
"""
    return text + _WITH_LABELS if answers.label else text


_WITH_LABELS = """
# The groups with enough favourable labels to compare.
labelled_cohorts(attribute: text) := {
    all_groups := groups(decisions, attribute)
    kept := [g for g in all_groups if positives(g) >= min_group_size]
    suppress(all_groups, kept, f"fewer than {min_group_size} favourable labels")
}

@title("Two groups have enough favourable labels to compare")
coverage enough_positives for attribute in attributes {
    count(labelled_cohorts(attribute)) >= 2
}

@title("Those with a favourable label get the favourable decision at similar rates")
threshold equal_opportunity for attribute in attributes needs enough_positives {
    gap(true_positive_rate(g) for g in labelled_cohorts(attribute)) <= max_gap
}
"""


def _rows(answers: Answers, counts: Sequence[int]) -> str:
    """Two groups, each with so many favourable and unfavourable decisions, as a table in a test."""
    prediction, label = answers.prediction, answers.label
    decisions = (prediction.yes, prediction.no or ("0" if prediction.usual else f"not {prediction.yes}"))
    rows = [
        [*(each.header for each in answers.attributes), prediction.header, *([label.header] if label else [])]
    ]
    rows[0].append(answers.repeat or "*")
    for place, count in enumerate(counts):
        group = [each.values[place // 2] for each in answers.attributes]
        rows.append([*group, decisions[place % 2], *([label.yes] if label else []), str(count)])
    if any(re.search('[",;|]', cell) or printable(cell) != cell for row in rows for cell in row):
        return _literal(
            "".join(",".join('"' + cell.replace('"', '""') + '"' for cell in row) + "\n" for row in rows)
        )
    widths = [max(map(len, column)) + 2 for column in zip(*rows, strict=True)]
    lines = [
        "".join(f"{cell},".ljust(width) for cell, width in zip(row, widths, strict=True)) for row in rows
    ]
    return '"""\n' + "".join(f"        {line.rstrip()[:-1]}\n" for line in lines) + '    """'


def test_text(answers: Answers) -> str:
    thresholds = ["parity", "equal_opportunity"] if answers.label else ["parity"]
    coverage = ["enough_rows", "enough_positives"] if answers.label else ["enough_rows"]
    cases = {
        "a gap of exactly five points passes": ((55, 45, 50, 50), [], "PASS"),
        "a gap of six points fails": ((56, 44, 50, 50), thresholds, "FAIL"),
        "a handful of rows decides nothing": ((5, 5, 5, 5), coverage, "INSUFFICIENT_DATA"),
    }
    repeats = "" if answers.repeat else " The column * says how many times a row repeats."
    text = f"# The rows here are synthetic.{repeats}\n"
    text += f"package {answers.package}_test\n\nimport {answers.package}\n"
    for title, (counts, rules, status) in cases.items():
        text += f'\ntest "{title}" {{\n    with max_gap as 5%\n    with min_group_size as 30\n'
        text += f"    with {TABLE} as {_rows(answers, counts)}\n"
        text += "".join(f"    expect {subject} is {status}\n" for subject in (*rules, "outcome")) + "}\n"
    return text

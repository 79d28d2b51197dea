"""Recognise the totals rows at the bottom of a table."""

from __future__ import annotations

import re
from collections.abc import Sequence
from fractions import Fraction

from fairpolicy.core.columns import Finding, TableSpec, Witness
from fairpolicy.core.text import fold, plural

SAMPLE = 200  # how many of the last rows to look at

_WORDS = (
    "totals?|totale|totaal|totalt|sum|summe|suma|somme|gesamt|gesamtergebnis|insgesamt|合计|合計|总计|итого"
)
_LABEL = re.compile(
    rf"\W*((grand|overall|sub|report|column)[ -]?)?({_WORDS})"
    r"( (general|général|geral|count|rows|records|applicants|candidates|people))?"
    r"(\W*|\W[\W\dn]*(rows|records)?\W*)"
)
# These also name ordinary groups, but not at the foot of a table of counts.
_LABEL_OF_COUNTS = re.compile("all|overall")
_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,30}(\.[0-9]{1,30})?")

Row = Sequence[str]


def totals_rows(rows: Sequence[Row], spec: TableSpec, whole: bool) -> int:
    """How many of these, a table's last rows, are totals. `whole` says that they are all of its rows."""
    if spec.strict or len(rows) < 2:
        return 0
    labels: list[tuple[int, str]] = []
    while len(labels) < len(rows) - 1 and (label := _label(rows[-1 - len(labels)], spec)):
        labels.append(label)
    above = rows[: len(rows) - len(labels)]
    count = 0
    for position, text in labels:
        row = rows[-1 - count]
        ordinary = any(fold(other[position]) == text for other in above if position < len(other))
        # After an ID, "total" is somebody's answer, unless the row also lacks what all others have.
        if ordinary or (any(map(str.strip, row[:position])) and not _has_gap(row, above)):
            break
        count += 1
    return count or int(whole and _adds_up(rows[-1], rows[:-1]))


def totals_note(lines: Sequence[int | None]) -> Finding:
    witnesses = tuple(Witness(None, line, {}) for line in lines)
    return Finding(f"set aside {plural(len(lines), 'totals row')} at the bottom", len(lines), witnesses)


def _label(row: Row, spec: TableSpec) -> tuple[int, str] | None:
    """The row's first cell with letters, if that announces a total."""
    position = next((index for index, cell in enumerate(row) if any(map(str.isalpha, cell))), None)
    if position is None:
        return None
    text = fold(row[position])
    counts = any(column.kind == "repeat" for column in spec.columns)
    if not _LABEL.fullmatch(text) and not (counts and _LABEL_OF_COUNTS.fullmatch(text)):
        return None
    declared = any(fold(value) == text for column in spec.columns for value in column.values)
    return None if declared else (position, text)


def _has_gap(row: Row, above: Sequence[Row]) -> bool:
    return any(
        not cell.strip() and all(other[position].strip() for other in above if position < len(other))
        for position, cell in enumerate(row)
    )


def _adds_up(row: Row, above: Sequence[Row]) -> bool:
    """Whether a row without a label holds nothing but the sums of its columns."""
    filled = [position for position, cell in enumerate(row) if cell.strip()]
    if not filled or any(len(other) != len(row) for other in above) or not _has_gap(row, above):
        return False
    for position in filled:
        cells = [other[position].strip() or "0" for other in (*above, row)]
        if not all(map(_PLAIN_NUMBER.fullmatch, cells)):
            return False
        *terms, total = map(Fraction, cells)
        if sum(terms) != total or sum(map(bool, terms)) < 2:
            return False
    return True

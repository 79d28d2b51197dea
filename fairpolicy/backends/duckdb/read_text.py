"""Read text, key, one_of and binary columns. SQL tidies ASCII; Python sees each other spelling once."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from fairpolicy.backends.duckdb.quoting import literal
from fairpolicy.backends.duckdb.stage import WEIGHT, CellFault, ColumnReading, Stage, among, stepped
from fairpolicy.backends.duckdb.tallies import distinct_cells, tally
from fairpolicy.core import limits
from fairpolicy.core.columns import ColumnSpec, Finding, Witness
from fairpolicy.core.message import Message
from fairpolicy.core.text import WHOLE_NUMBER, fold, tidy
from fairpolicy.sources.tidy import remedies, totals
from fairpolicy.sources.tidy.choices import Choices, choices

_SPACE = r"[\x09-\x0d\x1c-\x20]"  # what str.split takes for space in ASCII
# What other programs write for a missing value. "NA" and "None" are too often names.
_NULLS = ("null", "\\n", "nan", "<na>", "#n/a")
_MOST_COMPARED = 1_000  # values; a column with more does not name groups
# Each pattern's group is what is left without that difference.
_SLIGHT_DIFFERENCES = {
    "column.alike_but_for_punctuation": r"([^\W\d])(?:[-_ ]+(?=[^\W\d])|[.,;]$)",
    "column.alike_but_for_zeros": r"^0*([0-9]+(?:[.,][0-9]*[1-9])?)(?:[.,]0*|0*)$",
}
_TIDY_ASCII = "'([!-~]+( [!-~]+)*)?'"


def squeezed(text: str) -> str:
    return f"trim(regexp_replace({text}, '{_SPACE}+', ' ', 'g'))"


def spellings(column: ColumnSpec, cells: Iterable[str]) -> tuple[Witness, ...]:
    return tuple(Witness(None, None, {column.name: text}) for text in list(cells)[: limits.WITNESSES])


class _TextForms(NamedTuple):
    written: str  # the cell, tidied
    folded: str
    joins: str  # that both need
    cells: str  # a FROM clause with every different cell, and with those joins


def _tidied(stage: Stage, column: ColumnSpec, relation: str) -> _TextForms:
    cell = stage.cell(column)
    unusual = f"strlen({cell}) <> length({cell}) OR contains({cell}, chr(0))"
    [(untidy, foreign)] = stage.query(
        f"SELECT count(*), count(*) FILTER ({unusual}) FROM {relation}"
        f" WHERE NOT regexp_full_match({cell}, {_TIDY_ASCII})"
    )
    written = squeezed(cell) if untidy else cell
    folded = f"lower({written})"
    if column.kind != "key":
        whole = f"regexp_replace({folded}, '^{WHOLE_NUMBER}$', '\\1\\2')"
        differs = f"CASE WHEN regexp_full_match({folded}, '{WHOLE_NUMBER}') THEN {whole} <> {folded} END"
        if stage.query(f"SELECT 1 FROM {relation} WHERE contains({cell}, '0') AND {differs} LIMIT 1"):
            folded = whole
    entries = []
    if foreign:
        found = stage.query(f"SELECT DISTINCT {cell} FROM {relation} WHERE {unusual}")
        entries = [(text, tidy(text), fold(text)) for (text,) in found]
        if column.kind == "key":
            entries = [entry for entry in entries if entry[0] != entry[1]]
    if not entries:
        return _TextForms(written, folded, "", relation)
    table, join = stage.lookup(column, ("tidied", "folded"), sorted(entries))
    return _TextForms(
        f"coalesce({table}.tidied, {written})", f"coalesce({table}.folded, {folded})", join, relation + join
    )


def read_key(stage: Stage, column: ColumnSpec) -> ColumnReading:
    if stage.spec.strict:
        return ColumnReading(stage.cell(column))
    text = _tidied(stage, column, stage.records)
    return ColumnReading(text.written, joins=text.joins)


def read_text(stage: Stage, column: ColumnSpec) -> ColumnReading:
    if stage.spec.strict:
        cell = stage.cell(column)
        return ColumnReading(f"nullif({cell}, '')" if column.optional else cell)
    with distinct_cells(stage, column) as distinct:
        text = _tidied(stage, column, distinct)
        written, folded, joins, _ = text
        faults = (
            ()
            if column.optional
            else (CellFault(f"{written} = ''", Message("cells.blank"), remedies.FILL_IN),)
        )
        reading = ColumnReading(f"nullif({written}, '')", faults, joins=joins, folded=f"nullif({folded}, '')")
        if stage.has_many_cells:
            reading = _without_idle_work(stage, reading, text)
        reading = _merged(stage, column, _with_odd_names(stage, column, reading, text), text)
    return reading._replace(is_plain=not reading.joins and folded == f"lower({stage.stored(column)})")


def _without_idle_work(stage: Stage, reading: ColumnReading, text: _TextForms) -> ColumnReading:
    """A long column is not searched for blanks that it lacks, or copied if folding changes nothing."""
    written, folded, _, cells = text
    [(blanks, folds)] = stage.query(
        f"SELECT bool_or({written} = ''), bool_or({written} <> {folded}) FROM {cells}"
    )
    if not blanks:
        reading = ColumnReading(written, joins=reading.joins, folded=folded, is_full=True)
    return reading if folds else reading._replace(folded=None)


def _with_odd_names(
    stage: Stage, column: ColumnSpec, reading: ColumnReading, text: _TextForms
) -> ColumnReading:
    """Subtotals would count people twice, and NULL may not be meant as a name."""
    written, folded, joins, cells = text
    found = stage.query(
        f"SELECT {folded}, min({written}), sum({WEIGHT}) FROM {cells} WHERE contains({folded}, 'total')"
        f" OR {among(folded, _NULLS)} GROUP BY 1 ORDER BY 1 LIMIT {limits.GROUPS}"
    )
    counts = any(each.kind == "repeat" for each in stage.spec.columns)
    sums = [name for name, _, _ in found if totals.names_a_total(name, counts)]
    if parts := {name: part for name, _, _ in found if (part := totals.subtotal_of(name))}:
        named = among(folded, list(parts.values()))
        groups = {name for (name,) in stage.query(f"SELECT DISTINCT {folded} FROM {cells} WHERE {named}")}
        sums += [name for name, part in parts.items() if part in groups]
    if counts:
        sums += _margins(stage, stage.cells + joins, folded)
    if sums:
        fault = CellFault(among(folded, sums), Message("cells.totals"), remedies.DECLARE_TOTALS)
        reading = reading._replace(faults=(*reading.faults, fault))
    if nulls := {shown: rows for name, shown, rows in found if name in _NULLS}:
        message = Message("column.null_marker", column=column.header)
        reading = reading._replace(notes=(Finding(message, sum(nulls.values()), spellings(column, nulls)),))
    return reading


def _margins(stage: Stage, cells: str, folded: str) -> list[str]:
    """In a table of counts, a group such as "All" that is as large as the others together."""
    count = next(stage.cell(each) for each in stage.spec.columns if each.kind == "repeat")
    size = f"sum({WEIGHT} * TRY_CAST(regexp_replace({count}, '[.,]00?$|[^0-9]', '', 'g') AS BIGINT))"
    found = stage.query(
        f"SELECT name FROM (SELECT {folded} AS name, {size} AS n, sum(n) OVER () AS whole"
        f" FROM {cells} GROUP BY 1) WHERE regexp_full_match(name, {literal(totals.LABEL_OF_COUNTS)})"
        " AND 2 * n >= whole AND n < whole"
    )
    return [name for (name,) in found]


def _merged(stage: Stage, column: ColumnSpec, reading: ColumnReading, text: _TextForms) -> ColumnReading:
    """With the commonest spelling for those that fold alike."""
    written, folded, joins, cells = text
    rows, counts = WEIGHT, stage.cells
    if stage.repeat:
        rows = f"{WEIGHT}::HUGEINT * coalesce({stage.repeat.value}, 0)"
        counts = stepped(counts, stage.repeat.steps) + stage.repeat.joins
    counted = f"SELECT {folded} AS folded, {written} AS written, sum({rows}) AS n FROM {counts}{joins}"
    # Hashes make this quick on a column of IDs; a collision only leads to the exact look below.
    [(differ, values)] = stage.query(
        f"SELECT count(*) FILTER (differs), count(*) FROM (SELECT min({written}) <> max({written}) AS differs"
        f" FROM {cells} GROUP BY hash({folded}))"
    )
    if 1 < values <= _MOST_COMPARED:
        names = stage.query(f"SELECT {folded}, min({written}) FROM {cells} GROUP BY 1 ORDER BY 1")
        reading = reading._replace(notes=(*reading.notes, *_look_alikes(column, dict(names))))
    if not differ:
        return reading
    merged = stage.relation(column.name, "merged")
    stage.build(
        f"CREATE TABLE {merged} AS\nSELECT folded, first(written ORDER BY n DESC, written) AS shown,"
        " last(written ORDER BY n DESC, written) AS rarest, sum(n) - max(n) AS others"
        f"\nFROM ({counted} GROUP BY 1, 2)\nGROUP BY folded HAVING count(*) > 1"
    )
    found = stage.query(
        f"SELECT rarest, shown, count(*) OVER (), sum(others) OVER () FROM {merged}"
        f" ORDER BY folded LIMIT {limits.WITNESSES}"
    )
    if not found:
        return reading
    [(numbers,)] = stage.query(f"SELECT bool_or(regexp_full_match(folded, '-?[0-9]+')) FROM {merged}")
    code = "column.merged_numbers" if numbers else "column.merged"
    message = Message(code, column=column.header, values=found[0][2])
    witnesses = tuple(Witness(None, None, {column.name: row[0], "read as": row[1]}) for row in found)
    return reading._replace(
        value=f"coalesce({merged}.shown, {reading.value})",
        written=reading.value,
        joins=f"{joins}\nLEFT JOIN {merged} ON {merged}.folded = {folded}",
        notes=(*reading.notes, Finding(message, found[0][3], witnesses)),
    )


def _look_alikes(column: ColumnSpec, names: dict[str, str]) -> Iterable[Finding]:
    """They are not merged, since only their owner knows that "non-binary" is "non binary"."""
    for code, pattern in _SLIGHT_DIFFERENCES.items():
        alike = defaultdict(list)
        for folded, written in names.items():
            alike[re.sub(pattern, r"\1", folded)].append(written)
        if found := [written for group in alike.values() if len(group) > 1 for written in group]:
            message = Message(code, column=column.header)
            yield Finding(message, 0, spellings(column, found))


def read_choice(stage: Stage, column: ColumnSpec) -> ColumnReading:
    cell, strict = stage.cell(column), stage.spec.strict
    counts: dict[str, int] = dict(
        stage.query(
            f"SELECT {cell}, sum({WEIGHT}) AS n FROM ({tally(stage, column)}) GROUP BY 1"
            f" ORDER BY n DESC, 1 LIMIT {limits.GROUPS + 1}"
        )
    )
    found = choices(column, counts, strict)
    meanings = dict(sorted(found.meanings.items()))
    # DuckDB reads a literal as the type that it is compared with, but no type has a blank.
    compared = cell if "" in meanings else stage.stored(column)
    value = _case(compared, meanings, "BOOLEAN" if column.kind == "binary" else "VARCHAR")
    unread = [text for text in counts if text not in meanings and text not in found.undecided]
    blank = [text for text in unread if not (text if strict else tidy(text))]
    stray = [text for text in unread if text not in blank]
    faults, notes = [], list(_choice_notes(column, found, counts))
    if found.undecided and not column.optional:
        faults.append(
            CellFault(among(cell, found.undecided), Message("cells.no_decision"), Message("remedy.decide"))
        )
    if blank and column.decisions and column.optional:
        faults.append(CellFault(among(cell, blank), Message("cells.blank"), remedies.BLANK_DECISIONS))
    elif blank and not column.optional:
        faults.append(CellFault(among(cell, blank), Message("cells.blank"), remedies.FILL_IN))
    unreadable = f"NOT ({among(cell, [*meanings, *blank, *found.undecided])})"
    if found.rivals:
        problem = Message(
            "cells.rival_values" if meanings else "cells.yes_never_occurs", yes=column.declared[0]
        )
        faults.append(CellFault(unreadable, problem, remedies.ONE_OTHER_VALUE, show_values=True))
    elif stray and (column.decisions or not column.optional or len(counts) > limits.GROUPS):
        remedy = remedies.DECLARE_VALUES if column.kind == "one_of" else remedies.NAME_VALUES
        if column.decisions and any(column.decisions):
            remedy = remedies.LIST_DECISIONS
        faults.append(
            CellFault(unreadable, Message("cells.other_value", expected=found.expected), remedy, not meanings)
        )
    elif stray:
        rows = sum(counts[text] for text in stray)
        message = Message("column.other_is_unknown", column=column.header, expected=found.expected, rows=rows)
        notes.append(Finding(message, rows, spellings(column, stray)))
    reading = ColumnReading(value, tuple(faults), tuple(notes))
    if column.kind == "binary" or strict:
        return reading
    written = _case(cell, {text: tidy(text) for text in meanings}, "VARCHAR")
    folded = _case(cell, {text: fold(str(meaning)) for text, meaning in meanings.items()}, "VARCHAR")
    return reading._replace(folded=folded, written=None if written == value else written)


def _choice_notes(column: ColumnSpec, found: Choices, counts: dict[str, int]) -> Iterable[Finding]:
    if column.kind == "one_of":
        respelt = [text for text, meaning in found.meanings.items() if tidy(text) != meaning]
        if rows := sum(counts[text] for text in respelt):
            message = Message("column.respelt", column=column.header, rows=rows)
            yield Finding(message, rows, spellings(column, respelt))
    elif found.inferred:
        true, rows = column.declared[0], sum(counts[text] for text in found.inferred)
        trues = column.decisions.true if column.decisions else ()
        if len(trues) > 1:
            code = "column.rest_is_false" if True in found.meanings.values() else "column.no_yes_occurs"
            message = Message(code, column=column.header, yes=list(trues))
        elif True in found.meanings.values():
            message = Message("column.other_is_false", column=column.header, yes=true)
        else:
            message = Message("column.yes_never_occurs", column=column.header, yes=true)
        yield Finding(message, rows, spellings(column, found.inferred))


def _case(cell: str, meanings: dict[str, str] | dict[str, str | bool], kind: str) -> str:
    cells = defaultdict(list)
    for text, meaning in meanings.items():
        cells[literal(meaning) if isinstance(meaning, str) else str(meaning).lower()].append(text)
    if not cells:
        return f"NULL::{kind}"
    if all(text == meaning for text, meaning in meanings.items()):
        return f"CASE WHEN {among(cell, list(meanings))} THEN {cell} END"
    return "CASE " + " ".join(f"WHEN {among(cell, texts)} THEN {to}" for to, texts in cells.items()) + " END"

"""Settle what a starter policy needs to know of a data file: from flags, or by asking, never by guessing."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

from fairpolicy.authoring.starter import Attribute, YesNo
from fairpolicy.core.columns import ColumnSpec
from fairpolicy.core.errors import UsageError
from fairpolicy.core.text import fold, listed, plural, quoted, suggest
from fairpolicy.sql.peek import Peek, PeekedColumn
from fairpolicy.tables.choices import choices
from fairpolicy.tables.header import matching
from fairpolicy.tables.numbers import MISSING

_Answer = TypeVar("_Answer")
_NO_GROUP = MISSING - {"none"}  # "none" is a real answer about religion or disability


class Interview:
    """`ask` puts a question to the user; it is None where there is no terminal."""

    def __init__(self, found: Peek, shown: str, ask: Callable[[str], str] | None) -> None:
        self.found = found
        self.shown = shown
        self.ask = ask
        self.notes: list[str] = []  # what was assumed, and what will go wrong
        self.used: set[str] = set()

    def settle(self, given: str | None, flag: str, question: str, read: Callable[[str], _Answer]) -> _Answer:
        if given is not None:
            return read(given)
        if self.ask is None:
            raise UsageError(f"{flag} is needed, as there is no terminal to ask on. {question}")
        complaint = ""
        while True:
            answer = self.ask(complaint + question).strip()
            try:
                return read(answer)
            except UsageError as error:
                complaint = f"{error}\n"

    def column(self, name: str) -> PeekedColumn:
        headers = [each.header for each in self.found.columns]
        places = matching(name, headers, [name], strict=False)
        if len(places) != 1:
            raise UsageError(f"{self.shown} has no single column {quoted(name)}. {suggest(name, headers)}")
        if headers[places[0]] in self.used:
            raise UsageError(f"the column {quoted(name)} is already used for something else. Name another.")
        return self.found.columns[places[0]]

    def offer(self, fits: Callable[[PeekedColumn], bool]) -> str:
        free = [each for each in self.found.columns if each.header not in self.used]
        likely = [each for each in free if fits(each)] or free
        lines = [f"\n  {quoted(each.header)} holds {_sample(each)}" for each in likely[:30]]
        return "".join(lines) + (f"\n  and {len(likely) - 30:,} more" if len(likely) > 30 else "")

    def attributes(self, given: Sequence[str] | None) -> tuple[Attribute, ...]:
        def read(answer: str) -> list[Attribute]:
            headers = {fold(each.header) for each in self.found.columns}
            parts = given or [answer]
            names = [
                name for part in parts for name in ([part] if fold(part) in headers else part.split(","))
            ]
            return list(dict.fromkeys(self._attribute(self.column(name.strip())) for name in names))

        question = "Which columns hold protected attributes? Separate them with commas."
        question += self.offer(lambda each: 1 < each.distinct == len(each.values) < self.found.sampled)
        found = self.settle(given[0] if given else None, "--by", question, read)
        self.used.update(each.header for each in found)
        for each in found:
            if each.blanks:
                self.notes.append(f"A row with no value in {quoted(each.header)} is put in no group.")
            if not each.complete and self.found.sampled == self.found.rows:
                self.notes.append(
                    f"{quoted(each.header)} has many values, and each is a group. Put them in bands."
                )
        return tuple(found)

    def _attribute(self, column: PeekedColumn) -> Attribute:
        values = _spellings(column, _NO_GROUP)
        if len(values) < 2:
            raise UsageError(
                f"{quoted(column.header)} holds {_sample(column)}: no groups to compare. Name another."
            )
        whole = self.found.sampled == self.found.rows
        missing = column.blanks > 0 or any(fold(value) in _NO_GROUP for value in column.values)
        return Attribute(
            column.header, values, whole and column.distinct == len(column.values), missing or not whole
        )

    def yes_no_column(self, given: str | None, flag: str, what: str) -> PeekedColumn:
        def read(answer: str) -> PeekedColumn:
            column = self.column(answer)
            if not _is_yes_no(column):
                raise UsageError(
                    f"{quoted(column.header)} holds {_sample(column)}, and {what} must be one of two values. "
                    "Name another column, or add one with the decision made from it."
                )
            return column

        column = self.settle(given, flag, f"Which column holds {what}?{self.offer(_is_yes_no)}", read)
        self.used.add(column.header)
        if gaps := column.blanks + sum(n for value, n in column.values.items() if fold(value) in MISSING):
            self.notes.append(
                f"{quoted(column.header)} has no value in {plural(gaps, 'row')}, which will be an ERROR."
            )
        return column

    def favourable(self, column: PeekedColumn, given: str | None, flag: str) -> YesNo:
        usual, values = _usual(column), _spellings(column)
        if given is None and usual:
            yes, no = usual.get(True, "1"), usual.get(False, "0")
            self.notes.append(
                f"In {quoted(column.header)}, {quoted(yes)} is taken as favourable. If it is not, use {flag}."
            )
            return YesNo(column.header, yes, no, usual=True)

        def read(answer: str) -> YesNo:
            meant = choices(ColumnSpec("", "", "binary"), [answer], strict=False).meanings.get(answer)
            if isinstance(meant, bool) and usual:
                return YesNo(column.header, usual.get(meant, answer), usual.get(not meant), usual=meant)
            if fold(answer) not in map(fold, values):
                raise UsageError(
                    f"{quoted(column.header)} does not hold {quoted(answer)}. {suggest(answer, values)}"
                )
            yes, *others = sorted(values, key=lambda value: fold(value) != fold(answer))
            return YesNo(column.header, yes, next(iter(others), None), usual=False)

        options = listed([quoted(value) for value in values], last="or")
        question = f"Which value of {quoted(column.header)} is the favourable one: {options}?"
        return self.settle(given, flag, question, read)

    def counts(self, given: str | None) -> str | None:
        if given is not None:
            header = self.column(given).header
            self.used.add(header)
            return header
        self.notes.append("Each row is taken as one person. For a table of counts, use --count.")
        return None


def _spellings(column: PeekedColumn, missing: frozenset[str] = MISSING) -> tuple[str, ...]:
    """The commonest spelling of each value, without those that mean "missing"."""
    found: dict[str, str] = {}
    for value in column.values:
        if fold(value) not in missing:
            found.setdefault(fold(value), value)
    return tuple(found.values())


def _usual(column: PeekedColumn) -> dict[bool, str]:
    """How the column spells true and false, if it holds nothing else."""
    values = _spellings(column)
    meanings = choices(ColumnSpec("", "", "binary"), values, strict=False).meanings
    return (
        {bool(meanings[value]): value for value in reversed(values)} if len(meanings) == len(values) else {}
    )


def _is_yes_no(column: PeekedColumn) -> bool:
    return bool(_usual(column)) or len(_spellings(column)) in (1, 2)


def _sample(column: PeekedColumn) -> str:
    shown = [quoted(value, 30) for value in list(column.values)[:4]]
    more = column.distinct - len(shown)
    return listed([*shown, f"{more:,} more"] if more else shown) or "nothing"

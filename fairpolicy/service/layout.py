"""What a policy asks of its table of decisions, and writing the service's counts in that form."""

from __future__ import annotations

import csv
from collections.abc import Iterator, Mapping
from itertools import count, repeat
from pathlib import Path
from typing import NamedTuple

from fairpolicy.core.columns import ColumnSpec, TableSpec
from fairpolicy.core.errors import UsageError
from fairpolicy.core.text import fold, listed, quoted
from fairpolicy.service.decisions import Tally


class Layout(NamedTuple):
    spec: TableSpec
    attributes: Mapping[str, tuple[str, ...]]  # header to the groups that may be declared
    outcome: ColumnSpec
    size: str | None  # the header of the counts. Without one, the policy is given a row for each person

    def write(self, path: Path, tally: Tally) -> None:
        key = self.spec.key
        header = [*self.attributes, self.outcome.header, *filter(None, (self.size, key and key.header))]
        with path.open("w", encoding=self.spec.encoding or "utf-8", newline="") as file:
            writer = csv.writer(file, delimiter=self.spec.separator or ",", lineterminator="\n")
            writer.writerow(header)
            rows = self._rows(tally)
            writer.writerows(([*row, str(number)] for row, number in zip(rows, count(1))) if key else rows)

    def _rows(self, tally: Tally) -> Iterator[list[str]]:
        yes, no, *_ = (*self.outcome.values, "other") if self.outcome.values else ("true", "false")
        for (labels, approved), size in sorted(tally.items()):
            declared = {fold(attribute): group for attribute, group in labels}
            row = [declared.get(fold(attribute), "") for attribute in self.attributes] + [
                yes if approved else no
            ]
            yield from [[*row, str(size)]] if self.size else repeat(row, size)


def layout_of(spec: TableSpec, words: Mapping[str, bool]) -> Layout:
    """Refuses a table that asks for more than the service keeps."""
    attributes: dict[str, tuple[str, ...]] = {}
    for column in spec.columns:
        if column.kind == "one_of":
            attributes[column.header] = tuple(
                dict.fromkeys((*attributes.get(column.header, ()), *column.values))
            )
        elif column.kind not in ("binary", "key", "repeat"):
            raise UsageError(
                f"the policy reads {quoted(column.header)} as {column.kind}, but the service keeps only "
                "listed group labels and the outcome. Declare it as `optional one_of(...)`; for "
                "screen.declared, list its groups in declared_values."
            )
    outcomes = [column for column in spec.columns if column.kind == "binary"]
    if len(outcomes) != 1:
        found = listed([quoted(column.header) for column in outcomes]) or "none"
        raise UsageError(f"the policy's table needs one binary column, for the outcome. It has {found}.")
    outcome = outcomes[0]
    if words.get(fold(outcome.values[0] if outcome.values else outcome.header)) is False:
        raise UsageError(
            f"the policy's column {quoted(outcome.header)} is true for a denial. The service needs it to be "
            'true for an approval, as in `binary("approve", "deny")`.'
        )
    size = next((column.header for column in spec.columns if column.kind == "repeat"), None)
    return Layout(spec, attributes, outcome, size)

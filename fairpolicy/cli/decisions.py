"""The options of `metrics` and `init` that sort the values of a column of decisions."""

from __future__ import annotations

import argparse

from fairpolicy.core.errors import UsageError
from fairpolicy.core.text import fold, quoted


def add_value_options(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--positive", metavar="VALUE", help="the favourable decision, unless it is 1, true or yes"
    )
    for flag, meaning in (
        ("--negative", "each other decision, where there are several"),
        ("--exclude", "leave out the rows with this in place of a decision, such as withdrawn"),
    ):
        parser.add_argument(flag, action="append", metavar="VALUE", help=f"{meaning} (repeatable)")


def settle_values(options: argparse.Namespace) -> None:
    """Leaves each value once, under one option."""
    if options.negative and options.positive is None:
        raise UsageError("--negative needs --positive. Add --positive VALUE for the favourable decision.")
    if options.exclude and not options.negative:
        raise UsageError("--exclude needs --negative. Add --negative VALUE for the unfavourable decision.")
    seen = {fold(options.positive or ""): "positive"}
    for name in ("negative", "exclude"):
        values = {fold(value): value for value in getattr(options, name) or ()}
        for folded, value in values.items():
            if not folded:
                raise UsageError(f"--{name} is empty. Give it a value, or leave it out.")
            if seen.setdefault(folded, name) != name:
                raise UsageError(f"{quoted(value)} is both --{seen[folded]} and --{name}. Choose one.")
        setattr(options, name, list(values.values()) or None)

"""The steps from a raw export to a policy's table, as the operator gives them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from fairpolicy.core.errors import UsageError
from fairpolicy.core.text import caseless, quoted

IS_BLANK = "is_blank"  # the built-in that finds the blanks of a derived column
EXPORT_PREFIX = "raw_"  # before the table's name, which stays taken, for the file as it comes
PACKAGE_PREFIX, VIEW_PREFIX, SEGMENT_PREFIX = "shaped.", "shaped_", "per_"
BLANK = "(blank)"  # the segment of the rows that have none


class Shaping(NamedTuple):
    derive: tuple[tuple[str, str], ...] = ()  # names and expressions
    where: tuple[str, ...] = ()
    key: tuple[str, ...] = ()
    per: tuple[str, ...] = ()
    min_segment: int | None = None

    @property
    def flags(self) -> list[str]:
        """The options that were given."""
        return [f"--{name.replace('_', '-')}" for name, value in self._asdict().items() if value]


def shaping_from(
    derive: object = None,
    where: object = None,
    key: object = None,
    per: object = None,
    min_segment: object = None,
) -> Shaping:
    """From the command line or from Python. An empty text is refused, as it may be an unset variable."""
    if min_segment is not None:
        if isinstance(min_segment, bool) or not isinstance(min_segment, int) or min_segment < 1:
            raise UsageError(f"--min-segment {min_segment} is not a whole number from 1.")
        if not per:
            raise UsageError("--min-segment is the size of a segment. Add --per COLUMN.")
    return Shaping(
        _derived(derive), _texts("--where", where), _names("--key", key), _names("--per", per), min_segment
    )


def column_names(flag: str, text: str) -> list[str]:
    r"""The names between the commas. `\,` is a comma inside a name."""
    names = [name.replace(r"\,", ",").strip() for name in re.split(r"(?<!\\),", text)]
    if not all(names):
        raise UsageError(
            f"{flag} {quoted(text)} has an empty name. Write it like {flag} sex or {flag} sex,race."
        )
    return names


def once_each(names: Iterable[str]) -> tuple[str, ...]:
    return tuple({caseless(name): name for name in names}.values())


def _names(flag: str, given: object) -> tuple[str, ...]:
    return once_each(column_names(flag, given) if isinstance(given, str) else _texts(flag, given))


def _texts(flag: str, given: object) -> tuple[str, ...]:
    if given is None:
        return ()
    items = given if isinstance(given, list | tuple) else [given]
    return tuple(_text(flag, item) for item in items)


def _text(flag: str, given: object) -> str:
    if not isinstance(given, str):
        raise UsageError(f"{flag} takes text, and was given a value of type {type(given).__name__}.")
    if not given.strip():
        raise UsageError(f"{flag} is empty. Is a variable not set? Give it a value, or leave it out.")
    return given.strip()


def _derived(given: object) -> tuple[tuple[str, str], ...]:
    if given is None:
        return ()
    if not isinstance(given, Mapping):
        raise UsageError(
            '`derive` takes an expression for each name, as in {"hired": \'status == "Hired"\'}.'
        )
    return tuple((_text("--derive", name), _text(f"--derive {name}", text)) for name, text in given.items())

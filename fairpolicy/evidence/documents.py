"""Read JSON with exact numbers, refusing whatever two readers could read differently."""

from __future__ import annotations

import json
import re
from decimal import Decimal

from fairpolicy.core.errors import EvidenceError
from fairpolicy.core.files import too_large
from fairpolicy.core.limits import DOCUMENT_BYTES, DOCUMENT_DEPTH, NUMBER_DIGITS
from fairpolicy.core.text import quoted

# The json module checks the grammar. This finds what it lets through, and where.
_TOKEN = re.compile(
    r"""(?P<text>"[^"\\]*+(?:\\.[^"\\]*+)*+"?)(?P<key>\s*+:)?
      | (?P<open>[\[{]) | (?P<close>[\]}])
      | (?P<constant>NaN|-?Infinity)
      | (?P<digits>[0-9][0-9.]*+)(?:[eE][-+]?0*+(?P<exponent>[0-9]*+))?""",
    re.VERBOSE | re.DOTALL,
)
_SURROGATE = re.compile("[\ud800-\udfff]")


def parse_json(data: bytes, shown: str) -> object:
    """Integers come back as int, and all other numbers as Decimal."""
    if len(data) > DOCUMENT_BYTES:
        raise too_large(shown, DOCUMENT_BYTES)
    text = _decode(data, shown)
    if not text.strip():
        raise EvidenceError(f"{shown} is empty. Check the step that writes it.")
    if fault := _first_fault(text):
        offset, message = fault
        line = text.count("\n", 0, offset) + 1
        raise EvidenceError(f"{shown}, line {line}: {message}")
    try:
        return json.loads(text, parse_float=Decimal)
    except json.JSONDecodeError as error:
        cause = error.msg[0].lower() + error.msg[1:].removesuffix(" at").removesuffix(" starting")
        raise EvidenceError(
            f"{shown}, line {error.lineno}, column {error.colno}: this is not JSON ({cause}). Correct it."
        ) from None


def _decode(data: bytes, shown: str) -> str:
    if not json.detect_encoding(data).startswith("utf-8"):
        raise EvidenceError(f"{shown} is UTF-16 or UTF-32 text, or not text. Save it as UTF-8.")
    try:
        return data.decode().removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise EvidenceError(f"{shown}, line {line}: this is not UTF-8 text. Save it as UTF-8.") from None


def _first_fault(text: str) -> tuple[int, str] | None:
    open_keys: list[set[str]] = []
    for token in _TOKEN.finditer(text):
        kind, message = token.lastgroup, None
        if kind in ("text", "key"):
            message = _text_fault(token["text"], open_keys[-1] if kind == "key" and open_keys else None)
        elif kind == "open":
            open_keys.append(set())
            if len(open_keys) > DOCUMENT_DEPTH:
                message = f"lists and objects nest more than {DOCUMENT_DEPTH} deep. Flatten them."
        elif kind == "close":
            del open_keys[-1:]
        elif kind == "constant":
            message = f"{token[0]} is not a JSON number. Write a finite number, or null."
        elif len(token["digits"].replace(".", "")) + int((token["exponent"] or "0")[:9]) > NUMBER_DIGITS:
            message = f"a number has more than {NUMBER_DIGITS} digits when written out. Round it."
        if message:
            return token.start(), message
    return None


def _text_fault(literal: str, earlier_keys: set[str] | None) -> str | None:
    value = literal[1:-1]
    if "\\" in literal:
        try:
            value = json.loads(literal)
        except ValueError:
            return None  # the parser reports it
        if _SURROGATE.search(value):
            return "a \\u escape gives half of a surrogate pair, which is no character. Correct the text."
    if earlier_keys is not None:
        if value in earlier_keys:
            return f"the key {quoted(value)} is repeated. Keep one of the two."
        earlier_keys.add(value)
    return None

"""Turn a file's bytes into text."""

from __future__ import annotations

import codecs
import io
from collections.abc import Callable
from typing import IO, TypeVar

from fairpolicy.core.columns import Finding
from fairpolicy.core.text import quoted
from fairpolicy.tables.formats import open_bytes
from fairpolicy.tables.origin import Origin
from fairpolicy.tables.remedies import STATE_ENCODING

UTF8 = "utf-8-sig"
_BLOCK = 1 << 20
_MARKS = {
    codecs.BOM_UTF8: UTF8,
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}

T = TypeVar("T")


def open_text(origin: Origin, encoding: str, errors: str = "strict") -> IO[str]:
    return io.TextIOWrapper(open_bytes(origin), encoding, errors, newline="")


def decoded(origin: Origin, read: Callable[[str], T]) -> tuple[T, list[Finding]]:
    """What `read` makes of the file in its encoding, and what was assumed about that."""
    encoding = _evident(origin)
    if origin.spec.strict and not origin.spec.encoding and encoding not in (None, UTF8):
        raise origin.refusal(
            f"this file is {_name(encoding)}, and a strict table is UTF-8. Save it as UTF-8."
        )
    notes = [Finding("decompressed with gzip")] if origin.gzipped else []
    for attempt in (encoding,) if encoding else (UTF8, "cp1252"):
        try:
            result = read(attempt)
        except UnicodeError:
            # Beside real UTF-8, a stray byte is damage: Windows-1252 would split groups in two.
            if encoding or origin.spec.strict or attempt != UTF8 or _holds_utf8(origin):
                break
        else:
            return result, notes if attempt == UTF8 else [*notes, Finding(f"read as {_name(attempt)}")]
    with open_bytes(origin) as stream:
        if encoding is None and b"\0" in stream.read(4096):
            raise origin.refusal("this file is not text, xlsx or Parquet. Export the table as one of those.")
    encoding = encoding or UTF8
    remedy = "Save it as UTF-8." if origin.spec.strict else STATE_ENCODING
    raise origin.refusal(f"line {_first_bad_line(origin, encoding)} is not valid {_name(encoding)}. {remedy}")


def _name(encoding: str | None) -> str:
    return {UTF8: "UTF-8", "cp1252": "Windows-1252"}.get(encoding or UTF8, str(encoding).upper())


def _evident(origin: Origin) -> str | None:
    """The encoding that the file's mark or the table states, or that its zero bytes give away."""
    with open_bytes(origin) as stream:
        start = stream.read(256)
    stated = _stated(origin)
    for mark, encoding in _MARKS.items():
        if start.startswith(mark):
            return encoding
    if stated and stated != "utf-16":
        return stated
    even, odd = start[::2].count(0), start[1::2].count(0)
    if len(start) >= 4 and max(even, odd) > len(start) // 4 + min(even, odd):
        return "utf-16-be" if even > odd else "utf-16-le"
    return stated


def _stated(origin: Origin) -> str | None:
    if (stated := origin.spec.encoding) is None:
        return None
    try:
        "a".encode(stated)
    except (LookupError, ValueError):
        raise origin.refusal(
            f'there is no encoding {quoted(stated)}. Use a name such as "utf-8", "utf-16" or "cp1252".'
        ) from None
    name = codecs.lookup(stated).name
    return UTF8 if name == "utf-8" else name


def _holds_utf8(origin: Origin) -> bool:
    with open_text(origin, UTF8, "ignore") as stream:
        while text := stream.read(_BLOCK):
            origin.tick()
            if not text.isascii():
                return True
    return False


def _first_bad_line(origin: Origin, encoding: str) -> int:
    line = 1
    decoder = codecs.getincrementaldecoder(encoding)()
    with open_bytes(origin) as stream:
        while data := stream.read(_BLOCK):
            origin.tick()
            try:
                line += decoder.decode(data).count("\n")
            except UnicodeDecodeError as error:
                return line + error.object[: error.start].decode(error.encoding, "replace").count("\n")
            except UnicodeError:
                break
    return line

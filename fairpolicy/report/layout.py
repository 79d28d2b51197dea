"""Lines of text for a terminal or a log: safe to print, aligned, and coloured on request."""

from __future__ import annotations

import textwrap
import unicodedata
from collections.abc import Callable
from functools import cache

from fairpolicy.core.text import printable
from fairpolicy.report.grids import Grid

STATUS_STYLES = {
    "PASS": "bold green",
    "FAIL": "bold red",
    "ERROR": "bold magenta",
    "INSUFFICIENT_DATA": "bold yellow",
    "WARN": "yellow",
    "ADMITTED": "bold green",
    "REFUSED": "bold red",
    "CONFIRMED": "bold green",
    "INCOMPLETE": "bold yellow",
    "DIFFERENT": "bold red",
    "WAIVED": "bold cyan",
}
_WIDEST_PADDED_CELL = 60


def safe(text: str) -> str:
    return text if text.isprintable() else printable(text)


def cells_wide(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(
        0
        if unicodedata.category(letter) in ("Mn", "Me", "Cf")
        else 1 + (unicodedata.east_asian_width(letter) in "WF")
        for letter in text
    )


@cache
def _painter(style: str) -> Callable[[str], str]:
    from rich.style import Style

    return Style.parse(style).render


class Page:
    """Collects lines. Whatever is added is made printable first, so that data cannot forge a line."""

    def __init__(self, colour: bool = False, width: int = 100) -> None:
        self.colour = colour
        self.width = width
        self.lines: list[str] = []

    def _paint(self, text: str, style: str) -> str:
        return _painter(style)(text) if self.colour and style else text

    def blank(self) -> None:
        if self.lines and self.lines[-1]:
            self.lines.append("")

    def heading(self, text: str) -> None:
        self.blank()
        self.line(text, 0, "bold")

    def line(self, text: str, indent: int, style: str = "") -> None:
        self.lines.append(" " * indent + self._paint(safe(text), style))

    def code(self, text: str, indent: int, style: str = "") -> None:
        for line in text.expandtabs(4).splitlines():
            self.line(line, indent, style)

    def prose(self, text: str, indent: int, style: str = "", bullet: str = "") -> None:
        text, room = safe(text), max(20, self.width - indent - len(bullet))
        parts = [text]
        if len(text) > room:
            parts = textwrap.wrap(text, room, break_long_words=False, break_on_hyphens=False)
        for number, part in enumerate(parts):
            self.line((" " * len(bullet) if number else bullet) + part, indent, style)

    def status(self, status: str, title: str, right: str = "", remark: str = "") -> None:
        """A status and a title, with a remark after it and a place at the right edge where they fit."""
        title, right, remark = safe(title), safe(right), safe(remark)
        room = self.width - len(status) - 2 - cells_wide(title) - (cells_wide(right) + 2 if right else 0)
        below = cells_wide(remark) + 2 > room
        text = f"{self._paint(status, STATUS_STYLES.get(status, 'dim'))}  {title}"
        if remark and not below:
            text += "  " + self._paint(remark, "dim")
            room -= cells_wide(remark) + 2
        self.lines.append(text + (" " * (max(0, room) + 2) + self._paint(right, "dim") if right else ""))
        if remark and below:
            self.prose(remark, 6, "dim")

    def grid(self, grid: Grid, indent: int, header: bool = True, more: str = "") -> None:
        headed = header and bool(grid.header)
        rows = [[safe(cell) for cell in row] for row in ([grid.header] if headed else []) + list(grid.rows)]
        widths = [max(map(cells_wide, column)) for column in zip(*rows, strict=True)]
        shown = [(column, min(width, _WIDEST_PADDED_CELL)) for column, width in enumerate(widths) if width]
        for number, row in enumerate(rows):
            cells = []
            for column, width in shown:
                padding = " " * (width - cells_wide(row[column]))
                cells.append(padding + row[column] if column in grid.numeric else row[column] + padding)
            self.line("   ".join(cells).rstrip(), indent, "dim" if headed and not number else "")
        if grid.omitted:
            self.line(f"and {grid.omitted:,} more{more}", indent, "dim")

    def text(self) -> str:
        return "\n".join(self.lines).rstrip("\n") + "\n"

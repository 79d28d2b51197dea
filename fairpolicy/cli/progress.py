"""A progress bar on standard error, when that is a terminal and the work has passed a second."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from fairpolicy.core.resources import Progress
from fairpolicy.core.text import printable

if TYPE_CHECKING:
    import rich.progress

QUIET_SECONDS = 1.0


class _Bar:
    def __init__(self) -> None:
        self._started = time.monotonic()
        self._lock = threading.Lock()
        self._display: rich.progress.Progress | None = None
        self._closed = False

    def report(self, doing: str, share: float | None) -> None:
        if time.monotonic() - self._started < QUIET_SECONDS:
            return
        with self._lock:
            if self._closed:
                return
            display = self._display = self._display or _start()
            task = display.tasks[0]
            task.total = None if share is None else 1
            display.update(task.id, description=printable(doing), completed=share or 0)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._display:
                self._display.stop()


def _start() -> rich.progress.Progress:
    from rich.console import Console
    from rich.progress import BarColumn, TaskProgressColumn, TextColumn
    from rich.progress import Progress as Display

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    display = Display(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    display.add_task("", total=None)
    display.start()
    return display


@contextmanager
def progress_bar() -> Iterator[Progress | None]:
    bar = _Bar()
    try:
        yield bar.report if sys.stderr.isatty() else None
    finally:
        bar.close()

"""How much of the machine one evaluation may use. None of it changes a result."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

Progress = Callable[[str, float | None], None]  # what is being done, and the share done if known


class Resources(NamedTuple):
    threads: int | None = None
    memory_limit: int | None = None  # bytes
    temp_dir: Path | None = None
    progress: Progress | None = None

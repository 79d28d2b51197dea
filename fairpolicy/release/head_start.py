"""Copy and hash the scorers' files on the core that is idle while the gate starts."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fairpolicy.core.errors import FairpolicyError
from fairpolicy.core.resources import start_thread
from fairpolicy.evidence.paths import resolve
from fairpolicy.evidence.workspace import Workspace
from fairpolicy.release import layout


@contextmanager
def head_start(root: Path, temp_dir: Path | None) -> Iterator[Workspace]:
    """Only the usual places are tried, since no manifest is verified yet. A copy counts if one names it."""

    def copy() -> None:
        for scorer in layout.SCORERS.values():
            # The evaluation meets the same fault, and reports it.
            with suppress(FairpolicyError, OSError, MemoryError):
                workspace.capture(*resolve(root, scorer.population, layout.FOLDER))

    with Workspace(temp_dir) as workspace:
        start_thread(copy)
        yield workspace

"""The policy files that a command line names."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from fairpolicy.check.library import SUFFIX
from fairpolicy.core.errors import UsageError


def policy_files(names: Iterable[str]) -> list[str]:
    """Each name, with a folder replaced by the policy files in and below it."""
    found: list[str] = []
    for name in names:
        below = _below(name) if Path(name).is_dir() else [name]
        if not below:
            raise UsageError(
                f"there is no {SUFFIX} file in {name}. Name a policy, or start one with `fairpolicy init`."
            )
        found += below
    return list(dict.fromkeys(found))


def _below(folder: str) -> list[str]:
    def refuse(error: OSError) -> None:
        raise UsageError(f"{error.filename} cannot be read: {error.strerror}. Check its permissions.")

    found = []
    for parent, folders, files in os.walk(folder, onerror=refuse):
        # A virtual environment holds the shipped policies, which are not the user's to change.
        folders[:] = [
            name for name in folders if name[0] != "." and not Path(parent, name, "pyvenv.cfg").exists()
        ]
        found += [str(Path(parent, name)) for name in files if name.endswith(SUFFIX) and name[0] != "."]
    return sorted(found)

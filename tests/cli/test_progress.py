"""The progress bar shows on a terminal, and only once work has taken a while."""

import os
import pty
import subprocess
import sys

import pytest

from tests.support import CHECKOUT

RUN = """
import sys
from fairpolicy.cli import main, progress
progress.QUIET_SECONDS = float(sys.argv[1])
sys.exit(main.main(["eval", "examples/berkeley/admissions.fair"]))
"""


@pytest.mark.parametrize(("quiet_seconds", "shown"), [("0", True), ("600", False)])
def test_on_a_terminal(quiet_seconds, shown):
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    command = [sys.executable, "-c", RUN, quiet_seconds]
    done = subprocess.run(command, cwd=CHECKOUT, env=environment, stdout=subprocess.PIPE, stderr=theirs)
    os.write(theirs, b"the end")
    said = b""
    while not said.endswith(b"the end"):
        said += os.read(ours, 4096)
    os.close(ours), os.close(theirs)
    assert (done.returncode, b"Reading admissions.csv" in said) == (1, shown)
    assert b"Reading" not in done.stdout


def test_never_in_a_log():
    assert subprocess.run([sys.executable, "-c", RUN, "0"], cwd=CHECKOUT, capture_output=True).stderr == b""

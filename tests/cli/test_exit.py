"""The process ends without taking the interpreter apart, and loses nothing by it."""

import subprocess
import sys


def run_with(command):
    script = f"import atexit, sys\nfrom fairpolicy.cli import main\nmain.main = {command}\nmain.run()"
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)


def test_exit_hooks_run_and_unflushed_output_and_the_code_arrive():
    done = run_with("lambda _: atexit.register(print, 'hook') and print('text', end=' ') or 3")
    assert (done.returncode, done.stdout) == (3, "text hook\n")


def test_a_crash_is_never_exit_0():
    done = run_with("lambda _: 1 / 0")
    assert done.returncode != 0
    assert "ZeroDivisionError" in done.stderr

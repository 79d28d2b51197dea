"""A wheel and a git URL each install a product that works outside the checkout."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support import CHECKOUT

PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index"]
SOURCES = ["fairpolicy", "grammar", "policies", "hatch_build.py", "pyproject.toml", "README.md", "LICENSE"]


def from_a_wheel(folder):
    subprocess.run([*PIP, "wheel", *OFFLINE, "--wheel-dir", folder, CHECKOUT], check=True)
    return next(folder.glob("*.whl"))


def from_a_git_url(folder):
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    clone = folder / "clone"
    clone.mkdir()
    for name in [*SOURCES, ".gitignore"]:
        (shutil.copytree if (CHECKOUT / name).is_dir() else shutil.copy)(CHECKOUT / name, clone / name)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for words in (["init"], ["add", "."], [*identity, "commit", "-m", "Test"]):
        subprocess.run(["git", *words], cwd=clone, check=True, capture_output=True)
    return f"git+{clone.as_uri()}"


@pytest.mark.parametrize("source", [from_a_wheel, from_a_git_url])
def test_the_demo_runs_outside_the_checkout(source, tmp_path):
    site = tmp_path / "site"
    subprocess.run(
        [*PIP, "install", *OFFLINE, "--no-compile", "--target", site, source(tmp_path)], check=True
    )

    def python(*words):
        environment = os.environ | {"PYTHONPATH": str(site)}
        return subprocess.check_output([sys.executable, *words], cwd=tmp_path, env=environment, text=True)

    where = python("-c", "from fairpolicy.core.shipped import POLICIES; print(POLICIES)")
    assert where.startswith(str(site))
    assert "Stopped: the outcome is ERROR" in python(site / "bin" / "fairpolicy", "demo", "kept")
    assert (tmp_path / "kept/evidence/fairness-evaluation.sig").is_file()

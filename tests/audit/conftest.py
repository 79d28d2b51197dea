import shutil

import pytest

from tests.audit import world
from tests.support import cli


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    folder = world.build(tmp_path_factory.mktemp("release"))
    evaluated = world.evaluate(folder)
    assert evaluated.code == 0, evaluated.text
    packed = cli("pack", "result.json", "--out", "pack.zip", cwd=folder)
    assert packed.code == 0, packed.text
    return folder


@pytest.fixture
def release(original, tmp_path):
    """A release that passed, with its signed result.json and its pack.zip."""
    return shutil.copytree(original, tmp_path / "release")

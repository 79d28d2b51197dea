import shutil

import pytest

from tests.release.world import FAIR, World


@pytest.fixture(scope="session")
def valid_release(tmp_path_factory):
    return World(tmp_path_factory.mktemp("release")).build(FAIR).root


@pytest.fixture
def world(valid_release, tmp_path):
    return World(shutil.copytree(valid_release, tmp_path / "release"))

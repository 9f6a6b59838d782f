import pytest

from tests.archive.world import world_in


@pytest.fixture(scope="session")
def world(tmp_path_factory):
    return world_in(tmp_path_factory)

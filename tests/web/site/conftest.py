import pytest

from harness import Project
from sites import GAME, Site


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Shared by a file's tests, which leave the game's own rows as they are."""
    project = Project(tmp_path_factory.mktemp("game"))
    project.write(GAME)
    yield Site(project).ready()
    project.close()


@pytest.fixture
def game(project):
    project.write(GAME)
    return project

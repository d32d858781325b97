import pytest

from editors import GAME, Editor
from harness import Project


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("a gäme"))
    project.write(GAME)
    editor = Editor(project.root)
    editor.diagnostics()  # completions do not wait for the first build
    yield editor
    editor.close()
    assert not (project.root / "build").exists()


@pytest.fixture
def editor(shared):
    """On a game whose files nobody changes."""
    yield shared
    shared.discard()


@pytest.fixture
def start(project):
    """Starts an editor on the test's own project."""
    editors = []

    def start(*arguments, **options):
        editors.append(Editor(project.root, *arguments, **options))
        return editors[-1]

    yield start
    for each in editors:
        each.close()

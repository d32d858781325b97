import pytest


@pytest.fixture
def strings(project):
    def strings(files, languages=("en", "de"), config=None, job=None, **params):
        project.options = {"executor": "thread"}
        text = {"files": "*.*", "map": "translations", "params": {"key": "id", **params}, **(job or {})}
        config = dict(config or {})
        jobs = {"text": text | {"languages": list(languages)}, **config.pop("jobs", {})}
        project.config(jobs=jobs, **config)
        project.write({f"data/{name}": content for name, content in files.items()})
        return project

    return strings

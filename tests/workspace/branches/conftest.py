import os
import subprocess

import pytest

from harness import require


class Clone:
    """The project's folder as a repository, in which `ours` is checked out."""

    def __init__(self, project):
        self.project, self.root = project, project.root
        self.git("init", "-b", "ours")

    def git(self, *arguments, check=True):
        done = subprocess.run(["git", *arguments], cwd=self.root, capture_output=True, encoding="utf-8")
        assert not (check and done.returncode), done.stdout + done.stderr
        return done

    def fsmr(self, *arguments):
        done = self.project.cli("git", *arguments)
        assert done.returncode == 0, done.stderr
        return done

    def commit(self, files):
        self.project.write(files)
        self.git("add", "-A")
        self.git("commit", "--allow-empty", "-m", "more")

    def start(self, files, config="config.yaml"):
        self.project.write({".gitignore": "build/\n", **files})
        self.fsmr("install", config)
        self.commit({})

    def branch(self, ours, theirs):
        self.git("checkout", "-b", "theirs")
        self.commit(theirs)
        self.git("checkout", "ours")
        self.commit(ours)

    def merge(self):
        return self.git("merge", "theirs", check=False)

    def unmerged(self):
        return set(self.git("diff", "--name-only", "-z", "--diff-filter=U").stdout.split("\0")[:-1])

    def read(self, name):
        return (self.root / name).read_bytes()


@pytest.fixture
def clone(project, monkeypatch):
    require("git")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_EDITOR", "true")
    for role in "AUTHOR", "COMMITTER":
        monkeypatch.setenv(f"GIT_{role}_NAME", "test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.invalid")
    return Clone(project)

"""A copy of a project that a suite may change, and fsmr's commands on it."""

import shutil
import subprocess
from pathlib import Path
from typing import Any

import fsmr
from benchmarks.process import Failure
from benchmarks.sides import FSMR, Side
from fsmr.config.model import Job, Overrides
from fsmr.config.read import read_config
from fsmr.sources.routes import Router


class Project:
    def __init__(self, given: Path, folder: Path, source: Path | None = None, program: Path = FSMR) -> None:
        """Copies the folder of the config `given`. The files of `source` take the place of its own."""
        self.folder = shutil.copytree(given.parent, folder, copy_function=shutil.copyfile)
        self.path, self._program = folder / given.name, program
        self.config = read_config(str(self.path), Overrides())
        self.source, self.output = Path(self.config.sources[0].root), Path(self.config.output)
        exported = [Path(path) for export in self.config.exports.values() for path in export.paths]
        self._written = [self.output, *exported]
        if not all(folder in path.parents for path in (self.source, *self._written)):
            raise Failure(f"the source, the output and the exports of {given} must be below its folder")
        self.remove_written()
        if source:
            shutil.rmtree(self.source)
            shutil.copytree(source, self.source, copy_function=shutil.copyfile)
        self.build, self.export = self.command("build"), self.command("export")

    def command(self, name: str, *words: str | Path, status: int = 0) -> Side:
        return Side([self._program, *name.split(), self.path, *words], self.output, status=status)

    def remove_written(self) -> None:
        for path in self._written:
            if path.is_dir():
                shutil.rmtree(path)
            path.unlink(missing_ok=True)

    def git(self, *words: str) -> None:
        subprocess.run([*self.git_command, *words], check=True, capture_output=True)

    def commit_all(self) -> None:
        for words in ["init"], ["add", "."], ["commit", "-m", "base"]:
            self.git(*words)

    @property
    def git_command(self) -> list[str | Path]:
        return ["git", "-C", self.folder, "-c", "user.name=benchmark", "-c", "user.email=me@example.invalid"]

    @property
    def pack(self) -> Path:
        for export in self.config.exports.values():
            if export.format == "pack":
                return Path(export.path)
        raise Failure("the project has no export with `format: pack`")

    def largest_file(self) -> Path:
        return max(self.source.rglob("*.*"), key=lambda each: each.stat().st_size)

    def job_of(self, file: Path) -> Job:
        return self.config.jobs[Router(self.config).of_path(file.relative_to(self.source).as_posix()).jobs[0]]

    def known_tables(self, known: dict[str, Any]) -> list[str]:
        """Those of the Pokédex, or of the generated project, that a suite knows how to edit."""
        if not (tables := [name for name in known if name in self.config.jobs]):
            raise Failure(f"the project has none of the tables {', '.join(known)}")
        return tables

    def keys(self, table: str) -> list[Any]:
        with fsmr.open(self.output) as tables:
            return list(tables[table])

"""One run of the benchmark: its settings, and the input that its suites share."""

import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from benchmarks.data.bestiary import write_bestiary
from benchmarks.data.prose import write_prose, write_text
from benchmarks.data.sheets import write_workbooks
from benchmarks.data.universe import write_universe
from benchmarks.process import measure
from benchmarks.sides import FSMR, Side, fsmr_build
from fsmr.config.model import Overrides
from fsmr.config.read import read_config


@dataclass
class Bench:
    scratch: Path
    rounds: int
    scale: float
    skip: list[str]
    given_universe: Path | None
    given_prose: Path | None
    given_text: Path | None
    given_project: Path | None
    other_fsmr: Path | None
    peer_data: Path | None
    peer_reader: str | None
    peer_build: str | None
    given_workbooks: Path | None

    def scaled(self, count: int, least: int = 10) -> int:
        return max(least, round(count * self.scale))

    def unskipped(self, **baselines: Side) -> dict[str, Side]:
        return {name: side for name, side in baselines.items() if name not in self.skip}

    def other(self, folder: Path, source: Path, config: Mapping[str, Any]) -> dict[str, Side]:
        """The same build by the program given as --other, if any."""
        if not self.other_fsmr:
            return {}
        return {"other": fsmr_build(folder / "other", source, config).run_by(self.other_fsmr)}

    def generate(self, name: str, write: Callable[[Path, float], None]) -> Path:
        write(self.scratch / name, self.scale)
        return self.scratch / name

    @cached_property
    def universe(self) -> Path:
        return self.given_universe or self.generate("universe", write_universe)

    @cached_property
    def editable_universe(self) -> Path:
        if not self.given_universe:
            return self.universe
        return shutil.copytree(self.universe, self.scratch / "universe", copy_function=shutil.copyfile)

    @cached_property
    def prose(self) -> Path:
        return self.given_prose or self.generate("prose", write_prose)

    @cached_property
    def project(self) -> Path:
        """The config of a typed project of CSV files."""
        return self.given_project or self.generate("bestiary", write_bestiary) / "config.yaml"

    @cached_property
    def workbooks(self) -> Path:
        source = Path(read_config(str(self.project), Overrides()).sources[0].root)
        return self.given_workbooks or write_workbooks(source, self.scratch / "workbooks")

    @cached_property
    def starter(self) -> Path:
        """Made by --other, which may not know all that this version's has."""
        measure([self.other_fsmr or FSMR, "init", self.scratch / "starter"])
        return self.scratch / "starter" / "config.yaml"

    @cached_property
    def text(self) -> Path:
        """Alone in its folder, which can then be a source tree."""
        path = self.scratch / "text" / "text.txt"
        path.parent.mkdir()
        if self.given_text:
            shutil.copyfile(self.given_text, path)
        else:
            write_text(path, self.scale)
        return path

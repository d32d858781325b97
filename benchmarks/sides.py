"""The sides of a comparison, fsmr's and the baselines', and the race that interleaves them."""

import json
import shutil
import sys
import sysconfig
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from benchmarks.process import Command, Run, measure
from fsmr.platform import WORKER_VARIABLES

FSMR = Path(sysconfig.get_path("scripts"), "fsmr")
MAPPERS = Path(__file__).with_name("mappers")


@dataclass(frozen=True)
class Side:
    command: Command
    output: Path
    prepare: Callable[[], object] = lambda: None  # Not timed.
    once: bool = False  # Too slow to repeat.
    variables: Mapping[str, str] = field(default_factory=dict)
    status: int = 0  # With which it must exit.

    def after(self, prepare: Callable[..., object], *arguments: Any) -> "Side":
        return replace(self, prepare=partial(prepare, *arguments))

    def clean(self) -> "Side":
        return self.after(lambda: self.output.exists() and shutil.rmtree(self.output))

    def without_c(self) -> "Side":
        return replace(self, variables={"FSMR_NO_NATIVE": "1"})

    def run_by(self, program: Path) -> "Side":
        return replace(self, command=[program, *self.command[1:]])

    def output_bytes(self) -> int:
        return sum(path.stat().st_blocks * 512 for path in self.output.rglob("*"))

    def run(self) -> Run:
        self.prepare()
        return measure(self.command, self.variables, self.status)


def baseline(module: str, source: Path, folder: Path, once: bool = False) -> Side:
    """It gets the allocator settings of fsmr's workers."""
    command = [sys.executable, "-m", f"benchmarks.baselines.{module}", source, folder / module]
    return Side(command, folder / module, once=once, variables=WORKER_VARIABLES)


def fsmr_build(project: Path, source: Path, config: Mapping[str, Any], *options: str) -> Side:
    """Set up a project folder with the config and its own copy of the mappers."""
    shutil.copytree(MAPPERS, project, ignore=shutil.ignore_patterns("__*"))
    (path := project / "config.yaml").write_text(
        yaml.safe_dump({"source": str(source), **config}, sort_keys=False)
    )
    return Side([FSMR, "build", path, "--json", *options], project / "build")


def with_inferred_types(build: Side) -> Side:
    """Pastes into its config what `fsmr types --infer` drafts, as a user would."""
    path = build.output.with_name("config.yaml")
    config, draft = (
        yaml.safe_load(path.read_text()),
        yaml.safe_load(measure([FSMR, "types", path, "--infer"]).stdout),
    )
    jobs = {name: job | draft["jobs"][name] for name, job in config["jobs"].items()}
    path.write_text(yaml.safe_dump(config | {"types": draft["types"], "jobs": jobs}, sort_keys=False))
    return build


def report(run: Run) -> Any:
    """What `fsmr build --json` printed."""
    return json.loads(run.stdout)


def inputs_mapped(run: Run) -> int:
    return sum(job["mapped"] for job in report(run)["jobs"].values())


def race(sides: Mapping[str, Side], rounds: int) -> dict[str, list[Run]]:
    """The sides take turns, so that a machine whose speed drifts slows them all alike."""
    runs: dict[str, list[Run]] = {name: [] for name in sides}
    for turn in range(rounds):
        for name, side in sides.items():
            if turn == 0 or not side.once:
                runs[name].append(side.run())
    return runs

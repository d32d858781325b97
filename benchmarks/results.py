"""What one suite found, printed as it comes in and kept for --json and --chart."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import median

from benchmarks.process import Failure, Run
from benchmarks.sides import Side

MB = 1e6


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float
    rounds: list[float]
    cpu_seconds: float | None


@dataclass
class Results:
    timings: dict[str, Timing] = field(default_factory=dict)
    figures: dict[str, float] = field(default_factory=dict)
    agreed: dict[str, dict[str, int]] = field(default_factory=dict)
    failure: str | None = None

    def add_runs(self, runs: Mapping[str, list[Run]]) -> None:
        for name, rounds in runs.items():
            seconds = [run.seconds for run in rounds]
            cpu = median(run.cpu_seconds for run in rounds)
            self.add_timing(name, seconds, median(run.peak_bytes for run in rounds), cpu)

    def add_timing(self, name: str, seconds: list[float], memory: float, cpu: float | None = None) -> None:
        self.timings[name] = timing = Timing(median(seconds), memory / MB, seconds, cpu)
        spread = f"{min(seconds):.3f} to {max(seconds):.3f} in {len(seconds)}"
        spread += "" if cpu is None else f"; CPU {cpu:.3f} s"
        print(f"  {name:58}{timing.seconds:10.3f} s {timing.megabytes:7.0f} MB   ({spread})", flush=True)

    def add_figure(self, name: str, value: float) -> None:
        self.figures[name] = value
        print(f"  {name:58}{value:10.3f}", flush=True)

    def add_ratios(self, side: str, *others: str, memory: bool = False, cpu: bool = False) -> None:
        """`side` over each of the others that was not skipped."""
        for other in filter(self.timings.__contains__, others):
            top, bottom = self.timings[side], self.timings[other]
            self.add_figure(f"{side} / {other}", top.seconds / bottom.seconds)
            if cpu:
                self.add_figure(f"{side} / {other}, CPU", top.cpu_seconds / bottom.cpu_seconds)
            if memory:
                self.add_figure(f"{side} / {other}, memory", top.megabytes / bottom.megabytes)

    def add_sizes(self, builds: Mapping[str, Side]) -> None:
        for name, side in builds.items():
            self.add_figure(f"{name}, data.mdb in MB", (side.output / "data.mdb").stat().st_blocks * 512 / MB)
            self.add_figure(f"{name}, output folder in MB", side.output_bytes() / MB)

    def add_agreement(self, sides: str, rows_by_table: dict[str, int]) -> None:
        if not (rows := sum(rows_by_table.values())):
            raise Failure(f"{sides}: there were no rows to compare")
        self.agreed[sides] = rows_by_table
        print(f"  tables agree: {sides} ({rows:,} rows in {len(rows_by_table)})", flush=True)

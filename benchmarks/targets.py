"""The ratios that fsmr aims to stay under, gathered from the suites that measure them."""

from collections.abc import Mapping
from typing import NamedTuple

from benchmarks.results import Results


class Target(NamedTuple):
    work: str
    against: str
    suite: str
    figure: str
    most: float


SCRIPT, OTHER, PEER, BUILD = "the tuned script", "--other", "--peer-build", "a clean build"
TARGETS = [
    Target("the universe with types", SCRIPT, "clean", "typed / tuned", 0.9),
    Target("the universe without types", OTHER, "clean", "fsmr / other", 0.8),
    Target("the same after a plugin edit", OTHER, "clean", "plugin edit / other, plugin edit", 0.8),
    Target("the prose with types, CPU time", "the same without", "prose", "typed / untyped, CPU", 1.5),
    Target("workbooks to a pack and code", PEER, "sheets", "export / peer", 0.33),
    Target("the export after one cell of a workbook", PEER, "sheets", "one cell of a workbook / peer", 0.1),
    Target("the same for a CSV file", PEER, "sheets", "one cell of a CSV file / peer", 0.07),
    Target("`diff --git` of one edit", BUILD, "changes", "diff --git / clean", 0.6),
    Target("`patch` of one row", BUILD, "changes", "patch / clean", 0.25),
    Target("a small project's build after one edit", OTHER, "small", "one edit / other, one edit", 0.6),
    Target("its export with no change", OTHER, "small", "idle export / other, idle export", 0.25),
    Target("a build in which every row changed", BUILD, "changes", "every row changed / clean", 1.1),
    Target("a clean build with 10,000 wrong rows", BUILD, "changes", "wrong rows, clean / clean", 1.1),
    Target("the same after a good build", BUILD, "changes", "wrong rows / clean", 1.1),
    Target("memory, the universe with types", SCRIPT, "clean", "typed / tuned, memory", 0.2),
    Target("memory, without types", SCRIPT, "clean", "fsmr / tuned, memory", 0.2),
]


def table(suites: Mapping[str, Results]) -> list[str]:
    """Lines of Markdown, for the targets of the suites that ran."""
    lines = []
    for work, against, suite, figure, most in TARGETS:
        if suite in suites:
            ratio = None if suites[suite].failure else suites[suite].figures.get(figure)
            shown = "not measured" if ratio is None else f"{ratio:.3f}{', missed' if ratio > most else ''}"
            lines.append(f"| {work} | {against} | {shown} | {most} |")
    return ["| work | against | ratio | target |", "| --- | --- | --- | --- |", *lines] if lines else []

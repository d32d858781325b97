"""The language server while someone types: the wait for diagnostics and completions, and its memory."""

import asyncio
import itertools
import re
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import psutil
from lsprotocol import types as lsp
from pygls.lsp.client import LanguageClient

from benchmarks.agreement import check_store
from benchmarks.bench import Bench
from benchmarks.configs import prose_records
from benchmarks.data.bestiary import write_bestiary
from benchmarks.edits import let_age
from benchmarks.process import Failure, measure
from benchmarks.project import Project
from benchmarks.results import Results
from benchmarks.sides import FSMR, fsmr_build, with_inferred_types

EDITS = 1000
# A column of references, and one that takes any number: of the Pokédex, or of the generated project.
COLUMNS = {"moves": ("type_id", "pp"), "monsters": ("parent", "weight")}
LARGEST = {"encounters": ("pokemon_id", "max_level"), "spawns": ("monster", "level")}  # a tenth of the edits


class Keystroke(NamedTuple):
    text: str  # of the file after it
    cursor: lsp.Position | None  # where completions are asked for, if they are
    is_wrong: bool


def in_sheet(text: str, reference: str, number: str) -> Iterator[Keystroke]:
    """In a row in the middle: a reference is taken out, mistyped and put back, and a number is changed."""
    lines = text.split("\n")
    header, cells = lines[0].strip().split(","), lines[row := len(lines) // 2].split(",")

    def with_cell(column: str, cell: str) -> str:
        line = ",".join(cell if name == column else old for name, old in zip(header, cells, strict=True))
        return "\n".join([*lines[:row], line, *lines[row + 1 :]])

    start = sum(len(each) + 1 for each in cells[: header.index(reference)])
    for count in itertools.count():
        yield Keystroke(with_cell(reference, "-1"), lsp.Position(row, start), True)
        yield Keystroke(with_cell(number, str(2 + count % 90)), None, False)


def in_record(text: str) -> Iterator[Keystroke]:
    """A field's name is half typed, so that the file does not parse; and then a text is changed."""
    line = text.count("\n", 0, at := re.search(r"^name: ", text, re.MULTILINE).start())
    for count in itertools.count():
        yield Keystroke(f"{text[:at]}na\n{text[at:].partition(chr(10))[2]}", lsp.Position(line, 2), True)
        yield Keystroke(f"{text[:at]}name: Name {count}\n{text[at:].partition(chr(10))[2]}", None, False)


async def type_into(
    config: Path, file: Path, keystrokes: Iterator[Keystroke], count: int
) -> dict[str, float]:
    client, heard, uri = LanguageClient("benchmark", "1"), asyncio.Queue[Any](), file.as_uri()

    @client.feature(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
    def hear(params: lsp.PublishDiagnosticsParams) -> None:
        if params.uri == uri:
            heard.put_nowait((time.perf_counter(), params.diagnostics))

    others, started = psutil.Process().children(), time.perf_counter()
    await client.start_io(str(FSMR), "lsp", "--config", str(config))
    [server] = [each for each in psutil.Process().children() if each not in others]
    await client.initialize_async(lsp.InitializeParams(lsp.ClientCapabilities()))
    client.initialized(lsp.InitializedParams())
    client.text_document_did_open(
        lsp.DidOpenTextDocumentParams(lsp.TextDocumentItem(uri, "", 0, file.read_text()))
    )
    first = (await heard.get())[0] - started

    diagnostics, completions, memory, cpu = [], [], [], []
    for version, (text, cursor, is_wrong) in enumerate(itertools.islice(keystrokes, count), 1):
        if version in (count // 10 + 1, count):
            family = [server, *server.children(recursive=True)]
            memory.append(sum((used := each.memory_info()).rss - used.shared for each in family) / 1e6)
            cpu.append(sum(sum(each.cpu_times()[:2]) for each in family))
        document, started = lsp.VersionedTextDocumentIdentifier(version, uri), time.perf_counter()
        change = lsp.TextDocumentContentChangeWholeDocument(text)
        client.text_document_did_change(lsp.DidChangeTextDocumentParams(document, [change]))
        if cursor:
            params = lsp.CompletionParams(lsp.TextDocumentIdentifier(uri), cursor)
            found = await client.text_document_completion_async(params)
            completions.append(time.perf_counter() - started)
            if not (found and found.items):
                raise Failure(f"nothing is offered in {file} at {cursor}")
        ended, problems = await heard.get()
        diagnostics.append(ended - started)
        if bool(problems) != is_wrong:
            raise Failure(f"edit {version} of {file} has the problems {problems}")
    await client.shutdown_async(None)
    client.exit(None)
    await client.stop()
    return {
        "first diagnostics, s": first,
        "diagnostics of a mistake, ms": 1000 * median(diagnostics[::2]),
        "diagnostics of a good edit, ms": 1000 * median(diagnostics[1::2]),
        "completion, ms": 1000 * median(completions),
        "CPU of a keystroke, ms": 1000 * (cpu[1] - cpu[0]) / (count - count // 10 - 1),
        "memory, MB": memory[1],
        "memory at the end / after a tenth": memory[1] / memory[0],
    }


def middle_file(source: Path) -> Path:
    """By size."""
    files = sorted(source.rglob("[!_]*.yml"), key=lambda each: (each.stat().st_size, each))
    return files[len(files) // 2]


def run(bench: Bench, folder: Path, results: Results) -> None:
    if not (given := bench.given_project):
        write_bestiary(folder / "bestiary", bench.scale, has_rules=True)
        given = folder / "bestiary" / "config.yaml"
    project = Project(given, folder / "sheets")
    cases, record = {}, middle_file(bench.prose)
    for columns, edits in (COLUMNS, EDITS), (LARGEST, EDITS // 10):
        sheet = project.source / f"{(table := project.known_tables(columns)[0])}.csv"
        cases[table] = project.path, sheet, in_sheet(sheet.read_text(), *columns[table]), edits
    with_inferred_types(fsmr_build(folder / "prose", bench.prose, prose_records(bench.prose)))
    cases["prose"] = folder / "prose" / "config.yaml", record, in_record(record.read_text()), EDITS
    let_age(folder)
    for name, (path, file, keystrokes, edits) in cases.items():
        measure([FSMR, "build", path], {})
        before = shutil.copytree(path.parent / "build", folder / f"{name} before")
        for figure, value in asyncio.run(type_into(path, file, keystrokes, bench.scaled(edits))).items():
            results.add_figure(f"{name}, {figure}", value)
        results.add_agreement(
            f"{name}, the store before and after", check_store(before, path.parent / "build")
        )

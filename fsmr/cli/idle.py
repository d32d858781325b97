"""The quick exit: answers a build or an export that has nothing to do from the idle note alone."""

import os
import time

from fsmr.core.paths import Root, relative_if_inside
from fsmr.core.wording import duration
from fsmr.sources import disk
from fsmr.state import idle_note

_SWITCHES = ("--json", "-v", "--verbose", "--strict")


def answer(arguments: list[str]) -> str | None:
    """If this command line is certain to find nothing to do: shows its warnings, and gives its output."""
    started = time.perf_counter()
    if (given := _parse(arguments)) is None:
        return None
    try:
        config = os.path.abspath(given[""][0] if given[""] else "config.yaml")
        output = os.path.abspath(given["--output"][-1] if given["--output"] else _likely_output(config))
        request = idle_note.Request(config, output, given["--source"], given["--set"])
        note, root = idle_note.if_it_holds(request), request.anchors[0]
        if note is None or (note.warnings and given["--strict"]):
            return None
        exports = _about_exports(note, root, given[""][1:]) if arguments[0] == "export" else ""
    except (OSError, ValueError):
        return None
    if exports is None:
        return None
    notice = note.export_notice if exports else ""
    warnings = _show_remarks(note, root, notice) if note.warnings or notice else []
    seconds = time.perf_counter() - started
    if not given["--json"]:
        return f"{note.summary}{duration(seconds)})\n{exports}"
    import json

    cpu = {"host": round(time.process_time(), 4), "workers": 0.0}
    fresh = {"seconds": round(seconds, 4), "cpu_seconds": cpu, "warnings": warnings}
    return json.dumps(json.loads(note.report) | fresh) + "\n"


def export_line(name: str, paths: list[str], is_written: bool) -> str:
    shown = ", ".join(relative_if_inside(path, os.getcwd()) for path in paths)
    return f"wrote {name} to {shown}\n" if is_written else f"{name} is up to date in {shown}\n"


def _about_exports(note: idle_note.Note, root: Root, names: list[str]) -> str | None:
    """None unless these, or else all, are up to date. Raises OSError."""
    lines = []
    for name in dict.fromkeys(names or note.export_names):
        if name not in note.exports:
            return None
        paths, files, folders, digest = note.exports[name]
        if idle_note.digest_of_files(root, files, folders) != digest:
            return None
        lines.append(export_line(name, list(map(root.absolute, paths)), is_written=False))
    return "".join(lines) or None


def _show_remarks(note: idle_note.Note, root: Root, notice: str) -> list[dict[str, object]]:
    """Returns the warnings as `--json` has them."""
    from fsmr.cli.terminal import Progress, show_problems, use_utf8
    from fsmr.core.diagnostics import Diagnostic
    from fsmr.core.spans import Span
    from fsmr.report import Report

    warnings = [
        each._replace(file=each.file and root.absolute(each.file), span=each.span and Span(*each.span))
        for each in map(Diagnostic._make, note.warnings)
    ]
    use_utf8()
    if notice:
        Progress().notice(notice)
    show_problems(Report(warnings=warnings))
    return [each.as_dict() for each in warnings]


def _parse(arguments: list[str]) -> dict[str, list[str]] | None:
    """Each option's values, and under "" the names. Importing argparse takes as long as a small walk."""
    if arguments[:1] not in (["build"], ["export"]):
        return None
    given: dict[str, list[str]] = {
        name: [] for name in ("", "--source", "--output", "--set", "-j", *_SWITCHES)
    }
    words, name = iter(arguments[1:]), ""
    for word in words:
        if word in _SWITCHES:
            name, value = word, "yes"
        elif word.startswith("-j"):
            name, value = "-j", word[2:] or next(words, "")
        elif word.startswith("-"):
            name, is_joined, value = word.partition("=")
            name, value = name.replace("--workers", "-j"), value if is_joined else next(words, "")
            if word.partition("=")[0] not in ("--source", "--output", "--set", "--workers"):
                return None
        elif given[""] and (name or arguments[0] == "build"):  # argparse takes names only next to the config
            return None
        else:
            name, value = "", word
        if not value or value[0] == "-":
            return None
        given[name].append(value)
    are_counts = all(each.isdecimal() and len(each) < 4 and int(each) for each in given["-j"])
    return given if are_counts else None


def _likely_output(config: str) -> str:
    """Without parsing YAML. A wrong guess finds no note, or one that does not hold."""
    output = "build"
    if os.path.isfile(config):  # and no pipe, which can be read only once
        for line in disk.read(config).decode("utf-8", "replace").lstrip("\ufeff").splitlines():
            if line.startswith("output:"):
                output = line.removeprefix("output:").partition(" #")[0].strip().strip("\"'")
    return os.path.join(os.path.dirname(config), output)

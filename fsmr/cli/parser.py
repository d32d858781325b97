"""The commands and their options. Each names its function, which is imported only if it is run."""

import argparse
from typing import Any

from fsmr import __version__
from fsmr.platform import native

_STORE = "an output folder, the config that builds it, or a pack"
_EXAMPLES = """\
examples:
  fsmr init my-game                     start a project
  fsmr build config.yaml                bring its tables up to date
  fsmr serve config.yaml                keep them so, and show them in a browser
  fsmr export config.yaml               write the game's pack and code
  fsmr get config.yaml items sword      look up a row
  fsmr explain config.yaml items sword  see which files made it

exit status: 0 success, 1 a failure, a refused edit or a difference, 2 bad usage or config"""


def make_parser(wanted_command: str | None = None) -> argparse.ArgumentParser:
    """It may lack the commands after the wanted one, since adding all is a tenth of a small build."""
    style: dict[str, Any] = {"formatter_class": argparse.RawDescriptionHelpFormatter, "allow_abbrev": False}
    parser = argparse.ArgumentParser(
        "fsmr",
        description="Checks a game's spreadsheets and YAML, and builds the tables that it reads.",
        epilog=_EXAMPLES,
        **style,
    )
    parser.add_argument(
        "--version",
        action="version",
        version=f"fsmr {__version__} ({'with' if native.compiled else 'without'} the C module)",
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, module: str, summary: str, *examples: str) -> argparse.ArgumentParser:
        epilog = "examples:" + "".join(f"\n  fsmr {name} {example}" for example in examples)
        added = commands.add_parser(
            name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.", epilog=epilog, **style
        )
        added.set_defaults(module=module, function=name)
        return added

    build = command(
        "build", "building", "bring the tables up to date",
        "config.yaml", "config.yaml -v --report build.html", "config.yaml --set grep.pattern=ERROR",
    )  # fmt: skip
    watch = command("watch", "building", "build again on every change", "config.yaml", "config.yaml --poll")
    export = command(
        "export", "building", "build, then write the config's exports", "config.yaml", "config.yaml client"
    )
    serve = command("serve", "serve", "watch, and show the tables on a local web site", "config.yaml")
    serve.add_argument(
        "--port", type=_port, default=8700, metavar="N", help="0 takes any free one (default: 8700)"
    )
    serve.add_argument("--edit", action="store_true", help="let the site edit the source files")
    serve.add_argument("--open", action="store_true", help="open the site in a browser")
    for each in (build, watch, serve, export):
        _add_build_options(each)
    once_or_not = build.add_mutually_exclusive_group()
    once_or_not.add_argument("--watch", action="store_true", help="the same as `fsmr watch`")
    for group in (once_or_not, export):
        group.add_argument(
            "--verify", action="store_true", help="then build from nothing, and fail if any row differs"
        )
    for each in (build, watch, serve, export):
        each.add_argument("--strict", action="store_true", help="fail if there is any warning")
    for each in (build, watch, serve):
        each.add_argument("--poll", action="store_true", help="watch by polling, as network drives need")
    for each in (watch, serve):
        each.add_argument(
            "--export", nargs="*", metavar="NAME", help="write these exports, or all, after each good build"
        )
    build.set_defaults(export=None)
    export.add_argument("names", nargs="*", metavar="NAME", help="the exports to write (default: all)")
    if wanted_command in commands.choices:
        return parser

    types = command(
        "types", "types", "draft types from the data, or write JSON Schemas for editors",
        "config.yaml --infer", "config.yaml --json-schema schemas",
    )  # fmt: skip
    _add_build_options(types, has_report=False)
    wanted = types.add_mutually_exclusive_group(required=True)
    wanted.add_argument("--infer", action="store_true", help="print a draft of types for the untyped jobs")
    wanted.add_argument("--json-schema", metavar="FOLDER", help="write a schema for each type")

    tables = command("tables", "tables", "list the tables with their rows and sizes", "build")
    get = command("get", "tables", "print one row as JSON", "build moons 40009081", "build names en sword")
    dump = command("dump", "tables", "print a whole table", "build items", "build words --format text")
    explain = command(
        "explain", "queries", "show the files, rows and plugins that made a row", "build items sword"
    )
    find = command("find", "queries", "list the rows that hold a text, with file and line", "build iron")
    uses = command(
        "uses", "queries", "list what refers to a row, with file and line",
        "build items iron", "build items --unused",
    )  # fmt: skip
    for each in (tables, get, dump, explain, find, uses):
        each.add_argument("store", metavar="STORE", help=_STORE)
    for each in (get, dump, explain, uses):
        each.add_argument("table", metavar="TABLE")
    for each in (get, explain):
        each.add_argument("key", nargs="+", metavar="KEY", help="several words make a tuple")
    find.add_argument(
        "text", type=_text, metavar="TEXT", help="in any letter case; a number finds that number too"
    )
    find.add_argument("--table", action="append", default=[], help="search only this table; may be repeated")
    row_or_all = uses.add_mutually_exclusive_group(required=True)
    key = row_or_all.add_argument("key", nargs="*", default=[], metavar="KEY", help="several make a tuple")
    row_or_all.add_argument("--unused", action="store_true", help="list the rows that nothing refers to")
    dump.add_argument("--format", choices=("jsonl", "json", "yaml", "csv", "text"), default="jsonl")

    set_ = command(
        "set", "editing", "set fields of rows, in the source files",
        "config.yaml items sword price=150", 'config.yaml items --all "price:=round(price * 1.1)" --write',
    )  # fmt: skip
    add = command(
        "add", "editing", "add a record to the source files",
        "config.yaml items tin name=Tin price=3", "config.yaml items sabre --like sword price=90 --write",
    )  # fmt: skip
    remove = command(
        "remove", "editing", "remove a row's records from the source files", "config.yaml items tin --write"
    )
    for each in (set_, add, remove):
        _add_build_options(each, has_report=False, needs_config=True)
        each.add_argument("table", metavar="TABLE")
    for each in (set_, add):
        each.add_argument(
            "words",
            nargs="*",
            metavar="[KEY...] FIELD=TEXT",
            help="TEXT is read as a cell is, and none takes the value out; FIELD:=EXPRESSION computes it",
        )
        each.set_defaults(usage_error=each.error, takes_late_words=True)
    remove.add_argument("words", nargs="+", metavar="KEY", help="several words make a tuple")
    set_.set_defaults(function="set_fields")
    for each in (dump, set_):
        each.add_argument(
            "--where",
            action="append",
            metavar="FILTER",
            help='only the rows that pass it, such as "price>=100 rarity=rare"; may be repeated',
        )
    set_.add_argument("--all", action="store_true", help="in every row")
    add.add_argument(
        "--like", action="append", default=[], metavar="KEY", help="copy this row; repeat it for a tuple"
    )
    add.add_argument("--file", metavar="PATH", help="the file that gets the record, which may be new")

    rename = command(
        "rename", "editing", "rename a key, a field or an enum's member, wherever the project has it",
        "config.yaml items iron steel", "config.yaml --field Item.price worth --write",
    )  # fmt: skip
    _add_build_options(rename, has_report=False)
    for name in ("table", "old", "new"):
        rename.add_argument(name, metavar=name.upper()).required = False
    declared = rename.add_mutually_exclusive_group()
    declared.add_argument(
        "--field", nargs=2, metavar=("TYPE.OLD", "NEW"), help="of a struct, or a union's tag"
    )
    declared.add_argument(
        "--member", nargs=2, metavar=("ENUM.OLD", "NEW"), help="of an enum, flags or a union"
    )
    rename.set_defaults(usage_error=rename.error)
    rename.usage = "%(prog)s [OPTIONS] CONFIG (TABLE OLD NEW | --field TYPE.OLD NEW | --member ENUM.OLD NEW)"
    for each in (set_, add, remove, rename):
        each.add_argument("--write", action="store_true", help="make the edits, and do not only show them")
        each.add_argument("--json", action="store_true", help="print the edits and the rows as JSON")

    diff = command(
        "diff", "tables", "compare two stores, or a git revision with the working tree",
        "released build", "config.yaml --git main --format markdown",
    )  # fmt: skip
    diff.add_argument("old", metavar="OLD", help=f"{_STORE}; with --git, the config")
    other = diff.add_mutually_exclusive_group(required=True)
    new = other.add_argument("new", nargs="?", metavar="NEW", help=_STORE)
    # They stay optional. But argparse would match them to nothing if an option came first: `OLD --json NEW`.
    key.nargs, new.nargs = "+", None
    uses.usage = "%(prog)s [--json] STORE TABLE (KEY... | --unused)"
    diff.usage = "%(prog)s [--format FORMAT | --json] (OLD NEW | CONFIG --git REV)"
    other.add_argument(
        "--git", metavar="REV", help="build this revision, and compare the working tree with it"
    )
    form = diff.add_mutually_exclusive_group()
    form.add_argument("--format", choices=("text", "markdown", "json"), help="markdown suits a pull request")
    patch = command(
        "patch",
        "tables",
        "write the rows that differ between two packs",
        "1.0.pack dist/game.pack -o 1.1.patch",
    )
    patch.add_argument("old", metavar="OLD", help="the pack that players have")
    patch.add_argument("new", metavar="NEW", help="the pack that they should have")
    patch.add_argument("-o", "--output", metavar="FILE", required=True, help="where to write the patch")
    kind = patch.add_mutually_exclusive_group()
    kind.add_argument("--overlay", action="store_true", help="make it fit any pack of these types, as a mod")
    kind.add_argument("--breaking", action="store_true", help="allow types that OLD's readers cannot open")
    for holder in (tables, explain, find, uses, form):
        holder.add_argument("--json", action="store_true", help="print JSON")
    lsp = command(
        "lsp", "lsp", "be a text editor's language server, on stdin and stdout", "--config game/config.yaml"
    )
    lsp.add_argument("--config", metavar="FILE", help="default: the config.yaml of the editor's workspace")

    git = command(
        "git", "git", "have git merge sheets by their cells, and show workbooks as text",
        "install config.yaml", "resolve data/items.xlsx --theirs",
    )  # fmt: skip
    _add_git_commands(git)
    translations = command(
        "translations", "translations", "list what is missing or stale, send it out, and take it back",
        "status config.yaml", "export config.yaml text --language de -o de.po",
        "import config.yaml text de.po --write",
    )  # fmt: skip
    _add_translations_commands(translations)
    command("init", "init", "make a small working project", "my-game").add_argument(
        "folder", metavar="FOLDER"
    )
    return parser


def _add_git_commands(git: argparse.ArgumentParser) -> None:
    commands = git.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        added.set_defaults(function=name)
        return added

    install = command("install", "set up this clone, and the project's .gitattributes")
    install.add_argument("config", metavar="CONFIG", nargs="?", default="config.yaml")
    resolve = command("resolve", "settle a sheet's conflicts for one side, and keep the rest of the merge")
    text = command("text", "print a workbook as rows of text; git calls this")
    for each in (resolve, text):
        each.add_argument("file", metavar="FILE")
    sides = resolve.add_mutually_exclusive_group(required=True)
    for side in ("ours", "theirs"):
        sides.add_argument(f"--{side}", dest="side", action="store_const", const=side)
    merge = command("merge", "merge three versions of a sheet into OURS; git calls this")
    for name in ("base", "ours", "theirs", "name"):
        merge.add_argument(name, metavar=name.upper())
    merge.add_argument("--bases", action="store_true", help="the result is to be the base of another merge")


def _add_translations_commands(translations: argparse.ArgumentParser) -> None:
    commands = translations.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, summary: str, needs_job: bool) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        added.set_defaults(function=name)
        _add_build_options(added, has_report=False, needs_config=needs_job)
        added.add_argument("table", metavar="JOB", nargs=None if needs_job else "?", help="a string table")
        return added

    status = command("status", "list the keys that are missing, stale, without a source or unrecorded", False)
    export = command("export", "write a file for a translator", True)
    export.add_argument("--language", required=True, help="to translate into")
    export.add_argument("-o", dest="file", metavar="FILE", required=True, help="ending in .po, .xlf or .xlsx")
    export.add_argument("--only", type=_standings, metavar="missing,stale", help="either, or both")
    import_ = command("import", "put a translator's texts where the project keeps them", True)
    import_.set_defaults(function="import_file")
    import_.add_argument("file", metavar="FILE")
    import_.add_argument("--language", help="instead of the one that the file names")
    import_.add_argument("--overwrite", action="store_true", help="take texts that both sides have changed")
    import_.add_argument("--write", action="store_true", help="make the edits, and do not only show them")
    accept = command("accept", "record that translations fit their source texts as they are now", False)
    accept.set_defaults(write=True)
    accept.add_argument("keys", nargs="*", metavar="KEY", help="(default: all)")
    accept.add_argument("--language", help="only this one")
    accept.add_argument("--only", choices=("unrecorded", "stale"), help="leave the others as they are")
    for each in (status, import_, accept):
        each.add_argument("--json", action="store_true", help="print JSON")


def _standings(text: str) -> list[str]:
    if not {"missing", "stale"}.issuperset(names := text.split(",")):
        raise argparse.ArgumentTypeError(f"{text!r} is not missing, stale or missing,stale")
    return names


def _add_build_options(
    parser: argparse.ArgumentParser, has_report: bool = True, needs_config: bool = False
) -> None:
    parser.set_defaults(verify=False, strict=False)
    add = parser.add_argument
    if needs_config:
        add("config", metavar="CONFIG")
    else:
        add("config", metavar="CONFIG", nargs="?", default="config.yaml", help="(default: config.yaml)")
    add(
        "--source",
        action="append",
        default=[],
        metavar="FOLDER",
        help="instead of the config's; may be repeated",
    )
    add("--output", metavar="FOLDER", help="instead of the config's")
    add(
        "--set",
        action="append",
        default=[],
        type=_setting,
        metavar="JOB.PARAM=VALUE",
        help="set a job's parameter",
    )
    add("-j", "--workers", type=_count, metavar="N", help="worker count (default: one for each core)")
    add(
        "--memory",
        type=_size,
        default="256MiB",
        metavar="SIZE",
        help="for all sort buffers (default: 256MiB)",
    )
    add("--executor", choices=("process", "thread", "dask"), help="where plugins run (default: process)")
    add("--scheduler", metavar="ADDRESS", help="a Dask scheduler, such as tcp://head:8786")
    add("--force", action="store_true", help="redo everything")
    if not has_report:
        return
    add("--json", action="store_true", help="print the report as one line of JSON")
    add("--report", type=_page, metavar="FILE.html", help="write a page about the build")
    add("-v", "--verbose", action="store_true", help="say why each job ran")


def _setting(text: str) -> str:
    if "=" not in text or "." not in text.partition("=")[0]:
        raise argparse.ArgumentTypeError(f"{text!r} is not JOB.PARAM=VALUE")
    return text


def _page(text: str) -> str:
    if not text.lower().endswith((".html", ".htm")):  # so that `--report config.yaml` overwrites nothing
        raise argparse.ArgumentTypeError(f"{text!r} does not end in .html")
    return text


def _text(text: str) -> str:
    if not text:
        raise argparse.ArgumentTypeError("it is empty")
    return text


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 0 to 65535")
    return int(text)


def _count(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 1024:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 1 to 1024")
    return int(text)


def _size(text: str) -> int:
    from fsmr.config.section import parse_size

    if size := parse_size(text):
        return size
    raise argparse.ArgumentTypeError(f"{text!r} is not a size such as 256MiB")

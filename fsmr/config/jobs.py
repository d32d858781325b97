"""Reads one job, and the plugins and loaders that a config names."""

import re
from collections.abc import Collection, Iterator

from fsmr import formats
from fsmr.config.model import Job, Loader, Plugin, Ref, Rule
from fsmr.config.rules import read_rules
from fsmr.config.section import Section, read_function, read_tables
from fsmr.core.diagnostics import Failure
from fsmr.core.registry import BadPackage
from fsmr.core.values import BadValue, pack, unpack
from fsmr.core.wording import show
from fsmr.plan.mappers import MAPPERS, TRANSLATIONS
from fsmr.plan.reducers import REDUCERS, reducer_named

_FOR_FILES = ("files", "exclude", "directory_files", "loader", "split")
JOB_KEYS = (
    *_FOR_FILES,
    *("from", "uses", "map", "reduce", "combine", "params", "schema", "refs", "depends", "timeout"),
    *("stateless", "extends", "abstract", "type", "key_type", "single", "groups", "languages", "checks"),
    *("constants", "indexes"),
)


def read_job(name: str, job: Section, tables: Collection[str], directory_files: list[str]) -> Job:
    if not re.fullmatch(r"\w[\w.-]*", name) or len(name.encode()) > 100:
        job.wrong(
            (), "a job's name is up to 100 bytes of letters, digits, _, - and ., and starts with a letter"
        )
    job.mend_cut_type()
    # A misspelt key would otherwise also be reported as a missing one.
    if job.allow(JOB_KEYS):
        if not job.data.get("files") and not job.data.get("from"):
            job.wrong((), "it has no input", 'Add "files" with a pattern, or "from" with a table.')
        if not job.has("map"):
            job.wrong((), "it has no mapper", 'Add "map" with a built-in or "module:function".')
    for key in _FOR_FILES:
        if job.has("from") and job.has(key):
            job.wrong((key,), f'"{key}" does not go with "from"', "A job maps either files or rows.")

    reduce = read_plugin(job, "reduce", REDUCERS) or "unique"
    if job.has("combine") and not reducer_named(reduce).is_plugin:
        job.wrong(("combine",), '"combine" goes only with a plugin reducer', "Built-in ones combine unaided.")
    loader, split = read_loader(job, "loader"), job.size("split")
    if split and loader and not loader.format.splittable:
        job.wrong(("split",), '"split" goes only with the loaders lines and jsonl')
    _check_typing(job)
    mappers = [
        name for name, each in MAPPERS.items() if each.is_builtin and each.reads_files != job.has("from")
    ]
    params = _read_params(job.section("params"))
    if job.data.get("map") == TRANSLATIONS.name:
        params.setdefault("key", "key")  # PO and XLIFF have no columns to name
    return Job(
        name,
        map=read_plugin(job, "map", mappers) or "",
        reduce=reduce,
        combine=read_function(job, "combine"),
        params=params,
        files=job.globs("files"),
        exclude=job.globs("exclude"),
        directory_files=job.globs("directory_files") if job.has("directory_files") else directory_files,
        loader=loader,
        split=split,
        tables=read_tables(job, "from", tables),
        uses=read_tables(job, "uses", tables),
        schema=_only(job.existing("schema")) if job.text("schema") else None,
        refs=_read_refs(job.section("refs"), tables),
        depends=job.existing("depends", but=job.variables("depends")) if job.has("depends") else None,
        variables=[name.removeprefix("$") for name in job.variables("depends")],
        stateless=job.switch("stateless"),
        extends=job.text("extends"),
        abstract=job.text("abstract"),
        timeout=_read_timeout(job),
        type=job.text("type"),
        key_type=job.texts("key_type"),
        single=job.switch("single"),
        groups=job.distinct("groups") if job.has("groups") else None,
        languages=job.distinct("languages"),
        checks=_read_checks(job, tables),
        constants=_read_constants(job),
        indexes=_read_indexes(job.section("indexes")),
    )


def _read_constants(job: Section) -> str | bool:
    given = job.data.get("constants")
    if isinstance(given, str | bool | None) and given != "":
        return given or False
    job.wrong(("constants",), f"constants must name a field, or be true, not {show(given)}")
    return False


def _read_indexes(indexes: Section) -> dict[str, list[str]]:
    for name in indexes.names():
        if indexes.data[name] in (None, []):
            indexes.wrong((name,), f"the index {show(name)} needs a field", "List them, as in [type, power].")
    return {name: indexes.distinct(name) for name in indexes.data if isinstance(name, str)}


def _read_checks(job: Section, tables: Collection[str]) -> list[Rule]:
    rules = read_rules(job, tables)
    for index, rule in enumerate(() if job.has("type") or job.has("languages") else rules):
        if rule.assertion or "{" in (rule.message or ""):
            at = ("checks", index, "assert" if rule.assertion else "message")
            job.wrong(at, 'an expression needs the job\'s "type"', "`fsmr types --infer` prints a draft.")
    return rules


def _check_typing(job: Section) -> None:
    for key in ("constants", "indexes"):
        if job.data.get(key) and job.data.get("single"):
            job.wrong((key,), f'"{key}" does not go with "single"', "The table has one row.")
        elif job.data.get(key) and not job.has("type") and not job.has("languages"):
            job.wrong((key,), f'"{key}" needs "type"', "`fsmr types --infer` prints a draft.")
    if job.data.get("languages"):
        for key in ("key_type", "single"):
            if job.data.get(key):
                hint = "A string table has keys of (language, key)."
                job.wrong((key,), f'"{key}" does not go with "languages"', hint)
        if job.data.get("type") not in (None, "str"):
            job.wrong(("type",), '"type" does not go with "languages"', "A string table holds text.")
    elif job.data.get("map") == TRANSLATIONS.name:
        job.wrong(("map",), '"translations" needs "languages"', "List them, as in `languages: [en, de]`.")
    elif job.has("key_type") and job.data.get("single"):
        job.wrong(("key_type",), '"key_type" does not go with "single"', "The one row has the key 0.")
    elif job.has("key_type") and not job.has("type"):
        job.wrong(("key_type",), '"key_type" needs "type"', "`type: any` leaves the rows unchecked.")


def read_plugin(section: Section, key: str, builtins: Collection[str]) -> Plugin | None:
    if not isinstance(section.data.get(key), dict):
        return read_function(section, key, builtins)
    plugin = section.section(key)
    command = plugin.texts("command")
    if plugin.allow(["command"]) and not command:
        plugin.wrong((), f"{key} needs a command", "Write it as {command: [node, mapper.js]}.")
    return command


def read_loader(section: Section, key: str) -> Loader | None:
    if isinstance(section.data.get(key), dict):
        given = section.section(key)
        given.mend_cut_type()
        given.text("type")
        use = _read_loader_name(given, "use")
        options = {name: value for name, value in given.data.items() if name != "use"}
        if not given.has("use"):
            given.wrong((), 'the loader needs "use"', "Write it as {use: csv, encoding: cp1252}.")
    else:
        use, options = _read_loader_name(section, key), {}
    if use is None:
        return None
    package = b""
    if use not in formats.NAMES and ":" not in use and use in formats.INSTALLED:
        from fsmr.sources.installed import added_digest

        try:
            package = added_digest(formats.INSTALLED, use, tuple(formats.format_of(use).libraries))
        except BadPackage as error:
            section.wrong((key,), str(error))
    if package or use in formats.NAMES:
        try:
            formats.check_options(use, {name: value for name, value in options.items() if name != "type"})
        except Failure as error:
            section.wrong((key, *error.first.field), error.first.message, error.first.hint)
    elif options and ":" in use:
        section.wrong((key, next(iter(options))), "a plugin loader takes no options")
    return Loader(use, options, package=package)


def _read_loader_name(section: Section, key: str) -> str | None:
    """Installed packages are looked at only for a name that may be theirs."""
    name = section.data.get(key)
    is_other = isinstance(name, str) and name not in formats.NAMES and ":" not in name
    return read_function(section, key, [*formats.NAMES, *formats.INSTALLED] if is_other else formats.NAMES)


def wrong_parameters(job: Job) -> Iterator[tuple[str, str]]:
    """A built-in mapper's parameters of the wrong type, with messages. `inherit: no` would be true."""
    for name, value in job.params.items() if job.mapper.is_builtin else ():
        fields = value if name == "key" and isinstance(value, list) and value else [value]
        if name in ("inherit", "optional", "placeholders") and not isinstance(value, bool):
            yield name, f"{name} must be true or false, not {show(value)}"
        elif name == "optional" and value and "at" not in job.params:
            yield name, '"optional" goes with "at", which names the section that a file may lack'
        elif name == "plurals":
            if not all(isinstance(each, str) for each in (value if isinstance(value, list) else [value])):
                yield name, f'plurals must be patterns of keys, such as "count.*", not {show(value)}'
        elif name in ("key", "field", "at", "note", "max_length"):
            if not all(isinstance(each, str) for each in fields):
                yield name, f"{name} must name a field, as text, not {show(value)}"
            elif name in ("note", "max_length") and value in (*job.languages, *job.key_fields):
                yield name, f"{name} needs a column of its own, and {show(value)} has keys or texts"


def _read_params(params: Section) -> dict[str, object]:
    checked = {}
    for name in params.names():
        try:
            checked[name] = unpack(pack(params.data[name]))
        except BadValue as error:
            params.wrong((name,), f"the parameter {show(name)} {error}")
    return checked


def _read_refs(refs: Section, tables: Collection[str]) -> list[Ref]:
    found = []
    for field in refs.names():
        holder, key, level = refs, field, None
        if isinstance(refs.data[field], dict):
            holder, key = refs.section(field), "table"
            holder.allow(["table", "level"])
            level = holder.choice("level", ["error", "warning"])
        if not holder.has(key):
            refs.wrong((field,), f"the reference {show(field)} needs a table")
        elif holder.text(key):
            found.append(Ref(field, _only(read_tables(holder, key, tables)), level == "warning"))
    return found


def _read_timeout(job: Section) -> float | None:
    timeout = job.data.get("timeout")
    if timeout is None or (type(timeout) in (int, float) and timeout > 0):
        return timeout
    job.wrong(("timeout",), f"timeout must be a number of seconds, not {show(timeout)}")
    return None


def _only(items: list[str]) -> str:
    [item] = items
    return item

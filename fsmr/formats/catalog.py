"""The table of loaders: the built-in ones, and those that installed packages add."""

from collections.abc import Mapping
from functools import cache
from importlib import import_module
from typing import Any

from fsmr.core.diagnostics import Diagnostic, Failure
from fsmr.core.registry import Registry
from fsmr.core.suggest import did_you_mean
from fsmr.formats.errors import shown
from fsmr.formats.format import SWITCH, TEXT_OPTIONS, Format, Option
from fsmr.formats.sheets.options import DELIMITED_OPTIONS, WORKBOOK_OPTIONS

_ELEMENT_NAMES = Option(
    lambda value: isinstance(value, list) and all(isinstance(name, str) for name in value),
    "a list of element names",
)
_XML_OPTIONS = {
    **TEXT_OPTIONS,
    "lists": _ELEMENT_NAMES,
    "items": _ELEMENT_NAMES,
    "attribute_prefix": Option(lambda value: isinstance(value, str), 'text, such as "@"'),
}

_LANGUAGE = {"language": Option(lambda value: isinstance(value, str), "a language's name, such as de")}
_XLIFF_OPTIONS = {**TEXT_OPTIONS, **_LANGUAGE}
_PO_OPTIONS = {**_XLIFF_OPTIONS, "shared_contexts": SWITCH}

YAML_FORMATS = (
    Format("yaml", ".yaml.loader", ("yaml", "yml"), has_quick_parser=True),
    Format("yaml-docs", ".yaml.loader", has_quick_parser=True),
    Format("yaml-1.1", ".yaml.loader", has_quick_parser=True),
)
_BUILT_IN = (
    *YAML_FORMATS,
    Format("json", ".json", ("json",)),
    Format("json5", ".json5", ("json5", "jsonc")),
    Format("jsonl", ".jsonl", ("jsonl", "ndjson"), splittable=True),
    Format("toml", ".toml", ("toml",)),
    Format("csv", ".sheets.untyped", ("csv",), DELIMITED_OPTIONS, tabular=True),
    Format("tsv", ".sheets.untyped", ("tsv",), DELIMITED_OPTIONS, tabular=True),
    Format("xlsx", ".sheets.untyped", ("xlsx", "xlsm"), WORKBOOK_OPTIONS, tabular=True),
    Format("xls", ".sheets.untyped", (), WORKBOOK_OPTIONS, tabular=True, offered_for=("xls",)),
    Format("ods", ".sheets.untyped", (), WORKBOOK_OPTIONS, tabular=True, offered_for=("ods",)),
    Format("xml", ".xml", options=_XML_OPTIONS, offered_for=("xml",), implicit_lists=True),
    Format("unity", ".unity", offered_for=("asset", "prefab", "unity"), bare_text=True),
    Format("po", ".bilingual.po", (), _PO_OPTIONS, offered_for=("po",), bilingual=True),
    Format("pot", ".bilingual.po", (), _PO_OPTIONS, offered_for=("pot",), bilingual=True),
    Format("xliff", ".bilingual.xliff", (), _XLIFF_OPTIONS, offered_for=("xlf", "xliff"), bilingual=True),
    Format("msgpack", ".msgpack", ("msgpack", "mpk"), {}, cacheable=False),
    Format("text", ".plain", ("txt", "md"), cacheable=False, structured=False),
    Format("lines", ".plain", cacheable=False, structured=False, splittable=True, streamed=True),
    Format("bytes", ".plain", options={}, cacheable=False, structured=False),
)
FORMATS = {each.name: each for each in _BUILT_IN}
_EXTENSIONS = {extension: each.name for each in FORMATS.values() for extension in each.extensions}
INSTALLED = Registry("fsmr.loaders", {})


@cache
def format_of(name: str) -> Format:
    """Raises BadPackage for a name that is not built in, and that no package adds soundly."""
    if name in FORMATS:
        return FORMATS[name]
    if not isinstance(found := INSTALLED.load(name), Format):
        raise INSTALLED.blame(name, "is not an fsmr.Format")
    if found.tabular or found.streamed:
        raise INSTALLED.blame(name, "is tabular or streamed, which only built-in loaders can be")
    try:
        import_module(found.module)
    except Exception as error:
        raise INSTALLED.blame(name, f"cannot be loaded: {type(error).__name__}: {error}") from error
    return found


def by_extension(path: str) -> str:
    """The loader for a path that the config names none for."""
    _, dot, extension = path.rpartition(".")
    return _EXTENSIONS.get(extension.lower(), "bytes") if dot else "bytes"


def offered_for(path: str) -> str | None:
    """The loader to name in the config for a path whose extension picks none, if there is one."""
    _, dot, extension = path.lower().rpartition(".")
    return next((each.name for each in FORMATS.values() if dot and extension in each.offered_for), None)


def check_options(name: str, options: Mapping[str, Any]) -> None:
    """Raises Failure for the first option that loader `name` cannot take."""
    known = format_of(name).options
    for option, value in options.items():
        if option not in known:
            takes = f"It takes {', '.join(known)}." if known else "It takes no options."
            hint = did_you_mean(str(option), known) or takes
            raise Failure(
                Diagnostic(f'loader "{name}" has no option {shown(option)}', hint=hint, field=(option,))
            )
        is_valid, expected = known[option]
        if not is_valid(value):
            raise Failure(
                Diagnostic(
                    f'"{option}" cannot be {shown(value)}', hint=f"It must be {expected}.", field=(option,)
                )
            )

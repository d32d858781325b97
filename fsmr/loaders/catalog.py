"""What loaders there are: the module, options, extensions and libraries of each."""

import os
import sys
from functools import cache
from typing import NamedTuple

# Raise this when a change in this package makes any loader read the same bytes differently.
REVISION = 1


class Format(NamedTuple):
    module: str
    options: tuple[str, ...] = ("encoding",)
    libraries: tuple[str, ...] = ()


_TABLE = ("columns", "header", "nest", "trim", "decimal", "date_format", "list_separator")
_CSV = Format("sheets.delimited", ("encoding", "delimiter", "short_rows", *_TABLE))
_YAML = Format("yaml.loader", libraries=("yaml_rs", "yaml"))

FORMATS = {
    "yaml": _YAML,
    "yaml-docs": _YAML,
    "yaml-1.1": _YAML,
    "json": Format("json.strict"),
    "json5": Format("json.relaxed", libraries=("pyjson5",)),
    "jsonl": Format("json.lines"),
    "toml": Format("toml.loader"),
    "csv": _CSV,
    "tsv": _CSV,
    "xlsx": Format("sheets.workbook", ("sheet", *_TABLE), ("python_calamine",)),
    "msgpack": Format("msgpack", (), ("msgpack",)),
    "text": Format("plain"),
    "lines": Format("plain"),
    "bytes": Format("plain", ()),
}

_EXTENSIONS = {
    **{name: name for name in ("yaml", "json", "json5", "jsonl", "toml", "csv", "tsv", "xlsx", "msgpack")},
    "yml": "yaml",
    "jsonc": "json5",
    "ndjson": "jsonl",
    "xlsm": "xlsx",
    "mpk": "msgpack",
    "txt": "text",
    "md": "text",
}


def by_extension(path: str) -> str:
    """The loader for a path that the config names none for."""
    _, dot, extension = path.rpartition(".")
    return _EXTENSIONS.get(extension.lower(), "bytes") if dot else "bytes"


@cache
def version(name: str) -> str:
    """Text that changes whenever the loader's result for the same bytes could."""
    python = "python-{}.{}.{}".format(*sys.version_info)
    return " ".join([str(REVISION), python, *map(_installed, FORMATS[name].libraries)])


def _installed(module: str) -> str:
    # Importing the library, or importlib.metadata, would cost more than a parse cache saves on
    # a small build. The name of the metadata folder beside it holds the version.
    from importlib.util import find_spec

    spec = find_spec(module)
    assert spec and spec.origin, f"{module} is a dependency"
    prefix = "pyyaml-" if module == "yaml" else f"{module}-"
    beside = os.listdir(os.path.dirname(os.path.dirname(spec.origin)))
    found = sorted(name.rpartition(".")[0] for name in beside if name.lower().startswith(prefix))
    return ",".join(found) or f"{prefix}{os.stat(spec.origin).st_mtime_ns}"

"""Identifies installed code by its content: fsmr's own files, and a package by its record of files."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import accumulate

import xxhash

from fsmr.core.registry import Registry
from fsmr.formats import FORMATS
from fsmr.platform import native

# The packages that fsmr itself runs on. A test keeps this in step with pyproject.toml.
LIBRARIES = frozenset(
    [
        *("babel", "bracex", "jinja2", "jsonschema_rs", "lmdb", "markupsafe", "msgpack", "msgspec"),
        *("ormsgpack", "pyjson5", "python_calamine", "pyyaml", "rapidfuzz", "starlette", "tomli", "uvicorn"),
        *("watchdog", "webencodings", "xlrd", "xxhash", "yaml_rs"),
    ]
)
IMPORTED_AS = LIBRARIES | {"yaml"}
_PACKAGE_FOLDER = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
# An install has the plugins inside the package, and a checkout beside it.
_IS_CHECKOUT = not os.path.exists(os.path.join(_PACKAGE_FOLDER, "plugins", "__init__.py"))
PLUGINS_FOLDER = os.path.join(
    os.path.dirname(_PACKAGE_FOLDER) if _IS_CHECKOUT else _PACKAGE_FOLDER, "plugins"
)
OWN_FOLDERS = [_PACKAGE_FOLDER, *[PLUGINS_FOLDER] * (_IS_CHECKOUT and os.path.isdir(PLUGINS_FOLDER))]


def plain_name(package: str) -> str:
    """A package's name as its metadata folder spells it."""
    return re.sub(r"[-_.]+", "_", package).lower()


def metadata_folders() -> Iterator[tuple[str, str]]:
    """Each installed package's name and metadata folder. Importing importlib.metadata takes far longer."""
    for folder in sys.path:
        with suppress(OSError):
            for name in os.listdir(folder or "."):
                if name.endswith((".dist-info", ".egg-info")):
                    yield plain_name(name.rpartition(".")[0].partition("-")[0]), os.path.join(folder, name)


def record_of(package: str) -> list[bytes] | None:
    """A package's name and version, and then its files with their hashes. None if it is not installed."""
    wanted = plain_name(package)
    return next((_record_in(folder) for name, folder in metadata_folders() if name == wanted), None)


@cache
def own_files() -> list[str]:
    return [path for path in _files_in(OWN_FOLDERS) if path.endswith(".py")]


def _files_in(tops: Iterable[str]) -> list[str]:
    found, folders = [], list(tops)
    while folders:
        with os.scandir(folders.pop()) as entries:
            for entry in entries:
                if not entry.is_dir():
                    found.append(entry.path)
                elif entry.name != "__pycache__":
                    folders.append(entry.path)
    return sorted(found)


def compiled_files() -> list[str]:
    return [native.compiled.__file__] if native.compiled else []


@cache
def library_records() -> list[str]:
    """The RECORD files of the packages that fsmr and its loaders run on."""
    wanted = LIBRARIES.union(plain_name(name) for each in FORMATS.values() for name in each.libraries)
    folders = {os.path.abspath(folder) for name, folder in metadata_folders() if name in wanted}
    return [os.path.join(folder, "RECORD") for folder in sorted(folders, key=os.path.basename)]


@cache
def own_digest() -> bytes:
    """Of fsmr's Python code alone, so it is the same on every machine that has this fsmr."""
    digests = [xxhash.xxh3_128_digest(_read(path).replace(b"\r\n", b"\n")) for path in own_files()]
    return xxhash.xxh3_128_digest(b"".join(sorted(digests)))


@cache
def engine_digest() -> bytes:
    """Of all that runs a build: fsmr, its C module if that is in use, its libraries and Python."""
    compiled = native.compiled.SOURCE_DIGEST.encode() if native.compiled else b""
    records = sorted({b"".join(_record_in(os.path.dirname(path))) for path in library_records()})
    return xxhash.xxh3_128_digest(b"".join([own_digest(), compiled, sys.version.encode(), *records]))


def added_files(registry: Registry, name: str) -> list[str]:
    """The code of what a package adds by an entry point. In an editable install it changes, and no record."""
    registry.load(name)
    modules = (sys.modules[each] for each in accumulate(registry.module(name).split("."), "{}.{}".format))
    top = next(filter(None, (getattr(each, "__file__", None) for each in modules)))  # a namespace has none
    return _files_in([os.path.dirname(top)]) if os.path.basename(top).startswith("__init__.") else [top]


@cache  # a watcher goes on running the code that it has imported
def added_digest(registry: Registry, name: str, libraries: tuple[str, ...] = ()) -> bytes:
    """Of that code, and of the records of its package and of some others. Raises BadPackage."""
    if (package := registry.package(name)) is None:
        return b""
    records = [line for each in (package, *libraries) for line in record_of(each) or ()]
    return xxhash.xxh3_128_digest(b"\0".join([*records, *map(_read, added_files(registry, name))]))


def _record_in(folder: str) -> list[bytes]:
    lines = _read(os.path.join(folder, "RECORD")).splitlines()
    # Scripts, compiled files and the installer's notes differ between installs of the same code.
    code = [line for line in lines if not (line[:2] == b".." or b".dist-info/" in line or b".pyc," in line)]
    return [os.fsencode(os.path.basename(folder)), *sorted(code)]


def _read(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except OSError:
        return b""

"""Checks a game's spreadsheets and YAML, and builds the tables that it reads.

Each name is imported on first use, so a game that only calls `fsmr.open` loads lmdb and msgpack
and none of the build.
"""

__version__ = "0.3.0"

TYPE_CHECKING = False  # importing `typing` would take a tenth of a build with nothing to do
if TYPE_CHECKING:
    import fsmr.testing as testing  # noqa: F401
    from fsmr.api import build as build
    from fsmr.codegen.language import Language as Language
    from fsmr.codegen.names import NameRule as NameRule
    from fsmr.codegen.names import Naming as Naming
    from fsmr.core.values import SKIP as SKIP
    from fsmr.export.formats import ExportFormat as ExportFormat
    from fsmr.formats.errors import LoadError as LoadError
    from fsmr.formats.format import Format as Format
    from fsmr.formats.format import Option as Option
    from fsmr.opening import open as open
    from fsmr.report import BuildError as BuildError
    from fsmr.report import ConfigError as ConfigError
    from fsmr.report import Report as Report
    from fsmr.store.environment import StoreError as StoreError
    from fsmr.store.reader import Table as Table
    from fsmr.store.reader import Tables as Tables
    from fsmr.worker.plugin.inputs import File as File
    from fsmr.worker.plugin.inputs import InputError as InputError
    from fsmr.worker.plugin.inputs import Row as Row
else:
    _HOMES = {
        "build": "api",
        "BuildError": "report",
        "ConfigError": "report",
        "Report": "report",
        "StoreError": "store.environment",
        "Table": "store.reader",
        "Tables": "store.reader",
        "open": "opening",
        "ExportFormat": "export.formats",
        "Format": "formats.format",
        "Option": "formats.format",
        "LoadError": "formats.errors",
        "Language": "codegen.language",
        "Naming": "codegen.names",
        "NameRule": "codegen.names",
        "SKIP": "core.values",
        "File": "worker.plugin.inputs",
        "InputError": "worker.plugin.inputs",
        "Row": "worker.plugin.inputs",
    }

    def __getattr__(name: str) -> object:
        from importlib import import_module

        if name == "testing":
            return import_module("fsmr.testing")
        if name not in _HOMES:
            raise AttributeError(f"module 'fsmr' has no attribute {name!r}")
        globals()[name] = value = getattr(import_module(f"fsmr.{_HOMES[name]}"), name)
        return value

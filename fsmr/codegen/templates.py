"""Renders a template. Compiling it takes far longer, so its code is kept, as a module's is."""

import os
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib.util import cache_from_source
from pickle import UnpicklingError
from typing import Any

import jinja2
from jinja2.bccache import Bucket, FileSystemBytecodeCache


class _CompiledTemplates(FileSystemBytecodeCache):
    """In `__pycache__`. Jinja compares the template's text, and Python's version."""

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError, EOFError, ValueError, UnpicklingError):
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        if not sys.dont_write_bytecode:
            with suppress(OSError):
                os.makedirs(self.directory, exist_ok=True)
                super().dump_bytecode(bucket)


def render_file(path: str, filters: Mapping[str, Callable[..., Any]], values: Mapping[str, Any]) -> str:
    folder, name = os.path.split(path)
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(folder),
        bytecode_cache=_CompiledTemplates(
            os.path.dirname(cache_from_source(path)), f"%s.jinja-{jinja2.__version__}.pyc"
        ),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(filters)
    return environment.get_template(name).render(values)

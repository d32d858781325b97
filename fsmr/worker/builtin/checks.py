"""Schemas and references. Each check is a mapper that emits nothing, so it is incremental as any job is."""

import json
import os
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from fsmr import loaders
from fsmr.config.model import Job
from fsmr.diagnostics import Diagnostic
from fsmr.fields import values_at
from fsmr.sources.dependencies import CONTENT, MISSING, digest_of
from fsmr.store.keys import BadKey, encode_key
from fsmr.suggest import did_you_mean
from fsmr.wording import dotted, show
from fsmr.worker.failures import Failure
from fsmr.worker.plugin.inputs import Row

_ABSENT = object()


class Violation(NamedTuple):
    message: str
    at: list[Any]
    hint: str | None


class Schema:
    def __init__(self, path: str, folder: str, depend: Callable[[str, bytes], None]) -> None:
        from pathlib import Path

        import jsonschema_rs

        self._folder, self._depend = folder, depend
        self._failure: Failure | None = None
        schema, content = self._read(path)
        self._schema = schema
        try:
            self._validator = jsonschema_rs.validator_for(
                schema, base_uri=Path(path).as_uri(), retriever=self._retrieve, validate_formats=True
            )
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            at = getattr(error, "instance_path", None)
            message = f"this is not a valid JSON Schema: {getattr(error, 'message', error)}"
            position = loaders.locator(_loader(path), content, {})(at) if at else None
            raise self._failure or self._fail(
                path, content, message, *(position[:2] if position else ())
            ) from None

    def violations(self, value: Any) -> Iterator[Violation]:
        try:
            errors = [] if self._validator.is_valid(value) else list(self._validator.iter_errors(value))
        except ValueError:  # it has int keys or bytes, which JSON has not
            errors = list(self._validator.iter_errors(_as_json(value)))
        for error in errors:
            at = _real_place(value, error.instance_path)
            subject = f"{dotted(at)}: " if at else ""
            details = error.kind.as_dict()
            if error.kind.name == "additionalProperties":
                known = self._at(error.schema_path[:-1]).get("properties", {})
                for name in details["unexpected"]:
                    place = _real_place(value, [*error.instance_path, name])
                    yield Violation(
                        f"{subject}{show(name)} is not a known field", place, did_you_mean(name, known)
                    )
                continue
            options = [each for each in details.get("options", ()) if isinstance(each, str)]
            hint = did_you_mean(error.instance, options) if isinstance(error.instance, str) else None
            text = (
                error.message
                if len(error.message) <= 240
                else f"{error.message[:110]} ... {error.message[-110:]}"
            )
            yield Violation(subject + text, at, hint)

    def _at(self, place: list[Any]) -> dict[str, Any]:
        found = [value for _, value in values_at(self._schema, dotted(place))] if place else [self._schema]
        return found[0] if found and isinstance(found[0], dict) else {}

    def _retrieve(self, uri: str) -> Any:
        from urllib.parse import urlsplit
        from urllib.request import url2pathname

        parts = urlsplit(uri)
        if parts.scheme != "file" or parts.netloc:
            raise ValueError("fsmr fetches nothing; save that schema beside this one and refer to its file")
        try:
            return self._read(url2pathname(parts.path))[0]
        except Failure as failure:
            self._failure = failure
            raise

    def _read(self, path: str) -> tuple[Any, bytes]:
        try:
            with open(path, "rb") as file:
                content = file.read()
        except OSError as error:
            self._depend(CONTENT + path, MISSING)
            raise self._fail(path, b"", f"cannot read the schema: {error.strerror}") from None
        self._depend(CONTENT + path, digest_of(content))
        try:
            return _as_json(loaders.load(_loader(path), content, {})), content
        except loaders.LoadError as error:
            raise self._fail(path, content, error.message, error.line, error.column) from None

    def _fail(
        self, path: str, content: bytes, message: str, line: int | None = None, column: int | None = None
    ) -> Failure:
        shown = os.path.relpath(path, self._folder).replace(os.sep, "/")
        excerpt = loaders.excerpter(_loader(path), content, {})(line) if line else None
        return Failure(Diagnostic(message, path=shown, file=path, shared=True).at(line, column, excerpt))


def check_row(row: Row, schema: Schema) -> None:
    for message, at, hint in schema.violations(row.value):
        row._fail(f"row {show(row.key)}: {message}", at, hint)


def check_references(row: Row, job: Job) -> None:
    for field, table, level in job.refs:
        found = list(values_at(row.value, field))
        if (
            not found
            and (meant := _with_star(row.value, field))
            and meant not in [ref.field for ref in job.refs]
        ):
            row.warn(
                f'the reference "{field}" checks nothing here, since it leads into a list; write "{meant}"'
            )
        for at, value in found:
            if value is not None and row.lookup(table, value, _ABSENT) is _ABSENT:
                message = f"{dotted(at)} is {show(value)}, which is not a key of table {show(table)}"
                finding = row._note(level, message, at, _hint(row, field, table, value))
                (row._errors if level == "error" else row._warnings).append(
                    finding._replace(missing_from=table)
                )


def _with_star(value: Any, field: str) -> str | None:
    names = field.split(".")
    for cut in range(1, len(names)):
        head, tail = dotted(names[:cut]), dotted(names[cut:])
        lists = [found for _, found in values_at(value, head) if isinstance(found, list)]
        if any(values_at(lists, f"*.*.{tail}")):
            return f"{head}.*.{tail}"
    return None


def _hint(row: Row, field: str, table: str, value: Any) -> str | None:
    if value == "":
        return "An empty cell is text, unless the loader's `columns` gives its column a type such as str."
    # A list may also be one key of several parts.
    if isinstance(value, list) and (not value or row.lookup(table, value[0], _ABSENT) is not _ABSENT):
        return f'To check each item, write "{field}.*".'
    return None


def referenced_keys(value: Any, job: Job) -> Iterator[bytes]:
    for ref in job.refs:
        for _, key in values_at(value, ref.field):
            try:
                yield encode_key(key)
            except BadKey:
                continue


def _loader(path: str) -> str:
    return name if (name := loaders.by_extension(path)) in ("json", "json5") else "yaml"


def _json_key(key: Any) -> str:
    return key if isinstance(key, str) else json.dumps(key, default=repr)


def _as_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {_json_key(key): _as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    if isinstance(value, bytes):
        return value.decode("latin-1")
    return value if isinstance(value, str | int | float | None) else repr(value)


def _real_place(value: Any, place: list[Any]) -> list[Any]:
    """The place that the validator names, with the keys as the data has them."""
    real = []
    for step in place:
        if isinstance(value, dict) and step not in value:
            step = next((key for key in value if _json_key(key) == str(step)), step)
        real.append(step)
        value = value.get(step) if isinstance(value, dict) else value[step]
    return real

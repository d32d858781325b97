"""Checks rows and files against JSON Schemas."""

import json
import math
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import Any, NamedTuple

from fsmr import formats
from fsmr.core.diagnostics import Diagnostic, Failure
from fsmr.core.fields import values_at
from fsmr.core.markers import INVALID
from fsmr.core.merging import may_have_markers, settle
from fsmr.core.paths import Root
from fsmr.core.spans import Span
from fsmr.core.suggest import did_you_mean
from fsmr.core.values import BadValue
from fsmr.core.wording import dotted, show
from fsmr.sources import disk
from fsmr.sources.dependencies import MISSING, Kind, digest_of
from fsmr.tasks import Absence
from fsmr.worker.checks import Context
from fsmr.worker.plugin.inputs import File, Row

_NON_FINITE = re.compile(rb"\xcb[\x7f\xff][\xf0-\xff]")  # in msgpack
_SHALLOW = 6  # levels, at which even an exponential search is quick


class Violation(NamedTuple):
    message: str
    at: list[Any]
    hint: str | None
    is_missing: bool = False


class JsonSchema:
    def __init__(self, path: str, folder: str, depend: Callable[[str, bytes], None]) -> None:
        from pathlib import Path

        import jsonschema_rs

        self._folder, self._depend = folder, depend
        self._failure: Failure | None = None
        schema, content = self._read(path)
        self._schema = schema
        self._compile = partial(
            jsonschema_rs.validator_for, base_uri=Path(path).as_uri(), validate_formats=True
        )
        try:
            self._validator = self._compile(schema, retriever=self._retrieve)
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            at = getattr(error, "instance_path", None)
            message = f"this is not a valid JSON Schema: {getattr(error, 'message', error)}"
            span = formats.document(_loader(path), content, {}).span(at) if at else None
            raise self._failure or self._fail(path, content, message, span) from None

    def violations(self, value: Any, may_be_infinite: bool = True) -> Iterator[Violation]:
        """The validator takes NaN and the infinities for null, so the greatest floats stand in for them."""
        odd = list(_non_finite(value, ())) if may_be_infinite else []
        if not odd:
            yield from self._violations(value)
            return
        found = {
            tuple(each.at): each
            for nan in (sys.float_info.max, -sys.float_info.max)
            for each in self._violations(_as_json(value, nan), value)
        }
        for at, number in odd:
            if at in found:
                message = f"{dotted(at) or 'the value'} is {number}, which the schema does not allow"
                found[at] = Violation(message, list(at), None)
        yield from found.values()

    @cached_property
    def _explainer(self) -> Any:
        """Listing why each branch of a recursive anyOf fails takes exponential time. This one lists none."""
        try:
            return self._compile(
                _without_branches(self._schema), retriever=lambda uri: _without_branches(self._retrieve(uri))
            )
        except Exception:  # a $ref leads into a branch
            return None

    def _violations(self, checked: Any, value: Any = None) -> Iterator[Violation]:
        value = checked if value is None else value
        try:
            if self._validator.is_valid(checked):
                return
        except ValueError:  # it has int keys or bytes, which JSON has not
            pass
        if self._validator.is_valid(checked := _as_json(checked)):
            return
        explainer = self._validator if _depth(checked) <= _SHALLOW else self._explainer
        errors = list(explainer.iter_errors(checked)) if explainer else []
        if not errors:
            yield Violation("the value does not fit its schema", [], None)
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
            if error.schema_path[-1:] == ["else"] and explainer is not self._validator:
                text = "it fits none of the forms that the schema lists"
            yield Violation(subject + text, at, hint, error.kind.name in ("required", "dependentRequired"))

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
            with disk.reader(path) as file:
                content = file.read()
        except OSError as error:
            self._depend(Kind.CONTENT + path, MISSING)
            raise self._fail(path, b"", f"cannot read the schema: {error.strerror}") from None
        self._depend(Kind.CONTENT + path, digest_of(content))
        try:
            return _as_json(formats.load(_loader(path), content, {})), content
        except formats.LoadError as error:
            raise self._fail(path, content, error.first.message, error.first.span) from None

    def _fail(self, path: str, content: bytes, message: str, span: Span | None = None) -> Failure:
        found = Diagnostic(message, path=Root(self._folder).relative(path), file=path, shared=True)
        excerpt = formats.excerpter(_loader(path), content, {})
        return Failure(found.at(span, excerpt(span.line)) if span else found)


def of_rows(context: Context) -> Callable[[Row], None]:
    assert context.job.schema
    return partial(_check_row, schema=JsonSchema(context.job.schema, context.config.folder, context.depend))


def of_files(context: Context) -> Callable[[File], None]:
    config, router, depend = context.config, context.router, context.depend
    schemas = {path: JsonSchema(path, config.folder, depend) for path in config.schemas.values()}
    return lambda file: _check_file(file, [schemas[path] for path in router.of_path(file.path).schemas])


def _check_row(row: Row, schema: JsonSchema) -> None:
    if INVALID.encode() in row._packed:
        return
    job, may_be_infinite = row._scope.loaded_files.config.jobs[row.table], _NON_FINITE.search(row._packed)
    for message, at, hint, is_missing in schema.violations(row.value, bool(may_be_infinite)):
        # Only a row that is put together from several records can have lost a field with a broken file.
        absence = (
            Absence([row.table], None) if is_missing and (not job.reducer.is_unique or job.extends) else None
        )
        row._errors.append(row._attribution(message, at, hint)._replace(row=show(row.key), absence=absence))


def _check_file(file: File, schemas: Sequence[JsonSchema]) -> None:
    loaded = file._loaded
    data = list(file.data) if loaded.loader.format.streamed else file.data
    packed = None if loaded.loader.format.streamed else loaded.parsed.snapshot
    if packed and may_have_markers(packed, is_merged=False):
        with suppress(BadValue):  # the job will say what is wrong with its markers
            data = settle(data)
    for schema in schemas:
        for message, at, hint, _ in schema.violations(data, not packed or bool(_NON_FINITE.search(packed))):
            file._fail(message, at or [None], hint)


def _non_finite(value: Any, at: tuple[Any, ...]) -> Iterator[tuple[tuple[Any, ...], float]]:
    if isinstance(value, dict | list):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _non_finite(item, (*at, step))
    elif isinstance(value, float) and not math.isfinite(value):
        yield at, value


def _depth(value: Any) -> int:
    level, depth = [value], 0
    while level := [each for each in level if isinstance(each, dict | list)]:
        level, depth = (
            [item for each in level for item in (each.values() if isinstance(each, dict) else each)],
            depth + 1,
        )
    return depth


def _without_branches(schema: Any) -> Any:
    """The same rules, with each anyOf and oneOf as a condition, of which only the verdict is worked out."""
    if isinstance(schema, list):
        return [_without_branches(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    rules = {
        name: each if name in ("const", "enum") else _without_branches(each) for name, each in schema.items()
    }
    for name in ("anyOf", "oneOf"):
        if isinstance(rules.get(name), list):
            rules["allOf"] = [*rules.get("allOf", ()), {"if": {name: rules.pop(name)}, "else": False}]
    return rules


def _loader(path: str) -> str:
    return name if (name := formats.by_extension(path)) in ("json", "json5") else "yaml"


def _json_key(key: Any) -> str:
    return key if isinstance(key, str) else json.dumps(key, default=repr)


def _as_json(value: Any, nan: float | None = None) -> Any:
    if isinstance(value, dict):
        return {_json_key(key): _as_json(item, nan) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(item, nan) for item in value]
    if nan and isinstance(value, float) and not math.isfinite(value):
        return nan if math.isnan(value) else math.copysign(nan, value)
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

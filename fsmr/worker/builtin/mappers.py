"""The built-in mappers. They are plain plugins, and change nothing that they are given."""

from collections.abc import Iterator
from typing import Any

from fsmr.fields import values_at
from fsmr.store.keys import BadKey, encode_key
from fsmr.store.values import merge
from fsmr.suggest import did_you_mean
from fsmr.wording import show
from fsmr.worker.plugin.inputs import File, InputError, Row

Pairs = Iterator[tuple[Any, Any]]
_BLANK = (None, "")


def records(file: File, key: str | list[str], inherit: bool = False) -> Pairs:
    """The file is one record or a list of them."""
    fields = key if isinstance(key, list) else [key]
    data, is_sheet = file.data, file._document.loader.format.tabular
    listed = enumerate(data) if isinstance(data, list) else [] if data is None else [(None, data)]
    for number, record in listed:
        at = [] if number is None else [number]
        if not isinstance(record, dict):
            file._fail(f"a record must be a mapping, not {show(record)}", at)
            continue
        if inherit:
            record = merge(file.inherited, _filled(record, file.inherited) if is_sheet else record)
        try:
            yield [_key_part(record, field, at, is_sheet) for field in fields], record
        except InputError as error:  # go on, so that one build shows every bad record
            file._fail(error.message, error.at, error.hint)


def entries(file: File, inherit: bool = False) -> Pairs:
    """The file maps keys to values."""
    if not isinstance(file.data, dict | None):
        raise InputError(f"the file must be a mapping, not {show(file.data)}")
    for key, value in (file.data or {}).items():
        try:
            encode_key(key)
        except BadKey as error:
            file._fail(f"the key {show(key)} {error}", [key])
        else:
            yield key, merge(file.inherited, value) if inherit else value


def index(row: Row, field: str) -> Pairs:
    """A field's value, or each item of it, to the row's key."""
    for _, value in values_at(row.value, field):
        for item in value if isinstance(value, list) else [value]:
            if item is not None:
                yield item, row.key


def _filled(record: Any, defaults: Any) -> Any:
    """A sheet cannot leave a field out, so an empty cell means the default where there is one."""
    if not (isinstance(record, dict) and isinstance(defaults, dict)):
        return record
    given = {name: value for name, value in record.items() if not (value in _BLANK and name in defaults)}
    return {name: _filled(value, defaults.get(name)) for name, value in given.items()}


def _key_part(record: dict[Any, Any], field: str, at: list[Any], is_sheet: bool) -> Any:
    found = [((field,), record[field])] if field in record else list(values_at(record, field))
    if len(found) != 1:
        near = did_you_mean(field, map(str, record))
        hint = near and near.replace("Did you mean", "Is it misspelt as")
        raise InputError(f"the record has no {show(field)}, which is its key", at or [None], hint)
    [(place, value)] = found
    if is_sheet and value in _BLANK:
        raise InputError(f"{show(field)} is the key, and this row leaves it empty", [*at, *place])
    try:
        encode_key([value])
    except BadKey as error:
        raise InputError(f"the key {show(value)} {error}", [*at, *place]) from None
    return value

"""The built-in mappers. They change nothing that they are given.

`records` and `entries` yield one pair for each record, or say that they skip it. So the number in an
entry is that of its record, and a row knows where it was written.
"""

import posixpath
from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Any

from fsmr import formats
from fsmr.config.model import Job
from fsmr.core.fields import FieldPath, values_at, values_in_any_shape
from fsmr.core.keys import BadKey, encode_key
from fsmr.core.list_edits import with_edits_applied
from fsmr.core.markers import BLANK, DEFAULT, INVALID, REPLACE, UNSET, marker_of
from fsmr.core.merging import may_have_edits, merge, settle, settle_but_edits, unwrapped, with_blanks
from fsmr.core.suggest import did_you_mean
from fsmr.core.values import SKIP, BadValue, pack
from fsmr.core.wording import show
from fsmr.plan.mappers import NOTE_PARAMS
from fsmr.state.summaries import HAS_SECTION
from fsmr.worker.plugin.inputs import File, InputError, Row

Pairs = Iterator[tuple[Any, Any]]
Path = tuple[Any, ...]

ROW_KEY, FILE_KEY = "@row", "@file"
_SURELY_SHORT = 120  # characters, of up to four bytes each


def records(
    file: File,
    key: str | list[str] | None = None,
    inherit: bool = False,
    at: str | None = None,
    optional: bool = False,
) -> Pairs:
    """The file is one record or a list of them, or has them at the path `at`, which may be `optional`."""
    if file._loaded.loader.use == "bytes":
        raise _no_loader(file)
    if optional and has_section(file.data, at):
        file._reads[HAS_SECTION] = None
    start, data = find_records(file.data, file._scope.job)
    is_list = is_list_of_records(file._scope.job, data)
    found = data if is_list else [] if data is None else [data]
    return keyed_records(file, range(len(found)), found, start, is_list)


def keyed_records(
    file: File, numbers: Sequence[int], found: Sequence[Any], start: Path, is_list: bool
) -> Pairs:
    """The pairs of some of a file's records, which are at `start`."""
    job = file._scope.job
    key, inherit = job.params.get("key", []), job.params.get("inherit")
    fields = key if isinstance(key, list) else [key]
    has_blanks = file._loaded.has_blank_cells and (inherit or job.merges)
    keys = None if job.single else _plain_keys(found, fields)
    for number, plain_key, record in zip(numbers, keys or repeat(None), found, strict=False):
        file._record = number
        if (has_blanks or inherit) and type(record) is dict:
            if has_blanks:
                record = with_blanks(record, file._loaded.loader.options)
            if inherit:
                record = _over_defaults(file, record)
        if keys:
            yield plain_key, record
            continue
        try:
            pair = _key(file, record, fields, number, (*start, number) if is_list else start), record
        except InputError as error:  # go on, so that one build shows every bad record
            file._skip(number, error)
        else:
            if pair[0] is SKIP:
                file._skip(number, None)
            else:
                yield pair


def entries(file: File, inherit: bool = False) -> Pairs:
    """The file maps keys to values."""
    if file._loaded.loader.use == "bytes":
        raise _no_loader(file)
    if not isinstance(file.data, dict | None):
        raise InputError(f"the file must be a mapping, not {show(file.data)}")
    for number, (key, value) in enumerate((file.data or {}).items()):
        file._record = number
        try:
            encode_key(key)
        except BadKey as error:
            file._skip(number, InputError(f"the key {show(key)} {error}", [key]))
        else:
            yield key, _over_defaults(file, value) if inherit else value


def translations(
    file: File,
    key: str,
    at: str | None = None,
    optional: bool = False,
    note: str | None = None,
    max_length: str | None = None,
    plurals: str | Sequence[str] = (),
    placeholders: bool = True,
) -> Pairs:
    """Each record has a text's key, and a field for each language. The later parameters are the check's."""
    languages = file._scope.job.languages
    for name, record in _named_records(file):
        for language, text in texts_in(record, languages):
            yield (language, name), text


def notes(file: File) -> Pairs:
    params = file._scope.job.params
    for name, record in _named_records(file):
        for param in NOTE_PARAMS:
            if type(value := unwrapped(record).get(params.get(param))) in (str, int):
                yield (param, name), value


def texts_in(record: Any, languages: Sequence[str]) -> list[tuple[str, Any]]:
    """Of a string table's record, each language that has a text."""
    get = unwrapped(record).get
    return [
        (language, text)
        for language in languages
        if (text := get(language)) and (type(text) is str or marker_of(text) != BLANK)
    ]


def _named_records(file: File) -> Pairs:
    params = file._scope.job.params
    for name, record in records(file, at=params.get("at"), optional=params.get("optional", False)):
        yield name if isinstance(name, str) else name[0], record


def index(row: Row, field: str) -> Pairs:
    """A field's value, or each item of it, to the row's key."""
    for _, value in values_in_any_shape(row.value, field):
        for item in value if isinstance(value, list) else [value]:
            if item is not None:
                yield item, row.key


def has_section(data: Any, at: str | None) -> bool:
    return at is None or any(values_at(data, at))


def find_records(data: Any, job: Job) -> tuple[Path, Any]:
    """The path that the job's `at` names, and what is there."""
    if (at := job.params.get("at")) is None or data is None:
        return (), data
    found = list(values_at(data, at))
    if not found and job.params.get("optional"):
        return (), None
    if len(found) != 1:
        hint = did_you_mean(at, map(str, data)) if isinstance(data, dict) else None
        hint = hint or "To pass over such files, add `optional: true` to the job's params."
        raise InputError(f'the file has no {show(at)}, where "at" says that its records are', [None], hint)
    return found[0]


def is_list_of_records(job: Job, data: Any) -> bool:
    """The one row of a single table may itself be a list."""
    return isinstance(data, list) and not (job.single and (job.type or "").lstrip().startswith("list<"))


def _plain_keys(found: Sequence[Any], fields: Sequence[str]) -> Sequence[Any] | None:
    """Each record's key, if all are its own and are fine at a glance."""
    if set(map(type, found)) != {dict} or ROW_KEY in fields or FILE_KEY in fields:
        return None
    columns: list[list[Any]] = [list(map(dict.get, found, repeat(field))) for field in fields]
    for column in columns:
        kinds = set(map(type, column))
        if kinds == {int}:
            is_plain = min(column) >= -(1 << 63) and max(column) < 1 << 63
        else:
            is_text = kinds == {str} and all(map(str.strip, column))
            is_plain = is_text and max(map(len, column)) * len(fields) < _SURELY_SHORT
        if not is_plain:
            return None
    return columns[0] if len(columns) == 1 else list(zip(*columns, strict=True))


def _is_short(text: str) -> bool:
    return len(text) < _SURELY_SHORT and bool(text.strip())


def _over_defaults(file: File, record: Any) -> Any:
    job = file._scope.job
    if job.merges:
        return merge({DEFAULT: file.inherited}, record) if file.inherited else record
    merged = merge(file.inherited, record) if file.inherited else record
    if (job.reducer.is_plugin or job.combine) and may_have_edits(pack(merged)):
        try:
            return with_edits_applied(settle_but_edits(merged))
        except BadValue as error:
            raise InputError(f"a record {error}") from None
    return settle_but_edits(merged) if file._loaded.has_blank_cells else merged


def _key(file: File, record: Any, fields: Sequence[str], number: int, path: Path) -> Any:
    """SKIP if the record's error is known already."""
    if marker_of(record) == INVALID:
        return SKIP
    if file._scope.job.single:
        return 0
    if marker_of(record) == REPLACE:
        record, path = record[REPLACE], (*path, REPLACE)
    if not isinstance(record, dict):
        raise InputError(f"a record must be a mapping, not {show(record)}", path or [None])
    parts = [_key_part(file, record, field, number, path) for field in fields]
    if any(marker_of(part) == INVALID for part in parts):
        return SKIP
    try:
        encode_key(parts)
    except BadKey as error:
        shown = show(parts[0] if len(parts) == 1 else tuple(parts))
        raise InputError(f"the key {shown} {error}", [*path, *_faulty_field(record, fields)]) from None
    return parts


def _faulty_field(record: dict[Any, Any], fields: Sequence[str]) -> Path:
    for path, value in (found for field in fields for found in values_at(record, field)):
        try:
            encode_key([value])
        except BadKey:
            return path
    return ()


def _key_part(file: File, record: dict[Any, Any], field: str, number: int, path: Path) -> Any:
    if field == ROW_KEY:
        if file.first_line > 1:
            raise InputError(f'the key "{ROW_KEY}" does not go with "split"')
        return number + 1
    if field == FILE_KEY:
        return posixpath.splitext(posixpath.basename(file.path))[0]
    value = record.get(field, SKIP)
    if type(value) is int or (type(value) is str and _is_short(value)):
        return value
    if marker_of(value) == UNSET:
        raise InputError(f"{show(field)} is the key, so it cannot be unset", [*path, field])
    found = list(values_at(settle(record), field))
    is_sheet = file._loaded.loader.format.tabular
    if is_sheet and (found[0][1] in (None, "") if found else not file._loaded.has_blank_cells):
        hint: str | None = "If this row is no record, list it in the loader's `skip_rows`."
        where = found[0][0] if found else FieldPath.parse(field)
        raise InputError(f"{show(field)} is the key, and this row leaves it empty", [*path, *where], hint)
    if len(found) != 1:
        near = did_you_mean(field, map(str, record))
        hint = near and near.replace("Did you mean", "Is it misspelt as")
        raise InputError(f"the record has no {show(field)}, which is its key", path or [None], hint)
    return found[0][1]


def _no_loader(file: File) -> InputError:
    extension = posixpath.splitext(file.path)[1]
    if name := formats.offered_for(file.path):
        hint = f'Add this line to the config: loaders: {{"**/*{extension}": {name}}}'
    else:
        hint = f'Exclude it, or name its format in the config, as in: loaders: {{"**/*{extension}": yaml}}'
    return InputError("no loader is named for this file, so it is only bytes", hint=hint)

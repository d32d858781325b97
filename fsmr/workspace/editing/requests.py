"""Requests as JSON, so that a draft of them can be kept and proposed again."""

from typing import Any

from fsmr.workspace.editing.adding import AddRow
from fsmr.workspace.editing.removing import RemoveRows
from fsmr.workspace.editing.setting import SetFields, Update
from fsmr.workspace.editing.values import Assignment
from fsmr.workspace.rename.renaming import RenameDeclared, RenameKey

_KINDS: dict[str, Any] = {
    each.__name__: each
    for each in (SetFields, AddRow, RemoveRows, RenameKey, RenameDeclared, Update, Assignment)
}


def encode_request(part: Any) -> Any:
    """A request, or a part of one, in what `json.dumps` takes."""
    if hasattr(part, "_asdict"):
        fields = part._asdict().items()
        return {"kind": type(part).__name__} | {name: encode_request(value) for name, value in fields}
    return list(map(encode_request, part)) if isinstance(part, tuple) else part


def decode_request(part: Any) -> Any:
    """Raises ValueError."""
    if not isinstance(part, dict):
        return tuple(map(decode_request, part)) if isinstance(part, list) else part
    try:
        fields = {name: value if name == "given" else decode_request(value) for name, value in part.items()}
        return _KINDS[fields.pop("kind")](**fields)
    except (KeyError, TypeError) as error:
        raise ValueError(f"this is no request: {error}") from None

"""The `.fsmr` database: the store's format, the build number for readers, and the builder's state."""

from typing import Any

import msgpack

from fsmr.paths import Root
from fsmr.runs.blocks import Damaged
from fsmr.state.bookkeeping import State
from fsmr.state.writer import Writer
from fsmr.store.environment import BOOKKEEPING, FORMAT, StoreError
from fsmr.store.history import History


def read_state(writer: Writer, root: Root) -> State:
    """Raises Damaged."""
    _refuse_newer(writer)
    state, commit = State.decode(writer.get(BOOKKEEPING, b"state"), root)
    if commit != writer.number - 1:  # another program has written to the store since
        raise Damaged
    return state


def start_over(writer: Writer, root: Root) -> State:
    """Drop all bookkeeping. The tables stay, to be compared with the new rows."""
    _refuse_newer(writer)
    names = writer.names()
    try:
        tables = list(State.decode(writer.get(BOOKKEEPING, b"state"), root)[0].fingerprints)
    except Damaged:
        tables = list(_history(writer).tables) or [name for name in names if not name.startswith(BOOKKEEPING)]
    for name in names:
        if name.startswith(BOOKKEEPING) and name != BOOKKEEPING:
            writer.drop(name)
    return State(None, {name: {} for name in tables}, {}, {})


def write(writer: Writer, state: State, changed_tables: set[str]) -> int:
    """Returns the build's number."""
    history = _history(writer).with_build(changed_tables)
    writer.put(BOOKKEEPING, [b"format", b"build"], [msgpack.packb(FORMAT), msgpack.packb(history.encode())])
    writer.seal(b"state", state.encode(writer.number))
    return history.number


def build_number(writer: Writer) -> int:
    return _history(writer).number


def _entry(writer: Writer, key: bytes) -> Any:
    try:
        return msgpack.unpackb(writer.get(BOOKKEEPING, key) or b"")
    except (ValueError, TypeError):
        return None


def _history(writer: Writer) -> History:
    return History.decode(_entry(writer, b"build"))


def _refuse_newer(writer: Writer) -> None:
    version = _entry(writer, b"format")
    if isinstance(version, int) and version > FORMAT:
        raise StoreError(
            f"the store has format {version}, from a newer fsmr; upgrade, or choose another output"
        )

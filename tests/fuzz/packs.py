"""The target for packs and patches whose checksums are right, as a faulty writer would leave them."""

from contextlib import suppress
from functools import cache

from msgpack import ExtraData, packb

from fsmr.codegen.python.runtime.dynamic import _Unpacker
from fsmr.core.values import unpack
from fsmr.export.pack.patch import write_patch
from fsmr.export.pack.reader import PackError
from fsmr.export.pack.tables import Pack
from packs import ROWS, SYSTEM, resealed, write_pack

from .targets import Target, scratch_folder


@cache
def good_pack():
    write_pack(path := scratch_folder() / "good.pack", SYSTEM, ROWS)
    return str(path)


def rows_of(pack):
    return {name: list(table.raw()) for name, table in pack.items()}


def check_dynamic(packed):
    """Generated code has its own reader of MessagePack, which reads what the library does."""
    try:
        theirs = unpack(packed)
    except ExtraData as error:
        theirs = error.unpacked
    except (ValueError, TypeError):
        theirs = None
    with suppress(PackError if theirs is None else ()):
        ours = _Unpacker(good_file(), packed).value()
        assert (
            theirs is None
            or "Timestamp" in repr(theirs)
            or repr(ours) == repr(theirs).replace("ExtType", "Extension")
        )


@cache
def good_file():
    return Pack(good_pack()).files[0]


def check_pack(content, chance):
    """It is read alone, or laid over a good pack. A patch that leads to it gives its rows."""
    good, path, patch = good_pack(), scratch_folder() / "fuzzed.pack", str(scratch_folder() / "made.patch")
    path.write_bytes(resealed(content))
    check_dynamic(content[chance.randint(0, len(content)) :][:40])
    is_whole = not any(content[40:56])  # its header names no base
    with suppress(PackError):
        pack = Pack(str(path)) if is_whole else Pack(good, [str(path)])
        rows = rows_of(pack)
        is_sorted = all(
            keys == sorted(set(keys)) for keys in ([key for key, _ in each] for each in rows.values())
        )
        for name, table in pack.items():
            assert table.size >= 0 and len(table) >= 0
            found = [packb(table.get(key)) for key in table]
            assert not (is_sorted and is_whole) or found == [value for _, value in rows[name]], name
        if is_whole and chance.random() < 0.2:
            write_patch(good, str(path), patch, breaking=True)
            assert not is_sorted or rows_of(Pack(good, [patch])) == rows


def pack_seeds():
    good = good_pack()
    new, patch, overlay = (scratch_folder() / each for each in ("new", "patch", "overlay"))
    write_pack(new, SYSTEM, ROWS | {"prices": {("ash", 7): 31, ("oak", 8): 1}, "loose": {7: 1}, "items": {}})
    write_patch(good, str(new), str(patch))
    write_patch(good, str(new), str(overlay), overlay=True)
    return [each.read_bytes() for each in (scratch_folder() / "good.pack", new, patch, overlay)]


TARGETS = {"packs": Target(check_pack, pack_seeds, bytewise=1)}

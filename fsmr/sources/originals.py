"""What a plugin's state files held before a build of unsaved files, which must not use up an id in one.

Only the worker can tell in time which they are: a plugin may write no list of ids until it meets a new row.
"""

import os
from contextlib import suppress

import msgpack

from fsmr.sources.dependencies import digest_of


def keep(path: str, folder: str) -> None:
    """Just before a file is written. Its first version stands."""
    if not os.path.exists(note := os.path.join(folder, digest_of(os.fsencode(path)).hex())):
        content = _content(path)
        with suppress(FileExistsError), open(note, "xb") as file:
            file.write(msgpack.packb([os.fsencode(path), content]))


def restore(folder: str) -> set[str]:
    """Returns the paths of the files."""
    paths = set()
    for note in os.listdir(folder):
        try:
            name, content = msgpack.unpackb(_content(os.path.join(folder, note)))
        except ValueError:  # the worker was ended in `keep`, so before its plugin wrote
            continue
        paths.add(path := os.fsdecode(name))
        if content == _content(path):
            continue
        if content is None:
            os.remove(path)
        else:
            with open(path, "wb") as file:
                file.write(content)
    return paths


def _content(path: str) -> bytes | None:
    if not os.path.isfile(path):
        return None
    with open(path, "rb") as file:
        return file.read()

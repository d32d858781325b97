"""The one way to the project's files and to the clock: list, stamp, read, and the time.

Call these as `disk.now()`, so that a test can replace one to move time or to fail a read. The quick
exit imports this, so it must import nothing slow.

A file can have a stand-in, such as an editor's unsaved buffer, which is taken in its place. The file
need not exist, and if its stand-in does not, it is as if deleted. A folder's says only that it exists.
An edit is written in place if need be, so a stand-in counts under all of a file's names.
"""

import os
import struct
import sys
import time
from io import BufferedReader, FileIO

if sys.platform == "win32":
    from fsmr.platform.windows import file_calls
    from fsmr.platform.windows.stamps import FileStatus as FileStatus
    from fsmr.platform.windows.stamps import status as status_on_windows
else:
    FileStatus = os.stat_result

# Whether it is old enough to trust, and a file's size, modification time, change time and id.
STAMP = struct.Struct("<?QqqQ")
NO_STAMP = bytes(STAMP.size)
ABSENT = STAMP.pack(True, 0, 0, 0, 0)
# A file can change again without a new stamp until its clock ticks, and FAT's ticks take 2 seconds.
_SETTLING_NS = 2 * 10**9

# For the whole process, as the disk is. A worker is sent the host's with each task.
stand_ins: dict[str, str] = {}  # by the real path of the file that each stands for
_names: set[str] = set()  # of those files, and of their folders
_by_folder: dict[str, dict[str, str]] = {}
_by_link: dict[tuple[int, int] | None, str] = {}


class _StandInEntry:
    """As much of an `os.DirEntry` as is asked of `entries`."""

    def __init__(self, folder: str, name: str, stand_in: str) -> None:
        self.name, self.path, self._stand_in = name, os.path.join(folder, name), stand_in

    def __fspath__(self) -> str:
        return self._stand_in

    def is_dir(self) -> bool:
        return os.path.isdir(self)

    def is_file(self) -> bool:
        return os.path.isfile(self)

    def is_symlink(self) -> bool:
        return False


Entry = os.DirEntry[str] | _StandInEntry


def use_stand_ins(paths: dict[str, str]) -> None:
    global stand_ins, _names, _by_folder, _by_link
    if paths == stand_ins:
        return
    stand_ins = paths
    _names = {os.path.normcase(os.path.basename(each)) for each in (*paths, *map(os.path.dirname, paths))}
    _by_folder, _by_link = {}, {}
    for path, stand_in in paths.items():
        _by_folder.setdefault(os.path.dirname(path), {})[os.path.basename(path)] = stand_in
        if (link := hard_link(path)) and os.path.exists(stand_in):  # deleting takes away only one name
            _by_link[link] = stand_in


def _or_stand_in(path: str) -> str:
    found = path
    folder, name = os.path.split(path)
    if (os.path.normcase(name) in _names and _may_have_stand_ins(folder)) or os.path.islink(path):
        found = stand_ins.get(os.path.realpath(path), path)
    return _by_link.get(hard_link(path), found) if _by_link and os.path.exists(found) else found


def _may_have_stand_ins(folder: str) -> bool:
    """Spares most calls of `realpath`, which take three times as long as the rest of a walk."""
    name = os.path.basename(folder)
    # On Windows a folder may be a junction, or go by its short name.
    return sys.platform == "win32" or name in _names or name in ("", ".", "..") or os.path.islink(folder)


def hard_link(path: str) -> tuple[int, int] | None:
    """For a file on disk that has several names, what is the same under each."""
    try:
        found = os.stat(path)
    except (OSError, ValueError):
        return None
    return (found.st_dev, found.st_ino) if found.st_nlink > 1 and os.path.isfile(path) else None


def now() -> int:
    """In nanoseconds, as files' times are."""
    return time.time_ns()


def entries(folder: str) -> list[Entry]:
    """Raises OSError, as `status` and `reader` do."""
    real = os.path.realpath(folder) if stand_ins and _may_have_stand_ins(folder) else ""
    if sys.platform == "win32":
        folder = file_calls.long_path(folder)
    found: list[Entry] = [] if real in stand_ins else list(os.scandir(folder))
    if inside := _by_folder.get(real):
        found = [each for each in found if each.name not in inside]
        found += [_StandInEntry(folder, name, path) for name, path in inside.items() if os.path.exists(path)]
    return found


def is_folder(path: str) -> bool:
    return os.path.isdir(_or_stand_in(path) if stand_ins else path)


def is_file(path: str) -> bool:
    return os.path.isfile(_or_stand_in(path) if stand_ins else path)


def status(path: str) -> FileStatus:
    """Of what the path leads to. On every system, `st_ctime_ns` is the time of its last change."""
    if stand_ins:
        path = _or_stand_in(path)
    if sys.platform == "win32":
        return status_on_windows(path)
    return os.stat(path)


def reader(path: str) -> FileIO:
    if stand_ins:
        path = _or_stand_in(path)
    if sys.platform == "win32":
        return FileIO(path, opener=file_calls.open_shared)
    return FileIO(path)


def buffered(path: str) -> BufferedReader:
    return BufferedReader(reader(path))


def read(path: str) -> bytes:
    with reader(path) as file:
        return file.readall()


def trusted_before() -> int:
    """The time from which stamps are too recent to trust."""
    return now() - _SETTLING_NS


def stamp_of(status: FileStatus, before: int) -> bytes:
    modified, changed = status.st_mtime_ns, status.st_ctime_ns
    trusted = modified < before and changed < before
    if sys.platform == "win32":
        trusted &= status.has_change_time
    try:
        return STAMP.pack(trusted, status.st_size, modified, changed, status.st_ino)
    except struct.error:  # a date past 2262
        return STAMP.pack(False, status.st_size, 0, 0, 0)


def stamp(path: str, before: int) -> bytes:
    """Raises OSError, unless it is only that nothing is there."""
    try:
        return stamp_of(status(path), before)
    except (FileNotFoundError, NotADirectoryError):
        return ABSENT


def stamps(folder: str, paths: list[str], before: int) -> bytes:
    """`stamp` for many paths in a folder, joined. These calls are nearly all the time of the quick exit."""
    if sys.platform != "win32":
        inside, pack, stat, found = os.open(folder, os.O_RDONLY | os.O_DIRECTORY), STAMP.pack, os.stat, []
        try:
            for path in paths:
                try:
                    each = stat(path, dir_fd=inside)
                    modified, changed = each.st_mtime_ns, each.st_ctime_ns
                    found.append(
                        pack(modified < before > changed, each.st_size, modified, changed, each.st_ino)
                    )
                except (OSError, struct.error):
                    found.append(stamp(os.path.join(folder, path), before))
        finally:
            os.close(inside)
        return b"".join(found)
    return b"".join(stamp(os.path.normpath(os.path.join(folder, path)), before) for path in paths)


def is_trusted(stamp: bytes) -> bool:
    return bool(stamp[0])


def size_in(stamp: bytes) -> int:
    return int.from_bytes(stamp[1:9], "little")

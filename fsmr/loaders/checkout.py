"""Recognises what version control leaves in a file's place: LFS pointers and merge conflicts."""

import re

from fsmr.loaders.content import Source, position, with_line_feeds
from fsmr.loaders.errors import LoadError


def lfs_pointer(source: Source) -> LoadError | None:
    if not source.content.startswith(b"version https://git-lfs.github.com/spec/"):
        return None
    hint = "Install Git LFS and run `git lfs pull` to fetch the file."
    return LoadError("this is a Git LFS pointer, not the file's content", 1, 1, hint)


def conflict_marker(source: Source) -> LoadError | None:
    if b"<" not in source.content and b">" not in source.content:
        return None
    text = with_line_feeds(source.text("replace"))
    marker = re.search(r"^(?:<{7}|>{7})(?: |$)", text, re.MULTILINE)
    if marker is None or source.loader == "msgpack" or source.content.startswith(b"PK\3\4"):
        return None
    line = position(text, marker.start())[0] + source.first_line - 1
    hint = "Finish the merge: keep the right lines and remove the <<<<<<<, ======= and >>>>>>> markers."
    return LoadError("the file has an unresolved merge conflict", line, 1, hint)

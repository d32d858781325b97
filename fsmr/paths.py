"""Questions about absolute paths, answered from their text: pathlib is slow to import and to use."""

import os


def is_inside(path: str, folder: str) -> bool:
    """A folder is inside itself."""
    return os.path.join(path, "").startswith(os.path.join(folder, ""))


def relative_if_inside(path: str, folder: str) -> str:
    return path.removeprefix(os.path.join(folder, ""))

"""The dependencies of a config itself."""

import os

from fsmr.config.model import Config
from fsmr.config.type_files import files_matching
from fsmr.sources.dependencies import UNKNOWN, Kind, digest_names, digest_of, matches_of


def read_from(config: Config) -> dict[str, bytes]:
    """Its file, its type files and the patterns that found them, with their digests when it was read."""
    file, types = config.text.file, config.types
    digests = {f"{Kind.CONTENT}{file}": digest_of(config.text.content)}
    digests |= {Kind.CONTENT + path: bytes.fromhex(digest) for path, digest in types.files.items()}
    for pattern in types.patterns:
        if os.path.abspath(os.path.join(config.folder, pattern)) not in types.files:
            paths = files_matching(config.folder, pattern)
            is_same = set(paths) <= {file, *types.files}
            digests[matches_of(config.folder, pattern)] = digest_names(paths) if is_same else UNKNOWN
    return digests

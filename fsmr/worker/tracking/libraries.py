"""Tells the project's files from those of Python and of installed packages, by the folders that hold them."""

import os
import site
import sys

from fsmr.config.model import Config
from fsmr.sources.installed import metadata_folders


class Libraries:
    def __init__(self, config: Config) -> None:
        installed = {os.path.dirname(path) for _, path in metadata_folders() if path.endswith(".dist-info")}
        installed |= {*site.getsitepackages(), site.getusersitepackages()} - {sys.prefix, sys.base_prefix}
        installed |= {os.path.dirname(os.__file__), os.path.join(sys.base_prefix, "DLLs")}
        project = [*config.plugin_path, *(source.root for source in config.sources)]
        verdicts = {os.path.join(os.path.abspath(folder), ""): True for folder in installed}
        verdicts |= {os.path.join(folder, ""): False for folder in project}
        # The innermost decides: a project may hold an environment, and may lie in one.
        self._folders = sorted(verdicts.items(), key=lambda each: -len(each[0]))

    def hold(self, path: str) -> bool:
        path += os.sep
        return next((is_library for folder, is_library in self._folders if path.startswith(folder)), False)

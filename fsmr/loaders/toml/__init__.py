"""TOML 1.1."""

from fsmr.loaders.format import Format

FORMATS = (Format("toml", "toml.loader", ("toml",)),)

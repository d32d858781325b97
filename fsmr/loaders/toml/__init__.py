"""TOML."""

from fsmr.loaders.format import Format

FORMATS = (Format("toml", "toml.loader", ("toml",)),)

"""MessagePack."""

from fsmr.loaders.format import Format

FORMATS = (Format("msgpack", "msgpack.loader", ("msgpack", "mpk"), {}, cacheable=False),)

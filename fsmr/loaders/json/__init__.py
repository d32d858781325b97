"""JSON, JSON5 and JSON lines."""

from fsmr.loaders.format import Format

FORMATS = (
    Format("json", "json.strict", ("json",), version=2),
    Format("json5", "json.relaxed", ("json5", "jsonc"), version=2, libraries=("pyjson5",)),
    Format("jsonl", "json.lines", ("jsonl", "ndjson"), version=2, splittable=True),
)

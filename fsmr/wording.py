"""Values, counts, sizes and times as messages give them."""

from collections.abc import Sequence


def show(value: object, limit: int = 80) -> str:
    """A key or value as messages quote it."""
    if isinstance(value, tuple):
        text = f"({', '.join(show(item, limit) for item in value)})"
    elif value is None or isinstance(value, str | bool):
        import json  # not for the quick exit

        text = json.dumps(value, ensure_ascii=False)
    else:
        try:
            text = repr(value)
        except (ValueError, RecursionError):  # an int of thousands of digits, or nesting past Python's limit
            text = f"a huge {type(value).__name__}"
    return text if len(text) <= limit else f"{text[: limit - 3]}..."


def dotted(place: Sequence[object]) -> str:
    return ".".join(map(str, place))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def byte_size(count: int) -> str:
    for unit, size in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= size:
            return f"{count / size:,.1f} {unit}"
    return f"{count} B"


def duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:,.2f} s"
    return f"{seconds * 1000:.{1 if 0 < seconds < 0.01 else 0}f} ms"

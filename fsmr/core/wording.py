"""Values, counts, sizes and times as messages give them."""

from collections.abc import Iterator, Sequence


def show(value: object, limit: int = 80) -> str:
    """A key or value as messages quote it: as JSON, and a key of several parts in parentheses."""
    text = ""
    for piece in _pieces(value):
        if len(text := text + piece) > limit:
            return f"{text[: limit - 3]}..."
    return text


def _pieces(value: object) -> Iterator[str]:
    if isinstance(value, tuple | list | dict):
        opening, closing = "()" if isinstance(value, tuple) else "[]" if isinstance(value, list) else "{}"
        yield opening
        for count, item in enumerate(value):
            yield ", " * bool(count)
            yield from _pieces(item)
            if isinstance(value, dict):
                yield ": "
                yield from _pieces(value[item])
        yield closing
    elif value is None or isinstance(value, str | bool):
        import json  # not for the quick exit

        yield json.dumps(value, ensure_ascii=False)
    else:
        try:
            yield repr(value)
        except (ValueError, RecursionError):  # an int of thousands of digits, or nesting past Python's limit
            yield f"a huge {type(value).__name__}"


def around_difference(text: str, other: str, width: int, mark: str = "...") -> str:
    """`width` characters of a text, among them the first in which it differs from the other."""
    if max(len(text), len(other)) <= width:
        return text
    differing = (n for n, (a, b) in enumerate(zip(text, other, strict=False)) if a != b)
    same = next(differing, min(len(text), len(other)))
    start = same - width // 2 if same > width * 3 // 4 else 0
    return mark * bool(start) + text[start : start + width] + mark * (start + width < len(text))


def dotted(place: Sequence[object]) -> str:
    return ".".join(map(str, place))


def arrows(names: Sequence[str]) -> str:
    """A chain or a cycle. Of a long one, only the ends."""
    return " -> ".join([*names[:5], "...", *names[-5:]] if len(names) > 11 else names)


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

"""Keys as bytes that sort as the keys do: the FoundationDB tuple encoding."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

Element = int | str | bytes
Key = Element | tuple[Element, ...]

MAX_KEY_BYTES = 480
_MAX_ENCODED = MAX_KEY_BYTES + 2  # a lone string's type code and terminator are free
_BYTES, _STRING, _ZERO = 0x01, 0x02, 0x14

# For each bit length of a positive int: its type code, shifted into place, and its encoded size.
_POSITIVE = [((_ZERO + size) << 8 * size, size + 1) for size in ((bits + 7) // 8 for bits in range(65))]


class BadKey(ValueError):
    """The message completes "the key ... "."""


def encode_key(key: Any) -> bytes:
    # The two common kinds come first and inline: this runs for every row written or read.
    kind = type(key)
    if kind is int and 0 <= key < 1 << 64:
        code, size = _POSITIVE[key.bit_length()]
        return (key + code).to_bytes(size)  # type: ignore[no-any-return]
    if kind is str and key.isascii() and "\0" not in key:
        encoded = f"\x02{key}\0".encode()
    elif isinstance(key, tuple | list):
        if not key:
            raise BadKey("is empty")
        encoded = b"".join([_encode_element(element) for element in key])
    else:
        encoded = _encode_element(key)
    if len(encoded) > _MAX_ENCODED:
        raise BadKey(f"takes {len(encoded) - 2} bytes, and the limit is {MAX_KEY_BYTES}")
    return encoded


def encode_if_key(value: Any) -> bytes:
    """Empty for what cannot be a key."""
    try:
        return encode_key(value)
    except BadKey:
        return b""


def encode_keys(keys: Sequence[Any]) -> list[bytes]:
    """Many keys. If all are text they are encoded as one string, and cut at a byte that UTF-8 lacks."""
    with suppress(TypeError, UnicodeEncodeError):
        joined = "\0".join(keys).encode().replace(b"\0", b"\0\xff\x02")
        encoded = (b"\x02" + joined + b"\0").split(b"\xff")
        if len(encoded) == len(keys) and max(map(len, encoded)) <= _MAX_ENCODED:
            return encoded
    return list(map(encode_key, keys))


def _encode_element(element: object) -> bytes:
    if isinstance(element, str):
        try:
            return b"\x02" + element.encode().replace(b"\0", b"\0\xff") + b"\0"
        except UnicodeEncodeError:
            raise BadKey("is not valid Unicode") from None
    if isinstance(element, int) and not isinstance(element, bool):
        if not -(1 << 63) <= element < 1 << 64:
            raise BadKey("does not fit in 64 bits")
        if element >= 0:
            return encode_key(int(element))
        size = (element.bit_length() + 7) // 8
        return bytes([_ZERO - size]) + (element + (1 << 8 * size) - 1).to_bytes(size)
    if isinstance(element, bytes):
        return b"\x01" + element.replace(b"\0", b"\0\xff") + b"\0"
    kind = "None" if element is None else f"a {type(element).__name__}"
    raise BadKey(f"is or holds {kind}; keys are ints, strings, bytes or flat tuples of them")


def decode_key(encoded: bytes) -> Key:
    if encoded and encoded[0] - _ZERO == len(encoded) - 1:  # one int, as most keys are
        return int.from_bytes(encoded[1:])
    if encoded and encoded[0] == _STRING and encoded.index(0) == len(encoded) - 1:  # or one text
        return encoded[1:-1].decode()
    elements: list[Element] = []
    start = 0
    while start < len(encoded):
        code = encoded[start]
        start += 1
        if code in (_BYTES, _STRING):
            end = encoded.index(0, start)
            while encoded[end + 1 : end + 2] == b"\xff":
                end = encoded.index(0, end + 1)
            raw = encoded[start:end].replace(b"\0\xff", b"\0")
            elements.append(raw.decode() if code == _STRING else raw)
            start = end + 1
        else:
            size = abs(code - _ZERO)
            number = int.from_bytes(encoded[start : start + size])
            elements.append(number if code >= _ZERO else number - (1 << 8 * size) + 1)
            start += size
    return elements[0] if len(elements) == 1 else tuple(elements)


def after_prefix(prefix: bytes) -> bytes:
    """A bound above every key that starts with these whole elements, and below all later keys."""
    return prefix + b"\xff"


def elements_of(key: Key) -> tuple[Element, ...]:
    return key if isinstance(key, tuple) else (key,)

"""The optional C module. It gives up on whatever is unusual, so it changes no result and words no error.

`compiled` is None if fsmr was installed without a compiler, or if FSMR_NO_NATIVE is set.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, Any, Protocol, cast

if TYPE_CHECKING:
    from array import array


class Compiled(Protocol):
    __file__: str
    SOURCE_DIGEST: str  # of the C files. Unlike the binary, it is the same each time that they are compiled.

    def parse_yaml(
        self, content: bytes, written: Callable[[str, Any], Any] = ..., floats: list[Any] = ..., /
    ) -> Any:
        """The mapping or list in UTF-8 with line feeds and no byte-order mark, or NotImplemented.

        An int or a bool that is not spelt as usual, such as 007 or True, comes as `written(text, value)`.
        Each float, and after it its offset, is added to `floats`.
        """

    def encode_pairs(
        self,
        pairs: Iterator[Any],
        encode_other: Callable[[Any], tuple[bytes, bytes]],
        limit: int,
        overhead: int,
        /,
    ) -> tuple[list[bytes], list[bytes], int]:
        """Encoded keys, packed values and their size, with `overhead` for each pair.

        It stops once the size is over `limit`. `encode_other` gets each pair that it gives up on.
        """

    def decode_keys(self, encoded: tuple[bytes, ...], decode_other: Callable[[bytes], Any], /) -> list[Any]:
        """`decode_other` gets each key that it gives up on."""

    def cell_bounds(self, cells: "array[int]", start: int, step: int, is_signed: bool, /) -> tuple[int, int]:
        """As `bounds` in pack/columns.py."""

    def pack_cells(self, cells: "array[int]", start: int, step: int, width: int, /) -> bytes:
        """As `packed` in pack/columns.py."""

    def unpack_cells(self, bits: memoryview, count: int, start: int, step: int, width: int, /) -> bytes:
        """The reverse of `pack_cells`, as the bytes of an array."""

    def split_rows(self, rows: tuple[bytes, ...], labels: tuple[bytes, ...], /) -> Any:
        """For each label, a packed array of the value that follows it in each row.

        NotImplemented unless each row is these labels, each with one packed value after it.
        """

    def texts_only(self, packed: bytes, /) -> bytes:
        """A packed value less all but its texts, and less its maps' keys. If it gives up, the whole."""


def _load() -> Compiled | None:
    if not os.environ.get("FSMR_NO_NATIVE"):
        with suppress(ImportError):
            return cast(Compiled, import_module("fsmr.platform.native._compiled"))
    return None


compiled = _load()

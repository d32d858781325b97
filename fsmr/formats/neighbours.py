"""The parts of a text as it is written, and which of them show how a new value should look."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, product
from typing import Any, NamedTuple

from fsmr.formats.content import FileText
from fsmr.formats.outline import Outline

_NEAREST = 8  # on each side, so that a new value costs the same in a file of any size
_ITEM = object()


class Part:
    """An entry, an item or a whole text. Its path is the file's own."""

    __slots__ = ("node", "parent", "path", "text")

    def __init__(self, text: FileText, node: Outline, parent: "Part | None" = None, step: Any = None) -> None:
        self.text, self.node, self.parent = text, node, parent
        self.path: tuple[Any, ...] = (*parent.path, step) if parent else ()

    @property
    def position(self) -> tuple[int, int]:
        return self.node.line, self.node.column

    @property
    def start(self) -> int:
        return self.text.offset(self.node.line, self.node.column)

    @property
    def key_end(self) -> int:
        return self.text.offset(*self.node.gap[:2]) if self.node.gap else self.start

    @property
    def value_start(self) -> int:
        return self.text.offset(*self.node.gap[2:]) if self.node.gap else self.start

    @property
    def end(self) -> int:
        return self.text.offset(*self.node.end) if self.node.end else self.start

    @property
    def key(self) -> str:
        return self.text.text[self.start : self.key_end]

    @property
    def token(self) -> str:
        return self.text.text[self.value_start : self.end]

    @property
    def lead(self) -> str:
        """What is before it on its line."""
        return self.text.lead(self.start)

    @property
    def is_collection(self) -> bool:
        return isinstance(self.node.value, list | dict)

    @property
    def is_item(self) -> bool:
        return bool(self.parent and isinstance(self.parent.node.value, list))

    def child(self, step: Any) -> "Part | None":
        node = self.node.find((step,))
        return None if node is self.node else Part(self.text, node, self, step)

    def children(self) -> Iterator["Part"]:
        value = self.node.value
        pairs = value.items() if isinstance(value, dict) else enumerate(value) if self.is_collection else ()
        return (Part(self.text, node, self, step) for step, node in pairs)


class Neighbours:
    """The parts of one text by their depth and their last keys, which records of one kind have in common."""

    def __init__(self, parts_at: Callable[[int | None], Iterable[Part]]) -> None:
        """It asks for the parts at a depth, or for all, only when it needs them."""
        self._parts_at, self._depths = parts_at, set[int | None]()
        self._parts: dict[tuple[Any, ...], list[Part]] = defaultdict(list)
        self._ranks: dict[Outline, tuple[list[Any], dict[Any, int]]] = {}

    def near(self, shape: tuple[Any, ...], position: tuple[int, int]) -> list[Part]:
        if (depth := shape[0] if shape else None) not in self._depths:
            self._depths.add(depth)
            for part in sorted(self._parts_at(depth), key=lambda each: each.position):
                own = _shape(part.path)
                for size in (1, 2, 3) if shape else (0,):
                    self._parts[own[:size]].append(part)
        parts = self._parts.get(shape, [])
        at = bisect_left(parts, position, key=lambda each: each.position)
        return [*reversed(parts[max(at - _NEAREST, 0) : at]), *parts[at : at + _NEAREST]]

    def keys_around(self, entry: Part) -> tuple[list[Any], int]:
        """The keys of an entry's mapping, and its index among them."""
        assert entry.parent
        if (node := entry.parent.node) not in self._ranks:
            self._ranks[node] = list(node.value), {key: at for at, key in enumerate(node.value)}
        keys, ranks = self._ranks[node]
        return keys, ranks[entry.path[-1]]


def _shape(path: Sequence[Any]) -> tuple[Any, ...]:
    """Its depth and its last two keys. An item goes by the key of its list."""
    steps = [_ITEM if type(step) is int else step for step in reversed(path)]
    own = next((count for count, step in enumerate(steps, 1) if step is not _ITEM), len(steps))
    return len(path), tuple(steps[:own]), tuple(steps[own : own + 1])


class Examples:
    """Those of one edit: the file's own parts, and then a sibling file's. Many edits never ask."""

    def __init__(self, *texts: Callable[[], Neighbours]) -> None:
        self._texts = texts
        self.chosen: dict[tuple[Any, ...], Part | None] = {}  # where a value has no namesake that tells

    def __iter__(self) -> Iterator[Neighbours]:
        return (text() for text in self._texts)


class Slot(NamedTuple):
    """Where a value is to be written."""

    texts: Examples
    path: tuple[Any, ...]
    position: tuple[int, int]
    old: Part | None = None  # what it replaces, or an item beside it
    indent: str = ""  # of its key, its dash or its line
    in_brackets: bool = False
    is_one_line: bool = False

    def below(self, step: Any, **changes: Any) -> "Slot":
        return self._replace(path=(*self.path, step), old=self.old and self.old.child(step), **changes)

    def namesakes(self) -> Iterator[Part]:
        """What it replaces, and then the same field of the nearest records."""
        if self.old:
            yield self.old
        yield from self._near(3)
        yield from self._near(2)

    def examples(self) -> Iterator[Part]:
        """The same, and then parts that have less and less in common with it."""
        return chain(self.namesakes(), self._near(1), self._near(0))

    def example(self, is_telling: Callable[[Part], Any]) -> Part | None:
        return next(filter(is_telling, self.examples()), None)

    def like(self, value: Any, is_telling: Callable[[Part], Any]) -> Part | None:
        """A list for a list and a mapping for a mapping, if possible one that is as flat."""
        kind, is_flat = type(value), _is_flat(value.values() if isinstance(value, dict) else value)

        def fits(part: Part) -> bool:
            return isinstance(part.node.value, kind) and bool(part.node.value) and is_telling(part)

        def is_alike(part: Part) -> bool:
            first = (each.node.value for each, _ in zip(part.children(), range(64), strict=False))
            return fits(part) and _is_flat(first) == is_flat

        if self.old and fits(self.old):
            return self.old
        question, chosen = (_shape(self.path), kind, is_flat, is_telling), self.texts.chosen
        if question not in chosen:
            if namesake := next(filter(fits, self.namesakes()), None):
                return namesake
            chosen[question] = self.example(is_alike) or self.example(fits)
        return chosen[question]

    def keys_around(self) -> tuple[list[Any], int]:
        """As `Neighbours.keys_around`, in the nearest record that has this key."""
        for size, text in product((3, 2), self.texts):
            for part in text.near(_shape(self.path)[:size], self.position):
                if not part.is_item and part.path[-1] == self.path[-1]:
                    return text.keys_around(part)
        return [], -1

    def _near(self, size: int) -> Iterator[Part]:
        for text in self.texts:
            yield from text.near(_shape(self.path)[:size], self.position)


def _is_flat(values: Iterable[Any]) -> bool:
    return not any(isinstance(each, list | dict) for each in values)

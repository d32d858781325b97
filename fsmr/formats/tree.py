"""The document of a format whose data nests as its text does, in brackets or by lines.

Changes go down the outline together, so that each list or mapping takes all of its own at once.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import islice, pairwise
from typing import Any, NamedTuple

from fsmr.core.spans import Span
from fsmr.formats.changes import Change, EditError, Reasons, blaming, by_step, changed, narrowed, tag_of
from fsmr.formats.content import RawFile, Splice
from fsmr.formats.documents import Document, quoted
from fsmr.formats.neighbours import Examples, Neighbours, Part, Slot
from fsmr.formats.notation import Notation
from fsmr.formats.outline import Extent, Outline, Path

_COMMENT = r"#.*|//.*|/\*(?s:.*?)\*/"
_COMMA = re.compile(rf"(?>\s|{_COMMENT})*+,")
_NOTHING_MORE = re.compile(rf"[ \t]*+,?[ \t]*+(?>(?>{_COMMENT})[ \t]*+)*+")
_SPACES = re.compile(r"[ \t]*")
_ASSIGNMENT = re.compile(r"[ \t]*[:=][ \t]*")
_SCHEMA_LINE = re.compile(r"^#(?: *yaml-language-server:|:schema )[^\r\n]*", re.MULTILINE)  # for editors
_KEYS_TRIED = 64  # before a new key is put last


class New(NamedTuple):
    """An entry or an item to add."""

    place: int  # how many of the old ones are before it
    step: Any
    value: Any
    slot: Slot


class TreeDocument(Document):
    """It spells as JSON does."""

    assignment = ": "
    bare_key: re.Pattern[str] | None = None  # one that needs no quotes
    padding = ""  # inside the braces of a mapping, where no neighbour tells

    def __init__(self, file: RawFile, top: Outline) -> None:
        super().__init__(file)
        self.top = top
        self._like: TreeDocument | None = None
        self._examples = Examples()

    def _find(self, written: Path) -> Outline:
        return self.top.find(written)

    def _span(self, path: Path, extent: Extent) -> Span:
        return self._find(path).span(extent)

    def new_file(self, data: Any) -> bytes:
        if why := self._why_not_text():
            raise EditError(why)
        self._take_examples(None)
        old, slot = self.text.text, self._slot(self._root)
        text = self._whole(self._plain_record(data, self._notation, slot, self._root), slot)
        head = "".join(f"{line}\n" for line in _SCHEMA_LINE.findall(old))
        end = "\n" * (old[-1:] in ("", "\n", "\r"))
        return self._checked([(0, len(old), head + text + end)], data, [Change("set", (), data)]).content

    # Finding what to change.

    @cached_property
    def _root(self) -> Part:
        return Part(self.text, self.top)

    @cached_property
    def _neighbours(self) -> Neighbours:
        return Neighbours(partial(self._parts, self._root))

    def _parts(self, part: Part, depth: int | None = None) -> Iterator[Part]:
        """It and all inside it, or only those at one depth."""
        if depth in (None, len(part.path)):
            yield part
        for child in self._entries(part) if depth != len(part.path) and part.is_collection else ():
            yield from self._parts(child, depth)

    def _take_examples(self, like: Document | None) -> None:
        self._like = like if isinstance(like, type(self)) and like.file.loader == self.file.loader else None
        documents = filter(None, (self, self._like))
        self._examples = Examples(*(partial(getattr, each, "_neighbours") for each in documents))

    def _entries(self, part: Part) -> list[Part]:
        """Those that are written inside a list or a mapping, in the order of the text."""
        return sorted(part.children(), key=lambda each: each.position)

    def _below(self, part: Part, path: Path) -> Part | None:
        """The part at a path of the data, from its parent's. None if it is only a piece of a text."""
        found: Part | None = part
        for step in self._written(path)[len(part.path) :]:
            found = found and found.child(step)
        return None if found is part else found

    def _splices(self, changes: list[Change], like: Document | None) -> list[Splice]:
        self._take_examples(like)
        reasons: Reasons = {}
        small = self._unshared(narrowed(self.data, changes))
        splices = [*self._walk(small, reasons)] if small else []
        if reasons:
            raise EditError(reasons)
        return splices

    def _unshared(self, changes: list[Change]) -> list[Change]:
        """Where one piece of text may stand for several values: changes that reach only their own."""
        return changes

    def _walk(self, changes: list[Change], reasons: Reasons) -> Iterator[Splice]:
        return self._visit(self._root, (), self.data, self._notation, changes, reasons)

    def _visit(
        self,
        part: Part,
        path: tuple[Any, ...],
        old: Any,
        notation: Notation,
        changes: list[Change],
        reasons: Reasons,
    ) -> Iterator[Splice]:
        """Of splices at one point, the deeper come first."""
        with blaming(changes, reasons):
            depth = len(path)
            if self._takes_whole(part, old, changes, depth):
                slot = self._slot(part)
                yield from self._set(part, self._plain(changed(old, changes, depth), notation, slot), slot)
                return
            gone, new = set(), []
            for step, some in by_step(changes, depth).items():
                inner, child = [], None
                for change in some:
                    action = change.action if len(change.path) == depth + 1 else "set"
                    if action == "insert":
                        new.append((step, change.value))
                    elif (child := child or self._below(part, (*path, step))) is None:
                        raise EditError("fsmr cannot find where this is written")
                    elif action == "delete":
                        gone.add(child.node)
                    elif action == "rename":
                        yield from self._rename(child, notation.keys(change.value, old)[0])
                    else:
                        inner.append(change)
                if child and inner:
                    yield from self._visit(
                        child, (*path, step), old[step], notation.part(step, old), inner, reasons
                    )
            if gone or new:
                entries = self._entries(part)
                yield from self._restructure(
                    part, entries, gone, self._placed(part, entries, new, old, notation)
                )

    def _takes_whole(self, part: Part, old: Any, changes: list[Change], depth: int) -> bool:
        """It is set, or is one text that a type reads as several values, or gains or loses a tag."""
        if not part.is_collection or any(len(each.path) == depth for each in changes):
            return True
        own = [each for each in changes if len(each.path) == depth + 1 and each.action != "set"]
        if not own or not isinstance(old, dict):
            return False
        keys = {*old} - {each.path[-1] for each in own}
        keys |= {
            each.value if each.action == "rename" else each.path[-1]
            for each in own
            if each.action != "delete"
        }
        return bool(tag_of(old) or tag_of(dict.fromkeys(keys)))

    def _slot(self, part: Part) -> Slot:
        parent = part.parent
        in_brackets = bool(parent and self._has_brackets(parent))
        is_one_line = bool(in_brackets and parent and self._is_one_line(parent))
        return Slot(
            self._examples, part.path, part.position, part, self._indent(part), in_brackets, is_one_line
        )

    def _placed(
        self, part: Part, entries: list[Part], new: list[tuple[Any, Any]], old: Any, notation: Notation
    ) -> list[New]:
        """A key goes after the one that it follows in a sibling record, or else last."""
        in_brackets = self._has_brackets(part)
        within = self._slot(part)._replace(old=None, in_brackets=in_brackets)
        within = within._replace(is_one_line=within.is_one_line or (in_brackets and self._is_one_line(part)))
        indexes = {each.path[-1]: index for index, each in enumerate(entries, 1)}
        placed = []
        for step, value in new:
            inner, index, rank = notation.part(step, old), step, 0
            if isinstance(old, dict):
                step = self._plain_key(step, old, notation, within.below(step))
                keys, rank = within.below(step).keys_around()
                index = _place_among(indexes, keys, rank)
                index = max(index, bool(entries) and entries[0].node is part.node.merge)
            beside = entries[max(index - 1, 0)] if entries else part
            slot = within.below(
                step, position=beside.node.end or beside.position, indent=self._indent(beside)
            )
            if entries and (notation.is_map or isinstance(old, list)):
                slot = slot._replace(old=beside)
            value = (
                self._plain_record(value, inner, slot, beside) if entries else self._plain(value, inner, slot)
            )
            placed.append(((index, rank < 0, rank), New(index, step, value, slot)))
        return [each for _, each in sorted(placed, key=lambda each: each[0])]

    def _plain_record(self, value: Any, notation: Notation, slot: Slot, sibling: Part) -> Any:
        """With its fields in a sibling's order. One that the sibling lacks stays after the one before it."""
        value, theirs = self._plain(value, notation, slot), sibling.node.value
        if notation.is_map or not (isinstance(value, dict) and isinstance(theirs, dict)):
            return value
        known, ranks, rank = {key: at for at, key in enumerate(theirs)}, {}, -1
        for key in value:
            ranks[key] = rank = known.get(key, rank)
        return {key: value[key] for key in sorted(value, key=ranks.__getitem__)}

    def _plain(self, value: Any, notation: Notation, slot: Slot) -> Any:
        """What the file must hold for its type to read a value."""
        value = notation.written(value, map(self._data_of, slot.namesakes()))
        if type(value) in (list, tuple):
            return [
                self._plain(each, notation.part(at, value), slot.below(at)) for at, each in enumerate(value)
            ]
        if not isinstance(value, dict):
            return value
        keys = {key: self._plain_key(key, value, notation, slot.below(key)) for key in value}
        return {
            new: self._plain(value[key], notation.part(key, value), slot.below(new))
            for key, new in keys.items()
        }

    def _plain_key(self, key: Any, mapping: Any, notation: Notation, slot: Slot) -> Any:
        """A field's or a member's alias, if that is what the neighbours write."""
        names = notation.keys(key, mapping)
        slots = (slot._replace(path=(*slot.path[:-1], name), old=None) for name in names if len(names) > 1)
        return next((each.path[-1] for each in slots if any(each.namesakes())), names[0])

    def _data_of(self, part: Part) -> Any:
        """A scalar as the file has it without a type."""
        return part.node.value

    # Changing the text.

    def _set(self, part: Part, value: Any, slot: Slot) -> Iterator[Splice]:
        yield part.value_start, part.end, self._inline(value, slot)

    def _rename(self, entry: Part, key: Any) -> Iterator[Splice]:
        yield entry.start, entry.key_end, self._key(key, self._slot(entry))

    def _restructure(
        self, part: Part, entries: list[Part], gone: set[Outline], new: list[New]
    ) -> Iterator[Splice]:
        if len(gone) == len(entries) and self._is_only(part, entries):
            value = {each.step: each.value for each in new}
            is_list = isinstance(part.node.value, list)
            yield from self._set(part, [each.value for each in new] if is_list else value, self._slot(part))
        elif self._has_brackets(part):
            yield from self._in_brackets(part, entries, gone, new)
        else:
            yield from self._in_lines(part, entries, gone, new)

    def _is_only(self, part: Part, entries: list[Part]) -> bool:
        """Whether a collection holds nothing but its entries, so that it may be written anew."""
        if not self._has_brackets(part):
            return False
        bounds = [part.value_start, *(at for each in entries for at in (each.start, each.end)), part.end]
        gaps = zip(bounds[::2], bounds[1::2], strict=True)
        return not any(re.search("#|/[/*]", self.text.text[start:end]) for start, end in gaps)

    def _in_brackets(
        self, part: Part, entries: list[Part], gone: set[Outline], new: list[New]
    ) -> Iterator[Splice]:
        text, is_list = self.text.text, isinstance(part.node.value, list)
        texts = [self._entry(each.step, each.value, each.slot, is_list) for each in new]
        if not entries:
            yield part.end - 1, part.end - 1, ", ".join(texts)
            return
        commas = {each.node: found for each in entries if (found := _COMMA.match(text, each.end))}
        is_trailing, joint = entries[-1].node in commas, self._joint(part)
        kept = [each for each in entries if each.node not in gone]
        last = kept[-1] if kept else None
        previous = previous_kept(entries, gone)
        blank = self._blank_lines(entries)
        ends_with_line = False  # a new line follows the last entry that stays
        for number, (each, entry) in enumerate(zip(new, texts, strict=True), 1):
            before, first = previous[each.place], entries[0]
            comma = "," * (is_trailing or number < len(new) or before is not last)
            if before is None and self._is_alone(first):
                at = self.text.line_around(first.start).start
                yield at, at, f"{first.lead}{entry}{comma}\n" + "\n" * blank * bool(kept)
            elif before is None:
                yield first.start, first.start, entry + (joint if number < len(new) or kept else "")
            elif self._is_alone(before):
                ends_with_line |= before is last
                at = self.text.after_line(before.end)
                yield at, at, "\n" * blank + f"{before.lead}{entry}{comma}\n"
            else:
                yield before.end, before.end, joint + entry
        if last and (comma_after := commas.get(last.node)) is None and ends_with_line:
            yield last.end, last.end, ","
        elif last and comma_after and not is_trailing and not ends_with_line:
            yield comma_after.end() - 1, comma_after.end(), ""
        for index, entry_gone in enumerate(entries):
            if entry_gone.node not in gone:
                continue
            start, end, comma_after = entry_gone.start, entry_gone.end, commas.get(entry_gone.node)
            if self._is_alone(entry_gone):
                yield self._without_lines(start, end, blank, previous[index] is None)
                continue
            if comma_after and comma_after[0].strip() != ",":  # a comment stays
                yield comma_after.end() - 1, comma_after.end(), ""
            elif comma_after:
                end = comma_after.end()
            if last is None or start < last.start:
                yield start, skipped(_SPACES, text, end), ""
            else:
                yield self.text.before_spaces(start), end, ""

    def _in_lines(
        self, part: Part, entries: list[Part], gone: set[Outline], new: list[New]
    ) -> Iterator[Splice]:
        previous, blank = previous_kept(entries, gone), self._blank_lines(entries)
        is_list, has_kept = isinstance(part.node.value, list), len(gone) < len(entries)
        for each in new:
            lines = each.slot.indent + self._line(each.step, each.value, each.slot, is_list) + "\n"
            if before := previous[each.place]:
                at, lines = self.text.after_line(before.end), "\n" * blank + lines
            else:
                at = self.text.line_around(self._start(entries[0])).start if entries else 0
                lines += "\n" * blank * has_kept
            yield at, at, lines
        for index, entry in enumerate(entries):
            if entry.node in gone:
                yield self._without_lines(self._start(entry), entry.end, blank, previous[index] is None)

    def _without_lines(self, start: int, end: int, blank: int, is_first: bool) -> Splice:
        """With up to so many blank lines, which set it apart from its neighbours."""
        start, end = self.text.line_around(start).start, self.text.after_line(end)
        above = [] if is_first else [*islice(self.text.blank_lines_before(start), blank)]
        below = [] if above else [*islice(self.text.blank_lines_after(end), blank if is_first else 0)]
        return min([start, *above]), max([end, *below]), ""

    def _blank_lines(self, entries: Sequence[Part]) -> int:
        """How many there are between each two."""
        fewest = None
        for one, other in pairwise(entries):
            between = self.text.text[self.text.after_line(one.end) : self._start(other)]
            count = sum(not line.strip() for line in between.split("\n")[:-1])
            if not (fewest := count if fewest is None else min(count, fewest)):
                break
        return fewest or 0

    def _start(self, entry: Part) -> int:
        return entry.start

    def _indent(self, part: Part) -> str:
        start = part.text.line_around(part.start).start
        return part.text.text[start : skipped(_SPACES, part.text.text, start)]

    def _has_brackets(self, part: Part) -> bool:
        return part.is_collection and part.text.text.startswith(("[", "{"), part.value_start)

    def _is_one_line(self, part: Part) -> bool:
        span = part.node.span("value")
        return span.line == span.end_line

    def _is_alone(self, part: Part) -> bool:
        """Whether its lines have nothing else but a comma and a comment."""
        text = part.text
        starts_line = skipped(_SPACES, text.text, text.line_around(part.start).start) == part.start
        return starts_line and bool(
            _NOTHING_MORE.fullmatch(text.text, part.end, text.line_around(part.end).end)
        )

    # Spelling what is new.

    def _whole(self, value: Any, slot: Slot) -> str:
        """A file's text, without its last line end."""
        return self._inline(value, slot)

    def _line(self, step: Any, value: Any, slot: Slot, is_item: bool) -> str:
        """An entry that is in no brackets."""
        return self._entry(step, value, slot, is_item)

    def _entry(self, step: Any, value: Any, slot: Slot, is_item: bool) -> str:
        if is_item:
            return self._inline(value, slot)
        return self._key(step, slot) + self._assignment(slot) + self._inline(value, slot)

    def _assignment(self, slot: Slot) -> str:
        for part in slot.examples():
            if _ASSIGNMENT.fullmatch(gap := part.text.text[part.key_end : part.value_start]):
                return gap if part.path[-1:] == slot.path[-1:] else re.sub(r"\s+", " ", gap)
        return self.assignment

    def _joint(self, part: Part) -> str:
        """What is between two entries on one line."""
        for one, other in pairwise(islice(part.children(), 2)):
            if re.fullmatch(r" ?, ?", gap := part.text.text[one.end : other.start]):
                return gap
        return ", " if self._assignment(self._slot(part)).endswith(" ") else ","

    def _inline(self, value: Any, slot: Slot) -> str:
        if not isinstance(value, list | dict):
            return self._scalar(value, slot)
        is_list = isinstance(value, list)
        opening, closing = "[]" if is_list else "{}"
        if not value:
            return opening + closing
        like = self._bracketed_like(value, slot)
        first = next(like.children()) if like else None
        inner = slot._replace(in_brackets=True, is_one_line=True)
        if like and first and self._is_alone(first) and not slot.is_one_line:
            outer = like.text.lead(like.end - 1)
            indent = slot.indent + first.lead[0 if outer.strip() else len(outer) :]
            inner = inner._replace(is_one_line=False, indent=indent)
            is_trailing = like.text.text[like.start : like.end - 1].rstrip().endswith(",")
            opening, joint = f"{opening}\n{indent}", f",\n{indent}"
            closing = "," * is_trailing + f"\n{slot.indent}{closing}"
        else:
            is_padded = like and like.text.text[like.end - 2] == " " and self._is_one_line(like)
            padding = " " if is_padded else "" if like or is_list else self.padding
            joint = self._joint(like) if like else ", " if self._assignment(slot).endswith(" ") else ","
            opening, closing = opening + padding, padding + closing
        pairs = enumerate(value) if isinstance(value, list) else value.items()
        return (
            opening
            + joint.join(self._entry(at, each, inner.below(at), is_list) for at, each in pairs)
            + closing
        )

    def _bracketed_like(self, value: Any, slot: Slot) -> Part | None:
        return slot.like(value, self._has_brackets)

    def _key(self, key: Any, slot: Slot) -> str:
        """Bare or in quotes, as the first example that could have been either."""
        name, quote = key if isinstance(key, str) else spelt_bare(key, ""), ""
        if self.bare_key is None:
            return self._quoted(name, '"')
        for token in (each.key for each in slot.examples() if each.node.gap and not each.is_item):
            quote = quote or token[0] * (token[0] in "'\"")
            if self.bare_key.fullmatch(token.strip("'\"")):
                if token[0] in "'\"":
                    return self._quoted(name, quote)
                break
        if self.bare_key.fullmatch(name):
            return name
        return self._quoted(name, quote or self._usual_quote(slot._replace(old=None)))

    def _scalar(self, value: Any, slot: Slot) -> str:
        if isinstance(value, bytes):
            raise EditError("this format has no bytes")
        if isinstance(value, str):
            return self._text(value, slot)
        return spelt_bare(value, slot.old.token if slot.old and not slot.old.is_collection else "")

    def _text(self, value: str, slot: Slot) -> str:
        return self._quoted(value, self._usual_quote(slot))

    def _usual_quote(self, slot: Slot) -> str:
        """A text that needs its double quotes does not tell."""
        tokens = (each.token for each in slot.examples() if not each.is_collection)
        return next((each[0] for each in tokens if re.fullmatch(r"""(?s)'.*|"[^'\\]*""", each)), '"')

    def _quoted(self, text: str, quote: str) -> str:
        if quote == "'" and text.isprintable() and "'" not in text and "\\" not in text:
            return f"'{text}'"
        return quoted(text)


def skipped(pattern: re.Pattern[str], text: str, offset: int) -> int:
    found = pattern.match(text, offset)
    return found.end() if found else offset


def spelt_bare(value: Any, like: str) -> str:
    """A number, a bool or None. A number keeps the base, groups or zeros of the one that it replaces."""
    if type(value) is int:
        if (based := re.fullmatch(r"0([xob])([0-9a-fA-F]+)", like)) and value >= 0:
            base = "X" if based[1] == "x" and not based[2].islower() else based[1]
            return f"0{based[1]}{value:0{len(based[2])}{base}}"
        return f"{value:_}" if re.fullmatch(r"-?\d{1,3}(_\d{3})+", like) else str(value)
    if type(value) is float and (padded := re.fullmatch(r"-?\d+\.(\d+0)", like)):
        return text if float(text := f"{value:.{len(padded[1])}f}") == value else repr(value)
    return quoted(value)


def previous_kept(entries: list[Part], gone: set[Outline]) -> list[Part | None]:
    """For each index up to the end, the last entry before it that stays."""
    found: list[Part | None] = [None]
    for each in entries:
        found.append(found[-1] if each.node in gone else each)
    return found


def _place_among(places: dict[Any, int], keys: list[Any], rank: int) -> int:
    """For the key that has a rank among a sibling's `keys`. `places` has the one after each old key."""
    before = (places[key] for key in keys[max(rank - _KEYS_TRIED, 0) : rank][::-1] if key in places)
    after = (places[key] - 1 for key in keys[rank + 1 : rank + _KEYS_TRIED] if key in places)
    return next(before, next(after, len(places) if rank else 0))

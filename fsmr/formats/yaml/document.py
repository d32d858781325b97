"""How YAML is edited: its dashes and indents, its quotes and blocks of text, and what its aliases share."""

import base64
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Any

from fsmr.core.fields import part_at
from fsmr.core.markers import UNSET
from fsmr.formats.changes import MISSING, Change, EditError, Reasons, changed, is_same, paths_in, tag_of
from fsmr.formats.content import Splice, joined
from fsmr.formats.documents import quoted
from fsmr.formats.errors import LoadError
from fsmr.formats.neighbours import Part, Slot
from fsmr.formats.outline import Outline, Path
from fsmr.formats.tree import New, TreeDocument, skipped
from fsmr.formats.yaml.blocks import LazyOutline
from fsmr.formats.yaml.composer import core_scalar, legacy_reader
from fsmr.formats.yaml.written import Written, resolved

_PROPERTIES = re.compile(r"(?>[&!][^\s,\[\]{}]*+(?:(?>\s|#.*)++(?=[&!]))?)*+")  # an anchor and a tag
_NOTHING = re.compile(r"(?>\s|#.*)*+")
_ALIAS = re.compile(r"\*(?<![^\s\[{,]\*)[\w-]")
_COLON = re.compile(r"[ \t]*:")
_DASH = re.compile(r"[ \t]*(?:- +)*?(-)[ \t]*(?:#.*)?")
_MARKER = re.compile(r"---(?!\S)")
_NOT_PLAIN = re.compile(r"""^(?:[\s,\[\]{}#&*!|>'"%@`]|[-?:](?: |$)|---|\.\.\.|<<$|=$)|: | #|[\s:]$""")
_NOT_PLAIN_IN_BRACKETS = re.compile(r"[,\[\]{}?]|^:")
_TRUTHS = [
    (spell(no), spell(yes))
    for no, yes in (("false", "true"), ("no", "yes"), ("off", "on"))
    for spell in (str.lower, str.title, str.upper)
]
_WIDTH = 80  # of folded text, unless the old one was wider


class _Source(str):
    """YAML, to be written as it is."""


_MERGE = _Source("<<")


class YamlDocument(TreeDocument):
    def _token_start(self, part: Part) -> int:
        """After its anchor and its tag. The start of a mapping may be that of a key which has its own."""
        text, start = part.text.text, part.value_start
        if not text.startswith(("&", "!"), start):
            return start
        after = min(skipped(_NOTHING, text, skipped(_PROPERTIES, text, start)), part.end)
        entries = part.children() if isinstance(part.node.value, dict) else ()
        first = next((each.start for each in entries if each.node.gap and each.start >= start), after)
        return min(after, first)

    def _token(self, part: Part) -> str:
        return part.text.text[self._token_start(part) : part.end]

    def _is_alias(self, part: Part) -> bool:
        return (
            part.text.text.startswith("*", part.value_start)
            and not self._is_stream(part)
            and not any(each.position >= part.position for each in part.children())
        )

    def _is_stream(self, part: Part) -> bool:
        """Whether its items are the documents of a file."""
        return part.parent is None and self.file.loader in ("yaml-docs", "unity")

    def _has_brackets(self, part: Part) -> bool:
        starts = part.is_collection and part.text.text.startswith(("[", "{"), self._token_start(part))
        return starts and not self._is_stream(part)

    def _is_block(self, part: Part) -> bool:
        is_other = (
            self._has_brackets(part) or self._is_alias(part) or self._is_stream(part) or _is_tagged(part)
        )
        return part.is_collection and not is_other

    def _entries(self, part: Part) -> list[Part]:
        if self._is_alias(part):
            return []
        own = [each for each in part.children() if not _is_merged(each)]
        merge = [Part(part.text, part.node.merge, part, _MERGE)] if part.node.merge else []
        return sorted([*own, *merge], key=lambda each: each.position)

    def _start(self, entry: Part) -> int:
        """That of an item's dash, which may be on an earlier line."""
        if not (entry.is_item and entry.parent and self._is_block(entry.parent)):
            return entry.start
        text, end = entry.text, entry.start
        while not (found := _DASH.fullmatch(text.text, start := text.line_around(end).start, end)) and start:
            end = text.line_around(start - 1).end
        return found.start(1) if found else entry.start

    def _indent(self, part: Part) -> str:
        if part.parent and self._has_brackets(part.parent):
            return super()._indent(part)
        return " " * len(part.text.lead(self._start(part))) if self._has_head(part) else ""

    def _has_head(self, part: Part) -> bool:
        """Whether a key or a dash comes before it."""
        return bool(part.parent and not self._is_stream(part.parent))

    # What aliases share.

    @cached_property
    def _anchored(self) -> dict[int, int]:
        """For where each alias is, where the value that it stands for is."""
        anchors: dict[str, int] = {}
        found = {}
        may_have_aliases = not isinstance(self.top, LazyOutline) and _ALIAS.search(self.text.text)
        for part in self._parts(self._root) if may_have_aliases else ():
            if self._is_alias(part):
                found[part.value_start] = anchors.get(part.token[1:], part.value_start)
            elif anchor := self._anchor(part):
                anchors[anchor[1:]] = part.value_start
        return found

    def _anchor(self, part: Part) -> str:
        properties = self.text.text[part.value_start : self._token_start(part)]
        return found[0] if (found := re.search(r"(?<!\S)&\S+", properties.partition(" #")[0])) else ""

    def _chain(self, path: Path) -> list[Part]:
        """The parts along a path of the data, from the whole file, as far as they are written."""
        parts = [self._root]
        while len(parts) <= len(path) and (child := self._below(parts[-1], path[: len(parts)])):
            parts.append(child)
        return parts

    def _chain_to(self, change: Change) -> list[Part]:
        return self._chain(change.path[:-1] if change.action == "insert" else change.path)

    def _target(self, change: Change) -> tuple[Any, ...]:
        """Equal for changes of one piece of text, whichever alias they reach it through."""
        parts = self._chain_to(change)
        rest, last = change.path[len(parts) - 1 :], parts[-1]
        if change.action in ("delete", "rename") and not rest:
            return change.action, last.node
        return change.action, self._anchored.get(last.value_start, last.value_start), last.end > 0, rest

    def _shared_from(self, change: Change) -> list[Part]:
        """The chain up to the alias or the merged entry through which a change goes, if there is one."""
        parts = self._chain_to(change)
        for count, part in enumerate(parts, 1):
            is_inside = change.action == "set" or count <= len(change.path)
            if _is_merged(part) or (is_inside and self._is_alias(part)):
                return parts[:count]
        return []

    def _for_all_that_share(self, changes: list[Change]) -> list[Change]:
        if not self._anchored:
            return changes
        values = {self._target(each): each.value for each in changes}
        actions, given = {each.action for each in changes} - {"insert"}, {each[:2] for each in changes}
        others = (Change(action, path) for path in paths_in(self.data) for action in actions)
        found = ((each, self._target(each)) for each in others if each[:2] not in given)
        return [*changes, *(each._replace(value=values[at]) for each, at in found if at in values)]

    def _unshared(self, changes: list[Change]) -> list[Change]:
        """A change that goes through an alias is made beside that, unless its anchor gets the same."""
        if not self._anchored:
            return changes
        routes = [(each, self._shared_from(each)) for each in changes]
        direct = {self._target(each): each.value for each, route in routes if not route}
        found = [self._or_inherited(each, direct) for each, route in routes if not route]
        shared: dict[tuple[Any, ...], list[Change]] = defaultdict(list)
        for change, route in routes:
            if route and not is_same(direct.get(self._target(change), MISSING), change.value):
                shared[change.path[: len(route) - 1]].append(change)
        for path, some in shared.items():
            part, old = self._chain(path)[-1], part_at(self.data, path)
            if _is_merged(part) and any(each.path == path and each.action != "set" for each in some):
                raise EditError(f"`<<` brings this from line {part.node.line}; change it there", [path])
            new = changed(old, some, len(path))
            if self._is_alias(part) and _adds_to(old, new) and not _is_merged(part):
                own = {key: value for key, value in new.items() if not is_same(old.get(key, MISSING), value)}
                new = {_MERGE: _Source(part.token), **own}
            found.append(Change("insert" if _is_merged(part) else "set", path, new))
        return found

    def _or_inherited(self, change: Change, direct: dict[Any, Any]) -> Change:
        """An entry that would repeat what `<<` brings is deleted."""
        parts = self._chain(change.path)
        if change.action not in ("set", "delete") or len(parts) <= max(len(change.path), 1):
            return change
        step, sources = parts[-1].path[-1], _merged_into(parts[-2])
        if (under := next((each.value[step] for each in sources if step in each.value), None)) is None:
            return change
        start = Part(self.text, under).value_start
        if change.action == "delete" and ("delete", under) not in direct:
            raise EditError(
                f"`<<` would then bring this from line {under.line}; change it there", [change.path]
            )
        with suppress(LoadError):
            is_repeated = is_same(resolved(under.data()), change.value) and not self._anchor(parts[-1])
            if change.action == "set" and is_repeated and ("set", start, True, ()) not in direct:
                return Change("delete", change.path)
        return change

    # Changing the text.

    def _walk(self, changes: list[Change], reasons: Reasons) -> Iterator[Splice]:
        """In a file with no last line end, a block of text reads differently when it is the last thing."""
        splices, text = [*super()._walk(changes, reasons)], self.text.text
        if not any(end > len(text) for _, end, _ in splices):
            return iter(splices)
        start, _, new = joined(splices)[-1]
        end = len(text) if start > len(text) else len(text[:start].rstrip())
        last = (each for each in self._parts(self._root) if each.end == end and not each.is_collection)
        for part in (each for each in last if re.match(r"[|>]\d?\s", self._token(each))):
            if any(part.start <= each[0] < part.end for each in splices):  # it is written anew
                continue
            if start > len(text):
                splices.append((self._token_start(part) + 1, self._token_start(part) + 1, "-"))
            elif not new:
                splices = [
                    (each[0], min(each[1], len(text)), each[2]) for each in splices if each[0] <= len(text)
                ]
        return iter(splices)

    def _set(self, part: Part, value: Any, slot: Slot) -> Iterator[Splice]:
        if part.parent and _is_tagged(part.parent):
            yield from self._set(part.parent, {part.path[-1]: value}, self._slot(part.parent))
            return
        text, start, end = self.text, part.value_start, part.end
        if self._is_stream(part) or part.node.end is None:  # or a file with nothing in it
            at = text.after_last_line()
            yield at, at, self._whole(value, slot) + "\n"
            return
        properties = [*filter(None, [self._anchor(part), self._standard_tag(part, value)])]
        if slot.in_brackets:
            needs_space = start == end and text.text[start - 1] != " "
            yield start, end, " " * needs_space + " ".join([*properties, self._inline(value, slot)])
            return
        after = self._after_head(value, slot, part.is_item, properties, self._has_head(part))
        if not self._has_head(part):
            yield start, end, ("\n" if text.lead(start) else "") + after.lstrip()
            return
        head_end = self._start(part) + 1 if part.is_item else skipped(_COLON, text.text, part.key_end)
        head, _, body = after.partition("\n")
        token_start, line_end = self._token_start(part), text.line_around(head_end).end
        # A comment after the key stays there, whether the value is beside it or below.
        if token_start > line_end:
            old_head_end = skipped(_PROPERTIES, text.text, start) if start < line_end else head_end
            if not body and not part.is_collection and not properties and head:
                yield token_start, end, head.lstrip()
                return
            old_body = text.line_around(start if start > line_end else token_start).start
        elif header := re.compile(r"[|>][-+\d]*").match(text.text, token_start, end):
            old_head_end, old_body = header.end(), text.after_line(head_end)
        else:
            old_head_end, old_body = end, text.after_line(end)
        if head_end < start < min(line_end, end) and head and not (body and part.is_item):
            head_end, head = start, head.lstrip()
        yield head_end, old_head_end, head
        yield old_body, text.after_line(end), body and body + "\n"

    def _standard_tag(self, part: Part, value: Any) -> str:
        """Such as !!str, if it still fits."""
        found = re.search(r"!!\w+", self.text.text[part.value_start : self._token_start(part)])
        return found[0] if found and type(part.node.value) is type(value) is not bytes else ""

    def _restructure(
        self, part: Part, entries: list[Part], gone: set[Outline], new: list[New]
    ) -> Iterator[Splice]:
        kept = [each for each in entries if each.node not in gone]
        if self._is_stream(part):
            yield from self._in_stream(entries, gone, new)
        elif (
            not new
            and [each.path[-1] for each in kept] == [_MERGE]
            and self._is_alias(kept[0])
            and not part.is_item
        ):
            yield from self._set(part, _Source(kept[0].token), self._slot(part))
        else:
            yield from super()._restructure(part, entries, gone, new)

    def _is_only(self, part: Part, entries: list[Part]) -> bool:
        return self._is_block(part) or super()._is_only(part, entries)  # no lines at all would be null

    def _in_lines(
        self, part: Part, entries: list[Part], gone: set[Outline], new: list[New]
    ) -> Iterator[Splice]:
        """The first entry may share its line with a dash, which stays."""
        first = self._start(entries[0])
        if not self.text.lead(first).strip():
            yield from super()._in_lines(part, entries, gone, new)
            return
        count = next(index for index, each in enumerate(entries) if each.node not in gone)
        for each in (each for each in new if each.place <= count):
            line = self._line(each.step, each.value, each.slot, entries[0].is_item)
            yield first, first, f"{line}\n{each.slot.indent}"
        if count:
            following = self.text.after_line(entries[count - 1].end)
            yield first, skipped(re.compile(r"\s*"), self.text.text, following), ""
        later = [each._replace(place=each.place - count) for each in new if each.place > count]
        yield from super()._in_lines(
            part, entries[count:], gone - {each.node for each in entries[:count]}, later
        )

    def _in_stream(self, documents: list[Part], gone: set[Outline], new: list[New]) -> Iterator[Splice]:
        """A document runs from its `---` to the next. The first may have none."""
        text, starts = self.text, [self._marker_before(each) for each in documents]
        is_marked = bool(starts) and bool(_MARKER.match(text.text, starts[0]))
        starts.append(text.after_last_line())
        count = next((at for at, each in enumerate(documents) if each.node not in gone), len(documents))
        is_first = not is_marked
        for each in new:
            lines = self._document(each.value, each.slot)
            marker = "" if is_first and each.place <= count else "---\n"
            is_first &= bool(marker)
            yield starts[each.place], starts[each.place], f"{marker}{lines}\n"
        for index, document in enumerate(documents):
            if document.node in gone:
                yield starts[index], starts[index + 1], ""
        if not is_marked and count == 0 < len(documents) and not is_first:
            yield starts[0], starts[0], "---\n"
        elif is_first and 0 < count < len(documents) and documents[count].token:
            end = text.after_line(starts[count])
            yield from [(starts[count], end, "")] if text.text[starts[count] : end].strip() == "---" else []

    def _marker_before(self, document: Part) -> int:
        """Where the line of its `---` starts, or else its own."""
        is_empty = document.start == document.end and not document.lead  # its place is that of what follows
        own = start = self.text.line_around(document.start - is_empty).start
        while not _MARKER.match(self.text.text, start):
            if not start:
                return own
            start = self.text.line_around(start - 1).start
        return start

    # Spelling what is new.

    def _whole(self, value: Any, slot: Slot) -> str:
        marker = "---\n" * bool(_MARKER.match(self.text.text) and self._root.node.end)
        if not (self._is_stream(self._root) and isinstance(value, list)):
            return marker + self._document(value, slot)
        return "\n---\n".join(self._document(each, slot.below(at)) for at, each in enumerate(value))

    def _document(self, value: Any, slot: Slot) -> str:
        return self._after_head(value, slot._replace(indent=""), False, [], has_head=False).lstrip() or "null"

    def _line(self, step: Any, value: Any, slot: Slot, is_item: bool) -> str:
        return ("-" if is_item else self._key(step, slot) + ":") + self._after_head(value, slot, is_item, [])

    def _after_head(
        self, value: Any, slot: Slot, is_item: bool, properties: list[str], has_head: bool = True
    ) -> str:
        """What follows a colon or a dash, with its space or its line break."""
        if (tag := _tag(value)) is not None:
            if tag == UNSET:
                return "".join(f" {each}" for each in [*properties, tag])
            properties, value, slot = [*properties, tag], value[tag], slot.below(tag)
        before = "".join(f" {each}" for each in properties)
        if not isinstance(value, list | dict):
            token = self._block_of_text(value, slot) if has_head else None
            return f"{before} {token or self._scalar(value, slot)}".rstrip(" ")
        like = slot.like(value, self._is_written_out) if value else None
        if not value or (like and self._has_brackets(like)):
            return f"{before} {self._inline(value, slot)}"
        is_list = isinstance(value, list)
        is_beside = is_item and not properties and (not like or not like.is_item or bool(like.lead.strip()))
        step = self._step(value, slot, is_item) if has_head else 0
        indent = slot.indent + " " * step
        pairs = enumerate(value) if isinstance(value, list) else value.items()
        lines = f"\n{indent}".join(
            self._line(at, each, slot.below(at, indent=indent), is_list) for at, each in pairs
        )
        return " " * (step - 1) + lines if is_beside else f"{before}\n{indent}{lines}"

    def _step(self, value: Any, slot: Slot, is_item: bool) -> int:
        """How much further a collection's entries are indented than its key or its dash."""
        is_telling = self._is_block_after_dash if is_item else self._is_block_after_key
        like = slot.like(value, is_telling) or (None if is_item else slot.like({0: 0}, is_telling))
        if like is None:
            return 2
        return len(like.text.lead(self._token_start(like))) - len(self._indent(_with_tag(like)))

    def _is_written_out(self, part: Part) -> bool:
        return self._is_block(part) or self._has_brackets(part)

    def _is_block_after_dash(self, part: Part) -> bool:
        return self._is_block(part) and self._has_head(outer := _with_tag(part)) and outer.is_item

    def _is_block_after_key(self, part: Part) -> bool:
        return self._is_block(part) and self._has_head(outer := _with_tag(part)) and not outer.is_item

    def _inline(self, value: Any, slot: Slot) -> str:
        if (tag := _tag(value)) is None:
            return super()._inline(value, slot) or "null"
        return f"{tag} " + ("" if tag == UNSET else self._inline(value[tag], slot.below(tag)))

    def _assignment(self, slot: Slot) -> str:
        return self.assignment

    def _key(self, key: Any, slot: Slot) -> str:
        if type(key) is not str:
            return self._scalar(key, slot._replace(old=None))
        keyed = (each for each in slot.examples() if each.node.gap)
        return self._styled(key, ((each.path[-1], each.key) for each in keyed), slot)

    def _scalar(self, value: Any, slot: Slot) -> str:
        if isinstance(value, _Source | Written):
            return value.text if isinstance(value, Written) else value
        if isinstance(value, bytes):
            return "!!binary " + (base64.b64encode(value).decode() or '""')
        if value is None:
            like = slot.example(
                lambda part: part.node.value is None and bool(part.node.end) and not self._is_alias(part)
            )
            return self._token(like) if like else "null"
        if isinstance(value, bool):
            words = (self._token(each) for each in slot.examples() if type(_value(each)) is bool)
            is_legacy = self.file.loader == "yaml-1.1"
            pairs = (pair for word in words for pair in _TRUTHS[: None if is_legacy else 3] if word in pair)
            return next(pairs, _TRUTHS[0])[value]
        token = super()._scalar(value, slot)
        if isinstance(value, float):  # in a form that YAML 1.1 reads too
            token = token.replace("Infinity", ".inf").replace("NaN", ".nan")
            return token if "." in token else token.replace("e", ".0e")
        return token

    def _text(self, value: str, slot: Slot) -> str:
        texts = (
            each for each in slot.examples() if type(each.node.value) is str and not self._is_alias(each)
        )
        return self._styled(value, ((each.node.value, self._token(each)) for each in texts), slot)

    def _styled(self, text: str, examples: Iterator[tuple[Any, str]], slot: Slot) -> str:
        """Bare or quoted, as the first example that could be either. Each is a text and its token."""
        may_be_bare = _is_plain(text, slot.in_brackets) and _is_text(text, self.file.loader == "yaml-1.1")
        is_safe, quote = may_be_bare and _is_text(text, True) and _is_text(text, False), ""
        for old, token in examples:
            if type(old) is not str or token.startswith(("|", ">")):
                continue
            is_quoted, was_safe = token.startswith(("'", '"')), _is_text(old, True) and _is_text(old, False)
            quote = quote or (token[0] if is_quoted and old.isprintable() else "")
            if may_be_bare and not is_quoted and (is_safe or not was_safe):
                return text
            if quote and (not is_safe or (is_quoted and was_safe and _is_plain(old, slot.in_brackets))):
                return self._quoted(text, quote)
        return (
            text if is_safe else self._quoted(text, quote or ("'" if '"' in text else self._commoner_quote))
        )

    @cached_property
    def _commoner_quote(self) -> str:
        texts = [each.text.text for each in (self, self._like) if isinstance(each, YamlDocument)]
        return max("\"'", key=lambda quote: sum(text.count(f": {quote}") for text in texts))

    def _quoted(self, text: str, quote: str) -> str:
        if quote == "'" and text.isprintable():
            return "'" + text.replace("'", "''") + "'"
        return re.sub(
            "[\x80-\x9f\u2028\u2029\ufeff\ufffe\uffff]", lambda each: f"\\u{ord(each[0]):04x}", quoted(text)
        )

    def _block_of_text(self, value: Any, slot: Slot) -> str | None:
        """For a text of several lines, and for one whose namesakes are blocks though they need not be."""
        if type(value) is not str or not re.fullmatch(r"\S(?:.*\S)?\n?", value, re.DOTALL):
            return None
        if not value.replace("\n", "").isprintable() or (
            value[-1] == "\n" and not self.text.text.endswith("\n")
        ):
            return None
        texts = (each for each in slot.namesakes() if type(each.node.value) is str and each.node.value)
        is_long = "\n" in value
        like = next(
            (each for each in texts if is_long or "\n" not in each.node.value or self._token(each)[0] == ">"),
            None,
        )
        old = self._token(like) if like else ""
        if not old.startswith(("|", ">")) and (not is_long or (like and "\n" in like.node.value)):
            return None
        old_lines = old.splitlines()[1:] if old.startswith(("|", ">")) else []
        depth = next((len(each) - len(each.lstrip(" ")) for each in old_lines if each.strip()), 0)
        indent = slot.indent + " " * (depth - len(self._indent(like)) if like and depth else 2)
        lines, style = value.removesuffix("\n").split("\n"), "|"
        if old.startswith(">") and not any(each.startswith(" ") for each in lines):
            widths = [len(each) for each in old_lines if " " in each.strip()]
            lines, style = _folded(lines, max([_WIDTH, *widths]) - len(indent)), ">"
        return style + "-" * (value[-1] != "\n") + "".join(f"\n{each and indent}{each}" for each in lines)


def _folded(lines: list[str], width: int) -> list[str]:
    """A line break becomes a blank line, and a long line is cut at single spaces."""
    found: list[str] = []
    for line in lines:
        found += [""] * bool(found)
        for at, word in enumerate(re.split(r"(?<=\S) (?=\S)", line) if line else ()):
            if at and len(found[-1]) + len(word) < width:
                found[-1] += f" {word}"
            else:
                found.append(word)
    return found


def _tag(value: Any) -> str | None:
    """The key of a mapping that a tag can stand for."""
    tag = tag_of(value)
    if not (tag and re.fullmatch(r"![\w-]+", tag, re.ASCII)) or tag_of(inner := value[tag]):
        return None
    return None if isinstance(inner, bytes) or (tag == UNSET and inner is not True) else tag


def _is_tagged(part: Part) -> bool:
    value = part.node.value
    return bool(tag_of(value)) and next(iter(value.values())).gap is None


def _with_tag(part: Part) -> Part:
    return part.parent if part.parent and _is_tagged(part.parent) else part


def _merged_into(mapping: Part) -> list[Outline]:
    """The mappings that its `<<` names."""
    if not (merge := mapping.node.merge):
        return []
    return merge.value if isinstance(merge.value, list) else [merge]


def _is_merged(part: Part) -> bool:
    """Whether `<<` brings it from another mapping."""
    sources = _merged_into(part.parent) if part.parent else []
    return any(each.value.get(part.path[-1]) is part.node for each in sources)


def _adds_to(old: Any, new: Any) -> bool:
    """Whether one mapping can be written as `<<` of another, and some entries."""
    are_mappings = isinstance(old, dict) and isinstance(new, dict)
    return are_mappings and bool(old) and not tag_of(old) and old.keys() <= new.keys()


def _value(part: Part) -> Any:
    return part.node.value.value if type(part.node.value) is Written else part.node.value


def _is_plain(text: str, in_brackets: bool) -> bool:
    """Whether its characters need no quotes."""
    return text.isprintable() and not (
        _NOT_PLAIN.search(text) or (in_brackets and _NOT_PLAIN_IN_BRACKETS.search(text))
    )


@lru_cache(maxsize=4096)
def _is_text(text: str, is_legacy: bool) -> bool:
    """Whether YAML takes it for text when it has no quotes."""
    try:
        return bool((legacy_reader() if is_legacy else core_scalar)(text) == text)
    except ValueError:
        return False

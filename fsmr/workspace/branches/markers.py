"""Marks a file as in conflict, so that it is neither side's and no build takes it for unchanged."""

import io
import re
import zipfile
from bisect import bisect_right
from collections.abc import Sequence

from rapidfuzz.distance import Levenshtein

from fsmr.core.diagnostics import Diagnostic
from fsmr.formats.content import FileText, RawFile
from fsmr.sources.dependencies import digest_of
from fsmr.workspace.branches.cells import Side

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_START, _END = r"(?<![^\r\n])", r"(?: [^\r\n]*)?(?:\r\n?|\n|\Z)"
_CONFLICT = re.compile(
    rf"{_START}<{{7,}}{_END}(?P<ours>.*?)(?:{_START}\|{{7,}}{_END}.*?)?"
    rf"{_START}={{7,}}{_END}(?P<theirs>.*?){_START}>{{7,}}{_END}",
    re.DOTALL,
)


def marked_workbook(content: bytes) -> bytes:
    """By its archive's comment, which no spreadsheet shows."""
    with zipfile.ZipFile(marked := io.BytesIO(content), "a") as archive:
        archive.comment = b"merged from " + digest_of(content).hex().encode()
    return marked.getvalue()


def marked_text(
    ours: RawFile, theirs: RawFile, conflicts: Sequence[Diagnostic]
) -> tuple[bytes, list[Diagnostic]]:
    """With git's markers where two outcomes of a merge differ. The conflicts in `ours` move along."""
    text = FileText(ours)
    ended, other = (
        [line if line[-1] in "\r\n" else line + text.newline for line in _LINE.findall(each.text)]
        for each in (text, FileText(theirs))
    )
    spans: list[list[int]] = []
    for each in Levenshtein.opcodes(ended, other, score_hint=len(conflicts)):
        kind, span = each.tag, [each.src_start, each.src_end, each.dest_start, each.dest_end]
        if kind != "equal" and spans and spans[-1][1::2] == span[::2]:
            spans[-1][1::2] = span[1::2]
        elif kind != "equal":
            spans.append(span)
    offsets = [0, *(found.end() for found in _LINE.finditer(text.text))]
    edits, starts, shifts = [], [0], [0]
    for first, last, start, end in spans:
        opening, middle, closing = (
            each + text.newline for each in ("<<<<<<< ours", "=======", ">>>>>>> theirs")
        )
        lines = [opening, *ended[first:last], middle, *other[start:end], closing]
        is_unended = first == len(ended) and text.text[-1] not in "\r\n"
        edits.append(text.edit(offsets[first], offsets[last], text.newline * is_unended + "".join(lines)))
        starts += [first, last]
        shifts += [shifts[-1] + 1, shifts[-1] + 3 + end - start]

    def moved(conflict: Diagnostic) -> Diagnostic:
        if not (span := conflict.span):
            return conflict
        shift = shifts[bisect_right(starts, span.line - 1) - 1]
        return conflict._replace(span=span._replace(line=span.line + shift, end_line=span.end_line + shift))

    return text.edited(edits), list(map(moved, conflicts))


def settled_text(file: RawFile, winner: Side) -> bytes | None:
    """With that side of each marked conflict, or None if it has no markers."""
    text = FileText(file)
    edits = [text.edit(*found.span(), found[winner.value]) for found in _CONFLICT.finditer(text.text)]
    return text.edited(edits) if edits else None

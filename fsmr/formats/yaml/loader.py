"""The `yaml`, `yaml-docs` and `yaml-1.1` loaders: the fastest of three parsers that is safe for the file."""

import re
from codecs import BOM_UTF8
from typing import Any

from fsmr.formats.content import RawFile, conflict_marker
from fsmr.formats.documents import Document
from fsmr.formats.errors import LoadError
from fsmr.formats.outline import Outline
from fsmr.formats.yaml.written import TIGHT_COMMENT, Spelling, Written
from fsmr.platform import native

_TIGHT_COMMENT = re.compile(rf"(?<=[ \t]){TIGHT_COMMENT}")
_BEFORE_VALUE = re.compile(r"(?::|(?<!\S)-)(?>[ \t]++[&!]\S*+)*+[ \t]++\Z")
_AFTER_SPACE = re.compile(rb"#(?<=[ \t\0]#)")  # in any encoding
_LOOK_BACK = 200


def load_quickly(file: RawFile) -> Any:
    """The data by the C module's parser, or NotImplemented."""
    return _parse_in_c(file)[0]


def load_with_spelling(file: RawFile) -> tuple[Any, Spelling] | None:
    """As `load_quickly`, but each number or bool is either Written or known to the Spelling."""
    floats: list[Any] = []
    data, content = _parse_in_c(file, Written, floats)
    return None if data is NotImplemented else (data, Spelling(content, floats))


def _parse_in_c(file: RawFile, *keeping: Any) -> tuple[Any, bytes]:
    """The data or NotImplemented, and the bytes that the parser was given."""
    if not native.compiled or file.encoding != "utf-8" or file.loader == "yaml-1.1":
        return NotImplemented, b""
    content = file.content.removeprefix(BOM_UTF8)
    content = content.replace(b"\r\n", b"\n") if b"\r" in content else content
    data = native.compiled.parse_yaml(content, *keeping)
    return [data] if file.loader == "yaml-docs" and data is not NotImplemented else data, content


def load(file: RawFile, keep_spelling: bool = False) -> Any:
    """With `keep_spelling`, which is slow, each unquoted number or bool comes as Written.

    An empty value with a tight comment in its place then comes as a Comment.
    """
    if not keep_spelling and (data := load_quickly(file)) is not NotImplemented:
        return data
    from fsmr.formats.yaml import fast

    text = file.document()
    several = file.loader == "yaml-docs"
    documents = None if keep_spelling or file.loader == "yaml-1.1" else fast.documents(text)
    if documents is None or (len(documents) > 1 and not several):
        places = _compose(file, text, keep_spelling, with_ends=False)
        if len(places) > 1 and not several:
            hint = "Use the `yaml-docs` loader to read them as a list, or remove the `---` between them."
            raise LoadError("the file holds more than one YAML document", places[1].line, 1, hint)
        documents = [place.data() for place in places]
    # A conflict around a whole list is valid YAML: one long piece of text.
    if str in map(type, documents) and (conflict := conflict_marker(file)):
        raise conflict
    if several:
        return documents
    return documents[0] if documents else None


def may_have_comment_as_value(file: RawFile) -> bool:
    """Whether `keep_spelling` may give a Comment. Only a parser knows if it is inside a text."""
    text = file.document() if _AFTER_SPACE.search(file.content) else ""
    at = -1
    while (at := text.find("#", at + 1)) >= 0:  # many times faster than a regular expression's search
        if _TIGHT_COMMENT.match(text, at) and _BEFORE_VALUE.search(text, max(at - _LOOK_BACK, 0), at):
            return True
    return False


def document(file: RawFile) -> Document:
    from fsmr.formats.yaml.document import YamlDocument

    return YamlDocument(file, outline(file))


def outline(file: RawFile, keep_spelling: bool = False) -> Outline:
    from fsmr.formats.yaml.blocks import LazyOutline

    floats: list[Any] = []
    data, content = _parse_in_c(file, *((Written, floats) if keep_spelling else ()))
    if data is NotImplemented:
        places = _compose(file, file.document(), keep_spelling)
    else:
        if keep_spelling:
            Spelling(content, floats).write_keys(data)
        places = [
            LazyOutline.of(file.document(), data[0] if file.loader == "yaml-docs" else data, keep_spelling)
        ]
    return Outline(1, 1, places) if file.loader == "yaml-docs" or not places else places[0]


def _compose(file: RawFile, text: str, keep_spelling: bool, with_ends: bool = True) -> list[Outline]:
    from fsmr.formats.yaml.composer import compose

    legacy = file.loader == "yaml-1.1"
    return compose(text, legacy, keep_spelling, keep_comments=keep_spelling, with_ends=with_ends)

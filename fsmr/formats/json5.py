"""The `json5` loader: JSON with comments, trailing commas, bare keys and single quotes."""

import re
from typing import Any

import pyjson5

from fsmr.formats.content import RawFile, position
from fsmr.formats.errors import MAX_DEPTH, LoadError, check_number
from fsmr.formats.json import ESCAPE_ERRORS, JsonDocument, outline
from fsmr.formats.neighbours import Part
from fsmr.formats.tree import TreeDocument

_WORD = re.compile(r"[-+.\w]+")


def load(file: RawFile) -> Any:
    text = file.document()
    try:
        # One level more than the limit, so that `outline` is the one to refuse and to say where.
        data = pyjson5.decode(text, MAX_DEPTH + 1)
    except pyjson5.Json5DecoderException as error:
        if isinstance(error, pyjson5.Json5NestingTooDeep):
            outline(text, json5=True)
        raise _reworded(str(error.message), text) from None
    except ESCAPE_ERRORS:
        outline(text, json5=True)  # Finds the escape, and knows where it is.
        raise
    outline(text, json5=True, only_check=True)  # pyjson5 keeps the last of two equal keys without a word.
    return data


class Json5Document(JsonDocument):
    bare_key = re.compile(r"[A-Za-z_$][\w$]*", re.ASCII)
    _text = TreeDocument._text

    def _data_of(self, part: Part) -> Any:
        return part.node.value if part.is_collection else pyjson5.decode(part.token)


def document(file: RawFile) -> Json5Document:
    return Json5Document(file, outline(file.document(), json5=True))


def _reworded(message: str, text: str) -> LoadError:
    """pyjson5 writes, for example: Expected b'comma' or U+005d near 4, found U+0032."""
    near = re.search(r"(?: starting)? near (\d+)", message)
    offset = min(max(int(near[1]) - 1, 0), len(text)) if near else 0
    if "NumericLiteral" in message and (word := _WORD.match(text, offset)):
        check_number(word[0], *position(text, offset))
    message = message.replace(near[0], "") if near else message
    message = re.sub(r"b'([\w ]+)'", r"\1", message).replace("Unclosed NumericLiteral", "Invalid number")
    message = message.replace("JSON5Value", "a value")
    message = re.sub(r"U\+([0-9a-f]{4,6})", lambda code: repr(chr(int(code[1], 16))), message)
    return LoadError(f"invalid JSON5: {message[0].lower()}{message[1:]}", *position(text, offset))

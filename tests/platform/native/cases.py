"""Random input for the C module, and the checks that hold it to the Python path."""

import enum
import gc
import json
import struct
import sys
import tracemalloc
from collections import OrderedDict
from datetime import date
from unittest import mock

import yaml

from fsmr import formats
from fsmr.core.values import plain_packer
from fsmr.formats.content import RawFile
from fsmr.formats.yaml import blocks, composer, loader
from fsmr.formats.yaml.written import Written
from fsmr.plan.pairs import BadPair, keep_all
from fsmr.platform import native

WORDS = [
    *["a", "key", "two words", "é", "日本", "😀", "\xa0", "a:b", "a#b", "-a", "a-", "it's", 'a"b', "a\\b"],
    *["null", "Null", "NULL", "nULL", "~", "true", "True", "TRUE", "false", "False", "FALSE", "no", "<<"],
    *["???", "?a b", "?"],
    *[
        "0",
        "-0",
        "+1",
        "007",
        "1_000",
        "1.",
        ".5",
        "-.5e3",
        "1e",
        "1e5",
        "0e999",
        "1e-400",
        "1e4050",
        "1.2.3",
    ],
    *[
        "0x1F",
        "0xZ",
        "0o17",
        "0b1",
        ".inf",
        "-.Inf",
        ".nan",
        ".info",
        "2020-01-02",
        "1:30",
        "---",
        "...",
        "=",
    ],
    *["9223372036854775807", "9223372036854775808", "-9223372036854775808", "9007199254740993.0", "1e23"],
]
ESCAPES = [*(f"\\{name}" for name in 'nt"\\/ r0abvfeN_LPq\n'), "\\x41", "\\xe9", "\\u20AC", "\\ud83d"]
ESCAPES += ["\\U0001F600", "\\U00110000", "\\U0010FE00", "\\uFEFF", "\\x2", "''"]
SYNTAX = [
    *[
        "\n",
        "\n",
        "\n ",
        "\n  ",
        "\n\n",
        " ",
        "  ",
        ": ",
        ":\n",
        "- ",
        "-\n",
        "? ",
        ", ",
        " #",
        "k: ",
        "\r\n",
    ],
    *["|", "|-", "|+", ">", ">-", ">+", "|2", "\n---\n", "\n...\n", "--- ", "!t ", "&x ", "*x", "[]", "{}"],
    *":-?[]{},\"'#!&*%@`\\\t\r\0\x07\x7f\x85\u2028\ufeff\ufffe\U0010fe00",
]
NOT_UTF8 = [b"\xff", b"\xc3", b"\xc0\x80", b"\xed\xa0\x80", b"\xf4\x90\x80\x80", b"\xe2\x80"]
PIECES = [*(piece.encode() for piece in (*SYNTAX * 3, *WORDS, *ESCAPES)), *NOT_UTF8]


def number(chance):
    def digits():
        return "".join(chance.choices("0123456789", k=chance.choice([1, 1, 2, 5, 8, 16, 19, 20, 40])))

    exponent = (
        f"{chance.choice('eE')}{chance.choice(['', '+', '-'])}{chance.randrange(chance.choice([25, 330]))}"
    )
    parts = [chance.choice(["", "", "-", "+"]), digits(), "." + digits(), exponent]
    return "".join(parts[:2] + [part for part in parts[2:] if chance.random() < 0.5])


def scalar(chance, indent):
    """As a person might type it, inside a block at the column `indent`."""
    style = chance.choice(["word"] * 4 + ["number", "number", "", "'", '"', "|", ">"])
    if style in ("word", "number"):
        return chance.choice(WORDS) if style == "word" else number(chance)
    margin = "\n" + " " * (indent + chance.randint(1, 3))
    gaps = [" ", " ", margin, margin, " " + margin, margin + " ", "\n" + margin, margin + margin]
    words = WORDS + {"": [], "'": ["''", "#"], '"': ESCAPES}.get(style, ["# a", "- b", "c: d"])
    text = "".join(chance.choice(words) + chance.choice(gaps) for _ in range(chance.randint(0, 3)))
    text += chance.choice(words)
    if style in ("|", ">"):
        return style + chance.choice(["", "-", "+", " # note"]) + margin + text + chance.choice(["", *gaps])
    return style + text + style


def flow(chance, indent, depth):
    if not depth or chance.random() < 0.4:
        return scalar(chance, indent)
    gap = chance.choice(["", " ", " ", "\n", " # note\n" + " " * indent, "\n" + " " * (indent + 2)])
    items = [flow(chance, indent, depth - 1) for _ in range(chance.randint(0, 3))]
    if is_mapping := chance.random() < 0.5:
        items = [f"{chance.choice(WORDS)}: {item}" for item in items]
    return ("{%s}" if is_mapping else "[%s]") % (gap + f",{gap}".join(items) + chance.choice(["", ",", gap]))


def block(chance, indent, depth):
    is_mapping, lines = chance.random() < 0.6, []
    for _ in range(chance.randint(1, 3)):
        key = chance.choice(["%s:", "%s:", "%s :", "'%s':", '"%s":']) % chance.choice(WORDS)
        kind, step = chance.random(), chance.choice([0, 1, 2, 2, 2, 4])
        if depth and kind < 0.4:
            start = "\n" + " " * (indent + step) if is_mapping or kind < 0.1 or step < 2 else " " * (step - 1)
            value = start + block(chance, indent + step, depth - 1)
        else:
            value = " " + flow(chance, indent, 2 * (kind > 0.8)) if kind < 0.95 else ""
        lines.append((key if is_mapping else "-") + value + chance.choice([""] * 6 + [" ", "\n", " # note"]))
    return ("\n" + " " * indent).join(lines)


def document(chance):
    kind = chance.random()
    if kind < 0.7:
        text = chance.choice(["", "", "---\n", "# note\n\n", "\ufeff"]) + block(
            chance, 0, chance.randint(0, 3)
        )
    elif kind < 0.8:
        text = flow(chance, 0, 3)
    else:
        data = {"root": value(chance, 3, odd=0)}
        layout = {"default_flow_style": chance.choice([False, None, True]), "allow_unicode": kind < 0.9}
        text = (
            json.dumps(data) if kind < 0.83 else yaml.dump(data, None, yaml.CSafeDumper, width=30, **layout)
        )
    text += chance.choice(["", "\n", "\n"])
    return text.replace("\n", "\r\n" if chance.random() < 0.1 else "\n").encode()


def mutated(chance, content):
    for _ in range(chance.randint(1, 3)):
        at, other = chance.randint(0, len(content)), chance.randint(0, len(content))
        piece = chance.choice([b"", *chance.choices(PIECES, k=4), content[other:][:12], chance.randbytes(1)])
        content = content[:at] + piece + content[at + chance.choice([0, 0, 0, 1, 1, 2, 5, len(content)]) :]
    return content


class Level(enum.IntEnum):
    HIGH = 2


class Name(str):
    pass


EDGES = [sign * (1 << bits) + step for bits in (5, *range(7, 66)) for sign in (1, -1) for step in (-1, 0, 1)]
ODD = [b"a\0", "\ud800", Level.HIGH, Name("n"), date(2020, 1, 2), OrderedDict(a=1), {1}, {(1, 2): 3}, ()]


def value(chance, depth, odd):
    """`odd` is the share of what only Python can encode, or refuse."""
    if chance.random() < odd:
        return chance.choice(ODD)
    if depth and chance.random() < 0.6:
        count = chance.choice([0, 1, 2, 3, 15, 16] if depth == 1 else [0, 1, 2, 3])
        items = [value(chance, depth - 1, odd) for _ in range(count)]
        kind = chance.choice([list, dict, tuple if odd else list])
        return {value(chance, 0, 0): item for item in items} if kind is dict else kind(items)
    kind = chance.random()
    if kind < 0.3:
        return "".join(chance.choices(WORDS + SYNTAX[:15], k=chance.randint(0, 5)))
    if kind < 0.4:
        return "x" * chance.choice([31, 32, 255, 256, 478, 479, 480, 481] if odd else [1, 33])
    if kind < 0.55:
        return struct.unpack("d", chance.randbytes(8))[0]
    return chance.choice(EDGES) if kind < 0.75 else chance.choice([None, True, False, 0, 1, -1, -0.0, "\0"])


def pairs(chance):
    def pair():
        parts = [chance.choice([chance.choice(EDGES), chance.choice(WORDS)]) for _ in range(3)]
        key = chance.choice([parts[0], parts[0], tuple(parts[: chance.randint(1, 3)]), value(chance, 1, 0.1)])
        both = key, value(chance, 3, 0.02)
        return both if chance.random() < 0.95 else chance.choice([list(both), both[:1], (*both, 1), key])

    return [pair() for _ in range(chance.randint(0, 4))]


def without_module():
    return mock.patch.object(native, "compiled", None)


def parse(content):
    return loader.load_quickly(RawFile("yaml", content, {}, 1))


def check_yaml(content):
    """Returns whether the C module took it. Then both of the other parsers must read the same."""
    if (data := parse(content)) is NotImplemented:
        return False
    try:
        with without_module():
            usual = formats.load("yaml", content, {})
        [place] = composer.compose(RawFile("yaml", content, {}, 1).document())
    except formats.LoadError as error:
        raise AssertionError(f"{content!r} is an error: {error.first.message}") from None
    assert repr(data) == repr(usual) == repr(place.data()), (content, data, usual, place.data())
    file = RawFile("yaml", content, {}, 1)
    for keeps in False, True:
        with mock.patch.object(blocks, "SMALL", 0):
            by_blocks = described(loader.outline(file, keeps))
        with without_module():
            assert repr(by_blocks) == repr(described(loader.outline(file, keeps))), content
    [place] = composer.compose(file.document(), keep_spelling=True)
    assert repr(all_written(*loader.load_with_spelling(file))) == repr(place.data()), content
    return True


def described(outline):
    end, value = outline.end, outline.value
    if type(value) is dict:
        value = [(key, described(each)) for key, each in value.items()]
    elif type(value) is list:
        value = list(map(described, value))
    return outline.line, outline.column, outline.gap, end, value


def all_written(data, spelling):
    if type(data) is list:
        return [all_written(item, spelling) for item in data]
    if type(data) is dict:
        return {all_written(key, spelling): all_written(item, spelling) for key, item in data.items()}
    return Written(spelling.of(data), data) if isinstance(data, int | float) else data


def encode(given, limit=600):
    try:
        return list(keep_all(given, plain_packer(), limit))
    except BadPair as error:
        return error.message


def check_pairs(given):
    """Returns whether they could be encoded."""
    with without_module():
        expected = encode(given)
    assert encode(given) == expected, given
    return isinstance(expected, list)


def check_references(contents, batches):
    """Doing it all again must leave no memory behind, and no shared object with another count."""
    shared = [None, True, False, NotImplemented, *range(-5, 257), *map(chr, range(128)), *contents]
    level = batches
    while level:
        shared += level
        level = gc.get_referents(*[each for each in level if type(each) in (list, tuple, dict)])

    def again():
        for content in contents:
            native.compiled.parse_yaml(content)
            native.compiled.parse_yaml(content, lambda *both: both, [])
        for given in batches:
            try:
                native.compiled.encode_pairs(iter(given), stand_in, 600, 200)
            except LookupError:
                continue
        gc.collect()

    def stand_in(pair):
        if type(pair) is list:
            raise LookupError
        return bytes(2), bytes(3)

    def counts():
        again()
        return struct.pack(f"{len(shared)}q", *map(sys.getrefcount, shared))

    again()
    first, second = counts(), counts()
    assert first == second
    callbacks, gc.callbacks[:] = gc.callbacks[:], []  # what they allocate would count as left behind
    tracemalloc.start()
    try:
        again()
        left = tracemalloc.take_snapshot().filter_traces([tracemalloc.Filter(True, __file__)])
    finally:
        tracemalloc.stop()
        gc.callbacks[:] = callbacks
    assert not left.traces, left.statistics("lineno")

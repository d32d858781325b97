"""What a target of the fuzzer is, where its seeds come from, and how its inputs are changed."""

import ast
import atexit
import re
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

REPOSITORY = Path(__file__).parents[2]
MODULES = {
    **dict.fromkeys(("yaml", "json", "toml", "xml", "translations"), "texts"),
    **dict.fromkeys(("delimited", "workbooks", "merges"), "sheets"),
    **dict.fromkeys(("languages", "config"), "languages"),
    "packs": "packs",
}


class Target(NamedTuple):
    check: Callable  # takes the content and a Random, and raises if fsmr is at fault
    seeds: Callable[[], list[bytes]]
    bytewise: float = 0.5  # the share of libFuzzer's own changes, which seldom leave XML well-formed
    from_file: Callable[[bytes], bytes] = bytes


def target_named(name):
    return import_module(f".{MODULES[name]}", __package__).TARGETS[name]


KEPT_OPEN = ExitStack()
atexit.register(KEPT_OPEN.close)


@cache
def scratch_folder():
    return Path(KEPT_OPEN.enter_context(TemporaryDirectory()))


def texts_in(*tests, having=""):
    """Each text in the source of some tests, in which a pattern is found."""
    nodes = (
        node for each in tests for node in ast.walk(ast.parse((REPOSITORY / "tests" / each).read_bytes()))
    )
    texts = (node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str))
    return [text.encode(errors="replace") for text in dict.fromkeys(texts) if re.search(having, text)]


def examples(pattern):
    """One file of each folder."""
    paths = sorted(path for top in ("examples", "fsmr/starter") for path in (REPOSITORY / top).rglob(pattern))
    return [path.read_bytes() for path in {each.parent: each for each in paths}.values()]


PIECES = [
    re.compile(pattern)
    for pattern in (
        rb"[\w.+-]+",
        rb"[0-9]+",
        rb"[^\w\s]|\s+",
        rb".*\n",
        rb"[^,;\t\n]+",  # a cell
        rb'(?<=")[^"\n]*(?=")|(?<=>)[^<]+',  # in quotes or between tags
        rb'\s[\w:-]+="[^"]*"',
        rb"<[^<>]*/>|<([\w:-]+)[^<>]*>(?s:.*?)</\1>|\[[^\[\]]*\]|\{[^{}]*\}|\([^()]*\)",
    )
]
ODD = [
    *(
        "",
        " ",
        "0",
        "-1",
        "0.0",
        "1e308",
        "1e999",
        "nan",
        "inf",
        "2147483648",
        "1048576",
        "9" * 20,
        "9" * 4400,
    ),
    *(
        "²",
        "٣",
        "İ",
        "é",
        "😀",
        "\xa0",
        "\x0c",
        "\x1c",
        "\x85",
        "\u2028",
        "\ufeff",
        "\r",
        "\r\n",
        "\t",
        "\\ud800",
    ),
    *("true", "null", "[]", "{}", '""', "*", "!unset", "0000-00-00", "9999-12-31", "XFD1048576", "A0"),
    *("\n...", "\r...", "\n---"),
]


def mutated(chance, content, donor):
    """With a word, a line or a bracketed part left out, repeated, or swapped for another or an odd one."""
    pattern, odd = chance.choice(PIECES), chance.choice(ODD).encode()
    if not (pieces := list(pattern.finditer(content))):
        return content + odd
    old, others = chance.choice(pieces), chance.choice([pieces, list(pattern.finditer(donor)) or pieces])
    other, repeated = chance.choice(others)[0], old[0] * chance.choice([2, 2, 3, 40])
    new = chance.choice([b"", other, other, other, odd, odd, old[0] + other, old[0] + odd, repeated])
    return content[: old.start()] + new + content[old.end() :]

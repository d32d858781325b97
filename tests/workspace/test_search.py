"""The quick ways through many rows find what a plain look at each value does."""

from random import Random
from unicodedata import normalize

import pytest

from fsmr.core.keys import encode_key
from fsmr.core.values import pack
from fsmr.platform import native
from fsmr.workspace.search import SoughtText

SCALARS = [None, True, 1, 1.0, 200, 2.5, -7, 2**64 - 1, b"moon", "", "Moon", "x1", "Straße", "ÄRGER", "size"]
TEXTS = ["moon", "size", "kind", "1", "200", "2.5", "-7", str(2**64 - 1), "STRASSE", "straße", "är", "none"]
SCALARS += ["Mōōn", "sižé", "Ǩind", "moọn", normalize("NFD", "Ärger kìnd")]
TEXTS += ["arger", "arger kind"]


def holds(value, text):
    if isinstance(value, dict | list | tuple):
        return any(holds(each, text) for each in (value.values() if isinstance(value, dict) else value))
    if isinstance(value, str):
        bare = normalize("NFD", value.casefold()).encode("ascii", "ignore").decode()
        return text.casefold() in (bare if text.isascii() else normalize("NFC", value).casefold())
    return type(value) in (int, float) and text in (str(value), str(value).removesuffix(".0"))


@pytest.mark.parametrize("has_c_module", [True, False])
@pytest.mark.parametrize("are_alike", [True, False])
def test_rows_hold_a_text_only_in_their_keys_and_values(monkeypatch, has_c_module, are_alike):
    if not has_c_module:
        monkeypatch.setattr(native, "compiled", None)
    random = Random(1)

    def row():
        kind, size, item = random.choices(SCALARS, k=3)
        alike = {"kind": kind, "inner": {"size": size, 200: [item]}, "count": random.choice([1, 3, 2.5])}
        alike["name"] = random.choice(["MOON", "Straße", "x1", ""])
        return alike if are_alike else random.choice([alike, kind, [size], {"size": item}, {}])

    rows = [(random.choice([n, f"moon{n}", ("a", -n), b"moon"]), row()) for n in range(256)]
    stored = [(encode_key(key), pack(value)) for key, value in rows]
    for text in TEXTS:
        assert SoughtText(text).in_rows(stored) == [holds(each, text) for each in rows], text

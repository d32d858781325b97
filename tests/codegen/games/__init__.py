"""Programs that use a reader as a game would."""

from codegen.samples import ROWS
from codegen.test_lookups import strings_pack

from fsmr.export.pack.tables import Pack
from packs import PLAIN_ITEM


def write_game_files(files):
    """A pack, its patch, a mod and a pack of strings; and the id that they have together."""
    old, new = files.pack(), files.pack(ROWS | {"rules": {0: {"amount": 5}}})
    parts = [-4, 7, 8, 20, 21, 2**31 - 1]
    added = {
        key: PLAIN_ITEM
        | {"id": key, "rarity": "rare", "parts": {part: part % 100 + key % 2 for part in parts}}
        for key in parts[3:]
    }
    mod = files.overlay(old, files.pack(ROWS | {"items": ROWS["items"] | added}))
    forms = {("pl", f"coins.{form}"): form for form in ("one", "few", "many", "other")}
    return [old, files.patch(old, new), mod, strings_pack(files, forms, True)], Pack(str(new)).identity

"""What C# code looks like to a game, beyond what all readers share."""

import re
from pathlib import Path

import pytest
from codegen.drivers import write_reader
from codegen.drivers.csharp import compile_for_mono, compile_program
from codegen.games import write_game_files
from codegen.samples import SYSTEM
from codegen.words import system_of_words

from fsmr.codegen.language import generate
from fsmr.codegen.names import BadName, pascal

PROGRAM = (Path(__file__).parent / "games/game.cs").read_text(encoding="utf-8")
SHOWN = """\
7 Rare rare True icons/bow.png 2
30 False False
3 -478 -4
5 (ash, 7) 30 0.5 True 1
True -3
-1.5 5 False longer
2 False
Heal { Amount = 5 } Heal { Amount = -3 } {8: 0.5, -4: 2} [[1, null], [], [-1]]
{"a": [1, -1.5, null, true, 0x78], 2: 18446744073709551615}
Item { Id = 7
Name = "bow"
Icon = "icons/bow.png"
Added = "1999-12-31"
Blob = 0x00FF
Rarity = Rare
Elements = Fire | Ice
bow Bow
5 endeja
8 30 False True ("ash", 7) True 0 default(Item)
InvalidOperationException: This row is `default`: a TryGet did not find it, or nothing has set it. \
A row cannot be serialised, so save its key or its table's Id, and look it up
KeyNotFoundException: The table "prices" has no row ("oak", 1)
KeyNotFoundException: The table "items" has no row 1
InvalidCastException: The value is Map, not Int
PackException: the data is not a pack
True 7 20 21 2147483647 8 2 21 False 0
one few many other Axe
KeyNotFoundException: The table "items" has no row -5 or below it
KeyNotFoundException: The table "strings" has no row "quit"
True 0
"""


@pytest.mark.parametrize("compile_", [compile_program, compile_for_mono], ids=["dotnet", "mono"])
def test_a_game_reads_rows_and_makes_no_garbage(files, tmp_path, compile_):
    for name, text in generate("csharp", SYSTEM, "My.Runtime").items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    paths, identity = write_game_files(files)
    shown = compile_(tmp_path, PROGRAM).run(*paths)
    assert shown == f"{identity}\n{SHOWN}"


def test_any_word_of_the_code_can_be_a_name(files, tmp_path):
    text = re.sub("//.*", "", "".join(generate("csharp", SYSTEM).values()))
    system, rows = system_of_words(
        text, text[: text.index("class PackException")], text[: text.index("class BlobsTable")], pascal
    )
    write_reader("csharp", system, tmp_path)
    lookups = ", ".join(f'tables.ZTypes.ContainsKey(1, 2, 3, 4, "{last}")' for last in "bc")
    program = f"var tables = GameData.Tables.Open(args[0]); System.Console.Write(({lookups}));"
    assert compile_program(tmp_path, program).run(files.pack(rows, system)) == "(True, False)"


@pytest.mark.parametrize("namespace", ["", "My Game", "Game..Data", "Game.class", "1st", "A{}"])
def test_a_bad_namespace_is_refused(namespace):
    with pytest.raises(BadName, match="namespace"):
        generate("csharp", SYSTEM, namespace)

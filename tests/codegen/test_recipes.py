"""Follows the manual's recipe for each engine, with stand-ins for the engine's classes."""

import json
import re

import yaml
from codegen.drivers import cpp, csharp

import toolchains
from fsmr.cli.main import main
from harness import REPOSITORY, Project

ENGINES_IN_CSHARP = """
System.Console.Write(tables.Items["axe"].Price);

class GameData { }
class MonoBehaviour { }
class TextAsset { public byte[] bytes = new byte[0]; }
static class Resources
{
    public static T Load<T>(string name) where T : TextAsset, new() =>
        new T { bytes = System.IO.File.ReadAllBytes($"Assets/Resources/{name}.bytes") };
}
namespace Godot
{
    static class FileAccess
    {
        public static byte[] GetFileAsBytes(string path) =>
            System.IO.File.ReadAllBytes(path.Replace("res://", ""));
    }
}
"""
UNREAL = """
#include <fstream>
#include <iostream>
#include <vector>
#define check(condition) @
#define unimplemented() @
#define TEXT(text) text
#define UTF8_TO_TCHAR(text) text
#define UE_LOG(category, level, format, text) std::cout << text
using uint8 = unsigned char;
template <class T> struct TArray : std::vector<T> {
    const T* GetData() const { return this->data(); }
    std::size_t Num() const { return this->size(); }
};
struct FString : std::string {
    FString operator/(const char* rest) const { return {*this + "/" + rest}; }
    const char* operator*() const { return c_str(); }
};
struct FPaths { static FString ProjectContentDir() { return {"Content"}; } };
struct FFileHelper {
    static void LoadFileToArray(TArray<uint8>& bytes, const char* path) {
        std::ifstream file(path, std::ios::binary);
        for (char byte; file.get(byte);) bytes.push_back(static_cast<uint8>(byte));
    }
};
#include "tables.hpp"
"""
VITE = {
    **{"target": "es2023", "module": "esnext", "moduleResolution": "bundler", "moduleDetection": "force"},
    **dict.fromkeys(["erasableSyntaxOnly", "verbatimModuleSyntax", "noFallthroughCasesInSwitch"], True),
    **{"noUnusedLocals": True, "noUnusedParameters": True, "lib": ["ES2023", "DOM"], "types": []},
}


def section(heading):
    return re.search(
        rf"(?s)\n### {heading}\n(.*?)\n##", (REPOSITORY / "docs/reference/game.md").read_text("utf-8")
    )[1]


def follow(heading, game):
    """Exports as the recipe says. Returns the folder of the generated code, and the recipe's own samples."""
    export, *code = re.findall(r"(?s)```\w+\n(.*?)```", section(heading))
    export, design = yaml.safe_load(export), Project(game / "design")
    design.write({"data/items.csv": "id,price,rarity,unimplemented\naxe,3,rare,1\n"})
    fields = {"id": "str", "price": "int32", "rarity": "Rarity", "unimplemented": "int32"}
    design.config(
        types={"Rarity": {"enum": ["common", "rare"]}, "Item": {"fields": fields}},
        jobs={"items": {"files": "*.csv", "map": "records", "params": {"key": "id"}, "type": "Item"}},
        exports={"game": {"format": "pack", **export}},
    )
    assert main(["export", str(design.root / "config.yaml")]) == 0
    [folder] = export["code"].values()
    return (design.root / folder).resolve(), *code


def test_unity_beside_a_class_game_data(tmp_path):
    folder, code, component = follow("Unity", tmp_path)
    program = f"{code}System.Console.Write(new Pickup().PriceIn(tables));{ENGINES_IN_CSHARP}{component}"
    assert csharp.compile_for_mono(folder, program).run(cwd=tmp_path) == "33"


def test_godot_sees_the_pack_and_no_source(tmp_path):
    folder, code = follow("Godot", tmp_path)
    [ignored] = re.findall(r"`(\S+)/\.gdignore`", section("Godot"))
    seen = {file.suffix for file in tmp_path.rglob("*") if not file.is_relative_to(tmp_path / ignored)}
    assert {".pack", ".cs"} <= seen and ".csv" not in seen
    assert csharp.compile_program(folder, code + ENGINES_IN_CSHARP, as_one=True).run(cwd=tmp_path) == "3"


def test_unreal(tmp_path):
    folder, code = follow("Unreal", tmp_path)
    use = 'std::cout << Tables->items().find("axe")->unimplemented_();'
    program = cpp.compile_program(folder, f"{UNREAL}int main() {{\n{code}{use}}}", options=[])
    assert program.run(cwd=tmp_path) == "1"


def test_the_web_with_the_settings_of_vite(tmp_path):
    folder, code = follow("The web", tmp_path)
    (folder.parent / "main.ts").write_text(code + 'console.log(tables.items.get("axe")?.price);')
    (tmp_path / "tsconfig.json").write_text(json.dumps({"compilerOptions": VITE, "include": ["src"]}))
    (tmp_path / "package.json").write_text('{"type": "module"}')
    toolchains.tsc().run(cwd=tmp_path)
    script = """
        import { readFileSync } from "node:fs";
        globalThis.fetch = async (path) => new Response(readFileSync(`public${path}`));
        await import("./src/main.js");
    """
    assert toolchains.node().run("--input-type=module", cwd=tmp_path, input=script).strip() == "3"

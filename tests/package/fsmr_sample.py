"""A package that extends fsmr through its public names alone. tests/test_packages.py installs it."""

import fsmr


def load(file):
    pairs = {}
    for line, text in enumerate(file.text().splitlines(), 1):
        if "=" not in text:
            raise fsmr.LoadError("write name=value", line, 1)
        pairs.update([text.split("=")])
    return pairs


def write_table(table, path):
    with open(path, "w", encoding="utf-8") as file:
        file.writelines(f"{key} = {value}\n" for key, value in table.rows())


def generate(reader, namespace):
    lines = []
    for struct in reader.structs:
        lines.append(f"---@class {namespace}.{struct.identifier}")
        lines += [f"---@field {field.identifier} {field.shape.kind.name.lower()}" for field in struct.fields]
    return {"tables.lua": "\n".join(lines) + "\n"}


PAIRS = fsmr.Format("pairs", __name__)
TXT = fsmr.ExportFormat(write_table=write_table)
STUBS = fsmr.Language(fsmr.Naming("Lua", fields=fsmr.NameRule(str.lower, reserved={"end"})), generate)

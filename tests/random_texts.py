"""Records as YAML, JSON, JSON5, JSON lines and TOML, by authors with random habits.

None of this is fsmr's own spelling, which it is there to test.
"""

import json
import re

ENDINGS = {
    "yaml": "yaml",
    "yaml-docs": "docs",
    "json": "json",
    "json5": "json5",
    "jsonl": "jsonl",
    "toml": "toml",
}


class Author:
    def __init__(self, chance, loader):
        self.loader, pick = loader, chance.choice
        self._newline, self._has_last_newline = pick(["\n", "\r\n"]), chance.random() < 0.8
        self.encoding = pick(["utf-8", "utf-8", "utf-8-sig", "utf-16"])
        self._indent, self._list_indent = " " * pick([2, 4]), pick(["", "  "])
        self._quote, self._quotes_all = pick("'\""), chance.random() < 0.3
        self._block_depth, self._gap = pick([0, 1, 2, 9]), pick(["", "\n"])
        self._has_trailing_commas = loader == "json5" and chance.random() < 0.5
        self._is_dotted = chance.random() < 0.5

    def file(self, data):
        """Of one record or a list of them, which in TOML holds only one."""
        records = data if isinstance(data, list) else [data]
        if self.loader == "jsonl":
            text = "\n".join(map(self.record, records))
        elif self.loader == "yaml-docs":
            text = "\n---\n".join(map(self.record, records))
        elif isinstance(data, dict):
            text = self.record(data)
        elif self.loader == "yaml":
            text = f"\n{self._gap}".join(self.record(each, is_item=True) for each in data)
        else:
            items = ",\n".join(self.record(each, is_item=True) for each in data)
            text = f"[\n{items}{',' * self._has_trailing_commas}\n]"
        comment = {"json": "", "jsonl": "", "json5": "// A remark\n"}.get(self.loader, "# A remark\n")
        return (
            (comment + text + "\n" * self._has_last_newline)
            .replace("\n", self._newline)
            .encode(self.encoding)
        )

    def record(self, record, is_item=False):
        """Its text in the file, with line feeds."""
        if self.loader == "toml":
            return "\n".join(self._toml(record))
        if self.loader.startswith("yaml"):
            lines = self._yaml(record, 0)
            lines[0] += "  # its key"
            return "\n".join(_item(lines) if is_item else lines)
        lines = self._json(record, 9 if self.loader == "jsonl" else 0)
        return "\n".join(self._indent * is_item + line for line in lines)

    def _scalar(self, value):
        if not isinstance(value, str):
            return json.dumps(value)
        if self.loader.startswith("yaml") and not self._quotes_all and _is_word(value):
            return value
        if self._quote == "'" and "\n" not in value and self.loader not in ("json", "jsonl"):
            return f"'{value}'"
        return json.dumps(value, ensure_ascii=False)

    def _key(self, key):
        return json.dumps(key) if self.loader in ("json", "jsonl") else key

    def _inline(self, value):
        if isinstance(value, list):
            return "[" + ", ".join(map(self._inline, value)) + "]"
        if not isinstance(value, dict):
            return self._scalar(value)
        sign = " = " if self.loader == "toml" else ": "
        return (
            "{" + ", ".join(self._key(key) + sign + self._inline(each) for key, each in value.items()) + "}"
        )

    def _is_inline(self, value, depth):
        return not value or not isinstance(value, list | dict) or depth >= self._block_depth

    def _yaml(self, value, depth):
        if self._is_inline(value, depth):
            return [self._inline(value)]
        if isinstance(value, list):
            return [line for each in value for line in _item(self._yaml(each, depth + 1))]
        lines = []
        for key, each in value.items():
            if isinstance(each, str) and "\n" in each:
                lines += [f"{key}: |-", *(self._indent + line for line in each.split("\n"))]
            elif self._is_inline(each, depth + 1):
                lines.append(f"{key}: {self._inline(each)}")
            else:
                indent = self._list_indent if isinstance(each, list) else self._indent
                lines += [f"{key}:", *(indent + line for line in self._yaml(each, depth + 1))]
        return lines

    def _json(self, value, depth):
        if self._is_inline(value, depth):
            return [self._inline(value)]
        is_list, lines = isinstance(value, list), []
        for key, each in enumerate(value) if is_list else value.items():
            some = self._json(each, depth + 1)
            some[0] = some[0] if is_list else f"{self._key(key)}: {some[0]}"
            lines += [self._indent + line for line in [*some[:-1], some[-1] + ","]]
        lines[-1] = lines[-1] if self._has_trailing_commas else lines[-1][:-1]
        return ["[", *lines, "]"] if is_list else ["{", *lines, "}"]

    def _toml(self, record):
        lines, sections = [], []
        for key, value in record.items():
            is_list = isinstance(value, list)
            if self._is_inline(value, 1) or (is_list and not isinstance(value[0], dict)):
                lines.append(f"{key} = {self._inline(value)}")
            elif self._is_dotted and not is_list:
                lines += (f"{key}.{name} = {self._inline(each)}" for name, each in value.items())
            else:
                for table in value if is_list else [value]:
                    sections.append(self._gap + (f"[[{key}]]" if is_list else f"[{key}]"))
                    sections += (f"{name} = {self._inline(each)}" for name, each in table.items())
        return [*(f"{line}  # its key" for line in lines[:1]), *lines[1:], *sections]


def _item(lines):
    return [f"- {lines[0]}", *(f"  {line}" for line in lines[1:])]


def _is_word(text):
    return text != "true" and re.fullmatch(r"[^\W\d][\w ]*|\d{4}-\d\d-\d\d|=1\+1", text)

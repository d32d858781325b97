"""The proof that lets mappers share data must never pass one that could change it."""

import pytest

from fsmr.worker.readonly import is_read_only

HELPERS = """
import json, math, operator, re, types
PATTERN, LIMITS = re.compile("a"), {"hp": (1, 2)}
def reads(data): return [item for item in data.get("x", ()) if item]
def writes(data): data["x"] = 1
TABLE = {"f": writes}
module = types.ModuleType("module"); module.reads, module.get = reads, writes
def wrap(function): return lambda data: function(data)
wrapped = wrap(writes)
class Tool:
    def get(self, data): data.clear()
tool = Tool()
def by_default(data, step=writes): step(data)
"""


def proves(body):
    namespace = {}
    exec(f"{HELPERS}\ndef mapper(file):\n    data = file.data\n    {body}", namespace)
    return is_read_only(namespace["mapper"])


@pytest.mark.parametrize(
    "body",
    [
        "yield file.path.split('/')[-1], {**data, 'n': len(reads(data)) + 1}",
        "yield from ((key, math.sqrt(value)) for key, value in sorted(data.items()))",
        "yield PATTERN.findall(file.inherited['a']), [LIMITS['hp'], module.reads(data)]",
    ],
)
def test_readers_pass(body):
    assert proves(body)


@pytest.mark.parametrize(
    "body",
    [
        *("data['x'] = 1", "del data['x']", "data[:] = []", "data += [1]", "data |= {}", "data *= 2"),
        *(
            "data.pop()",
            "data.setdefault(1)",
            "data.sort()",
            "data.__setitem__(1, 2)",
            "list.append(data, 1)",
        ),
        *("writes(data)", "TABLE['f'](data)", "module.get(data)", "wrapped(data)", "tool.get(data)"),
        *("by_default(data)", "(lambda: data.clear())()", "[each.clear() for each in data]"),
        *("getattr(data, 'pop')()", "operator.setitem(data, 1, 2)", "import heapq", "eval('data.pop()')"),
        *("other = module; other.get(data)", "global kept; kept = data", "unknown(data)"),
    ],
)
def test_anything_that_might_write_fails(body):
    assert not proves(body)

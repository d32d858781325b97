"""The layout that docs/architecture.md describes, and traps in the source that no linter sees."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

PACKAGE = Path(__file__).parent.parent / "fsmr"
SOURCES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__"): ast.parse(
        path.read_bytes()
    )
    for path in PACKAGE.rglob("*.py")
    if {"runtime", "starter"}.isdisjoint(path.relative_to(PACKAGE).parent.parts)
}
LAYERS = [
    "__init__ __main__ cli api testing plugins",
    "web lsp",
    "workspace",
    "engine.watch export opening",
    "codegen",
    "export.pack engine",
    "engine.executors",
    "worker",
    "state tasks wire",
    "sources",
    "plan config types translations formats.bilingual.po formats.sheets.untyped",
    "sources.installed",
    "store formats",
    "sources.disk",
]
DEPTHS = {name: depth for depth, layer in enumerate(LAYERS) for name in layer.split()}


def depth_of(module):
    parts = module.split(".")
    names = [".".join(parts[:count]) for count in (3, 2, 1)]
    return next((DEPTHS[name] for name in names if name in DEPTHS), len(LAYERS))


def imported_by(tree):
    """Those inside functions and under TYPE_CHECKING too."""
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] == "fsmr":
            package = node.module.partition(".")[2]
            for name in node.names:
                module = f"{package}.{name.name}".lstrip(".")
                yield module if module in SOURCES else package or "__init__"


IMPORTS = {(module, other) for module, tree in SOURCES.items() for other in imported_by(tree)}


def test_imports_point_down():
    assert IMPORTS
    assert {(module, other) for module, other in IMPORTS if depth_of(other) < depth_of(module)} == set()


def test_no_modules_import_each_other_even_through_others():
    sorter = TopologicalSorter()
    for module, other in IMPORTS:
        sorter.add(module, other)
    assert set(sorter.static_order()) <= SOURCES.keys()  # a CycleError names the modules


def test_no_module_sets_a_name_twice():
    """The later value would silently count for both, and neither ruff nor mypy says so."""
    for module, tree in SOURCES.items():
        targets = [target for node in tree.body if isinstance(node, ast.Assign) for target in node.targets]
        nodes = (node for target in targets for node in ast.walk(target) if isinstance(node, ast.Name))
        names = [node.id for node in nodes if isinstance(node.ctx, ast.Store)]
        assert len(names) == len(set(names)), module


def strings_in(tree):
    """An f-string is one string, with an x for each value."""
    for node in ast.iter_child_nodes(tree):
        if isinstance(node, ast.JoinedStr):
            yield "".join(piece.value if isinstance(piece, ast.Constant) else "x" for piece in node.values)
        elif isinstance(node, ast.Constant) and isinstance(text := node.value, str | bytes):
            yield text if isinstance(text, str) else text.decode("latin-1")
        else:
            yield from strings_in(node)


def possessive_groups(pattern):
    """Each group that is repeated with `*+`, `++`, `?+` or `{m,n}+`."""
    starts = []
    for token in re.finditer(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|(\()|(\))((?:[*+?]|\{[\d,]+\})\+)?", pattern):
        if token[1]:
            starts.append(token.start())
        elif token[2]:
            start = starts.pop() if starts else 0
            if token[3]:
                yield pattern[start : token.end()]


def test_a_group_that_is_repeated_possessively_is_atomic():
    """Before Python 3.11.5, as in Debian 12, `(?:ab?c)*+` matches "a", and `(?>ab?c)*+` rightly does not."""
    texts = [text for tree in SOURCES.values() for text in strings_in(tree)]
    groups = [group for text in texts for group in possessive_groups(text)]
    assert groups
    assert [group for group in groups if not group.startswith("(?>")] == []

"""A typed project of two linked tables, with a pack export."""

from copy import deepcopy
from pathlib import Path
from random import Random
from typing import Any

import yaml

from benchmarks.data.sheets import write_rows

TYPES: dict[str, Any] = {
    "Monster": {"fields": {"id": "int32", "name": "str", "weight": "float32", "armor": "int32?"}},
    "Spawn": {"fields": {"id": "int32", "monster": "ref<monsters>", "zone": "int32", "level": "int32"}},
}
STAGE = {"type": "int32", "compute": "parent.stage + 1 if parent else 1"}
MONSTER_CHECKS = [
    {"acyclic": "parent"},
    {"group_by": ["armor"], "assert": "sum(r.weight for r in rows) >= 0"},
]


def write_bestiary(folder: Path, scale: float, has_rules: bool = False) -> None:
    random, monsters = Random(1), range(max(10, round(2000 * scale)))
    tables: dict[str, list[tuple[Any, ...]]] = {
        "monsters": [(n, f"Monster {n}", random.randrange(999) / 4, n % 7 or None) for n in monsters],
        "spawns": [
            (2 * n + random.randrange(2), random.choice(monsters), n // 50, random.randint(1, 99))
            for n in range(50 * len(monsters))
        ],
    }
    jobs: dict[str, Any] = {}
    types = deepcopy(TYPES)
    if has_rules:
        types["Monster"]["fields"]["parent"] = "ref<monsters>?"
        tables["monsters"] = [(*row, row[0] - 1 if row[0] % 3 else None) for row in tables["monsters"]]
    for (name, rows), type_ in zip(tables.items(), TYPES, strict=True):
        write_rows(folder / "data" / f"{name}.csv", [types[type_]["fields"], *rows])
        jobs[name] = {"files": f"{name}.*", "map": "records", "params": {"key": "id"}, "type": type_}
    if has_rules:
        types["Monster"]["fields"]["stage"] = STAGE
        types["Spawn"]["checks"], jobs["monsters"]["checks"] = ["zone + level > 0"], MONSTER_CHECKS
    exports = {"game": {"format": "pack", "path": "dist/game.pack"}}
    config = {"source": "data", "types": types, "jobs": jobs, "exports": exports}
    (folder / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))

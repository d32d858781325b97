"""A typed project of two linked tables, with a pack export."""

import csv
from pathlib import Path
from random import Random

import yaml

TYPES = {
    "Monster": {"fields": {"id": "int32", "name": "str", "weight": "float32", "armor": "int32?"}},
    "Spawn": {"fields": {"id": "int32", "monster": "ref<monsters>", "zone": "int32", "level": "int32"}},
}


def write_bestiary(folder: Path, scale: float) -> None:
    random, monsters = Random(1), range(max(10, round(2000 * scale)))
    tables = {
        "monsters": [(n, f"Monster {n}", random.randrange(999) / 4, n % 7 or None) for n in monsters],
        "spawns": [
            (2 * n + random.randrange(2), random.choice(monsters), n // 50, random.randint(1, 99))
            for n in range(50 * len(monsters))
        ],
    }
    (folder / "data").mkdir(parents=True)
    jobs = {}
    for (name, rows), type_ in zip(tables.items(), TYPES, strict=True):
        with open(folder / "data" / f"{name}.csv", "w", newline="") as file:
            csv.writer(file).writerows([TYPES[type_]["fields"], *rows])
        jobs[name] = {"files": f"{name}.*", "map": "records", "params": {"key": "id"}, "type": type_}
    exports = {"game": {"format": "pack", "path": "dist/game.pack"}}
    config = {"source": "data", "types": TYPES, "jobs": jobs, "exports": exports}
    (folder / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))

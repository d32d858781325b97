"""fsmr's configs for the universe and the prose, less their source."""

from pathlib import Path
from typing import Any


def system_job(name: str, **options: Any) -> dict[str, Any]:
    return {name: {"files": "**/solarsystem.yaml", "map": f"universe:{name}", **options}}


def config(jobs: dict[str, Any]) -> dict[str, Any]:
    return {"directory_files": ["**/region.yaml", "**/constellation.yaml"], "jobs": jobs}


CELESTIALS = config(system_job("celestials"))
UNIVERSE = config(
    {"regions": {"files": "**/region.yaml", "map": "universe:regions"}}
    | system_job("systems")
    | system_job("system_contents")
    | system_job("celestials")
    | system_job("stations")
    | system_job("stargates")
    | system_job("type_counts", reduce="sum")
    | system_job("region_systems", reduce="list")
)
LINKED = config(
    UNIVERSE["jobs"]
    | system_job("systems", refs={"region": "regions"})
    | system_job("stations", refs={"orbits": "celestials"})
    | system_job("stargates", refs={"destination": "stargates"})
    | {"jumps": {"from": "stargates", "map": "universe:jumps", "reduce": "set"}}
)


def prose_records(source: Path) -> dict[str, Any]:
    """A row for each file, with no plugin."""
    job = {"files": "**/*.yml", "exclude": "**/_*.yml", "map": "records", "reduce": "last"}
    has_keys = "\n_key: " in next(source.rglob("[!_]*.yml")).read_text(encoding="utf-8")
    return {"jobs": {"records": job | {"params": {"key": "_key" if has_keys else "@file"}}}}

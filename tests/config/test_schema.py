"""The schema for editors says what the config reader does."""

import json
from pathlib import Path

import jsonschema_rs
import pytest
import yaml

import fsmr
from fsmr import formats
from fsmr.config import jobs, model, read, rules
from fsmr.config.exports import EXPORT_KEYS
from fsmr.config.model import EXPORT_FORMATS
from fsmr.formats.sheets.options import COLUMN_TYPES
from fsmr.plan.mappers import MAPPERS
from fsmr.plan.reducers import REDUCERS

ROOT = Path(__file__).parents[2]
SCHEMA = json.loads((ROOT / "fsmr/config/schema.json").read_text())
EXAMPLES = [path for path in sorted(ROOT.glob("examples/*/*.yaml")) if path.name != "types.yaml"]
CONFIGS = [*EXAMPLES, ROOT / "fsmr/starter/config.yaml"]


def test_the_schema_has_the_config_readers_keys_and_names():
    parts = SCHEMA["$defs"]
    job, export = parts["job"]["properties"], parts["export"]["properties"]
    options = parts["loaderWithOptions"]["properties"]
    assert set(SCHEMA["properties"]) == set(read.TOP_KEYS)
    assert set(job) == set(jobs.JOB_KEYS)
    assert set(parts["check"]["properties"]) == set(rules.CHECK_KEYS)
    assert set(export) == set(EXPORT_KEYS)
    assert set(options) == {"use", "type"}.union(*(each.options for each in formats.FORMATS.values()))
    assert set(job["map"]["anyOf"][0]["enum"]) == {name for name, each in MAPPERS.items() if each.is_builtin}
    assert set(job["reduce"]["anyOf"][0]["enum"]) == set(REDUCERS)
    assert set(export["format"]["anyOf"][0]["enum"]) == set(EXPORT_FORMATS.built_in)
    assert set(parts["loaderName"]["anyOf"][0]["enum"]) == set(formats.NAMES)
    assert set(options["columns"]["additionalProperties"]["enum"]) == set(COLUMN_TYPES)


@pytest.mark.parametrize("path", CONFIGS, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_the_schema_and_the_reader_accept_every_example(path):
    config = yaml.safe_load(path.read_text())
    jsonschema_rs.validate(SCHEMA, config)
    assert list(read.read_config(str(path), model.Overrides()).jobs) == list(config["jobs"])


@pytest.mark.parametrize(
    "change",
    [
        {"fiels": "*"},
        {"map": "recrods"},
        {"map": {"command": []}},
        {"from": "other"},
        {"split": "big"},
        {"timeout": 0},
        {"checks": [{"unique": "id", "acyclic": "id"}]},
        {"loader": {"use": "csv", "columns": {"id": "integer"}}},
        {"refs": {"id": {"table": "other", "level": "note"}}},
    ],
    ids=str,
)
def test_the_schema_and_the_reader_refuse_the_same_mistakes(change):
    good = {"files": "*", "map": "entries"}
    config = {"source": "data", "jobs": {"other": good, "changed": good | change}}
    assert not jsonschema_rs.is_valid(SCHEMA, config)
    with pytest.raises(fsmr.ConfigError):
        read.read_config(config, model.Overrides())

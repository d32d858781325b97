"""Sums up all of the config that can change a job's rows or diagnostics, part by part.

Each part has the name that people know it by, so a job that runs again can say which one changed.
"""

from fsmr import wire
from fsmr.config.hidden_jobs import SCHEMAS_JOB
from fsmr.config.model import Config, Job
from fsmr.config.moving import moved_job, stored_config
from fsmr.sources.dependencies import digest_of

Fingerprint = dict[str, bytes]

_KEYS = {"tables": "from"}
_TYPE, _TYPES = "the type ", "its types"
_PARAMS = "the order of params"


def fingerprints(jobs: dict[str, Job], config: Config) -> dict[str, Fingerprint]:
    stored, relative = stored_config(config), config.root.relative
    return {name: _fingerprint(moved_job(job, relative), stored) for name, job in jobs.items()}


def differences(old: Fingerprint, new: Fingerprint) -> list[str]:
    """The names of the parts that changed, less those that only follow from others."""
    changed = [name for name in old | new if old.get(name) != new.get(name)]
    causes = [
        name
        for name in changed
        if name not in (_TYPES, _PARAMS) and (not name.startswith(_TYPE) or (name in old and name in new))
    ]
    return causes or changed


def _fingerprint(job: Job, config: Config) -> Fingerprint:
    parts: dict[str, object] = {_KEYS.get(field, field): value for field, value in job._asdict().items()}
    del parts["params"], parts["declarations"]
    parts["depends"] = job.depends, parts.pop("variables")
    parts[_PARAMS] = list(job.params)
    parts |= {f"params.{name}": [value] for name, value in job.params.items()}
    parts |= {_TYPE + name: digest for name, digest in job.declarations.items()}
    parts[_TYPES] = parts.pop("reads_as"), parts.pop("type_digest"), job.loader and job.loader.typed
    parts["loader"] = job.loader and job.loader._replace(typed=b"")
    parts["plugin_path"] = config.plugin_path
    if job.files:
        parts |= {"source": config.sources, "loaders": config.loaders, "schemas": config.schemas}
        parts["exclude"] = job.exclude, config.exclude
        parts["directory_files"] = job.directory_files, config.directory_files
    if job.name == SCHEMAS_JOB:  # jobs decide which files it sees, and how they are loaded
        parts["jobs"] = [
            (each.files, each.exclude, each.directory_files, each.loader) for each in config.jobs.values()
        ]
    # Most parts of most jobs are None or False, and the state is written at every commit.
    return {name: digest_of(wire.encode(part)) for name, part in parts.items() if part not in (None, False)}

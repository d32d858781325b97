"""Changes every path in a config: to store it without its place on disk, or to use it on a cluster."""

import os
from collections.abc import Callable

from fsmr.config.model import Config, Job, Source

Move = Callable[[str], str]


def moved_config(config: Config, move: Move) -> Config:
    exports = {
        name: export._replace(
            path=move(export.path), code={language: move(path) for language, path in export.code.items()}
        )
        for name, export in config.exports.items()
    }
    return config._replace(
        folder=move(config.folder),
        sources=[Source(source.name, move(source.root)) for source in config.sources],
        output=move(config.output),
        plugin_path=[move(path) for path in config.plugin_path],
        schemas={pattern: move(path) for pattern, path in config.schemas.items()},
        jobs={name: moved_job(job, move) for name, job in config.jobs.items()},
        exports=exports,
        types=config.types._replace(files={move(path): each for path, each in config.types.files.items()}),
        assets={name: move(folder) for name, folder in config.assets.items()},
    )


def moved_job(job: Job, move: Move) -> Job:
    if not (job.schema or job.depends or job.assets):
        return job
    return job._replace(
        schema=job.schema and move(job.schema),
        depends=job.depends and [move(path) for path in job.depends],
        assets=job.assets and [move(folder) for folder in job.assets],
    )


def stored_config(config: Config) -> Config:
    """With paths relative to its folder. A source that is named by its absolute path loses that name."""
    stored = moved_config(config, config.root.relative)
    sources = [Source("" if os.path.isabs(name) else name, root) for name, root in stored.sources]
    return stored._replace(sources=sources)


def restored_config(stored: Config, move: Move) -> Config:
    config = moved_config(stored, move)
    return config._replace(sources=[Source(name or root, root) for name, root in config.sources])

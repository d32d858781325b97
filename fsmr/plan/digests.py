"""Gives each job the digests by which a change of its types is noticed."""

import msgpack
import xxhash

from fsmr.config.model import Config, Job, Loader
from fsmr.plan.checks import check_of
from fsmr.plan.mappers import COMPUTE
from fsmr.store.environment import BOOKKEEPING
from fsmr.types.digests import described, digest_of_types
from fsmr.types.file_schema import schema_of_job, schema_of_loader
from fsmr.types.model import TypeSystem
from fsmr.types.syntax import parse_type


def with_digests(config: Config, system: TypeSystem, jobs: list[Job]) -> dict[str, Job]:
    shared = [with_type(system, loader).typed for loader in config.loaders.values()]
    return {job.name: _with_digests(config, system, job, b"".join(shared)) for job in jobs}


def with_type(system: TypeSystem, loader: Loader) -> Loader:
    if "type" not in loader.options:
        return loader
    return loader._replace(typed=schema_of_loader(system, loader.options["type"]).digest)


def _with_digests(config: Config, system: TypeSystem, job: Job, of_loaders: bytes) -> Job:
    """Groups decide only what is exported, so they are left out of the job's fingerprint."""
    owner = job.shown_name or ""
    if job.table.startswith(BOOKKEEPING):  # its rows are not yet computed
        system = system.written
    schema = schema_of_job(system, config.jobs[owner]) if job.files and owner else None
    digest = of_loaders if job.files and not schema else b""
    loaders = [job.loader, *(config.loaders.values() if digest else ())]
    types = [parse_type(each.options["type"]) for each in loaders if each and "type" in each.options]
    check = check_of(job)
    if (table := system.tables.get(owner)) and (not check or check.depends_on_type):
        held = [*table.key, table.value]
        if job.mapper is COMPUTE:  # an enum's order, for one, may change a result and no row that it reads
            from fsmr.types.formulas import formulas_of

            read = {name for name, _ in formulas_of(system).reads(owner)}
            held += [system.tables[name].value for name in sorted(read)]
        types += held
        # A job that takes rows may pass on their computed fields, but none that the type has since lost.
        structs = system.reachable_structs(held) if config.jobs[owner].needs else ()
        dropped = [each.computed for each in structs if each.computed]
        digest += digest_of_types(system, held, [table.single, table.key_fields, *dropped])
    return job._replace(
        loader=job.loader and with_type(system, job.loader),
        reads_as=schema.digest if schema else b"",
        type_digest=job.type_digest + digest,
        declarations={
            name: xxhash.xxh3_128_digest(msgpack.packb(each))
            for name, each in described(system, types).items()
        },
        groups=None,
    )

"""The kinds of check: which jobs get each, what it needs, and its mapper.

A check is a hidden job that maps a table's rows and makes none, so references may point anywhere without a
cycle. The types are imported only for a project that has some.
"""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import msgpack
import xxhash

from fsmr.config.model import Config, Job, Rule
from fsmr.plan.mappers import TRANSLATIONS
from fsmr.plan.reducers import GROUPS, REPEATS
from fsmr.store.environment import BOOKKEEPING

if TYPE_CHECKING:
    from fsmr.types.model import Struct, Type, TypeSystem

SCHEMAS_JOB = ":schemas"
WHOLE_TABLE = b"\0\0"  # the origin of an input that stands for the table itself, as a row without a key

Needs = dict[str, Any] | None  # fields of the check's job, or None if there is nothing to check


class Subject(NamedTuple):
    """One of the config's jobs, which may need checks."""

    config: Config
    job: Job
    system: "TypeSystem | None"  # None if the job has no type
    structs: "list[Struct]"  # all that its rows can hold
    parts: "list[Type]"  # every type within its rows


class Check(NamedTuple):
    name: str
    mapper: str  # "module:function" below fsmr.worker.checks, which makes the mapper; imported on first use
    needs: Callable[[Subject], Needs] = lambda subject: None
    depends_on_type: bool = True  # it runs again when its table's type changes
    faults_values: bool = False  # each of its errors is about one value, which may be a type's default

    @property
    def map(self) -> str:
        """As its jobs have it. No config can name this."""
        return f"({self.name})"

    def job_name(self, table: str) -> str:
        return f"{table}:{self.name}"


def _schema(subject: Subject) -> Needs:
    return {"schema": subject.job.schema} if subject.job.schema else None


def _references(subject: Subject) -> Needs:
    _, job, system, _, parts = subject
    targets, languages = {ref.table for ref in job.refs}, []
    if system:
        from fsmr.types.model import RefTo, TextIn

        parts = [*parts, *system.tables[job.name].key]
        strings = sorted({part.table for part in parts if isinstance(part, TextIn)})
        refs = [part for part in parts if isinstance(part, RefTo)]
        targets.update(strings, *(ref.tables for ref in refs))
        languages = [system.tables[name].languages[0] for name in strings]
    needs = {"uses": sorted(targets), "refs": job.refs, "type_digest": " ".join(languages).encode()}
    return needs if targets else None


def _assets(subject: Subject) -> Needs:
    if not subject.system:
        return None
    from fsmr.types.model import AssetIn

    roots = sorted({part.root for part in subject.parts if isinstance(part, AssetIn)})
    return {"assets": [subject.config.assets[root] for root in roots]} if roots else None


def _unique(subject: Subject) -> Needs:
    has_any = any(field.unique for struct in subject.structs for field in struct.fields)
    return {"reduce": REPEATS.name} if has_any else None


def _assertions(subject: Subject) -> Needs:
    _, job, system, structs, _ = subject
    if not system:
        return None
    from fsmr.types.model import Named

    owners = {each.name: each for struct in structs for each in system.lineage(struct.name)}
    rules = [(rule, system.tables[job.name].value) for rule in job.checks if rule.is_about_row]
    rules += [(rule, Named(name)) for name, struct in owners.items() for rule in struct.checks]
    # Which struct has which check is no part of a type's digest.
    bearers = msgpack.packb([[name, each.base, len(each.checks)] for name, each in owners.items()])
    return _of_rules(system, rules, bearers) if rules else None


def _of_rules(system: "TypeSystem", rules: "list[tuple[Rule, Type]]", more: bytes = b"") -> dict[str, Any]:
    from fsmr.types.digests import digest_of_types
    from fsmr.types.rules import typed_rule

    uses = sorted({table for rule, type in rules for table in typed_rule(system, rule, type).tables})
    digest = digest_of_types(system, [system.tables[name].value for name in uses], more)
    return {"checks": [rule for rule, _ in rules], "uses": uses, "type_digest": digest}


def _job_of_rule(subject: Subject, rule: Rule) -> Job:
    """It is named by what it says, so that it need not run again when others come or go."""
    _, job, system, _, _ = subject
    check = PLUGIN if rule.use else GROUPING
    name = f"{check.job_name(job.name)} {xxhash.xxh3_64_hexdigest(msgpack.packb(rule))}"
    made = Job(name, check.map, tables=[job.name], checks=[rule], part_of=job.name, is_check=True)
    if rule.use:
        return made._replace(
            tables=list(dict.fromkeys([job.name, *rule.uses])),
            depends=job.depends,
            variables=job.variables,
            timeout=job.timeout,
        )
    made = made._replace(reduce=(REPEATS if rule.unique else GROUPS).name)
    return made._replace(**_of_rules(system, [(rule, system.tables[job.name].value)])) if system else made


def notes_of(name: str) -> str:
    """The hidden table of a string table's notes and greatest lengths, under (the param's name, key)."""
    return f"{BOOKKEEPING}.notes.{name}"


def _translations(subject: Subject) -> Needs:
    job = subject.job
    params = job.params if job.mapper is TRANSLATIONS else {}
    uses = [notes_of(job.name)] * ("max_length" in params)
    return {"languages": job.languages, "params": params, "uses": uses} if job.languages else None


REFERENCES = Check("references", "references:of_table", _references, faults_values=True)
# Each rule about several rows has a job of one of these.
GROUPING = Check("groups", "groups:Grouping")
PLUGIN = Check("plugin", "plugins:PluginCheck", depends_on_type=False)
# A project has one job of this, for the files of all jobs.
_FILE_SCHEMAS = Check("file schemas", "schemas:of_files")
CHECKS = {
    each.map: each
    for each in (
        _FILE_SCHEMAS,
        Check("schema", "schemas:of_rows", _schema, depends_on_type=False),
        REFERENCES,
        Check("assets", "assets:Assets", _assets, faults_values=True),
        Check("unique", "groups:Grouping", _unique),
        Check("assertions", "rules:Assertions", _assertions),
        GROUPING,
        PLUGIN,
        Check("translations", "translations:Translations", _translations),
    )
}


def check_of(job: Job) -> Check | None:
    """The kind of check that a job is."""
    return CHECKS[str(job.map)] if job.is_check else None


def maps_whole_table(job: Job) -> bool:
    """Whether WHOLE_TABLE is among its inputs. It is the only one of a mapper that takes whole tables."""
    return job.mapper.takes_whole_tables or (
        job.is_check
        and any(rule.assertion and rule.group_by is not None and not rule.group_by for rule in job.checks)
    )


def check_jobs(config: Config, system: "TypeSystem | None") -> Iterator[Job]:
    if config.schemas:
        yield Job(SCHEMAS_JOB, _FILE_SCHEMAS.map, files=list(config.schemas), is_check=True)
    for name, job in config.jobs.items():
        subject = _subject(config, job, system)
        for check in CHECKS.values():
            if (needs := check.needs(subject)) is not None:
                yield Job(
                    check.job_name(name), check.map, tables=[name], part_of=name, is_check=True, **needs
                )
        yield from (_job_of_rule(subject, rule) for rule in job.checks if not rule.is_about_row)


def _subject(config: Config, job: Job, system: "TypeSystem | None") -> Subject:
    if not (system and (table := system.tables.get(job.name))):
        return Subject(config, job, None, [], [])
    from fsmr.types.model import parts_of

    structs = system.reachable_structs([table.value])
    types = [table.value, *(field.type for struct in structs for field in struct.fields)]
    return Subject(config, job, system, structs, [part for type in types for part in parts_of(type)])

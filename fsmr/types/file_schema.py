"""The type and the shape by which a job's files are read."""

from collections.abc import Mapping
from typing import NamedTuple

from fsmr.config.model import Job
from fsmr.plan.mappers import RECORDS, TRANSLATIONS
from fsmr.types.digests import digest_of_types
from fsmr.types.loading import Defaults, Entries, Records, Shape, Texts, Whole
from fsmr.types.model import Field, ListOf, Named, Nullable, Scalar, Struct, Type, TypeSystem, required
from fsmr.types.syntax import parse_type
from fsmr.types.system import extra_fields

_TRANSLATION = "a translation"  # no declared type can have this name


class FileSchema(NamedTuple):
    system: TypeSystem
    type: Type
    shape: Shape
    extra_fields: Mapping[str, Type]

    def for_defaults(self) -> "FileSchema":
        return self._replace(shape=Defaults())

    @property
    def digest(self) -> bytes:
        """Equal for two that read every file alike."""
        types = [self.type, *self.extra_fields.values()]
        return digest_of_types(self.system, types, [repr(self.shape), list(self.extra_fields)])


def schema_of_job(system: TypeSystem, job: Job) -> FileSchema | None:
    """None if a plugin, or a reducer that computes, stands between the files and the rows."""
    system, table = system.written, system.tables.get(job.name)
    if table is None or not job.mapper.reads_files:
        return None
    records = Records(job.params.get("at"))
    if job.mapper is TRANSLATIONS:
        texts = [Field(language, Nullable(Scalar.STR)) for language in job.languages]
        others = {"note": Scalar.STR, "max_length": Scalar.INT32}
        texts += [Field(job.params[name], Nullable(others[name])) for name in others if name in job.params]
        shape = Texts(records.at, str(job.params.get("key")), tuple(job.languages))
        struct = Struct(_TRANSLATION, (Field(shape.key, Scalar.STR), *texts))
        return FileSchema(TypeSystem({_TRANSLATION: struct}, {}), Named(_TRANSLATION), shape, {})
    type = table.value
    if job.reducer.collects and isinstance(listed := required(type), ListOf):
        type = listed.item
    elif not (job.reducer.keeps_shape or job.reducer.adds):
        return None
    if job.single and not system.structs_of(required(type)):
        return FileSchema(system, type, Whole(records.at), {})
    return FileSchema(system, type, records if job.mapper is RECORDS else Entries(table), extra_fields(job))


def schema_of_loader(system: TypeSystem, type: str) -> FileSchema:
    return FileSchema(system.written, parse_type(type), Whole(), {})

"""Reads a sheet's rows as a declared type, whichever way its columns lay that type out."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from fsmr.core.diagnostics import Diagnostic
from fsmr.formats import Document, LoadError
from fsmr.formats.content import RawFile
from fsmr.formats.sheets import records
from fsmr.formats.sheets.options import UNNAMED_KEY
from fsmr.formats.stretches import Chooser
from fsmr.types.model import Type, TypeSystem
from fsmr.types.reading import NO_FIELDS
from fsmr.types.sheets.matching import fits, lay_out


def load(
    system: TypeSystem, record_type: Type, file: RawFile, extra_fields: Mapping[str, Type] = NO_FIELDS
) -> tuple[list[Any], list[Diagnostic]]:
    """The records, without their blank cells and with a marker for each bad one, and those cells' errors.

    Raises LoadError for a fault of a whole sheet.
    """
    errors: list[Diagnostic] = []
    found = blocks(system, record_type, file, extra_fields, errors)
    return [record for block in found for record in block], errors


def blocks(
    system: TypeSystem,
    record_type: Type,
    file: RawFile,
    extra_fields: Mapping[str, Type],
    errors: list[Diagnostic],
    chooser: Chooser | None = None,
) -> Iterator[list[Any]]:
    """What `load` gives, some thousands of records at a time. `errors` is complete after the last."""
    typed = system, record_type, extra_fields
    file = file._replace(options=options_for_type(system, record_type, file.options))
    return records.record_blocks(file, partial(lay_out, *typed), errors, chooser, partial(fits, *typed))


def document(
    system: TypeSystem, record_type: Type, file: RawFile, extra_fields: Mapping[str, Type] = NO_FIELDS
) -> Document:
    """Takes a path in what `load` gave."""
    from fsmr.formats.sheets.document import SheetDocument

    file = file._replace(options=options_for_type(system, record_type, file.options))
    try:
        return SheetDocument(file, partial(lay_out, system, record_type, extra_fields))
    except LoadError:
        return Document(file)


def options_for_type(system: TypeSystem, record_type: Type, options: Mapping[str, Any]) -> Mapping[str, Any]:
    names = {field.name for struct in system.structs_of(record_type) for field in struct.fields}
    return {**options, UNNAMED_KEY: True} if "" in names else options

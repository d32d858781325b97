"""What each kind of mapper declares about itself. Other code asks these objects, and compares no names."""

from typing import NamedTuple


class Mapper(NamedTuple):
    name: str
    is_builtin: bool = False  # a config can name it, and worker/mappers.py has a function of that name
    is_function: bool = False  # "module:function"
    is_command: bool = False
    reads_files: bool = False  # a built-in whose pairs are made of a file's records, which a type can direct
    has_key_fields: bool = False  # its parameter "key" names the fields that make a record's key
    numbers_records: bool = False  # it yields or skips one pair for each record
    keeps_shape: bool = False  # a path into a value that it yields is a path into its input too
    takes_whole_tables: bool = False  # a check that is called once, with all the tables that it needs
    is_users_check: bool = False

    @property
    def is_plugin(self) -> bool:
        return self.is_function or self.is_command

    @property
    def is_hidden(self) -> bool:
        """Whether it is the mapper of a job that fsmr adds."""
        return not (self.is_builtin or self.is_plugin)


RECORDS = Mapper(
    "records", is_builtin=True, reads_files=True, has_key_fields=True, numbers_records=True, keeps_shape=True
)
ENTRIES = Mapper("entries", is_builtin=True, reads_files=True, numbers_records=True, keeps_shape=True)
TRANSLATIONS = Mapper("translations", is_builtin=True, reads_files=True, has_key_fields=True)
INDEX = Mapper("index", is_builtin=True)
EXTENDS = Mapper("(extends)", keeps_shape=True)  # it looks up a row's ancestors, and nothing else
COMPUTE = Mapper("(compute)", keeps_shape=True)  # it adds the computed fields that read other rows
NOTE_PARAMS = ("note", "max_length")  # of `translations`: each names a column that holds no language
NOTES = Mapper("(notes)", reads_files=True, has_key_fields=True)  # what a string table's other columns say
_PLUGIN_CHECK = Mapper("(plugin)", keeps_shape=True, takes_whole_tables=True, is_users_check=True)
_TRANSLATIONS_CHECK = Mapper("(translations)", keeps_shape=True, takes_whole_tables=True)
MAPPERS = {
    each.name: each
    for each in (
        RECORDS,
        ENTRIES,
        TRANSLATIONS,
        INDEX,
        EXTENDS,
        COMPUTE,
        NOTES,
        _PLUGIN_CHECK,
        _TRANSLATIONS_CHECK,
    )
}

_FUNCTION = Mapper("a function", is_function=True)
_COMMAND = Mapper("a command", is_command=True)
_CHECK = Mapper("a check", keeps_shape=True)


def mapper_named(name: str | list[str]) -> Mapper:
    if isinstance(name, list):
        return _COMMAND
    return MAPPERS.get(name) or (_CHECK if name.startswith("(") else _FUNCTION)

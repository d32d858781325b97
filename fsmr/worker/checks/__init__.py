"""The mappers of the checks that plan/checks.py declares."""

from collections.abc import Callable, Iterator, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, runtime_checkable

from fsmr.config.model import Config, Job
from fsmr.plan.checks import Check
from fsmr.sources.routes import Router
from fsmr.store.runs import Entry
from fsmr.tasks import Attribution
from fsmr.worker.plugin.inputs import Lookups

if TYPE_CHECKING:
    from fsmr.types.model import TypeSystem


class Context(NamedTuple):
    """What a check's mapper is made from."""

    config: Config
    job: Job
    router: Router
    system: "TypeSystem | None"
    depend: Callable[..., None]  # makes the whole check depend on something
    find: Callable[[str, tuple[Any, ...]], Callable[..., Any]]  # the plugin that a place in the config names


Output = tuple[list[bytes], list[bytes], list[bytes]]  # a row's encoded keys, packed values and reads
Screened = dict[int, Output | None]


@runtime_checkable
class Screening(Protocol):
    """A mapper that takes rows faster together than one by one, as long as nothing is wrong with them."""

    def screen(self, origins: Sequence[bytes], values: list[bytes], lookups: Lookups) -> Screened:
        """By their numbers, the rows that give anything. It must still be called for those with None."""


class Judging(Protocol):
    """A mapper that is its job's reducer too."""

    def reduce(self, entries: Iterator[Entry], lookups: Lookups) -> Iterator[tuple[Attribution, bool]]:
        """What is wrong with one key's entries, and whether each is only a warning."""


def check_mapper(check: Check, context: Context) -> Callable[[Any], Any]:
    """Raises Failure."""
    module, _, name = check.mapper.partition(":")
    mapper: Callable[[Any], Any] = getattr(import_module(f"{__name__}.{module}"), name)(context)
    return mapper

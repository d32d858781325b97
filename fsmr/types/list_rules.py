"""What types say of the lists that `!append` and `!remove` edit: their defaults, and when items are equal."""

from typing import Any

from fsmr.config.model import Job
from fsmr.core.list_edits import UNTYPED, ListRules
from fsmr.types.completing import Completers
from fsmr.types.model import Child, Flags, Nullable, TypeSystem, element_of, required


class TypedListRules(ListRules):
    def __init__(self, system: TypeSystem, completers: Completers, place: Child) -> None:
        self._system, self._completers, self._place = system, completers, place

    def child(self, step: Any, holder: Any) -> ListRules:
        found = self._system.child(self._place.type, step, holder)
        return TypedListRules(self._system, self._completers, found) if found else UNTYPED

    def default(self, is_null: bool) -> list[Any]:
        type, field, _ = self._place
        if field is None or not isinstance(field.default, list) or (is_null and isinstance(type, Nullable)):
            return []
        return field.default

    def finished(self, item: Any) -> Any:
        element = element_of(self._place.type)
        return self._completers.of(element)(item, []) if element else item

    def order(self, items: list[Any]) -> list[int]:
        """Flags are held once each, in their declared order."""
        if isinstance(flags := self._system.declared(required(self._place.type)), Flags):
            names = [each.name for each in flags.members]
            others = [index for index, item in enumerate(items) if item not in names]
            return [items.index(name) for name in names if name in items] + others
        return super().order(items)


def list_rules(system: TypeSystem, job: Job, of_record: bool = False) -> ListRules:
    """Those at the top of a job's rows, or of the records that its reducer may make a list of."""
    if (table := system.tables.get(job.shown_name or "")) is None:
        return UNTYPED
    rules = TypedListRules(
        system.written, Completers(system.written, drops_computed=True), Child(table.value)
    )
    return rules.child(0, []) if of_record and job.reducer.collects else rules

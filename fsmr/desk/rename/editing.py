"""Finds the edits that rename some spots of one file. The file's own loader is the judge of each."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from fsmr.desk.files import SourceFile
from fsmr.desk.model import Path, Place
from fsmr.desk.rename.guesses import Guesses
from fsmr.desk.rename.name import Name
from fsmr.desk.rename.spots import Obstacle, Spot
from fsmr.desk.rename.text import Edit, FileText
from fsmr.loaders import LoadError

_MAX_FAILURES = 20  # in one file; each costs some readings of it


class _Group(NamedTuple):
    """The spots at one position, such as the items of a list in one cell."""

    offset: int
    place: Place
    spots: set[Spot]


class _OtherChange(Exception):
    pass


class Editing:
    def __init__(self, file: SourceFile, spots: set[Spot], name: Name) -> None:
        self._file, self._wanted, self._name = file, spots, name
        self.edits: set[Edit] = set()
        self.obstacles: list[Obstacle] = []
        self._renamed: set[Spot] = set()
        self._right: dict[str | int, int] = {}  # which guess was right, by the likeness of positions
        places: dict[Place, set[Spot]] = defaultdict(set)
        for spot in spots:
            places[file.place(spot.path)].add(spot)
        if any(place.cell or not place.line for place in places):
            why = "fsmr does not edit " + ("workbooks" if file.loader.format.tabular else "this format")
            self.obstacles = [Obstacle(place, why) for place in places]
            return
        self.text = FileText(file.raw)
        self._guesses = Guesses(file, self.text, name)
        groups = [
            _Group(self.text.offset(at.line or 1, at.column or 1), at, some) for at, some in places.items()
        ]
        self._solve(sorted(groups, key=lambda group: group.offset))

    def _solve(self, groups: list[_Group]) -> None:
        """First guesses are nearly always right, so all are tried at once, and then halves of them."""
        groups = [group for group in groups if not group.spots <= self._renamed]  # as through a YAML alias
        if not groups or len(self.obstacles) >= _MAX_FAILURES:
            return
        if len(groups) > 1:
            edits = [edit for group in groups for edit in self._first_guess(group)]
            if not self._accept(edits, {spot for group in groups for spot in group.spots}):
                self._solve(groups[: len(groups) // 2])
                self._solve(groups[len(groups) // 2 :])
            return
        [(offset, place, spots)] = groups
        for number, edits in enumerate(self._guesses.at(offset, spots)):
            if self._accept(edits, spots):
                self._right[self._guesses.likeness(offset)] = number
                return
        self.obstacles.append(Obstacle(place, "the new name cannot be written here without changing more"))

    def _first_guess(self, group: _Group) -> list[Edit]:
        number = self._right.get(self._guesses.likeness(group.offset), 0)
        return next(islice(self._guesses.at(group.offset, group.spots), number, None), [])

    def _accept(self, edits: list[Edit], spots: set[Spot]) -> bool:
        try:
            data = self._file.load(self.text.edited(self.edits.union(edits)))
            renamed = set(self._differences(self._file.data, data, ()))
        except (LoadError, ValueError, _OtherChange):
            return False
        if is_right := self._renamed | spots <= renamed <= self._wanted:
            self.edits.update(edits)
            self._renamed = renamed
        return is_right

    def _differences(self, before: Any, after: Any, path: Path) -> Iterator[Spot]:
        if before == after:
            return
        if isinstance(before, list | dict) and type(after) is type(before) and len(before) == len(after):
            steps = [range(len(before))] * 2 if isinstance(before, list) else [before, after]
            for step, new_step in zip(*steps, strict=True):
                if step != new_step:
                    self._check(step, new_step)
                    yield Spot((*path, step), is_key=True)
                if before[step] != after[new_step]:
                    yield from self._differences(before[step], after[new_step], (*path, step))
        elif before == before or after == after:  # NaN has not changed
            self._check(before, after)
            yield Spot(path)

    def _check(self, before: Any, after: Any) -> None:
        _, old, new, _ = self._name
        if (before, after, type(after)) not in ((old, new, type(new)), (str(old), str(new), str)):
            raise _OtherChange

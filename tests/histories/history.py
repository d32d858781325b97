"""What every history does: deals its edits, logs them, and mends what they break.

To add a kind of edit, give a history a method under `@edit` or `@fault`. It need not say what follows from
it, or keep the project sound: the oracle reads the files and decides.
"""

import difflib
import inspect
from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

import naive


class Edit(NamedTuple):
    method: Callable
    arguments: tuple = ()
    is_alone: bool = False
    mistake: str | None = None


def edit(weight=2, each=(), is_alone=False):
    """In a round the method is dealt `weight` times; with `each`, so often for each of those arguments.

    One that `is_alone` has a step to itself, since any other edit would hide it if fsmr overlooked it.
    """

    def marked(method):
        method.edits = [Edit(method, arguments, is_alone) for arguments in list(zip(each)) or [()]] * weight
        return method

    return marked


def fault(mistake):
    """The method is meant to cause this kind of `naive.Mistake`."""

    def marked(method):
        method.edits = [Edit(method, mistake=mistake)]
        return method

    return marked


def lines_of(name, content):
    if content and name.endswith(".xlsx"):
        return list(map(str, naive.parsed(name, content)))
    return (content or b"").decode(errors="replace").splitlines()


class History:
    ENOUGH_STEPS = 50  # to meet every kind of edit and outcome

    def __init__(self, root, rng):
        self.root, self.rng = root, rng
        self.log, self.touched, self.dealt = [], [], set()
        self._deck, self._is_at_fault = [], False
        # By file, what it held at the last good step, and before a fault was put into it.
        self._last_good, self._before_faults = {}, {}

    def round(self):
        methods = (method for _, method in inspect.getmembers(type(self), inspect.isfunction))
        return [each for method in methods for each in getattr(method, "edits", ())]

    def step(self, is_broken):
        """A few edits. They are dealt from a shuffled deck, so that none is left out for long."""
        if not is_broken:
            self._last_good, self._before_faults = {}, {}
        elif self.rng.random() < 0.75:
            self.mend()
            is_broken = False
        for number in range(self.rng.choice([1, 1, 2, 3, 4])):
            self._deck = self._deck or self.rng.sample(self.round(), len(self.round()))
            if number and self._deck[-1].is_alone:
                break
            edit = self._deck.pop()
            if edit.mistake and edit in self.dealt and self.rng.random() < 0.5:
                continue  # a long history has fewer faults
            if edit.mistake and edit not in self.dealt and is_broken:
                self.mend()  # or the earlier fault might hide this one
            self.log.append(f"  {edit.method.__name__}")
            self.dealt.add(edit)
            self._is_at_fault = bool(edit.mistake)
            edit.method(self, *edit.arguments)
            self._is_at_fault = False
            if edit.mistake or edit.is_alone:
                break

    def mend(self):
        """Takes back the faults, and leaves the edits made since. If that was not enough, takes back all."""
        self.log.append("  mend")
        for name, content in list((self._before_faults or self._last_good).items()):
            self.write(name, content)

    def sound_content(self, name):
        """Without any fault, so that an edit which starts from it also mends the file."""
        return self._before_faults.get(name, self.content(name))

    def content(self, name):
        return (self.root / name).read_bytes() if (self.root / name).exists() else None

    def write(self, name, content):
        """None deletes the file."""
        path, old = self.root / name, self.content(name)
        new = content.encode() if isinstance(content, str) else content
        self._last_good.setdefault(name, old)
        if self._is_at_fault:
            self._before_faults.setdefault(name, old)
        else:
            self._before_faults.pop(name, None)
        if new is None:
            path.unlink(missing_ok=True)
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(new)
        self.touched.append(str(path))
        self.log.append(f"    {'deleted' if new is None else 'made' if old is None else 'wrote'} {name}")
        changes = difflib.unified_diff(lines_of(name, old), lines_of(name, new or old), n=0, lineterm="")
        self.log += [f"      {line[:160]}" for line in islice(changes, 2, 12)]

    def move(self, old, new):
        """Renames a folder, as one event."""
        old_path, new_path = self.root / old, self.root / new
        if old_path.is_dir() and not new_path.exists() and not new_path.is_relative_to(old_path):
            for path in map("/".join, sorted(naive.paths_below(old_path))):
                for name in (f"{old}/{path}", f"{new}/{path}"):
                    self._last_good.setdefault(name, self.content(name))
            new_path.parent.mkdir(parents=True, exist_ok=True)
            old_path.rename(new_path)
            self.touched += [str(old_path), str(new_path)]
            self.log.append(f"    moved {old} to {new}")

    def some_file(self, pattern, otherwise):
        found = sorted(path.relative_to(self.root).as_posix() for path in self.root.glob(pattern))
        return self.rng.choice(found) if found else otherwise

    def some_of(self, fields, chance):
        return {name: value for name, value in fields.items() if self.rng.random() < chance}

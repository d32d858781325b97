"""CLDR's plural rules for whole numbers, as cases that a reader tries in turn."""

from collections.abc import Iterable, Iterator
from itertools import product
from typing import Any

from fsmr.export.pack.reader import PackError, PluralCase
from fsmr.translations.plurals import plural_rule

Tests = tuple[tuple[int, int, int, int], ...]


def plural_cases(languages: Iterable[str]) -> Iterator[PluralCase]:
    """A number that no case takes has the form `other`."""
    for language in languages:
        for form, condition in plural_rule(language).abstract:
            yield from (PluralCase(language, f".{form}", tests) for tests in _alternatives(condition))


def _alternatives(condition: Any, is_wanted: bool = True) -> list[Tests]:
    """Babel's tree of a condition, as lists of tests of which one list must pass."""
    match condition:
        case "or", (left, right):
            return _alternatives(left) + _alternatives(right)
        case "and", (left, right):
            return [first + second for first, second in product(_alternatives(left), _alternatives(right))]
        case "not", (inner,):
            return _alternatives(inner, is_wanted=False)
        case "relation", (_, operand, (_, ranges)):
            (name, _), modulus = (operand[1][0], operand[1][1][1][0]) if operand[0] == "mod" else (operand, 0)
            bounds = [(low, high) for (_, (low,)), (_, (high,)) in ranges]
            if name not in ("n", "i"):  # the others describe a fraction or an exponent, and so are 0
                return [()] if any(low == 0 for low, _ in bounds) == is_wanted else []
            tests = tuple((modulus, low, high, int(is_wanted)) for low, high in bounds)
            return [(test,) for test in tests] if is_wanted else [tests]
    raise PackError(f"this version of Babel has a plural rule that fsmr cannot read: {condition}")

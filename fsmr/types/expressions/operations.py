"""What compiled expressions call: a spreadsheet's arithmetic, and the guards that keep their work bounded."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any, NamedTuple

from fsmr.core.diagnostics import Diagnostic, Failure
from fsmr.core.markers import INVALID
from fsmr.core.wording import show
from fsmr.types.model import Path

MAX_STEPS = 1_000_000  # for one row or group, beyond one pass of each outermost loop
STEPS_FOR_A_ROW = 100  # that a group has on top of those
MAX_BITS = 1024
CHARACTERS_IN_A_STEP = 10

Follow = Callable[[str, Any], Any]  # a table's row, or None. A key of several parts is a list or a tuple.

_EXACT = Context(prec=1000, rounding=ROUND_HALF_UP)
_FIXED_POINT = re.compile(r"\.(\d+)([fF%])$")


class Reported(Exception):
    """It has met an invalid value, or a reference to a missing row. Either has an error of its own."""

    def __init__(self, tables: Sequence[str] = (), key: Any = None) -> None:
        self.tables, self.key = tables, key


class Site(NamedTuple):
    """A part of an expression that may fail, and the place in the row of the first value that it reads."""

    text: str
    path: Path

    def failure(self, problem: str, hint: str | None = None) -> Failure:
        return Failure(Diagnostic(f"{self.text} {problem}", hint=hint, field=self.path))


class Work:
    """What one evaluation has spent."""

    def __init__(self, rows: int = 0) -> None:
        self.steps, self._limit = 0, MAX_STEPS + STEPS_FOR_A_ROW * rows

    def on(self, value: Any, site: Site, times: int = 1) -> Any:
        if isinstance(value, str | bytes):
            self.steps += len(value) * times // CHARACTERS_IN_A_STEP
        elif isinstance(value, list | tuple | dict | frozenset):
            self.steps += len(value) * times
        if self.steps > self._limit:
            raise site.failure(f"takes more than {self._limit:,} steps", "Do such work in a plugin.")
        return value

    def repeat(self, value: Any, times: int, site: Site) -> Any:
        return self.on(value, site, times) * times if value and times > 0 else value[:0]


def valid(value: Any) -> Any:
    if type(value) is dict and INVALID in value:
        raise Reported
    return value


def present(value: Any, site: Site) -> Any:
    if value is None:
        test = f"{site.text} is None"
        raise site.failure("is None", f"Guard it, as in `{test} or ...` or `... if {test} else ...`.")
    return value


def present_items(values: Iterable[Any], site: Site) -> list[Any]:
    if None in (values := list(values)):
        raise site.failure("is None", "Leave such items out, as in `x for x in ... if x is not None`.")
    return values


def followed(follow: Follow, tables: Sequence[str], key: Any) -> Any:
    for table in tables:
        if (row := follow(table, key)) is not None:
            return valid(row)
    raise Reported(tables, key)


def if_in_variant(row: Any, name: str) -> Any:
    try:
        return valid(row[name])
    except KeyError:
        return None


def item(holder: Any, index: Any, site: Site) -> Any:
    try:
        return valid(holder[index])
    except (LookupError, TypeError):
        test = "`KEY in MAP`" if isinstance(holder, dict) else "`len`"
        problem = f"fails: {show(holder)} has no item {show(index)}"
        raise site.failure(problem, f"Guard it with {test}.") from None


def items(values: Any) -> Any:
    """A set's are sorted, since its own order differs between runs."""
    if type(values) is frozenset:
        return sorted(values, key=order)
    if dict in map(type, values):
        for each in values:
            valid(each)
    return values


def order(value: Any) -> tuple[Any, ...]:
    """Sorts values of any mix of types."""
    if isinstance(value, tuple):
        return "tuple", *map(order, value)
    return "" if isinstance(value, int | float) else type(value).__name__, value


def rounded(number: Any) -> Any:
    """At 15 digits, which is as many as a float always keeps."""
    if type(number) is not float or (number.is_integer() and abs(number) < 2**53):
        return number
    if not math.isfinite(number):
        raise OverflowError
    return float(f"{number:.15g}")


def comparable(value: Any) -> Any:
    """Hashable, and equal to all that an expression takes it to equal."""
    if isinstance(value, list | tuple):
        return tuple(map(comparable, value))
    if isinstance(value, dict):
        return frozenset((key, comparable(each)) for key, each in valid(value).items())
    return rounded(value)


def add(left: Any, right: Any) -> Any:
    """What is equal has no difference."""
    result = left + right
    return 0.0 if abs(result) <= abs(left) * 1e-13 and rounded(left) == -rounded(right) else result


def total(numbers: Iterable[Any]) -> Any:
    """The same in any order, and in every version of Python."""
    numbers = list(numbers)
    if float not in map(type, numbers):
        return sum(numbers)
    gains = math.fsum(each for each in numbers if each > 0)
    return math.fsum(numbers) if add(gains, math.fsum(each for each in numbers if not each > 0)) else 0.0


def multiply(left: Any, right: Any) -> Any:
    product = left * right
    if type(product) is int and product.bit_length() > MAX_BITS:
        raise OverflowError
    return product


def divisor(number: Any, site: Site) -> Any:
    if not number:
        text = site.text
        raise site.failure(
            "is 0, and cannot be divided by", f"Guard it, as in `... / {text} if {text} else 0`."
        )
    return number


def quotient(left: Any, right: Any) -> Any:
    return left // right if type(left) is type(right) is int else float(math.floor(rounded(left / right)))


def remainder(left: Any, right: Any) -> Any:
    return left % right if type(left) is type(right) is int else add(left, -right * quotient(left, right))


def power(base: Any, exponent: Any, site: Site) -> Any:
    if type(base) is int and (base.bit_length() - 1) * exponent > MAX_BITS and base:
        raise OverflowError
    if (not base and exponent < 0) or (base < 0 and exponent % 1):
        raise site.failure(f"has no value: it is {show(base)} to the power of {show(exponent)}")
    return multiply(base**exponent, 1)


def round_half_up(number: Any, digits: int | None = None) -> Any:
    places = Decimal(1).scaleb(-max(-400, min(digits or 0, 400)), _EXACT)
    exact = Decimal(repr(rounded(number + 0))).quantize(places, context=_EXACT)
    return float(exact) + 0.0 if digits is not None and type(number) is float else int(exact)


def extreme(choose: Any, values: Iterable[Any], key: Any, site: Site, *default: Any) -> Any:
    if values := list(values):
        return choose(values, key=key)
    if not default:
        raise site.failure("has no items to choose from", "Give it a value for that case, as in `default=0`.")
    return default[0]


def number(kind: Any, value: Any, site: Site) -> Any:
    try:
        return kind(rounded(value) if kind is int else value)
    except (TypeError, ValueError):
        raise site.failure(f"fails: {show(value)} is not a {'whole ' * (kind is int)}number") from None


def length(value: Any, site: Site) -> int:
    if not isinstance(value, str | bytes | list | tuple | dict | frozenset):
        raise site.failure(f"fails: {show(value)} has no length")
    return len(value)


def as_text(value: Any, format_spec: str = "") -> str:
    if type(value) is float and (fixed := _FIXED_POINT.search(format_spec)):
        value = round_half_up(value, int(fixed[1]) + 2 * (fixed[2] == "%"))
    if isinstance(value, list | tuple | dict | frozenset):
        return format(shown(value, limit=1000), format_spec)
    return format(rounded(value), format_spec)


def shown(value: Any, limit: int = 80) -> str:
    def plain(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: plain(each) for key, each in valid(value).items()}
        is_listed = isinstance(value, list | frozenset)
        return [plain(each) for each in items(value)[:limit]] if is_listed else rounded(value)

    return str(value) if value is None or type(value) is bool else show(plain(value), limit)

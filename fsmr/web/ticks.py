"""Round numbers for an axis."""

from math import floor, log10


def round_step(length: float, most: int) -> float:
    """The least of 1, 2 or 5 times a power of ten that covers `length` in `most` steps."""
    unit = 10.0 ** floor(log10(length / most))
    return next(unit * factor for factor in (1, 2, 5, 10, 20) if unit * factor * most >= length)

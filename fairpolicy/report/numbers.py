"""Numbers as reports show them. Nothing here decides anything."""

from __future__ import annotations

import math
from collections.abc import Iterable

_Z95 = 1.959963984540054


def approximate(exact: str | None) -> float | None:
    """A result's exact fraction, near enough to draw or print; None if it is no number that a float holds."""
    if exact is None:
        return None
    numerator, _, denominator = exact.partition("/")
    try:
        return int(numerator) / int(denominator or 1)
    except (ValueError, ArithmeticError):
        return None


def is_share(counts: tuple[int, int] | None) -> bool:
    return counts is not None and 0 <= counts[0] <= counts[1] and 0 < counts[1] < 2**128


def wilson(counts: tuple[int, int] | None) -> tuple[float, float] | None:
    """The 95% Wilson score interval of a count out of a total."""
    if counts is None or not is_share(counts):
        return None
    part, total = counts
    centre = part + _Z95**2 / 2
    reach = _Z95 * math.sqrt(part * (total - part) / total + _Z95**2 / 4)
    return max(0.0, (centre - reach) / (total + _Z95**2)), min(1.0, (centre + reach) / (total + _Z95**2))


def percent(share: float, places: int = 1) -> str:
    return f"{share:.{places}%}"


def decimal(number: float, places: int = 4) -> str:
    """Fixed places, unless they would show a small number as zero or a vast one in full."""
    if number and not 10.0**-places <= abs(number) < 1e15:
        return f"{number:.2e}"
    return f"{number:,.{places}f}"


def places_to_tell_apart(numbers: Iterable[float], least: int) -> int:
    """The fewest decimal places at which the highest and lowest numbers differ, if they do."""
    distinct = set(numbers)
    if len(distinct) < 2:
        return least
    low, high = min(distinct), max(distinct)
    return next((places for places in range(least, 12) if round(low, places) != round(high, places)), 12)

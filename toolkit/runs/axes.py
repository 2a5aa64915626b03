"""Ticks, labels and colours, shared by the dashboard's charts and the report's."""

import math

COLOURS = ("#3fa7e0", "#f08c3a", "#4cb86b", "#e0569a", "#9b7fe6", "#d4b21f", "#2cb5ad", "#e0524a")
"""For series, in turn. They can be told apart on dark and on light."""


def colour(place: int) -> str:
    """The colour of a series."""
    return COLOURS[place % len(COLOURS)]


def widened(low: float, high: float) -> tuple[float, float]:
    """A range that an axis can span, even for a constant."""
    if high - low > max(1e-9 * abs(high), 1e-200):
        return low, high
    margin = abs(high) / 10 if abs(high) > 1e-100 else 1.0
    return low - margin, high + margin


def ticks(low: float, high: float, most: int) -> list[float]:
    """Multiples of 1, 2 or 5 times a power of ten within a range, `most` + 1 at most."""
    least = (high - low) / max(1, most)
    power = 10.0 ** math.floor(math.log10(least))
    step = next(factor * power for factor in (1, 2, 5, 10, 20) if factor * power >= least)
    return [n * step for n in range(math.ceil(low / step), math.floor(high / step + 1e-9) + 1)]


def short(value: float, digits: int = 3) -> str:
    """A number in few characters: 0.25, 12.5k, 3M."""
    value = float(f"{value:.{digits}g}")
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if size <= abs(value) < 1000 * size:
            return f"{value / size:g}{suffix}"
    return f"{value:g}"


def figure(value: float) -> str:
    """A number to about four digits, without an exponent where people would not write one."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"

"""Temperature gradients, and RankGauss, which puts those of any sea on one scale."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

Values = NDArray[np.float32]


def rank_gauss(values: Values) -> Values:
    """Φ⁻¹((rank − ½) / count): the same order, with a standard normal distribution.

    Equal values share their mean rank. NaN takes no rank, and becomes zero.
    """
    known = np.isfinite(values)
    _, which, counts = np.unique(values[known], return_inverse=True, return_counts=True)
    scores = np.zeros_like(values)
    scores[known] = ndtri((counts.cumsum() - counts / 2) / len(which))[which]
    return scores


def slope(values: Values, axis: int, spacing: float) -> Values:
    """The derivative along an axis: centred, or one-sided beside NaN and the ends."""
    values = np.moveaxis(values, axis, 0)
    steps = values[1:] - values[:-1]
    known = np.isfinite(steps)
    steps[~known] = 0
    total, count = np.zeros_like(values), np.zeros_like(values)
    for side in (slice(1, None), slice(None, -1)):
        total[side] += steps
        count[side] += known
    total[np.isnan(values)] = np.nan
    total /= np.maximum(count, 1) * spacing
    return np.moveaxis(total, 0, axis)


def ranked_fields(temperature: Values, spacing: tuple[float, float]) -> Values:
    """RankGauss of T, |∇T| and |∂T/∂t|, each over all times, depths and places together.

    Args:
        temperature: (times, depths, rows, columns) at even times; NaN where dry.
        spacing: Metres between columns and between rows.

    Returns:
        (times, depths, 3, rows, columns); zero where dry.
    """
    in_space = np.hypot(slope(temperature, 3, spacing[0]), slope(temperature, 2, spacing[1]))
    in_time = np.abs(slope(temperature, 0, 1.0))
    return np.stack([rank_gauss(field) for field in (temperature, in_space, in_time)], 2)

"""Intervals and tests for scores that vary with the training seed and with the test episode."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

LARGEST_EXACT_TEST = 200
"""Pairs beyond which Wilcoxon's test uses the normal approximation."""


class Interval(NamedTuple):
    """A mean and its confidence limits, which are NaN if there was only one value."""

    mean: float
    low: float
    high: float


def mean_interval(scores: ArrayLike, confidence: float = 0.95) -> Interval:
    """The mean to expect of a new seed on a new episode. Of differences, the paired interval.

    Every seed meets the same episodes, so the two are crossed random effects. With the mean
    squares of a two-way analysis of variance,

        variance of the mean = (MS_seeds + MS_episodes − MS_residual) / (seeds × episodes),

    where neither effect's mean square counts as less than the residual's. Student's t has
    Satterthwaite's degrees of freedom. With one row or one column this is the usual t interval.

    Args:
        scores: (seeds, episodes), or (seeds,).
    """
    table = np.asarray(scores, float)
    table = table.reshape(len(table), -1)
    mean, (seeds, episodes) = float(table.mean()), table.shape
    if table.size == 1:
        return Interval(mean, np.nan, np.nan)
    by_seed, by_episode = table.mean(1, keepdims=True) - mean, table.mean(0, keepdims=True) - mean
    parts = np.broadcast_arrays(by_seed, by_episode, table - mean - by_seed - by_episode)
    freedom = np.maximum([seeds - 1, episodes - 1, (seeds - 1) * (episodes - 1)], 1)
    squares = np.square(parts).sum((1, 2)) / freedom
    counted = squares[:2] > squares[2]
    terms = squares * [*counted, 1 - counted.sum()]
    if not np.square(terms).any():
        return Interval(mean, mean, mean)
    degrees = terms.sum() ** 2 / (terms**2 / freedom).sum()
    reach = float(stats.t.ppf((1 + confidence) / 2, degrees) * np.sqrt(terms.sum() / table.size))
    return Interval(mean, mean - reach, mean + reach)


def wilcoxon(differences: ArrayLike) -> float:
    """Two-sided p of the signed-rank test on (pairs,) differences. Zeros are dropped.

    It is exact with ties too, which step counts are full of: all patterns of signs are counted,
    one rank at a time. Enumerating them, as SciPy does, takes too long for hundreds of tests.
    """
    values = np.asarray(differences, float)
    values = values[values != 0]
    if len(values) > LARGEST_EXACT_TEST:
        return float(stats.wilcoxon(values).pvalue)
    ranks = np.rint(2 * stats.rankdata(np.abs(values))).astype(int)  # Tied ranks may end in ½.
    chance = np.zeros(ranks.sum() + 1)
    chance[0] = 1
    for rank in ranks:
        chance = (chance + np.roll(chance, rank)) / 2
    smaller_sum = min(ranks[values > 0].sum(), ranks[values < 0].sum())
    return min(1.0, 2 * float(chance[: smaller_sum + 1].sum()))


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjustment of a family of tests, in the order given."""
    order = np.argsort(p_values)
    scaled = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    return list(np.maximum.accumulate(scaled).clip(max=1)[np.argsort(order)].tolist())

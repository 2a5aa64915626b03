"""The serial ensemble adjustment Kalman filter (Anderson, 2001 and 2003), on plain arrays.

It runs in two passes, as in Anderson and Collins (2007). `adjust` takes the observations one by
one and updates the priors of those still to come, so each may have its own time and place.
`regress` then carries the increments to any part of the state, which may be done piece by piece.
"""

from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import ArrayLike, NDArray

from toolkit.ocean.grid import Array

Floats = NDArray[np.floating]

_compiled = numba.njit(cache=True, fastmath={"reassoc", "contract"})


class Increments(NamedTuple):
    """What each observation did at its turn; both (observations, members)."""

    regressor: Floats
    """y′ / Σy′², whose product with a variable is its regression on the observed one."""
    change: Floats
    """How far each member's value of the observed variable moved."""


def gaspari_cohn(distance: ArrayLike, half_width: float) -> Array:
    """The taper of Gaspari and Cohn (1999), eq. 4.10: 1 at no distance, 0 from two half-widths."""
    r = np.minimum(np.abs(distance) / half_width, 2)
    near = 1 + r * r * (-5 / 3 + r * (5 / 8 + r * (1 / 2 - r / 4)))
    far = np.square(np.square(2 - r)) * (r * (r + 2) - 1 / 2) / (12 * np.maximum(r, 1))
    return np.where(r <= 1, near, far)


def inflate(ensemble: Floats, factor: float) -> Floats:
    """A copy of a (members, ...) ensemble, with its anomalies multiplied by `factor`."""
    mean = ensemble.mean(0)
    return np.ascontiguousarray(mean + factor * (ensemble - mean))


def adjust(priors: Floats, values: Floats, error_variance: float, taper: Floats) -> Increments:
    """Assimilate independent observations in turn, in the space of the observations.

    With prior variance P and error variance R, the mean moves by P / (P + R) of the innovation,
    and the anomalies shrink by √(R / (P + R)).

    Args:
        priors: (members, observations) each member's value of what was observed.
        values: (observations,) what was measured.
        error_variance: R, in the square of the values' unit.
        taper: (observations, observations) localisation between them.
    """
    priors = np.array(priors, float, order="C")
    regressor, change = np.zeros((2, *priors.shape[::-1]))
    _adjust(priors, values, float(error_variance), taper, regressor, change)
    return Increments(regressor, change)


def regress(state: Floats, increments: Increments, horizontal: Floats, vertical: Floats) -> None:
    """Update an ensemble in place. NaN marks a dry node, and stays where it is.

    Args:
        state: (members, levels, points), C-contiguous. A few thousand points at a time are fastest.
        increments: From `adjust`.
        horizontal: (observations, points) localisation.
        vertical: (observations, levels) localisation, which multiplies it.
    """
    parts = (*increments, horizontal, vertical)
    _regress(state, *(np.ascontiguousarray(part, state.dtype) for part in parts))


@_compiled
def _adjust(
    priors: Floats,
    values: Floats,
    error_variance: float,
    taper: Floats,
    regressor: Floats,
    change: Floats,
) -> None:
    members, count = priors.shape
    state, slope = priors.reshape(members, 1, count), np.empty(count)
    for turn in range(count):
        mean = squares = 0.0
        for member in range(members):
            mean += priors[member, turn] / members
        for member in range(members):
            squares += (priors[member, turn] - mean) ** 2
        if squares <= 1e-12 * error_variance:  # the members agree, so nothing can be regressed
            continue
        kept = error_variance / (error_variance + squares / (members - 1))
        for member in range(members):
            anomaly = priors[member, turn] - mean
            regressor[turn, member] = anomaly / squares
            change[turn, member] = (1 - kept) * (values[turn] - mean) + (kept**0.5 - 1) * anomaly
        later = taper[turn, turn + 1 :]
        _nudge(state, 0, turn + 1, later, 1.0, regressor[turn], change[turn], slope)


@_compiled
def _regress(
    state: Floats, regressor: Floats, change: Floats, horizontal: Floats, vertical: Floats
) -> None:
    slope = np.empty_like(state[0, 0])
    for level in range(state.shape[1]):
        for turn in range(len(change)):
            first, last, share = 0, state.shape[2], vertical[turn, level]
            while first < last and horizontal[turn, first] == 0:
                first += 1
            while first < last and horizontal[turn, last - 1] == 0:
                last -= 1
            if share > 0:
                taper = horizontal[turn, first:last]
                _nudge(state, level, first, taper, share, regressor[turn], change[turn], slope)


@_compiled
def _nudge(
    state: Floats,
    level: int,
    first: int,
    taper: Floats,
    share: float,
    regressor: Floats,
    change: Floats,
    slope: Floats,
) -> None:
    """x += share · taper · (x · regressor) · change, for the points of one level from `first`."""
    count = len(taper)
    for point in range(count):
        slope[point] = 0
    for member in range(len(state)):
        row, weight = state[member, level, first:], regressor[member]
        for point in range(count):
            slope[point] += weight * row[point]
    for point in range(count):
        slope[point] *= share * taper[point]
    for member in range(len(state)):
        row, weight = state[member, level, first:], change[member]
        for point in range(count):
            row[point] += weight * slope[point]

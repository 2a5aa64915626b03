"""Analytic currents on a flat map, and the reference sea."""

import math
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from toolkit.ocean.field import Field, Formula
from toolkit.ocean.grid import Grid

SWAY = 0.25
"""μ of eq. 9: how far the boundary between the gyres swings."""

REFERENCE_CELL = 5.0
"""Side of a cell of the reference map, m."""

_REFERENCE_BLOCKS = (
    (4, 5, 8, 6),
    (20, 3, 6, 6),
    (30, 10, 7, 6),
    (2, 17, 7, 6),
    (29, 24, 8, 6),
    (9, 27, 6, 6),
    (20, 32, 6, 6),
)
_MOST_SAMPLES = 20_000_000


@dataclass(frozen=True, kw_only=True)
class Flow:
    """A named flow that fills a map. Call it with NumPy arrays or tensors.

    The gyres follow eqs. 7-10: u = -∂ψ/∂y and v = ∂ψ/∂x, with

        f(s, t) = a s² + b s,  a = μ sin ωt,  b = 1 - 2a,  s = 2x / width

        double_gyre  ψ = A sin(π f) sin(π y / height)      two counter-rotating gyres
        co_rotating  ψ = A sin²(π f) sin(π y / height)     two gyres that turn the same way
        single_gyre  ψ = -A sin(π f / 2) sin(π y / height) one gyre

    `uniform` runs along x at half the peak, and `still` not at all.
    """

    name: str
    width: float
    """Of the map, m."""
    height: float
    """Of the map, m."""
    peak: float
    """Greatest speed of the double gyre, m/s. The other gyres share its amplitude A."""
    period: float
    """Of the tide, s."""

    @property
    def steady(self) -> bool:
        """Whether the flow is the same at all times."""
        return self.name in ("uniform", "still")

    def __call__(self, x: Any, y: Any, seconds: Any, xp: ModuleType) -> tuple[Any, Any]:
        """East and north velocity in m/s at x and y in metres."""
        if self.steady:
            calm = 0 * (x + y + seconds)
            return calm + (self.peak / 2 if self.name == "uniform" else 0), calm
        amplitude = self.peak / math.pi * min(self.width / (2 + 4 * SWAY), self.height)
        s = x * (2 / self.width)
        a = SWAY * xp.sin(seconds * (2 * math.pi / self.period))
        phase = math.pi * s * (a * (s - 2) + 1)
        phase_slope = (2 * a * (s - 1) + 1) * (2 * math.pi / self.width)
        if self.name == "double_gyre":
            shape, slope = xp.sin(phase), xp.cos(phase)
        elif self.name == "co_rotating":
            shape, slope = xp.sin(phase) ** 2, xp.sin(2 * phase)
        else:
            shape, slope = -xp.sin(phase / 2), -xp.cos(phase / 2) / 2
        across = y * (math.pi / self.height)
        east = shape * xp.cos(across) * (-amplitude * math.pi / self.height)
        return east, slope * phase_slope * xp.sin(across) * amplitude


def reference_land(share: float | None = None) -> NDArray[np.bool_]:
    """(40, 40) land of the reference map, as [row j, column i]: a disc and seven blocks.

    With a `share`, they shrink or grow from their coasts until they cover that much of it.
    """
    j, i = np.mgrid[:40, :40]
    land = (i - 19.5) ** 2 + (j - 19.5) ** 2 <= 36
    for first_i, first_j, width, height in _REFERENCE_BLOCKS:
        land[first_j : first_j + height, first_i : first_i + width] = True
    if share is None:
        return np.asarray(land)
    from scipy.ndimage import distance_transform_edt

    offshore = distance_transform_edt(~land) - distance_transform_edt(land)
    rank = offshore.argsort(axis=None, kind="stable").argsort().reshape(land.shape)
    return np.asarray(rank < round(share * land.size))


def map_field(
    land: NDArray[np.bool_], cell_size: float, formula: Formula, seconds: NDArray[np.float64]
) -> Field:
    """A flat sea from a land map and a current in closed form.

    Args:
        land: (rows, columns), row 0 at y = 0. A ring of land is added around it, so that the
            water reaches the map's very edge and no farther.
        cell_size: Side of a cell, m.
        formula: The current. It keeps its value over land, as the flow does not feel the coast.
        seconds: Times at which to sample it; evenly thinned where the map is very large.
    """
    land = np.pad(land, 1, constant_values=True)
    y, x = ((np.arange(count) - 0.5) * cell_size for count in land.shape)
    grid = Grid.from_axes(x, y, geographic=False)
    affordable = max(_MOST_SAMPLES // land.size, 33)
    if len(seconds) > affordable:
        seconds = np.linspace(seconds[0], seconds[-1], affordable)
    current = np.empty((len(seconds), *land.shape, 2), np.float32)
    for frame, moment in zip(current, seconds, strict=True):
        frame[..., 0], frame[..., 1] = formula(x[None, :], y[:, None], moment, np)
    return Field(
        grid=grid, land=land, seconds=seconds, current=current[None, :, None], formula=formula
    )

"""The one field type, for simulated seas and forecast files alike."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from toolkit.ocean.grid import Array, Grid, bilinear

Formula = Callable[[Any, Any, Any, ModuleType], tuple[Any, Any]]
"""A current in closed form: (x m, y m, seconds, numpy or torch) to (east, north) in m/s."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Field:
    """Land, currents and temperature on a grid. An axis that the source lacks has length one."""

    grid: Grid
    land: NDArray[np.bool_]
    """(rows, columns) nodes that are dry, or without data, at any time."""
    seconds: Array
    """(times,) ascending seconds since `epoch`. A field with one time is steady."""
    epoch: datetime | None = None
    """The UTC time of second zero; None for a sea that has no date."""
    current: NDArray[np.float32] | None = None
    """(members, times, depths, rows, columns, 2) east and north, m/s. Never NaN: a forecast's
    dry nodes hold still water."""
    temperature: NDArray[np.float32] | None = None
    """(members, times, depths, rows, columns) °C; NaN on land and below the sea bed."""
    depths: Array | None = None
    """(depths,) ascending metres below the surface; None if the source does not tell."""
    bathymetry: NDArray[np.float32] | None = None
    """(rows, columns) water depth, m; zero where the source has none."""
    ice: NDArray[np.bool_] | None = None
    """(rows, columns) nodes under sea ice at any of the times held."""
    ice_cover: NDArray[np.float32] | None = None
    """(times, rows, columns) the share of each cell under ice, which `ice` sums up."""
    formula: Formula | None = None
    """The exact current that `current` samples, where one is known."""
    notes: tuple[str, ...] = ()
    """What had to be assumed in reading, as sentences for the user."""

    @cached_property
    def surface_current(self) -> NDArray[np.float32]:
        """(times, rows, columns, 2) current on the top level held, averaged over members, m/s."""
        if self.current is None:
            raise ValueError("this field holds no currents")
        top = self.current[:, :, 0]
        return np.ascontiguousarray(top[0] if len(top) == 1 else top.mean(0))

    @property
    def last_second(self) -> float:
        """When the field ends; a steady one never does."""
        return float(self.seconds[-1]) if len(self.seconds) > 1 else math.inf

    def with_ice_as_land(self) -> "Field":
        """The field as a vessel meets it."""
        return self if self.ice is None else replace(self, land=self.land | self.ice)

    def time_at(self, seconds: float) -> datetime:
        """The UTC time of a moment in a dated field."""
        if self.epoch is None:
            raise ValueError("this field has no date")
        return self.epoch + timedelta(seconds=float(seconds))

    def seconds_at(self, time: datetime | None) -> float:
        """The moment of a UTC time; zero if it or the field has no date."""
        return (time - self.epoch).total_seconds() if time and self.epoch else 0.0

    def frame_at(self, frames: NDArray[np.floating], seconds: float) -> NDArray[np.floating]:
        """(times, ...) values at a moment: linear between the times, and held beyond them."""
        frame = self._frame(seconds)
        before, after = frames[math.floor(frame)], frames[math.ceil(frame)]
        return np.asarray(before + frame % 1 * (after - before))

    def _frame(self, seconds: float) -> float:
        return float(np.interp(seconds, self.seconds, np.arange(len(self.seconds))))

    def current_at(self, position: ArrayLike, seconds: float) -> Array:
        """(..., 2) surface current in m/s at (..., 2) positions, linear in space and time."""
        position = np.asarray(position, float)
        if self.formula is not None:
            moment = np.full(position.shape[:-1], float(seconds))
            return np.stack(self.formula(position[..., 0], position[..., 1], moment, np), -1)
        index = self.grid.index(position)
        frame = self._frame(seconds)
        before = bilinear(self.surface_current[math.floor(frame)], index)
        after = bilinear(self.surface_current[math.ceil(frame)], index)
        return before + frame % 1 * (after - before)

    def is_land(self, position: ArrayLike) -> NDArray[np.bool_]:
        """Whether (..., 2) positions lie in a dry node's cell or beyond the outermost nodes."""
        index = self.grid.index(position)
        node = np.clip(np.rint(index), 0, np.array(self.grid.shape[::-1]) - 1).astype(int)
        return np.asarray(self.land[node[..., 1], node[..., 0]] | ~self.grid.covers(index))

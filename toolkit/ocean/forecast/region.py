"""One window of a forecast: its stored levels, brought to the tracer nodes and checked."""

import itertools
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from toolkit.errors import BadInput
from toolkit.ocean.forecast.catalog import Catalog, Currents
from toolkit.ocean.forecast.land import Mask, has_shore, without_zero_land
from toolkit.ocean.forecast.layout import Window
from toolkit.ocean.forecast.series import Series
from toolkit.ocean.forecast.storage import Flags, Floats, Indices
from toolkit.ocean.forecast.units import TEMPERATURE, metres
from toolkit.settings.notation import LatLon

TOP = np.zeros(1, np.intp)
"""The top level alone."""
_NAN = np.float32(np.nan)
_Counts = NDArray[np.int8]


class Region:
    """Reads a window. Arrays end in (members, steps, levels, rows, columns), NaN where dry."""

    def __init__(self, catalog: Catalog, window: Window, overview: "Region | None" = None) -> None:
        """Questions about the file as a whole go to `overview`, by default this region itself."""
        self.catalog, self.window, self.overview = catalog, window, overview or self
        self._masks: list[Mask] = (
            overview._masks
            if overview
            else [Mask(*found, self._evidence) for found in catalog.masks]
        )
        self._masked_beside: dict[tuple[int, int], Flags] = {}

    @cached_property
    def masked(self) -> Flags:
        """(rows, columns) land according to masks and the grid itself."""
        holes = self.catalog.layout.holes
        land = self._masked(0, 0)
        return (
            land if holes is None else land | holes[np.ix_(self.window.rows, self.window.columns)]
        )

    @cached_property
    def bed(self) -> Floats | None:
        """(rows, columns) depth of the sea bed in m, NaN where the file has none."""
        values = self._stored_bed
        if values is not None and (values < 0).any() and self.overview._bed_is_height:
            return -values
        return values

    def currents(self, currents: Currents, steps: Indices, levels: Indices) -> Floats:
        """(2, ...) east and north, m/s."""
        (u, u_absent), (v, v_absent) = (
            self._centred(series, steps, levels) for series in (currents.first, currents.second)
        )
        if currents.staggered:
            dry = (np.isnan(u) & np.isnan(v)) | self.masked
            # A face without data is a wall if land lies behind it, and otherwise a gap.
            dry |= (u_absent > _dry_neighbours(dry, -1)) | (v_absent > _dry_neighbours(dry, -2))
            u, v = np.nan_to_num(u), np.nan_to_num(v)
        else:
            dry = np.isnan(u) | np.isnan(v) | self.masked
        flow = np.where(dry, _NAN, np.stack([u, v]))
        for series, values in zip((currents.first, currents.second), flow, strict=True):
            self._require_possible(series, values, steps)
        if currents.polar:
            sign = -1 if currents.comes_from else 1
            unit = currents.second.variable.text("units")
            bearing = flow[1] if unit.startswith("rad") else np.radians(flow[1])
            return sign * flow[0] * np.stack([np.sin(bearing), np.cos(bearing)])
        if currents.turned:
            cos, sin = self._turn
            return np.stack([cos * flow[0] - sin * flow[1], sin * flow[0] + cos * flow[1]])
        return flow

    def temperature(self, series: Series, steps: Indices, levels: Indices) -> Floats:
        """(1, ...) °C."""
        values = self.scalar(series, steps, levels)
        self._require_possible(series, values, steps)
        return values[None]

    def scalar(self, series: Series, steps: Indices, levels: Indices = TOP) -> Floats:
        """Any series on the tracer nodes."""
        return np.where(self.masked, _NAN, self._centred(series, steps, levels)[0])

    def zeros_are_land(self, peak: Floats) -> bool:
        """Whether the file stores land as zeros, given this region's greatest speeds."""
        catalog = self.catalog
        if catalog.config.zeros or catalog.masks or catalog.currents is None:
            return catalog.config.zeros == "land"
        views = peak, self.overview.peak
        marks_gaps = any(np.isnan(view).any() for view in views)
        staggered = catalog.currents.staggered
        return any(has_shore(v, staggered=staggered, marks_gaps=marks_gaps) for v in views)

    @cached_property
    def peak(self) -> Floats:
        """(rows, columns) the top level's greatest speed at the first, middle and last time."""
        currents = self.catalog.currents
        assert currents is not None
        steps = np.unique(np.linspace(0, len(currents.first.stamps) - 1, 3).astype(np.intp))
        return np.asarray(np.hypot(*self.currents(currents, steps, TOP)).max((0, 1, 2)))

    @cached_property
    def _turn(self) -> Floats:
        heading = self.window.heading()
        currents = self.catalog.currents
        assert currents is not None
        # The x of a projection may fall as the columns rise.
        axis = currents.first.variable.file.variables.get(currents.first.seat.dims[1])
        falls = axis is not None and axis.numeric and np.diff(axis.values()[:2]).sum() < 0
        return np.array([np.cos(heading), np.sin(heading)], np.float32) * (-1 if falls else 1)

    @cached_property
    def _stored_bed(self) -> Floats | None:
        if self.catalog.bathymetry is None:
            return None
        variable, seat = self.catalog.bathymetry
        values = variable.read(*seat.axes(*self.window.stored)) * np.float32(metres(variable))
        return np.where((abs(values) > 11_500) | np.isin(values, (-999, -9999)), _NAN, values)

    @cached_property
    def _bed_is_height(self) -> bool:
        """Whether the file gives the bed's height, which is negative at sea, and not its depth."""
        wet = np.asarray(self._stored_bed)[~(self.masked | self._lifeless)]
        return bool((wet < 0).sum() > (wet > 0).sum())

    @cached_property
    def _lifeless(self) -> Flags:
        series = self.catalog.lead
        axes = series.seat.axes(*self.window.stored)
        values = series.read(np.array([len(series.stamps) - 1]), TOP, *(at for _, at in axes))
        return np.asarray(np.nan_to_num(values[0, 0, 0]) == 0)

    def _evidence(self) -> tuple[Window, Flags]:
        return self.window, self._lifeless

    def _masked(self, row_shift: int, column_shift: int) -> Flags:
        """The masks' land at each node's neighbour in the stored order."""
        if (row_shift, column_shift) not in self._masked_beside:
            rows, columns = self.window.stored
            rows, columns = rows + row_shift, self._wrapped(columns + column_shift, None)
            land = np.zeros(self.window.shape, bool)
            for mask in self._masks:
                land |= mask.land(rows, columns)
            self._masked_beside[row_shift, column_shift] = land
        return self._masked_beside[row_shift, column_shift]

    def _wrapped(self, columns: Indices, count: int | None) -> Indices:
        layout = self.catalog.layout
        beyond = (columns < 0) | (columns >= (count or layout.stored_shape[1]))
        return np.where(beyond & layout.wraps, columns % len(layout.columns), columns)

    def _faces(self, series: Series, axis: int) -> list[tuple[int, Indices, Flags]]:
        """For each side of the nodes along an axis: its sign, indices, and which of them exist."""
        nodes, count = self.window.stored[axis], series.seat.shape[axis]
        faces = []
        for side in (-1, 1) if series.seat.staggered[axis] else (0,):
            at = np.rint(nodes + side / 2 - series.seat.offset[axis]).astype(np.intp)
            at = self._wrapped(at, count) if axis else at
            exists = (at >= 0) & (at < count)
            if self._masks and not (axis and self.catalog.layout.wraps):
                # No mask tells whether an outermost face is open, and a closed one may hold junk.
                exists &= (nodes + side >= 0) & (
                    nodes + side < self.catalog.layout.stored_shape[axis]
                )
            faces.append((side, at.clip(0, count - 1), exists))
        return faces

    def _centred(self, series: Series, steps: Indices, levels: Indices) -> tuple[Floats, _Counts]:
        """A series at the tracer nodes, and how many of each node's faces lack data.

        Faces against land count as still water; a node none of whose faces has data is NaN.
        """
        if not any(series.seat.staggered) and series.seat.shape == self.catalog.layout.stored_shape:
            values = self._stored(series, steps, levels, *self.window.stored)
            return values, np.zeros(1, np.int8)
        total, faces, absent = np.zeros(1, np.float32), np.zeros(1, np.int8), np.zeros(1, np.int8)
        for (up, rows, has_row), (across, columns, has_column) in itertools.product(
            self._faces(series, 0), self._faces(series, 1)
        ):
            values = self._stored(series, steps, levels, rows, columns)
            exists = has_row[:, None] & has_column
            lacking = exists & (np.isnan(values) | self._masked(up, across))
            total = total + np.where(exists & ~lacking, values, np.float32(0))
            faces, absent = faces + exists, absent + lacking
        counted = faces - absent if series.quantity is TEMPERATURE else faces
        mean = total / np.maximum(counted, 1).astype(np.float32)
        return np.where(absent < faces, mean, _NAN), np.where(faces, absent, 3)

    def _stored(
        self, series: Series, steps: Indices, levels: Indices, rows: Indices, columns: Indices
    ) -> Floats:
        values = series.read(steps, levels, rows, columns)
        if series.quantity is None:
            return values
        unpacked = series.quantity is TEMPERATURE and not series.variable.precision
        if unpacked and self.catalog.config.zeros != "water":
            values = without_zero_land(values)
        if levels[0] == 0:
            empty = np.isnan(values[:, :, 0]).all((-2, -1)).any(0)
            if empty.any() and self.overview is self:
                raise BadInput(
                    f"{series.where(steps[empty.argmax()])} is blank, with no data anywhere: "
                    "download that time step again, or leave it out"
                )
            if empty.any():  # Inland, every step is empty: one look at the whole is enough.
                self.overview.scalar(series, steps[:1] if empty.all() else steps[empty])
        return values

    def _require_possible(self, series: Series, values: Floats, steps: Indices) -> None:
        quantity = series.quantity
        if quantity is None or not (wrong := quantity.impossible(values)).any():
            return
        worst = np.where(wrong, abs(values), 0).argmax()
        _, step, _, row, column = at = np.unravel_index(worst, values.shape)
        place = LatLon(self.window.grid.y[row, column], self.window.grid.x[row, column])
        unit, flagged = series.variable.attrs.get("units"), quantity.flagged(self.catalog.config)
        basis = (
            f"labelled {unit}" if unit and not flagged else f"read as {flagged or series.assumed}"
        )
        raise BadInput(
            f"{series.where(steps[step])}, {basis}, gives {values[at]:.4g} {quantity.unit} at "
            f"{place}, a {quantity.name} that no sea has: state the true unit with "
            f"{quantity.flag}, such as {quantity.examples}"
        )


def _dry_neighbours(dry: Flags, axis: int) -> _Counts:
    """How many of each node's two neighbours along an axis are dry, or beyond the window."""
    line = np.moveaxis(dry, axis, -1)
    padded = np.pad(line, [(0, 0)] * (dry.ndim - 1) + [(1, 1)], constant_values=True)
    return np.moveaxis(padded[..., :-2].astype(np.int8) + padded[..., 2:], -1, axis)

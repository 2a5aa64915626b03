"""The one reader: open forecast files, then read the region and the times that a job needs."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from typing import Any, Literal

import numpy as np

from toolkit.errors import BadInput, require_range
from toolkit.files import Files, paths_of
from toolkit.ocean.field import Field
from toolkit.ocean.forecast.catalog import Catalog
from toolkit.ocean.forecast.clock import moment, spell
from toolkit.ocean.forecast.quantities import part
from toolkit.ocean.forecast.region import Region
from toolkit.ocean.forecast.scan import Layers, Load, NoSuchDepth, Scan, reachable, scan
from toolkit.ocean.forecast.series import Series
from toolkit.ocean.forecast.storage import Floats, Indices, blocks, open_files
from toolkit.ocean.forecast.units import CURRENT
from toolkit.ocean.grid import Array, wrap_degrees
from toolkit.settings.forecast import ReaderConfig
from toolkit.settings.notation import LatLon

ICE_EDGE = 0.15
"""The share of a cell under ice from which it counts as iced: the usual ice edge."""
STANDARD_DEPTHS = (0, 5, 10, 20, 30, 50, 75, 100, 150, 200, 300, 500, 750, *range(1000, 6000, 500))
"""What "all" levels are, in m, for a file whose own follow the sea bed."""
_EVIDENCE_SIDE = 400
_PICTURE_SIDE = 1500
_OVERVIEW_VALUES = 10_000_000
_NO_FLAGS = ReaderConfig()

Depth = float | tuple[float, float] | None


class Forecast:
    """An open forecast, of which only the coordinates have been read. A context manager."""

    def __init__(self, catalog: Catalog, files: ExitStack) -> None:
        self.catalog, self._files = catalog, files
        self.grid = catalog.layout.grid
        """The whole tracer grid. A regular one has ascending axes."""
        self.wraps = catalog.layout.wraps
        """Whether the grid goes round the globe."""
        self.times: list[datetime] = [moment(s) for s in catalog.lead.stamps if np.isfinite(s)]
        """UTC, ascending. A forecast with one time, or none, is steady."""
        self.has_currents = catalog.currents is not None
        self.has_temperature = bool(catalog.temperature_names)
        self._overview = Region(catalog, catalog.layout.whole(_EVIDENCE_SIDE))

    def __enter__(self) -> "Forecast":
        return self

    def __exit__(self, *_: object) -> None:
        self._files.close()

    @property
    def members(self) -> int:
        """How many members the ensemble has; one if it is none."""
        return self.catalog.members

    @cached_property
    def bounds(self) -> tuple[float, float, float, float]:
        """South, north, west and east, in degrees. West exceeds east across the antimeridian."""
        x, y = self.grid.x, self.grid.y
        edge = np.r_[x[0], x[:, -1], x[-1, ::-1], x[::-1, 0]]
        ring = edge if self.grid.rectilinear else np.unwrap(edge, period=360)
        west, east = wrap_degrees(ring.min()), -wrap_degrees(-ring.max())
        if self.wraps or np.ptp(ring) > 359.9:
            west, east = np.array([-180, 180])
        latitudes = y[:, 0] if self.grid.rectilinear else y
        return float(latitudes.min()), float(latitudes.max()), float(west), float(east)

    def read(
        self,
        *,
        around: Sequence[LatLon] | None = None,
        margin: float = 0.0,
        start: datetime | None = None,
        end: datetime | None = None,
        currents: bool = True,
        temperature: bool = False,
        depth: Depth = None,
        levels: Sequence[float] | Literal["all"] | None = None,
        land_from: Literal["file", "span"] = "file",
    ) -> Field:
        """Read a region into a field, whose epoch is the forecast's first time.

        Args:
            around: Points to hold, in a box of indices that is cut at the grid's edge and crosses
                the seam of a global grid where that is shorter. None reads everything.
            margin: Metres to add around the points.
            start, end: The span to hold. The stored times that bracket it are read.
            currents, temperature: What to read. Without currents, it is the temperature.
            depth: One level out: the top (None), a depth in m, or the mean over a range. A node
                without water at that depth is land.
            levels: Several fixed depths out, instead; "all" for the file's own.
            land_from: Land is what is dry at any time in the file, or just in the span.

        Raises:
            BadInput: The files lack what is asked for or hold faulty data, or the region is past
                `scan.MOST_VALUES`.
        """
        layout = self.catalog.layout
        require_range("margin", min(margin, 1e9), 0)
        window = layout.around(around, margin) if around else layout.whole()
        region = Region(self.catalog, window, self._overview)
        wanted = self._wanted(currents, temperature)
        kept = _bracket(wanted[0][0].stamps, start, end)
        layers = _layers(region, wanted[-1][0], depth, levels)
        return self._field(region, wanted, kept, layers, levels is None, land_from == "file")

    def read_column(self, **what: Any) -> Field:
        """`read` on all levels; or on the top one, with a note, if the levels lack depths."""
        try:
            return self.read(levels="all", **what)
        except NoSuchDepth as reason:
            top, cause = self.read(**what), str(reason).partition(":")[0]
            return replace(top, notes=(*top.notes, f"Only the top level is used: {cause}."))

    def overview(
        self,
        *,
        currents: bool = True,
        at: datetime | None = None,
        depth: Depth = None,
    ) -> Field:
        """A quick look at the currents, or else the temperature, thinned if the grid is large.

        It holds the times around `at`, or else times spread over the whole forecast.
        """
        wanted = self._wanted(currents, False)
        series = wanted[0][0]
        region = Region(self.catalog, self.catalog.layout.whole(_PICTURE_SIDE), self._overview)
        count = len(series.stamps)
        if at is None:
            affordable = max(_OVERVIEW_VALUES // (self.grid.x.size * len(series.members)), 2)
            kept = np.linspace(0, count - 1, min(count, affordable)).round().astype(np.intp)
        else:
            kept = _bracket(series.stamps, at, at)
        field = self._field(region, wanted, kept, _layers(region, series, depth, None), True, False)
        if region.window.thinned or (at is None and len(kept) < count):
            return replace(field, notes=(*field.notes, "The file is large, and was only sampled."))
        return field

    def _wanted(self, currents: bool, temperature: bool) -> list[tuple[Series, Load]]:
        pair, wanted = self.catalog.currents, []
        if currents:
            if pair is None:
                raise self.catalog.lacking("currents", "--u-var and --v-var")
            wanted.append((pair.first, lambda region, *at: region.currents(pair, *at)))
        if temperature or not currents:
            heat = self.catalog.temperature
            wanted.append((heat, lambda region, *at: region.temperature(heat, *at)))
        return wanted

    def _field(
        self,
        region: Region,
        wanted: list[tuple[Series, Load]],
        kept: Indices,
        layers: Layers | None,
        one_level: bool,
        every_time: bool,
    ) -> Field:
        lead = wanted[0][0]
        stamps = _shared_times(lead.stamps[kept], wanted[-1][0])
        scans = [
            _read(region, series, load, stamps, layers, one_level, every_time)
            for series, load in wanted
        ]
        land = np.logical_or.reduce([found.dry for found in scans])
        if layers and one_level:
            land |= np.isnan(scans[0].values).any((0, 1, 2, 5))
        current = temperature = None
        for (series, _), found in zip(wanted, scans, strict=True):
            found.values[..., land, :] = np.nan
            if series.quantity is CURRENT:
                current = found.values
                for frame in current.reshape(-1, *current.shape[2:]):
                    frame[np.isnan(frame)] = 0
            else:
                temperature = found.values[..., 0]
        top = wanted[-1][0].levels.depths
        cover = _ice_cover(region, stamps)
        notes = [note for found in scans for note in found.notes] + self.catalog.notes
        return Field(
            grid=region.window.grid,
            land=land,
            seconds=np.nan_to_num(stamps - self.catalog.lead.stamps[0]),
            epoch=self.times[0] if self.times else None,
            current=current,
            temperature=temperature,
            depths=np.mean(layers, 1) if layers else None if top is None else top[:1],
            bathymetry=None if region.bed is None else np.fmax(region.bed, np.float32(0)),
            ice=None if cover is None else cover.max(0) >= ICE_EDGE,
            ice_cover=cover,
            notes=tuple(dict.fromkeys(notes)),
        )


def open_forecast(paths: Files, config: ReaderConfig = _NO_FLAGS) -> Forecast:
    """Open NetCDF files, CSV tables or folders of them as one forecast.

    Raises:
        BadInput: A file is broken or ambiguous, or the files do not fit together.
    """
    with ExitStack() as stack:
        files = open_files(paths_of(paths), config, stack)
        return Forecast(Catalog(files, config), stack.pop_all())


def _layers(
    region: Region, series: Series, depth: Depth, levels: Sequence[float] | str | None
) -> Layers | None:
    if levels is not None and depth is not None:
        raise BadInput("ask for a depth or for levels, not both")
    if isinstance(levels, str):
        if series.levels.depths is not None:
            return [(level, level) for level in series.levels.depths]
        if len(series.levels.order) == 1:
            return None
        deepest = np.inf if region.bed is None else np.nan_to_num(region.bed).max()
        levels = [level for level in STANDARD_DEPTHS if level <= max(deepest, 0)]
    if levels is not None:
        layers = [(level, level) for level in sorted(levels)]
    elif depth is not None:
        layers = [(min(np.ravel(depth)), max(np.ravel(depth)))]
    else:
        return None
    for bound in np.ravel(layers):
        require_range("depth, in metres below the surface,", bound, 0, 11_000)
    return [(float(top), float(bottom)) for top, bottom in layers]


def _read(
    region: Region,
    series: Series,
    load: Load,
    stamps: Array,
    layers: Layers | None,
    one_level: bool,
    every_time: bool,
) -> Scan:
    """One quantity at the field's times and levels, with notes on what had to be assumed."""
    flat_current = series.quantity is CURRENT and len(series.levels.order) == 1
    own = reachable(region, series, layers) if layers and (one_level or not flat_current) else None
    kept = _steps_for(series.stamps, stamps)
    found = scan(
        region, series, load, np.arange(len(series.stamps)) if every_time else kept, kept, own
    )
    notes = _assumptions(region.catalog, series) + found.notes
    name, depths = series.variable.name, series.levels.depths
    if layers and flat_current and not one_level:
        notes.append(f"{name} holds a single level, which stands for every depth.")
    if layers is None and depths is not None and depths[0] > 10:
        notes.append(f"The top level of {name} lies {depths[0]:g} m deep.")
    return replace(found, values=_at_times(found.values, series.stamps[kept], stamps), notes=notes)


def _assumptions(catalog: Catalog, series: Series) -> list[str]:
    name, notes = series.variable.name, []
    if series.assumed and series.quantity:
        unit, flag = series.assumed, series.quantity.flag
        notes.append(f"{name} states no unit: {unit} was assumed ({flag} sets another).")
    if fill := series.discarded:
        notes.append(f"Impossible values in {name}, such as {fill:g}, count as missing.")
    if catalog.currents and series.quantity is CURRENT:
        if kind := part(series.variable):
            notes.append(f"The current in {name} is {kind}.")
        if catalog.currents.polar:
            sense = "comes from" if catalog.currents.comes_from else "goes"
            notes.append(f"Directions were read as where the water {sense}, clockwise from north.")
    return notes


def _bracket(stamps: Array, start: datetime | None, end: datetime | None) -> Indices:
    """The steps from the last at or before `start` to the first at or after `end`."""
    last = len(stamps) - 1
    first = (
        0
        if start is None
        else int(np.clip(np.searchsorted(stamps, start.timestamp(), "right") - 1, 0, last))
    )
    final = (
        last if end is None else int(np.clip(np.searchsorted(stamps, end.timestamp()), first, last))
    )
    return np.arange(first, final + 1)


def _steps_for(own: Array, stamps: Array) -> Indices:
    """The steps of a series from which its values at `stamps` follow."""
    before = np.searchsorted(own, stamps, "right") - 1
    return np.unique(np.clip([before, np.searchsorted(own, stamps)], 0, len(own) - 1))


def _shared_times(stamps: Array, other: Series) -> Array:
    """Those of the currents' times that the temperature covers too."""
    if len(other.stamps) == 1:
        return stamps
    if len(stamps) == 1 and np.isnan(stamps[0]):
        raise BadInput(f"{other} has dates, but the currents have none: give files of one forecast")
    shared = stamps[(stamps >= other.stamps[0]) & (stamps <= other.stamps[-1])]
    if len(shared) < min(len(stamps), 2):
        raise BadInput(
            f"{other} runs from {spell(other.stamps[0])} to {spell(other.stamps[-1])}, and the "
            f"currents from {spell(stamps[0])} to {spell(stamps[-1])}: download the same days"
        )
    return shared


def _at_times(values: Floats, own: Array, stamps: Array) -> Floats:
    """(members, times, ...) values, linear between their own times and held beyond them."""
    if np.array_equal(own, stamps, equal_nan=True):
        return values
    frame = np.interp(np.nan_to_num(stamps), np.nan_to_num(own), np.arange(len(own)))
    before, after = (values[:, edge(frame).astype(int)] for edge in (np.floor, np.ceil))
    share = (frame % 1).astype(np.float32).reshape(-1, *[1] * (values.ndim - 2))
    return np.asarray(before + share * (after - before))


def _ice_cover(region: Region, stamps: Array) -> Floats | None:
    """(times, rows, columns) share of each cell under ice, in the member that has most."""
    ice = region.catalog.ice
    if ice is None:
        return None
    steps = _steps_for(ice.stamps, stamps)
    parts = blocks(steps, len(ice.members) * region.masked.size)
    cover = np.concatenate([np.nan_to_num(region.scalar(ice, at)).max(0)[:, 0] for at in parts])
    if ice.variable.text("units") in ("%", "percent") or cover.max() > 1.5:
        cover /= 100
    return _at_times(cover.clip(0, 1)[None], ice.stamps[steps], stamps)[0]

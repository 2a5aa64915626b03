"""A quantity over a region: dry nodes from every time in the file, values from the times wanted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from toolkit.errors import BadInput
from toolkit.ocean.forecast.levels import average
from toolkit.ocean.forecast.quantities import part
from toolkit.ocean.forecast.region import TOP, Region
from toolkit.ocean.forecast.series import Series
from toolkit.ocean.forecast.storage import Flags, Floats, Indices, blocks

MOST_VALUES = 500_000_000
"""The most numbers that one read holds: 2 GB."""
SURFACE = 1.0
"""Down to this depth in m, a top level of unknown depth will do."""
_RACE = 2.5
"""Few seas run faster, m/s."""

Load = Callable[[Region, Indices, Indices], Floats]
"""From a region, steps and levels to (components, members, steps, levels, rows, columns)."""
Layers = Sequence[tuple[float, float]]
"""The top and bottom of each level wanted, m. They are equal for a single depth."""


class NoSuchDepth(BadInput):
    """A variable has no value for the depth that was asked for."""


@dataclass(frozen=True)
class Scan:
    """What was read of one quantity."""

    values: Floats
    """(members, times, depths, rows, columns, components), NaN where dry."""
    dry: Flags
    """(rows, columns) without data on the top level at any time scanned."""
    notes: list[str]


def scan(
    region: Region,
    series: Series,
    load: Load,
    scanned: Indices,
    kept: Indices,
    layers: Layers | None,
) -> Scan:
    """Read the `kept` steps, which are among the `scanned`; the top level if `layers` is None."""
    is_current = region.catalog.currents is not None and series is region.catalog.currents.first
    shape, members = region.window.shape, len(series.members)
    size = (members, len(kept), len(layers) if layers else 1, *shape, 1 + is_current)
    _require_room(size, len(series.levels.order) if layers else 1)
    values = np.empty(size, np.float32)
    by_component = np.moveaxis(values, -1, 0)
    dry, wet, peak = np.zeros(shape, bool), np.zeros(shape, bool), np.zeros(shape, np.float32)
    moving = np.zeros(len(scanned), bool)
    for steps in blocks(scanned, members * dry.size):
        top = load(region, steps, TOP)
        missing = np.isnan(top[0, :, :, 0])
        dry |= missing.any((0, 1))
        wet |= ~missing.all((0, 1))
        if is_current:
            speed = np.abs(top[0, :, :, 0]) + np.abs(top[1, :, :, 0])
            peak = np.maximum(peak, speed.max((0, 1)))
            moving[np.isin(scanned, steps)] = (speed > 0).any((0, 2, 3))
        if layers is None:
            by_component[:, :, np.isin(kept, steps)] = top[:, :, np.isin(steps, kept)]
    notes = []
    if changing := int((dry & wet).sum()):
        notes.append(
            f"{changing:,} nodes are dry or without data at some times, and count as land."
        )
    if is_current:
        _require_no_zeroed_step(region, series, load, scanned, moving)
        # A wrong unit may pass in a quiet corner, and show only in the sea as a whole.
        if series.assumed or (peak > _RACE).any() or not region.overview.window.thinned:
            _ = region.overview.peak
    if is_current and (peak == 0).any() and region.zeros_are_land(peak):
        dry |= peak == 0
        if not region.catalog.config.zeros:
            notes.append(
                f"{(peak == 0).sum():,} nodes whose current is always exactly zero were taken as "
                "land; if they are calm water, add --zeros water."
            )
    if layers:
        zero_is_dry = is_current and _zeros_below_bed(region, peak)
        for steps in blocks(kept, members * dry.size * len(series.levels.order)):
            by_component[:, :, np.isin(kept, steps)] = _at_depths(
                region, series, load, steps, layers, zero_is_dry
            )
    return Scan(values, dry, notes)


def reachable(region: Region, series: Series, layers: Layers) -> Layers | None:
    """The layers if a series has levels for them; None if its top level stands for them."""
    levels = series.levels
    top, bottom = min(layer[0] for layer in layers), max(layer[1] for layer in layers)
    asked = f"{top:g} m" if top == bottom else f"{top:g} to {bottom:g} m"
    if levels.depths is not None:
        first, last = levels.depths[0], levels.depths[-1]
        spacing = np.diff(levels.depths[:2]).sum()
        if top < first - max(5, spacing) or bottom > last + max(SURFACE, last / 1000):
            held = f"only the level at {first:g} m" if first == last else f"{first:g} to {last:g} m"
            raise NoSuchDepth(
                f"{series} holds {held}, not {asked}: choose a depth that it holds, or download "
                "more levels"
            )
        if first == last:
            return None
        return [(min(high, last), min(low, last)) for high, low in layers]
    if levels.terrain is not None and region.bed is not None:
        return layers
    if bottom <= SURFACE or part(series.variable) == "depth-averaged":
        return None
    lacks = "lacks the bathymetry that gives its levels' depths" if levels.terrain else levels.lacks
    raise NoSuchDepth(
        f"{series} {lacks}, so it has no value for {asked}: leave the depth out to use the top "
        "level, or add a file with what it lacks"
    )


def _require_room(size: tuple[int, ...], stored_levels: int) -> None:
    members, times, depths, rows, columns, components = size
    # Working on one time step takes several copies of its stored levels.
    count = members * rows * columns * components * max(times * depths, 4 * stored_levels)
    if count > MOST_VALUES:
        raise BadInput(
            f"the region is too large: {columns:,} × {rows:,} nodes at {times:,} times take "
            f"{count:,} values, past the limit of {MOST_VALUES:,}. Choose a smaller region or "
            "download fewer times"
        )


def _require_no_zeroed_step(
    region: Region, series: Series, load: Load, steps: Indices, moving: Flags
) -> None:
    """Refuse a step of zeros amid real currents. A cold start and slack water are no such step."""
    if region.catalog.config.zeros == "water":
        return
    for at in np.flatnonzero(moving[:-1] & ~moving[1:]) + 1:
        flow = np.nan_to_num(load(region.overview, steps[at - 1 : at + 2], TOP))
        before, here, after = flow[:, :, 0], flow[:, :, 1], flow[:, :, -1]
        if not here.any() and len(np.unique(before)) > 10 and (before * after).sum() >= 0:
            raise BadInput(
                f"{series.where(steps[at])} is blank, with zeros everywhere: download that time "
                "step again, or add --zeros water if the sea really stands still"
            )


def _zeros_below_bed(region: Region, peak: Floats) -> bool:
    """Whether exact zeros on fixed levels lie in the sea bed, as NEMO and MITgcm write them."""
    currents = region.catalog.currents
    if currents is None or currents.first.levels.terrain or region.catalog.config.zeros == "water":
        return False
    return currents.staggered or region.zeros_are_land(peak)


def _at_depths(
    region: Region, series: Series, load: Load, steps: Indices, layers: Layers, zero_is_dry: bool
) -> Floats:
    bed, levels = region.bed, series.levels
    if levels.terrain is not None and bed is not None:
        fractions = levels.terrain.fractions(bed)
        bed = np.fmax(bed + _elevation(region, series, steps), 0)
        z = fractions * bed[:, None]
    else:
        z = np.asarray(levels.depths, np.float32)[None, :, None, None]
    top, bottom = min(layer[0] for layer in layers), max(layer[1] for layer in layers)
    first = max(int((z <= top).sum(1).min()) - 1, 0)
    needed = np.arange(first, min(int((z < bottom).sum(1).max()) + 1, z.shape[1]))
    stored = load(region, steps, needed)
    if zero_is_dry:
        stored = np.where(stored.any(0) | (needed == 0)[:, None, None], stored, np.float32(np.nan))
    return np.stack([average(stored, z[:, needed], bed, *layer) for layer in layers], -3)


def _elevation(region: Region, series: Series, steps: Indices) -> Floats:
    """(steps, rows, columns) height of the surface in m; zero unless stored for the same times."""
    surface = region.catalog.elevation
    if surface is None or not np.array_equal(surface.stamps, series.stamps, equal_nan=True):
        return np.zeros((1, 1, 1), np.float32)
    return np.nan_to_num(region.scalar(surface, steps)[0, :, 0])

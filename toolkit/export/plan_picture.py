"""The picture of a planned survey: its tracks over the uncertainty before and after, and depths."""

import io
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from toolkit.export.chart import chart_position, draw_sea
from toolkit.export.route_picture import draw_zones
from toolkit.export.survey_picture import SHADES, TRACK_COLOURS
from toolkit.navigation.routing.waters import Waters
from toolkit.ocean.grid import Array, Grid

if TYPE_CHECKING:
    from toolkit.sampling.helm import Mission

Stations = Sequence[Any]
"""Waypoints that have a `depth`."""
_MOST_LABELS = 10


def draw_plan(
    waters: Waters,
    mission: "Mission",
    grid: Grid,
    spreads: Sequence[Array],
    tracks: Sequence[tuple[Stations, bool]],
) -> bytes:
    """A PNG, given the spread on `grid` before and after, and each track with whether it glides."""
    figure = Figure(figsize=(11, 8), layout="constrained")
    panels = figure.subplot_mosaic("BA;DD", height_ratios=(3, 1))
    sea = replace(waters.field, current=None)
    shift = chart_position(sea, (grid.x.mean(), 0))[0] - grid.x.mean()
    lines = [chart_position(sea, [(at.lon, at.lat) for at in stations]) for stations, _ in tracks]
    shown = np.concatenate([*lines, np.stack([grid.x + shift, grid.y], -1).reshape(-1, 2)])
    pad = 0.03 * np.ptp(shown, axis=0)
    (west, south), (east, north) = shown.min(0) - pad, shown.max(0) + pad
    scale = Normalize(0, 1.15 * float(np.nanmax(spreads[0])))
    for key, title, spread in zip("BA", ("Before", "Expected after"), spreads, strict=True):
        axes = panels[key]
        mesh = axes.pcolormesh(grid.x + shift, grid.y, spread, cmap=SHADES, norm=scale, zorder=0)
        draw_sea(axes, sea, 0)
        draw_zones(axes, waters)
        _from_above(axes, waters, mission, lines)
        axes.set(title=title, xlim=(west, east), ylim=(south, north))
    label = "spread at the end, °C (RMS over the depths in reach)"
    figure.colorbar(mesh, ax=[panels["B"], panels["A"]], label=label, shrink=0.85)
    _depths(panels["D"], tracks)
    handles, labels = panels["B"].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=7, frameon=False)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=110)
    return picture.getvalue()


def _from_above(axes: Axes, waters: Waters, mission: "Mission", lines: Sequence[Array]) -> None:
    axes.set_prop_cycle(color=TRACK_COLOURS)
    for number, line in enumerate(lines, 1):
        label = f"platform {number}" if number <= _MOST_LABELS else None
        axes.plot(*line.T, marker="o", markersize=2.5, linewidth=1.1, label=label)
    marks: dict[str, Any] = {"color": "white", "mec": "black", "linestyle": "", "zorder": 4}
    axes.plot(*np.array([line[0] for line in lines]).T, marker="*", ms=13, label="launch", **marks)
    if mission.recovery is not None:
        axes.plot(*lines[0][-1], marker="s", ms=7, label="recovery", **marks)
    if mission.grounds.region is not None:
        for number, ring in enumerate(shapely.get_rings(shapely.get_parts(mission.grounds.region))):
            edge = chart_position(waters.field, waters.plane.position(np.array(ring.coords)))
            axes.plot(*edge.T, "--", color="#1a8a3c", lw=1, label=None if number else "region")


def _depths(axes: Axes, tracks: Sequence[tuple[Stations, bool]]) -> None:
    axes.set_prop_cycle(color=TRACK_COLOURS)
    for stations, glides in tracks:
        hours = [(at.time - stations[0].time).total_seconds() / 3600 for at in stations]
        style: dict[str, Any] = (
            {"drawstyle": "steps-pre", "linestyle": ":"} if glides else {"marker": "."}
        )
        axes.plot(hours, [at.depth for at in stations], linewidth=1.1, **style)
    dotted = "; dotted, the bottom of a glider's dives" * any(glides for _, glides in tracks)
    axes.set(xlabel=f"hours from launch{dotted}", ylabel="depth, m")
    deepest = max(10, *(at.depth for stations, _ in tracks for at in stations))
    axes.set_ylim(1.05 * deepest, -0.05 * deepest)
    axes.grid(alpha=0.3)

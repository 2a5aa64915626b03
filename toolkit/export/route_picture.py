"""The picture of a route: the sea at departure, the zones, and duration against departure."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from toolkit.export.chart import ICE, chart_position, draw_sea
from toolkit.navigation.routing.voyage import Path as Legs
from toolkit.navigation.routing.waters import Waters
from toolkit.ocean.grid import Array
from toolkit.ocean.plane import divide

_ROUTE, _ZONE = "#d1341f", "#7a3fb0"


def draw_route(
    path: Path,
    title: str,
    waters: Waters,
    route: Legs,
    shortest: Legs | None,
    window: Sequence[tuple[datetime, float | None]],
) -> None:
    """Write a PNG. `window` holds the departures and their seconds, if several were tried."""
    figure = Figure(figsize=(9, 9.5 if window else 7.5), layout="constrained")
    if window:
        axes, below = figure.subplots(2, height_ratios=(3.5, 1))
        _draw_window(below, window, waters.field.time_at(route.seconds[0]))
    else:
        axes = figure.subplots()
    draw_sea(axes, waters.field, route.seconds[0])
    axes.set_title(title)
    if waters.field.ice is not None and waters.field.ice.any():
        axes.fill([], [], fc=ICE, ec="grey", label="sea ice on the way")
    limits = np.array([axes.get_xlim(), axes.get_ylim()])
    draw_zones(axes, waters)
    lines = [_charted(waters, divide(route.marks[:, :2], 16))]
    axes.plot(*lines[0].T, color=_ROUTE, marker=".", markevery=16, label="route", zorder=3)
    if shortest is not None:
        lines.append(_charted(waters, divide(shortest.marks[:, :2], 16)))
        axes.plot(*lines[1].T, "k--", linewidth=1, label="shortest route")
    for at, marker, size, label in ((0, "o", 8, "start"), (-1, "*", 14, "goal")):
        axes.plot(*lines[0][at], marker, mfc="w", mec="k", ms=size, label=label, zorder=4)
    _frame(axes, np.concatenate(lines), limits)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.05), ncols=6, frameon=False)
    figure.savefig(path, dpi=110, bbox_inches="tight")


def _charted(waters: Waters, points: Array) -> Array:
    return chart_position(waters.field, waters.plane.position(points))


def draw_zones(axes: Axes, waters: Waters) -> None:
    """Draw the zones that reach the waters, with an entry in the legend."""
    if waters.charted_zones is None:
        return
    import shapely
    from shapely.plotting import patch_from_polygon

    for shape in waters.charted_zones.shapes:
        drawn = shapely.transform(shape, lambda points: _charted(waters, points)).normalize()
        if isinstance(drawn, shapely.Polygon):
            axes.add_patch(patch_from_polygon(drawn, fc=(_ZONE, 0.25), ec=_ZONE, lw=0.7))
        else:
            axes.plot(*shapely.get_coordinates(drawn).T, color=_ZONE, linewidth=1)
    axes.fill([], [], fc=(_ZONE, 0.25), ec=_ZONE, label="avoid")


def _frame(axes: Axes, positions: Array, limits: Array) -> None:
    """Show the positions with some sea around them, within (2, 2) limits of x and y."""
    low, high = positions.min(0), positions.max(0)
    stretch = np.array([float(axes.get_aspect()), 1])
    side = ((high - low) / stretch).max()
    half = np.maximum((high - low) / 2 + 0.2 * side * stretch, 0.45 * side * stretch)
    low, high = (low + high) / 2 - half, (low + high) / 2 + half
    x, y = np.clip(np.stack([low, high], -1), limits[:, :1], limits[:, 1:])
    axes.set(xlim=x, ylim=y)


def _draw_window(
    axes: Axes, window: Sequence[tuple[datetime, float | None]], chosen: datetime
) -> None:
    times = np.array([time for time, _ in window])
    hours = np.array([seconds for _, seconds in window], float) / 3600
    axes.plot(times, hours, ".-", color="#33475b")
    axes.axvline(np.array([chosen])[0], color=_ROUTE, label="chosen")
    barred = times[np.isnan(hours)]
    if len(barred):
        axes.plot(barred, np.full(len(barred), np.nanmax(hours)), "kx", label="no route")
    locator = AutoDateLocator()
    axes.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))
    axes.set(xlabel="departure, UTC", ylabel="duration, h")
    axes.grid(alpha=0.3)
    axes.legend()

"""The picture of a survey: its tracks from above and from the side, and its error."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import FigureBase

from toolkit.export.chart import LAND, chart_position, draw_sea
from toolkit.ocean.field import Field
from toolkit.ocean.grid import Array

if TYPE_CHECKING:
    from toolkit.sampling.results import SamplingResult, Survey

TRACK_COLOURS = ("#d1341f", "black", "#e08a00", "#7a3fb0", "#1a8a3c", "#e0559f", "#7a4b1e", "grey")
SHADES = colormaps["Blues"].with_extremes(bad="none")


def draw_survey(figure: FigureBase, result: "SamplingResult") -> None:
    """Fill a figure of about 8 × 6 inches with constrained layout, or such a part of one."""
    scored = result.summary["rmse"] is not None
    layout = "AS;AE" if scored else "AS;AS"  # above, side, errors
    panels = figure.subplot_mosaic(layout, width_ratios=(3, 2), height_ratios=(2, 1))
    survey = result.survey
    sea = Field(grid=survey.grid, land=np.isnan(survey.worth[0]), seconds=survey.seconds)
    draw_sea(panels["A"], sea, 0)
    survey = replace(survey, position=chart_position(sea, survey.position))
    _from_above(panels["A"], survey)
    _from_the_side(panels["S"], survey)
    panels["S"].xaxis.set_major_formatter(panels["A"].xaxis.get_major_formatter())
    if scored:
        _errors(panels["E"], result)


def _from_above(axes: Axes, survey: "Survey") -> None:
    grid, dry = survey.grid, np.isnan(survey.worth)
    limits = {"xlim": axes.get_xlim(), "ylim": axes.get_ylim()}
    worth = np.ma.masked_invalid(survey.worth).mean(0)
    mesh = axes.pcolormesh(grid.x, grid.y, worth, cmap=SHADES, norm=_pale(worth), zorder=0)
    title = "From above"
    if (dry[-1] != dry[0]).any() and not dry[-1].all():
        title += f", with the {survey.depths[-1]:,.0f} m isobath"
        axes.contour(grid.x, grid.y, dry[-1], [0.5], colors="#6b5d40", linewidths=0.7)
    _tracks(axes, survey.position[..., 0], survey.position[..., 1])
    axes.set(title=title, **limits)
    axes.figure.colorbar(mesh, ax=axes, location="bottom", aspect=35, label=survey.shows)


def _from_the_side(axes: Axes, survey: "Survey") -> None:
    """Looking north, with the forecast averaged over the rows that the fleet visits."""
    rows = np.rint(survey.grid.index(survey.position)[..., 1]).astype(int)
    crossed = slice(max(rows.min(), 0), rows.max() + 1)
    worth = np.ma.masked_invalid(survey.worth[:, crossed]).mean(1)
    if len(survey.depths) > 1:
        axes.set_facecolor(LAND)
        longitude = survey.grid.x[crossed].mean(0)
        axes.pcolormesh(longitude, survey.depths, worth, cmap=SHADES, norm=_pale(worth))
    deepest = max(survey.depths[-1], 1)
    axes.axhspan(-deepest, 0, color="white")
    _tracks(axes, survey.position[..., 0], survey.depth)
    axes.set(title="From the south", ylabel="depth, m", ylim=(deepest, -0.03 * deepest))
    axes.locator_params("x", nbins=4)


def _errors(axes: Axes, result: "SamplingResult") -> None:
    baselines = {f"rmse_{name}": name.replace("_", " ") for name in result.baselines}
    scores = {"rmse_prior": "no survey", **baselines, "rmse": "policy"}
    errors = [result.per_ocean[key].mean() for key in scores]
    colours = [TRACK_COLOURS[0] if key == "rmse" else "#9db4c8" for key in scores]
    axes.bar_label(axes.barh(list(scores.values()), errors, color=colours), fmt="%.3f", padding=2)
    episodes = len(result.per_ocean["rmse"])
    axes.set(xlabel=f"analysis RMSE, °C (mean of {episodes})", xlim=(0, 1.35 * max(errors) or 1))
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)


def _tracks(axes: Axes, x: Array, y: Array) -> None:
    """(steps + 1, platforms) coordinates: a star at each launch, and a dot for each measurement."""
    axes.set_prop_cycle(color=TRACK_COLOURS)
    axes.plot(x, y, marker="o", markersize=3, linewidth=1.1, markevery=slice(1, None))
    axes.plot(x[0], y[0], "*", color="white", markeredgecolor="black", markersize=13, zorder=5)


def _pale(worth: Array) -> Normalize:
    """A scale that leaves out the darkest shades, against which tracks would vanish."""
    return Normalize(0, 1.3 * worth.max())

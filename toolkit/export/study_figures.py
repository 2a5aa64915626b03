"""A study's figures: scores, paired differences, training curves, and chosen runs' pictures."""

import math
from collections.abc import Mapping, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import imread
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

from toolkit.export.study_tables import Row, case_name, distinct, pair_name
from toolkit.files import replacing

_ARMS = ("#d1341f", "#7a3fb0", "#e08a00", "#1a8a3c", "#1f6fb5", "#e0559f", "#7a4b1e", "#17a2b0")
_BASELINES = ("black", "#6e7b87", "#a9b4be", "#b5a27a")
_STYLE: Any = {
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 11,
    "axes.grid": True,
    "grid.alpha": 0.25,
}
TALLEST = 60
"""Inches."""


def write_figures(folder: Path, results: Row) -> None:
    """Write each figure that has something to show."""
    arms = distinct(arm["method"] for arm in results["arms"])
    baselines = distinct(row["method"] for row in results["means"] if row["method"] not in arms)
    colours = dict(zip(arms, cycle(_ARMS))) | dict(zip(baselines, cycle(_BASELINES)))
    with rc_context(_STYLE):
        for name, draw in {
            "scores": _scores,
            "differences": _differences,
            "curves": _curves,
        }.items():
            if figure := draw(results, colours):
                _save(figure, folder / f"{name}.png")
                _save(figure, folder / f"{name}.pdf")
        if figure := _pictures(folder, results):
            _save(figure, folder / "pictures.png")


def _save(figure: Figure, path: Path) -> None:
    with replacing(path) as draft:
        figure.savefig(draft, dpi=110)
    figure.set_layout_engine("none")  # Laying out takes longer than drawing.


def _panels(
    count: int, columns: int, size: tuple[float, float], title: str
) -> tuple[Figure, list[Axes]]:
    columns = min(count, columns)
    rows = math.ceil(count / columns)
    inches = max(7, size[0] * columns), min(TALLEST, size[1] * rows + 0.8)
    figure = Figure(figsize=inches, layout="constrained")
    figure.suptitle(title)
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def _legend(figure: Figure, colours: Mapping[str, str]) -> None:
    handles = [Line2D([], [], color=colour, linewidth=3) for colour in colours.values()]
    columns = min(len(colours), int(figure.get_figwidth() / 1.6))
    figure.legend(handles, colours, loc="outside lower center", ncols=columns, frameon=False)


def _level(results: Row) -> str:
    study = results["study"]
    return f"{100 * study['confidence']:g}% intervals; seeds: {study['seeds']}"


def _limits(row: Row) -> Sequence[float]:
    return np.array([row["low"], row["high"]], float).tolist()


def _scores(results: Row, colours: Mapping[str, str]) -> Figure | None:
    """A panel for each measure: each seed as a faint dot, and the mean with its interval."""
    measures, methods = results["measures"], list(colours)
    if not measures:
        return None
    cases = distinct(case_name(row, results) for row in results["means"])
    several = len(cases) > 1
    width = min(16, 1.5 + 0.17 * len(cases) * (len(methods) + 2)) if several else 0
    size = (max(6, width), 4.2) if several else (4.2, 1 + 0.28 * len(methods))
    title = f"Scores: means with {_level(results)}"
    figure, panels = _panels(len(measures), max(1, int(14 / size[0])), size, title)
    for axes, (measure, label) in zip(panels, measures.items(), strict=True):

        def mark(row: Row, values: Sequence[float], axes: Axes = axes, **style: Any) -> None:
            place: float = methods.index(row["method"])
            if several:
                offset = (place - (len(methods) - 1) / 2) / (len(methods) + 2)
                place = cases.index(case_name(row, results)) + offset
            points = [place] * len(values), values
            axes.plot(*(points if several else points[::-1]), color=colours[row["method"]], **style)

        for row in results["seeds"]:
            if row.get(measure) is not None:
                mark(row, [row[measure]], marker=".", alpha=0.35, markeredgewidth=0, markersize=9)
        for row in results["means"]:
            if row["measure"] == measure:
                mark(row, _limits(row), linewidth=1.3)
                mark(row, [row["mean"]], marker="D", markersize=5)
        axes.set_title(label)
        if several:
            slant: Any = {"rotation": 25, "ha": "right"} if len("".join(cases)) > 50 else {}
            axes.set_xticks(range(len(cases)), cases, **slant)
            axes.grid(False, axis="x")
        else:
            axes.set_yticks(range(len(methods)), methods)
            axes.set_ylim(len(methods) - 0.5, -0.5)
            axes.locator_params("x", nbins=4)
    if several:
        _legend(figure, colours)
    return figure


def _differences(results: Row, colours: Mapping[str, str]) -> Figure | None:
    """A forest plot for each measure. A filled mark's interval leaves out zero."""
    by_measure = {
        label: rows
        for measure, label in results["measures"].items()
        if (rows := [row for row in results["comparisons"] if row["measure"] == measure])
    }
    if not by_measure:
        return None
    size = 6, 1 + 0.22 * max(map(len, by_measure.values()))
    title = f"Paired differences with {_level(results)}. Filled: clear of zero"
    figure, panels = _panels(len(by_measure), 3, size, title)
    for axes, (label, rows) in zip(panels, by_measure.items(), strict=True):
        for place, row in enumerate(rows):
            colour, (low, high) = colours[row["method"]], _limits(row)
            face = colour if low > 0 or high < 0 else "white"
            axes.plot([low, high], [place, place], color=colour)
            axes.plot(row["difference"], place, "o", color=colour, markerfacecolor=face)
        reach = 1.1 * np.nanmax(np.abs([[row["difference"], *_limits(row)] for row in rows])) or 1
        axes.axvline(0, color="black", linewidth=0.8)
        axes.set_yticks(range(len(rows)), [pair_name(row, results) for row in rows], fontsize=9)
        axes.set(title=label, xlim=(-reach, reach), ylim=(len(rows) - 0.5, -0.5))
        axes.locator_params("x", nbins=4)
    return figure


def _curves(results: Row, colours: Mapping[str, str]) -> Figure | None:
    """A panel for each curve and condition."""
    arms = results["arms"]
    conditions = distinct(arm["condition"] for arm in arms)
    keys = [key for key in results["curves"] if any(key in arm["curves"] for arm in arms)]
    if not keys:
        return None
    shown = [(key, condition) for key in keys for condition in conditions]
    columns = min(4, len(conditions)) if len(conditions) > 1 else 3
    figure, panels = _panels(len(shown), columns, (4.8, 3.6), f"Training, with {_level(results)}")
    for axes, (key, condition) in zip(panels, shown, strict=True):
        bands = []
        for arm in arms:
            if arm["condition"] == condition and (curve := arm["curves"].get(key)):
                colour, steps = colours[arm["method"]], curve["env_steps"]
                axes.plot(steps, curve["mean"], color=colour, marker="." * (len(steps) < 10))
                bands.append((steps, _limits(curve), colour))
        axes.margins(y=0.15)
        axes.set_ylim(axes.get_ylim())  # The wide bands of a few seeds would flatten the means.
        for steps, (low, high), colour in bands:
            axes.fill_between(steps, low, high, color=colour, alpha=0.13, linewidth=0)
        axes.set(title=condition, xlabel="transitions", ylabel=results["curves"][key])
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    _legend(figure, {arm["method"]: colours[arm["method"]] for arm in arms})
    return figure


def _pictures(folder: Path, results: Row) -> Figure | None:
    """The first seed's own picture, not the best one's."""
    arms = [arm for arm in results["arms"] if arm["method"] in results["study"]["pictures"]]
    if not arms:
        return None
    figure, panels = _panels(len(arms), 1 + len(arms) // 6, (13, 6.2), "")
    for axes, arm in zip(panels, arms, strict=True):
        axes.imshow(imread(folder / arm["runs"][0] / "result.png"))
        axes.set_title(", ".join(filter(None, [arm["method"], arm["condition"]])), weight="bold")
        axes.set_axis_off()
    return figure

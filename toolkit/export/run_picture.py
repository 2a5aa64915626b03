"""The picture of a run: what the policy does, beside how it was learned."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import EngFormatter

from toolkit.export.chart import chart_position, draw_sea
from toolkit.files import replacing
from toolkit.ocean.field import Field
from toolkit.ocean.grid import Array

_CURVES = {
    "train/return": {"label": "training episodes", "color": "#9db4c8"},
    "validation/return": {"label": "greedy, on validation", "color": "#d1341f", "marker": "."},
}
_TRACKS = {
    "policy": {"color": "#d1341f", "linewidth": 2.4, "zorder": 4},
    "E-APF": {"color": "#7a3fb0", "linewidth": 1.3},
    "T-APF": {"color": "#d98a00", "linewidth": 1.3},
    "optimum": {"color": "black", "linewidth": 1.3, "linestyle": "--", "zorder": 5},
}


def draw_run(
    path: Path,
    title: str,
    draw_episodes: Callable[[SubFigure], None] | None,
    records: Sequence[Mapping[str, Any]],
) -> None:
    """Write a PNG of the task's own drawing, if it has one, and the learning curve."""
    figure = Figure(figsize=(13, 6.2) if draw_episodes else (7, 4.5), layout="constrained")
    figure.suptitle(title, parse_math=False)
    if draw_episodes:
        left, right = figure.subfigures(1, 2, squeeze=False, width_ratios=(3, 2))[0]
        draw_episodes(left)
        axes = right.subplots()
    else:
        axes = figure.subplots()
    for key, style in _CURVES.items():
        points = [(row["env_steps"], row[key]) for row in records if row.get(key) is not None]
        if any(value for _, value in points):  # A task without rewards has no training return.
            axes.plot(*np.transpose(points), **style)
    axes.set(xlabel="transitions", ylabel="return", title="Learning curve")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.grid(alpha=0.3)
    if axes.lines:
        axes.legend(loc="lower right")
    with replacing(path) as draft:
        figure.savefig(draft, dpi=110)


def draw_tracks(
    figure: SubFigure, field: Field, seconds: float, tracks: Mapping[str, tuple[Array, str]]
) -> None:
    """Draw the sea at a moment, and each method's (points, 2) positions with its outcome."""
    axes = figure.subplots()
    draw_sea(axes, field, seconds)
    lines = {name: chart_position(field, positions) for name, (positions, _) in tracks.items()}
    for name, line in lines.items():
        label = f"{name}: {tracks[name][1]}"
        axes.plot(*line.T, label=label, **_TRACKS[name])  # type: ignore[arg-type]
    start, goal = lines["optimum"][[0, -1]]
    axes.plot(*start, "o", color="white", markeredgecolor="black", markersize=9, zorder=6)
    axes.plot(*goal, "*", color="gold", markeredgecolor="black", markersize=15, zorder=6)
    # A forecast's region can be far larger than the passage.
    points = np.concatenate(list(lines.values()))
    low, high = points.min(0), points.max(0)
    margin = 0.25 * (high - low).max()
    axes.set_xlim(*np.clip([low[0] - margin, high[0] + margin], *axes.get_xlim()))
    axes.set_ylim(*np.clip([low[1] - margin, high[1] + margin], *axes.get_ylim()))
    axes.set_title("Tracks, over the current at departure")
    figure.legend(loc="outside lower center", ncols=2, frameon=False)

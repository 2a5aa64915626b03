"""A coarse map with tracks, as plain numbers that a terminal can draw while a run trains."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from toolkit.ocean.grid import Array, Grid

FORMAT = 1
SIDE = 64
ARROWS_ACROSS = 8


def sketch(
    grid: Grid,
    shade: Array,
    label: str,
    tracks: Mapping[str, Array],
    marks: Mapping[str, Array],
    current: Array | None = None,
) -> dict[str, Any]:
    """The content of `live.json`: the grid's rectangle, with x and y running from 0 to 1.

    Args:
        shade: (rows, columns) values, NaN on land.
        tracks: (points, 2) positions by name.
        marks: (2,) positions by name.
        current: (rows, columns, 2) east and north.
    """
    size = np.array(grid.shape[::-1])

    def nodes(count: int) -> tuple[Any, ...]:
        spread = [(np.arange(min(n, count)) + 0.5) * n / min(n, count) for n in grid.shape]
        return np.ix_(*(centres.astype(int) for centres in spread))

    def placed(positions: Array) -> Any:
        return ((grid.index(positions) + 0.5) / size).round(4).tolist()

    arrows = []
    if current is not None:
        some = nodes(ARROWS_ACROSS)
        wet = np.isfinite(shade[some])
        at = placed(np.stack([grid.x[some], grid.y[some]], -1)[wet])
        arrows = [a + b for a, b in zip(at, current[some][wet].round(3).tolist(), strict=True)]
    width, height = size * np.linalg.norm(grid.metric, axis=-2).mean((0, 1))
    return {
        "format": FORMAT,
        "aspect": float(width / height),
        "label": label,
        "shade": shade[nodes(SIDE)].round(3).tolist(),
        "arrows": arrows,
        "tracks": {name: placed(track) for name, track in tracks.items()},
        "marks": {name: placed(mark) for name, mark in marks.items()},
    }

"""One predicted window of current, by each method, over the true one."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import SubFigure


def draw_prediction(
    figure: SubFigure, true: np.ndarray, wet: np.ndarray, predicted: Mapping[str, np.ndarray]
) -> None:
    """Draw four (n, n, 2) predictions, each over the size of its error on (n, n) water."""
    errors = {name: np.linalg.norm(window - true, axis=-1) for name, window in predicted.items()}
    worst = max(error[wet].max() for error in errors.values())
    side = np.arange(len(true)) - len(true) // 2
    arrows = {"scale": 1.1 * np.linalg.norm(true, axis=-1).max() + 1e-9, "scale_units": "xy"}
    panels = figure.subplots(2, 2, sharex=True, sharey=True)
    for axes, (name, window) in zip(panels.flat, predicted.items(), strict=True):
        error = np.where(wet, errors[name], np.nan)
        shading = axes.pcolormesh(side, side, error, cmap="Oranges", vmin=0, vmax=worst)
        for current, colour in ((true, "#4a90c2"), (window, "black")):
            east, north = np.where(wet[..., None], current, np.nan).transpose(2, 0, 1)
            axes.quiver(side, side, east, north, color=colour, angles="xy", **arrows)
        axes.set(title=name, aspect="equal", facecolor="#d9d2c0")
    figure.colorbar(shading, ax=panels, label="error, in typical speeds", shrink=0.8)
    figure.supxlabel("Steps from the vessel; predicted in black, true in blue", fontsize="medium")

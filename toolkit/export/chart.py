"""The base map under every route and survey: land cells, current speed and arrows."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.ticker import FuncFormatter, MaxNLocator
from numpy.typing import ArrayLike, NDArray

from toolkit.ocean.field import Field
from toolkit.ocean.grid import Array, wrap_degrees

if TYPE_CHECKING:
    from matplotlib.collections import QuadMesh

LAND = "#d9cfb8"
ICE = "#dcd9ee"
ARROWS_ACROSS = 28


def chart_position(field: Field, position: ArrayLike) -> Array:
    """(..., 2) positions as the chart draws them: longitudes run on across the antimeridian."""
    point = np.array(position, float)
    if field.grid.geographic:
        rows, columns = field.grid.shape
        x = field.grid.x
        middle = (x[0, 0] + x[0, -1]) / 2 if field.grid.rectilinear else x[rows // 2, columns // 2]
        point[..., 0] -= 360 * np.round((point[..., 0] - middle) / 360)
    return point


def draw_sea(axes: Axes, field: Field, seconds: float, *, colorbar: bool = True) -> None:
    """Draw land, ice and the top level's current at a moment; without currents, its temperature.

    Draw on top of it at `chart_position`s.
    """
    corners = _cell_corners(field)
    torn = _torn(field, corners)
    if field.current is not None:
        current = field.frame_at(field.surface_current, seconds)
        shade, label, colours = np.hypot(current[..., 0], current[..., 1]), "current, m/s", "GnBu"
        _draw_arrows(axes, field, current)
        limits = (0.0, max(float(np.percentile(shade, 99.8)), 1e-3))
    elif field.temperature is not None:
        shade = field.frame_at(field.temperature[:, :, 0].mean(0), seconds)
        label, colours, limits = "temperature, °C", "RdYlBu_r", None
    else:
        shade = None
    if shade is not None:
        mesh = _fill(axes, corners, np.ma.masked_where(field.land | torn, shade), colours)
        if limits:
            mesh.set_clim(*limits)
        if colorbar:
            axes.figure.colorbar(mesh, cax=axes.inset_axes((1.03, 0, 0.035, 1)), label=label)
    for cells, colour in ((field.ice, ICE), (field.land, LAND)):
        if cells is not None:
            _fill(
                axes,
                corners,
                np.ma.masked_where(~cells | torn, 1.0 * cells),
                ListedColormap([colour]),
            )
    _label_axes(axes, field)


def _cell_corners(field: Field) -> Array:
    """(rows + 1, columns + 1, 2) corners of the nodes' cells, cut at the outermost nodes."""
    rows, columns = (np.clip(np.arange(n + 1) - 0.5, 0, n - 1) for n in field.grid.shape)
    return chart_position(field, field.grid.position(np.stack(np.meshgrid(columns, rows), -1)))


def _torn(field: Field, corners: Array) -> NDArray[np.bool_]:
    """The cells of a grid round a pole that lie on the chart's seam, and would be smeared."""
    x = corners[..., 0]
    width = np.ptp([x[1:, 1:], x[1:, :-1], x[:-1, 1:], x[:-1, :-1]], axis=0)
    return np.asarray((width > 180) & field.grid.geographic)


def _fill(
    axes: Axes, corners: Array, cells: NDArray[np.floating], colours: str | ListedColormap
) -> "QuadMesh":
    x, y = corners[..., 0], corners[..., 1]
    return axes.pcolormesh(x, y, cells, cmap=colours, rasterized=True, zorder=0.5)


def _draw_arrows(axes: Axes, field: Field, current: NDArray[np.floating]) -> None:
    stride = -(-max(field.grid.shape) // ARROWS_ACROSS)
    some = np.s_[stride // 2 :: stride, stride // 2 :: stride]
    nodes = np.stack([field.grid.x[some], field.grid.y[some]], -1)
    wet = ~field.land[some]
    at, flow = chart_position(field, nodes[wet]), current[some][wet]
    if flow.any():
        fast = np.percentile(np.hypot(*flow.T)[flow.any(-1)], 95)
        scale = 1.1 * fast * max(max(field.grid.shape) / stride, 12)
        axes.quiver(*at.T, *flow.T, scale=scale, width=0.0022, color="#33475b", zorder=0.6)


def _label_axes(axes: Axes, field: Field) -> None:
    if not field.grid.geographic:
        axes.set(aspect="equal", xlabel="x, m", ylabel="y, m")
        return
    middle = (field.grid.y.min() + field.grid.y.max()) / 2
    axes.set_aspect(1 / max(np.cos(np.radians(middle)), 0.1))
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(
        FuncFormatter(lambda x, _: _degrees(float(wrap_degrees(x)), "EW"))
    )
    axes.yaxis.set_major_formatter(FuncFormatter(lambda y, _: _degrees(y, "NS")))


def _degrees(angle: float, hemispheres: str) -> str:
    angle = round(angle, 6)
    return f"{abs(angle):g}°{'' if angle % 180 == 0 else hemispheres[int(angle < 0)]}"

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from toolkit.export.chart import LAND, chart_position, draw_sea
from toolkit.ocean.field import Field
from toolkit.ocean.grid import Grid

COLUMNS, ROWS = np.meshgrid(np.arange(9.0), np.arange(7.0))


@pytest.mark.parametrize(
    "grid",
    [
        Grid(500 * COLUMNS, 500 * ROWS, geographic=False),
        Grid(176 + COLUMNS, 50 + ROWS, geographic=True),
        Grid((357 + COLUMNS - ROWS / 2) % 360 - 180, 50 + ROWS + COLUMNS / 3, geographic=True),
    ],
    ids=["metres", "across the antimeridian", "turned, across the antimeridian"],
)
def test_land_is_drawn_where_it_lies(grid):
    land = (COLUMNS == 7) & (ROWS == 2)
    current = np.where(land[..., None], 0, np.ones((1, 1, 1, 7, 9, 2), np.float32))
    field = Field(grid=grid, land=land, seconds=np.zeros(1), current=current)
    canvas = FigureCanvasAgg(Figure())
    axes = canvas.figure.subplots()

    draw_sea(axes, field, 0)
    canvas.draw()

    def drawn_as_land(index):
        x, y = axes.transData.transform(chart_position(field, grid.position(index)))
        pixel = np.asarray(canvas.buffer_rgba())[-round(y), round(x), :3] / 255
        return np.allclose(pixel, to_rgb(LAND), atol=0.01)

    assert [drawn_as_land(at) for at in [(7.3, 2.3), (6.3, 2.3), (7.3, 2.7)]] == [
        True,
        False,
        False,
    ]


def test_a_track_runs_on_across_the_antimeridian():
    grid = Grid(176 + COLUMNS, 50 + ROWS, geographic=True)
    field = Field(grid=grid, land=ROWS < 0, seconds=np.zeros(1))

    assert chart_position(field, [(179, 51), (-179, 52)]).tolist() == [[179, 51], [181, 52]]

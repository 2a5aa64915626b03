import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Geod, Proj

from toolkit.ocean.grid import EARTH_RADIUS, Grid, bilinear

POLAR = Proj("+proj=stere +lat_0=90 +lon_0=30 +R=6371008.8")


def polar_grid(nodes):
    """A square of 2,000 km that holds the North Pole."""
    axis = np.linspace(-1e6, 1e6, nodes)
    return Grid(*POLAR(*np.meshgrid(axis, axis + 3e5), inverse=True), geographic=True)


SMALL, LARGE = polar_grid(41), polar_grid(801)


@pytest.mark.parametrize("grid", [SMALL, LARGE], ids=["small", "large"])
@given(across=st.floats(0, 1), up=st.floats(0, 1))
def test_index_on_a_polar_grid_agrees_with_the_projection(grid, across, up):
    position = POLAR(2e6 * across - 1e6, 2e6 * up - 7e5, inverse=True)

    index = grid.index(position)

    assert index == pytest.approx(np.array([across, up]) * (grid.shape[0] - 1), abs=2e-3)
    assert Geod(ellps="sphere").inv(*grid.position(index), *position)[2] < 0.01


@pytest.mark.parametrize("grid", [SMALL, LARGE], ids=["small", "large"])
@given(lon=st.floats(-180, 180), lat=st.floats(-90, 74))
def test_the_rest_of_the_globe_is_outside(grid, lon, lat):
    assert not grid.covers(grid.index((lon, lat)))


def test_regular_grid_takes_longitudes_in_either_convention():
    grid = Grid.from_axes([178, 180, 184], [0, 1], geographic=True)

    assert grid.index([(-178, 0.25), (182, 0.25)]).tolist() == [[1.5, 0.25]] * 2


def test_metric_holds_spacing_and_rotation():
    sphere = Grid.from_axes(np.arange(3) / 10, 60 + np.arange(-1, 2) / 10, geographic=True)
    columns, rows = np.meshgrid(np.arange(3.0), np.arange(3.0))
    turned = Grid(4 * columns - 6 * rows, 3 * columns + 8 * rows, geographic=False)

    tenth = EARTH_RADIUS * np.radians(0.1)
    np.testing.assert_allclose(sphere.metric[1, 1], [[tenth / 2, 0], [0, tenth]], atol=0.01)
    np.testing.assert_allclose(turned.metric[0, 2], [[4, -6], [3, 8]])
    assert turned.cell_size == 5
    np.testing.assert_allclose(turned.index((1.0, 7.0)), (1, 0.5))


def test_bilinear_weighs_four_corners():
    assert bilinear(np.array([[0.0, 1], [2, 7]]), np.array([0.5, 0.25])) == 0.75 * 0.5 + 0.25 * 4.5

import numpy as np
import pytest
from PIL import Image

from toolkit.errors import BadInput
from toolkit.ocean.flows import Flow
from toolkit.ocean.maps import read_map

NORTH_WEST_LAND = np.array([[1, 0, 0], [0, 0, 0]])


@pytest.mark.parametrize("mode", ["L", "1", "RGB", "P", "RGBA", "I;16", "transparent", "npy"])
def test_a_map_reads_the_same_however_it_was_saved(tmp_path, mode):
    path = tmp_path / ("map.NPY" if mode == "npy" else "map.png")
    if mode == "npy":
        with path.open("wb") as file:
            np.save(file, NORTH_WEST_LAND.astype(float))
    elif mode == "I;16":
        Image.fromarray((60_000 - 59_000 * NORTH_WEST_LAND).astype(np.uint16)).save(path)
    elif mode == "transparent":
        ink = np.dstack([np.zeros((2, 3, 3)), 255 * NORTH_WEST_LAND])
        Image.fromarray(ink.astype(np.uint8)).save(path)
    else:
        Image.fromarray((255 - 255 * NORTH_WEST_LAND).astype(np.uint8)).convert(mode).save(path)

    assert read_map(path).tolist() == [[False, False, False], [True, False, False]]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (np.ones((3, 3)), "all land"),
        (np.zeros(9), "rows and columns"),
        (np.full((3, 3), 255), "only 0"),
        (np.full((3, 3), np.nan), "only 0"),
        (np.zeros((2000, 2000), bool), "over the limit"),
        (np.array([[{}, {}], [{}, {}]]), "cannot read"),
    ],
)
def test_a_bad_array_is_refused(tmp_path, values, cause):
    np.save(tmp_path / "map.npy", values)
    with pytest.raises(BadInput, match=cause):
        read_map(tmp_path / "map.npy")


@pytest.mark.parametrize(
    ("name", "turns"),
    [("double_gyre", [-1, 1]), ("co_rotating", [-1, -1]), ("single_gyre", [1, 1])],
)
def test_gyres_conserve_mass_stay_in_the_map_and_turn_as_named(name, turns):
    flow = Flow(name=name, width=300, height=100, peak=2, period=50)
    x, y = np.meshgrid(np.arange(301.0), np.arange(101.0))

    u, v = flow(x, y, 7.0, np)

    divergence = np.gradient(u, axis=1) + np.gradient(v, axis=0)
    vorticity = np.gradient(v, axis=1) - np.gradient(u, axis=0)
    assert abs(divergence[1:-1, 1:-1]).max() < 1e-3 * abs(vorticity).max()
    assert abs(np.r_[u[:, 0], u[:, -1], v[0], v[-1]]).max() < 1e-9
    assert np.sign(vorticity[50, [90, 240]]).tolist() == turns

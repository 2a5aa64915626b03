"""Regions, spans, depths, land, ice and the seam."""

import tracemalloc

import netCDF4
import numpy as np
import pytest
import xarray as xr
from forecast_files import (
    DEPTHS,
    LAT,
    LON,
    SINCE,
    START,
    at_hour,
    island,
    nemo,
    regular,
    roms,
    save,
    sea,
)

from toolkit.errors import BadInput
from toolkit.ocean.forecast.reader import open_forecast
from toolkit.settings.forecast import ReaderConfig
from toolkit.settings.notation import LatLon

PLANE = ("latitude", "longitude")


def read(folder, *datasets, flags=None, **what):
    with open_forecast(save(folder, *datasets), ReaderConfig(**flags or {})) as forecast:
        return forecast.read(**what)


def test_span_is_bracketed_and_epoch_stays_the_files(tmp_path):
    field = read(tmp_path, regular(), start=at_hour(7), end=at_hour(12))

    assert field.epoch == START
    assert field.seconds.tolist() == [6 * 3600, 12 * 3600]


def test_land_is_what_dries_at_any_time_even_outside_the_span(tmp_path):
    data = regular()
    data.vo[3, 0, 10, 15] = np.nan

    assert read(tmp_path, data, end=START).land[10, 15]
    assert not read(tmp_path, data, end=START, land_from="span").land[10, 15]


@pytest.mark.parametrize("make", [regular, roms])
def test_region_holds_its_margin_and_matches_the_whole(tmp_path, make):
    whole = read(tmp_path, make())
    part = read(tmp_path, make(), around=[LatLon(50, 10), LatLon(50.05, 10.1)], margin=10_000)

    bearings = np.linspace(0, 2 * np.pi, 24)
    ring = np.stack([10 + 10 / 71.5 * np.sin(bearings), 50 + 10 / 111.2 * np.cos(bearings)], -1)
    assert part.land.size < whole.land.size / 2
    assert part.grid.covers(part.grid.index(ring)).all()
    np.testing.assert_allclose(part.current_at(ring, 4000), whole.current_at(ring, 4000), atol=1e-6)


def globe(lon):
    """An eastward current of cos(longitude) m/s."""
    data = regular(lon=lon, lat=np.arange(-30.0, 31, 2), depths=DEPTHS[:1])[["uo", "vo"]]
    flow = np.broadcast_to(np.cos(np.radians(lon)), data.uo.shape)
    return data.copy(data={"uo": flow, "vo": flow * 0 + 0.1})


def curvilinear(data):
    lon, lat = np.meshgrid(data.longitude, data.latitude)
    bent = lat + np.sin(np.radians(lon))
    data = data.drop_vars(PLANE).rename(latitude="y", longitude="x")
    return data.assign(nav_lon=(("y", "x"), (lon + 180) % 360 - 180), nav_lat=(("y", "x"), bent))


@pytest.mark.parametrize("middle", [0, 180, 74])
@pytest.mark.parametrize(
    "data",
    [
        globe(np.arange(1.0, 360, 2)),
        globe(np.arange(-180.0, 181, 2)),
        globe(np.arange(74.0, 434, 2)),
        curvilinear(globe(np.arange(72.0, 436, 2))),
    ],
    ids=["0 to 360", "both ends", "from 74", "orca with its overlap"],
)
def test_region_crosses_the_seam_of_a_global_grid(tmp_path, data, middle):
    lon = (middle + np.linspace(-5, 5, 21) + 180) % 360 - 180
    field = read(tmp_path, data, around=[LatLon(5, lon[0]), LatLon(5, lon[-1])], margin=200e3)

    track = np.stack([lon, np.full(21, 5)], -1)
    assert field.grid.shape[1] < 16
    assert not field.is_land(track).any()
    np.testing.assert_allclose(field.current_at(track, 0)[:, 0], np.cos(np.radians(lon)), atol=1e-3)


def test_margin_wider_than_the_globe_reads_each_column_once(tmp_path):
    field = read(tmp_path, globe(np.arange(1.0, 360, 2)), around=[LatLon(0, 0)], margin=np.inf)

    assert np.diff(field.grid.x[0]).tolist() == [2] * 179


@pytest.mark.parametrize("arrange", [lambda x: x, lambda x: (x + 180) % 360 - 180])
@pytest.mark.parametrize("sort", [False, True])
def test_regional_grid_across_the_antimeridian(tmp_path, arrange, sort):
    data = regular().assign_coords(longitude=arrange(LON + 170))
    field = read(tmp_path, data.sortby("longitude") if sort else data)

    assert field.grid.x[0] == pytest.approx(LON + 170)
    assert field.current_at((-179.55, 50), 0) == pytest.approx(sea(10.45, 50)[:2], abs=1e-6)


@pytest.mark.parametrize("make", [regular, roms])
def test_mean_over_a_range_of_depths(tmp_path, make):
    field = read(tmp_path, make(), depth=(5, 45))

    assert field.current_at((10, 50), 0) == pytest.approx(sea(10, 50, 0, 25)[:2], abs=1e-3)


def shelf():
    """The sea, with its eastern columns only 20 m deep."""
    data = regular()
    bed = xr.DataArray(np.where(LON > 10.55, 20.0, 100), dims="longitude") + 0 * data.latitude
    return data.where(data.depth < bed), bed.transpose(*PLANE)


def test_no_water_at_a_depth_is_land_and_a_mean_stops_at_the_bed(tmp_path):
    data, bed = shelf()
    data["deptho"] = bed.drop_attrs()

    assert read(tmp_path, data, depth=25).is_land([(10.8, 50), (10.2, 50)]).tolist() == [
        True,
        False,
    ]
    # Linear down to the last level with water, at 10 m, and that level's value from there to 20 m.
    expected = (sea(10.8, 50, 0, 5)[0] + sea(10.8, 50, 0, 10)[0]) / 2
    assert read(tmp_path, data, depth=(0, 60)).current_at((10.8, 50), 0)[0] == pytest.approx(
        expected
    )


def test_all_levels_keep_the_bed_as_missing_temperature(tmp_path):
    data, _ = shelf()
    field = read(tmp_path, data, temperature=True, levels="all")

    assert field.depths.tolist() == DEPTHS.tolist()
    assert field.land.sum() == 9
    np.testing.assert_allclose(field.temperature[0], data.thetao, atol=1e-5)
    np.testing.assert_allclose(field.current[0, ..., 0], data.uo.fillna(0), atol=1e-6)


def test_s_levels_are_interpolated_to_fixed_ones(tmp_path):
    field = read(tmp_path, roms(), currents=False, temperature=True, levels=[10, 50, 90])

    expected = [sea(10, 50, 0, 10)[2], sea(10, 50, 0, 50)[2], np.nan]
    np.testing.assert_allclose(field.temperature[0, 0, :, 8, 9], expected, atol=1e-4)


def test_zeros_below_the_bed_are_no_calm(tmp_path):
    files = nemo()
    for data, name in zip(files, ("votemper", "vozocrtx", "vomecrty"), strict=True):
        data[name][:, 2:, 10:, 10:] = 0

    assert read(tmp_path, *files, depth=20).land[12, 12]
    assert not read(tmp_path, *files, depth=10).land[12, 12]


@pytest.mark.parametrize("sign", [1, -1])
def test_bathymetry_from_a_static_file_that_covers_more(tmp_path, sign):
    lon, lat = np.linspace(0, 30, 301), np.linspace(40, 55, 151)
    bed = sign * (10 * lon + lat[:, None])
    static = xr.Dataset({"deptho": (PLANE, bed)}, {"longitude": lon, "latitude": lat})

    field = read(tmp_path, regular(), static)

    np.testing.assert_allclose(field.bathymetry, 10 * LON + LAT[:, None], rtol=1e-6)


@pytest.mark.parametrize(("unit", "full"), [("1", 1), ("%", 100)])
def test_ice_of_the_times_held(tmp_path, unit, full):
    data = regular()
    cover = np.zeros((4, len(LAT), len(LON)))
    cover[:, 0], cover[3, 1], cover[:, 2] = 0.9, 0.2, 0.1
    data["siconc"] = (("time", *PLANE), cover * full, {"units": unit})

    assert read(tmp_path, data).ice.all(1)[:3].tolist() == [True, True, False]
    assert read(tmp_path, data, end=at_hour(12)).ice.all(1)[:3].tolist() == [True, False, False]


def idealised(east, north=0.0):
    data = regular(depths=DEPTHS[:1])[["uo", "vo"]]
    shape = data.uo.shape
    return data.copy(data={"uo": np.broadcast_to(east, shape), "vo": np.broadcast_to(north, shape)})


ROWS, COLUMNS = np.arange(-6.0, 7)[:, None], np.arange(-10.0, 11)


@pytest.mark.parametrize(
    "data",
    [
        idealised(0.0),
        idealised(0.1 * ROWS),
        idealised(-0.1 * ROWS, 0.1 * COLUMNS),
        idealised(np.exp(-4 * ROWS**2).astype("f4")),
        idealised(np.reshape([0.0, 1, 0, -1], (4, 1, 1, 1)) * (2 + 0.1 * COLUMNS)),
    ],
    ids=["calm", "shear", "eddy", "fading jet", "tide with slack water"],
)
def test_calm_water_is_not_land(tmp_path, data):
    assert not read(tmp_path, data).land.any()


def test_zeros_beside_marked_land_are_calm_water(tmp_path):
    land = island((len(LAT), len(LON)))
    field = read(tmp_path, idealised(np.where(land, np.nan, ROWS > 2)))

    assert np.array_equal(field.land, land)


def test_zero_land_is_told_and_can_be_overruled(tmp_path):
    data = regular().fillna(0)

    assert "--zeros water" in read(tmp_path, data).notes[0]
    assert not read(tmp_path, data, flags={"zeros": "water"}).land.any()


def test_a_region_wholly_inland_of_zero_land_is_land(tmp_path):
    data = idealised(np.where(COLUMNS > 5, 0.5, 0))

    assert read(tmp_path, data, around=[LatLon(50, 9.3)]).land.all()


def test_a_folder_of_many_files_leaves_none_open(tmp_path):
    paths = save(tmp_path, *(regular(hours=[hour]) for hour in range(8)))

    with open_forecast([tmp_path]) as forecast:
        forecast.read()
        for path in paths:
            netCDF4.Dataset(path, "a").close()  # HDF5 refuses this while a reader holds the file.


@pytest.fixture(scope="module")
def huge(tmp_path_factory):
    """40 GB of currents on a 1/24° globe, of which only a patch near 50°N 10°E was ever written."""
    path = tmp_path_factory.mktemp("huge") / "globe.nc"
    axes = {
        "time": np.arange(144.0),
        "lat": np.arange(-2040, 2040) / 24,
        "lon": np.arange(8640) / 24,
    }
    with netCDF4.Dataset(path, "w") as file:
        for name, values in axes.items():
            file.createDimension(name, len(values))
            file.createVariable(name, "f8", name)[:] = values
        file["time"].units = SINCE
        for name in "uv":
            variable = file.createVariable(
                name, "f4", tuple(axes), zlib=True, chunksizes=(1, 120, 120)
            )
            variable[:, 3200:3280, 200:280] = 0.25
    return path


def test_a_short_passage_needs_memory_for_its_region_only(huge):
    tracemalloc.start()
    with open_forecast([huge]) as forecast:
        assert forecast.grid.cell_size < 5000
        field = forecast.read(around=[LatLon(50, 10), LatLon(50.2, 10.4)], margin=30e3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert (field.current == 0.25).all()
    assert peak < 40e6  # One level of one variable at one time is 141 MB.


def test_a_region_past_the_limit_is_refused_unread(huge):
    with open_forecast([huge]) as forecast, pytest.raises(BadInput, match="limit of 500,000,000"):
        forecast.read()

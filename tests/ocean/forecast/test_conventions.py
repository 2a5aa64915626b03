"""The same sea, saved in many ways, reads as that sea."""

import numpy as np
import pytest
import xarray as xr
from forecast_files import (
    DEPTHS,
    HOURS,
    LAT,
    LON,
    START,
    CGrid,
    at_hour,
    island,
    mitgcm,
    nemo,
    pom,
    regular,
    roms,
    save,
    sea,
)
from pyproj import CRS, Geod, Transformer

from toolkit.api.inspection import inspect
from toolkit.ocean.forecast.reader import open_forecast
from toolkit.settings.forecast import ReaderConfig


def with_attrs(data, **changes):
    """A copy in which the named variables have these attributes alone."""
    data = data.copy(deep=True)
    for name, attrs in changes.items():
        data[name].attrs = attrs
    return data


def scaled(data, factor, unit):
    return data.assign({n: (data[n] * factor).assign_attrs(units=unit) for n in ("uo", "vo")})


def bare():
    data = regular().rename(uo="u", vo="v", thetao="temp", latitude="lat", longitude="lon")
    return with_attrs(data, u={}, v={}, temp={}, lat={}, lon={}, depth={})


def packed():
    data = regular()
    for name in data:
        data[name].encoding = {
            "dtype": "i2",
            "scale_factor": -0.001,
            "add_offset": 5.0,
            "_FillValue": -30000,
        }
        data[name].attrs["valid_range"] = np.array([0, 1], "i2")
    return data


def timed(values, **attrs):
    return regular().assign_coords(time=("time", values, attrs))


def masked(name, marks, **attrs):
    """Plausible values on land, which only the mask gives away."""
    return regular().fillna(0.2).assign({name: (("latitude", "longitude"), marks, attrs)})


def two_dimensional(data):
    lon, lat = np.meshgrid(data.longitude, data.latitude)
    data = data.drop_vars(["latitude", "longitude"]).rename(latitude="Y", longitude="X")
    return data.assign(Longitude=(("Y", "X"), lon + 360), Latitude=(("Y", "X"), lat))


def speed_and_direction(turn=0, **described):
    data = regular()
    speed = np.hypot(data.uo, data.vo).assign_attrs(standard_name="sea_water_speed")
    towards = (np.degrees(np.arctan2(data.uo, data.vo)) + turn) % 360
    towards.attrs = described
    return data.drop_vars(["uo", "vo"]).assign(spd=speed, drc=towards)


def with_decoys():
    data = regular()
    decoys = {
        "u10": "eastward_wind",
        "v10": "northward_wind",
        "usi": "eastward_sea_ice_velocity",
        "vsi": "northward_sea_ice_velocity",
        "ugos": "surface_geostrophic_eastward_sea_water_velocity",
        "vgos": "surface_geostrophic_northward_sea_water_velocity",
        "vsdx": "sea_surface_wave_stokes_drift_x_velocity",
        "vsdy": "sea_surface_wave_stokes_drift_y_velocity",
        "water_u_bottom": "eastward_sea_water_velocity_at_bottom",
        "u_err": "eastward_sea_water_velocity standard_error",
        "bottomT": "sea_water_potential_temperature_at_sea_floor",
        "t": "air_temperature",
    }
    return data.assign(
        {n: (data.uo * 0 + 3).assign_attrs(standard_name=s) for n, s in decoys.items()}
    )


def ensemble(dim):
    data = regular()
    return xr.concat([data - 0.1, data + 0.1], xr.DataArray([1, 2], dims=dim, name=dim))


def roms_grid_apart():
    data = roms()
    fixed = [name for name in data if name.startswith(("lon", "lat", "mask")) or name == "h"]
    return [data.drop_vars(fixed), data[fixed]]


def croco():
    data = roms().drop_vars(["lon_u", "lat_u", "lon_v", "lat_v", "Vtransform"])
    data["u"], data["v"] = data.u.rename(eta_u="eta_rho"), data.v.rename(xi_v="xi_rho")
    constants = {"Cs_r": data.Cs_r.values, "hc": 20.0, "VertCoordType": "NEW"}
    return data.drop_vars(["Cs_r", "hc"]).assign_attrs(constants)


def nemo_without_land_processors():
    files = nemo()
    for data in files:
        data.nav_lon[3:6, 4:7] = data.nav_lat[3:6, 4:7] = -1
    return files


def pom_with_centres_only():
    data = pom().drop_vars(["east_u", "north_u", "east_v", "north_v"])
    return data.assign(dum=data.fsm, dvm=data.fsm)


def mom_with_a_static_file():
    data = two_dimensional(regular())
    nominal = {
        "X": ("X", LON - 30, {"units": "degrees_east", "long_name": "h point nominal longitude"}),
        "Y": ("Y", LAT - 30, {"units": "degrees_north", "long_name": "h point nominal latitude"}),
    }
    data = data.rename(Longitude="geolon", Latitude="geolat").assign_coords(nominal)
    return [data.drop_vars(["geolon", "geolat"]), data[["geolon", "geolat"]]]


LAND = island((len(LAT), len(LON)))
CONVENTIONS = {
    "copernicus": regular,
    "descending latitude": lambda: regular().sortby("latitude", ascending=False),
    "descending longitude": lambda: regular().sortby("longitude", ascending=False),
    "deepest level first": lambda: regular().sortby("depth", ascending=False),
    "times out of order": lambda: regular().isel(time=[2, 0, 3, 1]),
    "transposed": lambda: regular().transpose("longitude", "latitude", "time", "depth"),
    "no attributes": bare,
    "packed, with a wrong valid range": packed,
    "cm/s": lambda: scaled(regular(), 100, "cm s-1"),
    "knots": lambda: scaled(regular(), 3600 / 1852, "knots"),
    "kelvin": lambda: regular().assign(thetao=(regular().thetao + 273.15).assign_attrs(units="K")),
    "unlabelled kelvin": lambda: bare().assign(temp=bare().temp + 273.15),
    "depths in cm": lambda: regular().assign_coords(
        depth=("depth", DEPTHS * 100, {"units": "centimeters"})
    ),
    "hours since analysis": lambda: timed(
        HOURS, units="hours since analysis", time_origin="2024-02-27 00:00:00"
    ),
    "hycom's tau": lambda: regular().assign(
        tau=("time", HOURS + 99, {"units": "hours since analysis"})
    ),
    "grads days since year 1": lambda: timed(
        738944 + HOURS / 24, units="days since 1-1-1 00:00:0.0"
    ),
    "day as a number": lambda: timed(20240227 + HOURS / 24, units="day as %Y%m%d.%f"),
    "origin with a month's name": lambda: timed(HOURS, units="hours since 27-FEB-2024 00:00"),
    "origin with a bare hour and offset": lambda: timed(HOURS, units="Hour since 2024-02-27T02+02"),
    "times as text": lambda: timed([at_hour(h).isoformat() for h in HOURS]),
    "a file for each time": lambda: [regular().isel(time=n) for n in (3, 1, 0, 2)],
    "overlapping files": lambda: [regular().isel(time=slice(3)), packed().isel(time=slice(2, 4))],
    "a file for each variable": lambda: [regular()[[name]] for name in ("vo", "thetao", "uo")],
    "temperature at fewer times": lambda: [
        regular()[["uo", "vo"]],
        regular(hours=[0, 18])[["thetao"]],
    ],
    "land as zeros": lambda: regular().fillna(0),
    "land as an undeclared -999": lambda: regular().fillna(-999),
    "land as an undeclared 1e20": lambda: regular().fillna(1e20),
    "mask of the sea": lambda: masked("mask", 1 - LAND),
    "mask of the land": lambda: masked("m", 1 * LAND, standard_name="land_binary_mask"),
    "mask with codes": lambda: masked(
        "mask", 1 + LAND, flag_masks=[1, 2], flag_meanings="water land"
    ),
    "mislabelled mask": lambda: masked("mask", 1 - LAND, standard_name="land_binary_mask").where(
        lambda d: d.mask > 0, 0
    ),
    "rtofs": lambda: two_dimensional(regular()).rename(time="MT", uo="u_velocity", vo="v_velocity"),
    "speed and direction": lambda: speed_and_direction(
        long_name="current direction, clockwise from north"
    ),
    "speed and origin": lambda: speed_and_direction(
        180, standard_name="sea_water_velocity_from_direction"
    ),
    "among wind, ice and waves": with_decoys,
    "members": lambda: ensemble("member"),
    "a file for each realization": lambda: [
        ensemble("realization").isel(realization=n) for n in (0, 1)
    ],
    "roms": roms,
    "roms, first transform": lambda: roms(transform=1),
    "roms, turned past a right angle": lambda: roms(angle=-130),
    "roms, turned upside down": lambda: roms(angle=180),
    "roms with a grid file": roms_grid_apart,
    "roms cut to equal shapes": lambda: roms().isel(
        eta_rho=slice(16), eta_u=slice(16), xi_rho=slice(18), xi_v=slice(18)
    ),
    "roms cut with outer faces": lambda: roms().isel(
        xi_rho=slice(1, -1), xi_v=slice(1, -1), eta_rho=slice(1, -1), eta_u=slice(1, -1)
    ),
    "croco": croco,
    "pom": pom,
    "pom with the centres' coordinates only": pom_with_centres_only,
    "nemo": nemo,
    "nemo, unturned": lambda: nemo(angle=0),
    "nemo without land processors": nemo_without_land_processors,
    "mitgcm": mitgcm,
    "mom with a static file": mom_with_a_static_file,
}


@pytest.mark.parametrize("convention", CONVENTIONS)
def test_values_between_nodes_times_and_levels(tmp_path, convention):
    made = CONVENTIONS[convention]()
    save(tmp_path, *(made if isinstance(made, list) else [made]))

    found = inspect(tmp_path, at=(50.083, 10.137), time=at_hour(8.5), depth=17)

    expected = sea(10.137, 50.083, 8.5, 17)
    assert (found.east, found.north, found.temperature) == pytest.approx(expected, abs=1e-3)
    with open_forecast([tmp_path]) as forecast:
        field = forecast.read(temperature=True)
    assert forecast.times == [at_hour(hours) for hours in HOURS]
    assert field.land.sum() == 9
    assert not field.current[..., field.land, :].any()
    assert np.isnan(field.temperature[..., field.land]).all()


@pytest.mark.parametrize(
    "files", [nemo()[1:], nemo(angle=0)[1:], [mitgcm().drop_vars("Temp")], [pom().drop_vars("t")]]
)
def test_staggered_currents_alone_give_the_centres(tmp_path, files):
    with open_forecast(save(tmp_path, *files)) as forecast:
        field = forecast.read(depth=20)

    assert np.array_equal(field.land, CGrid().land)
    assert field.grid.position((9, 8)) == pytest.approx((10, 50), abs=1e-6)
    assert field.current_at((10.1, 50.05), 0) == pytest.approx(
        sea(10.1, 50.05, 0, 20)[:2], abs=1e-3
    )


@pytest.mark.parametrize("stride", [2, 3])
@pytest.mark.parametrize("dropped", [[], ["temp", "lon_rho", "lat_rho", "mask_rho"]])
def test_staggered_grid_thinned_on_download(tmp_path, stride, dropped):
    data = roms().drop_vars(dropped)
    data = data.isel(
        {dim: slice(None, None, stride) for dim in data.dims if dim[:2] in ("xi", "et")}
    )

    found = inspect(save(tmp_path, data), at=(50.083, 10.137), depth=17)

    # Each value comes from 2.5 km away, over which the current changes by 0.007 m/s.
    assert (found.east, found.north) == pytest.approx(sea(10.137, 50.083, 0, 17)[:2], abs=0.01)


def test_a_closed_face_counts_as_still_water(tmp_path):
    data = roms(angle=0)
    with open_forecast(save(tmp_path, data)) as forecast:
        east_of_the_island = forecast.read().current[0, 0, 0, 4, 7, 0]

    assert east_of_the_island == pytest.approx(float(data.u[0, -1, 4, 7]) / 2)


def test_a_missing_face_in_open_water_is_no_calm(tmp_path):
    data = roms()
    data.u[2, :, 12, 12] = np.nan
    with open_forecast(save(tmp_path, data)) as forecast:
        land = forecast.read(end=START).land

    assert np.argwhere(land & ~CGrid().land).tolist() == [[12, 12], [12, 13]]


def test_wetting_and_drying_mask(tmp_path):
    data = roms()
    data["wetdry_mask_rho"] = data.zeta * 0 + 1
    data.wetdry_mask_rho[3, 10, 11] = 0
    with open_forecast(save(tmp_path, data)) as forecast:
        assert np.argwhere(forecast.read().land & ~CGrid().land).tolist() == [[10, 11]]


def test_stretching_is_computed_where_only_its_parameters_are_stored(tmp_path):
    # With theta_b = 0, the fourth function is the cosh curve that the file was made with.
    data = roms().drop_vars("Cs_r").assign(Vstretching=4, theta_s=3.0, theta_b=0.0)

    found = inspect(save(tmp_path, data), at=(50, 10), depth=40)

    assert found.temperature == pytest.approx(sea(10, 50, 0, 40)[2], abs=1e-3)


def test_noleap_calendar_skips_the_leap_day_without_a_hole(tmp_path):
    data = timed(np.arange(4.0), units="days since 2024-02-27", calendar="noleap")
    with open_forecast(save(tmp_path, data)) as forecast:
        assert [f"{time:%m-%d}" for time in forecast.times] == ["02-27", "02-28", "03-01", "03-02"]


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize(
    ("crs", "unit", "step"),
    [
        ("+proj=stere +lat_0=90 +lat_ts=60 +lon_0=-45 +R=6371000", "km", 5),
        (
            "+proj=ob_tran +o_proj=longlat +o_lat_p=40 +o_lon_p=0 +lon_0=-20 +R=6371000",
            "degrees",
            0.05,
        ),
    ],
)
def test_projected_grid_without_latitudes(tmp_path, crs, unit, step, descending):
    size = 1000 if unit == "km" else 1
    to_earth = Transformer.from_crs(crs, "EPSG:4326", always_xy=True)
    middle = np.array(to_earth.transform(10, 50, direction="INVERSE")) / size
    x, y = middle[:, None] + step * np.arange(-5, 6)
    plane = np.meshgrid(x * size, y * size)
    lon, lat = to_earth.transform(*plane)
    ahead = to_earth.transform(plane[0] + step * size / 100, plane[1])
    x_axis = np.radians(90 - Geod(ellps="sphere").inv(lon, lat, *ahead)[0])
    east, north, _ = sea(lon, lat)
    along = (east + 1j * north) * np.exp(-1j * x_axis)
    data = xr.Dataset(
        {
            "u": (("y", "x"), along.real, {"standard_name": "sea_water_x_velocity"}),
            "v": (("y", "x"), along.imag, {"standard_name": "sea_water_y_velocity"}),
            "mapping": ((), 0, CRS(crs).to_cf()),
        },
        {"x": ("x", x, {"units": unit}), "y": ("y", y, {"units": unit})},
    )

    paths = save(tmp_path, data.sortby(["x", "y"], ascending=not descending))
    found = inspect(paths, at=(50.03, 10.04))

    assert (found.east, found.north) == pytest.approx(sea(10.04, 50.03)[:2], abs=1e-3)
    assert found.time is None


def test_flags_settle_a_file_that_explains_nothing(tmp_path):
    x, y = Transformer.from_crs(4326, 32632, always_xy=True).transform(9, 50)
    flow = np.ones((2, 3, 3))
    data = xr.Dataset(
        {"a": (("t", "y", "x"), 30 * flow), "b": (("t", "y", "x"), -40 * flow)},
        {"t": [0, 1], "x": x + 1000 * np.arange(-1, 2), "y": y + 1000 * np.arange(-1, 2)},
    )
    flags = ReaderConfig(
        u_var="a",
        v_var="b",
        current_units="cm/s",
        time_units="days since 2024-02-27",
        crs="EPSG:32632",
        vectors="grid",
    )

    found = inspect(save(tmp_path, data), at=(50, 9), reader=flags)

    assert (found.east, found.north) == pytest.approx((0.3, -0.4), abs=1e-4)
    assert found.time == START


def test_assumed_units_are_told(tmp_path):
    notes = " ".join(inspect(save(tmp_path, bare())).notes)

    assert "m/s was assumed" in notes
    assert "°C was assumed" in notes


def test_undeclared_fill_values_are_told(tmp_path):
    assert "such as -999" in inspect(save(tmp_path, regular().fillna(-999))).notes[0]

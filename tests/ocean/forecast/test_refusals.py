"""Each faulty or ambiguous file is refused with its cause and the mend."""

import numpy as np
import pytest
import xarray as xr
from forecast_files import LAT, LON, CGrid, nemo, regular, roms, save

from toolkit.errors import BadInput
from toolkit.ocean.forecast.reader import open_forecast
from toolkit.settings.forecast import ReaderConfig
from toolkit.settings.notation import LatLon


def read(paths, flags=None, **what):
    with open_forecast(paths, ReaderConfig(**flags or {})) as forecast:
        return forecast.read(**what)


def with_step(data, names, value):
    for name in names:
        data[name][2] = value
    return data


def relabelled(**attrs):
    data = regular()
    return data.assign(uo=data.uo.assign_attrs(attrs), vo=data.vo.assign_attrs(attrs))


def two_currents():
    data = regular()
    return data.assign(utotal=data.uo + 0.1, vtotal=data.vo + 0.1)


def unexplained_vectors():
    grid = CGrid()
    lon, lat = grid.position(grid.rows, grid.columns)
    named = {"u": lon / 20, "v": lat / 100, "lon": lon, "lat": lat}
    return xr.Dataset({name: (("y", "x"), values) for name, values in named.items()})


LATER = regular(hours=[24, 30])
FAULTS = {
    "another box": ([regular(), LATER.isel(longitude=slice(15))], "different grids"),
    "a shifted box": ([regular(), LATER.assign_coords(latitude=LAT + 0.1)], "different grids"),
    "v elsewhere": ([regular()[["uo"]], regular(lon=LON + 0.1)[["vo"]]], "different grids"),
    "temperature elsewhere": (
        [regular()[["uo", "vo"]], regular(lon=LON + 9)[["thetao"]]],
        "different grids",
    ),
    "another product": ([regular(), nemo()[1], nemo()[2]], "different grids"),
    "cm/s that show only elsewhere": (
        [regular() * xr.DataArray(np.where(LON > 10.8, 100, 4), dims="longitude")],
        "no sea has",
    ),
    "other levels": (
        [regular(), LATER.assign_coords(depth=[0, 5, 8, 9])],
        "different grids in depth",
    ),
    "no currents": ([regular()[["thetao"]]], "no currents.*thetao.*--u-var"),
    "wind alone": ([relabelled(standard_name="eastward_wind")], "no currents"),
    "u alone": ([regular()[["uo"]]], "northward one is missing"),
    "v ends early": ([regular()[["uo"]], regular(hours=[0, 6, 12])[["vo"]]], "18:00:00Z has no vo"),
    "blank step": ([with_step(regular(), ["uo", "vo"], np.nan)], "2024-02-27T12:00:00Z is blank"),
    "blank staggered v": (
        [with_step(roms(), ["v"], np.nan)],
        "v in part0.nc at .*T12:00:00Z is blank",
    ),
    "step of zeros": ([with_step(regular(), ["uo", "vo"], 0)], "T12:00:00Z is blank, with zeros"),
    "two runs": (
        [regular(), regular(hours=[18, 24]) * 1.1],
        "conflicting duplicates for .*T18:00:00Z in part0.nc and part1.nc",
    ),
    "a repeated time": (
        [regular().assign_coords(time=regular(hours=[0, 6, 6, 12]).time)],
        "conflicting duplicates",
    ),
    "hole": (
        [regular(), regular(hours=[36, 42])],
        "hole .* from 2024-02-27T18:00:00Z to 2024-02-28T12:00:00Z.*--max-gap 18",
    ),
    "hole before the last time": ([regular(hours=[0, 6, 18])], "hole"),
    "cm/s labelled m/s": ([regular() * 100], "labelled m s-1.*no sea has.*--current-units"),
    "no unit of speed": ([relabelled(units="m3/s")], "'m3/s' of uo.*--current-units"),
    "two currents": ([two_currents()], "--u-var uo --v-var vo or --u-var utotal --v-var vtotal"),
    "unexplained vectors": ([unexplained_vectors()], "35°.*--vectors earth or --vectors grid"),
    "undated": ([regular().assign_coords(time=[0, 1, 2, 3])], "no dates.*--time-units"),
    "day-first origin": (
        [regular().assign_coords(time=("time", [0, 1, 2, 3], {"units": "days since 01-02-2024"}))],
        "--time-units",
    ),
    "30 February": (
        [
            regular().assign_coords(
                time=(
                    "time",
                    [0, 1, 2, 3],
                    {"units": "days since 2024-02-28", "calendar": "360_day"},
                )
            )
        ],
        "real calendar lacks",
    ),
    "unknown dimension": ([regular().expand_dims(scenario=2)], "dimension scenario"),
    "one column": ([regular().isel(longitude=[3])], "at least 2 × 2"),
    "no coordinates": (
        [regular().drop_vars(["latitude", "longitude"])],
        "no latitude and longitude.*--crs",
    ),
    "unstructured": (
        [regular().stack(node=("latitude", "longitude")).reset_index("node")],
        "unstructured",
    ),
    "staggered files of two grids": ([nemo()[1], nemo(angle=10)[2]], "different grids"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_fault_is_named(tmp_path, fault):
    datasets, message = FAULTS[fault]
    with pytest.raises(BadInput, match=message):
        read(save(tmp_path, *datasets), around=[LatLon(50, 10)])


@pytest.mark.parametrize(
    ("fault", "flags"),
    [
        ("hole", {"max_gap": 18}),
        ("cm/s labelled m/s", {"current_units": "cm/s"}),
        ("two currents", {"u_var": "utotal", "v_var": "vtotal"}),
        ("unexplained vectors", {"vectors": "earth"}),
        ("undated", {"time_units": "hours since 2024-01-01"}),
        ("step of zeros", {"zeros": "water"}),
    ],
)
def test_the_named_flag_mends_it(tmp_path, fault, flags):
    assert 0.3 < read(save(tmp_path, *FAULTS[fault][0]), flags).current_at((10, 50), 0)[0] < 0.6


def test_a_forecast_may_thin_out(tmp_path):
    hours = [0, 1, 2, 3, 6, 9, 12, 18, 24]

    assert (read(save(tmp_path, regular(hours=hours))).seconds / 3600).tolist() == hours


def test_a_gap_in_one_region_is_land_and_no_blank_step(tmp_path):
    data = regular()
    data.uo[2, :, :, 10:] = np.nan

    assert read(save(tmp_path, data), around=[LatLon(50, 10.7)]).land.all()


def test_a_doubtful_temperature_stops_only_those_who_read_it(tmp_path):
    data = regular()
    paths = save(tmp_path, data.assign(other=data.thetao))

    assert read(paths).current is not None
    with pytest.raises(BadInput, match="--temperature-var thetao or --temperature-var other"):
        read(paths, temperature=True)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (regular(), "holds 0 to 60 m, not 70 m"),
        (regular().isel(depth=0, drop=True), "holds a single level"),
        (roms().drop_vars(["Cs_r", "hc"]), "lacks Cs_r and hc"),
        (roms().drop_vars("h"), "lacks the bathymetry"),
    ],
)
def test_a_depth_that_the_file_cannot_give(tmp_path, data, message):
    with pytest.raises(BadInput, match=message):
        read(save(tmp_path, data), depth=70)


@pytest.mark.parametrize("records", [[], ["time"]])
@pytest.mark.parametrize(
    "kind", ["NETCDF3_CLASSIC", "NETCDF3_64BIT", "NETCDF3_64BIT_DATA", "NETCDF4"]
)
def test_cut_off_download(tmp_path, kind, records):
    (path,) = save(tmp_path, regular(), format=kind, engine="netcdf4", unlimited_dims=records)
    whole = path.read_bytes()
    assert read([path]).land.sum() == 9

    for length in (len(whole) - 1, len(whole) // 2, 300, 10):
        path.write_bytes(whole[:length])
        with pytest.raises(BadInput, match=r"cut.off.*download it again"):
            read([path])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"\n<!DOCTYPE html><title>Sign in</title>", "web page"),
        (b"GRIB\0\0\0\2", "GRIB"),
        (b"\x1f\x8b\x08", "gzip"),
        (b"Error { code = 404; }", "not a NetCDF file"),
        (bytes(range(256)) * 9, "not a NetCDF file"),
    ],
)
def test_not_netcdf(tmp_path, content, message):
    (tmp_path / "forecast.nc").write_bytes(content)
    with pytest.raises(BadInput, match=message):
        read([tmp_path / "forecast.nc"])


def test_nothing_to_read(tmp_path):
    with pytest.raises(BadInput, match="no file or folder"):
        read([tmp_path / "absent.nc"])
    with pytest.raises(BadInput, match="holds no NetCDF file"):
        read([tmp_path])

import numpy as np
import pytest
import xarray as xr
from survey_files import HOT_SPOT, forecast, saved, tracks_in

from toolkit.api import BadInput, assimilate, inspect, survey
from toolkit.cli.main import main
from toolkit.settings.survey import ErrorConfig, OptimiserConfig, SurveyConfig

HEADER, NOON = "time,lat,lon,depth,temperature", "2024-01-02T00:00Z"
WARMER = f"{NOON},0.5,11.5,50,19.5"
"""Half a degree above the forecast, whose standard deviation in time is one degree there."""


@pytest.fixture
def fold(tmp_path):
    def folded(sea, *rows, header=HEADER, **more):
        table = tmp_path / "ctd.csv"
        table.write_text("\n".join([header, *rows]), encoding="utf-8")
        files = saved(sea, tmp_path / "sea.nc") if isinstance(sea, xr.Dataset) else sea
        return assimilate(files, observations=table, out=tmp_path / "out.nc", **more)

    return folded


def members_at_the_spot(path):
    with xr.open_dataset(path) as data:
        return data.thetao.sel(lat=0.5, lon=11.5, depth=50, method="nearest").isel(time=1).values


@pytest.mark.parametrize(("members", "variance"), [(1, 1 + 0.05**2), (3, 1.0)])
def test_one_measurement_gives_kalmans_mean_and_variance(fold, members, variance):
    found = fold(forecast(members=members), WARMER, errors=ErrorConfig(observation_error=0.5))

    after, gain = members_at_the_spot(found.file), variance / (variance + 0.25)
    assert after.mean() == pytest.approx(19 + 0.5 * gain, abs=1e-4)
    assert after.var(ddof=1) == pytest.approx(variance * (1 - gain), rel=1e-3)


def test_dense_measurements_count_as_one_for_their_cell_and_time(fold):
    once = members_at_the_spot(fold(forecast(), WARMER).file)

    found = fold(forecast(), *(f"{NOON},0.5,11.5,50,{19.5 + off}" for off in [-0.2, 0.2] * 50))

    assert (found.used, found.averages) == (100, 1)
    np.testing.assert_allclose(members_at_the_spot(found.file), once, atol=1e-4)


def test_every_row_is_used_or_reported_with_its_line(fold):
    floor = np.full((21, 21), 120.0)
    floor[:3] = -1
    clean = members_at_the_spot(fold(forecast(floor=floor), WARMER).file)
    faults = {
        f"{NOON},0.5,11.5,50,": "with gaps",
        ",0.5,11.5,50,19": "with gaps",
        f"{NOON},0.5,11.5,50,-999": "with absurd values",
        f"{NOON},95,11.5,50,19": "with absurd values",
        f"{NOON},0.5,13,50,19": "outside the grid",
        f"{NOON},-0.9,11,0,20": "on land",
        "2024-02-01T00:00Z,0.5,11.5,50,19": "outside the forecast's times",
        f"{NOON},0.5,11.5,140,17": "below the sea bed or the last level",
        f"{NOON},0.5,11.5,50,35": "over 8 °C from the forecast",
    }

    found = fold(forecast(floor=floor), WARMER, *faults)

    lines = {line: why for why, lines in found.left_out.items() for line in lines}
    assert lines == dict(enumerate(faults.values(), 3)) and (found.used, found.rows) == (1, 10)
    np.testing.assert_array_equal(members_at_the_spot(found.file), clean)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("\ufeffCast 7\n\nTemp (°C);Depth;Lat;Lon;Date;Time", "19,5;50;0,5;11,5;02.01.2024;00:00"),
        ("time\tlatitude\tlongitude\tdepth (ft)\ttemp (°F)", f"{NOON}\t0.5\t11.5\t164.042\t67.1"),
        (
            f"{HEADER}\nUTC,degrees_north,degrees_east,m,K",
            "2024-01-02 01:00+01:00,0.5,11.5,50,292.65",
        ),
    ],
)
def test_a_spreadsheets_table_gives_the_same_analysis(fold, header, row):
    clean = members_at_the_spot(fold(forecast(), WARMER).file)

    after = members_at_the_spot(fold(forecast(), row, header=header).file)

    np.testing.assert_allclose(after, clean, atol=1e-3)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("02/01/2024 00:00,0.5,11.5,50,19", "day or month first"),
        (f"{NOON},11.5,0.5,50,19", "1 outside the grid"),
        (f"{NOON},0.5,11.5,50,292.65", r"heading says \(K\)"),
        (f"{NOON},0.5,11.5,-50,19", "negative"),
        (f"{NOON},0.5,11.5,50,19,5", "line 2"),
    ],
)
def test_a_table_that_could_be_misread_is_refused(fold, tmp_path, row, cause):
    with pytest.raises(BadInput, match=cause):
        fold(forecast(), row)

    assert not (tmp_path / "out.nc").exists()


def test_the_output_keeps_the_inputs_layout_units_and_other_variables(fold):
    clean = members_at_the_spot(fold(forecast(), WARMER).file)
    sea = forecast(east=0.3).isel(lat=slice(None, None, -1), depth=slice(None, None, -1))
    sea["thetao"] = (sea.thetao + 273.15).assign_attrs(sea.thetao.attrs, units="K")
    sea = sea.transpose("time", "lon", "lat", "depth")
    sea.thetao.encoding = {"dtype": "i2", "scale_factor": 5e-4, "add_offset": 290, "_FillValue": -9}

    found = fold(sea, WARMER)

    np.testing.assert_allclose(members_at_the_spot(found.file) - 273.15, clean, atol=3e-3)
    with xr.open_dataset(found.file, decode_times=False) as out:
        assert out.thetao.dims == ("member", *sea.thetao.dims)
        xr.testing.assert_equal(out.drop_vars(["thetao", "member"]), sea.drop_vars("thetao"))


def test_several_files_come_out_as_one_with_their_currents(fold, tmp_path):
    sea = forecast(east=0.3)
    files = [saved(sea.isel(time=[n]), tmp_path / f"day{n}.nc") for n in range(3)]

    point = inspect(fold(files, WARMER).file, at=HOT_SPOT, time=NOON, depth=50)

    assert (point.temperature, point.east) == pytest.approx((19.495, 0.3), abs=1e-3)


def test_survey_builds_the_same_ensemble_and_accepts_the_analysis(fold, tmp_path):
    def planned(path):
        config = SurveyConfig(optimiser=OptimiserConfig(modes=32))
        return survey(path, start=(0.3, 11.3), speed=0.25, config=config)

    found = fold(forecast(), f"{NOON},-0.9,10.1,400,12", errors=ErrorConfig(observation_error=10))
    built, stored = planned(tmp_path / "sea.nc"), planned(found.file)

    assert "40 ensemble members" in stored.uncertainty
    assert stored.variance_removed == pytest.approx(built.variance_removed, rel=0.03)


def test_the_loop_runs_on_the_gulf_of_oman(samples, tmp_path, capsys):
    sea = samples / "hycom_gulf_of_oman_temperature.nc"
    first, second, table, analysis = (tmp_path / name for name in ("a", "b", "ctd.csv", "new.nc"))
    usual = ["--speed", "1.25", "--still-water", "--members", "10"]
    assert main(["survey", str(sea), "--start", "24.4,57.8", "--out", str(first), *usual]) == 0
    flown = tracks_in(first)[0][1:9]
    with xr.open_dataset(sea) as data:
        rows = []
        for second_, lat, lon, depth in flown:
            time = np.datetime64(int(second_), "s")
            at = dict(zip(data.thetao.dims, (time, depth, lat, lon), strict=True))
            rows.append(f"{time},{lat},{lon},{depth},{0.5 + data.thetao.sel(at, 'nearest').item()}")
    table.write_text("\n".join([HEADER, *rows]))

    words = ["assimilate", str(sea), "--observations", str(table), "--out", str(analysis)]
    assert main([*words, *usual[-2:]]) == 0
    again = ["--start", f"{lat},{lon}", "--depart", str(time), "--out", str(second)]
    assert main(["survey", str(analysis), *again, *usual]) == 0

    assert "8 of 8 rows" in capsys.readouterr().out
    np.testing.assert_array_equal(tracks_in(second)[0][0, :3], flown[-1, :3])

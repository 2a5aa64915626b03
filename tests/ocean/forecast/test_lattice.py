"""Currents in a CSV table."""

import numpy as np
import pytest
from forecast_files import LON, at_hour, regular, sea

from toolkit.api.inspection import inspect
from toolkit.errors import BadInput
from toolkit.ocean.forecast.reader import open_forecast
from toolkit.settings.forecast import ReaderConfig


@pytest.fixture
def rows():
    """The sea's wet nodes, shuffled."""
    table = regular(hours=[0, 6], depths=[0, 20]).to_dataframe().reset_index().dropna()
    table["time"] = [at_hour(hours).isoformat() for hours in table.time]
    return table.sample(frac=1, random_state=0).round(6)


def written(tmp_path, rows, **options):
    rows.to_csv(tmp_path / "currents.csv", index=False, **options)
    return tmp_path / "currents.csv"


def in_cm(rows):
    faster = {"U (cm/s)": rows.uo * 100, "v_cm_s": rows.vo * 100}
    return rows.drop(columns=["uo", "vo"]).assign(**faster)


def as_set_and_drift(rows):
    polar = {
        "Speed [kn]": np.hypot(rows.uo, rows.vo) * 3600 / 1852,
        "Direction": np.degrees(np.arctan2(rows.uo, rows.vo)) % 360,
    }
    return rows.drop(columns=["uo", "vo"]).assign(**polar)


@pytest.mark.parametrize("options", [{}, {"sep": ";", "decimal": ",", "lineterminator": "\r\n"}])
@pytest.mark.parametrize("form", [lambda rows: rows, in_cm, as_set_and_drift])
def test_values_between_rows(tmp_path, rows, form, options):
    path = written(tmp_path, form(rows), **options)

    found = inspect(path, at=(50.083, 10.137), time=at_hour(2), depth=5)

    expected = sea(10.137, 50.083, 2, 5)
    assert (found.east, found.north, found.temperature) == pytest.approx(expected, abs=1e-5)


def test_nodes_left_out_are_land_even_whole_columns(tmp_path, rows):
    path = written(tmp_path, rows[abs(rows.longitude - 10.55) > 0.1])
    with open_forecast([path]) as forecast:
        field = forecast.read()

    assert field.grid.x[0] == pytest.approx(LON)
    assert field.land.sum() == 9 + 2 * 13


def test_table_across_the_antimeridian(tmp_path, rows):
    path = written(tmp_path, rows.assign(longitude=(rows.longitude + 350) % 360 - 180))

    assert inspect(path, at=(50, -179.95)).east == pytest.approx(sea(10.05, 50)[0], abs=1e-5)


def test_columns_named_by_flags(tmp_path, rows):
    path = written(tmp_path, rows.rename(columns={"uo": "Ost", "vo": "Nord"}))

    found = inspect(path, at=(50, 10), reader=ReaderConfig(u_var="Ost", v_var="Nord"))

    assert found.north == pytest.approx(-0.3)


def test_conflicting_rows_and_scattered_points_are_refused(tmp_path, rows):
    with pytest.raises(BadInput, match="conflicting duplicate"):
        inspect(written(tmp_path, rows.drop(columns="depth")))
    with pytest.raises(BadInput, match="scattered"):
        inspect(written(tmp_path, rows.assign(latitude=rows.vo, longitude=rows.uo + rows.thetao)))

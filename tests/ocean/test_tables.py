from datetime import UTC, datetime

import numpy as np
import pytest

from toolkit.errors import BadInput
from toolkit.ocean.tables import PLACE_COLUMNS, read_table

CLEAN = (
    "time,lat,lon,depth\n2024-01-13T06:00:00Z,48.5,-5.25,10\n2024-02-01T18:30:00Z,-0.125,7,1500\n"
)
STAMPS = [
    datetime(2024, 1, 13, 6, tzinfo=UTC).timestamp(),
    datetime(2024, 2, 1, 18, 30, tzinfo=UTC).timestamp(),
]


def read(tmp_path, text):
    path = tmp_path / "table.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    table = read_table(path, PLACE_COLUMNS, required=("lat", "lon"))
    return [table.stamps().tolist(), *(table.numbers(c).tolist() for c in ("lat", "lon", "depth"))]


def dated(first, second):
    return CLEAN.replace("2024-01-13T06:00:00Z", first).replace("2024-02-01T18:30:00Z", second)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", " , "),
        CLEAN.replace("48.5", '"48,5"').replace("-5.25", '"-5,25"').replace("-0.125", '"-0,125"'),
        "Casts by lat and lon\n" + CLEAN,
        "Survey, January 2024\n\n# by boat\n" + CLEAN + ",,,\n\n",
        CLEAN.replace("time,lat,lon,depth", "Time (UTC),LATITUDE [°N],Longitude_deg,Depth (m)"),
        CLEAN.replace("lat,", "lat (°),").encode("cp1252"),
        CLEAN.replace("depth\n", "depth\nUTC,degrees_north,degrees_east,m\n"),
        CLEAN.replace("\n", ",note\n"),
        CLEAN.replace("48.5,-5.25", "48°30'N,5.25W").replace("-0.125", "\u22120.125"),
        CLEAN.replace("time", "date,time").replace("T", ","),
        dated("13.01.2024 06:00", "01.02.2024 18:30"),
        dated("13/01/2024 06:00", "01/02/2024 18:30"),
        dated("1/13/2024 6:00 AM", "2/1/2024 6:30 PM"),
        dated("13 Jan 2024 06:00 UTC", "2024/02/01 19:30+01:00"),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    assert read(tmp_path, text) == [STAMPS, [48.5, -0.125], [-5.25, 7], [10, 1500]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (dated("03/01/2024 06:00", "01/02/2024 18:30"), "line 2.*day or month first"),
        (dated("45304.25", "45323.77"), "line 2.*ISO 8601"),
        (dated("24-01-13 06:00", "24-02-01 18:30"), "line 2.*ISO 8601"),
        (dated("Jan 2024", "Feb 2024"), "line 2.*ISO 8601"),
        (dated("2024-01-13 06:00 CET", "2024-02-01 18:30 CET"), "offset"),
        (dated("2024-01-13 06:00", "2024-02-01 18:30").replace("time", "time (local)"), "not UTC"),
        (CLEAN.replace("1500", '"1,500"'), "line 3.*thousands or decimals"),
        (CLEAN.replace(",", ";").replace(".", ",").replace("1500", "1.500"), "thousands"),
        (CLEAN.replace("48.5", "48,5"), "line 2: 5 cells"),
        (CLEAN.replace(",1500", ""), "line 3: 3 cells"),
        (CLEAN.replace("1500", "deep"), "line 3: depth 'deep'"),
        (CLEAN.replace("48.5", ""), "line 2: lat has no value"),
        (CLEAN.replace("depth", "latitude"), "both lat and latitude"),
        (CLEAN.splitlines()[0], "no rows"),
        (CLEAN.encode("utf-16"), "UTF-8"),
    ],
)
def test_doubt_is_refused_with_its_line(tmp_path, text, message):
    with pytest.raises(BadInput, match=message):
        read(tmp_path, text)


def test_degrees_west_are_negative(tmp_path):
    text = CLEAN.replace("lon", "lon (°W)").replace("-5.25", "5.25")

    assert read(tmp_path, text)[2] == [-5.25, -7]


def test_blanks_and_units(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("lat,lon,depth [cm]\n1,2,\n1,3,NaN\n1,4,5\n")

    table = read_table(path, PLACE_COLUMNS, required=("lat",))

    np.testing.assert_array_equal(table.numbers("depth", blanks=True), [np.nan, np.nan, 5])
    assert table.units["depth"] == "cm"

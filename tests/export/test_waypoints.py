"""Each format, read back by a reader that is not ours."""

import csv
import io
import json
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import gpxpy
import numpy as np
import pytest
from fastkml import KML, Placemark
from fastkml.utils import find_all
from geojson_pydantic import FeatureCollection
from hypothesis import given
from hypothesis import strategies as st
from pymavlink import mavwp

from toolkit.errors import BadInput
from toolkit.export.itinerary import Itinerary, Waypoint
from toolkit.export.missions import degrees_minutes
from toolkit.export.waypoints import format_of

PLACES = [(-0.00001, -0.5), (0.99999, 0.00002), (48.55541, -5.2), (-33.12345, 117.99999)]
SPEEDS = [1.25, 2.5, 0.75, None]
TIMES = [datetime(2024, 5, 1, tzinfo=UTC) + timedelta(hours=5 * n) for n in range(4)]


def written(name, places=PLACES, title="route"):
    waypoints = [
        Waypoint(time=time, lat=lat, lon=lon, ground_speed=speed, course=speed and 359.97)
        for (lat, lon), time, speed in zip(places, TIMES, SPEEDS, strict=False)
    ]
    return format_of(Path(name)).render(Itinerary(waypoints=waypoints, radius=250, name=title))


def from_degrees_minutes(text):
    degrees, minutes = divmod(abs(float(text)), 100)
    assert minutes < 60
    return np.copysign(degrees + minutes / 60, float(text))


def slocum_mission(text):
    lines = [line.partition("#")[0].strip() for line in text.splitlines()]
    arguments = dict(re.findall(r"b_arg: (\w+)\(\w+\) +(\S+)", "\n".join(lines)))
    rows = lines[lines.index("<start:waypoints>") + 1 : lines.index("<end:waypoints>")]
    places = [[from_degrees_minutes(word) for word in row.split()[::-1]] for row in rows if row]
    assert len(places) == int(arguments["num_waypoints"])
    return arguments, places


def test_csv():
    rows = list(csv.DictReader(io.StringIO(written("a.CSV"))))

    assert list(rows[0])[:3] == ["time", "lat", "lon"]
    assert [(float(row["lat"]), float(row["lon"])) for row in rows] == PLACES
    assert [datetime.fromisoformat(row["time"]) for row in rows] == TIMES
    assert [row["course"] for row in rows] == ["0.0", "0.0", "0.0", ""]


def test_geojson():
    line, *points = FeatureCollection.model_validate_json(written("a.geojson")).features

    assert [(at.latitude, at.longitude) for at in line.geometry.coordinates] == PLACES
    assert [point.geometry.coordinates[1::-1] for point in points] == PLACES
    assert [datetime.fromisoformat(point.properties["time"]) for point in points] == TIMES


@pytest.mark.parametrize(
    ("places", "lines"),
    [
        ([(-1, 179.0), (1, -179.0)], [[[179, -1], [180, 0]], [[-180, 0], [-179, 1]]]),
        ([(5, -179.0), (5, 178.0)], [[[-179, 5], [-180, 5]], [[180, 5], [178, 5]]]),
        ([(5, 179.0), (6, -180.0), (7, -179.0)], [[[179, 5], [180, 6]], [[-180, 6], [-179, 7]]]),
    ],
)
def test_geojson_is_cut_at_the_antimeridian(places, lines):
    text = written("a.geojson", places)

    assert (
        FeatureCollection.model_validate_json(text).features[0].geometry.type == "MultiLineString"
    )
    assert json.loads(text)["features"][0]["geometry"]["coordinates"] == lines


def test_gpx():
    document = gpxpy.parse(written("a.gpx", title="<Tom & Jerry>"))

    (route,) = document.routes
    assert (document.version, route.name) == ("1.1", "<Tom & Jerry>")
    assert [(point.latitude, point.longitude) for point in route.points] == PLACES
    assert [point.time for point in route.points] == TIMES


def test_kml():
    document = KML.parse(io.BytesIO(written("a.kml").encode()), validate=True)

    line, *points = find_all(document, of_type=Placemark)
    assert [at[1::-1] for at in line.geometry.coords] == PLACES
    assert [(point.geometry.y, point.geometry.x) for point in points] == PLACES
    assert [point.times.timestamp.dt for point in points] == TIMES


def test_mission_planner_waypoints(tmp_path):
    path, loader = tmp_path / "a.waypoints", mavwp.MAVWPLoader()
    path.write_text(written(path.name))

    loader.load(str(path))

    home, *items = loader.wpoints
    assert (home.x, home.y) == PLACES[0]
    assert [(item.x, item.y) for item in items[::2]] == PLACES
    assert {(item.frame, item.command) for item in items[::2]} == {(3, 16)}
    changes = [(item.command, item.param1, item.param2) for item in items[1::2]]
    assert changes == [(178, 1, speed) for speed in SPEEDS[:-1]]
    assert {line.count("\t") for line in path.read_text().splitlines()[1:]} == {11}


def test_qgroundcontrol_plan():
    mission = json.loads(written("a.plan"))["mission"]

    assert mission["vehicleType"] == 11
    assert {len(item["params"]) for item in mission["items"]} == {7}
    assert [tuple(item["params"][4:6]) for item in mission["items"][::2]] == PLACES
    assert [item["params"][1] for item in mission["items"][1::2]] == SPEEDS[:-1]


def test_a_plan_has_the_members_and_versions_of_a_real_one(samples):
    real = json.loads((samples / "formats/qgroundcontrol_sample.plan").read_text())

    ours = json.loads(written("a.plan"))

    assert {**ours, "mission": None} == {**real, "mission": None}
    assert ours["mission"].keys() == real["mission"].keys()
    assert ours["mission"]["version"] == real["mission"]["version"]
    for our_item, real_item in zip(
        ours["mission"]["items"][:2], real["mission"]["items"][1:3], strict=True
    ):
        assert our_item.keys() == real_item.keys()


def test_slocum_goto_list_runs_once_from_its_first_waypoint():
    arguments, places = slocum_mission(written("goto_l10.ma"))

    np.testing.assert_allclose(places, PLACES, rtol=0, atol=1e-10)
    assert (arguments["num_legs_to_run"], arguments["initial_wpt"]) == ("-2", "0")


def test_a_goto_list_has_the_arguments_of_a_real_one(samples):
    real, places = slocum_mission((samples / "formats/slocum_goto_l10_comet.ma").read_text())

    assert places[0] == pytest.approx([54 + 33.5 / 60, 7 + 13 / 60])
    assert slocum_mission(written("goto_l10.ma"))[0].keys() == real.keys()


def test_seaglider_targets_lead_from_one_to_the_next():
    text = written("targets")

    rows = [
        re.fullmatch(r"(\w+) lat=(\S+) lon=(\S+) radius=250 goto=(\w+)", line)
        for line in text.splitlines()
    ]
    places = [[from_degrees_minutes(word) for word in row.group(2, 3)] for row in rows]
    np.testing.assert_allclose(places, PLACES, rtol=0, atol=1e-10)
    assert [row[4] for row in rows] == [row[1] for row in [*rows[1:], rows[-1]]]
    assert text.isascii()


@pytest.mark.parametrize(
    ("angle", "text"),
    [
        (47.9999999, "4800.0000"),
        (-0.5, "-0030.0000"),
        (-1e-9, "0000.0000"),
        (-124.102, "-12406.1200"),
    ],
)
def test_degrees_and_minutes(angle, text):
    assert degrees_minutes(angle) == text


@given(st.integers(-18_000_000, 18_000_000))
def test_degrees_and_minutes_hold_five_decimals_exactly(count):
    assert from_degrees_minutes(degrees_minutes(count / 1e5)) == pytest.approx(
        count / 1e5, abs=1e-10
    )


def test_an_unknown_suffix_is_refused_with_the_known_ones():
    with pytest.raises(BadInput, match=r"\.gpx"):
        format_of(Path("route.xlsx"))

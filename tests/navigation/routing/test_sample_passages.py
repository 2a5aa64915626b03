"""Routes through real forecasts, replayed by the independent referee."""

import json

import forecast_files
import numpy as np
import pytest
import shapely
from sailing import Referee, rhumb_line

from toolkit.api import route
from toolkit.ocean.forecast.reader import open_forecast
from toolkit.settings.notation import LatLon
from toolkit.settings.route import RouteConfig

NO_MARGINS = RouteConfig(clearance=0, sturdy_cost=0)
SEAS = "rtofs ionian global iroise arousa hfradar arctic20 lofoten doppio wcofs baltic"


def confirmed(path, start, goal, **options):
    found = route(path, start=start, goal=goal, **options)
    with open_forecast([path]) as forecast:
        field = forecast.read(around=[LatLon(at.lat, at.lon) for at in found.waypoints], margin=1e5)
    for each in (found, *found.replanned):
        Referee.of(field).confirm(each, field.epoch)
    return found


@pytest.mark.parametrize("name", SEAS.split())
def test_each_sample_passage_is_sailable_and_as_fast_as_a_dense_search(samples, tmp_path, name):
    (case,) = (c for c in json.loads((samples / "cases.json").read_text()) if name in c["file"])
    path, asked = samples / case["file"], dict(case["passage"])
    hours = asked.pop("hours", None)

    usual = confirmed(path, **asked, out=[tmp_path / "route.csv", tmp_path / "goto_l10.ma"])
    bare = confirmed(path, **asked, config=NO_MARGINS)

    assert max(len(usual.waypoints), len(bare.waypoints)) <= 40
    assert (usual.least.land or np.inf) >= usual.clearance > 0
    if hours:
        assert bare.seconds / 3600 == pytest.approx(hours, rel=0.01)


@pytest.mark.parametrize(
    ("start", "goal", "kilometres"),
    [((-15, 175), (-19, -176), 1056), ((49.5, -5), (54, 4), 850)],
    ids=["antimeridian", "Greenwich"],
)
def test_a_global_file_is_crossed_at_either_seam(samples, start, goal, kilometres):
    found = confirmed(samples / "duacs_global_20190223.nc", start, goal, speed=2)

    assert found.distance / 1000 == pytest.approx(kilometres, rel=0.05)


def test_a_real_coastline_is_kept_off(samples):
    coast = samples / "natural_earth_50m_land.geojson"
    land = shapely.from_geojson(coast.read_text())
    passage = (samples / "duacs_ionian_sea_jan2024.nc", (38.5625, 19.8125), (37.1875, 23.8125))

    routes = [confirmed(*passage, speed=2, avoid=zones) for zones in ((), coast)]

    lines = [rhumb_line([(at.lat, at.lon) for at in each.waypoints]) for each in routes]
    assert [any(part.intersects(line) for part in land.geoms) for line in lines] == [True, False]


def test_a_rotated_staggered_grid_gives_the_duration_of_a_regular_one(tmp_path):
    paths = forecast_files.save(tmp_path, forecast_files.regular(), forecast_files.roms())

    regular, rotated = (
        route(path, start=(50.05, 9.9), goal=(49.95, 10.1), speed=1.5, config=NO_MARGINS)
        for path in paths
    )

    assert rotated.seconds == pytest.approx(regular.seconds, rel=0.01)
    assert regular.seconds != pytest.approx(regular.distance / 1.5, rel=0.05)


def test_the_current_of_a_depth_range_is_its_mean(tmp_path):
    (path,) = forecast_files.save(tmp_path, forecast_files.regular())

    top, middle, dive = (
        route(path, start=(50.05, 9.9), goal=(49.95, 10.1), speed=1.5, config=RouteConfig(depth=d))
        for d in (None, 15.0, (5.0, 25.0))
    )

    assert dive.seconds == pytest.approx(middle.seconds, rel=1e-4)  # The sea is linear in depth.
    assert dive.seconds != pytest.approx(top.seconds, rel=2e-3)

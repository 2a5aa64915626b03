"""Routes through made-up forecasts. Each is replayed by the independent referee."""

import numpy as np
import pyproj
import pytest
import shapely
from sailing import SPHERE, Unsailable, rhumb_line
from seas import AXIS, CELL, START, Sea, after, box, zone_file

from toolkit.api import route
from toolkit.errors import BadInput, NoRoute
from toolkit.navigation.routing.passage import load_passage
from toolkit.settings.notation import LatLon
from toolkit.settings.route import RouteConfig

WEST, EAST = (0.0, 0.03), (0.0, 0.27)
WALL = np.s_[:21, 15]  # From the southern rim up to latitude 0.055.


def sail(sea, start=WEST, goal=EAST, speed=2.0, **options):
    names = RouteConfig.__dataclass_fields__.keys() & options.keys()
    config = RouteConfig(**{name: options.pop(name) for name in names})
    found = route(sea.path, start=start, goal=goal, speed=speed, config=config, **options)
    for each in (found, *found.replanned):
        sea.referee.confirm(each, START)
    return found


def places(found):
    return [(at.lat, at.lon) for at in found.waypoints]


def metres_from(found, shape):
    return rhumb_line(places(found)).distance(shape) * 100 * CELL


def test_the_referee_notices_land_a_strong_current_and_the_end(tmp_path):
    with pytest.raises(Unsailable, match="on land"):
        Sea(tmp_path, land=WALL).referee.replay([WEST, EAST], 2, 0)
    with pytest.raises(Unsailable, match="held"):
        Sea(tmp_path, lambda *_: (0, 2.1)).referee.replay([WEST, EAST], 2, 0)
    with pytest.raises(Unsailable, match="ends"):
        Sea(tmp_path, hours=(0, 1)).referee.replay([WEST, EAST], 2, 0)


def test_a_leg_states_its_course_heading_and_ground_speed(tmp_path):
    found = sail(Sea(tmp_path, lambda *_: (0, 0.6)), speed=1)

    leg, last = found.waypoints
    assert (leg.course, leg.ground_speed) == pytest.approx((90, 0.8))
    assert leg.heading == pytest.approx(90 + np.degrees(np.arcsin(0.6)), abs=0.01)
    assert found.seconds == pytest.approx(24 * CELL / 0.8, rel=1e-5)
    assert last.course is None


def test_without_clearance_a_wall_is_rounded_at_its_corners(tmp_path):
    found = sail(Sea(tmp_path, land=WALL), clearance=0)

    assert found.distance == pytest.approx((2 * np.hypot(11.5, 5.5) + 1) * CELL, rel=1e-3)
    assert len(found.waypoints) <= 4


@pytest.mark.parametrize(("asked", "kept"), [(None, CELL / 10), (2500, 2500)])
def test_the_clearance_is_kept_and_the_least_distance_is_told(tmp_path, asked, kept):
    found = sail(Sea(tmp_path, land=WALL), clearance=asked)

    measured = metres_from(found, shapely.box(0.145, -0.2, 0.155, 0.055))
    assert kept <= measured < 1.2 * kept
    assert found.least.land == pytest.approx(measured, abs=1)


def test_a_start_within_the_clearance_narrows_it_only_there(tmp_path):
    found = sail(Sea(tmp_path, land=WALL), start=(-0.05, 0.1449), clearance=1000)

    assert places(found)[0] == (-0.05, 0.1449)
    assert metres_from(found, shapely.box(0.145, -0.01, 0.155, 0.055)) >= 1000


def test_a_passage_may_start_and_end_on_the_outermost_nodes(tmp_path):
    found = sail(Sea(tmp_path), start=(-0.15, 0.0), goal=(-0.15, 0.3))

    np.testing.assert_allclose(places(found)[0], (-0.15, 0), atol=2e-5)
    assert found.distance == pytest.approx(30 * CELL, rel=0.005)


def test_the_great_circle_of_a_long_leg_clears_land_too(tmp_path):
    # Along 70°N the great circle from 0° to 20°E peaks at 70.28°, over this island.
    lon, lat = np.arange(-1, 21.1, 0.5), np.arange(69, 71.5, 0.1)
    sea = Sea(tmp_path, lambda *_: (0.1, 0), np.s_[11:16, 12:33], lon, lat, hours=(0, 500))

    assert len(sail(sea, (70, 0), (70, 20), clearance=0).waypoints) > 2


def warped(kind):
    row, column = np.indices((31, 31)) - 15.0
    if kind == "stretched":
        return 10 + np.cumsum(0.01 * 1.08 ** np.arange(31)), 60 + np.cumsum(
            0.03 / 1.06 ** np.arange(31)
        )
    if kind == "skewed":
        return 10 + (column + 0.4 * row) / 50, 60 + (row + 0.01 * column**2) / 100
    if kind == "across the antimeridian":
        return (column / 100) % 360 - 180 + 0 * row, -40 + (row + 0.2 * column) / 130
    chart = pyproj.Proj(proj="stere", lat_0=90, lon_0=30, R=6_371_008.8)
    return chart(40_000 * (column + 0.3), 40_000 * (row - 8.2), inverse=True)


@pytest.mark.parametrize("kind", ["stretched", "skewed", "across the antimeridian", "with a pole"])
@pytest.mark.parametrize("seed", range(3))
def test_routes_among_random_islands_are_clear_under_both_readings(tmp_path, kind, seed):
    land = np.random.default_rng(seed).random((31, 31)) < 0.17
    land[2:7, 1:6] = land[10:15, 25:30] = False

    def flow(lon, lat, hours):
        return 0.4 * np.sin(np.arange(31)[:, None] / 3), 0.3 * np.cos(hours / 900)

    sea = Sea(tmp_path, flow, land, *warped(kind), hours=(0, 300, 600))
    start, goal = ((sea.referee.lat[at], sea.referee.lon[at]) for at in ((4, 3), (12, 27)))

    found = sail(sea, start, goal, clearance=0)

    assert found.distance < 1.3 * SPHERE.inv(*start[::-1], *goal[::-1])[2]


def test_a_winding_channel_one_cell_wide_is_followed(tmp_path):
    land = np.ones((31, 31), bool)
    land[1:30, 3:28:4] = False
    for turn, column in enumerate(range(3, 27, 4)):
        land[1 if turn % 2 else 29, column : column + 4] = False

    found = sail(Sea(tmp_path, land=land))

    assert 160 * CELL < found.distance < 6 * 32 * CELL


def test_a_gap_between_zones_much_narrower_than_a_cell_is_found(tmp_path):
    south, north = box(0.1, -1, 0.2, 0.0321), box(0.1, 0.0329, 0.2, 1)

    found = sail(Sea(tmp_path), avoid=zone_file(tmp_path, south, north), clearance=20)

    for zone in (south, north):
        assert metres_from(found, shapely.geometry.shape(zone)) >= 20
    assert 20 <= found.least.zone < 45


def test_a_coastline_given_as_a_line_is_not_crossed(tmp_path):
    line = {"type": "LineString", "coordinates": [[0.15, -0.2], [0.15, 0.05]]}

    found = sail(Sea(tmp_path), avoid=zone_file(tmp_path, line), clearance=0)

    assert found.distance == pytest.approx(2 * 13 * CELL, rel=2e-3)


def test_a_zone_at_the_antimeridian_is_avoided_from_either_side(tmp_path):
    sea = Sea(tmp_path, lon=AXIS + 179.85)
    zones = zone_file(tmp_path, box(179.95, -0.2, 180, 0.02), box(-180, -0.2, -179.95, 0.05))

    found = sail(sea, (0, 179.88), (0, -179.88), avoid=zones, clearance=0)

    assert found.distance == pytest.approx((13 + 5 + np.hypot(7, 5)) * CELL, rel=2e-3)
    assert all(-180 <= at.lon < 180 for at in found.waypoints)


def test_shallows_are_avoided_only_on_request(tmp_path):
    depth = np.full((31, 31), 40.0)
    depth[WALL] = 3
    sea = Sea(tmp_path, h=(depth, {"standard_name": "sea_floor_depth_below_geoid", "units": "m"}))

    direct, deep = sail(sea), sail(sea, min_depth=5)

    assert (direct.least.depth, deep.least.depth) == (3, 40)
    assert metres_from(deep, shapely.box(0.145, -0.2, 0.155, 0.055)) > 100


def iced(tmp_path, cells, cover_by_hour):
    cover = np.zeros((len(cover_by_hour), 31, 31))
    cover[:, *cells] = np.reshape(list(cover_by_hour.values()), (-1, *[1] * (cover[0][cells].ndim)))
    ice = (cover, {"standard_name": "sea_ice_area_fraction", "units": "1"})
    return Sea(tmp_path, hours=list(cover_by_hour), siconc=ice)


def test_ice_is_avoided_while_it_is_there(tmp_path):
    sea = iced(tmp_path, WALL, {0: 0.0, 10: 0.0, 20: 0.9, 30: 0.9})

    before, during = sail(sea), sail(sea, depart=after(20))

    assert len(before.waypoints) == 2
    assert metres_from(during, shapely.box(0.145, -0.2, 0.155, 0.055)) > 100
    assert len(sail(sea, depart=after(20), max_ice=0.95).waypoints) == 2


def test_ice_that_closes_the_harbour_after_departure_does_not_matter(tmp_path):
    assert len(sail(iced(tmp_path, np.s_[:, :6], {0: 0.0, 2: 0.0, 4: 1.0, 6: 1.0})).waypoints) == 2


def test_a_goal_in_ice_is_refused_unless_the_ice_is_very_open(tmp_path):
    with pytest.raises(BadInput, match=r"goal .* is in sea ice"):
        sail(iced(tmp_path, np.s_[15, 27], {0: 0.5, 9: 0.5}))

    notes = sail(iced(tmp_path, np.s_[15, 27], {0: 0.2, 9: 0.2})).notes
    assert any("very open drift ice" in note and "20%" in note for note in notes)


def test_via_points_are_passed_in_order_even_on_a_round_trip(tmp_path):
    via = [(0.05, 0.15), (0.0, 0.27)]

    found = sail(Sea(tmp_path), goal=WEST, via=via)

    assert places(found) == [WEST, *via, WEST]


def test_a_harbour_moves_to_the_nearest_water_but_not_into_a_pond(tmp_path):
    land = np.zeros((31, 31), bool)
    land[:, :6] = True
    land[15, 2] = False

    found = sail(Sea(tmp_path, land=land), snap=3000, clearance=0)

    np.testing.assert_allclose(places(found)[0], (0, 0.055), atol=1e-4)
    assert "moved 2.8 km" in found.notes[0]


def tide(lon, lat, hours):
    return np.sin(2 * np.pi * hours / 12), 0


def test_a_window_takes_the_departure_that_centres_the_passage_on_the_flood(tmp_path):
    sea = Sea(tmp_path, tide, hours=np.arange(0, 24, 0.25))

    found = sail(sea, depart=after(6), depart_until=after(17), depart_every=0.5)

    # About 2.5 h at nearly 3 m/s, around the peak at hour 15.
    assert found.depart in (after(13.5), after(14))
    assert len(found.window) == 23
    assert found.seconds == pytest.approx(min(seconds for _, seconds in found.window), rel=1e-3)


def test_in_a_uniform_current_the_least_energy_is_at_a_constant_speed(tmp_path):
    found = sail(Sea(tmp_path, lambda *_: (0.3, 0)), arrive=after(6))

    speed = 24 * CELL / (6 * 3600) - 0.3
    assert found.energy == pytest.approx((speed / 2) ** 3 * 6 * 3600, rel=0.01)
    assert after(5.98) < found.arrive <= after(6)


def test_the_least_energy_sails_faster_against_a_current_as_lagrange_says(tmp_path):
    # Minimising Σ v³ L / (v + u) for a given Σ L / (v + u) makes 2v³ + 3uv² the same on each leg.
    sea = Sea(tmp_path, lambda lon, *_: (np.where(lon < 0.15, -0.4, 0.4), 0))

    found = sail(sea, arrive=after(8))

    against, helped = found.waypoints[1].water_speed, found.waypoints[-3].water_speed
    assert 2 * against**3 - 1.2 * against**2 == pytest.approx(
        2 * helped**3 + 1.2 * helped**2, rel=0.1
    )
    assert against > helped + 0.25
    assert found.saving > 3


def test_a_sturdier_route_is_taken_or_priced(tmp_path):
    # A race across a canal too narrow to slant in: 2 m/s can hold it, and 1.8 m/s cannot.
    def race(lon, lat, hours):
        return 0.01, np.where((abs(lon - 0.15) < 0.015) & (abs(lat) < 0.015), 1.85, 0)

    sea = Sea(tmp_path, race)
    zones = zone_file(tmp_path, box(0.08, 0.0002, 0.22, 0.1), box(0.08, -0.1, 0.22, -0.0002))
    options = {"avoid": zones, "clearance": 0, "depart": after(1)}

    best, sturdy = sail(sea, **options), sail(sea, sturdy_cost=100, **options)

    assert [check.outcome for check in best.checks] == ["survives", "survives", "fails"]
    assert not best.sturdier_taken
    assert best.sturdier_cost == pytest.approx(100 * (sturdy.seconds / best.seconds - 1))
    with pytest.raises(Unsailable):
        sea.referee.replay(places(best), 1.8, 3600)
    assert sturdy.sturdier_taken
    for check, (depart, speed) in zip(
        sturdy.checks, [(1800, 2), (5400, 2), (3600, 1.8)], strict=True
    ):
        replay = sea.referee.replay(places(sturdy), speed, depart)
        assert check.seconds == pytest.approx(replay[-1] - depart, rel=2e-3)


def test_a_late_start_that_outlasts_the_forecast_is_told(tmp_path):
    found = sail(Sea(tmp_path, hours=(0, 4.15)))

    assert [check.outcome for check in found.checks] == ["untested", "overruns", "survives"]


def slalom():
    land = np.zeros((31, 31), bool)
    land[:17, 6:27:8] = land[14:, 10:27:8] = True
    return land


def test_a_waypoint_limit_replans_the_route_and_leaves_other_outputs_alone(tmp_path):
    def eddies(lon, lat, hours):
        return 0.9 * np.sin(70 * lat + 1), 1.2 * np.sin(60 * lon)

    outputs = [tmp_path / "goto_l10.ma", tmp_path / "route.csv"]

    found = sail(Sea(tmp_path, eddies), out=outputs)

    (glider,) = found.replanned
    assert len(glider.waypoints) <= 8 < len(found.waypoints)
    assert places(glider)[-1] == EAST
    assert found.seconds <= glider.seconds < 1.03 * found.seconds
    assert (glider.files, found.files) == (outputs[:1], outputs[1:])


def test_one_waypoint_stands_for_two_corners_when_it_must(tmp_path):
    found = sail(Sea(tmp_path, land=np.s_[:20, 10:21]), max_waypoints=3, clearance=0)

    # Straight past the corners at (±5.5, 4.5) cells, to meet above the middle.
    assert found.distance == pytest.approx(2 * np.hypot(12, 12 * 4.5 / 6.5) * CELL, rel=0.01)


def test_a_limit_that_land_does_not_allow_is_refused_and_nothing_is_written(tmp_path):
    sea, output = Sea(tmp_path, land=slalom()), tmp_path / "route.csv"

    assert len(sail(sea, max_waypoints=8).waypoints) <= 8
    with pytest.raises(NoRoute, match="at most 5 waypoints"):
        sail(sea, max_waypoints=5, out=output)
    assert not output.exists()


def test_the_region_grows_for_a_detour_and_the_span_holds_three_passages(tmp_path):
    lon, lat = np.arange(200) / 100, np.arange(200) / 100 - 1
    sea = Sea(tmp_path, land=np.s_[:150, 100], lon=lon, lat=lat, hours=np.arange(0, 100, 4))

    passage = load_passage([sea.path], LatLon(0, 0.97), LatLon(0, 1.03), 2.0, after(8))

    detour = (2 * np.hypot(2.5, 49.5) + 1) * CELL
    assert passage.track.duration == pytest.approx(detour / 2, rel=2e-3)
    assert passage.depart == 8 * 3600
    assert passage.field.last_second >= passage.depart + 3 * passage.track.duration
    sea.referee.replay(passage.track.positions[:, ::-1], 2.0, passage.depart)


def test_a_short_passage_reads_its_own_region_and_span_only(tmp_path):
    lon, lat = np.arange(200) / 100, np.arange(200) / 100 - 1
    sea = Sea(tmp_path, lon=lon, lat=lat, hours=np.arange(0, 100, 4))

    field = load_passage([sea.path], LatLon(0, 0.97), LatLon(0, 1.03), 2.0, after(8)).field

    assert field.current.size < 2 * 4 * 30 * 30

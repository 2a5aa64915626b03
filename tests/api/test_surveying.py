import json
from datetime import timedelta

import numpy as np
import pytest
import shapely
from survey_files import (
    DEGREE,
    HOT_SPOT,
    LAT,
    LON,
    along,
    floor_under,
    forecast,
    saved,
    tracks_in,
    water_speeds,
)

from toolkit.api import BadInput, NoRoute, survey
from toolkit.cli.main import main
from toolkit.settings.survey import PLANNERS, ErrorConfig, OptimiserConfig, SurveyConfig

WEST = (0.0, 10.5)


def quick(**settings):
    return SurveyConfig(optimiser=OptimiserConfig(modes=16, beams=24, rounds=1), **settings)


@pytest.fixture
def plan(tmp_path, monkeypatch):
    """Plans in a sea and returns the tracks of plan.csv, without the cost of the picture."""
    monkeypatch.setattr("toolkit.api.surveying.draw_plan", lambda *_: b"")

    def planned(sea, **given):
        usual = {"start": WEST, "speed": 1.0, "config": quick(), "out": tmp_path / "plan"}
        planned.result = survey(saved(sea, tmp_path / "sea.nc"), **usual | given)
        return tracks_in(tmp_path / "plan")

    return planned


def rugged():
    """An island west of the hot spot, within a bank of 60 m, on a slope."""
    floor = np.tile(np.linspace(1000, 200, len(LON)), (len(LAT), 1))
    floor[8:18, 7:13] = 60
    floor[10:16, 9:11] = -1
    return floor


@pytest.mark.parametrize("planner", PLANNERS)
@pytest.mark.parametrize(("members", "source"), [(1, "variability in time"), (12, "12 ensemble")])
def test_it_goes_where_the_forecast_is_unsure_and_says_how_it_knows(plan, members, source, planner):
    (track,) = plan(forecast(members=members), start=(0, 11), planner=planner)

    assert np.hypot(*(track[:, 1:3] - HOT_SPOT).T).min() < 0.15
    assert source in plan.result.uncertainty
    assert track[-1, 0] - track[0, 0] == pytest.approx(48 * 3600, abs=20)


@pytest.mark.parametrize("planner", PLANNERS)
def test_a_mixed_fleet_keeps_every_rule(plan, tmp_path, planner):
    floor, zone = rugged(), shapely.box(10.6, -0.25, 10.7, -0.05)
    (tmp_path / "zone.json").write_text(shapely.to_geojson(zone))
    speeds, rated, recovery = [1.5, 1.0, 0.35], [400, 100, 400], (-0.1, 10.8)

    tracks = plan(
        forecast(east=0.1, floor=floor),
        speed=speeds,
        rated_depth=rated,
        vertical_speed=[0.005, 0.1, 0.1],
        recover=recovery,
        avoid=tmp_path / "zone.json",
        config=quick(separation=4000),
        planner=planner,
    )

    for track, speed, deepest in zip(tracks, speeds, rated, strict=True):
        points = along(track)
        if speed < 0.4:  # Its dives are as deep all along the leg.
            points[..., 3] = track[1:, 3, None]
        assert (points[..., 3] <= np.minimum(floor_under(points, floor) - 9.9, deepest)).all()
        assert not zone.intersects(shapely.LineString(track[:, [2, 1]]))
        assert water_speeds(track, east=0.1).max() <= speed
        assert tuple(track[0, 1:3]) == WEST and tuple(track[-1, 1:3]) == recovery
    assert abs(np.diff(tracks[0][:, 3]) / np.diff(tracks[0][:, 0])).max() < 0.00501
    assert tracks[0][:, 3].max() > 0 == tracks[0][-1, 3] and tracks[2][1:, 3].min() >= 50
    places = np.array([along(track)[..., 1:3] @ [1, 1j] for track in tracks]) * DEGREE
    hubs = np.array([WEST, recovery]) @ [1, 1j] * DEGREE
    for one, other in zip(places, np.roll(places, 1, 0), strict=True):
        at_sea = abs((one + other)[..., None] / 2 - hubs).min(-1) > 8000
        assert abs(one - other)[at_sea].min() >= 4000


def test_a_glider_scores_whole_profiles(plan):
    def removed(vehicle, **more):
        plan(forecast(), start=HOT_SPOT, speed=0.25, vehicle=vehicle, **more)
        return plan.result.variance_removed

    assert removed("glider") > 1.1 * removed("auv") > 1.1 * removed("glider", rated_depth=20)


def test_a_glider_is_carried_by_the_mean_current_of_its_dives(plan):
    sea = forecast(east=0.6)
    sea["uo"][:, 1:] = 1e-4  # A mean of 0.6 × 25 / 400 over the dive.

    (track,) = plan(sea, speed=0.25, start=(0, 11))

    track[:, 3] = 0
    np.testing.assert_allclose(water_speeds(track, east=0.0375).max(), 0.97 * 0.25, rtol=0.01)


def test_a_current_faster_than_the_platform_carries_it_along(plan):
    (track,) = plan(forecast(east=0.6), speed=0.25, start=(0, 10.2))

    assert (np.diff(track[:, 2]) > 0).all()
    assert water_speeds(track * [1, 1, 1, 0], east=0.6).max() <= 0.25


def test_the_way_to_the_recovery_goes_round_a_wall(plan):
    floor = np.full((21, 21), 500.0)
    floor[4:, 10] = -1

    (track,) = plan(forecast(floor=floor), speed=1.6, start=(0.3, 10.8), recover=(0.3, 11.2))

    assert floor_under(along(track), floor).min() > 0 and tuple(track[-1, 1:3]) == (0.3, 11.2)


def test_a_platform_enters_its_region_and_stays(plan):
    (track,) = plan(forecast(), region="-0.6,10.7,-0.1,11.3")

    inside = shapely.intersects_xy(shapely.box(10.7, -0.6, 11.3, -0.1), track[:, 2], track[:, 1])
    assert inside[-len(track) * 3 // 4 :].all() and (np.diff(inside.astype(int)) >= 0).all()


def test_endurance_ends_one_platforms_survey(plan):
    short, full = plan(forecast(), endurance=[50e3, 1e6])

    assert 40e3 < water_speeds(short) @ np.diff(short[:, 0]) <= 50e3
    assert full[-1, 0] - short[-1, 0] > 30 * 3600


def test_a_very_exact_glider_does_not_upset_the_arithmetic(plan):
    plan(
        forecast(members=3), start=HOT_SPOT, speed=0.25, errors=ErrorConfig(observation_error=1e-3)
    )

    assert 0.5 < plan.result.variance_removed <= 1.001


def test_a_glider_in_a_current_ranges_out_and_still_gets_home(plan):
    (track,) = plan(forecast(east=0.15), speed=0.25, start=[0, 11], recover=(0, 11))

    assert np.ptp(track[:, 1:3], axis=0).max() * DEGREE > 8e3 and tuple(track[-1, 1:3]) == (0, 11)


def test_a_survey_lasts_five_days_at_most_by_default(plan):
    plan(forecast(hours=200), speed=0.3, depart="2024-01-02T00:00Z")

    assert plan.result.end - plan.result.depart == timedelta(days=5)


def test_currents_may_come_from_a_file_on_another_grid(plan, tmp_path):
    other = forecast(east=0.5).drop_vars(["thetao", "h"]).isel(lat=slice(0, None, 2))

    (track,) = plan(forecast(east=None), currents=saved(other, tmp_path / "flow.nc"), speed=0.45)

    assert water_speeds(track, east=0.5).max() <= 0.45


def test_a_track_crosses_the_antimeridian(plan):
    sea = forecast()
    sea = sea.assign_coords(lon=sea.lon.copy(data=LON + 168.8))

    (track,) = plan(sea, start=(0.3, 179.7))

    assert (
        track[:, 2].min() < -179.5
        and water_speeds(track % [1e12, 1e3, 360, 1e4] * [1, 0, 1, 0]).max() < 1
    )


@pytest.mark.parametrize(
    ("sea", "given", "refusal", "cause"),
    [
        ({"east": None}, {}, BadInput, "--still-water"),
        ({"floor": rugged()}, {"start": (0.2, 10.95)}, BadInput, "the start .* on land"),
        ({"floor": rugged()}, {"recover": (0.2, 10.95)}, BadInput, "recovery point .* on land"),
        ({}, {"start": (10.5, 0)}, BadInput, "swapped"),
        ({}, {"depart": "2024-01-03T00:00Z"}, BadInput, "leaves no time"),
        ({}, {"speed": [1, 1], "start": [WEST] * 3}, BadInput, "2 times for a fleet of 3"),
        ({}, {"region": "1,2,3"}, BadInput, "LAT,LON,LAT,LON"),
        ({}, {"formats": ["doc"]}, BadInput, "unknown format"),
        ({}, {"policy": "run", "planner": "optimiser"}, BadInput, "--policy"),
        ({}, {"region": "40,40,41,41"}, NoRoute, "region"),
        ({}, {"speed": 0.25, "recover": (0, 11.9)}, NoRoute, "recovery point in time"),
        ({"east": 2.0}, {"speed": 0.25}, NoRoute, "in this current"),
    ],
)
def test_what_cannot_be_flown_is_refused_and_nothing_is_written(
    plan, tmp_path, sea, given, refusal, cause
):
    with pytest.raises(refusal, match=cause):
        plan(forecast(**sea), **given)

    assert not (tmp_path / "plan").exists()


def test_the_command_writes_every_format_and_clears_an_earlier_plan(tmp_path, capsys):
    sea, out = saved(forecast(east=None), tmp_path / "sea.nc"), tmp_path / "plan"
    words = f"survey {sea} --start 0,10.5 --speed 2kn --still-water --modes 8 --out {out}".split()

    assert main([*words, "--platforms", "2", "--format", "kml"]) == 0
    (out / "platform-notes.txt").write_text("mine")
    assert main([*words, "--step-hours", "4"]) == 0

    (track,) = tracks_in(out)
    assert "variability in time" in capsys.readouterr().out
    assert (out / "plan.csv").read_text().startswith("time,lat,lon,depth,platform,")
    assert (out / "plan.png").stat().st_size > 20_000 and (out / "platform-notes.txt").exists()
    assert not list(out.glob("platform-2*")) and len(list(out.glob("platform-1*"))) == 7 + 2
    line = json.loads((out / "platform-1.geojson").read_text())["features"][0]["geometry"]
    np.testing.assert_array_equal(line["coordinates"], track[:, [2, 1]])
    first, second = (
        (out / f"platform-1-part-{n}.ma")
        .read_text()
        .split("waypoints>")[1]
        .strip()
        .splitlines()[:-1]
        for n in (1, 2)
    )
    assert (len(first), len(second)) == (8, 6) and first[-1] == second[0]

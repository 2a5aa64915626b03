"""`route --planner policy|apf`, and the pilot for use on board."""

import math
import subprocess
import sys
from datetime import timedelta
from importlib.resources import files

import forecast_files
import numpy as np
import pytest
from safetensors.numpy import save_file
from sailing import Referee

from toolkit.api import BadInput, NoRoute, Pilot, route
from toolkit.navigation.anysea.chart import FEATURES
from toolkit.ocean.forecast.reader import open_forecast

PASSAGE = {"start": (50.05, 9.9), "goal": (49.95, 10.1), "speed": 1.5}


@pytest.fixture(scope="module", params=["regular", "roms"])
def sea(request, tmp_path_factory):
    dataset = getattr(forecast_files, request.param)()
    (path,) = forecast_files.save(tmp_path_factory.mktemp("sea"), dataset)
    with open_forecast([path]) as forecast:
        return path, forecast.read()


@pytest.mark.parametrize("planner", ["policy", "apf"])
def test_a_steered_route_is_sailable_and_passes_its_via_point(sea, planner):
    path, field = sea
    best = route(path, **PASSAGE, via=[(50.04, 10.05)])

    found = route(path, **PASSAGE, via=[(50.04, 10.05)], planner=planner)

    Referee.of(field).confirm(found, field.epoch)
    assert (50.04, 10.05) in [(at.lat, at.lon) for at in found.waypoints]
    assert 0.99 < found.steered_seconds / best.seconds < (1.08 if planner == "policy" else 1.3)


def test_a_policy_that_does_not_arrive_is_refused_and_not_replaced(sea, tmp_path):
    contrary = {"layers.0": 2 * np.eye(FEATURES, 1), "layers.1": np.zeros((1, 1))}
    save_file(contrary, tmp_path / "policy.safetensors", {"toolkit": '{"format": 1}'})

    with pytest.raises(NoRoute, match=r"--planner policy .* before it reaches the goal"):
        route(sea[0], **PASSAGE, planner="policy", policy=tmp_path, out=tmp_path / "route.csv")

    assert not (tmp_path / "route.csv").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"planner": "best"}, "unknown planner"),
        ({"policy": "runs/any"}, "add that"),
        ({"planner": "policy", "policy": "nowhere"}, "is missing"),
        ({"planner": "apf", "arrive": "2030-01-01"}, "need --planner optimal"),
        (
            {"planner": "policy", "policy": files("toolkit.checkpoints") / "sampling.safetensors"},
            "another task",
        ),
    ],
)
def test_settings_that_cannot_steer_are_refused(options, message):
    with pytest.raises(BadInput, match=message):
        route("unread.nc", **PASSAGE, **options)


def test_the_pilot_brings_a_vessel_home_through_a_current_that_was_not_forecast(sea):
    path, field = sea
    pilot, (lat, lon), time = Pilot(path, **PASSAGE), PASSAGE["start"], field.epoch
    limit = time + timedelta(seconds=1.5 * route(path, **PASSAGE).seconds)

    while not pilot.arrived((lat, lon)):
        east, north = field.current_at((lon, lat), field.seconds_at(time)) + np.array([0.2, 0.2])
        heading = math.radians(pilot.heading((lat, lon), time, (east, north)))
        degrees = pilot.step_seconds / 111_195
        lat += (1.5 * math.cos(heading) + north) * degrees
        lon += (1.5 * math.sin(heading) + east) * degrees / math.cos(math.radians(lat))
        time += timedelta(seconds=pilot.step_seconds)
        assert time < limit and not field.is_land((lon, lat))


def test_the_pilot_refuses_what_it_cannot_know(sea):
    path, field = sea
    pilot, start = Pilot(path, **PASSAGE), PASSAGE["start"]

    with pytest.raises(BadInput, match="beyond the outermost nodes"):
        pilot.heading((55, 10), field.epoch, (0, 0))
    with pytest.raises(BadInput, match="make a new Pilot"):
        pilot.heading(start, field.epoch + timedelta(days=30), (0, 0))
    with pytest.raises(BadInput, match="current"):
        pilot.heading(start, field.epoch, (math.nan, 0))


def test_the_command_steers_without_loading_torch(sea):
    words = ["route", str(sea[0]), "--start=50.05,9.9", "--goal=49.95,10.1", "--speed=1.5"]
    script = (
        f"import sys; from toolkit.cli.main import main; main({[*words, '--planner=policy']});"
        "assert 'torch' not in sys.modules"
    )

    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )

    assert "--planner policy steered the passage in" in done.stdout


def test_a_start_on_land_that_was_inferred_from_zeros_says_so(tmp_path):
    dataset = forecast_files.regular().fillna(0)
    (path,) = forecast_files.save(tmp_path, dataset)
    with open_forecast([path]) as forecast:
        field = forecast.read()
    ashore = field.grid.y[field.land].mean(), field.grid.x[field.land].mean()

    with pytest.raises(BadInput, match=r"(?s)is on land.*--zeros water"):
        route(path, **PASSAGE | {"start": ashore})

from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest
import torch
from made_up_seas import EPOCH, NODES, sea
from matplotlib.figure import Figure

from toolkit.errors import BadInput
from toolkit.export.survey_picture import draw_survey
from toolkit.ocean.forecast.reader import open_forecast
from toolkit.ocean.grid import Grid
from toolkit.sampling.task import SamplingTask
from toolkit.settings.notation import LatLon
from toolkit.settings.ocean import OceanConfig
from toolkit.settings.sampling import PAPER_SAMPLING, PlatformConfig, RewardConfig, SamplingConfig
from toolkit.settings.survey import OptimiserConfig

SMALL = SamplingConfig(
    training_oceans=2,
    validation_oceans=2,
    test_oceans=3,
    ocean=OceanConfig(members=20),
    reward=RewardConfig(kind="gradient"),
)
MIDDLE = LatLon(0, 3.6)


@pytest.fixture(autouse=True, scope="module")
def _own_cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("toolkit.ocean.ensemble.cache.user_cache_path", lambda _: folder)
        yield


def constant(*action):
    return lambda state: torch.tensor(action).repeat(*state["depth"].shape).float()


def wander(state):
    generator = torch.Generator().manual_seed(int(state["steps"][0]))
    return 2 * torch.rand(len(state["sea"]), 3 * state["depth"].shape[1], generator=generator) - 1


@pytest.fixture(scope="module")
def result():
    return SamplingTask(SMALL, 4).evaluate(constant(0.05, 0.3, 1))


def test_measuring_lowers_the_error_and_mowing_beats_a_random_walk(result):
    summary = result.summary

    assert summary["rmse_lawnmower"] < summary["rmse_random"] < summary["rmse_prior"]
    assert summary["rmse"] < summary["rmse_prior"]
    assert {values.shape for values in result.per_ocean.values()} == {(3,)}


def test_an_ocean_scores_the_same_however_many_are_evaluated(result):
    fewer = SamplingTask(SMALL, 4).evaluate(constant(0.05, 0.3, 1), episodes=2)

    for name, values in fewer.per_ocean.items():
        np.testing.assert_allclose(values, result.per_ocean[name][:2], rtol=1e-3, err_msg=name)


def test_training_validation_and_test_show_different_oceans():
    task, seen = SamplingTask(SMALL, 1), []

    def watch(state):
        if state["steps"][0] == 0:
            seen.append(state["observation"][0])
        return wander(state)

    task.make_env([0], 1).play(watch, torch.arange(2))
    task.validate(watch)
    task.evaluate(watch, 1)

    assert torch.pdist(torch.stack(seen)).min() > 0.5


def test_each_copy_in_a_validation_gets_the_same_episodes():
    task, policy = SamplingTask(SMALL, 2), constant(0.1, 0, 1)

    torch.testing.assert_close(task.validate(policy, copies=3), task.validate(policy).repeat(3))


def test_the_papers_state_adds_local_and_global_fields():
    def features(config):
        env = SamplingTask(replace(config, training_oceans=1), 2).make_env([0], 1)
        return env.reset()["observation"].shape[-1]

    assert features(SMALL) == 2 * 34
    assert features(PAPER_SAMPLING) == 2 * (34 + 3 * 5 * 5 + 4) + 5 * 6 * 6


def test_the_picture_shows_each_platform_from_above_and_from_the_side(result):
    figure = Figure(layout="constrained")

    draw_survey(figure, result)

    above, side, errors = figure.axes[:3]
    np.testing.assert_array_equal(above.lines[3].get_xydata(), result.survey.position[:, 3])
    np.testing.assert_array_equal(side.lines[3].get_ydata(), result.survey.depth[:, 3])
    assert errors.patches[-1].get_width() == result.summary["rmse"]


def test_a_forecasts_last_members_are_truths_that_the_planner_does_not_see():
    temperature = np.random.default_rng(0).normal(size=(5, 2, 4, NODES, NODES))
    other = temperature.copy()
    other[4] += 10 * np.arange(NODES)

    first, second = (
        SamplingTask(SMALL, 1, sea(values, members=5)).evaluate(wander, 1).summary
        for values in (temperature, other)
    )

    assert first["return"] == second["return"]
    assert first["rmse_prior"] == pytest.approx((1 + 1 / 4) ** 0.5, rel=0.03)
    assert second["rmse_prior"] > 100


def test_a_forecast_without_members_has_no_rmse_and_says_so():
    task = SamplingTask(SMALL, 1, sea())

    assert task.evaluate(wander, 1).summary["rmse"] is None
    assert "No RMSE" in task.notes[0] and "still" in task.notes[1]


def test_the_current_sets_a_platform_east_on_a_turned_grid_across_the_antimeridian():
    index = np.arange(NODES) - 20 + 1j * (np.arange(NODES)[:, None] - 20)
    turned = 0.2 * index * np.exp(0.5j)
    grid = Grid((2 * turned.real) % 360 - 180, 60 + turned.imag, geographic=True)
    config = replace(SMALL, platform=PlatformConfig(least_throttle=0))
    task = SamplingTask(config, 1, sea(current=(0.5, 0), grid=grid), starts=[LatLon(60, 179)])

    track = task.evaluate(constant(0, -1, -1), 1).survey.position[:, 0]

    # 216 km along the parallel, where a degree is 55.6 km.
    np.testing.assert_allclose(track[[0, -1]] % 360, [[179, 60], [179 + 216 / 55.6, 60]], atol=0.02)


def test_a_late_departure_shortens_the_steps():
    task = SamplingTask(SMALL, 1, sea(), depart=EPOCH + timedelta(days=4))

    seconds = task.evaluate(wander, 1).survey.seconds

    np.testing.assert_allclose(seconds, 86_400 * np.linspace(4, 5, 21))


@pytest.mark.parametrize(
    ("platforms", "forecast", "scenario", "cause"),
    [
        (0, None, {}, "platforms must be"),
        (1, None, {"starts": [MIDDLE]}, "needs a forecast"),
        (1, replace(sea(), temperature=None), {}, "temperature"),
        (3, sea(), {"starts": [MIDDLE] * 2}, "2 starts for a fleet of 3"),
        (1, sea(), {"starts": [LatLon(0, -1)]}, "start in open water, as at"),
        (1, sea(), {"starts": [LatLon(50, 50)]}, "too few to survey"),
        (1, sea(), {"depart": EPOCH + timedelta(days=5)}, "leaves no time"),
    ],
)
def test_a_scenario_that_cannot_be_flown_is_refused(platforms, forecast, scenario, cause):
    with pytest.raises(BadInput, match=cause):
        SamplingTask(SMALL, platforms, forecast, **scenario)


@pytest.mark.parametrize(
    "name",
    [
        "hycom_gulf_of_oman_temperature.nc",
        "roms_arctic20_polar_stereographic.nc",
        "roms_nordic4km_lofoten.nc",
    ],
)
def test_tracks_keep_off_the_land_of_real_forecasts(samples, name):
    with open_forecast([samples / name]) as forecast:
        field = forecast.read(currents=forecast.has_currents, temperature=True, levels="all")

    track = SamplingTask(SMALL, 8, field).evaluate(constant(0, 0, 1), 1).survey.position

    between = track[:-1] + np.linspace(0, 1, 30)[:, None, None, None] * np.diff(track, axis=0)
    assert not field.is_land(between).any()
    assert np.ptp(track[-1], axis=0).min() > 0.1


def test_the_optimiser_beats_the_lawnmower_with_or_without_replanning():
    reward, effort = RewardConfig(kind="variance"), OptimiserConfig(modes=64, beams=24, rounds=1)
    config = replace(SMALL, reward=reward, yardstick="loop", optimiser=effort)

    summary = SamplingTask(config, 4).evaluate(wander, 2).summary

    assert max(summary["rmse_optimiser"], summary["rmse_replanned"]) < summary["rmse_lawnmower"]
    assert summary["return_optimiser"] > summary["return_lawnmower"] > summary["return"]
    assert summary["rmse_replanned"] != summary["rmse_optimiser"]


@pytest.mark.parametrize("members", [1, 5])
def test_the_variance_reward_runs_on_a_forecast_with_or_without_members(members):
    temperature = np.random.default_rng(0).normal(size=(members, 2, 4, 1, 1))
    config = replace(SMALL, reward=RewardConfig(kind="variance", modes=8), window=3, overview=2)

    task = SamplingTask(config, 1, sea(temperature, members=members), starts=[MIDDLE])

    assert task.evaluate(constant(0.2, 0, 1), 1).summary["return"] > 0

"""The chart, the helms and the environment, against closed forms and the optimal planner."""

import math
from itertools import islice

import numpy as np
import pytest
import torch

from toolkit.api import recipe
from toolkit.navigation.anysea.chart import HEADINGS, Chart
from toolkit.navigation.anysea.environment import AnySeaEnv
from toolkit.navigation.anysea.kernels import AGROUND
from toolkit.navigation.anysea.policy import learned, read_layers, values
from toolkit.navigation.anysea.sailing import measure, sail
from toolkit.navigation.anysea.seas import SECONDS, SIDE, TUNING_SEEDS, GeneratedSea
from toolkit.navigation.anysea.trials import score, trials
from toolkit.ocean.plane import divide
from toolkit.recipes import any_sea
from toolkit.runs.checkpoints import read_policy
from toolkit.settings.anysea import AnySeaConfig


def uniform(current, wall=False):
    """Twenty cells due east, in a current that is the same at all nodes."""
    land = np.zeros((SIDE, SIDE), bool)
    land[8:24, 15] = wall
    flow = np.zeros((len(SECONDS), SIDE, SIDE), complex) + np.reshape(current, (-1, 1, 1))
    return GeneratedSea(land, flow, flow, np.array([[5.0, 16.0], [25.0, 16.0]])).voyage()


@pytest.mark.parametrize(
    ("current", "seconds"),
    [(0, 20), (-0.5, 40), (0.6j, 25), (1.5, 8), (SECONDS / 128, math.sqrt(128**2 + 5120) - 128)],
    ids=["still", "against", "abeam", "outrunning", "rising"],
)
def test_the_time_to_go_is_that_of_the_closed_form(current, seconds):
    voyage = uniform(current)
    chart = Chart.of(voyage)

    view = chart.view(measure(voyage.sea, voyage.stops[0], 0.0))

    assert view.to_go * chart.task.step == pytest.approx(seconds, rel=0.01)


def test_a_helm_that_ignores_land_runs_aground_at_its_edge():
    voyage = uniform(0.25, wall=True)

    trip = sail(Chart.of(voyage), voyage.sea, lambda fix: 1, voyage.stops[0], 0.0, 128.0)

    assert trip.outcome == AGROUND
    assert 14.3 < trip.marks[-1, 0] < 14.5


def test_the_filter_overrules_that_helm_in_a_current_that_was_not_forecast():
    chart, truth = Chart.of(uniform(0, wall=True)), uniform(0.8, wall=True)

    def helm(fix):
        return HEADINGS[chart.view(fix).safest(HEADINGS.real)]

    trip = sail(chart, truth.sea, helm, truth.stops[0], 0.0, 20.0)

    assert trip.outcome != AGROUND
    assert trip.marks[:, 0].max() > 14


def test_a_gap_that_the_filter_bars_is_sailed_round():
    land = np.zeros((SIDE, SIDE), bool)
    land[8:16, 15] = land[17:24, 15] = True
    still = np.zeros((len(SECONDS), SIDE, SIDE), complex)
    voyage = GeneratedSea(land, still, still, np.array([[5.0, 16], [25, 16]])).voyage(0, 0.45)
    chart = Chart.of(voyage)

    trip = sail(chart, voyage.sea, learned(read_layers(), chart), voyage.stops[0], 0.0, 128.0)

    assert trip.seconds == pytest.approx(2 * math.hypot(10, 8), rel=0.08)


def test_the_shipped_policy_arrives_near_the_optimum_on_a_wrong_forecast():
    layers, chosen = read_layers(), list(islice(trials(TUNING_SEEDS + 5000), 25))
    charts = [Chart.of(trial.sea.voyage(0.25)) for trial in chosen]

    trips = [
        t.sailed(chart, learned(layers, chart)) for t, chart in zip(chosen, charts, strict=True)
    ]

    figures = score(trips, [trial.optimum for trial in chosen])
    assert figures["success_rate"] == 1 and 0 < figures["median_excess"] < 0.08
    for trial, trip in zip(chosen, trips, strict=True):
        assert not trial.truth.waters.field.is_land(divide(trip.marks[:, :2], 10)).any()


def test_an_episode_depends_on_its_draw_alone():
    env = AnySeaEnv(AnySeaConfig(), seeds=[0], envs=2)
    env.max_steps = 5

    def east(state):
        return torch.zeros(len(state["seed"]), dtype=torch.long)

    one, other = (env.play(east, torch.tensor(draw))["return"] for draw in ([7, 8], [9, 7]))

    assert torch.equal(one[:, 0], other[:, 1]) and not torch.equal(one[:, 1], other[:, 0])


def test_a_run_of_the_recipe_steers_without_torch_as_it_did_with_it(tmp_path):
    settings = {"steps": 256, "envs": 4, "validations": 1, "episodes": 2}
    run = recipe("any_sea", settings | {"anysea.validation_seas": 2}, out=tmp_path / "run")
    env = AnySeaEnv(AnySeaConfig(), seeds=[0], envs=1)
    agent = any_sea.RECIPE.agent_class()(any_sea.RECIPE.defaults.agent, env)
    seen = env.reset()["observation"]

    expected = agent.q(read_policy(run.folder / "policy.safetensors"), seen[None])[0, 0]

    found = values(read_layers(run.folder), seen.view(len(HEADINGS), -1).numpy())
    assert found == pytest.approx(expected.numpy(), abs=1e-5)
    assert 0 <= run.summary["evaluation"]["success_rate"] <= 1

"""Which current the vessel is shown."""

import numpy as np
import pytest
import torch

from toolkit.navigation.environment import NavigationEnv
from toolkit.navigation.scenario import load_scenario
from toolkit.navigation.starts import exact_starts
from toolkit.navigation.waters import Waters
from toolkit.ocean.flows import reference_land
from toolkit.recipes.tasks.predictors import read_predictor
from toolkit.settings.navigation import NavigationConfig
from toolkit.settings.scenario import ScenarioConfig


def shown_and_true(current, seconds_ahead, predictor=None, flow="double_gyre"):
    """The probes' and the window's currents along a passage, in m/s."""
    scenario, config = load_scenario(ScenarioConfig(flow=flow)), NavigationConfig(current=current)
    starts = exact_starts(scenario, 1)
    env = NavigationEnv(scenario, Waters(scenario), config, starts, predictor=predictor)
    played = env.play(lambda state: state["guidance_score"].argmax(-1), torch.zeros(1).long())
    states = {key: values[:, 0] for key, values in played.items()}
    shown = torch.cat(env.outlook(states, env.waters.around(states["position"][:, None])), 1)
    window = [(east, north) for north in range(-10, 11, 5) for east in range(-10, 11, 5)]
    offsets = np.array([(0, 0), (1.25, 0), (0, 1.25), *window])
    places = scenario.field.grid.position(states["position"].numpy())
    true = [scenario.field.current_at(p + offsets, t + seconds_ahead) for t, p in enumerate(places)]
    return 5 * shown.numpy(), np.array(true)


@pytest.mark.parametrize(("current", "seconds_ahead"), [("present", 0), ("future", 2)])
def test_the_true_current(current, seconds_ahead):
    shown, true = shown_and_true(current, seconds_ahead)
    assert shown == pytest.approx(true, abs=1e-3)


def test_the_prediction_is_near_the_true_future_but_is_not_it():
    shown, true = shown_and_true("predicted", 2, read_predictor(None).predictor)
    assert 0.01 < np.std(shown - true) / np.std(true) < 0.15


def test_still_water_is_predicted_to_stay_still():
    shown, _ = shown_and_true("predicted", 2, read_predictor(None).predictor, "still")
    assert not shown.any()


@pytest.mark.parametrize("share", [0.15, 0.25, 0.35])
def test_obstacles_shrink_and_grow_to_a_share(share):
    land, usual = reference_land(share), reference_land()
    assert land.mean() == share
    assert (land & usual).mean() == min(share, 0.25)

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from toolkit.api.evaluation import evaluate
from toolkit.api.training import recipe
from toolkit.cli.main import main
from toolkit.errors import BadInput
from toolkit.navigation.safety import GuardedEnv, filtered, kalman_update
from toolkit.navigation.scenario import load_scenario
from toolkit.navigation.starts import Starts, exact_starts
from toolkit.navigation.trials import Trials
from toolkit.navigation.waters import Waters
from toolkit.settings.navigation import MECHANISMS, NavigationConfig, SafetyConfig
from toolkit.settings.scenario import ScenarioConfig


@pytest.fixture(scope="module")
def reference():
    return load_scenario(ScenarioConfig())


@pytest.fixture(scope="module")
def still():
    return load_scenario(ScenarioConfig(flow="still"))


def settings(*mechanisms, **others):
    return NavigationConfig(safety=SafetyConfig(**dict.fromkeys(mechanisms, True)), **others)


def ends(scenario, config, policy, rows=1, keep=("success", "collided", "stopped", "steps")):
    env = GuardedEnv(scenario, Waters(scenario), config, exact_starts(scenario, rows))
    return {key: values[-1] for key, values in env.play(policy, torch.arange(rows), keep).items()}


def to_and_fro(state):
    return 4 * (state["steps"] % 2)


def by_the_field(state):
    return state["guidance_score"].argmax(-1)


def test_without_process_noise_the_kalman_filter_is_the_running_mean():
    fixes = torch.randn(9, 1, 2, generator=torch.Generator().manual_seed(0))
    estimate, variance = fixes[0], torch.tensor([0.25])
    for fix in fixes[1:]:
        estimate, variance = kalman_update(estimate, variance, fix, 0.25)
    assert_close(estimate, fixes.mean(0))
    assert variance == pytest.approx(0.25 / 9)


@pytest.mark.parametrize("mechanisms", [(), ("kalman_filter",)])
def test_the_fix_is_as_good_as_theory_says(still, mechanisms):
    config = settings(*mechanisms, position_noise=0.5)
    start = Starts(np.tile(still.field.grid.index([70.0, 62.5]), (400, 1)), np.zeros(400))
    env = GuardedEnv(still, Waters(still), config, start, envs=400)
    env.max_steps = 30

    played = env.play(to_and_fro, torch.arange(400), ("fix", "position", "doubt"))

    # The steady state of Riccati's equation, P² + QP - QR = 0.
    q, r = 0.05**2, 0.5**2
    variance = (np.sqrt(q * q + 4 * q * r) - q) / 2 if mechanisms else r
    assert (played["fix"] - played["position"])[-1].var() == pytest.approx(variance, rel=0.15)
    assert played["doubt"][-1, 0] == pytest.approx(variance, rel=0.02)


def test_the_filter_keeps_a_safe_heading_and_turns_an_unsafe_one_the_least(still):
    # The block at (4, 5) has its west coast at x = 20 m.
    start = Starts(still.field.grid.index([[15.8, 40.0]] * 2), np.zeros(2))
    env = GuardedEnv(still, Waters(still), settings(), start)
    wanted = torch.tensor([[0.6, 0.8], [0.96, -0.28]])

    heading, overruled = filtered(env, env.begin(torch.arange(2)), wanted)

    assert overruled.tolist() == [False, True]
    assert_close(heading, torch.tensor([[0.6, 0.8], [0.5**0.5, -(0.5**0.5)]]))


@pytest.mark.parametrize("mechanisms", [(), ("action_filter",)])
def test_the_filter_keeps_even_a_random_helmsman_afloat(reference, mechanisms):
    chance = torch.Generator().manual_seed(0)
    played = ends(
        reference, settings(*mechanisms), lambda _: torch.randint(8, (30,), generator=chance), 30
    )
    assert played["collided"].sum() == 0 if mechanisms else played["collided"].sum() > 20


def test_the_layer_prevents_most_collisions_under_noise(reference):
    bare = ends(reference, settings(position_noise=0.5), by_the_field, 100)
    guarded = ends(reference, settings(*MECHANISMS, position_noise=0.5), by_the_field, 100)
    assert bare["collided"].sum() >= 10 * max(1, guarded["collided"].sum())
    assert guarded["success"].sum() >= 95


def test_conservative_mode_brings_a_dithering_policy_home(still):
    assert not ends(still, settings(), to_and_fro)["success"]
    assert ends(still, settings("conservative_mode", "action_filter"), to_and_fro)["success"]


def test_a_confined_vessel_is_stopped_and_one_under_way_is_not(still):
    config = replace(settings(), safety=SafetyConfig(trap_stop=True, trap_steps=12))
    trapped, under_way = (ends(still, config, policy) for policy in (to_and_fro, by_the_field))
    assert (trapped["stopped"], trapped["steps"]) == (True, 12)
    assert (under_way["stopped"], under_way["success"]) == (False, True)


@pytest.mark.parametrize("free_headings", [False, True])
def test_a_hull_is_guarded_too(free_headings):
    slow = load_scenario(ScenarioConfig(speed="2.5", flow="still"))
    south = torch.tensor([[0.0, -1.0]]) if free_headings else torch.tensor([6])
    outcomes = [
        Trials(slow, settings(*mechanisms, vessel="otter"), free_headings=free_headings).passage(
            lambda _: south
        )[1]
        for mechanisms in ((), ("action_filter", "trap_stop"))
    ]
    assert outcomes[0] == "ran aground" != outcomes[1]


def test_evaluate_takes_the_layer_and_the_noise(tmp_path, capsys):
    brief = {"steps": 16, "envs": 16, "episodes": 3, "navigation.baselines": "none"}
    run = recipe("dqn", brief | {"navigation.current": "present"}, out=tmp_path / "run")

    assert run.summary["evaluation"]["collision_rate"] == 0  # The filter is on by default.
    assert evaluate(run.folder, safety=False).evaluation["collision_rate"] == 1
    assert main(["evaluate", str(run.folder), "--safety", "--position-noise", "0.2"]) == 0
    assert "aground" in capsys.readouterr().out
    with pytest.raises(BadInput, match="unknown safety mechanism"):
        evaluate(run.folder, safety=["lifeboat"])
    with pytest.raises(BadInput, match="not part of a scenario"):
        evaluate(run.folder, {"navigation.vessel": "otter"})

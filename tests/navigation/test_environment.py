import math
from dataclasses import replace

import numpy as np
import pytest
import shapely
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close
from torchrl.envs.utils import check_env_specs

from toolkit.navigation.collision import GRAZE, Shore
from toolkit.navigation.distance import water_distance
from toolkit.navigation.environment import NavigationEnv
from toolkit.navigation.scenario import Scenario, load_scenario
from toolkit.navigation.starts import Starts, exact_starts
from toolkit.navigation.trials import Trials
from toolkit.navigation.waters import Waters
from toolkit.ocean.field import Field
from toolkit.ocean.grid import Grid
from toolkit.recipes import apf_dqn
from toolkit.settings.navigation import NavigationConfig, StateConfig
from toolkit.settings.scenario import ScenarioConfig

CONFIG = NavigationConfig()


@pytest.fixture(scope="module")
def reference():
    return load_scenario(ScenarioConfig())


def env_of(scenario, config=CONFIG, at=None, **options):
    starts = exact_starts(scenario, 1)
    if at is not None:
        starts = Starts(scenario.field.grid.index([at]), np.zeros(1))
    return NavigationEnv(scenario, Waters(scenario), config, starts, **options)


def steering(*headings):
    """A policy that goes round these headings, a step each."""
    return lambda state: torch.tensor(headings)[state["steps"] % len(headings)]


def played(env, policy):
    return {key: value[:, 0] for key, value in env.play(policy, torch.zeros(1).long()).items()}


@given(st.integers(0, 10_000))
def test_collisions_agree_with_shapely(seed):
    chance = np.random.default_rng(seed)
    land = chance.random((7, 9)) < 0.2
    cells = [shapely.box(i - 0.5, j - 0.5, i + 0.5, j + 0.5) for j, i in np.argwhere(land)]
    dry = shapely.union_all([*cells, shapely.box(0, 0, 8, 6).exterior])
    # Quarters of a cell make many steps that run along edges or through corners.
    start = np.r_[chance.uniform(0, (8, 6), (60, 2)), chance.integers(0, (32, 24), (60, 2)) / 4]
    end = start + np.r_[chance.uniform(-3, 3, (60, 2)), chance.integers(-12, 13, (60, 2)) / 4]
    gap = shapely.distance(shapely.linestrings(np.stack([start, end + 1e-9], 1)), dry)
    afloat = shapely.distance(shapely.points(start), dry) > 2 * GRAZE

    touched = Shore(torch.tensor(land), 3)(torch.tensor(start).float(), torch.tensor(end).float())

    assert touched[afloat & (gap < 1e-8)].all()
    assert not touched[afloat & (gap > 2 * GRAZE)].any()


def test_a_step_cannot_slip_between_cells_that_meet_at_a_corner():
    land = torch.zeros(4, 4, dtype=torch.bool)
    land[1, 2] = land[2, 1] = True
    assert Shore(land, 2)(torch.tensor([1.0, 1.0]), torch.tensor([2.0, 2.0]))


def test_ice_that_the_optimum_must_round_stops_a_vessel_too():
    land = np.zeros((9, 41), bool)
    ice = land.copy()
    ice[:7, 20] = True
    grid = Grid.from_axes(np.arange(41.0), np.arange(9.0), geographic=False)
    still = np.zeros((1, 1, 1, 9, 41, 2), np.float32)
    field = Field(grid=grid, land=land, ice=ice, seconds=np.zeros(1), current=still)
    ends = {"start": np.array([1.0, 2]), "goal": np.array([39.0, 2])}

    due_east = played(env_of(Scenario(field=field, **ends, speed=1.0, depart=0.0)), steering(0))

    assert due_east["collided"][-1] and 19.5 <= due_east["position"][-1, 0] < 20.5


def test_water_distance_goes_round_a_wall():
    water = np.ones((41, 41), bool)
    water[:30, 20] = False
    distance, way = water_distance(water, np.broadcast_to(np.eye(2), (41, 41, 2, 2)), [(0, 0)])
    assert distance[0, 0, 40] == pytest.approx(2 * math.hypot(19.5, 29.5) + 1, rel=0.03)
    assert way[0, 0, 40] @ [-19.5, 29.5] / math.hypot(19.5, 29.5) > 0.95


def test_the_reference_scenario_is_as_published(reference):
    assert reference.field.land[1:-1, 1:-1].mean() == 0.25
    assert reference.field.current_at([50, 50], 25) == pytest.approx([-0.9799, 0.9821], abs=1e-4)
    assert (reference.step_length, reference.step_seconds, reference.max_steps) == (5, 1, 200)


@pytest.mark.parametrize("free_headings", [False, True])
def test_specs(reference, free_headings):
    env = env_of(reference, free_headings=free_headings, envs=3)
    check_env_specs(env)
    assert env.rollout(30, break_when_any_done=False)["observation"].isfinite().all()


def test_a_step_adds_the_current_at_its_start(reference):
    def stream(x, y, t):
        a = 0.25 * math.sin(2 * math.pi * t / 100)
        f = a * (x / 100) ** 2 + (1 - 2 * a) * x / 100
        return 1000 / (3 * math.pi) * math.sin(math.pi * f) * math.sin(math.pi * y / 200)

    history = played(env_of(reference), steering(3, 2, 3, 4))

    track = reference.field.grid.position(history["position"].numpy())
    x, y = 177.5, 12.5
    for t, heading in enumerate(np.radians([135, 90, 135, 180, 135, 90])):
        u = -(stream(x, y + 1e-4, t) - stream(x, y - 1e-4, t)) / 2e-4
        v = (stream(x + 1e-4, y, t) - stream(x - 1e-4, y, t)) / 2e-4
        x, y = x + 5 * math.cos(heading) + u, y + 5 * math.sin(heading) + v
        assert track[t + 1] == pytest.approx([x, y], abs=1e-3)


def test_a_forecast_step_has_the_right_length_and_current_on_the_globe():
    # The current grows from nothing to 1 m/s northward in a day, at 60°N.
    grid = Grid.from_axes(np.arange(0, 4, 0.05), np.arange(59, 61, 0.025), geographic=True)
    current = np.zeros((1, 3, 1, *grid.shape, 2), np.float32)
    current[0, :, ..., 1] = np.array([0, 1, 1]).reshape(3, 1, 1, 1)
    land = np.zeros(grid.shape, bool)
    field = Field(grid=grid, land=land, seconds=np.array([0, 86_400, 4e5]), current=current)
    ends = {"start": np.array([0.5, 60.0]), "goal": np.array([3.5, 60.0])}
    scenario = Scenario(field=field, **ends, speed=2.0, depart=21_600.0)

    lon, lat = grid.position(played(env_of(scenario), steering(0))["position"][1].numpy())

    assert (lon - 0.5) * 111_195 / 2 == pytest.approx(2 * scenario.step_seconds, rel=1e-3)
    assert (lat - 60) * 111_195 == pytest.approx(0.25 * scenario.step_seconds, rel=1e-2)


def test_the_windows_show_the_land_and_current_around_the_vessel(reference):
    state = StateConfig(window=3, overview=1, history=2, force=False, lookahead=False)
    env = env_of(reference, replace(CONFIG, state=state), at=(17.5, 22.5))

    parts = env.reset()["observation"][0].split([2, 2, 1, 2, 9, 18, 12])

    position, goal, _, velocity, land, current, _ = parts
    # The map with its ring of land spans -5 to 205 m. The block at (4, 5) lies to the north-east.
    assert_close(position, torch.tensor([22.5, 27.5]) / 105 - 1)
    assert_close(goal, torch.tensor([32.5, 182.5]) / 105 - 1)
    assert not velocity.any()
    assert land.tolist() == [0] * 8 + [1]
    assert (5 * current[-2:]).tolist() == pytest.approx(
        reference.field.current_at([22.5, 27.5], 0), abs=1e-4
    )


def test_the_observed_force_gradient_is_that_of_the_attraction_in_open_water():
    still = load_scenario(ScenarioConfig(flow="still"))
    springy = replace(CONFIG.potential, attraction=0.01, attraction_range=1e6)
    state = replace(CONFIG.state, lookahead=False)
    config = replace(CONFIG, potential=springy, through_water=False, state=state)

    observed = env_of(still, config, at=(70, 112.5 - 50)).reset()["observation"][0, -6:].atanh()

    # F = k (goal - p), so its gradient is -k I.
    expected = 0.01 * torch.tensor([(27.5 - 70) / 5, (177.5 - 62.5) / 5, -1, 0, 0, -1])
    assert_close(observed, expected, atol=1e-4, rtol=0)


def test_without_sensing_it_the_vessel_is_still_carried_by_the_current(reference):
    blind = replace(CONFIG, senses_current=False)
    in_current, still = reference, load_scenario(ScenarioConfig(flow="still"))
    without_clock = replace(blind, state=replace(blind.state, lookahead=False))

    carried, calm = (played(env_of(s, without_clock), steering(2)) for s in (in_current, still))

    assert_close(carried["observation"][0], calm["observation"][0])
    assert not torch.allclose(carried["position"][1], calm["position"][1], atol=0.05)


def test_ends_are_told_apart():
    still = load_scenario(ScenarioConfig(flow="still"))

    def last(at, *headings):
        env, policy = env_of(still, at=at), steering(*headings)
        rollout = env.rollout(300, lambda td: td.set("action", policy(env.state)))["next"][0]
        return len(rollout), bool(rollout["terminated"][-1]), bool(env.state["success"])

    assert last((27.5, 163.5), 2) == (2, True, True)
    assert last((177.5, 12.5), 6) == (3, True, False)
    assert last((18.5, 27.0), 7) == (1, True, False)  # It clips a corner, and ends in water.
    assert last((177.5, 12.5), 0, 4) == (200, False, False)


@pytest.mark.parametrize("preset", [None, "paper"])
def test_arriving_beats_loitering_and_crashing(reference, preset):
    run = apf_dqn.RECIPE.configure({"preset": preset})
    guide = played(env_of(reference), lambda state: state["guidance_score"].argmax(-1))
    to_goal = [round(math.atan2(y, x) / (math.pi / 4)) % 8 for x, y in guide["heading"][1:]]
    env = env_of(reference, replace(run.navigation, current="present"))

    def worth(*headings):
        rewards = played(env, steering(*headings))["return"].diff()
        return float((rewards * run.agent.discount ** torch.arange(len(rewards))).sum())

    assert guide["success"][-1]
    assert worth(*to_goal) > max(
        worth(6), worth(0, 4), worth(*range(8)), worth(*to_goal[:-5], *[4] * 99)
    )
    weights = run.navigation.reward
    most_for_loitering = (
        2 * weights.current + weights.open_water + weights.novelty + weights.coverage
    )
    assert most_for_loitering < weights.energy


def test_only_the_enhanced_field_leaves_a_u_shaped_trap(tmp_path):
    land = np.zeros((40, 40), bool)
    land[8:32, 26] = land[8, 12:27] = land[31, 12:27] = True
    np.save(tmp_path / "trap.npy", land)
    config = ScenarioConfig(
        map=str(tmp_path / "trap.npy"),
        cell_size=1000,
        flow="still",
        start="18000,20000",
        goal="35000,20000",
    )

    trials = Trials(load_scenario(config), CONFIG, free_headings=False).of_baselines(3)

    assert trials["E-APF"].exact["success_rate"] == 1
    assert trials["T-APF"].exact["success_rate"] == 0

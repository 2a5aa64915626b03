"""The potential field, the reward and the energy, against sums done by hand."""

import math

import pytest
import torch
from torch import tensor
from torch.testing import assert_close

from toolkit.navigation import potential, rewards
from toolkit.settings.navigation import PotentialConfig, RewardConfig

EAST, NORTH = tensor([1.0, 0.0]), tensor([0.0, 1.0])
LN2 = math.log(2)


def test_attraction_grows_with_distance_up_to_its_reach():
    assert_close(potential.attraction(tensor([3.0, 4.0]), 2, 100), tensor([6.0, 8.0]))
    assert_close(potential.attraction(tensor([3.0, 4.0]), 2, 1), tensor([1.2, 1.6]))


def test_repulsion_is_the_slope_of_khatibs_potential_and_zero_beyond_its_reach():
    vessel = tensor([0.3, 0.4], requires_grad=True)
    away = vessel - tensor([[0.0, 0.0], [1.0, 1.0], [5.0, 0.0]])
    (0.5 * 3 * (1 / away[:2].norm(dim=1) - 1 / 2) ** 2).sum().backward()
    assert_close(potential.repulsion(away.detach(), 3, 2.0), -vessel.grad)


@pytest.mark.parametrize(("printed", "attraction"), [(False, 0.75), (True, 0.25)])
def test_weights_follow_clearance_crowding_and_current(printed, attraction):
    config = PotentialConfig(
        clearance_sensitivity=LN2,
        crowding_sensitivity=LN2,
        repulsion_range=3,
        printed_attraction_weight=printed,
    )
    weights = potential.force_weights(tensor([2.0, 7.0]), tensor([0.6, 0.8]), config)
    assert_close(weights, tensor([attraction, 0.5, 1.0]) / (attraction + 1.5))


@pytest.mark.parametrize(("goal", "push"), [(10.0, 4 * (1 - 1 / 2)), (2.5, 4 * (1 - 1 / 1.25))])
def test_total_force_weighs_its_three_parts_and_repels_less_near_the_goal(goal, push):
    config = PotentialConfig(
        attraction=2,
        attraction_range=1,
        repulsion=4,
        repulsion_range=2,
        range_near_goal=0.5,
        flow=3,
        clearance_sensitivity=LN2,
        crowding_sensitivity=LN2,
    )
    force = potential.total_force(goal * EAST, NORTH[None], -EAST, config)
    assert_close(force, tensor([0.25 * 2 - 0.5 * 3, 0.25 * push]))


def test_smoothing_blends_in_the_last_force():
    assert_close(potential.smoothed(EAST, NORTH, 0.7), tensor([0.7, 0.3]))


def test_scores_add_alignment_and_nearness():
    config, force = PotentialConfig(alignment=2, nearness=6), 1e5 * NORTH
    scores = potential.heading_scores(
        potential.HEADINGS @ force, force, torch.full((8,), 3), config
    )
    assert_close(scores[[0, 1, 2, 6]], tensor([2, 2 + 2**0.5, 4, 0]))


def test_chances_sharpen_as_the_temperature_falls():
    config = PotentialConfig(first_temperature=1, cooling_steps=5 / LN2, last_temperature=0.01)
    scores, safe = tensor([math.log(3), 0.0]), tensor([True, True])
    assert potential.heading_chances(scores, safe, tensor(0), config)[0] == pytest.approx(0.75)
    assert potential.heading_chances(scores, safe, tensor(5), config)[0] == pytest.approx(0.9)


def test_forces_that_cancel_start_an_escape_among_safe_headings():
    config, force, safe = PotentialConfig(), 1e-4 * EAST, torch.arange(8) >= 4
    scores = potential.heading_scores(
        potential.HEADINGS @ force, force, torch.full((8,), 9), config
    )
    chances = potential.heading_chances(scores, safe, tensor(100), config)
    assert chances.tolist() == [0] * 4 + [0.25] * 4


def test_turns_take_the_short_way_round():
    south_east = potential.HEADINGS[7]
    assert rewards.turn_angle(south_east, EAST) == pytest.approx(math.pi / 4)
    assert rewards.turn_angle(-EAST, EAST) == pytest.approx(math.pi)
    assert rewards.turn_angle(potential.HEADINGS[5], torch.zeros(2)) == 0


def test_task_reward():
    config = RewardConfig(goal=7, collision=11)
    arrived, collided = tensor([True, False, False]), tensor([False, True, False])
    assert rewards.task_reward(arrived, collided, config).tolist() == [7, -11, 0]


def test_efficiency_reward():
    config = RewardConfig(progress=2, turning=3, acceleration=5)
    reward = rewards.efficiency_reward(tensor(0.5), tensor(0.1), tensor([0.3, 0.4]), config)
    assert reward == pytest.approx(1 - 0.3 - 2.5)


def test_current_reward_pays_only_for_heading_with_it():
    config, current = RewardConfig(current=2), tensor([0.3, 0.4])
    assert rewards.current_reward(EAST, current, config) == pytest.approx(
        1.2 * (1 + math.tanh(0.5))
    )
    assert rewards.current_reward(-EAST, current, config) == 0
    assert rewards.current_reward(EAST, 0 * current, config) == 0


def test_safety_reward():
    config = RewardConfig(open_water=3, closeness=5, safe_distance=2 / LN2)
    assert rewards.safety_reward(tensor(2.0), 8.0, config) == pytest.approx(0.75 - 2.5)


def test_exploration_reward():
    config = RewardConfig(novelty=3, coverage=5)
    beside_one = rewards.exploration_reward(tensor([[1.0, 0.0], [1e4, 1e4]]), config)
    between_two = rewards.exploration_reward(tensor([[0.3, 0.0], [-0.3, 0.0]]), config)
    assert beside_one == pytest.approx(3 + 5 * math.exp(-math.exp(-0.5)))
    assert between_two == pytest.approx(5)


def test_effort_is_speed_through_the_water():
    reward = rewards.effort_reward(tensor([1.6, 0.8]), EAST, RewardConfig(energy=2))
    assert reward == pytest.approx(-2)


def test_energy_adds_distance_turning_and_current():
    # 10 m at 0.2 a metre, with a quarter saved or added; and a turn worth a metre.
    with_and_against = tensor([1.0, -1.0])
    energy = rewards.step_energy(tensor(2.0), tensor(1.0), with_and_against, 2.0, 5.0)
    assert_close(energy, tensor([1.5 + 0.2, 2.5 + 0.2]))


@pytest.mark.parametrize("peak", [0.2, 1.0, 6.0])
def test_sailing_costs_energy_even_in_the_peak_current(peak):
    assert rewards.step_energy(tensor(1.0), tensor(0.0), tensor(peak), peak, 5.0) > 0

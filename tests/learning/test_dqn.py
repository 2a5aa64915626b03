import math
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close
from toys import Corridor, fit

from toolkit.learning import dqn
from toolkit.learning.drivers import clipped, follow
from toolkit.settings.agents import DQNConfig


def test_dueling_adds_centred_advantages_to_the_value():
    assert dqn.dueling(torch.tensor([10.0, 1.0, 2.0, 6.0])).tolist() == [8, 9, 13]


def test_adaptive_rate_spans_its_whole_range():
    # 2 sigmoid(ln 3) - 1 is a half.
    errors = torch.tensor([[0.0, 0.0], [math.log(3), -math.log(3)], [1e3, 1e3]])
    assert_close(dqn.adaptive_rate(errors, 0.01, 0.03), torch.tensor([0.01, 0.02, 0.03]))


def test_soft_update_moves_each_member_at_its_own_rate():
    target, online = {"q": [torch.zeros(2, 1, 1)]}, {"q": [torch.full((2, 1, 1), 8.0)]}
    follow(target, online, torch.tensor([0.25, 0.5]))
    assert target["q"][0].flatten().tolist() == [2, 4]


def test_clipping_leaves_a_member_within_the_limit_alone():
    first, second = clipped([torch.tensor([[3.0], [0.3]]), torch.tensor([[4.0], [0.4]])], 1.0)
    assert_close(torch.cat([first, second], 1), torch.tensor([[0.6, 0.8], [0.3, 0.4]]))


@given(st.lists(st.integers(-20, 20), min_size=3, max_size=12))
def test_middling_actions_lie_between_numpys_quartiles(values):
    low, high = np.percentile(values, [25, 75])
    middling = dqn.middling_actions(torch.tensor(values, dtype=torch.float32))
    assert middling.tolist() == [low <= value <= high for value in values]


def test_two_actions_have_no_middle_so_both_are_explored():
    assert dqn.middling_actions(torch.tensor([1.0, 2.0])).all()


def test_guidance_loss_ignores_the_level_of_q():
    q, guidance = torch.tensor([101.0, 99.0]), torch.tensor([10.0, -30.0])
    assert dqn.guidance_loss(q, guidance, 0.1) == pytest.approx(0**2 + 2**2)


def test_halfway_through_a_fade_to_a_hundredth_a_tenth_of_the_apf_loss_is_left():
    config = DQNConfig(hidden=(4,), apf_loss=2.0, apf_scale=1.0, final_apf_share=0.01)
    agent = dqn.DQN(config, Corridor())
    agent.driver = SimpleNamespace(run=lambda batches: batches)
    # With all weights and rewards at zero there is no TD error, and the force (3, 4) is unmet.
    zero = {"q": [torch.zeros_like(layer) for layer in agent.actors()]}
    seen, nothing = torch.ones(1, 1, 1, 5), torch.zeros(1, 1, 1)
    batches = {"observation": seen, "next_observation": seen, "action": nothing.long()}
    batches |= {"reward": nothing, "continues": nothing, "guidance": torch.tensor([[[[3.0, 4]]]])}

    scheduled = agent.training_step({"batches": batches, "progress": 0.5})

    loss, _ = agent.loss(zero, zero, {key: value[:, 0] for key, value in scheduled.items()})
    assert loss == pytest.approx(2.0 * 0.1 * 25)


@pytest.mark.parametrize(("progress", "weight"), [(0, 1 / math.e), (0.25, 0.5 / math.e), (0.6, 0)])
def test_fusion_fades_with_time_and_confidence(progress, weight):
    # Q has variance 1 and alone would choose 1:3; the guide chooses 9:1.
    config = DQNConfig(
        fusion_share=0.5, fusion_variance=1, q_temperature=2 / math.log(3), force_temperature=1
    )
    q, score = torch.tensor([0.0, 2.0]), torch.tensor([math.log(9), 0.0])
    chances = dqn.fused_policy(q, score, progress, config)
    assert chances[0] == pytest.approx((1 - weight) * 0.25 + weight * 0.9)


def test_pick_never_takes_a_choice_without_a_share():
    shares = torch.tensor([0.0, 1.0, 0.0, 3.0, 0.0]).expand(1000, 5)
    chosen = dqn.pick(shares, torch.arange(1000) / 1000)
    assert chosen.bincount(minlength=5).tolist() == [0, 250, 0, 750, 0]


@pytest.mark.parametrize(
    ("exploration", "expected"),
    [("median", [0, 0, 0.1, 0.1, 0.1, 0.1, 0, 0.6]), ("uniform", [0.05] * 7 + [0.65])],
)
def test_exploration_takes_each_action_as_often_as_it_should(exploration, expected):
    config = DQNConfig(
        exploration=exploration, first_epsilon=0.6, last_epsilon=0.2, epsilon_share=1
    )
    agent = dqn.DQN(config, Corridor())
    agent.actions = 8
    rising_q = [torch.zeros(1, 1, 8), torch.arange(8.0).view(1, 1, 8)]
    noise = agent.acting_noise((1, 20_000), torch.Generator().manual_seed(0))

    actions = agent.explore(rising_q, {"observation": torch.zeros(1, 20_000, 1)}, noise, 0.5)

    assert_close(actions[0].bincount() / 20_000, torch.tensor(expected), atol=0.01, rtol=0)


def test_dqn_learns_the_corridors_true_values():
    config = DQNConfig(
        hidden=(32,), discount=0.9, target_rate=0.05, priority_exponent=0.6, learning_rate=3e-3
    )
    agent, _, _ = fit(dqn.DQN, config, Corridor, steps=1200)

    q = agent.q(agent.actors(), torch.eye(5)[None])[0]

    expected = torch.stack([torch.full((5,), 0.1), 0.9 ** torch.arange(4, -1, -1)], 1)
    assert_close(q, expected, atol=0.03, rtol=0)

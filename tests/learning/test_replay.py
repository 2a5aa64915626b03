import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from toolkit.learning.replay import PRIORITY_FLOOR, Replay, importance_weights


def replay_of(seeds, capacity, exponent=0.0):
    return Replay([torch.Generator().manual_seed(seed) for seed in seeds], capacity, exponent)


def numbered(first, count, seeds=1):
    """Rewards that tell a transition's number, plus 1000 for each later seed."""
    return {"reward": torch.arange(first, first + count)[:, None] + 1000.0 * torch.arange(seeds)}


def test_draws_follow_priorities_to_the_power_alpha():
    replay = replay_of([0], 8, exponent=0.5)
    replay.add(numbered(0, 4))
    drawn = replay.sample(1, 1, 200, 1.0)["reward"]
    replay.prioritise(-((drawn + 1) ** 2 - PRIORITY_FLOOR))

    batch = replay.sample(1, 1, 40_000, 1.0)

    shares = batch["reward"].flatten().long().bincount() / 40_000
    assert_close(shares, torch.tensor([0.1, 0.2, 0.3, 0.4]), atol=0.01, rtol=0)
    assert_close(batch["weight"], 1 / (batch["reward"] + 1))


def test_importance_weights_are_annealed_by_beta():
    # (N P)^-½ for P = 0.2 and 0.8 is 1.581 and 0.791.
    assert_close(importance_weights(torch.tensor([1.0, 4.0]), 0.5), torch.tensor([1.0, 0.5]))


def test_a_new_transition_gets_the_greatest_priority():
    replay = replay_of([0], 8, exponent=1.0)
    replay.add(numbered(0, 2))
    replay.prioritise(torch.where(replay.sample(1, 1, 50, 1.0)["reward"] == 0, 9.0, 2.0))
    replay.add(numbered(2, 1))

    shares = replay.sample(1, 1, 40_000, 1.0)["reward"].flatten().long().bincount() / 40_000

    assert_close(shares, torch.tensor([0.45, 0.1, 0.45]), atol=0.01, rtol=0)


def test_learners_draw_only_their_seeds_newest_rows():
    replay = replay_of([0, 1], 5)
    replay.add(numbered(0, 3, seeds=2))
    replay.add(numbered(3, 4, seeds=2))

    rewards = replay.sample(2, 3, 50, 1.0)["reward"]

    assert [set(member.flatten().tolist()) for member in rewards] == [
        *[{2, 3, 4, 5, 6}] * 2,
        *[{1002, 1003, 1004, 1005, 1006}] * 2,
    ]


@given(st.lists(st.integers(1, 9), max_size=5), st.sampled_from([0.0, 0.7]))
def test_a_restored_buffer_goes_on_like_the_original(counts, exponent):
    original, restored = replay_of([0, 1], 7, exponent), replay_of([0, 1], 7, exponent)
    for number, count in enumerate(counts):
        original.add(numbered(10 * number, count, seeds=2))

    restored.restore([original.snapshot(0), original.snapshot(1)])

    for replay in (original, restored):
        replay.add(numbered(100, 2, seeds=2))
    assert_close(restored.sample(1, 2, 20, 0.5), original.sample(1, 2, 20, 0.5))

import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close
from toys import Aim, fit

from toolkit.evolution.allocation import allocate, credit, ucb_shares
from toolkit.evolution.operators import Selection, breed, cross, mutate, select
from toolkit.learning.ddpg import DDPG
from toolkit.settings.agents import DDPGConfig
from toolkit.settings.evolution import EvolutionConfig

seeds = st.integers(0, 10_000).map(torch.Generator().manual_seed)


def marked(size, inputs=40, outputs=50):
    """A population of one layer in which every weight of member k is k + 1."""
    marks = torch.arange(1.0, size + 1).view(-1, 1, 1)
    return [marks.repeat(1, inputs, outputs), marks.repeat(1, 1, outputs)]


def test_ucb_adds_the_normalised_lead_and_the_bonus():
    shares = ucb_shares(torch.tensor([-7.0, -6.0, -4.0]), torch.tensor([1.0, 4.0, 4.0]), 0.9)
    bonus = 0.9 * math.sqrt(math.log(9))
    scores = torch.tensor([bonus, 0.25 + bonus / 2, 0.75 + bonus / 2])
    assert_close(shares, scores / scores.sum())


@pytest.mark.parametrize("count", [0.0, 3.0])
def test_equal_learners_share_equally(count):
    shares = ucb_shares(torch.full((4,), -5.0), torch.full((4,), count), 0.9)
    assert shares.tolist() == [0.25] * 4


@pytest.mark.parametrize(("rollouts", "expected"), [(1, [1]), (4, [1, 3, 2, 2])])
def test_untried_learners_go_first(rollouts, expected):
    shares, counts = torch.tensor([0.0, 0.0, 1.0, 0.0]), torch.tensor([2, 0, 1, 0])
    assert allocate(shares, counts, rollouts, torch.Generator()).tolist() == expected


def test_a_learners_value_is_a_moving_average_from_its_first_return():
    values, counts = torch.zeros(2, 1)
    for result in (-10.0, -20.0):
        credit(values, counts, 0, result, 0.2)
    assert (float(values), float(counts)) == (-12, 2)


@given(st.lists(st.floats(-1e3, 1e3, width=32), min_size=3, max_size=30, unique=True), seeds)
def test_selection_keeps_the_fittest_and_loses_nobody(fitness, chance):
    elites, survivors, discarded = select(torch.tensor(fitness), 0.2, chance)
    assert [fitness[k] for k in elites] == sorted(fitness)[::-1][: max(2, len(fitness) // 5)]
    assert sorted(elites + survivors + discarded) == list(range(len(fitness)))


def test_the_third_of_seven_survives_as_often_as_tournaments_of_three_say():
    chance = torch.Generator().manual_seed(0)
    survived = [4 in select(torch.arange(7.0), 0.2, chance).survivors for _ in range(3000)]
    wins_one = (5**3 - 4**3) / 7**3
    assert sum(survived) / 3000 == pytest.approx(1 - (1 - wins_one) ** 5, abs=0.03)


@given(seeds)
def test_crossover_copies_whole_neurons(chance):
    weight, bias = population = marked(2)
    cross(population, 0, 1, chance)
    assert (weight[0] == bias[0]).all()
    assert (bias[0] == 2).sum() <= 15
    assert (weight[1] == 2).all()


def test_mutation_edits_few_weights_in_three_ways():
    chance, edits = torch.Generator().manual_seed(0), []
    for _ in range(400):
        weight, _ = population = [100 * layer for layer in marked(2)]
        mutate(population, 0, chance)
        edits.append(weight[0][weight[0] != 100])
        assert len(edits[-1]) <= 60
        assert (weight[1] == 200).all()
    edits = torch.cat(edits)
    assert (edits.abs() < 40**-0.5).float().mean() == pytest.approx(0.1, abs=0.015)
    # Within one standard deviation: 68% of the small edits, and 1.6% of the large ones.
    assert ((edits - 100).abs() < 2).float().mean() == pytest.approx(0.548, abs=0.02)


@given(seeds)
def test_breeding_keeps_elites_and_puts_the_best_learner_in_the_worst_place(chance):
    population = marked(6)
    selection = Selection(elites=[4, 0], survivors=[1], discarded=[5, 2, 3])
    learners = [-layer for layer in marked(2)]

    taken = breed(population, selection, learners, EvolutionConfig(mutation_chance=0), chance)

    bias = population[1]
    assert taken == [3, 2]
    assert [bias[k].unique().tolist() for k in (4, 0, 3, 2)] == [[5], [1], [-1], [-2]]
    assert set(bias[5].unique().tolist()) in ({1}, {5}, {1, 2}, {5, 2})


def test_the_population_improves_by_itself_when_the_learners_stand_still():
    config = DDPGConfig(
        updates_per_step=0.01, updates_per_block=3, warmup_steps=0, learning_rate=1e-12
    )
    evolution = EvolutionConfig(population=9, rollouts=1, mutation_chance=1, transfer_every=10**6)

    _, experience, champion = fit(DDPG, config, Aim, steps=90_000, envs=100, evolution=evolution)

    # Doing nothing returns -0.588.
    assert champion.best[0]["return"] > -0.1
    assert experience.records[0]["evolution/generation"] == 299


def test_learners_feed_the_population_and_take_its_best_back():
    config = DDPGConfig(
        hidden=(32,), updates_per_step=0.25, learning_rate=5e-3, updates_per_block=15
    )
    evolution = EvolutionConfig(discounts=(0.0, 0.5), back_transfer=True)

    agent, experience, champion = fit(DDPG, config, Aim, steps=3000, envs=20, evolution=evolution)

    record = experience.records[0]
    assert champion.best[0]["return"] > -0.03
    assert record["evolution/transfers/elites"] > 0
    assert record["evolution/rollouts/0"] + record["evolution/rollouts/1"] == (
        3 * record["evolution/generation"]
    )
    assert agent.discount.flatten().tolist() == [0, 0.5]

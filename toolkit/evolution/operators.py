"""Selection, crossover and mutation of actors, as in CERL (Khadka et al., 2019).

A population is one network's layers with a member for each actor, on the CPU. The operators
change it in place.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from toolkit.learning.networks import Layers
from toolkit.settings.evolution import EvolutionConfig

TOURNAMENT = 3
CROSSED_SHARE = 0.3
"""The most of a layer's neurons that a crossover copies."""
MUTATED_SHARE = 0.03
"""The most of a tensor's weights that a mutation edits."""
SMALL_EDIT = 0.02


class Selection(NamedTuple):
    """Members by fate, each list from the fittest down."""

    elites: list[int]
    survivors: list[int]
    discarded: list[int]


def select(fitness: Tensor, elite_share: float, chance: torch.Generator) -> Selection:
    """Keep the max(2, ⌊share N⌋) fittest; tournaments of three choose the other survivors."""
    ranking = fitness.argsort(descending=True, stable=True).tolist()
    size = len(ranking)
    elites = max(2, int(elite_share * size + 1e-9))
    entrants = torch.randint(size, (size - elites, TOURNAMENT), generator=chance)
    winners = set(entrants.amin(1).tolist())
    others = range(elites, size)
    return Selection(
        ranking[:elites],
        [ranking[place] for place in others if place in winners],
        [ranking[place] for place in others if place not in winners],
    )


def cross(population: Layers, child: int, donor: int, chance: torch.Generator) -> None:
    """Give the child up to 30% of each layer's neurons from the donor, weights and bias alike."""
    for weight, bias in zip(population[::2], population[1::2], strict=True):
        neurons = _some(weight.shape[-1], CROSSED_SHARE, chance)
        for tensor in (weight, bias):
            tensor[child][:, neurons] = tensor[donor][:, neurons]


def mutate(population: Layers, member: int, chance: torch.Generator) -> None:
    """Edit up to 3% of each tensor.

    Of the edits, 80% add noise of 0.02 |w|, 10% add noise of |w|, and 10% draw the weight anew
    as at initialisation.
    """
    for index, tensor in enumerate(population):
        weights = tensor[member].view(-1)
        chosen = _some(len(weights), MUTATED_SHARE, chance)
        kind, anew = torch.rand(2, len(chosen), generator=chance)
        noise = torch.randn(len(chosen), generator=chance) * weights[chosen].abs()
        nudged = weights[chosen] + noise * torch.where(kind < 0.8, SMALL_EDIT, 1.0)
        inputs = population[index - index % 2].shape[-2]
        weights[chosen] = torch.where(kind < 0.9, nudged, (2 * anew - 1) / inputs**0.5)


def breed(
    population: Layers,
    selection: Selection,
    newcomers: Layers,
    config: EvolutionConfig,
    chance: torch.Generator,
) -> list[int]:
    """Make the next generation, and return the places that newcomers took.

    Args:
        newcomers: Learners' actors, best first, or no tensors. They overwrite discarded members,
            the least fit first, and stay as they are for one generation.
    """
    elites, survivors, discarded = selection
    free = discarded[::-1]
    taken = free[: len(newcomers[0])] if newcomers else []
    for child in free[len(taken) :]:
        parent = _one_of(elites, chance)
        for tensor in population:
            tensor[child] = tensor[parent]
        mates = survivors or [elite for elite in elites if elite != parent]
        cross(population, child, _one_of(mates, chance), chance)
    for tensor, actors in zip(population, newcomers, strict=False):
        tensor[taken] = actors[: len(taken)]
    for member in survivors:
        mates = [other for other in survivors if other != member] or elites
        if _happens(config.crossover_chance, chance):
            cross(population, member, _one_of(mates, chance), chance)
    for member in survivors + free[len(taken) :]:
        if _happens(config.mutation_chance, chance):
            mutate(population, member, chance)
    return taken


def _some(size: int, most_share: float, chance: torch.Generator) -> Tensor:
    """Distinct indices below `size`; how many is uniform up to the share."""
    count = int(torch.randint(int(most_share * size) + 1, (), generator=chance))
    return torch.randperm(size, generator=chance)[:count]


def _one_of(members: list[int], chance: torch.Generator) -> int:
    return members[int(torch.randint(len(members), (), generator=chance))]


def _happens(probability: float, chance: torch.Generator) -> bool:
    return bool(torch.rand((), generator=chance) < probability)

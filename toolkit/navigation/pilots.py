"""The two potential-field baselines, as policies of the navigation environment."""

import torch
from torch import Tensor

from toolkit.learning.dqn import pick
from toolkit.learning.episodes import State
from toolkit.navigation import potential
from toolkit.navigation.environment import NavigationEnv
from toolkit.navigation.waters import apply, length

TRADITIONAL_REPULSION, TRADITIONAL_RANGE = 1.0, 3.0
"""T-APF's k_rep and d₀, beside an attraction of one."""

STALL_STEPS = 4
"""T-APF is trapped if it is within a step of where it was this many steps ago."""


def enhanced_apf(env: NavigationEnv, chance: torch.Generator, state: State) -> Tensor:
    """E-APF: (rows,) headings drawn by eqs. 26-28 from the environment's own guidance."""
    chances = potential.heading_chances(
        state["guidance_score"], state["safe"], state["steps"], env.config.potential
    )
    return pick(chances, torch.rand(len(chances), generator=chance))


def traditional_apf(env: NavigationEnv, chance: torch.Generator, state: State) -> Tensor:
    """T-APF: (rows,) headings along a straight attraction plus a repulsion of fixed range.

    It knows nothing of the current. It rules out headings that would touch land in still water,
    and takes a random one when it has stalled.
    """
    position = state["position"][:, None]
    here = env.waters.around(position)
    away = env.waters.obstacles(position, here.to_steps)
    force = potential.attraction(here.goal, 1.0, 1.0)
    reach = length(here.goal).clamp(1e-6, TRADITIONAL_RANGE)[..., None]
    force = force + potential.repulsion(away, TRADITIONAL_REPULSION, reach)

    earlier = (state["steps"] - STALL_STEPS).clamp(min=0)
    then = state["trail"][torch.arange(len(earlier)), earlier][:, None]
    stalled = length(apply(here.to_steps, position - then)) < 1
    stalled &= state["steps"][:, None] >= STALL_STEPS
    whim = torch.rand(len(position), len(env.headings), generator=chance)
    score = torch.where(stalled, whim, (force * env.headings).sum(-1))
    blocked = env.waters.shore(position, position + apply(here.to_cells, env.headings))
    return score.masked_fill(blocked, -torch.inf).argmax(-1)

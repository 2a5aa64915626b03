"""The two potential-field baselines, as policies of the navigation environment."""

from collections.abc import Callable
from dataclasses import replace

import torch
from torch import Tensor

from toolkit.learning.dqn import pick
from toolkit.learning.episodes import State
from toolkit.navigation import potential
from toolkit.navigation.environment import NavigationEnv
from toolkit.navigation.waters import apply, length
from toolkit.settings.navigation import NavigationConfig

Pilot = Callable[[NavigationEnv, torch.Generator, State], Tensor]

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
    position = state["fix"][:, None]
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
    still = torch.zeros_like(position)
    paths, _ = env.vessel.sail(state["motion"][:, None], env.headings, still)
    _, blocked = env.waters.follow(position, here.to_cells, paths)
    return score.masked_fill(blocked, -torch.inf).argmax(-1)


def baselines(config: NavigationConfig) -> dict[str, tuple[Pilot, NavigationConfig]]:
    """The pilots that `config.baselines` asks for, by name, each with its settings.

    The "APF" parts are the paper's, added one at a time to a field that pulls straight at the
    goal. The "E-APF" ones each change one thing in ours.
    """
    if config.baselines == "none":
        return {}
    blind = replace(config, current="present", predictor=None)  # T-APF never looks at it.
    usual: dict[str, tuple[Pilot, NavigationConfig]] = {
        "E-APF": (enhanced_apf, config),
        "T-APF": (traditional_apf, blind),
    }
    if config.baselines == "usual":
        return usual
    whole, never = config.potential, 3.0  # Eight headings have 2.08 nats at most.
    bare = replace(whole, flow=0.0, adaptive_weights=False, escape_entropy=never)
    straight = {
        "APF": bare,
        "APF + flow": replace(bare, flow=whole.flow),
        "APF + adaptive": replace(bare, adaptive_weights=True),
        "APF + entropy": replace(bare, escape_entropy=whole.escape_entropy),
        "APF + all three": whole,
    }
    changed = {
        "E-APF, no flow": replace(whole, flow=0.0),
        "E-APF, equal weights": replace(whole, adaptive_weights=False),
        "E-APF, no escape": replace(whole, escape_entropy=never),
        "E-APF, printed weight": replace(whole, printed_attraction_weight=True),
        "E-APF, not shunning land": replace(whole, shun_land=False),
    }
    parts = {n: replace(config, potential=p, through_water=False) for n, p in straight.items()}
    parts |= {name: replace(config, potential=field) for name, field in changed.items()}
    return usual | {name: (enhanced_apf, settings) for name, settings in parts.items()}

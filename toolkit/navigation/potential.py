"""Artificial potential fields, eqs. 19-28 of the APF-DQN paper, in steps and vessel speeds."""

import math

import torch
from torch import Tensor

from toolkit.navigation.waters import length
from toolkit.settings.navigation import PotentialConfig

HEADINGS = torch.tensor([[math.cos(i * math.pi / 4), math.sin(i * math.pi / 4)] for i in range(8)])
"""(8, 2) unit vectors of the actions, anticlockwise from east (eq. 11)."""

NEAREST = 0.1
"""Obstacles count as no nearer than this, which keeps the force finite on land."""

FAINT_FORCE = 0.05
"""A force this weak counts for half in eq. 26."""

FORBIDDEN = -1e4
"""The score of a heading that is ruled out."""


def attraction(to_goal: Tensor, gain: float, reach: float) -> Tensor:
    """F_att = k_att (p_g - p_c) (eq. 20), growing no more beyond `reach`. (..., 2) in and out."""
    return to_goal * (gain * (reach / length(to_goal).clamp(min=1e-6)).clamp(max=1))[..., None]


def repulsion(away: Tensor, gain: float, reach: Tensor | float) -> Tensor:
    """F_rep = Σ k_rep (1/d - 1/d_eff) n / d² over obstacles within d_eff (eq. 21).

    Args:
        away: (..., obstacles, 2) offsets from each obstacle to the vessel.
        gain: k_rep.
        reach: d_eff, one or (..., 1).
    """
    distance = length(away)
    closeness = 1 / distance.clamp(min=NEAREST)
    push = gain * (closeness - 1 / reach).clamp(min=0) * closeness.square()
    return (away * (push / distance.clamp(min=1e-6))[..., None]).sum(-2)


def force_weights(distance: Tensor, current: Tensor, config: PotentialConfig) -> Tensor:
    """(..., 3) weights of attraction, repulsion and flow, which sum to one (eq. 24).

    They are in proportion to 1 - exp(-α d_min), 1 - exp(-β N_near) and ‖ν_c‖, from
    (..., obstacles) distances and the (..., 2) current. Obstacles within d₀ are near.
    """
    if not config.adaptive_weights:
        return current.new_full((*current.shape[:-1], 3), 1 / 3)
    hemmed_in = torch.exp(-config.clearance_sensitivity * distance.amin(-1))
    near = (distance < config.repulsion_range).sum(-1)
    shares = [
        hemmed_in if config.printed_attraction_weight else 1 - hemmed_in,
        1 - torch.exp(-config.crowding_sensitivity * near),
        length(current),
    ]
    weights = torch.stack(shares, -1)
    return weights / weights.sum(-1, keepdim=True).clamp(min=1e-30)


def total_force(to_goal: Tensor, away: Tensor, current: Tensor, config: PotentialConfig) -> Tensor:
    """(..., 2) F = w_att F_att + w_rep F_rep + w_flow k_f ν_c (eqs. 19 and 23).

    The repulsion reaches d_eff = min(d₀, λ ‖p_g - p_c‖) (eq. 22).
    """
    reach = (config.range_near_goal * length(to_goal)).clamp(1e-6, config.repulsion_range)
    forces = [
        attraction(to_goal, config.attraction, config.attraction_range),
        repulsion(away, config.repulsion, reach[..., None]),
        config.flow * current,
    ]
    weights = force_weights(length(away), current, config)
    return (torch.stack(forces, -2) * weights[..., None]).sum(-2)


def smoothed(force: Tensor, previous: Tensor, share: float) -> Tensor:
    """F_t = η F + (1 - η) F_{t-1} (eq. 25)."""
    return previous.lerp(force, share)


def heading_scores(along: Tensor, force: Tensor, left: Tensor, config: PotentialConfig) -> Tensor:
    """(..., 8) S = ω₁ cos θ + ω₂ / d_proj (eq. 26).

    A cosine alone is as sharp for forces that cancel as for a strong one, and the entropy would
    never show a trap. So it is scaled by ‖F‖ / (‖F‖ + FAINT_FORCE).

    Args:
        along: (..., 8) the force along each heading.
        force: (..., 2).
        left: (..., 8) distance to the goal after a step on each heading; at least ½ is used.
    """
    cosine = along / (length(force)[..., None] + FAINT_FORCE)
    return config.alignment * cosine + config.nearness / left.clamp(min=0.5)


def heading_chances(scores: Tensor, safe: Tensor, steps: Tensor, config: PotentialConfig) -> Tensor:
    """(..., 8) E-APF's policy, from (..., 8) scores and safe headings after (...) steps.

    P = softmax(S / T) with T = T₀ exp(-t / τ) (eq. 27). Where its entropy (eq. 28) passes the
    threshold, every safe heading is equally likely instead.
    """
    temperature = config.first_temperature * torch.exp(-steps / config.cooling_steps)
    chances = (scores / temperature.clamp(min=config.last_temperature)[..., None]).softmax(-1)
    trapped = torch.special.entr(chances).sum(-1, keepdim=True) > config.escape_entropy
    return torch.where(trapped, (FORBIDDEN * ~safe).softmax(-1), chances)

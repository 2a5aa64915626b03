"""The reward, eqs. 29-33 of the APF-DQN paper, and its energy model. In steps and vessel speeds."""

import torch
from torch import Tensor

from toolkit.navigation.waters import length
from toolkit.settings.navigation import RewardConfig

ENERGY_PER_METRE = 0.2
"""k_base, in the paper's arbitrary units."""

TURN_LENGTH = 0.2
"""A radian of turn costs as much as sailing this share of a step."""

CURRENT_RELIEF = 0.5
"""Share of a metre's cost that the strongest following current saves; below one, so that sailing
never earns energy."""


def turn_angle(heading: Tensor, previous: Tensor) -> Tensor:
    """(...) radians in [0, π] between (..., 2) unit vectors; zero if `previous` is zero."""
    cross = heading[..., 0] * previous[..., 1] - heading[..., 1] * previous[..., 0]
    return torch.atan2(cross.abs(), (heading * previous).sum(-1) + 0.0)  # + 0.0 mends a -0.0


def task_reward(arrived: Tensor, collided: Tensor, config: RewardConfig) -> Tensor:
    """R_goal on arrival, -R_collision on touching land (eq. 30)."""
    return config.goal * arrived - config.collision * collided


def efficiency_reward(
    progress: Tensor, turn: Tensor, velocity_change: Tensor, config: RewardConfig
) -> Tensor:
    """α (d_t - d_{t+1}) - β₁ |Δθ| - β₂ ‖Δṗ‖ (eq. 31)."""
    roughness = config.turning * turn + config.acceleration * length(velocity_change)
    return config.progress * progress - roughness


def current_reward(heading: Tensor, current: Tensor, config: RewardConfig) -> Tensor:
    """γ max(0, cos θ) (1 + tanh ‖ν_c‖) (eq. 32); nothing in still water."""
    strength = length(current)
    cosine = (heading * current).sum(-1) / strength.clamp(min=1e-6)
    return config.current * cosine.clamp(min=0) * (1 + strength.tanh())


def safety_reward(clearance: Tensor, openest: float, config: RewardConfig) -> Tensor:
    """δ₁ DT / max(DT) - δ₂ exp(-d_min / d_safe) (eq. 32), where DT = d_min is the clearance."""
    closeness = torch.exp(-clearance / config.safe_distance)
    return config.open_water / openest * clearance - config.closeness * closeness


def exploration_reward(from_visits: Tensor, config: RewardConfig) -> Tensor:
    """η₁ [p ∉ T] + η₂ exp(-‖∇Φ‖) (eq. 33), from (..., visits, 2) offsets p - p_k.

    A place is new if no visit lies within half a step. Φ = Σ exp(-‖p - p_k‖² / 2) is the
    smoothed visit count.
    """
    east, north = from_visits.unbind(-1)
    squared = torch.addcmul(east.square(), north, north)
    bump = torch.exp(-0.5 * squared.clamp(max=100))  # Tinier numbers are slow to compute with.
    slope = torch.hypot((east * bump).sum(-1), (north * bump).sum(-1))
    return config.novelty * (squared.amin(-1) > 0.25) + config.coverage * torch.exp(-slope)


def effort_reward(velocity: Tensor, current: Tensor, config: RewardConfig) -> Tensor:
    """-λ ‖ṗ - ν_c‖ (eq. 33)."""
    return -config.energy * length(velocity - current)


def step_energy(
    distance: Tensor, turn: Tensor, following: Tensor, peak_current: float, step_length: float
) -> Tensor:
    """E = k_base d + k_turn Δθ - k_current cos α ‖v_c‖ d.

    Args:
        distance: d over the ground, in steps.
        turn: Δθ, radians.
        following: cos α ‖v_c‖, the current along the heading, in vessel speeds.
        peak_current: The sea's strongest, in vessel speeds; k_current is scaled to it or to one.
        step_length: Metres in a step.
    """
    relief = CURRENT_RELIEF / max(1.0, peak_current) * following
    return ENERGY_PER_METRE * step_length * (distance * (1 - relief) + TURN_LENGTH * turn)

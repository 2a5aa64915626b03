"""DQN with the mechanisms of APF-DQN. Equation numbers are that paper's.

Guidance arrives as two entries of the environment's tensordict, each with a number for every
action: "guidance", the force along it, and "guidance_score", the guide's preference for it.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import huber_loss

from toolkit.learning.agent import Agent, weighted_mean
from toolkit.learning.drivers import Batch
from toolkit.learning.networks import Layers, Weights, frozen, new_layers, perceptron
from toolkit.settings.agents import DQNConfig


def dueling(heads: Tensor) -> Tensor:
    """Q = V + A - mean(A) (eq. 34), from (..., 1 + actions) with V first."""
    value, advantage = heads[..., :1], heads[..., 1:]
    return value + advantage - advantage.mean(-1, keepdim=True)


def adaptive_rate(td_error: Tensor, slowest: float, fastest: float) -> Tensor:
    """τ = τ_min + (τ_max - τ_min) (2 sigmoid(mean |δ|) - 1) (eq. 39), from (members, rows)."""
    return slowest + (fastest - slowest) * (2 * td_error.abs().mean(-1).sigmoid() - 1)


def middling_actions(q: Tensor) -> Tensor:
    """(..., actions) whether each Q lies between the quartiles (eq. 43); all, if none does."""
    # Lying within the interpolated quartiles is lying within the ranks just inside them.
    last = q.shape[-1] - 1
    low, high = -(-last // 4), 3 * last // 4
    if low > high:
        return torch.ones_like(q, dtype=torch.bool)
    ranked = q.sort(-1).values
    return (q >= ranked[..., low, None]) & (q <= ranked[..., high, None])


def guidance_loss(q: Tensor, guidance: Tensor, scale: float) -> Tensor:
    """‖(q - mean q) - α F·e‖² (eq. 45), from (..., actions) values and forces along the actions."""
    return (q - q.mean(-1, keepdim=True) - scale * guidance).square().sum(-1)


def fused_policy(q: Tensor, score: Tensor, progress: float, config: DQNConfig) -> Tensor:
    """(..., actions) probabilities that blend the learner's choice with the guide's.

    P = (1 - w) softmax(Q / T_Q) + w softmax(S / T_F)      (eq. 46)
    w = max(0, 1 - t / T_decay) exp(-Var(Q) / σ_w)         (eq. 47)
    """
    fading = max(0.0, 1 - progress / config.fusion_share)
    doubt = torch.exp(-q.var(-1, correction=0, keepdim=True) / config.fusion_variance)
    own = (q / config.q_temperature).softmax(-1)
    return own.lerp((score.to(q.dtype) / config.force_temperature).softmax(-1), fading * doubt)


def pick(shares: Tensor, chance: Tensor) -> Tensor:
    """(...) indices drawn in proportion to (..., choices) shares, by (...) numbers in [0, 1)."""
    running = shares.cumsum(-1)
    passed = running[..., :-1] <= chance[..., None] * running[..., -1:]
    return passed.sum(-1)


class DQN(Agent[DQNConfig]):
    """Q-learning over discrete actions."""

    acting = "q"
    followed = ("q",)
    discrete = True

    def build(self, generators: Sequence[torch.Generator]) -> Weights:
        heads = self.actions + self.config.dueling
        return {"q": new_layers([self.features, *self.config.hidden, heads], generators)}

    def q(self, layers: Layers, observation: Tensor) -> Tensor:
        """(members, rows, actions) values."""
        heads = perceptron(layers, observation)
        return dueling(heads) if self.config.dueling else heads

    def greedy(self, layers: Layers, observation: Tensor) -> Tensor:
        return perceptron(layers, observation)[..., -self.actions :].argmax(-1)

    def explore(self, layers: Layers, shown: Batch, noise: Tensor, progress: float) -> Tensor:
        """With chance ε explore (eqs. 41-42); otherwise take the best or the fused action."""
        config = self.config
        q = perceptron(layers, shown["observation"])[..., -self.actions :]  # Q, but for a shift
        coin, chance = noise.unbind(-1)
        if config.fusion_share:
            usual = pick(fused_policy(q, shown["guidance_score"], progress, config), chance)
        else:
            usual = q.argmax(-1)
        if config.exploration == "median":
            other = pick(middling_actions(q), chance)
        else:
            other = (chance * self.actions).long()
        fallen = min(1.0, progress / config.epsilon_share) if config.epsilon_share else 1.0
        epsilon = config.first_epsilon + fallen * (config.last_epsilon - config.first_epsilon)
        return torch.where(coin < epsilon, other, usual)

    warm_up = explore

    def acting_noise(self, shape: Sequence[int], generator: torch.Generator) -> Tensor:
        """Two uniform numbers: whether to explore, and which action."""
        return torch.rand(*shape, 2, generator=generator, device=generator.device)

    @property
    def remembered(self) -> tuple[str, ...]:
        return ("guidance",) if self.config.apf_loss else ()

    def training_step(self, block: dict[str, Any]) -> dict[str, Any] | None:
        """Adds "apf_share": λ_APF fades, so that the guide leads at first and later lets go."""
        if "guidance" in (batches := block["batches"]):
            share = self.config.final_apf_share ** block["progress"]
            batches = batches | {"apf_share": torch.full_like(batches["reward"][..., :1], share)}
        return super().training_step(block | {"batches": batches})

    def loss(self, online: Weights, target: Weights, batch: Batch) -> tuple[Tensor, Batch]:
        """The weighted TD loss (eqs. 36 and 38), plus the APF loss (eq. 45)."""
        config = self.config
        next_q = self.q(target["q"], batch["next_observation"])
        if config.double:
            best = self.greedy(frozen(online["q"]), batch["next_observation"])
            next_value = _of_action(next_q, best)
        else:
            next_value = next_q.amax(-1)
        q = self.q(online["q"], batch["observation"])
        value = _of_action(q, batch["action"])
        error = self.td_error(batch, value[:, None], next_value)[:, 0]
        if config.huber is None:
            penalty = error.square()
        else:
            zero = torch.zeros_like(error)
            penalty = 2 * huber_loss(error, zero, reduction="none", delta=config.huber)

        total = weighted_mean(penalty, batch)
        figures = {"td_error": error, "td_loss": total, "q": value.mean(-1)}
        if config.apf_loss:
            figures["apf_loss"] = guidance_loss(q, batch["guidance"], config.apf_scale).mean(-1)
            total = total + config.apf_loss * batch["apf_share"][:, 0] * figures["apf_loss"]
        if config.fastest_target_rate is not None:
            rate = adaptive_rate(error, config.target_rate, config.fastest_target_rate)
            figures["target_rate"] = rate
        return total.sum(), {name: figure.detach() for name, figure in figures.items()}


def _of_action(q: Tensor, action: Tensor) -> Tensor:
    """Each row's value of its action. A mask, unlike `gather`, fuses with its own gradient."""
    return (q * (action[..., None] == torch.arange(q.shape[-1], device=q.device))).sum(-1)

"""Soft actor-critic (Haarnoja et al., 2018), with twin critics and a learned temperature."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import softplus

from toolkit.learning.agent import Agent, weighted_mean
from toolkit.learning.drivers import Batch
from toolkit.learning.networks import Layers, Weights, blockwise, critics, frozen, new_layers
from toolkit.settings.agents import SACConfig

LOG_SPREAD_RANGE = (-5.0, 2.0)


def gaussian(layers: Layers, observation: Tensor) -> tuple[Tensor, Tensor]:
    """The policy's mean and log standard deviation before squashing, each (..., actions)."""
    mean, log_spread = blockwise(layers, observation).chunk(2, -1)
    return mean.flatten(2), log_spread.flatten(2).clamp(*LOG_SPREAD_RANGE)


def squashed_sample(mean: Tensor, log_spread: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
    """An action a = tanh(u), u = μ + σ ξ, and its (...) log density.

    log π(a) = Σ log N(u; μ, σ) - log(1 - tanh² u), where log(1 - tanh² u) is taken as
    2 (log 2 - u - softplus(-2u)) to stay finite.
    """
    raw = mean + log_spread.exp() * noise
    normal = -0.5 * noise.square() - log_spread - 0.5 * math.log(2 * math.pi)
    return raw.tanh(), (normal - 2 * (math.log(2) - raw - softplus(-2 * raw))).sum(-1)


class SAC(Agent[SACConfig]):
    """Maximum-entropy actor-critic over continuous actions."""

    followed = ("critic",)

    def build(self, generators: Sequence[torch.Generator]) -> Weights:
        hidden, first = self.config.hidden, math.log(self.config.first_temperature)
        return {
            "actor": new_layers([self.features, *hidden, 2 * self.actions], generators),
            "critic": new_layers([self.features + self.actions, *hidden, 1], generators, copies=2),
            "log_temperature": [torch.full((len(generators), 1), first)],
        }

    def greedy(self, layers: Layers, observation: Tensor) -> Tensor:
        return blockwise(layers, observation)[..., : self.actions].flatten(2).tanh()

    def explore(self, layers: Layers, shown: Batch, noise: Tensor, progress: float) -> Tensor:
        mean, log_spread = gaussian(layers, shown["observation"])
        return torch.addcmul(mean, log_spread.exp(), noise).tanh()

    @property
    def update_noise(self) -> int:
        return 2 * self.parts * self.actions

    def loss(self, online: Weights, target: Weights, batch: Batch) -> tuple[Tensor, Batch]:
        """Three losses in one, each reaching only its own weights.

        critics      Σ_k (r + γ (min Q'(s', a') - α log π(a'|s')) - Q_k(s, a))²
        actor        α log π(ã|s) - min Q(s, ã)
        temperature  -log α (log π(ã|s) + target entropy)
        """
        now, then = batch["observation"], batch["next_observation"]
        noise, next_noise = batch["noise"].chunk(2, -1)
        (log_temperature,) = online["log_temperature"]
        # Values are means over the blocks, so entropy counts as a mean too.
        temperature = log_temperature.detach().exp() / self.parts

        next_action, next_density = squashed_sample(
            *gaussian(frozen(online["actor"]), then), next_noise
        )
        next_value = _lesser(critics(target["critic"], then, next_action))
        values = critics(online["critic"], now, batch["action"])
        error = self.td_error(batch, values, next_value - temperature * next_density)
        critic_loss = weighted_mean(error.square().sum(1), batch)

        action, density = squashed_sample(*gaussian(online["actor"], now), noise)
        worth = _lesser(critics(frozen(online["critic"]), now, action))
        actor_loss = (temperature * density - worth).mean(-1)

        entropy = -density.detach().mean(-1) / self.parts
        surplus = entropy - self.config.entropy_per_action * self.actions
        total = critic_loss + actor_loss + log_temperature[:, 0] * surplus
        figures = {
            "td_error": error.abs().mean(1),
            "critic_loss": critic_loss,
            "actor_loss": actor_loss,
            "entropy": entropy,
            "temperature": temperature[:, 0] * self.parts,
        }
        return total.sum(), {name: figure.detach() for name, figure in figures.items()}


def _lesser(twins: Tensor) -> Tensor:
    return torch.minimum(*twins.unbind(1))

"""Deep deterministic policy gradient (Lillicrap et al., 2016)."""

from collections.abc import Sequence

import torch
from torch import Tensor

from toolkit.learning.agent import Agent, weighted_mean
from toolkit.learning.drivers import Batch
from toolkit.learning.networks import Layers, Weights, blockwise, critics, frozen, new_layers
from toolkit.settings.agents import DDPGConfig


class DDPG(Agent[DDPGConfig]):
    """A deterministic actor that climbs one critic, over continuous actions."""

    followed = ("actor", "critic")

    def build(self, generators: Sequence[torch.Generator]) -> Weights:
        hidden = self.config.hidden
        return {
            "actor": new_layers([self.features, *hidden, self.actions], generators),
            "critic": new_layers([self.features + self.actions, *hidden, 1], generators, copies=1),
        }

    def greedy(self, layers: Layers, observation: Tensor) -> Tensor:
        return blockwise(layers, observation).flatten(2).tanh()

    def explore(self, layers: Layers, shown: Batch, noise: Tensor, progress: float) -> Tensor:
        action = self.greedy(layers, shown["observation"])
        return action.add(noise, alpha=self.config.noise).clamp(-1, 1)

    def loss(self, online: Weights, target: Weights, batch: Batch) -> tuple[Tensor, Batch]:
        """Two losses in one, each reaching only its own weights.

        critic  (r + γ Q'(s', μ'(s')) - Q(s, a))²
        actor   -Q(s, μ(s))
        """
        now, then = batch["observation"], batch["next_observation"]
        next_value = critics(target["critic"], then, self.greedy(target["actor"], then))[:, 0]
        value = critics(online["critic"], now, batch["action"])
        error = self.td_error(batch, value, next_value)[:, 0]
        critic_loss = weighted_mean(error.square(), batch)

        action = self.greedy(online["actor"], now)
        actor_loss = -critics(frozen(online["critic"]), now, action)[:, 0].mean(-1)
        figures = {"td_error": error, "critic_loss": critic_loss, "actor_loss": actor_loss}
        total = (critic_loss + actor_loss).sum()
        return total, {name: figure.detach() for name, figure in figures.items()}

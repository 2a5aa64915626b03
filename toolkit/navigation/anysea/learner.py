"""DQN with one small network that values every heading, so no direction is learned twice."""

from collections.abc import Sequence

import torch
from torch import Tensor

from toolkit.errors import BadInput
from toolkit.learning.dqn import DQN
from toolkit.learning.drivers import Batch
from toolkit.learning.networks import Layers, Weights, blockwise, new_layers
from toolkit.navigation.anysea.chart import FEATURES, RISK


class HeadingDQN(DQN):
    """Q(s, a) = f(features of a) - the time that a loses. With f = 0 it descends the time to go."""

    def build(self, generators: Sequence[torch.Generator]) -> Weights:
        if self.features != self.actions * FEATURES:
            raise BadInput("this recipe learns on generated seas alone: leave out --task")
        return {"q": new_layers([FEATURES, *self.config.hidden, 1], generators)}

    def q(self, layers: Layers, observation: Tensor) -> Tensor:
        return blockwise(layers, observation)[..., 0] - observation[..., ::FEATURES]

    def greedy(self, layers: Layers, observation: Tensor) -> Tensor:
        """The best heading that the action filter allows."""
        return (
            self.q(layers, observation).masked_fill(_filtered(observation), -torch.inf).argmax(-1)
        )

    def explore(self, layers: Layers, shown: Batch, noise: Tensor, progress: float) -> Tensor:
        """With chance ε, turn from the best heading: mostly a little, and seldom right round."""
        config, (coin, chance) = self.config, noise.unbind(-1)
        fallen = min(1.0, progress / config.epsilon_share) if config.epsilon_share else 1.0
        epsilon = config.first_epsilon + fallen * (config.last_epsilon - config.first_epsilon)
        side = 2 * chance - 1
        turn = (side.abs() ** 3 * self.actions / 2).ceil() * side.sign() * (coin < epsilon)
        best = self.greedy(layers, shown["observation"])
        other = (best + turn.long()) % self.actions
        barred = _filtered(shown["observation"]).gather(-1, other[..., None])[..., 0]
        return torch.where(barred, best, other)

    warm_up = explore


def _filtered(observation: Tensor) -> Tensor:
    """(..., headings) whether each carries more risk than the safest."""
    risk = observation[..., RISK::FEATURES]
    return risk > risk.amin(-1, keepdim=True)

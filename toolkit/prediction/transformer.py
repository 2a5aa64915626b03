"""The current Transformer as a learner of the shared loop, and as a callable for environments."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torchrl.envs import EnvBase

from toolkit.errors import BadInput
from toolkit.learning.agent import Agent, weighted_mean
from toolkit.learning.drivers import Batch
from toolkit.learning.networks import Layers, Weights
from toolkit.prediction import physics
from toolkit.prediction.network import Network
from toolkit.prediction.sensors import CurrentAt, Sensors
from toolkit.prediction.wandering import WanderingEnv
from toolkit.settings.prediction import TransformerConfig

PAIRED_SHARE = 8
"""One row in this many is also predicted a step later, for the continuity term."""


class CurrentTransformer(Agent[TransformerConfig]):
    """Its vessels wander at random, and its "greedy action" is the predicted window."""

    acting = "transformer"
    followed = ()

    def __init__(self, config: TransformerConfig, env: EnvBase, **options: Any) -> None:
        if not isinstance(env, WanderingEnv):
            raise BadInput("the current Transformer learns the task prediction alone: drop --task")
        # In a tuple, so that its tables, which have no member dimension, stay out of checkpoints.
        self._network = (Network(Sensors(env.sensors.config), config),)
        super().__init__(config, env, **options)

    @property
    def network(self) -> Network:
        """The architecture, without weights."""
        return self._network[0]

    def on_train_start(self) -> None:
        self.network.to(self.actors()[0])
        super().on_train_start()

    def build(self, generators: Sequence[torch.Generator]) -> Weights:
        return {self.acting: self.network.new_layers(generators)}

    def greedy(self, layers: Layers, observation: Tensor) -> Tensor:
        return self.network.to(observation)(layers, observation)

    def explore(self, layers: Layers, shown: Batch, noise: Tensor, progress: float) -> Tensor:
        return self.warm_up(layers, shown, noise, progress)

    @property
    def remembered(self) -> tuple[str, ...]:
        return ("ahead", "wet")

    def loss(self, online: Weights, target: Weights, batch: Batch) -> tuple[Tensor, Batch]:
        """Eq. 18, divided by the number of values in a window."""
        config, sensors = self.config, self.network.sensors
        true, wet = batch["ahead"], batch["wet"].to(batch["ahead"].dtype)
        rows, values = true.shape[1], true.shape[2:].numel()
        paired = -(-rows // PAIRED_SHARE) if config.continuity else 0
        following = batch["next_observation"][:, :paired]
        both = self.network(online[self.acting], torch.cat([batch["observation"], following], 1))
        predicted, later = both.unflatten(-1, true.shape[2:]).split([rows, paired], 1)

        error = physics.squared_error(predicted, true, wet) / values
        terms = {}
        if config.mass or config.vorticity:
            terms["mass"], terms["vorticity"] = physics.mass_and_vorticity(predicted, true, wet)
        if config.continuity:
            moved = -sensors.split(following).wake[:, :, 1]
            earlier = predicted[:, :paired]
            terms["continuity"] = physics.discontinuity(later, earlier, moved, sensors.window_side)
        if config.statistics:
            newest = sensors.split(batch["observation"]).maps[:, :, 0]
            terms["statistics"] = physics.gaussian_divergence(predicted.flatten(2, 3), newest)

        figures = {name: term.mean(-1) / values for name, term in terms.items()}
        total = weighted_mean(error, batch)
        total = total + sum(getattr(config, name) * term for name, term in figures.items())
        figures |= {"mse": error.mean(-1), "td_error": error.detach().sqrt()}
        return total.sum(), {name: figure.detach() for name, figure in figures.items()}


class Predictor(nn.Module):
    """Trained weights as the callable of `toolkit.navigation.outlook.Predictor`."""

    def __init__(self, network: Network, layers: Layers) -> None:
        super().__init__()
        self.network, self.layers = network, nn.ParameterList(layers).requires_grad_(False)
        self.history, self.window = network.sensors.config.history, network.sensors.config.window

    def forward(self, current_at: CurrentAt, wake: Tensor, key: Tensor) -> Tensor:
        """(rows, window, window, 2) currents ahead; the arguments are those of `Sensors`."""
        observation = self.network.sensors(current_at, wake, key)
        predicted = self.network(list(self.layers.parameters()), observation[None])
        return predicted.view(-1, self.window, self.window, 2)

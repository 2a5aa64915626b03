"""The LightningModule that DQN, SAC and DDPG share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Generic, TypeVar

import torch
from lightning.pytorch import LightningModule
from torch import Tensor, nn

from toolkit.learning.drivers import DRIVERS, Batch, Driver
from toolkit.learning.environment import BatchedEnv
from toolkit.learning.networks import Layers, Weights
from toolkit.learning.seeds import generator
from toolkit.settings.agents import AgentConfig

Config = TypeVar("Config", bound=AgentConfig)


class Agent(LightningModule, ABC, Generic[Config]):
    """Learners stacked along a member dimension: for each seed, one for each discount.

    An algorithm gives `build`, `greedy`, `explore` and the pure `loss`. Every tensor that they
    take or return starts with the member dimension, and no member's result depends on another's.
    """

    acting: ClassVar[str] = "actor"
    """The network that is the policy."""
    followed: ClassVar[tuple[str, ...]]
    """The networks that have a target copy."""
    discrete: ClassVar[bool] = False
    """Whether it chooses among actions, rather than within [-1, 1] for each."""
    discount: Tensor
    """(members, 1) γ."""

    def __init__(
        self,
        config: Config,
        env: BatchedEnv,
        *,
        seeds: Sequence[int] = (0,),
        discounts: Sequence[float] = (),
        driver: str = "standard",
    ) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.config, self.driver_name = config, driver
        self.parts = env.parts
        self.features = int(env.observation_spec["observation"].shape[-1]) // env.parts
        """Size of one block of the observation."""
        spec = env.action_spec
        self.actions = int(spec.n if self.discrete else spec.shape[-1] // env.parts)
        """Choices, or the size of one block of the action."""
        discounts = discounts or [config.discount]
        self.learners = len(discounts)
        generators = [generator(seed, "weights") for seed in seeds]
        networks = self.build([g for g in generators for _ in discounts])
        self.online = nn.ModuleDict({name: _held(layers) for name, layers in networks.items()})
        self.target = nn.ModuleDict({name: _held(networks[name]) for name in self.followed})
        self.target.requires_grad_(False)
        self.register_buffer("discount", torch.tensor(list(discounts) * len(seeds))[:, None])
        self.driver: Driver | None = None

    @abstractmethod
    def build(self, generators: Sequence[torch.Generator]) -> Weights:
        """Fresh networks, for one member a generator."""

    @abstractmethod
    def greedy(self, layers: Layers, observation: Tensor) -> Tensor:
        """The best actions for (actors, rows, features) observations, by any acting networks."""

    @abstractmethod
    def explore(self, layers: Layers, shown: Batch, noise: Tensor, progress: float) -> Tensor:
        """Actions while training, from what the environment shows, each (actors, rows, ...).

        `noise` is from `acting_noise`, and `progress` runs from 0 to 1 with the schedule.
        """

    @abstractmethod
    def loss(self, online: Weights, target: Weights, batch: Batch) -> tuple[Tensor, Batch]:
        """The loss, summed over members, as a pure function.

        Args:
            online: The networks being trained.
            target: Their slow copies.
            batch: (members, rows, ...) "observation", "action", "reward", "next_observation" and
                "continues" (0 after a true end, else 1); "weight" under prioritised replay; the
                entries of `remembered`; and "noise" if `update_noise` is not zero.

        Returns:
            The loss, and detached by-products: "td_error" (members, rows); if τ varies,
            "target_rate" (members,); and any (members,) figures to log.
        """

    @property
    def remembered(self) -> tuple[str, ...]:
        """Entries that the environment shows and the loss needs, beside the observation."""
        return ()

    @property
    def update_noise(self) -> int:
        """How many standard normal numbers the loss needs for each transition."""
        return 0

    def acting_noise(self, shape: Sequence[int], generator: torch.Generator) -> Tensor:
        """(*shape, ...) noise for `explore`: a standard normal number for each action."""
        width = self.parts * self.actions
        return torch.randn(*shape, width, generator=generator, device=generator.device)

    def warm_up(self, layers: Layers, shown: Batch, noise: Tensor, progress: float) -> Tensor:
        """Actions before learning starts, with the arguments of `explore`: uniform in [-1, 1]."""
        return torch.erf(noise / 2**0.5)

    def td_error(self, batch: Batch, value: Tensor, next_value: Tensor) -> Tensor:
        """δ = r + γ V(s') - Q(s, a), in which V(s') counts unless the episode truly ended.

        `next_value` is (members, rows); `value` is (members, critics, rows), as is the result.
        """
        backed_up = batch["reward"] + self.discount * batch["continues"] * next_value
        return backed_up.detach()[:, None] - value

    def weights(self) -> tuple[Weights, Weights]:
        """The online and target parameters, as `loss` takes them."""
        online, target = (
            {name: list(layers.parameters()) for name, layers in networks.items()}
            for networks in (self.online, self.target)
        )
        return dict(online), dict(target)  # type: ignore[arg-type]

    def actors(self) -> Layers:
        """The acting network of every member, sharing memory with the parameters."""
        return [layer.detach() for layer in self.online[self.acting].parameters()]

    def adopt(self, member: int, actor: Layers) -> None:
        """Give one member another acting network, also as its target, and forget its momentum."""
        optimizer = self.trainer.optimizers[0]
        online, target = self.weights()
        for layers in (online[self.acting], target.get(self.acting, [])):
            for layer, new in zip(layers, actor, strict=False):
                layer.detach()[member] = new
                if "exp_avg" in optimizer.state.get(layer, {}):
                    optimizer.state[layer]["exp_avg"][member] = 0

    def forward(self, observation: Tensor) -> Tensor:
        """Greedy actions for (members, rows, features) observations."""
        return self.greedy(self.actors(), observation)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.online.parameters(), self.config.learning_rate, fused=True)

    def on_train_start(self) -> None:
        # Not earlier: restoring a checkpoint replaces the optimiser's tensors.
        self.driver = DRIVERS[self.driver_name](self)

    def training_step(self, block: dict[str, Any]) -> dict[str, Any] | None:
        """Make one update for each of the block's batches, (members, updates, rows, ...).

        Returns the last update's by-products, with "td_error" for all of them.
        """
        if not block["batches"]:
            return None
        assert self.driver is not None
        if self.config.final_rate_share != 1:
            share = 1 + (self.config.final_rate_share - 1) * block["progress"]
            for group in self.trainer.optimizers[0].param_groups:
                group["lr"] = self.config.learning_rate * share
        return self.driver.run(block["batches"])


def weighted_mean(losses: Tensor, batch: Batch) -> Tensor:
    """(members,) mean of (members, rows) losses, under the batch's importance weights if any."""
    return (losses * batch["weight"] if "weight" in batch else losses).mean(-1)


def _held(layers: Layers) -> nn.ParameterList:
    return nn.ParameterList(layer.clone() for layer in layers)

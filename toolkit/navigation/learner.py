"""DQN whose APF loss fades, so that the field leads at first and does not hold it back later."""

from typing import Any

import torch
from torch import Tensor

from toolkit.learning.dqn import DQN
from toolkit.learning.drivers import Batch
from toolkit.learning.networks import Weights, frozen
from toolkit.settings.navigation import FadingDQNConfig


class FadingDQN(DQN):
    """λ_APF of eq. 45 falls geometrically, to `final_apf_share` of itself at the end."""

    config: FadingDQNConfig

    def training_step(self, block: dict[str, Any]) -> dict[str, Any] | None:
        batches, config = block["batches"], self.config
        if "guidance" in batches and config.apf_scale and config.final_apf_share != 1:
            share = config.final_apf_share ** block["progress"]
            batches = batches | {"apf_share": torch.full_like(batches["reward"], share)}
        return super().training_step(block | {"batches": batches})

    def loss(self, online: Weights, target: Weights, batch: Batch) -> tuple[Tensor, Batch]:
        """Pulling advantages a share of the way to the force gives that share of the gradient."""
        if "apf_share" in batch:
            q = self.q(frozen(online["q"]), batch["observation"]).to(batch["guidance"].dtype)
            own = (q - q.mean(-1, keepdim=True)) / self.config.apf_scale
            batch = batch | {"guidance": own.lerp(batch["guidance"], batch["apf_share"][..., None])}
        return super().loss(online, target, batch)

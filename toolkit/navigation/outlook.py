"""The current that a vessel is shown around it: the present one, the true future, or predicted."""

from collections.abc import Callable
from typing import Protocol

import torch
from torch import Tensor, nn

from toolkit.errors import BadInput
from toolkit.learning.episodes import State
from toolkit.navigation.waters import Surroundings, apply
from toolkit.ocean.currents import Currents
from toolkit.ocean.noise import noise_key
from toolkit.settings.navigation import NavigationConfig
from toolkit.settings.prediction import PredictionConfig

PROBE = 0.25
"""Steps between the points at which the force is compared, for its gradient."""


class Predictor(Protocol):
    """Anything that predicts the current. If it is a torch module, it follows the environment's
    device. Lengths and times are in steps, and currents in shares of the sea's typical speed."""

    window: int
    history: int

    def __call__(
        self, current_at: Callable[[Tensor, Tensor], Tensor], wake: Tensor, key: Tensor
    ) -> Tensor:
        """(rows, window, window, 2) currents around each vessel, by north and then east.

        Args:
            current_at: For its sensors: from (rows, points, 2) offsets and (points,) times, which
                must not lie ahead, to the true (rows, points, 2) current.
            wake: (rows, history, 2) offsets of the last positions, the present one first.
            key: (rows,) integers from which to derive the sensors' noise.
        """


class Outlook(nn.Module):
    """The current at three probes beside the vessel, and on the points of its window."""

    probes: Tensor
    window: Tensor

    def __init__(
        self,
        currents: Currents,
        config: NavigationConfig,
        step_seconds: float,
        predictor: Predictor | None,
    ) -> None:
        super().__init__()
        self.currents, self.config, self.step_seconds = currents, config, step_seconds
        self.predictor = predictor if config.predicts else None
        if config.predicts and predictor is None:
            raise ValueError("the predicted current needs a predictor")
        if self.predictor is not None and self.predictor.window < config.state.window:
            raise BadInput(
                f"navigation.state.window is {config.state.window}, but the predictor's is "
                f"{self.predictor.window}: lower it, or use --navigation.current present"
            )
        side = torch.arange(config.state.window) - config.state.window // 2
        self.register_buffer("window", torch.cartesian_prod(side, side).flip(-1).float())
        self.register_buffer("probes", PROBE * torch.tensor([[0, 0], [1, 0], [0, 1]]))

    def forward(self, state: State, here: Surroundings) -> tuple[Tensor, Tensor]:
        """(rows, 3, 2) and (rows, window², 2) currents."""

        def current_at(offsets: Tensor, ahead: Tensor | float) -> Tensor:
            places = state["position"][:, None] + apply(here.to_cells, offsets)
            return self.currents(places, state["seconds"][:, None] + ahead * self.step_seconds)

        points = torch.cat([self.probes, self.window])
        if not self.config.senses_current:
            shown = points.new_zeros(len(here.goal), *points.shape)
        elif self.predictor is None:
            future = self.config.current == "future"
            shown = current_at(points, PredictionConfig.horizon * future)
        else:
            back = torch.arange(self.predictor.history, device=points.device)
            earlier = (state["steps"][:, None] - back).clamp(0, state["trail"].shape[1] - 1)
            passed = state["trail"].gather(1, earlier[..., None].expand(-1, -1, 2))
            typical = self.currents.typical
            predicted = typical * self.predictor(
                lambda offsets, ahead: current_at(offsets, ahead) / (typical or 1),
                apply(here.to_steps, passed - state["position"][:, None]),
                noise_key(state["draw"], state["steps"]),
            )
            return self._cropped(predicted)
        return shown[:, :3], shown[:, 3:]

    def _cropped(self, predicted: Tensor) -> tuple[Tensor, Tensor]:
        mid, reach = predicted.shape[1] // 2, self.config.state.window // 2
        beside = predicted[:, [mid, mid, mid + 1], [mid, mid + 1, mid]]
        kept = slice(mid - reach, mid + reach + 1)
        return beside[:, :1].lerp(beside, PROBE), predicted[:, kept, kept].flatten(1, 2)

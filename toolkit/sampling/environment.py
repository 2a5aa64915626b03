"""The adaptive sampling task as a batched environment."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torchrl.data import Bounded

from toolkit.learning.episodes import EpisodicEnv, State
from toolkit.sampling.charts import LAUNCHES, Charts
from toolkit.sampling.lookout import PAY
from toolkit.sampling.motion import Leg, Motion
from toolkit.sampling.rewards import Coverage, crowding
from toolkit.sampling.senses import Senses
from toolkit.sampling.uncertainty import measure
from toolkit.settings.sampling import SamplingConfig

TRACK = ("place", "depth", "blocked", "return")
"""The entries of played episodes that are needed to score and draw them."""


class SamplingEnv(EpisodicEnv):
    """A fleet that measures temperature where the forecast is unsure, or its gradients steep.

    The action is (turn, depth or pitch, throttle) for each platform in turn, each in [−1, 1].
    A positive turn is to port. The fleet's reward is divided by √platforms, which keeps it near
    one for any fleet. An episode ends after `config.steps` steps, and only then.

    Beside "observation", the state holds for each platform "place" and "drift" (x and y, m),
    "depth", "heading", "range" (m left) and "blocked"; and for the fleet "sea", and either
    "covariance", the uncertainty that is left, or "covered" with the gradient reward.
    """

    def __init__(
        self,
        charts: Charts,
        config: SamplingConfig,
        platforms: int,
        *,
        seeds: Sequence[int] = (0,),
        envs: int = 1,
        device: torch.device | str = "cpu",
    ) -> None:
        super().__init__(seeds=seeds, envs=envs, max_steps=config.steps, device=device)
        if (config.reward.kind == "variance") != (charts.uncertainty is not None):
            raise ValueError(f"these charts were not made for the {config.reward.kind} reward")
        self.config, self.platforms = config, platforms
        self.charts = charts.to(self.device)
        self.motion = Motion(self.charts, config.platform)
        self._coverage = Coverage(self.charts, config.reward, self.motion.stride)
        self._senses = Senses(self.motion, self._coverage, config)
        self._fan = torch.arange(platforms, device=self.device) * (2 * math.pi / platforms)
        self.parts = 1 if config.overview else platforms
        self.declare(Bounded(-1.0, 1.0, (3 * platforms,)))

    def begin(self, draw: Tensor) -> State:
        """Launch at the surface, with the fleet's headings spread evenly around the compass."""
        sea, launch = draw % len(self.charts), draw // len(self.charts) % LAUNCHES
        place = self.charts.launch[sea, launch].expand(-1, self.platforms).contiguous()
        heading = self.charts.heading[sea, launch][:, None] + self._fan
        state = {
            "sea": sea,
            "place": torch.view_as_real(place),
            "heading": heading,
            "depth": torch.full_like(heading, self.motion.shallowest),
            "range": torch.full_like(heading, self.config.platform.endurance),
            "blocked": torch.zeros_like(heading, dtype=torch.bool),
        }
        if self.charts.uncertainty:
            state["covariance"] = self.charts.uncertainty.covariance(sea)
        else:
            state["covered"] = self._coverage.at_launch(place)
        return self._sensed(state, torch.zeros_like(draw), torch.zeros_like(heading))

    def advance(self, state: State, action: Tensor) -> tuple[State, Tensor, Tensor]:
        """Fly one leg, and measure at its end."""
        heading, target, asked = self._orders(state, action)
        distance = torch.minimum(asked, state["range"])
        sea, frame = state["sea"], (state["steps"] + 1).clamp(max=self.max_steps)
        leg = self.motion.fly(
            torch.view_as_complex(state["place"]),
            state["depth"],
            torch.view_as_complex(state["drift"]),
            sea=sea,
            heading=heading,
            target=target,
            distance=distance,
        )
        level = self.motion.level(leg.depth)
        known, pay = self._measured(state, frame, leg, level)

        weights, stride = self.config.reward, self.motion.stride
        crowded = crowding(leg.place, weights.separation * stride)
        penalty = (
            weights.collision * leg.blocked
            + weights.exhaustion / stride * (asked - distance)
            + weights.crowding * crowded * (frame > weights.dispersal)[:, None]
        )
        after = {
            "sea": sea,
            "place": torch.view_as_real(leg.place),
            "heading": heading,
            "depth": leg.depth,
            "range": state["range"] - distance,
            "blocked": leg.blocked,
            **known,
        }
        reward = (pay - penalty.sum(1)) / math.sqrt(self.platforms)
        return self._sensed(after, frame, level), reward, frame == self.max_steps

    def _measured(
        self, state: State, frame: Tensor, leg: Leg, level: Tensor
    ) -> tuple[State, Tensor]:
        """What the fleet knows after measuring at the legs' ends, and (rows,) what that pays."""
        sea, tables = state["sea"], self.charts.uncertainty
        if tables:
            views = tables.view(sea[:, None], frame[:, None], tables.level(leg.depth), leg.place)
            covariance, removed = measure(state["covariance"], views)
            return {"covariance": covariance}, PAY * removed
        worth = self._coverage.worth[sea, frame]
        covered, pay = self._coverage.harvest(state["covered"], worth, leg.place, level)
        return {"covered": covered}, pay

    def _orders(self, state: State, action: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The heading, the depth to make for and the distance that an action asks for."""
        platform = self.config.platform
        turn, vertical, throttle = action.float().clamp(-1, 1).unflatten(1, (-1, 3)).unbind(-1)
        heading = state["heading"] + turn * math.radians(platform.max_turn)
        share = 1 + (throttle - 1) * ((1 - platform.least_throttle) / 2)
        distance = share * self.motion.stride
        if platform.vertical_action == "depth":
            return heading, self.motion.depth_for(vertical), distance
        # A pitch steeper than one that crosses the whole water column in a step is of no use.
        column = (self.motion.deepest - self.motion.shallowest) / self.motion.stride
        full_pitch = min(math.asin(min(column, 1)), math.radians(platform.max_pitch))
        return heading, state["depth"] + distance * (vertical * full_pitch).sin(), distance

    def _sensed(self, state: State, frame: Tensor, level: Tensor) -> State:
        """The state with the observation, and the coming step's drift at the nearest node."""
        node = self.charts.node(torch.view_as_complex(state["place"]))
        at = (state["sea"][:, None], frame[:, None], level.round().long(), *node)
        state = state | {"drift": self.charts.current[at].float() * self.charts.step_seconds}
        return state | {"observation": self._senses.observe(state, frame, level)}

"""The navigation task as a batched TorchRL environment, in the units of `waters`."""

import math
from collections.abc import Sequence
from copy import deepcopy

import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d, normalize
from torchrl.data import Bounded, Categorical

from toolkit.learning.episodes import EpisodicEnv, State
from toolkit.navigation import potential, rewards
from toolkit.navigation.scenario import Scenario
from toolkit.navigation.starts import Starts
from toolkit.navigation.waters import Surroundings, Waters, apply, length
from toolkit.settings.navigation import NavigationConfig

PROBE = 0.25
"""Steps between the points at which the force is compared, for its gradient."""

_NOWHERE = 1e4
"""A place in the trail that has not been visited yet."""


class NavigationEnv(EpisodicEnv):
    """Vessels that move a step along their heading, plus the current at the step's start.

    An episode ends when a step touches land, or else ends within a step's length of the goal.
    The action is one of eight headings, anticlockwise from east; or, with `free_headings`, any
    (east, north) vector, of which only the direction counts.
    """

    def __init__(
        self,
        scenario: Scenario,
        waters: Waters,
        config: NavigationConfig,
        starts: Starts,
        *,
        free_headings: bool = False,
        seeds: Sequence[int] = (0,),
        envs: int = 1,
        device: torch.device | str = "cpu",
    ) -> None:
        super().__init__(seeds=seeds, envs=envs, max_steps=scenario.max_steps, device=device)
        self.config, self.free_headings = config, free_headings
        self.step_length, self.step_seconds = scenario.step_length, scenario.step_seconds
        self.tide_seconds = scenario.tide_seconds
        self.waters = waters if self.device == waters.size.device else deepcopy(waters).to(device)
        self.headings = potential.HEADINGS.to(device)
        side = torch.arange(config.state.window, device=device) - config.state.window // 2
        self.window = torch.cartesian_prod(side, side).flip(-1).float()
        self.probes = PROBE * torch.tensor([[0, 0], [1, 0], [0, 1]], device=device)
        overview = adaptive_avg_pool2d(1 - self.waters.water, config.state.overview).flatten()
        self.fixed_features = torch.cat([self.waters.normalised(self.waters.goal), overview])

        position, delay = (
            torch.tensor(part, dtype=torch.float32, device=device) for part in starts
        )
        self.beginnings = self._at_rest(position, delay)
        action = Bounded(-1.0, 1.0, (2,)) if free_headings else Categorical(len(self.headings))
        self.declare(action, shown=("guidance", "guidance_score"))

    def begin(self, draw: Tensor) -> State:
        chosen = draw % len(self.beginnings["position"])
        return {key: value.index_select(0, chosen) for key, value in self.beginnings.items()}

    def advance(self, state: State, action: Tensor) -> tuple[State, Tensor, Tensor]:
        weights, waters, current = self.config.reward, self.waters, state["current"]
        heading = self._free_heading(action) if self.free_headings else self.headings[action]
        velocity = heading + current  # eq. 12
        position = state["position"] + apply(state["to_cells"], velocity)
        collided = waters.shore(state["position"], position)
        position = position.clamp(min=0).minimum(waters.size - 1)
        turn = rewards.turn_angle(heading, state["heading"])
        sensed = current * self.config.senses_current
        step = (state["steps"] + 1).clamp(max=self.max_steps)

        moment = torch.cat([waters.normalised(state["position"]), heading, sensed], -1)
        following, moved = (heading * current).sum(-1), length(velocity)
        energy = rewards.step_energy(moved, turn, following, waters.peak_current, self.step_length)
        after = {
            "position": position,
            "seconds": state["seconds"] + self.step_seconds,
            "heading": heading,
            "velocity": velocity,
            "history": torch.cat([state["history"][:, 1:], moment[:, None]], 1),
            "trail": state["trail"].scatter(
                1, step.view(-1, 1, 1).expand(-1, 1, 2), position[:, None]
            ),
            "path_length": state["path_length"] + moved * self.step_length,
            "energy": state["energy"] + energy,
        }
        here = waters.around(position[:, None])
        after |= self._sense(after, here, state["force"])
        # The way through water keeps a goal behind a spit of land from counting as reached.
        near = (length(here.goal) <= 1) & (length(here.way) <= 2)
        after["success"] = near[:, 0] & ~collided

        progress = (state["distance"] - after["distance"]) * ~collided
        from_visits = apply(here.to_steps, position[:, None] - state["trail"])
        reward = (
            rewards.task_reward(after["success"], collided, weights)
            + rewards.efficiency_reward(progress, turn, velocity - state["velocity"], weights)
            + rewards.current_reward(heading, sensed, weights)
            + rewards.safety_reward(after["clearance"], waters.openest, weights)
            + rewards.exploration_reward(from_visits, weights)
            + rewards.effort_reward(velocity, current, weights)
        )
        return after, reward, after["success"] | collided

    def _free_heading(self, action: Tensor) -> Tensor:
        return torch.where(action.any(-1, keepdim=True), normalize(action), self.headings[0])

    def _at_rest(self, position: Tensor, seconds: Tensor) -> State:
        """The first states of vessels at (rows, 2) positions and (rows,) times."""
        nothing = torch.zeros_like(position)
        moment = torch.cat([self.waters.normalised(position), nothing, nothing], -1)
        trail = position.new_full((len(position), self.max_steps + 1, 2), _NOWHERE)
        trail[:, 0] = position
        state = {
            "position": position,
            "seconds": seconds,
            "heading": nothing,
            "velocity": nothing,
            "history": moment[:, None].repeat(1, self.config.state.history, 1),
            "trail": trail,
            "path_length": torch.zeros_like(seconds),
            "energy": torch.zeros_like(seconds),
            "success": torch.zeros_like(seconds, dtype=torch.bool),
        }
        return state | self._sense(state, self.waters.around(position[:, None]), None)

    def _sense(self, state: State, here: Surroundings, last_force: Tensor | None) -> State:
        """All that follows from where the vessels are: the force, the guidance, the observation."""
        config, waters = self.config, self.waters
        position = state["position"][:, None]
        window = position + apply(here.to_cells, self.window)
        probes = position + apply(here.to_cells, self.probes)
        currents = waters.current(torch.cat([probes, window], 1), state["seconds"])
        sensed = currents * config.senses_current
        landfalls = position + apply(here.to_cells, self.headings + sensed[:, :1])
        safe = ~waters.shore(position, landfalls)

        there = waters.around(torch.cat([probes, landfalls], 1))
        to_goal = there.way if config.through_water else there.goal
        away = waters.obstacles(probes, here.to_steps)
        forces = potential.total_force(to_goal[:, :3], away, sensed[:, :3], config.potential)
        force = forces[:, 0]
        if last_force is not None:
            force = potential.smoothed(force, last_force, config.potential.smoothing)
        distance, left = length(to_goal[:, 0]), length(to_goal[:, 3:])
        along = (force[:, None] * self.headings).sum(-1)
        score = potential.heading_scores(along, force, left, config.potential)
        if config.potential.shun_land:
            score = score + potential.FORBIDDEN * ~safe

        # Forces have no bound near land, so the learner sees them squashed.
        features = [
            waters.normalised(state["position"]),
            self.fixed_features.expand(len(position), -1),
            state["velocity"],
            waters.land(window),
            sensed[:, 3:].flatten(1),
            state["history"].flatten(1),
        ]
        if config.state.force:
            gradient = (forces[:, 1:] - forces[:, :1]).flatten(1) / PROBE
            features.append(torch.cat([forces[:, 0], gradient], -1).tanh())
        if config.state.lookahead:
            phase = state["seconds"][:, None] * (2 * math.pi / self.tide_seconds)
            gain = (distance[:, None] - left).clamp(-3, 3) * safe
            features += [phase.sin(), phase.cos(), (distance[:, None] / 20).tanh(), gain, ~safe]
        return {
            "observation": torch.cat(features, -1),
            "guidance": along / length(force).clamp(min=1)[:, None],
            "guidance_score": score,
            "safe": safe,
            "force": force,
            "current": currents[:, 0],
            "to_cells": here.to_cells[:, 0],
            "distance": distance,
            "clearance": length(away[:, 0]).amin(-1),
        }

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
from toolkit.navigation.outlook import PROBE, Outlook, Predictor
from toolkit.navigation.scenario import Scenario
from toolkit.navigation.starts import Starts
from toolkit.navigation.vessels import make_vessel
from toolkit.navigation.waters import Surroundings, Waters, apply, length
from toolkit.ocean.noise import Noise, noise_key
from toolkit.settings.navigation import NavigationConfig

_NOWHERE = 1e4
"""A place in the trail that has not been visited yet."""


class NavigationEnv(EpisodicEnv):
    """Vessels that sail a step on a heading, in the current at the step's start.

    An episode ends when a step touches land, or else ends within a step's length of the goal.
    The action is one of eight headings, anticlockwise from east; or, with `free_headings`, any
    (east, north) vector, of which only the direction counts.

    The state's "position" is where a vessel is, and "fix" where it believes that it is, with a
    variance of "doubt" cells². All that it is shown of the chart follows from the fix.
    """

    def __init__(
        self,
        scenario: Scenario,
        waters: Waters,
        config: NavigationConfig,
        starts: Starts,
        *,
        predictor: Predictor | None = None,
        free_headings: bool = False,
        seeds: Sequence[int] = (0,),
        envs: int = 1,
        device: torch.device | str = "cpu",
    ) -> None:
        super().__init__(seeds=seeds, envs=envs, max_steps=scenario.max_steps, device=device)
        self.config, self.free_headings = config, free_headings
        self.step_length, self.step_seconds = scenario.step_length, scenario.step_seconds
        self.tide_seconds = scenario.tide_seconds
        self.vessel = make_vessel(config.vessel, scenario.speed, self.step_seconds)
        if self.device != waters.size.device:
            waters, predictor = deepcopy(waters).to(device), deepcopy(predictor)
        self.waters = waters
        self.outlook = Outlook(waters.currents, config, self.step_seconds, predictor).to(device)
        self.noise = Noise(4, stream=2).to(device)
        self.headings = potential.HEADINGS.to(device)
        overview = adaptive_avg_pool2d(1 - waters.currents.wet, config.state.overview).flatten()
        self.fixed_features = torch.cat([waters.currents.normalised(waters.goal), overview])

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
        return self.sail(state, self.heading_of(action))

    def heading_of(self, action: Tensor) -> Tensor:
        """(rows, 2) unit vectors."""
        if not self.free_headings:
            return self.headings[action]
        return torch.where(action.any(-1, keepdim=True), normalize(action), self.headings[0])

    def sail(self, state: State, heading: Tensor) -> tuple[State, Tensor, Tensor]:
        """`advance`, on (rows, 2) headings."""
        waters, current = self.waters, state["current"]
        path, motion = self.vessel.sail(state["motion"], heading, current)
        position, collided = waters.follow(state["position"], state["to_cells"], path)
        position, velocity = waters.within(position), path[:, -1]
        turn = rewards.turn_angle(heading, state["heading"])
        sensed = current * self.config.senses_current
        steps = state["steps"] + 1
        slot = steps.clamp(max=self.max_steps).view(-1, 1, 1).expand(-1, 1, 2)

        moment = torch.cat([waters.currents.normalised(state["fix"]), heading, sensed], -1)
        following, moved = (heading * current).sum(-1), length(velocity)
        energy = rewards.step_energy(moved, turn, following, waters.currents.peak, self.step_length)
        after = {
            "draw": state["draw"],
            "steps": steps,
            "position": position,
            "seconds": state["seconds"] + self.step_seconds,
            "heading": heading,
            "velocity": velocity,
            "motion": motion,
            "history": torch.cat([state["history"][:, 1:], moment[:, None]], 1),
            "trail": state["trail"].scatter(1, slot, position[:, None]),
            "path_length": state["path_length"] + moved * self.step_length,
            "energy": state["energy"] + energy,
            "collided": collided,
        }
        here = waters.around(position[:, None])
        after |= self._measure(after, here) | self._locate(after, state)
        after |= self._sense(after, here, state["force"])
        # The way through water keeps a goal behind a spit of land from counting as reached.
        near = (length(here.goal) <= 1) & (length(here.way) <= 2)
        after["success"] = near[:, 0] & ~collided
        return after, self._reward(state, after, here, turn), after["success"] | collided

    def _reward(self, state: State, after: State, here: Surroundings, turn: Tensor) -> Tensor:
        weights, current, heading = self.config.reward, state["current"], after["heading"]
        position = after["position"][:, None]
        progress = (state["distance"] - after["distance"]) * ~after["collided"]
        change = after["velocity"] - state["velocity"]
        clearance = length(self.waters.obstacles(position, here.to_steps)[:, 0]).amin(-1)
        return (
            rewards.task_reward(after["success"], after["collided"], weights)
            + rewards.efficiency_reward(progress, turn, change, weights)
            + rewards.current_reward(heading, current * self.config.senses_current, weights)
            + rewards.safety_reward(clearance, self.waters.openest, weights)
            + rewards.exploration_reward(apply(here.to_steps, position - state["trail"]), weights)
            # At the speed that was ordered: a hull that loses way in a turn saves nothing by it.
            + rewards.effort_reward(heading + current, current, weights)
        )

    def _at_rest(self, position: Tensor, seconds: Tensor) -> State:
        """The first states of vessels at (rows, 2) positions and (rows,) times."""
        nothing, here = torch.zeros_like(position), self.waters.around(position[:, None])
        trail = position.new_full((len(position), self.max_steps + 1, 2), _NOWHERE)
        trail[:, 0] = position
        draw = torch.arange(len(position), device=position.device)
        state = {
            "draw": draw,
            "steps": torch.zeros_like(draw),
            "position": position,
            "seconds": seconds,
            "heading": nothing,
            "velocity": nothing,
            "trail": trail,
        }
        state |= {key: torch.zeros_like(seconds) for key in ("path_length", "energy")}
        state |= {key: torch.zeros_like(draw).bool() for key in ("success", "collided")}
        state |= self._measure(state, here) | self._locate(state, None)
        moment = torch.cat([self.waters.currents.normalised(state["fix"]), nothing, nothing], -1)
        state["history"] = moment[:, None].repeat(1, self.config.state.history, 1)
        state["motion"] = self.vessel.at_rest(here.way[:, 0], state["current"])
        return state | self._sense(state, here, None)

    def _measure(self, state: State, here: Surroundings) -> State:
        """What is true where the vessels are."""
        current = self.waters.currents(state["position"][:, None], state["seconds"][:, None])
        return {
            "current": current[:, 0],
            "to_cells": here.to_cells[:, 0],
            "distance": length(self._to_goal(here)[:, 0]),
        }

    def _locate(self, state: State, before: State | None) -> State:
        """The "fix" and its "doubt": here, the position with the receiver's noise."""
        fix, spread = state["position"], self.config.position_noise
        if spread:
            error = self.noise(noise_key(state["draw"], state["steps"]))[:, :2]
            fix = self.waters.within(fix + spread * error)
        return {"fix": fix, "doubt": torch.full_like(state["seconds"], spread**2)}

    def _to_goal(self, places: Surroundings) -> Tensor:
        return places.way if self.config.through_water else places.goal

    def _sense(self, state: State, here: Surroundings, last_force: Tensor | None) -> State:
        """All that the vessels are shown: the force, the guidance and the observation."""
        config, waters, fix = self.config, self.waters, state["fix"][:, None]
        beside, around = self.outlook(state, here)
        measured = state["current"][:, None] * config.senses_current
        paths, _ = self.vessel.sail(state["motion"][:, None], self.headings, measured)
        landfalls, aground = waters.follow(fix, here.to_cells, paths)

        probes = fix + apply(here.to_cells, self.outlook.probes)
        to_goal = self._to_goal(waters.around(torch.cat([probes, landfalls], 1)))
        away = waters.obstacles(probes, here.to_steps)
        forces = potential.total_force(to_goal[:, :3], away, beside, config.potential)
        force = forces[:, 0]
        if last_force is not None:
            force = potential.smoothed(force, last_force, config.potential.smoothing)
        distance, left = length(to_goal[:, :1]), length(to_goal[:, 3:])
        along = (force[:, None] * self.headings).sum(-1)
        score = potential.heading_scores(along, force, left, config.potential)
        if config.potential.shun_land:
            score = score + potential.FORBIDDEN * aground

        # Forces have no bound near land, so the learner sees them squashed.
        features = [
            waters.currents.normalised(state["fix"]),
            self.fixed_features.expand(len(fix), -1),
            state["velocity"],
            1 - waters.currents.water(fix + apply(here.to_cells, self.outlook.window)),
            around.flatten(1),
            state["history"].flatten(1),
            self.vessel.features(state["motion"]),
        ]
        if config.state.force:
            gradient = (forces[:, 1:] - forces[:, :1]).flatten(1) / PROBE
            features.append(torch.cat([forces[:, 0], gradient], -1).tanh())
        if config.state.lookahead:
            phase = state["seconds"][:, None] * (2 * math.pi / self.tide_seconds)
            gain = (distance - left).clamp(-3, 3) * ~aground
            features += [phase.sin(), phase.cos(), (distance / 20).tanh(), gain, aground]
        return {
            "observation": torch.cat(features, -1),
            "guidance": along / length(force).clamp(min=1)[:, None],
            "guidance_score": score,
            "safe": ~aground,
            "force": force,
        }

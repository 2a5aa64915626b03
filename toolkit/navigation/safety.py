"""The four safety mechanisms that the APF-DQN paper proposes, between any policy and its vessel.

They use only what the vessel knows: its chart, its fix, and the current that it measures.
"""

import torch
from torch import Tensor

from toolkit.learning.episodes import State
from toolkit.navigation.environment import NavigationEnv
from toolkit.navigation.waters import apply, length
from toolkit.ocean.noise import noise_key

RINGS = (1.25, 2.5)
"""Standard deviations from the fix, at which eight other positions each are tried."""

DEAD_END = 0.05
"""The risk of a step that is clear, but after which every heading would touch land."""

STEADY = 0.5
"""A policy dithers if the mean of its last headings, as unit vectors, is shorter than this."""


def kalman_update(
    expected: Tensor, variance: Tensor, measured: Tensor, noise: float
) -> tuple[Tensor, Tensor]:
    """x = x̂ + K (z - x̂) and P = (1 - K) P̂, with K = P̂ / (P̂ + R).

    Positions are (rows, 2). The (rows,) variances and R, `noise`, are the same along both axes.
    """
    gain = variance / (variance + noise)
    return expected.lerp(measured, gain[:, None]), (1 - gain) * variance


def risk(env: NavigationEnv, state: State, headings: Tensor) -> Tensor:
    """(rows, choices) chance that a step on each of (rows, choices, 2) headings touches land.

    It is weighed over the positions in water that the vessel may have, and is at least `DEAD_END`
    for a step that leaves no way on.
    """
    waters, fix, to_cells = env.waters, state["fix"][:, None], state["to_cells"][:, None]
    current = state["current"][:, None]
    paths, motion = env.vessel.sail(state["motion"][:, None], headings, current)
    ends, touched = waters.follow(fix, to_cells, paths)
    chance = touched.float()
    if env.config.position_noise:
        offsets = torch.cat([0 * env.headings[:1], *(ring * env.headings for ring in RINGS)])
        maybe = fix + state["doubt"].sqrt()[:, None, None] * offsets
        weight = torch.exp(-offsets.square().sum(-1) / 2) * waters.currents.water(maybe)
        _, touched = waters.follow(maybe[:, None], to_cells[:, None], paths[:, :, None])
        chance = (touched * weight[:, None]).sum(-1) / weight.sum(-1, keepdim=True).clamp(min=1e-6)

    ends, motion = ends[:, :, None], motion[:, :, None]
    stuck = torch.tensor(False, device=fix.device)
    for _ in range(env.vessel.turning_steps):
        paths, motion = env.vessel.sail(motion, env.headings, current[:, None])
        ends, touched = waters.follow(waters.within(ends), to_cells[:, None], paths)
        stuck = stuck | touched
    return chance.maximum(DEAD_END * stuck.all(-1))


def filtered(env: NavigationEnv, state: State, heading: Tensor) -> tuple[Tensor, Tensor]:
    """The action filter: (rows, 2) headings, and (rows,) whether each was overruled.

    A heading without risk stands. Another gives way to the least risky of the eight; among
    equals to the nearest, and then to the one that the potential field prefers.
    """
    own_risk = risk(env, state, heading[:, None])[:, 0]
    overruled = own_risk > 0
    if not overruled.any():
        return heading, overruled
    known = ("fix", "doubt", "to_cells", "current", "motion", "guidance")
    rows = {key: state[key][overruled] for key in known}
    risks = risk(env, rows, env.headings.expand(len(rows["fix"]), -1, -1))
    liking = heading[overruled] @ env.headings.T + 0.1 * rows["guidance"]
    least = risks.amin(-1, keepdim=True)
    best = liking.masked_fill(risks > least + 1e-6, -torch.inf).argmax(-1)
    other = heading.index_put([overruled], env.headings[best])
    overruled = overruled.index_put([overruled], least[:, 0] < own_risk[overruled] - 1e-6)
    return other.where(overruled[:, None], heading), overruled


class GuardedEnv(NavigationEnv):
    """Navigation under the mechanisms that `config.safety` turns on.

    Its state's "stopped" tells of an emergency stop, which ends the episode.
    """

    def begin(self, draw: Tensor) -> State:
        state, patience = super().begin(draw), self.config.safety.patience
        return state | {
            "recent": state["fix"].new_zeros(len(draw), patience, 3),
            "guided_steps": torch.zeros_like(draw),
            "anchor": state["fix"],
            "confined_steps": torch.zeros_like(draw),
            "stopped": torch.zeros_like(state["success"]),
        }

    def advance(self, state: State, action: Tensor) -> tuple[State, Tensor, Tensor]:
        safety, heading = self.config.safety, self.heading_of(action)
        guided_steps, overruled = self._guided_steps(state), torch.zeros_like(state["success"])
        if safety.conservative_mode:
            by_field = self.headings[state["guidance_score"].argmax(-1)]
            heading = by_field.where(guided_steps[:, None] > 0, heading)
        if safety.action_filter:
            heading, overruled = filtered(self, state, heading)
        after, reward, ended = self.sail(state, heading)

        to_steps = self.waters.around(after["fix"][:, None]).to_steps[:, 0]
        left = length(apply(to_steps, after["fix"] - state["anchor"])) > safety.trap_radius
        confined_steps = (state["confined_steps"] + 1) * ~left
        moment = torch.cat([heading, overruled[:, None]], -1)
        after |= {
            "recent": torch.cat([state["recent"][:, 1:], moment[:, None]], 1),
            "guided_steps": guided_steps,
            "anchor": after["fix"].where(left[:, None], state["anchor"]),
            "confined_steps": confined_steps,
            "stopped": (confined_steps >= safety.trap_steps) & ~ended & safety.trap_stop,
        }
        return after, reward, ended | after["stopped"]

    def _guided_steps(self, state: State) -> Tensor:
        """(rows,) steps for which E-APF still has the helm, w_APF = 1 in eq. 46, this one included.

        It takes over from a policy that dithers, or that the filter has overruled half the time.
        """
        patience, recent = self.config.safety.patience, state["recent"].mean(1)
        lost = (length(recent[:, :2]) < STEADY) | (recent[:, 2] >= 0.5)
        renewed = 2 * patience * (lost & (state["steps"] >= patience))
        return torch.where(state["guided_steps"] > 1, state["guided_steps"] - 1, renewed)

    def _locate(self, state: State, before: State | None) -> State:
        """Dead reckoning, with its own error, corrected by each noisy fix."""
        safety, received = self.config.safety, super()._locate(state, before)
        if before is None or not (safety.kalman_filter and self.config.position_noise):
            return received
        error = self.noise(noise_key(state["draw"], state["steps"]))[:, 2:]
        to_cells, spread = before["to_cells"], safety.reckoning_noise
        expected = before["fix"] + apply(to_cells, state["velocity"] + spread * error)
        variance = before["doubt"] + spread**2 * to_cells.square().sum(-1).mean(-1)
        noise = self.config.position_noise**2
        fix, doubt = kalman_update(expected, variance, received["fix"], noise)
        return {"fix": self.waters.within(fix), "doubt": doubt}

"""How a vessel moves in one step, in the units of `waters`: at once, or as a hull does."""

import math

import torch
from torch import Tensor

from toolkit.errors import BadInput
from toolkit.navigation.hull import OTTER, Hull, rotated

TICK = 0.25
"""Seconds between a hull's updates, at most."""

SETTLING = 16.0
"""Seconds within which a hull has finished any turn. For the rest of a step it runs straight."""

LEGS = 4
"""Straight pieces as which a hull's turn is tested against land."""


class Vessel:
    """The kinematic vessel: it takes any heading at once, at its full speed (eq. 12).

    A vessel's *motion* is what it carries from one step to the next; this one has none.
    """

    turning_steps = 1
    """Steps that it needs to get clear of land ahead."""

    def at_rest(self, way: Tensor, current: Tensor) -> Tensor:
        """(rows, ...) motion of vessels that drift in a (rows, 2) current, facing a way."""
        return way[:, :0]

    def sail(self, motion: Tensor, heading: Tensor, current: Tensor) -> tuple[Tensor, Tensor]:
        """The (..., legs, 2) offsets that a step passes through, and the motion at its end."""
        return (heading + current)[..., None, :], motion

    def features(self, motion: Tensor) -> Tensor:
        """(rows, ...) what the learner is shown of the motion."""
        return motion


class HullVessel(Vessel):
    """A hull whose autopilot is given the heading and the scenario's speed.

    Its motion is ψ, ν through the water, and the (east, north) current that it was last in.
    """

    def __init__(self, hull: Hull, speed: float, step_seconds: float) -> None:
        if speed > hull.top_speed:
            raise BadInput(
                f"this hull makes {hull.top_speed:.2f} m/s at most, not {speed:g}: lower --speed"
            )
        self.hull, self.speed, self.step_seconds = hull, speed, step_seconds
        turning = min(step_seconds, SETTLING)
        self.ticks = math.ceil(turning / (LEGS * TICK))
        self.tick, self.straight = turning / (LEGS * self.ticks), step_seconds - turning
        self.turning_steps = min(math.ceil(SETTLING / 4 / step_seconds), 8)

    def at_rest(self, way: Tensor, current: Tensor) -> Tensor:
        bow = torch.atan2(way[:, 1:], way[:, :1])
        return torch.cat([bow, bow.new_zeros(len(bow), 3), current], -1)

    def sail(self, motion: Tensor, heading: Tensor, current: Tensor) -> tuple[Tensor, Tensor]:
        wanted = torch.atan2(heading[..., 1], heading[..., 0])
        bow, velocity, drift = motion[..., 0], motion[..., 1:4], self.speed * current
        # A new current does not change the velocity over the ground until it has dragged on it.
        slip = rotated(self.speed * motion[..., 4:] - drift, -bow)
        velocity = velocity + torch.nn.functional.pad(slip, (0, 1))
        made, path = torch.zeros_like(drift), []
        for _ in range(LEGS):
            for _ in range(self.ticks):
                off_course = (wanted - bow + math.pi) % math.tau - math.pi
                force = self.hull.autopilot(velocity, off_course, self.speed)
                velocity = self.hull.accelerated(velocity, force, self.tick)
                bow = bow + self.tick * velocity[..., 2]
                over_ground = rotated(velocity, bow) + drift
                made = made + self.tick * over_ground
            path.append(made)
        if self.straight:
            path.append(made + self.straight * over_ground)
        after = torch.cat([bow[..., None], velocity, current.expand_as(made)], -1)
        return torch.stack(path, -2) / (self.speed * self.step_seconds), after

    def features(self, motion: Tensor) -> Tensor:
        bow = motion[:, :1]
        return torch.cat([bow.cos(), bow.sin(), motion[:, 1:3] / self.speed, motion[:, 3:4]], -1)


def make_vessel(name: str, speed: float, step_seconds: float) -> Vessel:
    """The vessel that `NavigationConfig.vessel` names, at a speed in m/s."""
    return HullVessel(OTTER, speed, step_seconds) if name == "otter" else Vessel()

"""A platform of a real survey: the legs that it can fly, and the rules that it must keep."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely
import torch
from numpy.typing import NDArray
from torch import Tensor

from toolkit.ocean.grid import Array
from toolkit.sampling.flight import CRUISE
from toolkit.sampling.grounds import Approach, Grounds, Points
from toolkit.sampling.optimiser import Fix
from toolkit.settings.survey import Platform

WAIVER = 2
"""Separation is waived where two platforms meet within this many of it of a launch or recovery."""
_OPTIONS = np.concatenate(
    [
        throttle * np.exp(2j * math.pi * np.arange(count) / count)
        for throttle, count in ((1.0, 12), (0.5, 6), (0.15, 4))
    ]
)
"""Throttles and turns, as complex numbers."""
_LEAST_DIVE = 10.0
_ARRIVED = 0.5
"""Metres."""
# Each penalty outweighs all before it. The whole prior variance is worth one.
_UNTIDY, _STRANDED, _OUTSIDE, _LATE = 1e-5, 10.0, 100.0, 1e5


@dataclass(frozen=True, kw_only=True, eq=False)
class Mission:
    """What the platforms of a survey share. A *place* is a point less `origin`."""

    grounds: Grounds
    origin: complex
    seconds: Array
    """(steps + 1,) even times of the launch and the waypoints."""
    launches: Points
    recovery: complex | None
    separation: float
    """m."""

    def crowded(self, start: Points, end: Points, others: Points) -> NDArray[np.bool_]:
        """Whether legs come within the separation of any of the others' (n, 2) legs of that step.

        They are too close between the roots of a quadratic in time. That is waived if at both
        roots, and so throughout, the middle of the two is near one launch or the recovery.
        `start` is (beams, 1) and `end` is (beams, options).
        """
        crowded = np.zeros(end.shape, bool)
        least = self.separation / self.grounds.plane.scale(end.imag)
        reach = abs(end - start).max(-1) + 1.01 * least.max(-1)
        near = abs(start - others[:, 0]) <= reach[:, None] + abs(others[:, 1] - others[:, 0])
        beam, rival = np.nonzero(near)
        start, end, least, other = start[beam], end[beam], least[beam], others[rival].T[..., None]
        apart = start - other[0]
        closing = end - other[1] - apart
        rate = abs(closing) ** 2 + 1e-9
        nearest = -(apart * closing.conj()).real / rate
        half = np.sqrt(np.maximum(nearest**2 - (abs(apart) ** 2 - (1.01 * least) ** 2) / rate, 0))
        first, last = np.clip([nearest - half, nearest + half], 0, 1)
        middle, onward = (start + other[0]) / 2, (end + other[1] - start - other[0]) / 2
        waived = np.zeros(end.shape, bool)
        for hub in {*self.launches, self.recovery} - {None}:
            away = np.maximum(*(abs(middle + share * onward - hub) for share in (first, last)))
            waived |= away <= WAIVER * least
        pair, option = np.nonzero((first < last) & ~waived)
        crowded[beam[pair], option] = True
        return crowded


class SeaHelm:
    """One platform of a mission, for the optimiser."""

    def __init__(self, mission: Mission, platform: Platform, launch: complex) -> None:
        self.mission, self.platform, self.profiles = mission, platform, platform.glides
        seconds = float(mission.seconds[1] - mission.seconds[0])
        self.craft = mission.grounds.craft(platform, seconds)
        self.metres = CRUISE * platform.speed * seconds
        """Through the water in a full step."""
        self.stride = self.metres / float(mission.grounds.plane.scale(launch.imag))
        lasts = (platform.endurance or math.inf) / self.metres
        self.steps = range(1, int(min(len(mission.seconds) - 1, lasts)) + 1)
        self.deepest = platform.rated_depth
        if platform.glides:  # A step holds at least one dive and one climb.
            self.deepest = min(self.deepest, platform.climb * seconds / 2)
        rest = torch.zeros(1, dtype=torch.float64)
        place = torch.tensor([launch - mission.origin], dtype=torch.complex128)
        self.start = Fix(place, rest, rest, rest, rest)
        self.hope = 0.9
        """The share of its speed that it counts on having for the way to the recovery point."""
        grounds, recovery = mission.grounds, mission.recovery
        flow = grounds.usual_current(self.deepest if platform.glides else None) / platform.speed
        home = None if recovery is None else shapely.Point(recovery.real, recovery.imag)
        self._homeward, self._inward = (
            None if goal is None else Approach(grounds, goal, flow)
            for goal in (home, grounds.region)
        )

    def legs(self, at: Fix, step: int, targets: Tensor, others: Sequence[Fix]) -> Fix:
        """(beams, options) ends of this step, making for each of (beams, depths) targets."""
        mission, start = self.mission, at.place.numpy() + self.mission.origin
        forward, wanted = np.exp(1j * at.heading.numpy())[:, None], targets.double().numpy()
        thrust = forward * np.tile(_OPTIONS, wanted.shape[1])
        wanted = wanted.clip(0, self.deepest).repeat(len(_OPTIONS), 1)
        last = mission.recovery is not None and step == self.steps[-1]
        if mission.recovery is not None:
            if not self.profiles:  # It is recovered at the surface.
                wanted = wanted.clip(max=0.999 * self.craft.climb * (self.steps[-1] - step))
            homing = self._homing(at, step, wanted[:, :1], rounds=12 if last else 2)
            thrust, wanted = np.hstack([homing, thrust]), np.hstack([wanted[:, :1], wanted])
        ends = self._fly(at, step, wanted, thrust)
        end, safe = ends[..., 0] + 1j * ends[..., 1], ends[..., 3] > 0
        if last:
            safe &= abs(end - mission.recovery) * mission.grounds.plane.scale(end.imag) < _ARRIVED
        tracks = (track.place.numpy() for track in others)
        beside = [places[step - 1 : step + 1] for places in tracks if step < len(places)]
        if beside and mission.separation:
            safe &= ~mission.crowded(start[:, None], end, np.array(beside) + mission.origin)
        penalty = _UNTIDY * abs(thrust - forward) if step > 1 else np.zeros(safe.shape)
        if self.profiles:
            penalty += _STRANDED * (ends[..., 2] < min(_LEAST_DIVE, self.deepest))
        if self._inward is not None:
            astray = safe & ~(mission.grounds.in_region(start)[:, None] & (ends[..., 4] > 0))
            penalty[astray] += _OUTSIDE * (1 + self._inward.metres(end[astray]) / self.metres)
        place = np.where(safe, end, start[:, None]) - mission.origin
        parts = place, ends[..., 2], np.angle(thrust), abs(thrust), np.where(safe, penalty, np.inf)
        return Fix(*map(torch.from_numpy, parts))

    def worry(self, place: Tensor, step: int) -> Tensor | float:
        """A penalty for each step's length by which the recovery point would be missed."""
        if self._homeward is None:
            return 0.0
        steps = self._homeward.metres(place.numpy() + self.mission.origin) / self.metres
        short = steps - self.hope * (self.steps[-1] - step)
        return torch.from_numpy(_LATE * short.clip(min=0))

    def _fly(self, at: Fix, step: int, target: Array, thrust: Points) -> Array:
        mission = self.mission
        start, time = at.place.numpy() + mission.origin, mission.seconds[step - 1]
        return mission.grounds.fly(self.craft, time, start, at.depth.numpy(), target, thrust)

    def _homing(self, at: Fix, step: int, target: Array, rounds: int) -> Points:
        """(beams, 1) the throttle that ends the step on the recovery point, or nearest to it."""
        assert self.mission.recovery is not None
        recovery = self.mission.recovery
        stride = self.metres / self.mission.grounds.plane.scale(recovery.imag)
        thrust = np.zeros(target.shape, complex)
        for _ in range(rounds):
            ends = self._fly(at, step, target, thrust)
            thrust += (recovery - ends[..., 0] - 1j * ends[..., 1]) / stride
            thrust /= np.maximum(abs(thrust), 1)
        return thrust

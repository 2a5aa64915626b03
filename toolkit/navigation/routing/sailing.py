"""A finished route: its replay, how it is steered, and whether it survives small upsets."""

import math
from dataclasses import dataclass, replace

import numpy as np

from toolkit.navigation.routing.voyage import Path, Voyage
from toolkit.ocean.grid import Array, bilinear
from toolkit.ocean.plane import divide
from toolkit.settings.route import UPSET_SECONDS, UPSET_SPEED

UPSETS = {
    f"{UPSET_SECONDS / 60:.0f} min early": (-UPSET_SECONDS, 1.0),
    f"{UPSET_SECONDS / 60:.0f} min late": (UPSET_SECONDS, 1.0),
    f"{UPSET_SPEED:.0%} speed": (0.0, UPSET_SPEED),
}
"""Seconds of delay, and the share of the speed."""


@dataclass(frozen=True)
class Check:
    """The replay of a route under an upset."""

    upset: str
    outcome: str
    """survives; fails (a leg cannot be held); overruns (the forecast ends first); slow (it takes
    over twice as long); or untested (it would leave before the forecast begins)."""
    seconds: float | None = None
    """The duration, if it survives."""
    leg: int | None = None
    """The first leg that cannot be held, counted from 1, if it fails."""


@dataclass(frozen=True, eq=False)
class Sailing:
    """A path, and the speed through the water on each of its legs."""

    path: Path
    speeds: Array
    """(legs,) m/s."""

    @classmethod
    def steady(cls, voyage: Voyage, path: Path) -> "Sailing":
        """The path at the voyage's own speed throughout."""
        return cls(path, np.full(len(path.marks) - 1, voyage.speeds[0]))

    @property
    def energy(self) -> float:
        """Σ speed³ × seconds, to which the propulsive energy is proportional, m³/s²."""
        return float(self.speeds**3 @ np.diff(self.path.seconds))

    def replayed(self, voyage: Voyage, delay: float = 0.0, share: float = 1.0) -> "Sailing":
        """With the times of a fine replay, `delay` seconds late and at `share` of the speeds."""
        marks, seconds = self.path.marks, np.full(len(self.path.marks), np.inf)
        seconds[0] = voyage.departures[0] + delay
        for leg, speed in enumerate(self.speeds * share):
            part = Path(marks[leg : leg + 2], np.ones(2, bool), seconds[leg : leg + 2])
            seconds[leg + 1] = voyage.leaving(seconds[leg], speed).replay(part).seconds[1]
            if seconds[leg + 1] == math.inf:
                break
        return Sailing(replace(self.path, seconds=seconds), self.speeds * share)

    def checks(self, voyage: Voyage) -> list[Check]:
        """The replay under each upset."""
        checks = []
        for upset, (delay, share) in UPSETS.items():
            if not _is_covered(voyage, delay):
                checks.append(Check(upset, "untested"))
                continue
            path = self.replayed(voyage.with_sea(end=math.inf), delay, share).path
            reached = path.seconds[np.isfinite(path.seconds)]
            if reached[-1] > self.path.seconds[0] + 2 * self.path.duration + UPSET_SECONDS:
                checks.append(Check(upset, "slow"))
            elif reached[-1] > voyage.sea.end:
                checks.append(Check(upset, "overruns"))
            elif path.duration == math.inf:
                checks.append(Check(upset, "fails", leg=len(reached)))
            else:
                checks.append(Check(upset, "survives", seconds=path.duration))
        return checks

    def steering(self, voyage: Voyage) -> tuple[Array, Array]:
        """(legs,) course over ground and mean heading through the water, in degrees true."""
        marks = self.path.marks
        legs = np.diff(marks[:, 1] + 1j * marks[:, 0])  # North is real, so angles run clockwise.
        open_water = replace(voyage, shore=voyage.shore.emptied()).with_sea(end=math.inf)
        drift = np.zeros(len(legs), complex)
        for leg, speed in enumerate(self.speeds):
            sailed = open_water.leaving(self.path.seconds[leg], speed)
            cells = np.linalg.norm(marks[leg + 1, 2:] - marks[leg, 2:])
            pieces = divide(marks[leg : leg + 2], 16 + 2 * cells)
            fine = sailed.with_sea(stride=0.05, reserve=0.0).timed(pieces, np.zeros(0, bool))
            current = _currents_along(voyage, fine) @ [1j, 1]
            drift[leg] = np.trapezoid(current, fine.seconds)
        ground = legs / abs(legs) * voyage.waters.plane.leg_lengths(marks[:, :2])
        return np.angle(legs, deg=True) % 360, np.angle(ground - drift, deg=True) % 360


def braced(voyage: Voyage) -> Voyage:
    """The voyage on which a path must also survive each upset that the forecast covers."""
    depart, speed = voyage.departures[0], voyage.speeds[0]
    upsets = [(0.0, 1.0), *(each for each in UPSETS.values() if _is_covered(voyage, each[0]))]
    return replace(
        voyage,
        departures=tuple(depart + delay for delay, _ in upsets),
        speeds=tuple(speed * share for _, share in upsets),
    )


def _is_covered(voyage: Voyage, delay: float) -> bool:
    seconds = voyage.sea.seconds
    return bool(delay >= 0 or len(seconds) == 1 or voyage.departures[0] + delay >= seconds[0])


def _currents_along(voyage: Voyage, path: Path) -> Array:
    """(n, 2) the current that a vessel meets at each mark."""
    sea = voyage.sea
    frame = np.interp(path.seconds, sea.seconds, np.arange(len(sea.seconds)))
    current = np.zeros((len(frame), 2))
    for stored in range(math.floor(frame[0]), math.ceil(frame[-1]) + 1):
        weight = np.maximum(1 - abs(frame - stored), 0)
        current += weight[:, None] * bilinear(sea.current[stored], path.marks[:, 2:])
    return current

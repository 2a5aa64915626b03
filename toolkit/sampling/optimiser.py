"""The direct optimiser: tracks that remove the most variance, found by beam search.

One platform is planned at a time, given all that the others will measure, and the fleet is gone
through several times. A beam is a partial track with its own remaining covariance, so its score is
exact. Keeping only the best beam of each patch of sea lets some cross poor water to reach better.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from toolkit.sampling.uncertainty import LEVELS, Uncertainty, gains, measure
from toolkit.settings.survey import OptimiserConfig

_DEPTHS_TRIED = 2
_NEAR, _WIDE = 0.4, 1.5
"""Sides of patches, in full steps: a near one holds one beam, and each wide one is served first."""


class Fix(NamedTuple):
    """Where legs end and how they were flown. A *track* is a fix with an entry for each step."""

    place: Tensor
    depth: Tensor
    """m; for a profile, its bottom."""
    heading: Tensor
    """Through the water, radians anticlockwise from the real axis."""
    throttle: Tensor
    """As a share of the top speed."""
    penalty: Tensor
    """In shares of the prior variance; infinite for a leg that may not be flown."""

    def pick(self, index: Tensor | int | slice) -> "Fix":
        """Some entries of the first axis."""
        return Fix(*(part[index] for part in self))


class Helm(Protocol):
    """One platform: where it starts, and the legs that it can fly."""

    start: Fix
    """(1,)"""
    steps: range
    """Those at whose ends it measures."""
    stride: float
    """A full step, in the unit of places."""
    deepest: float
    profiles: bool
    """Whether it measures every depth above its own."""

    def legs(self, at: Fix, step: int, targets: Tensor, others: Sequence[Fix]) -> Fix:
        """(beams, options) ends of this step, making for each of (beams, depths) targets."""

    def worry(self, place: Tensor, step: int) -> Tensor | float:
        """The penalty that is likely to come later for being at these places now."""


def optimise(
    uncertainty: Uncertainty, helms: Sequence[Helm], config: OptimiserConfig
) -> list[Fix | None]:
    """Each platform's track from its start, in one sea; None for one that has no way to go on."""
    tracks: list[Fix | None] = [None] * len(helms)
    for _ in range(config.rounds if len(helms) > 1 else 1):
        for number, helm in enumerate(helms):
            old, tracks[number] = tracks[number], None
            covariance, _ = after(uncertainty, helms, tracks)
            others = [track for track in tracks if track is not None]
            found = [_search(uncertainty, helm, covariance, others, config.beams), old]
            tracks[number] = max(
                (track for track in found if track is not None),
                key=lambda track: _score(uncertainty, helm, covariance, track),
                default=None,
            )
    return tracks


def after(
    uncertainty: Uncertainty, helms: Sequence[Helm], tracks: Sequence[Fix | None]
) -> tuple[Tensor, float]:
    """(1, modes, modes) Σ once these tracks are flown, and the share of variance they remove."""
    covariance, removed = uncertainty.covariance(torch.tensor([0])), 0.0
    for helm, track in zip(helms, tracks, strict=True):
        if track is not None:
            covariance, gain = measure(covariance, _along(uncertainty, helm, track))
            removed += float(gain)
    return covariance, removed


def readings(uncertainty: Uncertainty, helm: Helm, step: Tensor | int, at: Fix) -> Tensor:
    """(..., readings, modes) views of what a platform measures at some fixes."""
    level, place = uncertainty.level(at.depth)[..., None], at.place[..., None]
    if not helm.profiles:
        return uncertainty.view(0, step, level, place)
    levels = torch.arange(LEVELS, dtype=torch.float32)
    distinct = uncertainty.depths.diff(prepend=torch.tensor([-1.0])) > 0
    return uncertainty.view(0, step, levels, place) * ((levels <= level) & distinct)[..., None]


def _along(uncertainty: Uncertainty, helm: Helm, track: Fix) -> Tensor:
    steps = torch.tensor(helm.steps)[:, None]
    return readings(uncertainty, helm, steps, track.pick(slice(1, None))).flatten(0, 1)[None]


def _score(uncertainty: Uncertainty, helm: Helm, covariance: Tensor, track: Fix) -> float:
    return float(measure(covariance, _along(uncertainty, helm, track))[1] - track.penalty.sum())


def _search(
    uncertainty: Uncertainty, helm: Helm, covariance: Tensor, others: Sequence[Fix], beams: int
) -> Fix | None:
    fixes, parents, score = [helm.start], [], torch.zeros(1, dtype=torch.float64)
    for step in helm.steps:
        targets = _targets(uncertainty, helm, covariance, fixes[-1], step)
        legs = helm.legs(fixes[-1], step, targets, others)
        views = readings(uncertainty, helm, step, legs)
        total = (score[:, None] + gains(covariance, views) - legs.penalty).flatten()
        legs = Fix(*(part.flatten() for part in legs))
        rank = total - helm.worry(legs.place, step)
        kept = _survivors(rank, legs.place / helm.stride, beams)
        if not len(kept):
            return None
        parents.append(kept // views.shape[1])
        fixes.append(legs.pick(kept))
        covariance, _ = measure(covariance[parents[-1]], views.flatten(0, 1)[kept])
        score = total[kept]
    beam, track = int(score.argmax()), []
    for fix, parent in zip(fixes[:0:-1], parents[::-1], strict=True):
        track.append(fix.pick(beam))
        beam = int(parent[beam])
    return Fix(*map(torch.stack, zip(helm.start.pick(0), *track[::-1], strict=True)))


def _targets(
    uncertainty: Uncertainty, helm: Helm, covariance: Tensor, at: Fix, step: int
) -> Tensor:
    """(beams, depths) to make for: the best in the upper and lower levels, judged a step ahead."""
    if helm.profiles:
        return torch.full((len(at.place), 1), helm.deepest)
    depths = uncertainty.depths.clamp(max=helm.deepest)
    ahead = at.place + helm.stride * torch.exp(1j * at.heading)
    column = uncertainty.view(0, step, uncertainty.level(depths), ahead[:, None])
    best = gains(covariance, column[:, :, None]).unflatten(1, (_DEPTHS_TRIED, -1)).argmax(-1)
    return depths.view(_DEPTHS_TRIED, -1).gather(1, best.T).T


def _survivors(rank: Tensor, place: Tensor, beams: int) -> Tensor:
    """Indices of the best of each near patch. Up to half are the best of the wide patches."""
    order = rank.argsort(descending=True)[: int(rank.isfinite().sum())]
    order = order[_leads(place[order] / _NEAR)]
    first = _leads(place[order] / _WIDE)
    first &= first.cumsum(0) <= beams // 2
    return torch.cat([order[first], order[~first]])[:beams]


def _leads(place: Tensor) -> Tensor:
    """Whether each place is the first in its unit square."""
    square = (place.real.floor().long() * 2**31 + place.imag.floor().long()).sort(stable=True)
    leads = torch.empty(len(place), dtype=torch.bool)
    leads[square.indices] = square.values.diff(prepend=square.values[:1] - 1) != 0
    return leads

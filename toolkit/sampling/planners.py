"""The planners of a real survey. Both fly only the legs that the helms allow."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import torch
from torch import Tensor

from toolkit.errors import NoRoute
from toolkit.sampling.helm import SeaHelm
from toolkit.sampling.lookout import Lookout
from toolkit.sampling.optimiser import Fix, Helm, optimise, readings
from toolkit.sampling.uncertainty import LEVELS, Uncertainty, measure
from toolkit.settings.sampling import PlatformConfig
from toolkit.settings.survey import OptimiserConfig

Actor = Callable[[Tensor], Tensor]
"""From (platforms, features) to (platforms, 3) turn, depth and throttle, each in [−1, 1]."""

_HOPES = (0.9, 0.7, 0.5, 0.25, 0.0)


def by_optimiser(
    uncertainty: Uncertainty, helms: Sequence[SeaHelm], config: OptimiserConfig
) -> list[Fix]:
    """The tracks that remove the most variance."""
    return _feasible(uncertainty, helms, helms, config)


def by_policy(
    uncertainty: Uncertainty,
    helms: Sequence[SeaHelm],
    config: OptimiserConfig,
    actor: Actor,
    trained: PlatformConfig,
) -> list[Fix]:
    """The tracks nearest to a policy's that keep every rule, most of which it cannot see."""
    wishes = _rolled_out(uncertainty, helms, actor, trained)
    followers = [_Follower(helm, wish) for helm, wish in zip(helms, wishes, strict=True)]
    return _feasible(uncertainty, helms, followers, replace(config, rounds=1))


def _feasible(
    uncertainty: Uncertainty,
    helms: Sequence[SeaHelm],
    steered: Sequence[Helm],
    config: OptimiserConfig,
) -> list[Fix]:
    """Plan; a platform that misses the recovery point turns for it sooner in the next attempt."""
    recovered, lost = helms[0].mission.recovery is not None, list(range(len(helms)))
    for hope in _HOPES if recovered else _HOPES[:1]:
        for number in lost:
            helms[number].hope = hope
        tracks = optimise(uncertainty, steered, config)
        lost = [number for number, track in enumerate(tracks) if track is None]
        if not lost:
            return [track for track in tracks if track is not None]
    crowd = ", or lower --separation" if len(lost) < len(helms) else ""
    if recovered:
        raise NoRoute(
            f"no track was found that brings platform {lost[0] + 1} to the recovery point in time, "
            f"for distance, land or the current: choose a nearer one, or a faster platform{crowd}"
        )
    raise NoRoute(
        f"no track was found that keeps platform {lost[0] + 1} off land and within the forecast "
        f"in this current: start in more open water, or shorten --days or --step-hours{crowd}"
    )


class _Follower:
    """A helm that pays for each step's length by which it strays from a track."""

    def __init__(self, helm: SeaHelm, wish: Fix) -> None:
        self.helm, self.wish = helm, wish
        self.start, self.steps, self.stride = helm.start, helm.steps, helm.stride
        self.deepest, self.profiles = helm.deepest, helm.profiles

    def legs(self, at: Fix, step: int, targets: Tensor, others: Sequence[Fix]) -> Fix:
        legs = self.helm.legs(at, step, self.wish.depth[step].expand(len(targets), 1), others)
        strayed = (legs.place - self.wish.place[step]).abs() / self.stride
        return legs._replace(penalty=legs.penalty + strayed)

    def worry(self, place: Tensor, step: int) -> Tensor | float:
        return self.helm.worry(place, step)


def _rolled_out(
    uncertainty: Uncertainty, helms: Sequence[SeaHelm], actor: Actor, trained: PlatformConfig
) -> list[Fix]:
    """The policy's tracks, each leg replaced by the allowed one that is most like it."""
    lookout, sea = Lookout(uncertainty), torch.tensor([0])
    covariance, steps = uncertainty.covariance(sea), max(len(helm.steps) for helm in helms)
    strides = torch.tensor([helm.stride for helm in helms])
    fan = torch.arange(len(helms), dtype=torch.float64) * (2 * math.pi / len(helms))
    tracks = [[helm.start._replace(heading=fan[n, None])] for n, helm in enumerate(helms)]
    drift = torch.zeros(len(helms), dtype=torch.complex128)
    for step in range(1, steps + 1):
        at = Fix(*map(torch.cat, zip(*(track[-1] for track in tracks), strict=True)))
        setting = uncertainty.level(at.depth) * (2 / (LEVELS - 1)) - 1
        left = torch.full_like(setting, 1 - (step - 1) / steps)
        seen = lookout.observe(
            covariance,
            sea,
            torch.tensor([step - 1]),
            place=at.place[None],
            forward=(strides * torch.exp(1j * at.heading))[None],
            drift=drift[None],
            own=torch.stack([setting, left, left], -1)[None],
        )
        for number, (helm, action) in enumerate(zip(helms, actor(seen[0]), strict=True)):
            if step in helm.steps:
                before = tracks[number][-1]
                fix = _nearest_leg(uncertainty, helm, before, step, action, trained)
                covariance, _ = measure(covariance, readings(uncertainty, helm, step, fix))
                swum = helm.stride * torch.polar(fix.throttle, fix.heading)
                drift[number] = (fix.place - before.place - swum)[0]
                tracks[number].append(fix)
    return [Fix(*map(torch.cat, zip(*track, strict=True))) for track in tracks]


def _nearest_leg(
    uncertainty: Uncertainty,
    helm: SeaHelm,
    at: Fix,
    step: int,
    action: Tensor,
    trained: PlatformConfig,
) -> Fix:
    turn, vertical, throttle = action.double()
    level = (vertical + 1) * ((LEVELS - 1) / 2)
    gaps = uncertainty.depths.diff() * (level - torch.arange(LEVELS - 1)).clamp(0, 1)
    target = torch.tensor(helm.deepest) if helm.profiles else uncertainty.depths[0] + gaps.sum()
    legs = helm.legs(at, step, target.view(1, 1), ()).pick(0)
    share = 1 + (throttle - 1) * ((1 - trained.least_throttle) / 2)
    wanted = share * torch.exp(1j * (at.heading + turn * math.radians(trained.max_turn)))
    unlike = (torch.polar(legs.throttle, legs.heading) - wanted).abs()
    return legs.pick((unlike + legs.penalty + helm.worry(legs.place, step)).argmin()[None])

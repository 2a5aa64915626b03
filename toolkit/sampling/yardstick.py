"""The optimiser on the sampling task, with a policy's launch, limits and penalties."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from toolkit.learning.episodes import State
from toolkit.ocean.ensemble.oceans import Twin
from toolkit.ocean.field import Field
from toolkit.ocean.grid import Array
from toolkit.sampling.charts import uncertainty_on
from toolkit.sampling.environment import TRACK, SamplingEnv
from toolkit.sampling.lookout import PAY
from toolkit.sampling.optimiser import Fix, optimise
from toolkit.sampling.twin import Sites, analyse, temperature_at

YARDSTICKS = {"none": (), "optimiser": ("optimiser",), "loop": ("optimiser", "replanned")}
"""The baselines that each value of the setting `yardstick` adds."""
_TURNS = torch.tensor([0, -0.25, 0.25, -0.55, 0.55, -1, 1])


class _Helm:
    """One platform of an environment, at full throttle."""

    profiles = False

    def __init__(self, env: SamplingEnv, sea: int, start: Fix, flown: int) -> None:
        self.env, self.sea, self.start = env, sea, start
        self.steps = range(flown + 1, env.max_steps + 1)
        self.stride, self.deepest = env.motion.stride, env.motion.deepest

    def legs(self, at: Fix, step: int, targets: Tensor, others: Sequence[Fix]) -> Fix:
        motion, charts, config = self.env.motion, self.env.charts, self.env.config
        shape = len(targets), len(_TURNS) * targets.shape[1]
        turns = _TURNS.repeat(targets.shape[1]) * math.radians(config.platform.max_turn)
        heading = at.heading[:, None] + turns
        node = motion.level(at.depth).round().long(), *charts.node(at.place)
        drift = charts.current[self.sea, step - 1][node].float() * charts.step_seconds
        distance = min(max(config.platform.endurance - (step - 1) * self.stride, 0), self.stride)
        parts = at.place, at.depth, torch.view_as_complex(drift)
        leg = motion.fly(
            *(part[:, None].expand(shape) for part in parts),
            sea=torch.tensor(self.sea).expand(len(targets)),
            heading=heading,
            target=targets.repeat_interleave(len(_TURNS), 1),
            distance=torch.full(shape, distance),
        )
        weights = config.reward
        penalty = weights.collision * leg.blocked
        if others and step > weights.dispersal:
            beside = torch.stack([track.place[step - self.steps.start + 1] for track in others])
            apart = (leg.place[..., None] - beside).abs().amin(-1) / self.stride
            # The other platform pays as much.
            penalty += 2 * weights.crowding * (1 - apart / weights.separation).clamp_(min=0)
        return Fix(leg.place, leg.depth, heading, torch.ones(shape), penalty / PAY)

    def worry(self, place: Tensor, step: int) -> float:
        return 0.0


def fly_yardsticks(
    like: SamplingEnv, twins: Iterable[Twin], noises: Sequence[Array]
) -> dict[str, State]:
    """The `TRACK` of each baseline that the setting `yardstick` names, for the draws 0, 1, ...

    Args:
        like: On the CPU.
        twins: Each episode's. Only the replanned survey sees its truth, and only by measuring it.
        noises: Each episode's (steps × platforms,) standard normal errors of measurement.
    """
    by_depth = replace(like.config.platform, vertical_action="depth")
    config = replace(like.config, platform=by_depth, window=0, overview=0)
    env = SamplingEnv(like.charts, config, like.platforms)
    actions: dict[str, list[Tensor]] = {name: [] for name in YARDSTICKS[config.yardstick]}
    for draw, (twin, noise) in enumerate(zip(twins, noises, strict=True)):
        state = env.begin(torch.tensor([draw]))
        sea, rest = int(state["sea"]), torch.zeros(1, env.platforms)
        place = torch.view_as_complex(state["place"])
        launch = Fix(place, state["depth"], state["heading"], rest, rest)
        tracks = _completed(env, sea, launch, twin.ensemble)
        actions["optimiser"].append(_actions(env, tracks))
        if "replanned" in actions:
            flown = tracks.pick(slice(env.max_steps // 2 + 1))
            tracks = _completed(env, sea, flown, _analysed(env, flown, twin, noise))
            actions["replanned"].append(_actions(env, tracks))

    def played(orders: Tensor) -> State:
        return env.play(lambda state: orders[state["steps"][0]], torch.arange(len(noises)), TRACK)

    return {name: played(torch.stack(orders, 1)) for name, orders in actions.items()}


def _completed(env: SamplingEnv, sea: int, flown: Fix, ensemble: Field) -> Fix:
    """(steps + 1, platforms) tracks that go on from those flown."""
    effort = env.config.optimiser
    uncertainty = uncertainty_on(env.charts, ensemble, env.config, effort.modes)
    starts = [flown.pick(-1).pick(slice(n, n + 1)) for n in range(env.platforms)]
    helms = [_Helm(env, sea, start, len(flown.place) - 1) for start in starts]
    tracks = filter(None, optimise(uncertainty, helms, effort))
    planned = (torch.stack(part, 1)[1:] for part in zip(*tracks, strict=True))
    return Fix(*map(torch.cat, zip(flown, planned, strict=True)))


def _analysed(env: SamplingEnv, flown: Fix, twin: Twin, noise: Array) -> Field:
    """The ensemble, at all its times, once it has taken in what these tracks measure."""
    settings, taken = env.config.filter, flown.pick(slice(1, None))
    seconds = env.charts.seconds[1 : len(flown.place)].repeat(env.platforms)
    position = env.charts.position(taken.place).reshape(-1, 2)
    sites = Sites(position, taken.depth.flatten().double().numpy(), seconds)
    error = settings.observation_error * noise[: len(seconds)]
    values = temperature_at(twin.truth, sites)[0] + error
    wet = np.isfinite(values)
    analysis = analyse(twin.ensemble, sites.only(wet), values[wet], settings, slice(None))
    return replace(twin.ensemble, temperature=np.asarray(analysis, np.float32))


def _actions(env: SamplingEnv, tracks: Fix) -> Tensor:
    """(steps, 3 × platforms) actions that fly these tracks."""
    turn = tracks.heading.diff(dim=0) / math.radians(env.config.platform.max_turn)
    setting = env.motion.setting_for(env.motion.level(tracks.depth[1:]))
    return torch.stack([turn, setting, torch.ones_like(turn)], -1).flatten(1)

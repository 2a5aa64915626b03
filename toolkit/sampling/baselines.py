"""Surveys to beat. They start where the policy does, go at top speed and steer round obstacles."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from toolkit.learning.episodes import State
from toolkit.sampling.charts import LAND
from toolkit.sampling.environment import TRACK, SamplingEnv

Pilot = Callable[[State], tuple[Tensor, Tensor]]
"""From a state to the wanted heading and depth setting, each (rows, platforms)."""

BASELINES = ("random", "smooth_random", "lawnmower")

_SMOOTH_TURN = math.radians(30)
_SMOOTH_DIVE = 0.25
_LANE_GAP = 5
"""The least distance between a lawnmower's lanes, in steps."""
_WAYPOINTS_A_STEP = 4
_MOST_WAYPOINTS = 4000
_SWERVES = torch.tensor([0, *(side * k for k in range(1, 8) for side in (1, -1)), 8]) * math.pi / 8
"""Departures from the wanted heading, least first."""


def fly_baseline(
    name: str, like: SamplingEnv, draw: Tensor, chances: Sequence[np.random.Generator]
) -> State:
    """Play a baseline with the seas and fleet of an environment, and return its `TRACK`.

    Args:
        name: One of `BASELINES`.
        like: On the CPU. Its limit on turning does not bind the baselines.
        draw: (rows,) as for `play`.
        chances: Each row's random numbers.
    """
    nimble = replace(like.config.platform, max_turn=180.0, vertical_action="depth")
    config = replace(like.config, platform=nimble, window=0, overview=0)
    env = SamplingEnv(like.charts, config, like.platforms)
    shape = (env.max_steps, env.platforms, 2)
    uniform = np.stack([chance.uniform(-1, 1, shape) for chance in chances], 1)
    pilots = {"random": _random, "smooth_random": _smooth_random, "lawnmower": _lawnmower}
    pilot = pilots[name](env, env.begin(draw), torch.tensor(uniform, dtype=torch.float32))
    return env.play(lambda state: _steer(env, state, *pilot(state)), draw, TRACK)


def _random(env: SamplingEnv, launch: State, uniform: Tensor) -> Pilot:
    """A new heading and a new level at every step."""

    def pilot(state: State) -> tuple[Tensor, Tensor]:
        heading, setting = uniform[state["steps"][0]].unbind(-1)
        return heading * math.pi, setting

    return pilot


def _smooth_random(env: SamplingEnv, launch: State, uniform: Tensor) -> Pilot:
    """Random walks of the heading and of the level, which bounces off its limits."""
    turns, dives = (uniform * math.sqrt(3)).unbind(-1)
    walk = uniform[0, ..., 1] + _SMOOTH_DIVE * (dives.cumsum(0) - dives[0])
    settings = _bounce(walk + 1, 2) - 1

    def pilot(state: State) -> tuple[Tensor, Tensor]:
        step = state["steps"][0]
        return state["heading"] + _SMOOTH_TURN * turns[step], settings[step]

    return pilot


def _lawnmower(env: SamplingEnv, launch: State, uniform: Tensor) -> Pilot:
    """Parallel lanes, shared equally, flown as a sawtooth.

    A platform joins its share at the nearest point and mows towards the farther end, then back.
    It measures by turns where the forecast's gradients are steepest in the lower half of the levels
    and in the upper half.
    """
    charts, sea = env.charts, launch["sea"]
    start = torch.view_as_complex(launch["place"])
    lanes = _lanes(env).expand(len(sea), -1)
    wet = charts.floor_at(sea, lanes) != LAND
    waypoints = lanes.gather(1, wet.byte().argsort(dim=1, descending=True, stable=True))
    share = (wet.sum(1, keepdim=True) // env.platforms).clamp(min=2)
    first = share * torch.arange(env.platforms)
    owner = torch.arange(lanes.shape[1]) // share == torch.arange(env.platforms)[:, None, None]
    away = (waypoints[:, None] - start[..., None]).abs()
    entry = away.where(owner.transpose(0, 1), math.inf).argmin(-1) - first
    onward = torch.where(2 * entry < share, 1, -1)
    profile = torch.stack([worth.float().sum((0, 2, 3)) for worth in charts.worth])[sea]
    upper = torch.arange(len(charts.depths)) < len(charts.depths) // 2
    richest = torch.stack([profile * ~upper, profile * upper]).argmax(-1, keepdim=True)
    settings = env.motion.setting_for(richest).expand(2, *start.shape)
    passed = torch.zeros_like(entry)

    def pilot(state: State) -> tuple[Tensor, Tensor]:
        adrift = torch.view_as_complex(state["place"] + state["drift"])
        for _ in range(3 * _WAYPOINTS_A_STEP):  # aim at the first that is more than a step away
            index = first + _bounce(entry + onward * passed, share - 1)
            offset = waypoints.gather(1, index.clamp(max=lanes.shape[1] - 1)) - adrift
            passed.add_(offset.abs() < env.motion.stride)
        return offset.angle(), settings[state["steps"][0] % 2]

    return pilot


def _lanes(env: SamplingEnv) -> Tensor:
    """(waypoints,) places along lanes that fill the region."""
    size, stride = env.charts.extent, env.motion.stride
    lanes = max(1, int(size.imag / (_LANE_GAP * stride)))
    gap = size.imag / lanes
    inset = min(gap / 2, size.real / 4)
    ends = np.tile([inset, size.real - inset, size.real - inset, inset], lanes)[: 2 * lanes]
    corners = ends + 1j * gap * (np.arange(2 * lanes) // 2 + 0.5)
    along = np.append(0, np.abs(np.diff(corners)).cumsum())
    count = min(math.ceil(along[-1] / stride * _WAYPOINTS_A_STEP), _MOST_WAYPOINTS)
    points = np.interp(np.linspace(0, along[-1], count), along, corners)
    return torch.tensor(points, dtype=torch.complex64)


def _steer(env: SamplingEnv, state: State, heading: Tensor, setting: Tensor) -> Tensor:
    """The action for the clear heading nearest to the wanted one, at full throttle."""

    def each(values: Tensor) -> Tensor:
        return values.repeat_interleave(len(_SWERVES), 1)

    options = heading[..., None] + _SWERVES
    legs = env.motion.fly(
        each(torch.view_as_complex(state["place"])),
        each(state["depth"]),
        each(torch.view_as_complex(state["drift"])),
        sea=state["sea"],
        heading=options.flatten(1),
        target=each(env.motion.depth_for(setting)),
        distance=each(state["range"].clamp(max=env.motion.stride)),
    )
    first_clear = legs.blocked.view_as(options).byte().argmin(-1, keepdim=True)
    turn = ((options.gather(-1, first_clear)[..., 0] - state["heading"]) / math.pi + 1) % 2 - 1
    return torch.stack([turn, setting, torch.ones_like(turn)], -1).flatten(1)


def _bounce(travelled: Tensor, length: Tensor | int) -> Tensor:
    """Where one stands after going to and fro between 0 and `length`."""
    return length - (travelled % (2 * length) - length).abs()

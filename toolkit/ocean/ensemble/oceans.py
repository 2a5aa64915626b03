"""Random oceans: a forecast, an ensemble around it, and a truth that the ensemble lacks.

An ocean is spun up from random eddies. The *forecast* runs on from that state as it is. Each
member, and the truth, runs on from it with its own perturbation.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Literal, NamedTuple, get_args

import numpy as np
import torch
from torch import Tensor

from toolkit.ocean.ensemble.cache import cached_array
from toolkit.ocean.ensemble.dynamics import DAY, TwoLayerModel
from toolkit.ocean.ensemble.region import PHYSICS, SECONDS, as_field, sea_bed, surfaces
from toolkit.ocean.field import Field
from toolkit.settings.ocean import OceanConfig

Split = Literal["training", "validation", "test", "example"]
Purpose = Literal["eddies", "perturbations", "sea bed", "launches", "measurements", "baselines"]

_BATCH = 16
"""Runs stepped together: enough to hide the cost of a call, few enough to stay in cache."""
_DEEP_SHARE = 0.1
"""The lower layer's initial eddies, as a share of the upper layer's."""
_SPEED_PER_STEP = 0.27
"""The root-mean-square eddy speed, m/s, up to which one step in six hours is stable."""


class OceanSeed(NamedTuple):
    """The name of an ocean. Oceans of different splits share no random number."""

    split: Split
    number: int

    def chance(self, purpose: Purpose) -> np.random.Generator:
        """This ocean's own stream of random numbers for one purpose."""
        key = (get_args(Split).index(self.split), get_args(Purpose).index(purpose))
        return np.random.default_rng(np.random.SeedSequence(self.number, spawn_key=key))


class Twin(NamedTuple):
    """What is believed of an ocean, and what is so."""

    ensemble: Field
    truth: Field


def forecasts(config: OceanConfig, seeds: Sequence[OceanSeed]) -> Iterator[Field]:
    """Each ocean's unperturbed run, with temperature and currents: what a planner may see."""
    for first in range(0, len(seeds), _BATCH):
        batch = seeds[first : first + _BATCH]
        runs = _run_on(config, _spin_up(config, batch), currents=True)
        for seed, maps in zip(batch, runs, strict=True):
            yield as_field(maps[None], sea_bed(seed.chance("sea bed")))


def twin_ocean(config: OceanConfig, seed: OceanSeed, *, currents: bool = False) -> Twin:
    """An ocean's ensemble and truth. More members leave the truth and the first members alone.

    Without `currents` the runs are kept in the user's cache folder, 3 MB for 40 members.
    """
    if currents:
        maps = _perturbed_runs(config, seed, currents=True)
    else:
        key = repr((config, seed, PHYSICS))
        stored = cached_array(key, lambda: _perturbed_runs(config, seed).half().numpy())
        maps = torch.from_numpy(stored)
    bathymetry = sea_bed(seed.chance("sea bed"))
    return Twin(ensemble=as_field(maps[1:], bathymetry), truth=as_field(maps[:1], bathymetry))


@cache
def _model() -> TwoLayerModel:
    return TwoLayerModel(PHYSICS)


def _perturbed_runs(config: OceanConfig, seed: OceanSeed, *, currents: bool = False) -> Tensor:
    errors = _random_eddies(config, seed.chance("perturbations"), config.members + 1)
    starts = _spin_up(config, [seed]) + config.perturbation * errors
    batches = starts.chunk(math.ceil(starts.shape[2] / _BATCH), dim=2)
    return torch.cat([_run_on(config, batch.contiguous(), currents=currents) for batch in batches])


def _spin_up(config: OceanConfig, seeds: Sequence[OceanSeed]) -> Tensor:
    state = torch.cat([_random_eddies(config, seed.chance("eddies"), 1) for seed in seeds], dim=2)
    return _advance(config, state, config.spin_up_days * DAY)


def _run_on(config: OceanConfig, state: Tensor, *, currents: bool) -> Tensor:
    """(runs, times, maps, rows, columns) `surfaces` over the five days that follow the lead."""
    frames = []
    for seconds in [config.lead_days * DAY, *np.diff(SECONDS)]:
        state = _advance(config, state, seconds)
        frames.append(surfaces(_model(), state, currents=currents))
    return torch.stack(frames, 1)


def _advance(config: OceanConfig, state: Tensor, seconds: float) -> Tensor:
    speed = config.eddy_speed * math.hypot(1, config.perturbation)
    step = float(SECONDS[1]) / math.ceil(speed / _SPEED_PER_STEP)
    return _model().advance(state, step, round(seconds / step))


def _random_eddies(config: OceanConfig, chance: np.random.Generator, runs: int) -> Tensor:
    """Gaussian states whose kinetic energy falls off as wavenumber⁻³ beyond its peak."""
    wavenumber = _model().wavenumber
    relative = wavenumber * config.eddy_wavelength / (2 * math.pi)
    amplitude = relative / (1 + relative**4)
    amplitude *= config.eddy_speed / (amplitude * wavenumber).norm()
    noise = chance.standard_normal((runs, len(wavenumber), len(wavenumber)), np.float32)
    upper = amplitude * torch.from_numpy(noise).transpose(0, 1)
    return _model().state(torch.stack([upper, _DEEP_SHARE * upper]))

"""Small seas for tests of sampling, whose answers can be worked out by hand."""

from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import torch

from toolkit.ocean.field import Field
from toolkit.ocean.grid import Grid
from toolkit.sampling.charts import chart_of, uncertainty_on
from toolkit.sampling.environment import SamplingEnv
from toolkit.settings.sampling import SamplingConfig

NODES, CELL, STRIDE = 41, 20_000.0, 27_000.0
DEPTHS = np.array([0.0, 100.0, 200.0, 400.0])
SECONDS = np.arange(21) * 21_600.0
EPOCH = datetime(2024, 1, 1, tzinfo=UTC)


def sea(temperature=10.0, *, members=1, current=None, floor=None, grid=None):
    """A field on the equator; `floor` is (rows, columns) metres, negative on land."""
    axis = np.arange(NODES) * CELL / 111_195
    grid = grid or Grid.from_axes(axis, axis - axis.mean(), geographic=True)
    values = np.empty((members, 2, len(DEPTHS), *grid.shape), np.float32)
    values[:] = temperature
    if floor is not None:
        values[:, :, DEPTHS[:, None, None] > floor] = np.nan
    return Field(
        grid=grid,
        land=np.isnan(values[0, 0, 0]),
        seconds=SECONDS[[0, -1]],
        epoch=EPOCH,
        temperature=values,
        current=current and np.broadcast_to(np.float32(current), (*values.shape, 2)),
        depths=DEPTHS,
    )


def fleet(field, launches, heading=0.0, envs=1, kind="gradient", **settings):
    """An environment with a platform at each launch, given in metres as x + iy."""
    config = SamplingConfig(**settings)
    config = replace(config, reward=replace(config.reward, kind=kind))
    chart = chart_of(field, (CELL, CELL), SECONDS, config, np.random.default_rng(0))
    launch = torch.tensor(launches, dtype=torch.complex64).expand(*chart.heading.shape, -1)
    vars(chart).update(launch=launch, heading=torch.full_like(chart.heading, heading))
    if kind == "variance":
        vars(chart).update(uncertainty=uncertainty_on(chart, field, config, config.reward.modes))
    return SamplingEnv(chart, config, len(launches), envs=envs)


def hold(env, *action):
    """The history of one episode under a constant action."""
    history = env.play(lambda _: torch.tensor([action], dtype=torch.float32), torch.tensor([0]))
    return {key: value[:, 0] for key, value in history.items()}

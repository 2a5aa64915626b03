"""The sea that the model stands for, 124–129°E and 16–21°N, and its state as a `Field`."""

import math
from datetime import UTC, datetime

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from toolkit.ocean.ensemble.dynamics import DAY, Physics, TwoLayerModel
from toolkit.ocean.field import Field
from toolkit.ocean.grid import EARTH_RADIUS, Grid

NODES = 31
GRID = Grid.from_axes(np.linspace(124, 129, NODES), np.linspace(16, 21, NODES), geographic=True)
DEPTHS = np.array([0, 20, 50, 75, 100, 125, 150, 200, 250, 300, 400, 500, 600, 800, 1000], float)
SECONDS = np.arange(21) * DAY / 4
EPOCH = datetime(2025, 3, 1, tzinfo=UTC)

_LATITUDE = math.radians(18.5)
_ROTATION = 7.2921e-5
_CORIOLIS = 2 * _ROTATION * math.sin(_LATITUDE)
SPACING = (
    EARTH_RADIUS * math.radians(1 / 6) * math.cos(_LATITUDE),
    EARTH_RADIUS * math.radians(1 / 6),
)
"""Metres between columns and between rows."""

PHYSICS = Physics(
    size=(48 * SPACING[0], 48 * SPACING[1]),  # wider than the region, whose edges are then open
    nodes=48,
    beta=2 * _ROTATION * math.cos(_LATITUDE) / EARTH_RADIUS,
    deformation_radius=55_000.0,
    thickness=(300.0, 3700.0),
    mean_flow=-0.1,
    surface_gradient=-0.5 / 100_000,
    bottom_drag=1 / (60 * DAY),
    relaxation=1 / (30 * DAY),
    hyperviscosity=2 / DAY,
)

_SURFACE_TEMPERATURE, _DEEP_TEMPERATURE = 27.0, 3.0
_NORTHING = (torch.arange(NODES)[:, None] - NODES // 2) * SPACING[1]


def surfaces(model: TwoLayerModel, state: Tensor, *, currents: bool) -> Tensor:
    """The maps from which the water column follows, as (runs, maps, rows, columns).

    They are the thermocline's fall below its background depth, f₀(ψ₁ − ψ₂)/g′ in metres, and the
    surface temperature anomaly; with `currents`, also east in both layers, then north.
    """
    streamfunction = model.streamfunction(state)
    fall = _fall(streamfunction[0] - streamfunction[1])
    maps = [model.values(torch.stack([fall, state[2]]))]
    if currents:
        north, west = model.slopes(streamfunction)
        west[0] -= PHYSICS.mean_flow
        maps += [-west, north]
    return torch.cat(maps)[:, :NODES, :, :NODES].permute(2, 0, 1, 3)


def as_field(maps: Tensor, bathymetry: NDArray[np.float32]) -> Field:
    """Fill the water column under (members, times, maps, rows, columns) `surfaces`.

    With h the thermocline's depth and θ the surface anomaly, S = 1 / (1 + (z/h)²) is the share
    of upper water at depth z:

        T = T_deep + (T_surface − T_deep) S + θ S⁶,    u = u₂ + (u₁ − u₂) S
    """
    maps = maps.float()[:, :, :, None]
    background = PHYSICS.thickness[0] + _fall(-PHYSICS.mean_flow * _NORTHING)
    thermocline = (background + maps[:, :, 0]).clamp(min=DEPTHS[2]).square()
    warming = maps[:, :, 1] + PHYSICS.surface_gradient * _NORTHING
    depths = torch.tensor(DEPTHS, dtype=torch.float32)[:, None, None]
    dry = depths >= torch.from_numpy(bathymetry)
    deep = torch.where(dry, math.nan, _DEEP_TEMPERATURE)

    temperature = torch.empty(*maps.shape[:2], *dry.shape)
    current = torch.empty(*temperature.shape, 2) if maps.shape[2] > 2 else None
    for member in range(len(maps)):  # one at a time stays in the processor's cache
        upper = thermocline[member] / (thermocline[member] + depths**2)
        heat = upper.square().square_().mul_(upper).mul_(warming[member])
        heat += _SURFACE_TEMPERATURE - _DEEP_TEMPERATURE
        torch.addcmul(deep, heat, upper, out=temperature[member])
        if current is not None:
            for axis, (top, bottom) in enumerate(maps[member, :, 2:].movedim(1, 0).split(2)):
                current[member, ..., axis] = bottom.lerp(top, upper).masked_fill_(dry, 0)
    return Field(
        grid=GRID,
        land=bathymetry <= 0,
        seconds=SECONDS,
        epoch=EPOCH,
        current=None if current is None else current.numpy(),
        temperature=temperature.numpy(),
        depths=DEPTHS,
        bathymetry=bathymetry,
    )


def sea_bed(chance: np.random.Generator) -> NDArray[np.float32]:
    """(rows, columns) water depth in metres: a plain with an island and a seamount.

    They stand 90 to 170 km from the region's middle, on roughly opposite sides of it.
    """
    east = (np.arange(NODES) - NODES // 2) * SPACING[0]
    bearing = chance.uniform(0, 2 * math.pi) + np.array([0, math.pi + chance.uniform(-1, 1)])
    centres = chance.uniform(90_000, 170_000, 2) * np.exp(1j * bearing)
    island, seamount = np.abs(east + 1j * _NORTHING.numpy() - centres[:, None, None])
    plain = sum(PHYSICS.thickness)
    shore = 0.08 * (island - 25_000)
    summit = 80 + (plain - 80) * (1 - np.exp(-((seamount / 70_000) ** 2)))
    return np.minimum(shore, summit).clip(0, plain).astype(np.float32)


def _fall(shear_streamfunction: Tensor) -> Tensor:
    """f₀(ψ₁ − ψ₂)/g′, where g′ = f₀² / (F₁ H₁)."""
    return shear_streamfunction * (PHYSICS.coupling[0] * PHYSICS.thickness[0] / _CORIOLIS)

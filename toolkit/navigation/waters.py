"""A scenario as tensors, for asking about many places at once.

Positions are fractional (column, row) on the field's own grid, so its land is never resampled.
Offsets are (east, north) in steps, velocities are shares of the vessel's speed, and times are
seconds since departure.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from scipy.ndimage import binary_dilation
from scipy.spatial import KDTree
from torch import Tensor, nn

from toolkit.navigation.collision import Shore
from toolkit.navigation.distance import water_distance
from toolkit.navigation.scenario import Scenario
from toolkit.ocean.currents import Currents
from toolkit.ocean.grid import Array

OBSTACLES = 8
"""How many of the nearest land cells repel the vessel."""

_MOST_PIXELS = 250_000


class Surroundings(NamedTuple):
    """What lies around (...) positions."""

    to_cells: Tensor
    """(..., 2, 2) from an offset to a change of position; see `apply`."""
    to_steps: Tensor
    """(..., 2, 2) the inverse."""
    goal: Tensor
    """(..., 2) straight offset to the goal."""
    way: Tensor
    """(..., 2) direction of the shortest way through water, times its length."""


def apply(matrix: Tensor, vector: Tensor) -> Tensor:
    """(..., 2, 2) matrices times (..., 2) vectors, with broadcasting."""
    return torch.addcmul(matrix[..., 0] * vector[..., :1], matrix[..., 1], vector[..., 1:])


def length(vector: Tensor) -> Tensor:
    """(...) norms of (..., 2) vectors."""
    return torch.hypot(vector[..., 0], vector[..., 1])


class Waters(nn.Module):
    """Tables over a raster that splits each cell into whole pixels, about two to a step."""

    size: Tensor
    goal: Tensor
    table: Tensor
    nearest_land: Tensor

    def __init__(self, scenario: Scenario) -> None:
        super().__init__()
        field, grid = scenario.field.with_ice_as_land(), scenario.field.grid
        self.currents = Currents(field, scenario.speed, scenario.depart)
        metric = grid.metric / scenario.step_length
        wanted = math.ceil(2 * grid.cell_size / scenario.step_length)
        self.split = max(1, min(wanted, int((_MOST_PIXELS / field.land.size) ** 0.5)))

        pixel_metric = self._pixels(metric)
        ends = grid.index([scenario.goal, scenario.start])
        distance, way = water_distance(
            ~self._pixels(field.land), pixel_metric / self.split, (ends + 0.5) * self.split - 0.5
        )
        self.to_goal, self.from_start = distance
        """(pixel rows, pixel columns) distance through water."""
        reached = np.isfinite(self.to_goal)[..., None]
        layers = [
            np.linalg.inv(pixel_metric).reshape(*reached.shape[:2], 4),
            pixel_metric.reshape(*reached.shape[:2], 4),
            np.where(reached, self.to_goal[..., None], 0),
            way[0],
            reached,
        ]
        nearest_land, self.openest = self._nearest_land(field.land, metric)
        for name, value in {
            "size": np.array(grid.shape[::-1]),
            "goal": ends[0],
            "table": np.concatenate(layers, -1).transpose(2, 0, 1)[None],
            "nearest_land": nearest_land,
        }.items():
            self.register_buffer(
                name, torch.tensor(np.ascontiguousarray(value), dtype=torch.float32)
            )
        most_cells = np.linalg.norm(np.linalg.inv(metric), axis=-1).max()
        self.shore = Shore(torch.tensor(field.land), most_cells * (1 + 1.1 * self.currents.peak))

    def around(self, position: Tensor) -> Surroundings:
        """The local metric and the ways to the goal, from (rows, points, 2) positions."""
        values = self.currents.sample(self.table, position, "bilinear", "border")
        to_cells, to_steps = values[..., :8].unflatten(-1, (2, 2, 2)).unbind(-3)
        goal = apply(to_steps, self.goal - position)
        straight = length(goal)[..., None]
        # Dividing by the share of water makes this an interpolation between water pixels alone.
        distance = values[..., 8:9] / values[..., 11:].clamp(min=1e-6)
        way = values[..., 9:11] / length(values[..., 9:11]).clamp(min=1e-6)[..., None]
        # Close to the goal the pixels are too coarse, and the straight line is the way.
        direct = (distance < 1.5) & (straight < 2.5)
        way = torch.where(direct, goal, way * torch.maximum(distance, straight))
        return Surroundings(to_cells, to_steps, goal, way)

    def obstacles(self, position: Tensor, to_steps: Tensor) -> Tensor:
        """(..., OBSTACLES, 2) offsets from the nearest point of each near land cell."""
        last = self.size * self.split - 1
        column, row = ((position + 0.5) * self.split).clamp(min=0).minimum(last).long().unbind(-1)
        from_centre = position[..., None, :] - self.nearest_land[row, column]
        return apply(to_steps.unsqueeze(-3), from_centre - from_centre.clamp(-0.5, 0.5))

    def follow(self, start: Tensor, to_cells: Tensor, path: Tensor) -> tuple[Tensor, Tensor]:
        """Where (..., legs, 2) offsets from (..., 2) starts end, and (...) if they touch land."""
        start = start[..., None, :]
        points = start + apply(to_cells.unsqueeze(-3), path)
        starts = torch.cat([start.expand_as(points[..., :1, :]), points[..., :-1, :]], -2)
        return points[..., -1, :], self.shore(starts, points).any(-1)

    def within(self, position: Tensor) -> Tensor:
        """The nearest positions on the grid."""
        return position.clamp(min=0).minimum(self.size - 1)

    def pixel_centres(self) -> Array:
        """(pixel rows, pixel columns, 2) positions."""
        row, column = np.indices(self.to_goal.shape)
        return (np.stack([column, row], -1) + 0.5) / self.split - 0.5

    def _pixels(self, cells: np.ndarray) -> np.ndarray:
        return cells.repeat(self.split, 0).repeat(self.split, 1)

    def _nearest_land(self, land: np.ndarray, metric: Array) -> tuple[Array, float]:
        """Centres of the coastal cells nearest each pixel, and the greatest distance from land."""
        ringed = np.pad(land, 1, constant_values=True)
        coast = np.argwhere(ringed & binary_dilation(~ringed))[:, ::-1] - 1.0
        # The ring outside the map begins at the outermost nodes, not half a cell beyond.
        coast = coast.clip(-0.5, np.array(land.shape[::-1]) - 0.5)
        spacing = np.median(np.linalg.norm(metric, axis=-2), (0, 1))
        tree = KDTree(coast * spacing)
        distance, nearest = tree.query(self.pixel_centres() * spacing, OBSTACLES)
        openest = distance[..., 0][np.isfinite(self.to_goal)].max()
        return coast[nearest.clip(max=len(coast) - 1)], float(openest)

"""The plane in which a leg is a straight line: Mercator's chart, or a flat map as it is."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from toolkit.ocean.grid import EARTH_RADIUS, Array
from toolkit.settings.notation import LatLon

HIGHEST_LATITUDE = 89.0
"""Nearer to a pole a rhumb line is a spiral, and the chart ends."""


@dataclass(frozen=True)
class Plane:
    """Maps positions to (..., 2) *points*, whose unit is a metre at the equator.

    x = R (λ - λ₀),  y = R asinh(tan φ)
    """

    geographic: bool
    meridian: float = 0.0
    """λ₀, degrees. The chart is cut along the opposite meridian."""

    def point(self, position: ArrayLike, *, wrap: bool = True) -> Array:
        """Points at positions; with `wrap`, longitudes are taken within 180° of the meridian."""
        position = np.asarray(position, float)
        if not self.geographic:
            return position
        east = position[..., 0] - self.meridian
        east = east - 360 * np.round(east / 360) if wrap else east
        north = np.arcsinh(np.tan(np.radians(np.clip(position[..., 1], -89.99, 89.99))))
        return EARTH_RADIUS * np.stack([np.radians(east), north], -1)

    def position(self, point: ArrayLike) -> Array:
        """Positions at points; longitudes run on across the antimeridian."""
        point = np.asarray(point, float)
        if not self.geographic:
            return point
        longitude = self.meridian + np.degrees(point[..., 0] / EARTH_RADIUS)
        latitude = np.degrees(np.arctan(np.sinh(point[..., 1] / EARTH_RADIUS)))
        return np.stack([longitude, latitude], -1)

    def scale(self, y: ArrayLike) -> Array:
        """True metres per unit of the plane at ordinates y: cos φ."""
        y = np.asarray(y, float)
        return 1 / np.cosh(y / EARTH_RADIUS) if self.geographic else np.ones_like(y)

    def distance(self, one: ArrayLike, other: ArrayLike) -> Array:
        """Metres along the great circle between (..., 2) points."""
        one, other = np.asarray(one, float), np.asarray(other, float)
        if not self.geographic:
            return np.asarray(np.linalg.norm(one - other, axis=-1))
        half = (one - other) / (2 * EARTH_RADIUS)
        haversine = np.sin(half[..., 0]) ** 2 + np.sinh(half[..., 1]) ** 2
        haversine = haversine * self.scale(one[..., 1]) * self.scale(other[..., 1])
        return np.asarray(2 * EARTH_RADIUS * np.arcsin(np.sqrt(np.minimum(haversine, 1))))

    def leg_lengths(self, points: Array) -> Array:
        """(n - 1,) metres along the rhumb lines that join (n, 2) points."""
        step, y = np.diff(points, axis=0), points[:, 1]
        scale = self.scale((y[1:] + y[:-1]) / 2)
        if self.geographic:
            gained = EARTH_RADIUS * np.diff(np.radians(self.position(points)[:, 1]))
            np.divide(gained, step[:, 1], out=scale, where=abs(step[:, 1]) > 1)
        return np.asarray(np.hypot(*step.T) * scale)


def divide(points: Array, pieces: ArrayLike) -> Array:
    """Cut each leg between (n, ...) points into so many equal pieces, keeping the points."""
    counts = np.broadcast_to(np.maximum(np.ceil(pieces), 1).astype(int), len(points) - 1)
    leg = np.repeat(np.arange(len(counts)), counts)
    share = (np.arange(len(leg)) - (np.cumsum(counts) - counts)[leg]) / counts[leg]
    inner = points[leg] + share[:, None] * (points[leg + 1] - points[leg])
    return np.concatenate([inner, points[-1:]])


def metres_between(one: LatLon, other: LatLon) -> float:
    """Along the great circle."""
    plane = Plane(geographic=True)
    return float(plane.distance(plane.point(one[::-1]), plane.point(other[::-1])))

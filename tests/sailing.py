"""An independent replay of a route, which shares no code with the planner.

It walks each leg in small steps, finds indices on a triangulation, and reads "nearest node" both
ways. Arrays are (rows, columns), after a leading time axis for currents.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pyproj
import shapely
from scipy.interpolate import LinearNDInterpolator
from scipy.ndimage import map_coordinates
from scipy.spatial import KDTree

RADIUS = 6_371_008.8
SPHERE = pyproj.Geod(a=RADIUS, b=RADIUS)


class Unsailable(AssertionError):
    pass


def unit_vectors(lon, lat):
    lon, lat = np.radians(lon), np.radians(lat)
    return np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], -1)


def rhumb(start, end, count):
    """Longitudes and latitudes along the rhumb line between (lat, lon) pairs, and its course."""
    east = (end[1] - start[1] + 180) % 360 - 180
    low, high = np.log(np.tan(np.pi / 4 + np.radians([start[0], end[0]]) / 2))
    share = np.linspace(0, 1, count)
    lat = np.degrees(2 * np.arctan(np.exp(low + share * (high - low))) - np.pi / 2)
    return start[1] + share * east, lat, np.arctan2(np.radians(east), high - low)


def rhumb_line(waypoints):
    """The whole route as a fine line in degrees."""
    legs = [np.stack(rhumb(*leg, 400)[:2], -1) for leg in pairwise(waypoints)]
    return shapely.LineString(np.concatenate(legs))


@dataclass
class Referee:
    lon: np.ndarray
    lat: np.ndarray
    land: np.ndarray
    seconds: np.ndarray
    east: np.ndarray
    north: np.ndarray

    @classmethod
    def of(cls, field):
        east, north = np.moveaxis(field.current[0, :, 0], -1, 0)
        return cls(field.grid.x, field.grid.y, field.land, field.seconds, east, north)

    @cached_property
    def tree(self):
        return KDTree(unit_vectors(self.lon, self.lat).reshape(-1, 3))

    @cached_property
    def cell(self):
        return RADIUS * np.median(self.tree.query(self.tree.data[::7], 2)[0][:, 1])

    def flat(self, lon, lat):
        """Coordinates in which the grid's lines are about straight."""
        middle = self.lon.shape[0] // 2, self.lon.shape[1] // 2
        if (self.lon == self.lon[0]).all():
            return np.stack([(lon - self.lon[middle] + 180) % 360 - 180, lat], -1)
        chart = pyproj.Proj(proj="stere", lon_0=self.lon[middle], lat_0=self.lat[middle], R=RADIUS)
        return np.stack(chart(lon, lat), -1)

    @cached_property
    def indexer(self):
        indices = np.indices(self.land.shape).reshape(2, -1).T
        return LinearNDInterpolator(self.flat(self.lon.ravel(), self.lat.ravel()), indices)

    def check_water(self, lon, lat):
        """(n, 2) rows and columns of positions, all of which must be in water."""
        index = self.indexer(self.flat(lon, lat))
        if np.isnan(index).any():
            raise Unsailable("beyond the outermost nodes")
        if self.land.ravel()[self.tree.query(unit_vectors(lon, lat))[1]].any():
            raise Unsailable("on land by true distance")
        if self.land[tuple(np.rint(index).astype(int).T)].any():
            raise Unsailable("on land by rounded index")
        return index

    def replay(self, waypoints, speeds, depart):
        """Seconds at each (lat, lon) waypoint."""
        times = [float(depart)]
        speeds = np.broadcast_to(speeds, len(waypoints) - 1)
        for (start, end), speed in zip(pairwise(waypoints), speeds, strict=True):
            cells = SPHERE.inv(*start[::-1], *end[::-1])[2] / self.cell
            dense = 50 + int(300 * cells)
            self.check_water(*np.array(SPHERE.npts(*start[::-1], *end[::-1], dense)).T)
            self.check_water(*rhumb(start, end, dense)[:2])
            times.append(self.sail(start, end, speed, times[-1], 40 + int(30 * cells)))
        if len(self.seconds) > 1 and times[-1] > self.seconds[-1]:
            raise Unsailable("after the forecast ends")
        return np.array(times)

    def sail(self, start, end, speed, time, steps):
        """The midpoint rule along one leg."""
        lon, lat, course = rhumb(start, end, 2 * steps + 1)
        index = self.check_water(lon[1::2], lat[1::2]).T
        east, north = (
            np.array([map_coordinates(frame, index, float, order=1) for frame in part]).T
            for part in (self.east, self.north)
        )
        along = east * np.sin(course) + north * np.cos(course)
        across = east * np.cos(course) - north * np.sin(course)
        for step, metres in enumerate(SPHERE.line_lengths(lon[::2], lat[::2])):
            taken = 0.0
            for _ in range(3):
                ahead, abeam = (
                    np.interp(time + taken / 2, self.seconds, part[step])
                    for part in (along, across)
                )
                if abs(abeam) > speed or ahead + np.sqrt(speed**2 - abeam**2) <= 0:
                    raise Unsailable("the leg cannot be held")
                taken = metres / (ahead + np.sqrt(speed**2 - abeam**2))
            time += taken
        return time

    def confirm(self, route, epoch):
        """Replay a route at its own speeds, and require the times that it states."""
        places = [(at.lat, at.lon) for at in route.waypoints]
        speeds = [at.water_speed for at in route.waypoints[:-1]]
        stated = np.array([(at.time - epoch).total_seconds() for at in route.waypoints])
        replayed = self.replay(places, speeds, stated[0])
        np.testing.assert_allclose(replayed, stated, rtol=0, atol=2e-3 * route.seconds)

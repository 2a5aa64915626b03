"""One known sea, written as small files in each producer's conventions.

The sea is linear in longitude, latitude, time and depth, so interpolation reproduces it exactly.
"""

from datetime import UTC, datetime, timedelta

import numpy as np
import xarray as xr

START = datetime(2024, 2, 27, tzinfo=UTC)
HOURS = np.arange(4) * 6.0
DEPTHS = np.array([0.0, 10, 30, 60])
SINCE = "hours since 2024-02-27 00:00:00"
LON, LAT = np.linspace(9, 11, 21), np.linspace(49.4, 50.6, 13)
ISLAND = np.s_[3:6, 4:7]
"""Rows and columns of the land."""


def sea(lon, lat, hours=0.0, depth=0.0):
    """East and north in m/s, and temperature in °C."""
    x, y = lon - 10, lat - 50
    return (
        0.4 + 0.2 * x - 0.1 * y + 0.004 * hours - 0.003 * depth,
        -0.3 + 0.1 * x + 0.2 * y - 0.002 * hours + 0.002 * depth,
        12 + x - 2 * y + 0.02 * hours - 0.05 * depth,
    )


def at_hour(hours):
    return START + timedelta(hours=hours)


def island(shape):
    land = np.zeros(shape, bool)
    land[ISLAND] = True
    return land


def regular(lon=LON, lat=LAT, hours=HOURS, depths=DEPTHS):
    """As Copernicus serves it: CF names on (time, depth, latitude, longitude), land as NaN."""
    t, z, y, x = np.meshgrid(hours, depths, lat, lon, indexing="ij")
    land = island(x.shape[2:])
    described = {
        "uo": ("eastward_sea_water_velocity", "m s-1"),
        "vo": ("northward_sea_water_velocity", "m s-1"),
        "thetao": ("sea_water_potential_temperature", "degrees_C"),
    }
    dims = ("time", "depth", "latitude", "longitude")
    variables = {
        name: (dims, np.where(land, np.nan, values), {"standard_name": standard, "units": unit})
        for (name, (standard, unit)), values in zip(described.items(), sea(x, y, t, z), strict=True)
    }
    coordinates = {
        "time": ("time", np.array(hours, float), {"units": SINCE}),
        "depth": ("depth", depths, {"units": "m", "positive": "down"}),
        "latitude": ("latitude", lat, {"units": "degrees_north"}),
        "longitude": ("longitude", lon, {"units": "degrees_east"}),
    }
    return xr.Dataset(variables, coordinates)


class CGrid:
    """A staggered grid of 5 km cells about 50°N 10°E, turned anticlockwise by `angle` degrees."""

    shape = (17, 19)

    def __init__(self, angle=35.0):
        self.angle = np.radians(angle)
        self.land = island(self.shape)
        self.rows, self.columns = (np.arange(float(n)) for n in self.shape)

    def position(self, rows, columns):
        """Longitude and latitude at fractional rows and columns."""
        z = 5 * (columns - 9 + 1j * (rows[:, None] - 8)) * np.exp(1j * self.angle)
        return 10 + z.real / (111.195 * np.cos(np.radians(50))), 50 + z.imag / 111.195

    def values(self, kind, rows, columns, depths, fill):
        """(times, levels, rows, columns) of u, v (along the grid) or t, with `fill` at land."""
        lon, lat = self.position(rows, columns)
        depths = depths if np.ndim(depths) > 1 else np.reshape(depths, (-1, 1, 1))
        east, north, heat = sea(lon, lat, HOURS[:, None, None, None], depths)
        squeeze = np.cos(np.radians(lat)) / np.cos(np.radians(50))
        heading = np.arctan2(np.sin(self.angle), np.cos(self.angle) * squeeze)
        along = (east + 1j * north) * np.exp(-1j * heading)
        values = {"u": along.real, "v": along.imag, "t": heat}[kind]
        beside = (abs(rows - 4)[:, None] < 1.9) & (abs(columns - 5) < 1.9)
        return np.where(beside, fill, values)


def roms(transform=2, angle=35.0):
    """As ROMS writes it: s levels from the bed up, one face fewer than centres, junk on land."""
    grid = CGrid(angle)
    s = np.linspace(-1, 0, 17)[1::2]
    stretching = (1 - np.cosh(3 * s)) / (np.cosh(3) - 1)
    h, hc, zeta = 80.0, 20.0, 1.5
    if transform == 2:
        z = zeta + (zeta + h) * (hc * s + h * stretching) / (hc + h)
    else:
        z = hc * s + (h - hc) * stretching
        z = z + zeta * (1 + z / h)
    centres = ("eta_rho", "xi_rho")
    data = xr.Dataset(
        {
            "ocean_time": ("ocean_time", HOURS, {"units": SINCE}),
            "s_rho": ("s_rho", s, {"long_name": "S-coordinate at RHO-points"}),
            "Cs_r": ("s_rho", stretching),
            "hc": hc,
            "Vtransform": transform,
            "h": (centres, np.full(grid.shape, h)),
            "zeta": (("ocean_time", *centres), np.full((len(HOURS), *grid.shape), zeta)),
            "mask_rho": (centres, 1.0 - grid.land),
        }
    )
    for name, kind, point, rows, columns, title, unit in (
        ("temp", "t", "rho", grid.rows, grid.columns, "potential temperature", "Celsius"),
        ("u", "u", "u", grid.rows, grid.columns[1:] - 0.5, "u-momentum component", "m/s"),
        ("v", "v", "v", grid.rows[1:] - 0.5, grid.columns, "v-momentum component", "m/s"),
    ):
        dims = (f"eta_{point}", f"xi_{point}")
        lon, lat = grid.position(rows, columns)
        data[f"lon_{point}"], data[f"lat_{point}"] = (dims, lon), (dims, lat)
        values = grid.values(kind, rows, columns, zeta - z, fill=7.0)
        data[name] = (("ocean_time", "s_rho", *dims), values, {"long_name": title, "units": unit})
    return data


def pom():
    """As POM writes it: all on (z, y, x), u and v on west and south faces, a padded last layer."""
    grid = CGrid()
    faces = np.linspace(0, -1, 9)
    centres = faces - 1 / 16
    plane = ("y", "x")
    sigma = {"standard_name": "ocean_sigma_coordinate", "units": "sigma_level"}
    data = xr.Dataset(
        {
            "time": ("time", HOURS / 24, {"units": "days since 2024-02-27 00:00:00 +00:00"}),
            "z": ("z", faces, sigma | {"long_name": "sigma of cell face"}),
            "zz": ("z", centres, sigma | {"long_name": "sigma of cell centre"}),
            "h": (plane, np.where(grid.land, 1.0, 80.0), {"units": "metre"}),
            "fsm": (plane, 1.0 - grid.land, {"long_name": "free surface mask"}),
        }
    )
    for kind, point, up, across, title, unit in (
        ("t", "e", 0, 0, "potential temperature", "degC"),
        ("u", "u", 0, -0.5, "x-velocity", "metre/sec"),
        ("v", "v", -0.5, 0, "y-velocity", "metre/sec"),
    ):
        nodes = grid.rows + up, grid.columns + across
        for name, axis in zip(("east", "north"), grid.position(*nodes), strict=True):
            data[f"{name}_{point}"] = (plane, axis, {"units": "degree"})
        values = grid.values(kind, *nodes, -80 * centres, fill=0.0)
        values[:, -1] = 0
        attrs = {"long_name": title, "units": unit, "coords": f"east_{point} north_{point} zz"}
        data[kind] = (("time", "z", *plane), values, attrs)
    return data


def nemo(angle=35.0):
    """NEMO's grid_T, grid_U and grid_V files: faces to the east and north, land as zeros."""
    grid, files = CGrid(angle), []
    for kind, name, up, across, title, unit in (
        ("t", "votemper", 0, 0, "temperature", "degC"),
        ("u", "vozocrtx", 0, 0.5, "Zonal Current", "m/s"),
        ("v", "vomecrty", 0.5, 0, "Meridional Current", "m/s"),
    ):
        nodes = grid.rows + up, grid.columns + across
        lon, lat = grid.position(*nodes)
        dims = ("time_counter", f"depth{kind}", "y", "x")
        values = grid.values(kind, *nodes, DEPTHS, fill=0.0)
        variables = {
            name: (dims, values, {"long_name": title, "units": unit}),
            "nav_lon": (dims[2:], lon),
            "nav_lat": (dims[2:], lat),
            dims[0]: (dims[0], HOURS, {"units": SINCE}),
            dims[1]: (dims[1], DEPTHS, {"units": "m"}),
        }
        files.append(xr.Dataset(variables))
    return files


def mitgcm():
    """MITgcm's state file on a spherical grid: a face more than centres, Z upward, zero land."""
    grid = CGrid(0)
    east, north = {"units": "degrees_east"}, {"units": "degrees_north"}
    rows, columns = (np.arange(n + 1) - 0.5 for n in grid.shape)
    centres, corners = grid.position(grid.rows, grid.columns), grid.position(rows, columns)
    data = xr.Dataset(
        coords={
            "T": ("T", HOURS * 3600, {"units": "seconds since 2024-02-27"}),
            "Z": ("Z", -DEPTHS, {"units": "meters", "positive": "up"}),
            "X": ("X", centres[0][0], east),
            "Y": ("Y", centres[1][:, 0], north),
            "Xp1": ("Xp1", corners[0][0], east),
            "Yp1": ("Yp1", corners[1][:, 0], north),
        }
    )
    for name, kind, dims, nodes, unit in (
        ("Temp", "t", ("Y", "X"), (grid.rows, grid.columns), "degC"),
        ("U", "u", ("Y", "Xp1"), (grid.rows, columns), "m/s"),
        ("V", "v", ("Yp1", "X"), (rows, grid.columns), "m/s"),
    ):
        data[name] = (("T", "Z", *dims), grid.values(kind, *nodes, DEPTHS, 0.0), {"units": unit})
    return data


def save(folder, *datasets, **options):
    """Write each dataset to a file of its own, and return the paths."""
    paths = [folder / f"part{number}.nc" for number in range(len(datasets))]
    for data, path in zip(datasets, paths, strict=True):
        data.to_netcdf(path, **options)
    return paths

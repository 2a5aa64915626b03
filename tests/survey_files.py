"""Small forecasts for tests of `survey` and `assimilate`, and a check of plans that shares no code
with the planner."""

import csv
from datetime import datetime

import numpy as np
import xarray as xr
from scipy.interpolate import RegularGridInterpolator

LAT, LON = np.linspace(-1, 1, 21), np.linspace(10, 12, 21)
DEPTHS = np.array([0.0, 50, 150, 400])
DEGREE = 111_195.0
HOT_SPOT = (0.5, 11.5)


def forecast(*, members=1, east=0.0, floor=None, hours=48):
    """A sea on the equator that is least sure around `HOT_SPOT`. `floor` is negative on land."""
    lat, lon = np.meshgrid(LAT, LON, indexing="ij")
    bump = np.exp(-((lat - HOT_SPOT[0]) ** 2 + (lon - HOT_SPOT[1]) ** 2) / (2 * 0.2**2))
    swing = (
        np.array([-1.0, 0, 1]) if members == 1 else np.linspace(-1, 1, members)[:, None] * [1, 1, 1]
    )
    values = 20 - DEPTHS[:, None, None] / 50 + swing.reshape(-1, 3, 1, 1, 1) * bump
    floor = np.full(lat.shape, 1000.0) if floor is None else floor
    values = np.where(DEPTHS[:, None, None] <= floor, values, np.nan).astype("f4")
    dims = ("member", "time", "depth", "lat", "lon")
    data = xr.Dataset(
        {
            "thetao": (dims, values, {"standard_name": "sea_water_temperature", "units": "degC"}),
            "h": (dims[3:], floor.clip(0), {"standard_name": "sea_floor_depth", "units": "m"}),
        },
        {
            "time": ("time", np.linspace(0, hours, 3), {"units": "hours since 2024-01-01"}),
            "depth": ("depth", DEPTHS, {"units": "m", "positive": "down"}),
            "lat": ("lat", LAT, {"units": "degrees_north"}),
            "lon": ("lon", LON, {"units": "degrees_east"}),
        },
    )
    for name, word, speed in (("uo", "east", east), ("vo", "north", 0.0)) * (east is not None):
        about = {"standard_name": f"{word}ward_sea_water_velocity", "units": "m/s"}
        data[name] = (dims[1:], 0 * values[0] + np.float32(speed + 1e-4), about)
    return data if members > 1 else data.isel(member=0)


def saved(data, path):
    data.to_netcdf(path)
    return path


def tracks_in(folder):
    """Each platform's rows of plan.csv, as (rows, 4) seconds, latitude, longitude and depth."""
    tracks = {}
    with (folder / "plan.csv").open() as table:
        for row in csv.DictReader(table):
            numbers = [float(row[name]) for name in ("lat", "lon", "depth")]
            second = datetime.fromisoformat(row["time"]).timestamp()
            tracks.setdefault(row["platform"], []).append([second, *numbers])
    return [np.array(rows) for rows in tracks.values()]


def along(track, pieces=100):
    """(legs, pieces + 1, 4) points on the straight legs."""
    return (
        track[:-1, None] + np.linspace(0, 1, pieces + 1)[:, None] * np.diff(track, axis=0)[:, None]
    )


def floor_under(points, floor):
    return RegularGridInterpolator((LAT, LON), floor, "nearest")(points[..., 1:3])


def water_speeds(track, east=0.0):
    seconds, north, eastward, down = np.diff(track, axis=0).T
    return (
        np.linalg.norm([DEGREE * north, DEGREE * eastward - east * seconds, down], axis=0) / seconds
    )

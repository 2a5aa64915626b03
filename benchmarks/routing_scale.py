"""Time and memory of the whole `toolkit route` command, as grids and files grow.

    python benchmarks/routing_scale.py [FOLDER]      # needs 3 GB of free disk there

The same sea of eddies and islands is written ever finer and crossed from corner to corner. The
last file is large, and is crossed only for a few miles.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import netCDF4
import numpy as np

ACROSS = "--start 40.2,0.2 --goal 43.8,3.8"
SHORT = "--start 40.2,0.2 --goal 40.3,0.3"


def write_sea(path, side, times):
    axis = np.linspace(0, 4, side)
    x, y = axis[None, :], axis[:, None]
    land = np.sin(5 * x) * np.sin(4 * y) + 0.2 * np.sin(23 * x + 17 * y) > 0.85
    with netCDF4.Dataset(path, "w") as file:
        for name, values, units in (
            ("time", np.linspace(0, 120, times), "hours since 2024-01-01"),
            ("lat", 40 + axis, "degrees_north"),
            ("lon", axis, "degrees_east"),
        ):
            file.createDimension(name, len(values))
            variable = file.createVariable(name, "f8", name)
            variable[:], variable.units = values, units
        for name, flow in (
            ("uo", np.sin(3 * x) * np.cos(3 * y)),
            ("vo", -np.cos(3 * x) * np.sin(3 * y)),
        ):
            variable = file.createVariable(name, "f4", ("time", "lat", "lon"))
            variable.units, frame = "m/s", np.where(land, np.nan, flow).astype("f4")
            for step in range(times):
                variable[step] = frame * float(0.5 + 0.3 * np.cos(6 * step / times))


def measure(path, passage):
    words = [sys.executable, "-m", "toolkit", "route", path, *passage.split(), "--speed", "2"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
        printed = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    (duration,) = (line for line in printed.splitlines() if line.startswith("duration"))
    return f"{usage.ru_utime + usage.ru_stime:5.1f} s, {usage.ru_maxrss / 1024:5.0f} MB; {duration}"


def main(folder=None):
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        path = Path(scratch, "sea.nc")
        for side, times, passage in (
            (100, 11, ACROSS),
            (316, 11, ACROSS),
            (1000, 11, ACROSS),
            (1000, 361, SHORT),
        ):
            write_sea(path, side, times)
            size = f"{side**2:>9,} nodes, {path.stat().st_size / 1e6:6.0f} MB"
            print(f"{size}: {measure(path, passage)}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Time and memory of reading a short passage from forecasts of growing size.

    python benchmarks/reading.py [SCRATCH_FOLDER]

Each forecast is written in full (3.4 GB at the most), read in a new process, and deleted.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import netCDF4
import numpy as np

CASES = {
    "regional, 1/12°": {"shape": (240, 360), "times": 48},
    "global, 1/12°": {"shape": (2041, 4320), "times": 48},
    "global, 1/12°, compressed": {"shape": (2041, 4320), "times": 48, "compressed": True},
    "curvilinear": {"shape": (2000, 2000), "times": 96, "turned": True},
    "folder of 240 files": {"shape": (240, 360), "times": 240, "files": 240},
}


def write(folder, shape, times, files=1, compressed=False, turned=False):
    """Eddies on a grid that is centred on 0°N 180°E."""
    y, x = np.meshgrid(*((np.arange(n) - n / 2) / 12 for n in shape), indexing="ij")
    flow = (0.5 * np.sin(x) * np.cos(y)).astype("f4").round(3)
    for number, hours in enumerate(np.split(np.arange(times), files)):
        with netCDF4.Dataset(folder / f"{number}.nc", "w") as file:
            for name, size in zip(("time", "y", "x"), (len(hours), *shape), strict=True):
                file.createDimension(name, size)
            file.createVariable("time", "f8", "time")[:] = hours
            file["time"].units = "hours since 2024-01-01"
            if turned:
                file.createVariable("lon", "f4", ("y", "x"))[:] = 180 + 0.2 * x - 0.1 * y
                file.createVariable("lat", "f4", ("y", "x"))[:] = 0.1 * x + 0.2 * y
            else:
                file.createVariable("lon", "f4", "x")[:] = 180 + x[0]
                file.createVariable("lat", "f4", "y")[:] = y[:, 0]
            storage = {"zlib": True, "complevel": 1, "chunksizes": (1, 512, 512)}
            for name, axis in (("u", "x"), ("v", "y")):
                variable = file.createVariable(
                    name, "f4", ("time", "y", "x"), **(storage if compressed else {})
                )
                variable.setncatts({"standard_name": f"sea_water_{axis}_velocity", "units": "m/s"})
                for step in range(len(hours)):
                    variable[step] = flow


def read(folder):
    """Open the folder and read 150 km of passage with 100 km of margin, at all times."""
    began = time.perf_counter()
    from toolkit.ocean.forecast.reader import open_forecast
    from toolkit.settings.notation import LatLon

    imported, base = time.perf_counter(), peak_megabytes()
    with open_forecast([folder]) as forecast:
        field = forecast.read(around=[LatLon(1, 179.5), LatLon(2, -179.6)], margin=100e3)
    return {
        "import s": round(imported - began, 2),
        "read s": round(time.perf_counter() - imported, 2),
        "region MB": round(field.current.nbytes / 1e6, 1),
        "peak MB": peak_megabytes(),
        "of which imports": base,
    }


def peak_megabytes():
    return round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)


def main(scratch=None):
    for name in CASES:
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            # Each step has its own process, because a child inherits its parent's peak memory.
            subprocess.run([sys.executable, __file__, "--write", folder, name], check=True)
            size = sum(file.stat().st_size for file in Path(folder).iterdir())
            print(f"{name}, {size / 1e9:.2f} GB:", end=" ", flush=True)
            subprocess.run([sys.executable, __file__, "--read", folder], check=True)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--write", folder, name]:
            write(Path(folder), **CASES[name])
        case ["--read", folder]:
            print(json.dumps(read(folder)))
        case arguments:
            main(*arguments)

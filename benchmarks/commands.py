"""Every command and its Python function, on a small input and on one ten times as large.

    python benchmarks/commands.py [COMMAND ...]

A command is timed whole, from the start of its process. The function is timed in this process,
which has run the small job once before, so imports and caches are warm for both.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from functools import cache
from pathlib import Path

import numpy as np
from routing_scale import write_sea

from toolkit import api

OUT = "out"


@cache
def ocean(members):
    api.ocean(f"ocean-{members}.nc", members=members, seed=7)
    return f"ocean-{members}.nc"


@cache
def sea(nodes):
    write_sea(f"sea-{nodes}.nc", round(nodes**0.5), 25)
    return f"sea-{nodes}.nc"


@cache
def trained(steps):
    return api.recipe("apf_dqn", {"flow": "co_rotating", "steps": steps}, out=f"run-{steps}").folder


def copies(run, count, folder):
    shutil.rmtree(folder, ignore_errors=True)
    for seed in range(count):
        config = Path(shutil.copytree(run, Path(folder, str(seed))), "config.yaml")
        config.write_text(config.read_text().replace("seed: 0", f"seed: {seed}"))
    return Path(folder)


def measurements(rows):
    chance = np.random.default_rng(0)
    columns = chance.uniform((1, 16.2, 124.2, 0, 23), (5, 20.8, 128.8, 100, 25), (rows, 5))
    lines = ["2025-03-0{:.0f}T06:00Z,{:.4f},{:.4f},{:.1f},{:.2f}".format(*row) for row in columns]
    Path("ctd.csv").write_text("\n".join(["time,lat,lon,depth,temperature", *lines]))
    return "ctd.csv"


def comparison():
    Path("study.yaml").write_text("arms: [sac, ddpg]\nsettings: {task: navigation, steps: 6000}")
    return "study.yaml"


PASSAGE = {"start": "43.7,0.2", "goal": "40.3,3.7", "speed": 2, "out": f"{OUT}.gpx"}
JOBS = {
    "recipe": (
        "`apf_dqn` for {:,} steps",
        12_000,
        lambda n: ("apf_dqn", {"settings": {"flow": "co_rotating", "steps": n}, "out": OUT}),
    ),
    "resume": (
        "that run, for {:,} more",
        12_000,
        lambda n: (copies(trained(n), 1, "copy") / "0", {"steps": 2 * n}),
    ),
    "evaluate": ("{:,} episodes", 50, lambda n: (trained(12_000), {"episodes": n})),
    "study": ("two arms over {:,} seeds", 2, lambda n: (comparison(), {"seeds": n, "out": OUT})),
    "report": ("{:,} seeds", 20, lambda n: (copies(trained(12_000), n, "many"), {})),
    "ocean": ("{:,} members", 12, lambda n: (None, {"out": f"{OUT}.nc", "members": n})),
    "inspect": ("{:,} members", 12, lambda n: (ocean(n), {})),
    "route": ("{:,} nodes", 30_000, lambda n: (sea(n), PASSAGE)),
    "route --planner policy": (
        "{:,} nodes",
        30_000,
        lambda n: (sea(n), PASSAGE | {"planner": "policy"}),
    ),
    "survey": (
        "{:,} platforms",
        2,
        lambda n: (ocean(12), {"start": "19,127", "speed": 1, "platforms": n, "out": OUT}),
    ),
    "assimilate": (
        "{:,} rows",
        1000,
        lambda n: (ocean(12), {"observations": measurements(n), "out": f"{OUT}.nc"}),
    ),
}
"""What is done, the small size, and from a size the job's first argument and its options."""


def as_command(name, first, options):
    options = dict(options)
    flags = [f"--{key}={value}" for key, value in (options.pop("settings", {}) | options).items()]
    words = [sys.executable, "-m", "toolkit", name, *filter(None, [first]), *flags]
    subprocess.run(words, check=True, capture_output=True)


def as_function(name, first, options):
    getattr(api, name)(*filter(None, [first]), **options)


def seconds(way, label, size):
    shutil.rmtree(OUT, ignore_errors=True)
    job = JOBS[label][2](size)
    began = time.perf_counter()
    way(label.split()[0], *job)
    return time.perf_counter() - began


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("commands", nargs="*", default=list(JOBS))
    labels = parser.parse_args().commands
    os.environ["WANDB_MODE"] = "disabled"
    print("| | small input | command | ten times | Python | ten times |")
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        for label in labels:
            what, small, _ = JOBS[label]
            seconds(as_function, label, small)
            times = [
                f"{seconds(way, label, size):.2f}"
                for way in (as_command, as_function)
                for size in (small, 10 * small)
            ]
            print(f"| `{label}` | {what.format(small)} | {' | '.join(times)} |", flush=True)

"""The planner beside halem and hj_reachability, from loaded arrays to a route.

    python -m venv peers && peers/bin/pip install halem hj_reachability "numpy<2.4"
    TOOLKIT_SAMPLES=FOLDER python benchmarks/routing.py peers/bin/python [CASE ...]

All get the same region, with no clearance. Times are CPU seconds, warm; a first call, with its
compilation, is shown apart. Each peer's track is also replayed under our rules, ignoring land.
"""

import json
import math
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from toolkit.navigation.routing.passage import load_passage
from toolkit.navigation.routing.planner import plan
from toolkit.navigation.routing.simplify import simplify
from toolkit.navigation.routing.voyage import Voyage
from toolkit.navigation.routing.waters import Waters
from toolkit.settings.notation import LatLon, parse_time

SETTINGS = {
    ("halem", 1): math.inf,
    ("halem", 2): 5_000,
    ("hj_reachability", "low", 1): math.inf,
    ("hj_reachability", "medium", 1): math.inf,
    ("hj_reachability", "very_high", 1): math.inf,
    ("hj_reachability", "very_high", 2): 20_000,
    ("hj_reachability", "very_high", 3): 5_000,
    ("hj_reachability", "very_high", 6): 1_000,
    ("hj_reachability", "very_high", 12): 1_000,
}
"""halem's layers of neighbours; the level set's accuracy and grid refinement. Each is run on grids
of up to so many nodes, past which it takes minutes."""


def plan_ours(field, ends, speed, depart):
    """Everything from the arrays to rounded, replayed waypoints."""
    waters = Waters(replace(field))
    found = plan(Voyage.between(waters, waters.marks(ends), speed, depart))
    return found.voyage, simplify(found.voyage, found.path)


def replayed(voyage, track):
    """A peer's track as it would really be sailed."""
    if len(track) < 2:
        return "no route"
    marks = voyage.waters.marks(track)
    anywhere = replace(voyage, shore=voyage.shore.emptied())
    path = anywhere.with_sea(stride=0.1, reserve=0.0, end=math.inf).timed(marks, None)
    aground = voyage.becalmed().timed(marks, None).duration == math.inf
    hours = "cannot be held" if path.duration == math.inf else f"{path.duration / 3600:.2f} h"
    return hours + ", touches land" * aground


def compare(samples, case, python):
    asked = case["passage"]
    stops = LatLon(*asked["start"]), LatLon(*asked["goal"])
    passage = load_passage(
        [samples / case["file"]], *stops, asked["speed"], parse_time(asked["depart"])
    )
    field, ends = passage.field, passage.track.positions[[0, -1]]
    took = []
    for _ in range(5):
        began = time.process_time()
        voyage, path = plan_ours(field, ends, asked["speed"], passage.depart)
        took.append(time.process_time() - began)
    ours = float(np.median(took))
    print(f"\n{case['file']}, {field.land.size:,} nodes")
    print(f"  {'toolkit':<30}{ours:8.3f} s {'':26} {path.duration / 3600:6.2f} h")
    with tempfile.TemporaryDirectory() as folder:
        arrays = Path(folder, "case.npz")
        np.savez(
            arrays,
            lon=field.grid.x[0],
            lat=field.grid.y[:, 0],
            land=field.land,
            seconds=field.seconds - passage.depart,
            current=field.surface_current,
            start=ends[0],
            goal=ends[1],
            speed=asked["speed"],
            horizon=1.25 * path.duration,  # A favour: the level set is told when to stop.
        )
        for setting in (each for each, most in SETTINGS.items() if field.land.size <= most):
            words = list(map(str, setting))
            command = [python, Path(__file__).with_name("routing_peers.py"), arrays, *words]
            peer = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
            best = min(peer["took"])
            print(
                f"  {' '.join(words):<30}{best:8.3f} s {best / ours:7.1f}x,",
                f"first {peer['took'][0]:6.1f} s; claims {peer['duration'] / 3600:6.2f} h;",
                f"replay: {replayed(voyage, peer['track'])}",
                flush=True,
            )


def main(python, *names):
    samples = Path(os.environ["TOOLKIT_SAMPLES"])
    for case in json.loads((samples / "cases.json").read_text()):
        if "hours" in case.get("passage", {}) and any(n in case["file"] for n in names or [""]):
            compare(samples, case, python)


if __name__ == "__main__":
    main(*sys.argv[1:])

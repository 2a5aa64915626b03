"""The policy for any sea, on the test seeds and on real forecasts.

python benchmarks/anysea.py seas       1,000 seas at a forecast error of 25%
python benchmarks/anysea.py errors     five helms at errors of 0 to 50%
python benchmarks/anysea.py samples    the passages in $TOOLKIT_SAMPLES/cases.json
"""

import argparse
import json
import os
import time
from collections import defaultdict
from functools import partial
from itertools import islice
from pathlib import Path

from anysea_rivals import Autopilot, Replanner

from toolkit.api import NoRoute, route
from toolkit.navigation.anysea.apf import PotentialHelm
from toolkit.navigation.anysea.chart import Chart
from toolkit.navigation.anysea.policy import learned, read_layers
from toolkit.navigation.anysea.sailing import descent
from toolkit.navigation.anysea.seas import TEST_SEEDS
from toolkit.navigation.anysea.trials import score, trials
from toolkit.settings.route import RouteConfig

CLEARANCE = 0.1
"""Cells that planned routes keep off land: the default of `route`, and the filter's margin."""


def helms(policy):
    layers = read_layers(policy)
    return {
        "policy": lambda _, chart: learned(layers, chart),
        "descent": lambda _, chart: descent(chart),
        "autopilot": Autopilot,
        "replanning": Replanner,
        "E-APF": PotentialHelm,
    }


def compare(makers, errors, seas):
    """Print each helm's figures. The time of a decision leaves out what was planned beforehand."""
    trips, spent, optima = defaultdict(list), defaultdict(float), []
    for trial in islice(trials(TEST_SEEDS), seas):
        optima.append(trial.optimum)
        for error in errors:
            chart, planned = Chart.of(trial.sea.voyage(error)), trial.sea.voyage(error, CLEARANCE)
            for name, make in makers.items():
                helm, began = make(planned, chart), time.process_time()
                trips[error, name].append(trial.sailed(chart, helm))
                spent[error, name] += time.process_time() - began
    print(f"{seas} solvable seas among the first {trial.seed - TEST_SEEDS + 1} seeds")
    print("error  helm        arrive aground  median     90%  ms a decision")
    for (error, name), sailed in trips.items():
        figures = "".join(f"{x:8.1%}" for x in score(sailed, optima).values())
        each = 1000 * spent[error, name] / sum(len(trip.marks) - 1 for trip in sailed)
        print(f"{error:5.0%}  {name:<10}{figures}{each:15.2f}")


def samples(policy):
    """Print hours at the optimum, and the excess of each helm's own track and of its route."""
    folder = Path(os.environ["TOOLKIT_SAMPLES"])
    for case in json.loads((folder / "cases.json").read_text()):
        if not case.get("passage"):
            continue
        asked = {key: value for key, value in case["passage"].items() if key != "hours"}
        plan = partial(route, folder / case["file"], **asked)
        best = plan(config=RouteConfig(clearance=0, sturdy_cost=0)).seconds
        line = f"{case['file']:<40}{best / 3600:7.2f} h"
        for planner, run in (("policy", policy), ("apf", None)):
            try:
                found = plan(planner=planner, policy=run)
                own, simplified = found.steered_seconds / best - 1, found.seconds / best - 1
                line += f"  {planner} {own:+6.1%} steered, {simplified:+6.1%} as a route"
            except NoRoute as refusal:
                line += f"  {refusal}"
        print(line, flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["seas", "errors", "samples"])
    parser.add_argument("--policy", help="a run to score in place of the shipped weights")
    args = parser.parse_args()
    every = helms(args.policy)
    if args.part == "seas":
        compare({name: every[name] for name in ("policy", "descent")}, [0.25], 1000)
    elif args.part == "errors":
        compare(every, [0.0, 0.1, 0.25, 0.5], 300)
    else:
        samples(args.policy)

"""Survey planners beside the baselines, by the twin experiment on the built-in oceans.

    python benchmarks/surveys.py planners [--split test] [--oceans N] [--platforms 1 2 5]
                                          [--loop 2] [--policy RUN ...]
    python benchmarks/surveys.py gradient [--oceans N] [--platforms 1 2 5]
    python benchmarks/surveys.py files

`planners` scores the optimiser and the shipped policy, and a fleet that need not travel. For the
fleets under `--loop` it also replans halfway. `gradient` scores a planner that is greedy for the
paper's reward. `files` times the commands on the forecasts in the folder TOOLKIT_SAMPLES.
Validation oceans are the default, so that the test oceans stay unseen.
"""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

from toolkit.api.survey_parts.policies import load_actor
from toolkit.ocean.ensemble.oceans import OceanSeed, twin_ocean
from toolkit.ocean.forecast.reader import open_forecast
from toolkit.sampling.charts import built_in_charts, uncertainty_on
from toolkit.sampling.environment import SamplingEnv
from toolkit.sampling.lookout import FEATURES
from toolkit.sampling.task import SamplingTask
from toolkit.sampling.twin import Sites, TwinExperiment, temperature_at
from toolkit.sampling.uncertainty import gains, measure
from toolkit.settings.notation import parse_time
from toolkit.settings.sampling import RewardConfig, SamplingConfig

CHOICES = torch.tensor([[t, d, 1] for t in (-0.8, -0.3, 0, 0.3, 0.8) for d in (-0.7, 0.3, 0.6)])


def greedy(env):
    def policy(state):
        copies = {key: value.repeat_interleave(len(CHOICES), 0) for key, value in state.items()}
        chosen = torch.tensor([0.0, 0.0, 1.0]).repeat(len(state["sea"]), env.platforms, 1)
        for platform in range(env.platforms):
            tried = chosen[:, None].repeat(1, len(CHOICES), 1, 1)
            tried[:, :, platform] = CHOICES
            action = tried.view(-1, 3 * env.platforms)
            after, now, _ = env.advance(copies, action)
            onward = (tried * torch.tensor([0, 1, 1])).view_as(action)
            _, then, _ = env.advance(after | {"steps": copies["steps"] + 1}, onward)
            chosen[:, platform] = CHOICES[(now + then).view(-1, len(CHOICES)).argmax(1)]
        return chosen.flatten(1)

    return policy


def trained(run):
    actor, _ = load_actor(run)
    return lambda state: actor(state["observation"].view(-1, FEATURES)).view(len(state["sea"]), -1)


def placed_freely(config, split, oceans, fleets):
    """RMSE when each measurement, at its usual time, goes wherever it gains most."""
    charts, errors = built_in_charts(config, split, oceans), {fleet: [] for fleet in fleets}
    nodes = np.stack([charts.grid.x, charts.grid.y], -1)[::2, ::2].reshape(-1, 2)
    for seed in (OceanSeed(split, number) for number in range(oceans)):
        twin = twin_ocean(config.ocean, seed)
        experiment = TwinExperiment(*twin, config.filter, charts.seconds[-1])
        tables = uncertainty_on(charts, twin.ensemble, config, config.optimiser.modes)
        views = tables.views[0, :, :, ::2, ::2].float().flatten(1, 3)[:, None, :, None]
        for fleet in fleets:
            steps = np.arange(1, config.steps + 1).repeat(fleet)
            covariance, best = tables.covariance(torch.tensor([0])), np.zeros_like(steps)
            for turn in reversed(range(len(steps))):  # The last measurements are worth most.
                options = views[tables.frames[steps[turn]]]
                best[turn] = gains(covariance, options).argmax()
                covariance, _ = measure(covariance, options[:, best[turn]])
            level, node = np.divmod(best, len(nodes))
            sites = Sites(nodes[node], tables.depths.double().numpy()[level], charts.seconds[steps])
            noise = seed.chance("measurements").standard_normal(len(steps))
            errors[fleet].append(experiment.rmse(sites, noise))
    return {fleet: np.array(values) for fleet, values in errors.items()}


def report(platforms, result, more):
    """Each RMSE, with its paired change from random and from the optimiser, or the lawnmower."""
    errors = {name: result.per_ocean[f"rmse_{name}"] for name in ("prior", *result.baselines)}
    against = "optimiser" if "optimiser" in errors else "lawnmower"
    print(f"{platforms} platforms: RMSE, change from random, change from the {against}")
    for name, values in (errors | more).items():
        line = f"  {name:<16}{values.mean():.4f} °C"
        for other in errors["random"], errors[against]:
            change = 100 * (values - other) / other.mean()
            margin = 1.96 * change.std(ddof=1) / np.sqrt(len(change))
            line += f" {change.mean():+7.1f} ± {margin:.1f}%"
        print(line, flush=True)


def planners(args):
    reward = RewardConfig(kind="variance")
    runs = {"shipped policy": None} | {Path(run).name: run for run in args.policy}
    for platforms in args.platforms:
        yardstick = "loop" if platforms in args.loop else "optimiser"
        config = SamplingConfig(reward=reward, yardstick=yardstick)
        policies = [trained(run) for run in runs.values()]
        results = SamplingTask(config, platforms).evaluate_all(policies, args.oceans, args.split)
        errors = {name: each.per_ocean["rmse"] for name, each in zip(runs, results, strict=True)}
        report(platforms, results[0], errors)
    for fleet, errors in placed_freely(config, args.split, args.oceans, args.platforms).items():
        print(f"{fleet} platforms that need not travel: {errors.mean():.4f} °C")


def gradient(args):
    config = SamplingConfig(reward=RewardConfig(kind="gradient"))
    for platforms in args.platforms:
        env = SamplingEnv(built_in_charts(config, args.split, args.oceans), config, platforms)
        result = SamplingTask(config, platforms).evaluate(greedy(env), args.oceans, args.split)
        report(platforms, result, {"greedy": result.per_ocean["rmse"]})


def timed(label, *words):
    began = time.perf_counter()
    command = [sys.executable, "-m", "toolkit", *map(str, words)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    print(f"{label:<48}{time.perf_counter() - began:5.1f} s", flush=True)


def files(_):
    samples = Path(os.environ["TOOLKIT_SAMPLES"])
    oman = samples / "hycom_gulf_of_oman_temperature.nc"
    arctic = ["survey", samples / "roms_arctic20_polar_stereographic.nc", "--start", "72,15"]
    with tempfile.TemporaryDirectory() as scratch:
        plan, table, analysis = (Path(scratch, name) for name in ("plan", "ctd.csv", "new.nc"))
        usual = ["--start", "24.4,57.8", "--speed", 1.25, "--speed", 0.25, "--still-water"]
        fleet = ["--speed", 1.25, "--platforms", 5, "--recover", "71,18"]
        timed("Arctic, one glider", *arctic, "--speed", 0.25, "--out", plan)
        timed("Arctic, five AUVs with a recovery point", *arctic, *fleet, "--out", plan)
        timed("Gulf of Oman, an AUV and a glider", "survey", oman, *usual, "--out", plan)
        rows = measured(oman, plan / "plan.csv", table)
        words = ["assimilate", oman, "--observations", table, "--out", analysis]
        timed(f"assimilating {rows:,} rows along those tracks", *words)
        timed("planning again on the analysis", "survey", analysis, *usual, "--out", plan)


def measured(forecast, plan, table):
    """Write a profile, a little warmer than the forecast, for each waypoint; count the rows."""
    with open_forecast([forecast]) as opened, plan.open() as waypoints:
        field = opened.read(currents=False, levels="all")
        rows = [
            (at["time"], float(at["lat"]), float(at["lon"]), depth)
            for at in csv.DictReader(waypoints)
            for depth in np.arange(float(at["depth"]) + 1)
        ]
    times, lat, lon, depth = map(np.array, zip(*rows, strict=True))
    seconds = np.array([field.seconds_at(parse_time(each)) for each in times])
    values = temperature_at(field, Sites(np.stack([lon, lat], -1), depth, seconds))[0] + 0.3
    lines = [",".join(map(str, [*row, value])) for row, value in zip(rows, values, strict=True)]
    table.write_text("\n".join(["time,lat,lon,depth,temperature", *lines]))
    return len(rows)


def main():
    jobs = {job.__name__: job for job in (planners, gradient, files)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--split", choices=["validation", "test"], default="validation")
    parser.add_argument("--oceans", type=int, default=100)
    parser.add_argument("--platforms", type=int, nargs="+", default=[1, 2, 5])
    parser.add_argument("--loop", type=int, nargs="*", default=[])
    parser.add_argument("--policy", nargs="*", default=[])
    args = parser.parse_args()
    jobs[args.job](args)


if __name__ == "__main__":
    main()

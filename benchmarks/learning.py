"""Do the recipes' defaults learn? Each check is one `toolkit recipe` command, timed whole.

    python benchmarks/learning.py [NAME ...] [--seeds N]

The checks on forecasts need TOOLKIT_SAMPLES, the folder of sample files.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SAMPLES = Path(os.environ.get("TOOLKIT_SAMPLES", "samples"))


def arrives(within):
    return lambda e: e["success_rate"] == 1 and e["seconds"] <= within * e["optimal_seconds"]


def returns(least):
    return lambda evaluation: evaluation["return"] >= least


def passage(file, start, goal):
    return ["apf_dqn", "--forecast", SAMPLES / file, "--start", start, "--goal", goal, "--speed=2"]


CHECKS = {
    "reference": (["apf_dqn"], lambda e: e["success_rate"] == 1 and e["steps"] <= 56),
    "ionian": (
        passage("duacs_ionian_sea_jan2024.nc", "38.5625,19.8125", "37.1875,23.8125"),
        arrives(1.15),
    ),
    "iroise": (
        passage("mars2d_iroise_tides.nc", "48.55541,-5.2", "48.27224,-4.7"),
        arrives(float("inf")),
    ),
    "cartpole": (["dqn", "--task=gym:CartPole-v1"], returns(475)),
    **{
        f"pendulum-{name}": ([name, "--task=gym:Pendulum-v1"], returns(-200))
        for name in ("sac", "ddpg", "ensac", "eddpg")
    },
    **{
        f"navigation-{name}": ([name, "--task=navigation"], arrives(float("inf")))
        for name in ("sac", "ensac")
    },
    "survey": (["ensac"], lambda evaluation: evaluation["rmse"] < evaluation["rmse_random"]),
}
SHOWN = ("return", "success_rate", "steps", "seconds", "optimal_seconds", "rmse", "rmse_random")


def check(name, seed):
    words, passes = CHECKS[name]
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "toolkit", "recipe", *words, f"--seed={seed}"]
        began, spent = time.perf_counter(), sum(os.times()[2:4])
        command += ["--wandb.mode=disabled", "--out", folder]
        subprocess.run(command, check=True, capture_output=True)
        wall, cpu = time.perf_counter() - began, sum(os.times()[2:4]) - spent
        evaluation = json.loads(Path(folder, "summary.json").read_text())["evaluation"]
    figures = ", ".join(f"{key} {evaluation[key]:.6g}" for key in SHOWN if evaluation.get(key))
    verdict = "met" if passes(evaluation) else "MISSED"
    print(
        f"{name}, seed {seed}: {verdict}; {figures}; {wall:.0f} s, {cpu:.0f} s of CPU", flush=True
    )
    return verdict == "met"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", default=list(CHECKS), help=", ".join(CHECKS))
    parser.add_argument("--seeds", type=int, default=1)
    args = parser.parse_args()
    results = [check(name, seed) for name in args.names for seed in range(args.seeds)]
    raise SystemExit(not all(results))

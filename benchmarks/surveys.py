"""Whether the gradient reward is worth earning: a greedy planner beside the baselines.

    python benchmarks/surveys.py [--oceans N] [--platforms 1 2 5]

It uses validation oceans, so that the test oceans stay unseen. At each step every platform in
turn takes the action, of fifteen, that pays most over the next two steps.
"""

import argparse
import time

import numpy as np
import torch

from toolkit.sampling.baselines import BASELINES
from toolkit.sampling.charts import built_in_charts
from toolkit.sampling.environment import SamplingEnv
from toolkit.sampling.task import SamplingTask
from toolkit.settings.sampling import SamplingConfig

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


def step_milliseconds(env, rows=32):
    action = torch.zeros(rows, 3 * env.platforms)
    began = time.process_time()
    for _ in range(10):
        env.play(lambda _: action, torch.arange(rows), ["return"])
    return 100 * (time.process_time() - began) / env.max_steps


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--oceans", type=int, default=100)
    parser.add_argument("--platforms", type=int, nargs="+", default=[1, 2, 5])
    args = parser.parse_args()
    config = SamplingConfig()
    for platforms in args.platforms:
        env = SamplingEnv(built_in_charts(config, "validation", args.oceans), config, platforms)
        result = SamplingTask(config, platforms).evaluate(greedy(env), args.oceans, "validation")
        scores, random = result.per_ocean, result.per_ocean["rmse_random"]
        print(f"{platforms} platforms, {step_milliseconds(env):.2f} ms a step of 32 fleets")
        for key in ("rmse_prior", *(f"rmse_{name}" for name in BASELINES), "rmse"):
            change = 100 * (scores[key] - random) / random.mean()
            margin = 1.96 * change.std(ddof=1) / np.sqrt(len(change))
            name = key.removeprefix("rmse").strip("_") or "greedy"
            print(f"  {name:<14}{scores[key].mean():.4f} °C {change.mean():+6.1f} ± {margin:.1f}%")


if __name__ == "__main__":
    main()

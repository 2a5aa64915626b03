"""Training speed beside Stable-Baselines3 and SBX, through the command that users call.

    pip install -e ".[peers]"
    python benchmarks/training.py [throughput] [score] [members] [environments] [memory]

Every run is a process of its own, pinned to one core, and the contestants take turns. All have
eight environments, one update per transition, two hidden layers, and a batch as large as a layer.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

PEERS_SCRIPT = Path(__file__).with_name("training_peers.py")
TASKS = {"sac": "Pendulum-v1", "ddpg": "Pendulum-v1", "dqn": "CartPole-v1"}
COMMON = {"envs": 8, "learning_rate": 1e-3, "discount": 0.98, "target_rate": 0.01, "warmup": 256}
CONTESTANTS = {
    "ours": {"library": "toolkit", "block": 64},
    "SBX, 64 a block": {"library": "sbx", "block": 64},
    "SBX, 8 a block": {"library": "sbx", "block": 8},
    "SB3": {"library": "stable_baselines3", "block": 64},
}
"""A block is the updates between rounds of collecting. The peers' usual `train_freq=1` makes 8."""
GOOD_PENDULUM = -200


def our_settings(job):
    settings = {
        "task": f"gym:{job['task']}",
        **{name: job[name] for name in ("steps", "envs", "seed", "validations")},
        **{f"agent.{name}": job[name] for name in ("learning_rate", "discount", "target_rate")},
        "agent.hidden": [job["width"]] * 2,
        "agent.batch_size": job["width"],
        "agent.updates_per_step": 1,
        "agent.updates_per_block": job["block"],
        "agent.warmup_steps": job["warmup"],
        "threads": 1,
    }
    if job["algorithm"] == "dqn":  # The peers' DQN is the plain one.
        settings |= {"agent.dueling": False, "agent.double": False, "agent.clip_norm": None}
    return settings | job.get("extra", {})


def watch(job, args, enough):
    """Run a job until `enough(records)`. Each record gets "at", the seconds since the launch."""
    job = COMMON | {"task": TASKS[job["algorithm"]], "seed": 0, "validations": 1} | job
    with tempfile.TemporaryDirectory() as folder:
        if job["library"] == "toolkit":
            flags = [f"--{name}={value}" for name, value in our_settings(job).items()]
            words = [sys.executable, "-m", "toolkit", "recipe", job["algorithm"], *flags]
            words += ["--out", folder]
        else:
            words = [args.peers_python, PEERS_SCRIPT, json.dumps(job), folder]
        variables = os.environ | {"WANDB_MODE": "disabled", "OMP_NUM_THREADS": "1"}
        variables |= job.get("variables", {})
        metrics, records, read = Path(folder, "metrics.jsonl"), [], 0
        began = time.perf_counter()
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        with psutil.Popen(words, env=variables, **quiet) as process:
            process.cpu_affinity([args.core])
            while not enough(records):
                if process.poll() is not None:
                    raise SystemExit(f"{job} ended early:\n{process.stderr.read().decode()}")
                time.sleep(0.01)
                if metrics.exists() and (size := metrics.stat().st_size) > read:
                    now = sum(process.cpu_times()[:4]) if args.cpu else time.perf_counter() - began
                    lines, read = metrics.read_text().split("\n")[len(records) : -1], size
                    records += [json.loads(line) | {"at": now} for line in lines]
            process.kill()
    return records


def steady(records):
    """The records from the second one with updates on; the first has paid for any compiling."""
    return [record for record in records if record.get("updates")][1:]


def pace(job, args):
    """Updates a second, and seconds until the first update has been made."""

    def enough(records):
        later = steady(records)
        return len(later) > 2 and later[-1]["at"] - later[0]["at"] > args.seconds

    # A record falls every 200th of our runs, so they are not made longer than they need be.
    records = watch({"steps": 200_000 if job["width"] == 64 else 20_000} | job, args, enough)
    first, *_, last = steady(records)
    rate = (last["updates"] - first["updates"]) / (last["at"] - first["at"])
    return rate, first["at"] - first["updates"] / rate


def throughput(args):
    print("| | " + " | ".join(CONTESTANTS) + " | × faster SBX | × SB3 |")
    for width in (64, 256):
        for algorithm in TASKS:
            job = {"algorithm": algorithm, "width": width}
            rounds = [
                [pace(job | contestant, args) for contestant in CONTESTANTS.values()]
                for _ in range(args.repeats)
            ]
            rates = [statistics.median(r for r, _ in runs) for runs in zip(*rounds, strict=True)]
            waits = [min(wait for _, wait in runs) for runs in zip(*rounds, strict=True)]
            cells = [f"{rate:,.0f} ({wait:.0f} s)" for rate, wait in zip(rates, waits, strict=True)]
            ratios = f"{rates[0] / max(rates[1:3]):.2f} | {rates[0] / rates[3]:.1f}"
            print(f"| {algorithm} {width} | {' | '.join(cells)} | {ratios} |", flush=True)
    job = {"algorithm": "sac", "width": 64} | CONTESTANTS["ours"]
    with tempfile.TemporaryDirectory() as empty:
        _, cold = pace(job | {"variables": {"TORCHINDUCTOR_CACHE_DIR": empty}}, args)
    rate, plain = pace(job | {"extra": {"driver": "standard"}}, args)
    print(f"sac 64: {cold:.0f} s with nothing cached; uncompiled {rate:,.0f} ({plain:.0f} s)")


def score(args):
    def reached(records):
        return [row for row in records if row.get("validation/return", -1e9) >= GOOD_PENDULUM]

    for algorithm in ("sac", "ddpg"):
        job = {"algorithm": algorithm, "width": 64, "steps": 40_000, "validations": 40}
        times = {name: [] for name in CONTESTANTS if name != "SBX, 8 a block"}
        for seed in range(args.repeats):
            for name, runs in times.items():
                runs.append(
                    reached(watch(job | CONTESTANTS[name] | {"seed": seed}, args, reached))[0]
                )
        for name, runs in times.items():
            seconds, steps = (
                statistics.median(row[k] for row in runs) for k in ("at", "env_steps")
            )
            print(f"{algorithm}, {name}: {GOOD_PENDULUM} after {seconds:.1f} s, {steps:,.0f} steps")


def members(args):
    """Twelve seeds as members of one module, against single uncompiled runs."""
    from lightning.pytorch import Callback

    from toolkit.api.training import configure, train
    from toolkit.runs.folder import RunFolder

    clock = time.process_time if args.cpu else time.perf_counter

    class Marks(Callback, list):
        def on_train_batch_end(self, trainer, *_):
            self.append({"at": clock(), "updates": trainer.datamodule.updates})

    def seed_updates_a_second(algorithm, seeds, driver):
        job = COMMON | CONTESTANTS["ours"] | {"algorithm": algorithm, "task": TASKS[algorithm]}
        job |= {"width": 64, "steps": 3000, "validations": 1}
        extra = {"extra": {"driver": driver, "episodes": 1, "wandb.mode": "disabled"}}
        runs = [configure(algorithm, our_settings(job | extra | {"seed": n})) for n in range(seeds)]
        with tempfile.TemporaryDirectory() as root:
            folders, marks = [RunFolder(Path(root, str(n))) for n in range(seeds)], Marks()
            train(runs[0][0], [run[1] for run in runs], folders, resume=False, callbacks=[marks])
        first, *_, last, _ = steady(marks)
        return seeds * (last["updates"] - first["updates"]) / (last["at"] - first["at"])

    for algorithm in TASKS:
        alone = seed_updates_a_second(algorithm, 1, "standard")
        stacked = seed_updates_a_second(algorithm, 12, "compiled")
        print(f"{algorithm}: {stacked:,.0f} stacked, {alone:,.0f} in turn: {stacked / alone:.1f}×")


def environments(args):
    """Transitions a second through TorchRL's `step_and_maybe_reset`, with random actions."""
    import torch

    from toolkit.api.training import configure

    torch.set_num_threads(1)
    clock = time.process_time if args.cpu else time.perf_counter
    for recipe, settings in (
        ("apf_dqn", {"navigation.current": "present"}),
        ("apf_dqn", {}),
        ("sac", {"sampling.reward.kind": "gradient"}),
        ("sac", {}),
    ):
        found, config = configure(recipe, settings)
        task, rates = found.make_task(config), []
        for envs in (1, 1024):
            env = task.make_env([0], envs, torch.device("cpu"))
            step, began, count = env.reset(), clock(), 0
            while clock() - began < args.seconds:
                _, step = env.step_and_maybe_reset(env.rand_action(step))
                count += envs
            rates.append(count / (clock() - began))
        one, many = rates
        print(f"{config.task} {settings}: {one:,.0f} alone, {many:,.0f} batched: {many / one:.0f}×")


def memory(args):
    """Resident memory at each tenth of a run ten times the usual length."""
    from lightning.pytorch import Callback

    from toolkit import api

    class Sizes(Callback, list):
        def on_train_batch_end(self, trainer, *_):
            if trainer.datamodule.due(10):
                self.append(round(psutil.Process().memory_info().rss / 2**20))

    with tempfile.TemporaryDirectory() as folder:
        settings = {"task": "gym:Pendulum-v1", "steps": 600_000, "wandb.mode": "disabled"}
        api.recipe("eddpg", settings, out=folder, callbacks=[sizes := Sizes()])
    print(f"eddpg on Pendulum, MiB: {list(sizes)}")


PARTS = {part.__name__: part for part in (throughput, score, members, environments, memory)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=3, help="of steady running in a timing")
    parser.add_argument("--core", type=int, default=0)
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a machine that is busy")
    parser.add_argument("--peers-python", default=sys.executable, help="if they live elsewhere")
    arguments = parser.parse_args()
    for part in arguments.parts:
        PARTS[part](arguments)

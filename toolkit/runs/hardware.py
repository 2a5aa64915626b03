"""Choices that follow from the settings and the machine, never from timings."""

import inspect
import os
import platform
from dataclasses import replace
from importlib.metadata import version
from itertools import pairwise
from typing import Any

import psutil
import torch
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch import Trainer
from lightning.pytorch.callbacks import Checkpoint
from lightning.pytorch.strategies import DDPStrategy

from toolkit import __version__
from toolkit.errors import BadInput
from toolkit.learning.compiling import can_compile
from toolkit.runs.config import suggestion
from toolkit.runs.jobs import cores
from toolkit.runs.ranks import is_distributed
from toolkit.settings.run import RunConfig

UPDATES_WORTH_COMPILING = 10_000
WORK_WORTH_THREADS = 3e7
WORK_WORTH_A_GPU = 3e7
"""Work is weights × rows × members: the multiplications in one pass through one network."""

_NOT_FOR_US = {
    "gradient_clip_val": "use --agent.clip_norm",
    "gradient_clip_algorithm": "use --agent.clip_norm",
    "accumulate_grad_batches": "use --agent.batch_size",
    "max_epochs": "use --steps",
    "min_epochs": "use --steps",
    "min_steps": "use --steps",
    "overfit_batches": "use --agent.replay_size",
    "callbacks": "pass callbacks to `toolkit.api.recipe`",
    "plugins": "it keeps its own",
}


def learners(config: RunConfig) -> int:
    """Members for each seed."""
    return len(config.evolution.discounts) if config.evolution else 1


def weight_count(config: RunConfig, features: int) -> int:
    """About how many weights one network has."""
    return sum(a * b for a, b in pairwise([features, *config.agent.hidden]))


def work(config: RunConfig, features: int, seeds: int) -> int:
    """Multiplications in one pass of a batch through one network of every member."""
    return weight_count(config, features) * config.agent.batch_size * learners(config) * seeds


def make_trainer(config: RunConfig, load: int, **ours: Any) -> Trainer:
    """A Trainer from the run's `trainer` settings, for a `work` of `load`."""
    allowed = inspect.signature(Trainer).parameters
    for name in config.trainer:
        if name in _NOT_FOR_US:
            raise BadInput(f"trainer.{name} does not apply to this loop: {_NOT_FOR_US[name]}")
        if name not in allowed:
            near = suggestion(f"trainer.{name}", (f"trainer.{other}" for other in allowed))
            raise BadInput(f"unknown setting trainer.{name}{near}")
    several = is_distributed(config)
    on_gpu = torch.cuda.is_available() and (several or load >= WORK_WORTH_A_GPU)
    arguments: dict[str, Any] = {
        "accelerator": "cuda" if on_gpu else "cpu",
        "devices": 1,
        "max_epochs": 1,
        "enable_checkpointing": any(isinstance(each, Checkpoint) for each in ours["callbacks"]),
        "enable_model_summary": False,
        "enable_progress_bar": False,
        "use_distributed_sampler": False,
        "log_every_n_steps": 1,
    }
    arguments |= ours | config.trainer
    if arguments.get("strategy", "auto") not in ("auto", "ddp"):
        raise BadInput(f"trainer.strategy must be auto or ddp, got {arguments['strategy']}")
    if several:
        arguments["strategy"] = DDPStrategy(find_unused_parameters=True)
    try:
        return Trainer(**arguments)
    except (MisconfigurationException, ValueError, TypeError, RuntimeError) as error:
        raise BadInput(
            f"Lightning refuses the trainer settings: {str(error).splitlines()[0]}"
        ) from None


def settle(config: RunConfig, trainer: Trainer, load: int) -> RunConfig:
    """The config with its driver, threads and environments chosen for this trainer."""
    ranks, envs = trainer.world_size, config.envs
    if config.evolution:  # Every actor gets the same episodes, shared out among the ranks.
        share = config.evolution.actors * ranks
        envs = max(1, round(envs / share)) * share
    for name, total in (("envs", envs), ("agent.batch_size", config.agent.batch_size)):
        if total % ranks:
            raise BadInput(
                f"{name} is a total over {ranks} ranks, so {total} must divide by {ranks}"
            )

    driver, full_precision = config.driver, trainer.precision == "32-true"
    if driver == "compiled" and not full_precision:
        raise BadInput(f"the compiled driver runs in float32, not {trainer.precision}: drop one")
    if driver == "auto":
        worth = config.steps * config.agent.updates_per_step >= UPDATES_WORTH_COMPILING
        driver = "compiled" if worth and full_precision else "standard"
    if driver == "compiled" and not can_compile():
        driver = "standard"

    own_cores = max(1, cores() // trainer.num_devices)
    threads = config.threads or (min(own_cores, 4) if load >= WORK_WORTH_THREADS else 1)
    return replace(config, envs=envs, driver=driver, threads=threads)


def require_memory(config: RunConfig, features: int, row_bytes: int, seeds: int) -> None:
    """Refuse settings that cannot fit, naming the largest need.

    Args:
        features: Size of an observation.
        row_bytes: Size of one environment's state.
    """
    agent, members = config.agent, learners(config) * seeds
    transition = 4 * (2 * features + 16)
    block = max(agent.updates_per_block, config.envs * agent.updates_per_step) * agent.batch_size
    needs = {
        # A checkpoint holds the filled rows twice more while it is written.
        "agent.replay_size": seeds
        * transition
        * (agent.replay_size + 2 * min(agent.replay_size, config.steps)),
        "agent.hidden": 4 * 3 * 8 * members * weight_count(config, features),
        "agent.batch_size": members
        * (2 * block * transition + 4 * 12 * agent.batch_size * sum(agent.hidden)),
        "envs": 8 * seeds * config.envs * row_bytes,
    }
    total, memory = sum(needs.values()), psutil.virtual_memory().total
    if total > memory:
        raise BadInput(
            f"these settings need about {total / 2**30:,.0f} GiB, but the machine has "
            f"{memory / 2**30:.0f} GiB: lower {max(needs, key=needs.__getitem__)}"
        )


def circumstances(config: RunConfig, trainer: Trainer) -> dict[str, Any]:
    """All that must stay the same for a resumed run to match an undisturbed one to the bit."""
    return {
        "toolkit": __version__,
        **{name: version(name) for name in ("torch", "lightning", "torchrl", "numpy")},
        "python": platform.python_version(),
        "processor": f"{platform.machine()} {torch.backends.cpu.get_cpu_capability()}",
        "cores": os.cpu_count(),
        "device": trainer.strategy.root_device.type,
        "precision": trainer.precision,
        "ranks": trainer.world_size,
        "threads": config.threads,
        "driver": config.driver,
    }

"""A process's place among the ranks, known before Lightning is loaded."""

import os

from toolkit.settings.run import RunConfig

_RANK_VARIABLES = ("RANK", "SLURM_PROCID", "OMPI_COMM_WORLD_RANK", "LOCAL_RANK", "NODE_RANK")


def is_distributed(config: RunConfig) -> bool:
    """Whether the run asks for DDP."""
    trainer = config.trainer
    several = trainer.get("devices", 1) != 1 or trainer.get("num_nodes", 1) != 1
    return several or trainer.get("strategy") == "ddp"


def is_first_rank(config: RunConfig) -> bool:
    """Whether this process writes the run, by the variables that launchers set for the others."""
    return not is_distributed(config) or all(os.environ.get(v, "0") == "0" for v in _RANK_VARIABLES)

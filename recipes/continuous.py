"""The settings that SAC, DDPG and their evolutionary forms share, so that they compare fairly."""

from dataclasses import asdict, replace
from typing import Any

from toolkit.recipes import gym_settings
from toolkit.recipes.recipe import Recipe
from toolkit.settings.evolution import EvolutionConfig
from toolkit.settings.run import RunConfig
from toolkit.settings.sampling import PAPER_SAMPLING

DEFAULTS = RunConfig(task="sampling", steps=100_000, envs=40, validations=20)

AGENT: dict[str, Any] = {
    "hidden": (64, 64),
    "batch_size": 128,
    "updates_per_step": 0.125,
    "discount": 0.9,
    "target_rate": 0.01,
    "final_rate_share": 0.1,
    "clip_norm": 10.0,
    "replay_size": 100_000,
    "warmup_steps": 4000,
}

BY_TASK: dict[str, dict[str, Any]] = {
    "gym": gym_settings.CONTINUOUS,
    "navigation": {"steps": 150_000, "envs": 120, "agent.discount": 0.99},
}

PAPER = {
    "steps": 200_000,  # Its 10,000 episodes of 20 steps.
    "agent": {
        "batch_size": 64,
        "replay_size": 10_000,
        "discount": 0.9,
        "learning_rate": 1e-3,
        "final_rate_share": 1.0,
        "clip_norm": 10.0,
    },
    "sampling": asdict(PAPER_SAMPLING),
}

_PAPER_EVOLUTION = {
    "population": 7,
    "rollouts": 3,
    "ucb_coefficient": 0.9,
    "elite_share": 0.2,
    "crossover_chance": 0.01,
    "mutation_chance": 0.2,
    "back_transfer": False,
}


def evolving(plain: Recipe, summary: str) -> Recipe:
    """A recipe with a population added to its learner."""
    far_sighted = {"evolution.discounts": (0.9, 0.98, 0.99)}
    # A generation is an episode for each of ten actors, so it takes more steps to get as many.
    longer = {"steps": 60_000, "envs": 10, "agent.updates_per_step": 0.25}
    return replace(
        plain,
        summary=summary,
        defaults=replace(plain.defaults, evolution=EvolutionConfig()),
        by_task={
            "gym": {**plain.by_task["gym"], **far_sighted, **longer},
            "navigation": {**plain.by_task["navigation"], **far_sighted},
        },
        presets={"paper": {**plain.presets["paper"], "envs": 10, "evolution": _PAPER_EVOLUTION}},
    )

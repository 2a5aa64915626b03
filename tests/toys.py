"""Tiny tasks whose best policies are known, and a way to train on them without a run folder."""

import torch
from lightning.pytorch import Trainer
from torchrl.data import Bounded, Categorical

from toolkit.evolution.population import Population
from toolkit.learning.callbacks import Bookkeeper, Champion
from toolkit.learning.episodes import EpisodicEnv
from toolkit.learning.experience import Experience
from toolkit.recipes.tasks.returns import EpisodicTask


class Corridor(EpisodicEnv):
    """Five cells. Stepping right from the last pays 1; stepping left quits for 0.1."""

    def __init__(self, seeds=(0,), envs=1, device="cpu"):
        super().__init__(seeds=seeds, envs=envs, max_steps=10, device=device)
        self.declare(Categorical(2))

    def begin(self, draw):
        return self._at(draw % 5)

    def advance(self, state, action):
        through = (state["cell"] == 4) & (action == 1)
        reward = 1.0 * through + 0.1 * (action == 0)
        return self._at((state["cell"] + 1).clamp(max=4)), reward, through | (action == 0)

    def _at(self, cell):
        return {"cell": cell, "observation": torch.eye(5, device=cell.device)[cell]}


class Aim(EpisodicEnv):
    """Three shots at a target that is shown. Each costs its squared miss, so the best gets 0."""

    def __init__(self, seeds=(0,), envs=1, device="cpu"):
        super().__init__(seeds=seeds, envs=envs, max_steps=3, device=device)
        self.declare(Bounded(-1.0, 1.0, (1,)))

    def begin(self, draw):
        return {"observation": (draw % 11 / 10 * 1.4 - 0.7)[:, None]}

    def advance(self, state, action):
        miss = (action - state["observation"])[:, 0]
        return {"observation": -state["observation"]}, -miss.square(), state["steps"] >= 2


def fit(
    agent_class,
    config,
    env_class,
    *,
    steps,
    seeds=(0,),
    envs=8,
    driver="standard",
    evolution=None,
    callbacks=(),
    **trainer,
):
    """Train, and return the agent, its experience and its champion."""
    task = EpisodicTask(env_class)
    discounts = evolution.discounts if evolution else ()
    agent = agent_class(config, env_class(), seeds=seeds, discounts=discounts, driver=driver)
    experience = Experience(
        agent, task.make_env, seeds=seeds, envs=envs, steps=steps, schedule_steps=steps
    )
    champion = Champion(experience, task.validate, 4)
    population = [Population(evolution, experience, champion)] if evolution else []
    quiet = dict.fromkeys(
        ("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"), False
    )
    Trainer(
        **{"accelerator": "cpu", "devices": 1, "max_epochs": 1} | quiet | trainer,
        callbacks=[Bookkeeper(experience), *population, champion, *callbacks],
    ).fit(agent, datamodule=experience)
    return agent, experience, champion

"""DDPG plans where a fleet samples the ocean, or learns any task with continuous actions.

toolkit recipe ddpg --platforms 2
toolkit recipe ddpg --task gym:Pendulum-v1
"""

from dataclasses import replace

from toolkit.recipes import continuous
from toolkit.recipes.recipe import Recipe
from toolkit.settings.agents import DDPGConfig

RECIPE = Recipe(
    summary="deep deterministic policy gradient plans an ocean survey",
    agent="toolkit.learning.ddpg:DDPG",
    defaults=replace(continuous.DEFAULTS, agent=DDPGConfig(**continuous.AGENT, noise=0.3)),
    by_task=continuous.BY_TASK,
    presets={"paper": continuous.PAPER | {"agent.noise": 0.1}},
)

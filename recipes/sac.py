"""SAC plans where a fleet samples the ocean, or learns any task with continuous actions.

toolkit recipe sac --platforms 2
toolkit recipe sac --task gym:Pendulum-v1
"""

from dataclasses import replace

from toolkit.recipes import continuous
from toolkit.recipes.recipe import Recipe
from toolkit.settings.agents import SACConfig

RECIPE = Recipe(
    summary="soft actor-critic plans an ocean survey",
    agent="toolkit.learning.sac:SAC",
    defaults=replace(continuous.DEFAULTS, agent=SACConfig(**continuous.AGENT)),
    by_task=continuous.BY_TASK,
    presets={"paper": continuous.PAPER},
)

"""DQN without guidance: APF-DQN's baseline on navigation, and a learner for any discrete task.

toolkit recipe dqn
toolkit recipe dqn --task gym:CartPole-v1
"""

from toolkit.recipes import apf_dqn, gym_settings
from toolkit.recipes.recipe import Recipe
from toolkit.runs.config import flatten, override

UNGUIDED = {"agent.apf_loss": 0.0, "agent.fusion_share": 0.0, "navigation.state.force": False}

RECIPE = Recipe(
    summary="dueling DQN with prioritised replay, without the potential field",
    agent=apf_dqn.RECIPE.agent,
    defaults=override(apf_dqn.RECIPE.defaults, UNGUIDED | {"agent.learning_rate": 4e-3}),
    by_task={"gym": gym_settings.DISCRETE},
    presets={"paper": flatten(apf_dqn.PAPER) | UNGUIDED},
)

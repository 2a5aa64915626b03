"""DQN without guidance: APF-DQN's baseline on navigation, and a learner for any discrete task.

toolkit recipe dqn
toolkit recipe dqn --task gym:CartPole-v1
"""

from toolkit.recipes import apf_dqn
from toolkit.recipes.recipe import Recipe
from toolkit.runs.config import flatten, override

UNGUIDED = {"agent.apf_loss": 0.0, "agent.fusion_share": 0.0, "navigation.state.force": False}

RECIPE = Recipe(
    summary="dueling DQN with prioritised replay, without the potential field",
    agent="toolkit.learning.dqn:DQN",
    defaults=override(apf_dqn.RECIPE.defaults, UNGUIDED),
    by_task={
        "gym": {
            "steps": 60_000,
            "envs": 8,
            "validations": 30,
            "agent.hidden": (128, 128),
            "agent.batch_size": 64,
            "agent.updates_per_step": 0.5,
            "agent.warmup_steps": 1000,
            "agent.exploration": "uniform",
            "agent.first_epsilon": 1.0,
            "agent.epsilon_share": 0.2,
            "agent.fastest_target_rate": None,
        }
    },
    presets={"paper": flatten(apf_dqn.PAPER) | UNGUIDED},
)

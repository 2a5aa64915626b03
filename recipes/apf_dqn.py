"""APF-DQN: a vessel learns to steer through currents, guided by a potential field.

    toolkit recipe apf_dqn

The paper's baselines are settings of it: DQN-EG is `--agent.exploration uniform`, and APF-DQN-NOC
is `--navigation.senses_current false`. Its plain DQN is the `dqn` recipe.
"""

from toolkit.recipes.recipe import Recipe
from toolkit.settings.agents import DQNConfig
from toolkit.settings.navigation import NavigationConfig, SafetyConfig
from toolkit.settings.run import RunConfig

PAPER = {
    "steps": 60_000,  # Its 1000 episodes, at about 60 steps each.
    "envs": 8,
    "agent": {
        "updates_per_step": 1.0,
        "double": False,
        "huber": None,
        "exploration": "median",
        "apf_loss": 0.01,
        "apf_scale": 0.1,
        "final_apf_share": 1.0,
        "learning_rate": 1e-3,
        "priority_exponent": 0.5,
        "target_rate": 0.01,
    },
    "navigation": {
        "state": {"window": 11, "overview": 40, "history": 10, "lookahead": False},
        "potential": {"attraction_range": 1e6, "attraction": 0.05, "shun_land": False},
        "safety": {"action_filter": False},
        "through_water": False,
        "jittered_share": 0.0,
        "roaming_share": 0.0,
    },
}

RECIPE = Recipe(
    summary="DQN guided by a potential field steers a vessel through currents",
    agent="toolkit.learning.dqn:DQN",
    defaults=RunConfig(
        steps=240_000,
        envs=128,
        validations=40,
        navigation=NavigationConfig(current="predicted", safety=SafetyConfig(action_filter=True)),
        agent=DQNConfig(
            hidden=(128, 128),
            batch_size=128,
            updates_per_step=0.125,
            learning_rate=3e-3,
            final_rate_share=0.05,
            clip_norm=10.0,
            replay_size=100_000,
            warmup_steps=2000,
            priority_exponent=0.2,
            target_rate=0.05,
            fastest_target_rate=0.1,
            exploration="median",
            first_epsilon=0.3,
            last_epsilon=0.02,
            epsilon_share=0.5,
            apf_loss=0.3,
            apf_scale=0.2,
            final_apf_share=0.003,
            fusion_share=0.2,
        ),
    ),
    presets={"paper": PAPER},
)

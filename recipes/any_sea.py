"""One policy for any sea: each episode is a new generated sea, with a forecast that is wrong.

toolkit recipe any_sea --out runs/any
toolkit route FILE --start ... --goal ... --speed 2 --planner policy --policy runs/any
"""

from toolkit.recipes.recipe import Recipe
from toolkit.settings.agents import DQNConfig
from toolkit.settings.anysea import AnySeaRunConfig

RECIPE = Recipe(
    summary="one policy learns to steer through any sea, on a forecast that is wrong",
    agent="toolkit.navigation.anysea.learner:HeadingDQN",
    defaults=AnySeaRunConfig(
        task="any_sea",
        steps=300_000,
        envs=64,
        validations=10,
        driver="standard",
        agent=DQNConfig(
            hidden=(32, 32),
            batch_size=128,
            updates_per_step=0.06,
            learning_rate=2e-3,
            final_rate_share=0.05,
            discount=0.9,
            clip_norm=10.0,
            warmup_steps=2000,
            target_rate=0.05,
            dueling=False,
            first_epsilon=0.4,
            last_epsilon=0.1,
            epsilon_share=0.7,
        ),
    ),
    tasks={"any_sea": "toolkit.recipes.tasks.anysea:AnySeaTask"},
)

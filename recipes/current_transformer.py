"""The Transformer that predicts the current around a vessel, for `apf_dqn` to steer by.

    toolkit recipe current_transformer
    toolkit recipe current_transformer --forecast FILE.nc
    toolkit recipe apf_dqn --navigation.predictor RUN

With no flags it trains the weights that ship in `toolkit.checkpoints`.
"""

from toolkit.recipes.recipe import Recipe
from toolkit.settings.prediction import TransformerConfig
from toolkit.settings.run import RunConfig

RECIPE = Recipe(
    summary="a Transformer predicts the current ahead from coarse, noisy maps",
    agent="toolkit.prediction.transformer:CurrentTransformer",
    defaults=RunConfig(
        task="prediction",
        steps=600_000,
        envs=512,
        agent=TransformerConfig(
            batch_size=128,
            updates_per_step=0.025,
            updates_per_block=13,
            learning_rate=2e-3,
            final_rate_share=0.01,
            clip_norm=1.0,
            replay_size=16_384,
            warmup_steps=4096,
        ),
    ),
    presets={"paper": {}},  # All that the paper gives is a default already.
    tasks={"prediction": "toolkit.recipes.tasks.prediction:PredictionTask"},
)

"""The sampling policy of a run, or the one that ships with the toolkit."""

from pathlib import Path

from torch import Tensor

from toolkit import checkpoints
from toolkit.errors import BadInput
from toolkit.learning.networks import perceptron
from toolkit.runs.checkpoints import read_policy
from toolkit.runs.config import flatten, override
from toolkit.runs.folder import RunFolder
from toolkit.sampling.lookout import FEATURES
from toolkit.sampling.planners import Actor
from toolkit.settings.run import RunConfig
from toolkit.settings.sampling import PlatformConfig

SHIPPED = Path(checkpoints.__file__).with_name("sampling.safetensors")


def load_actor(run: str | Path | None) -> tuple[Actor, PlatformConfig]:
    """The greedy actor of SAC or DDPG, and the platform whose actions it learned."""
    path, config = SHIPPED, RunConfig(task="sampling")
    if run is not None:
        folder = RunFolder.existing(run)
        stored = flatten(folder.settings())
        mine = {key: value for key, value in stored.items() if key.startswith("sampling.platform.")}
        path, config = folder.policy, override(config, {"task": stored.get("task", "none"), **mine})
    layers, platform = read_policy(path), config.sampling.platform
    shapes = layers[0].shape[-2], layers[-1].shape[-1]
    fits = shapes in ((FEATURES, 3), (FEATURES, 6)) and platform.vertical_action == "depth"
    if config.task != "sampling" or not fits:
        raise BadInput(
            f"the run {run} did not learn to survey by the variance, with the usual observation "
            "and actions: train one with `toolkit recipe ensac`, or use the shipped policy"
        )

    def actor(observation: Tensor) -> Tensor:
        return perceptron(layers, observation[None].float())[0, :, :3].tanh()

    return actor, platform

from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch
from torch.testing import assert_close

from toolkit.learning.dqn import DQN
from toolkit.navigation.learner import FadingDQN
from toolkit.navigation.scenario import load_scenario
from toolkit.navigation.trials import Trials
from toolkit.settings.navigation import FadingDQNConfig, NavigationConfig
from toolkit.settings.scenario import ScenarioConfig

CONFIG = FadingDQNConfig(apf_loss=2.0, final_apf_share=0.01)


def test_halfway_the_gradient_is_that_of_a_tenth_of_the_apf_loss():
    trials = Trials(load_scenario(ScenarioConfig()), NavigationConfig(), free_headings=False)
    env = trials.training_env([0], 5, torch.device("cpu"))
    shown = env.reset()
    batch = {key: shown[key][None] for key in ("observation", "guidance")}
    batch |= {"action": torch.arange(5)[None], "next_observation": batch["observation"].flip(1)}
    batch |= {"reward": torch.ones(1, 5), "continues": torch.ones(1, 5)}
    fading, plain = FadingDQN(CONFIG, env), DQN(replace(CONFIG, apf_loss=0.2), env)
    fading.driver = SimpleNamespace(run=lambda batches: batches)

    scheduled = fading.training_step({"batches": batch, "progress": 0.5})

    assert scheduled["apf_share"][0, 0] == pytest.approx(0.1)
    assert_close(
        *(
            torch.autograd.grad(agent.loss(*agent.weights(), rows)[0], agent.weights()[0]["q"])
            for agent, rows in ((fading, scheduled), (plain, batch))
        )
    )

"""The off-policy loop, its environments and its drivers."""

import logging
from dataclasses import replace

import gymnasium
import pytest
import torch
from lightning.pytorch import Callback
from torch.testing import assert_close
from torchrl.envs.utils import check_env_specs
from toys import Aim, Corridor, fit

from toolkit.learning.compiling import can_compile
from toolkit.learning.ddpg import DDPG
from toolkit.learning.dqn import DQN
from toolkit.learning.gym import GymEnv
from toolkit.learning.sac import SAC
from toolkit.settings.agents import DDPGConfig, DQNConfig, SACConfig

SMALL = {"hidden": (16,), "batch_size": 16, "clip_norm": 0.1, "final_rate_share": 0.5}
LEARNERS = {
    "dqn": (DQN, DQNConfig(**SMALL, fastest_target_rate=0.2), Corridor),
    "sac": (SAC, SACConfig(**SMALL), Aim),
    "ddpg": (DDPG, DDPGConfig(**SMALL), Aim),
}
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.mark.parametrize("make", [Corridor, Aim, lambda **batch: GymEnv("Pendulum-v1", **batch)])
def test_environments_keep_to_their_specs(make):
    env = make(seeds=[0, 1], envs=3)
    check_env_specs(env)
    assert env.rollout(12, break_when_any_done=False).shape == (6, 12)


def test_a_partial_reset_leaves_other_episodes_running():
    env = Aim(envs=2)
    step = env.step(env.reset().set("action", torch.zeros(2, 1)))["next"]
    before = step["observation"].clone()

    after = env.reset(step.set("_reset", torch.tensor([[True], [False]])))

    assert env.state["steps"].tolist() == [0, 1]
    assert after["observation"][1] == before[1]


def test_played_episodes_stand_still_once_they_have_ended():
    played = Corridor().play(lambda state: torch.ones(3).long(), torch.tensor([4, 0, 3]))

    assert played["steps"].T.tolist() == [
        [0, 1, 1, 1, 1, 1],
        [0, 1, 2, 3, 4, 5],
        [0, 1, 2, 2, 2, 2],
    ]
    assert played["return"][-1].tolist() == [1, 1, 1]


def test_running_out_of_time_still_bootstraps():
    class Hurried(Aim):
        def __init__(self, **batch):
            super().__init__(**batch)
            self.max_steps = 2

    _, cut_short, _ = fit(DDPG, DDPGConfig(**SMALL), Hurried, steps=48)
    _, ended, _ = fit(DDPG, DDPGConfig(**SMALL), Aim, steps=48)

    rows = cut_short.replay.snapshot(0)["rows"]
    assert rows["continues"].all()
    assert_close(rows["next_observation"], -rows["observation"])  # Never the next episode's first.
    assert ended.replay.snapshot(0)["rows"]["continues"].sum() == 32


def test_counters_and_logged_returns_follow_the_transitions():
    config = DDPGConfig(**SMALL, updates_per_step=0.3, updates_per_block=5, warmup_steps=20)
    sums = []

    class Sum(Callback):
        def on_train_batch_end(self, trainer, *_):
            record = trainer.datamodule.records[0]
            sums.append(record.pop("train/return", 0) * record.pop("train/episodes", 0))

    agent, experience, _ = fit(DDPG, config, Aim, steps=120, callbacks=[Sum()])

    assert (experience.env_steps, experience.updates, agent.trainer.global_step) == (120, 30, 30)
    assert sum(sums) == pytest.approx(float(experience.replay.snapshot(0)["rows"]["reward"].sum()))


def test_gym_steps_as_gymnasium_does_and_comes_back_from_a_snapshot():
    env, plain = GymEnv("Pendulum-v1", seeds=[3], envs=1), gymnasium.make("Pendulum-v1")
    plain.reset(seed=int(env.next_draw))
    env.restart()
    env.move(torch.tensor([[0.5]]))
    restored = GymEnv("Pendulum-v1", seeds=[4], envs=1)
    restored.restore([env.snapshot(0)])

    reward, _, _ = restored.move(torch.tensor([[-1.0]]))

    plain.step([1.0])  # Its torque spans ±2.
    observation, expected, *_ = plain.step([-2.0])
    assert restored.state["observation"][0].tolist() == pytest.approx(observation)
    assert float(reward) == pytest.approx(expected)


@pytest.mark.parametrize(("agent_class", "config"), [(SAC, SACConfig()), (DDPG, DDPGConfig())])
def test_actor_critics_learn_to_aim(agent_class, config):
    config = replace(config, hidden=(32, 32), discount=0.5, learning_rate=5e-3, target_rate=0.05)
    agent, _, _ = fit(agent_class, config, Aim, steps=1200)

    targets = torch.linspace(-0.7, 0.7, 11).view(1, -1, 1)
    assert_close(agent(targets), targets, atol=0.12, rtol=0)


@pytest.mark.parametrize("name", LEARNERS)
def test_stacked_seeds_match_their_separate_runs(name):
    stacked, _, _ = fit(*LEARNERS[name], steps=160, seeds=[5, 6])
    alone = [fit(*LEARNERS[name], steps=160, seeds=[seed])[0].state_dict() for seed in (5, 6)]

    for key, both in stacked.state_dict().items():
        assert_close(both, torch.cat([each[key] for each in alone]), atol=1e-5, rtol=0)
    assert not torch.allclose(*stacked.actors()[0], atol=0.01)


@pytest.mark.skipif(not can_compile(), reason="needs a C++ compiler")
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
@pytest.mark.parametrize("name", LEARNERS)
def test_the_two_drivers_agree(name, device):
    agent_class, config, env = LEARNERS[name]
    # Widths that fill no register, and more updates in a block than the graph has room for.
    config = replace(config, hidden=(20, 12), updates_per_block=5)
    standard, compiled = (
        fit(agent_class, config, env, steps=80, seeds=[0, 1], driver=driver, accelerator=device)[0]
        for driver in ("standard", "compiled")
    )

    assert_close(compiled.state_dict(), standard.state_dict(), atol=2e-5, rtol=0)
    moments = [each.trainer.optimizers[0].state_dict()["state"] for each in (compiled, standard)]
    assert_close(*moments, atol=1e-5, rtol=1e-3)
    assert compiled.trainer.global_step == standard.trainer.global_step == 60


def test_a_loss_that_cannot_be_compiled_still_trains(caplog):
    class Fussy(DDPG):
        def loss(self, online, target, batch):
            assert batch["reward"].max() <= 0  # It depends on values, which a trace does not have.
            return super().loss(online, target, batch)

    logging.getLogger("toolkit").addHandler(caplog.handler)
    fussy, _, _ = fit(Fussy, *LEARNERS["ddpg"][1:], steps=80, driver="compiled")

    plain, _, _ = fit(*LEARNERS["ddpg"], steps=80)
    assert_close(fussy.state_dict(), plain.state_dict(), atol=2e-5, rtol=0)
    assert "run uncompiled" in caplog.text


@pytest.mark.parametrize("precision", ["bf16-mixed", "64-true"])
def test_other_precisions_learn_too(precision):
    config = DQNConfig(hidden=(32,), discount=0.9, target_rate=0.05, learning_rate=5e-3)
    _, _, champion = fit(DQN, config, Corridor, steps=600, precision=precision)
    assert champion.best[0]["return"] == pytest.approx(1)


@needs_gpu
def test_collecting_and_updating_never_wait_for_the_gpu():
    class Strict(Callback):
        def on_train_batch_end(self, trainer, agent, *_):
            trainer.should_stop = True
            torch.cuda.set_sync_debug_mode("error")
            try:
                agent.training_step(next(iter(trainer.datamodule)))
            finally:
                torch.cuda.set_sync_debug_mode("default")

    _, experience, _ = fit(*LEARNERS["sac"], steps=200, accelerator="cuda", callbacks=[Strict()])
    assert experience.env_steps == 128

"""Our losses against TorchRL's, on the same weights and batch."""

import pytest
import torch
from tensordict import TensorDict
from tensordict.nn import TensorDictModule
from torch import nn
from torch.distributions import Normal, TanhTransform, TransformedDistribution
from torch.testing import assert_close
from torchrl.data import Bounded, Categorical
from torchrl.modules import QValueActor
from torchrl.objectives import DDPGLoss, DQNLoss
from toys import Aim, Corridor

from toolkit.learning.ddpg import DDPG
from toolkit.learning.dqn import DQN
from toolkit.learning.episodes import EpisodicEnv
from toolkit.learning.sac import SAC
from toolkit.settings.agents import DDPGConfig, DQNConfig, SACConfig

pytestmark = pytest.mark.filterwarnings("ignore:No target network updater")
ROWS = 32


class Plain(nn.Sequential):
    """The same network from torch's own layers. Several inputs are joined."""

    def __init__(self, layers, *index):
        super().__init__()
        for weight, bias in zip(layers[::2], layers[1::2], strict=True):
            linear = nn.Linear(*weight.shape[-2:])
            linear.load_state_dict({"weight": weight[index].T, "bias": bias[index][0]})
            self.extend([linear, nn.ReLU()])
        self.pop(-1)

    def forward(self, *inputs):
        return super().forward(torch.cat(inputs, -1))


def batch_for(agent):
    torch.manual_seed(0)
    return {
        "observation": torch.randn(1, ROWS, agent.features),
        "next_observation": torch.randn(1, ROWS, agent.features),
        "action": torch.randint(2, (1, ROWS)) if agent.discrete else torch.rand(1, ROWS, 1),
        "reward": torch.randn(1, ROWS),
        "continues": torch.randint(2, (1, ROWS)).float(),
        "noise": torch.randn(1, ROWS, 2),
    }


def as_torchrl(batch):
    ended = batch["continues"][0, :, None] == 0
    following = {"observation": batch["next_observation"][0], "reward": batch["reward"][0, :, None]}
    following |= {"terminated": ended, "done": torch.ones_like(ended)}
    now = {"observation": batch["observation"][0], "action": batch["action"][0]}
    return TensorDict(now | {"next": following}, [ROWS])


@pytest.mark.parametrize("double", [False, True])
def test_dqn_loss(double):
    agent = DQN(DQNConfig(dueling=False, double=double, huber=None, discount=0.9), Corridor())
    online, target = agent.weights()
    for layer in target["q"]:
        layer.neg_()
    network = QValueActor(Plain(online["q"], 0), spec=Categorical(2), in_keys=["observation"])
    reference = DQNLoss(network, action_space="categorical", double_dqn=double)
    reference.make_value_estimator(gamma=0.9)
    reference.target_value_network_params.apply_(torch.neg)
    batch = batch_for(agent)

    assert_close(agent.loss(online, target, batch)[0], reference(as_torchrl(batch))["loss"])


def test_importance_weights_scale_each_rows_loss():
    agent = DQN(DQNConfig(huber=None), Corridor())
    batch = batch_for(agent) | {"weight": torch.eye(ROWS)[None, 3]}
    loss, figures = agent.loss(*agent.weights(), batch)
    assert_close(loss, figures["td_error"][0, 3] ** 2 / ROWS)


def test_ddpg_loss_and_where_its_gradients_go():
    agent = DDPG(DDPGConfig(discount=0.9), Aim())
    online, target = agent.weights()
    actor, critic = Plain(online["actor"], 0).append(nn.Tanh()), Plain(online["critic"], 0, 0)
    reference = DDPGLoss(
        TensorDictModule(actor, ["observation"], ["action"]),
        TensorDictModule(critic, ["observation", "action"], ["state_action_value"]),
        delay_actor=True,
    )
    reference.make_value_estimator(gamma=0.9)
    batch = batch_for(agent)

    loss, figures = agent.loss(online, target, batch)
    loss.backward()

    expected = reference(as_torchrl(batch))
    (expected["loss_value"] + expected["loss_actor"]).backward()
    assert_close(figures["critic_loss"][0], expected["loss_value"])
    assert_close(figures["actor_loss"][0], expected["loss_actor"])
    assert_close(online["actor"][0].grad[0], actor[0].weight.grad.T)
    assert_close(online["critic"][0].grad[0, 0], critic[0].weight.grad.T)


def test_sac_gradients_match_three_separate_losses_on_torchs_distributions():
    agent = SAC(SACConfig(discount=0.9, first_temperature=0.3), Aim())
    online, target = agent.weights()
    for layer in target["critic"]:
        layer.mul_(0.5)
    batch = batch_for(agent)
    agent.loss(online, target, batch)[0].backward()

    rows = {key: value[0] for key, value in batch.items()}
    actor = Plain(online["actor"], 0)
    twins, slow = ([Plain(each["critic"], 0, k) for k in (0, 1)] for each in (online, target))

    def soft_value(critics, observation, noise):
        mean, log_spread = actor(observation).chunk(2, -1)
        action = (mean + log_spread.exp() * noise).tanh()
        policy = TransformedDistribution(Normal(mean, log_spread.exp()), TanhTransform())
        least = torch.minimum(*(critic(observation, action) for critic in critics))
        return (least - 0.3 * policy.log_prob(action))[:, 0], policy.log_prob(action)

    later, _ = soft_value(slow, rows["next_observation"], rows["noise"][:, 1:])
    wanted = (rows["reward"] + 0.9 * rows["continues"] * later).detach()
    critic_loss = nn.functional.mse_loss(
        twins[1](rows["observation"], rows["action"])[:, 0], wanted
    )
    value, density = soft_value(twins, rows["observation"], rows["noise"][:, :1])
    (critic_gradient,) = torch.autograd.grad(critic_loss, twins[1][0].weight)
    (actor_gradient,) = torch.autograd.grad(-value.mean(), actor[0].weight)
    assert_close(online["critic"][0].grad[0, 1], critic_gradient.T)
    assert_close(online["actor"][0].grad[0], actor_gradient.T, atol=1e-4, rtol=1e-3)
    assert_close(online["log_temperature"][0].grad[0, 0], 1 - density.mean(), atol=1e-4, rtol=0)


@pytest.mark.parametrize(("agent_class", "config"), [(SAC, SACConfig()), (DDPG, DDPGConfig())])
def test_a_fleet_of_twins_has_the_loss_and_the_actions_of_one(agent_class, config):
    class Pair(Aim):
        parts = 2

        def __init__(self):
            EpisodicEnv.__init__(self, seeds=[0], envs=1, max_steps=3)
            self.declare(Bounded(-1.0, 1.0, (2,)))

        def begin(self, draw):
            return {"observation": torch.zeros(len(draw), 2)}

    one, pair = agent_class(config, Aim()), agent_class(config, Pair())
    batch = batch_for(one)
    doubled = {k: v.repeat_interleave(2, -1) if v.ndim == 3 else v for k, v in batch.items()}

    assert_close(pair.loss(*pair.weights(), doubled), one.loss(*one.weights(), batch))
    assert_close(pair(torch.tensor([[[0.1, 0.7]]])), one(torch.tensor([[[0.1], [0.7]]])).mT)

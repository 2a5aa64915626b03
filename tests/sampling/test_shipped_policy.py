import pytest
import torch

from toolkit.api import BadInput, recipe
from toolkit.api.survey_parts.policies import load_actor
from toolkit.sampling.lookout import FEATURES
from toolkit.sampling.task import SamplingTask
from toolkit.settings.ocean import OceanConfig
from toolkit.settings.sampling import RewardConfig, SamplingConfig


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr("toolkit.ocean.ensemble.cache.user_cache_path", lambda _: tmp_path)


@pytest.mark.parametrize("platforms", [1, 4])
def test_it_removes_more_variance_than_the_lawnmower_with_any_fleet(platforms):
    config = SamplingConfig(ocean=OceanConfig(members=12), reward=RewardConfig(kind="variance"))
    actor, _ = load_actor(None)

    def policy(state):
        return actor(state["observation"].view(-1, FEATURES)).view(-1, 3 * platforms)

    summary = SamplingTask(config, platforms).evaluate(policy, 2, "validation").summary

    assert summary["return"] > 1.1 * summary["return_lawnmower"]


def test_a_run_plans_surveys_only_if_it_learned_the_variance(tmp_path):
    def trained(kind):
        oceans = {"ocean.members": 3, "training_oceans": 1, "validation_oceans": 1, "steps": 3}
        settings = {f"sampling.{key}": n for key, n in (oceans | {"reward.kind": kind}).items()}
        recipe("ddpg", settings | {"steps": 40, "episodes": 1}, out=tmp_path / kind)
        return tmp_path / kind

    assert load_actor(trained("variance"))[0](torch.zeros(2, FEATURES)).shape == (2, 3)
    with pytest.raises(BadInput, match="did not learn to survey by the variance"):
        load_actor(trained("gradient"))

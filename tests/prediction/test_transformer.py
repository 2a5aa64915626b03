import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.testing import assert_close
from torchrl.envs.utils import check_env_specs

from toolkit.api.evaluation import evaluate
from toolkit.api.training import configure, recipe, resume, train
from toolkit.errors import BadInput
from toolkit.ocean.field import Field
from toolkit.ocean.grid import Grid
from toolkit.prediction import physics
from toolkit.prediction.baselines import errors, fit_baselines
from toolkit.prediction.seas import FieldSeas, RandomSeas, split_times
from toolkit.prediction.sensors import Sensors
from toolkit.prediction.transformer import CurrentTransformer
from toolkit.prediction.wandering import WanderingEnv
from toolkit.recipes.tasks import prediction, predictors
from toolkit.runs.checkpoints import read_policy
from toolkit.runs.folder import RunFolder
from toolkit.settings.prediction import PredictionConfig, TransformerConfig

GIVEN = PredictionConfig()
EXACT = replace(GIVEN, map_noise=0, meter_noise=0)
BRIEF = {"steps": 256, "envs": 16, "episodes": 4, "validations": 2}
BRIEF |= {"agent.batch_size": 8, "agent.warmup_steps": 32, "agent.updates_per_block": 2}
BRIEF_VOYAGE = {"steps": 128, "envs": 16, "episodes": 1, "validations": 1}
BRIEF_VOYAGE |= {"navigation.baselines": "none"}


@pytest.fixture(autouse=True)
def few_seas_and_no_pictures(monkeypatch):
    for name in ("TRAINING_SEAS", "FITTING_EPISODES", "VALIDATION_EPISODES"):
        monkeypatch.setattr(prediction, name, 20)
    monkeypatch.setattr("toolkit.runs.training.draw_run", lambda *_: None)


def random_env(count=50, seed=99, given=GIVEN, **options):
    return WanderingEnv(RandomSeas(count, np.random.default_rng(seed)), given, **options)


def clock_field(frames=20):
    """Its current towards the east tells the time, in thousands of seconds."""
    grid = Grid.from_axes(np.arange(30) * 100.0, np.arange(30) * 100.0, geographic=False)
    current = np.zeros((1, frames, 1, 30, 30, 2), np.float32)
    current[0, ..., 0] = np.arange(frames).reshape(-1, 1, 1, 1)
    land = np.zeros((30, 30), bool)
    return Field(grid=grid, land=land, seconds=np.arange(frames) * 1000.0, current=current)


def test_specs():
    check_env_specs(random_env(envs=3))


def test_simulated_eddies_conserve_mass_and_turn():
    samples = random_env().samples(50)
    open_sea = (samples["ahead"].abs().sum(-1) > 0).flatten(1).all(1)
    divergence, curl = physics.divergence_and_curl(samples["ahead"][open_sea])
    assert divergence.abs().median() < 0.01 * curl.abs().median()


def test_the_sensors_see_only_the_past_and_the_target_lies_at_the_horizon():
    seas = FieldSeas(clock_field(), 2.0, (5000, 9000), 2.0, 30, np.random.default_rng(0))
    env = WanderingEnv(seas, EXACT)
    samples = env.samples(30)
    maps, measured, _ = env.sensors.split(samples["observation"])
    to_steps = seas.currents.typical * 2.0 * 1000 / 50
    now = measured[:, :1, 0]

    def steps_ahead(east):
        return ((east - now) * to_steps).mean(0).tolist()

    assert steps_ahead(maps[:, :, 7, 0]) == pytest.approx([-2, -6, -10], abs=1e-3)
    assert steps_ahead(measured[..., 0]) == pytest.approx([-k for k in range(10)], abs=1e-3)
    assert steps_ahead(samples["ahead"][:, 0, :1, 0]) == pytest.approx([2], abs=1e-3)


def test_the_sensors_have_the_stated_noise():
    sensors, wake = Sensors(GIVEN), torch.zeros(2000, 10, 2)
    readings = sensors.split(sensors(lambda places, _: 0 * places, wake, torch.arange(2000)))
    assert readings.maps.std() == pytest.approx(0.15, rel=0.02)
    assert readings.measured.std() == pytest.approx(0.03, rel=0.02)


def test_no_stored_time_serves_two_parts_of_a_forecast():
    field, frames = clock_field(), []
    for span in split_times(field.seconds):
        seas = FieldSeas(field, 2.0, span, 2.0, 200, np.random.default_rng(0))
        env = WanderingEnv(seas, GIVEN)
        ahead = env.play(lambda _: torch.zeros(200, 1), torch.arange(200), ["ahead"])["ahead"]
        east = ahead[..., 0] * seas.currents.typical * 2.0
        frames.append((float(east.min().floor()), float(east.max().ceil())))
    assert frames == [(0, 11), (12, 14), (15, 19)]


def test_interpolation_learns_to_follow_a_steady_trend_that_persistence_misses():
    seas = FieldSeas(clock_field(), 2.0, (5000, 9000), 2.0, 30, np.random.default_rng(0))
    env = WanderingEnv(seas, EXACT)
    samples = env.samples(30)
    baselines = fit_baselines(env.sensors, samples)
    mse = {name: errors(f(samples["observation"]), samples)["mse"] for name, f in baselines.items()}
    four_steps = 4 * 50 / 1000 / (2.0 * seas.currents.typical)
    assert mse["persistence"] == pytest.approx(four_steps**2 / 2, rel=1e-2)
    assert mse["interpolation"] < 1e-3 * mse["persistence"]


def test_the_shipped_weights_halve_the_simple_baselines_error_on_new_flows():
    predictor = predictors.read_predictor(None).predictor
    baselines = fit_baselines(Sensors(GIVEN), random_env(200, seed=98).samples(200))
    samples = random_env(200).samples(200)
    observation = samples["observation"]

    own = errors(predictor.network(list(predictor.layers), observation[None])[0], samples)["mse"]

    for name in ("persistence", "interpolation"):
        assert own < errors(baselines[name](observation), samples)["mse"] / 2
    stated = json.loads(predictors.SHIPPED.with_suffix(".json").read_bytes())["evaluation"]
    assert own == pytest.approx(stated["mse"], rel=0.25)


@pytest.mark.parametrize("term", ["mass", "vorticity", "continuity", "statistics"])
def test_each_physics_term_has_its_own_switch(term):
    env = random_env(envs=8)
    step = env.rollout(2)[:, 1]
    batch = {key: step[key][None] for key in ("observation", "ahead", "wet")}
    batch["next_observation"] = step["next", "observation"][None]
    off = TransformerConfig(mass=0, vorticity=0, continuity=0, statistics=0)
    agents = (CurrentTransformer(config, env) for config in (off, replace(off, **{term: 3.0})))

    (plain, _), (total, figures) = (agent.loss(*agent.weights(), batch) for agent in agents)

    assert figures[term] > 0
    assert_close(plain, figures["mse"][0])
    assert_close(total, plain + 3 * figures[term][0])


def test_a_resumed_run_and_a_stacked_one_match_a_plain_one(tmp_path):
    plain = recipe("current_transformer", BRIEF, out=tmp_path / "plain")
    recipe("current_transformer", BRIEF | {"steps": 160, "schedule_steps": 256}, out=tmp_path / "a")
    resume(tmp_path / "a", 256)
    found, config = configure("current_transformer", BRIEF)
    folders = [RunFolder(tmp_path / name) for name in "bc"]
    train(found, [replace(config, seed=1), config], folders, resume=False)

    def weights(name):
        return read_policy(tmp_path / name / "policy.safetensors")

    assert_close(weights("a"), weights("plain"), rtol=0, atol=0)
    assert_close(weights("c"), weights("plain"), rtol=0, atol=1e-3)
    assert not torch.allclose(weights("b")[0], weights("plain")[0], atol=0.01)
    assert {"mse", "mse_persistence", "mse_interpolation"} < plain.summary["evaluation"].keys()


def test_a_run_keeps_its_predictor(tmp_path, monkeypatch):
    other = recipe("current_transformer", BRIEF, out=tmp_path / "other").folder
    run = recipe("apf_dqn", BRIEF_VOYAGE, out=tmp_path / "run")
    elsewhere = evaluate(run.folder, {"flow": "uniform"}).evaluation
    swapped = evaluate(run.folder, {"navigation.predictor": other}).evaluation
    monkeypatch.setattr(predictors, "SHIPPED", tmp_path / "gone.safetensors")
    moved = shutil.move(run.folder, tmp_path / "moved")

    assert evaluate(moved).evaluation == run.summary["evaluation"] != swapped
    assert evaluate(moved, {"flow": "uniform"}).evaluation == elsewhere
    assert resume(moved, 256).summary["env_steps"] == 256
    (moved / predictors.KEPT).unlink()
    with pytest.raises(BadInput, match="there is no predictor"):
        evaluate(moved)


@pytest.mark.parametrize(
    ("name", "settings", "words"),
    [
        ("current_transformer", {"task": "navigation"}, "prediction alone"),
        ("current_transformer", {"prediction.window": 31}, "wider than the maps"),
        ("current_transformer", {"agent.heads": 5}, "must divide"),
        ("current_transformer", {"goal": "1,2"}, "means nothing"),
        ("apf_dqn", {"navigation.predictor": "nowhere"}, "no predictor"),
        ("apf_dqn", {"navigation.state.window": 13}, "predictor's is 11"),
    ],
)
def test_refusals(tmp_path, name, settings, words):
    with pytest.raises(BadInput, match=words):
        recipe(name, settings, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_steady_forecast_cannot_be_split():
    with pytest.raises(BadInput, match="1 of the 6 times"):
        split_times(np.zeros(1))

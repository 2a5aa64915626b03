import csv
import json
import logging
import math
import subprocess
import sys
from contextlib import suppress
from itertools import pairwise

import numpy as np
import pytest
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.loggers import CSVLogger

from toolkit import api
from toolkit.cli.main import COMMANDS, main

SHORT = ["--steps", "600", "--envs", "10", "--episodes", "2", "--validations", "1"]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("recipe apf-dqn", 2, "did you mean apf_dqn"),
        ("recipe apf_dqn --agent.hiden [8]", 2, "did you mean agent.hidden"),
        ("recipe apf_dqn --batch_size 8", 2, "did you mean agent.batch_size"),
        ("recipe apf_dqn --agent.discount 1.5", 2, "agent.discount must be at least 0"),
        ("recipe apf_dqn --steps -5", 2, "steps must be at least 1"),
        ("recipe apf_dqn --steps many", 2, "steps should be a valid integer"),
        ("recipe apf_dqn --preset best", 2, "unknown preset"),
        ("recipe apf_dqn --task fishing", 2, "unknown task"),
        ("recipe apf_dqn --flow whirl", 2, "double_gyre"),
        ("recipe apf_dqn --start 100,100", 2, "start 100,100 is on land"),
        ("recipe apf_dqn --goal -3,100", 2, "off the map"),
        ("recipe apf_dqn --goal 177.5,12.5", 2, "same place"),
        ("recipe apf_dqn --flow uniform --speed 1", 3, "current"),
        ("recipe apf_dqn --forecast no.nc --start 1,1 --goal 2,2 --speed 2", 2, "no.nc"),
        ("recipe apf_dqn --map no.png --cell-size 5", 2, "no.png"),
        ("recipe apf_dqn --config no.yaml", 2, "no.yaml"),
        ("recipe apf_dqn --task gym:CartPole-v1", 2, "use the dqn recipe"),
        ("recipe dqn --task gym:Pendulum-v1", 2, "continuous actions"),
        ("recipe dqn --task gym:FrozenLake-v1", 2, "vector"),
        ("recipe dqn --task gym:Nothing-v0", 2, "Nothing"),
        ("recipe dqn --trainer.devises 2", 2, "did you mean trainer.devices"),
        ("recipe dqn --trainer.precision 7", 2, "recision"),
        ("recipe dqn --trainer.devices 3 --envs 8", 2, "must divide by 3"),
        ("recipe dqn --agent.replay_size 1e11", 2, "lower agent.replay_size"),
        ("resume nowhere", 2, "nowhere is not a folder"),
        ("evaluate .", 2, "no config.yaml"),
        ("sail", 2, "sail"),
    ],
)
def test_a_refusal_names_its_cause_and_leaves_nothing(line, status, cause, capsys, tmp_path):
    assert main(line.split()) == status

    printed = capsys.readouterr()
    assert cause in printed.err
    assert len(printed.err.splitlines()) <= 2
    assert not printed.out
    assert not list(tmp_path.iterdir())


def test_a_run_on_a_map_writes_its_folder_and_outlives_the_map(capsys, tmp_path):
    land = np.zeros((20, 30), bool)
    land[:12, 15] = True
    np.save("map.npy", land)
    scenario = "--map map.npy --cell-size 100 --flow uniform --start 250,1850 --goal 2750,1850"

    assert main(["recipe", "apf_dqn", *SHORT, *scenario.split(), "--speed", "2"]) == 0

    (run,) = (tmp_path / "runs").iterdir()
    printed, summary = capsys.readouterr().out, json.loads((run / "summary.json").read_text())
    assert all(word in printed for word in ("policy", "E-APF", "T-APF", "optimum", "result.png"))
    assert (run / "result.png").read_bytes().startswith(b"\x89PNG")
    assert (summary["status"], summary["env_steps"]) == ("finished", 600)
    fields = {"return", "success_rate", "steps", "path_length", "energy", "seconds"}
    assert fields <= summary["evaluation"].keys() & summary["evaluation"]["jittered"].keys()
    with (run / "track.csv").open() as file:
        track = [{key: float(cell) for key, cell in row.items()} for row in csv.DictReader(file)]
    assert (track[0]["seconds"], track[0]["x"], track[0]["y"]) == (0, 250, 1850)
    # The last step may have run off the map. The current is half the vessel's speed, along x.
    for here, there in pairwise(track[:-1]):
        seconds, heading = there["seconds"] - here["seconds"], math.radians(here["heading"])
        assert there["x"] - here["x"] == pytest.approx(
            seconds * (2 * math.cos(heading) + 1), abs=0.01
        )
        assert there["y"] - here["y"] == pytest.approx(seconds * 2 * math.sin(heading), abs=0.01)

    assert main(["recipe", "dqn", "--out", str(run)]) == 2
    assert "already holds a run" in capsys.readouterr().err
    (tmp_path / "map.npy").unlink()
    assert main(["evaluate", str(run), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["return"] == summary["evaluation"]["return"]
    assert main(["resume", str(run), "--steps", "700"]) == 0


def test_a_policy_is_evaluated_on_a_forecast_that_it_never_saw(samples, capsys):
    assert main(["recipe", "dqn", *SHORT, "--out", "run"]) == 0
    capsys.readouterr()
    passage = ["--start", "48.55541,-5.2", "--goal", "48.27224,-4.7", "--speed", "2"]
    forecast = str(samples / "mars2d_iroise_tides.nc")

    assert main(["evaluate", "run", "--forecast", forecast, *passage, "--json"]) == 0

    assert json.loads(capsys.readouterr().out)["optimal_seconds"] / 3600 == pytest.approx(
        5.96, rel=0.01
    )


@pytest.mark.filterwarnings("ignore:Using ModelCheckpoint with manual optimization")
def test_lightnings_own_callbacks_loggers_and_profilers_work(tmp_path, caplog):
    logging.getLogger("lightning.pytorch.profilers").addHandler(caplog.handler)
    settings = {"task": "gym:CartPole-v1", "steps": 800, "agent.updates_per_step": 0.25}
    keep = ModelCheckpoint(tmp_path / "kept", every_n_train_steps=50, save_top_k=-1)
    settings |= {"agent.updates_per_block": 10, "trainer.profiler": "simple"}

    result = api.recipe("dqn", settings, callbacks=[keep], loggers=[CSVLogger("logs", version=0)])

    with (tmp_path / "logs/lightning_logs/version_0/metrics.csv").open() as file:
        logged = [int(row["env_steps"]) for row in csv.DictReader(file)]
    lines = (result.folder / "metrics.jsonl").read_text().splitlines()
    assert logged == [json.loads(line)["env_steps"] for line in lines]
    assert len(list((tmp_path / "kept").iterdir())) == 3
    assert "training_step" in caplog.text


@pytest.mark.parametrize("line", ["--help", "recipe", "recipe ensac --help", "recipe dqn --sed 1"])
def test_help_and_early_refusals_load_nothing_heavy(line):
    script = (
        f"import sys, atexit; atexit.register(lambda: print('loaded:', "
        f"[m for m in ('torch', 'lightning', 'wandb') if m in sys.modules]));"
        f"from toolkit.cli.main import main; main({line.split()})"
    )
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert printed.stdout.endswith("loaded: []\n")
    assert "Traceback" not in printed.stderr


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_explains_itself(command, capsys):
    with suppress(SystemExit):
        main([command, "--help"])
    assert f"usage: toolkit {command}" in capsys.readouterr().out

"""A run repeats, and ends the same however it was disturbed."""

import errno
import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
from commands import checkpoint, flags, start, wait_until
from lightning.pytorch import Callback
from torch.testing import assert_close

from toolkit import api
from toolkit.api.training import configure, train
from toolkit.runs.folder import RunFolder
from toolkit.runs.keeper import Diverged

TINY = {
    "agent.hidden": "[16]",
    "agent.batch_size": 16,
    "agent.replay_size": 700,
    "agent.updates_per_step": 0.1,
    "agent.updates_per_block": 8,
    "validations": 3,
    "episodes": 2,
    "steps": 1600,
    "envs": 20,
}
OCEANS = {f"sampling.{split}_oceans": 2 for split in ("training", "validation")}
OCEANS |= {"sampling.ocean.members": 4, "sampling.steps": 6, "evolution.transfer_every": 2}
CASES = {
    "apf_dqn": TINY,
    "dqn": TINY | {"task": "gym:CartPole-v1", "agent.priority_exponent": 0.5},
    "sac": TINY | {"task": "gym:Pendulum-v1"},
    "ddpg": TINY | {"task": "navigation"},
    "ensac": TINY | OCEANS | {"platforms": 2},
    "eddpg": TINY | OCEANS | {"evolution.back_transfer": True},
}


class At(Callback):
    """Does something once, after the block that reaches a step."""

    def __init__(self, steps, act):
        self.steps, self.act = steps, act

    def on_train_batch_end(self, trainer, agent, *_):
        if self.act and trainer.datamodule.env_steps >= self.steps:
            act, self.act = self.act, None
            act(agent)


def interrupt(_agent):
    signal.raise_signal(signal.SIGINT)


def records(folder):
    return [row | {"seconds": 0} for row in RunFolder(folder).read_metrics()]


def assert_same_run(one, other):
    assert_close(checkpoint(one)["state_dict"], checkpoint(other)["state_dict"], atol=0, rtol=0)
    assert (one / "policy.safetensors").read_bytes() == (other / "policy.safetensors").read_bytes()
    assert records(one) == records(other)


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    root = tmp_path_factory.mktemp("undisturbed")

    def folder(name):
        if not (root / name).exists():
            api.recipe(name, CASES[name], out=root / name)
        return root / name

    return folder


@pytest.mark.parametrize("name", CASES)
def test_a_stopped_and_moved_run_ends_as_if_left_alone(name, undisturbed, tmp_path):
    with pytest.raises(api.Stopped) as stop:
        api.recipe(name, CASES[name], out=tmp_path / "here", callbacks=[At(950, interrupt)])
    moved = (tmp_path / "here").rename(tmp_path / "there")
    summary = RunFolder(moved).read_summary()
    assert (stop.value.exit_status, summary["status"]) == (130, "stopped")
    assert 950 < summary["env_steps"] < 1200

    result = api.resume(moved)

    assert_same_run(moved, undisturbed(name))
    assert result.summary["status"] == "finished"
    assert result.summary["evaluation"] == RunFolder(undisturbed(name)).read_summary()["evaluation"]


def test_the_saved_config_reruns_the_run_and_another_seed_does_not(undisturbed, tmp_path):
    first = undisturbed("apf_dqn")
    api.recipe("apf_dqn", config=first / "config.yaml", out=tmp_path / "again")
    api.recipe("apf_dqn", {"seed": 1}, config=first / "config.yaml", out=tmp_path / "other")

    assert_same_run(tmp_path / "again", first)
    assert records(tmp_path / "other") != records(first)


@pytest.mark.parametrize("name", ["apf_dqn", "ensac"])
def test_a_seed_of_a_stack_can_be_resumed_alone_and_matches_its_own_run(
    name, undisturbed, tmp_path
):
    found, config = configure(name, CASES[name])
    configs = [configure(name, CASES[name] | {"seed": 7})[1], config]
    folders = [RunFolder(tmp_path / "seven"), RunFolder(tmp_path / "zero")]
    with pytest.raises(api.Stopped):
        train(found, configs, folders, resume=False, callbacks=[At(950, interrupt)])
    shutil.copytree(tmp_path / "zero", tmp_path / "alone")

    train(found, configs, folders, resume=True)
    api.resume(tmp_path / "alone")

    for folder in ("zero", "alone"):
        weights = [checkpoint(run)["state_dict"] for run in (tmp_path / folder, undisturbed(name))]
        assert_close(*weights, atol=1e-4, rtol=0)


def test_extending_keeps_the_schedules_and_the_records(undisturbed, tmp_path):
    run = shutil.copytree(undisturbed("dqn"), tmp_path / "run")
    rate = checkpoint(run)["optimizer_states"][0]["param_groups"][0]["lr"]

    result = api.resume(run, 2400)

    assert (result.summary["env_steps"], result.summary["updates"]) == (2400, 200)
    assert checkpoint(run)["optimizer_states"][0]["param_groups"][0]["lr"] == rate
    assert records(run)[: len(records(undisturbed("dqn")))] == records(undisturbed("dqn"))
    with pytest.raises(api.BadInput, match="already at step 2,400"):
        api.resume(run, 100)


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
def test_kill_during_a_checkpoint_write_then_sigterm(tmp_path):
    settings = CASES["dqn"] | {"steps": 4000}
    run, folder = tmp_path / "run", RunFolder(tmp_path / "run")

    def past(steps):
        return any(row["env_steps"] > steps for row in folder.read_metrics()[-1:])

    killed = start("recipe", "dqn", *flags(settings), "--checkpoint_seconds=0", "--out", run)
    wait_until(lambda: past(1200), killed)
    with pytest.raises(api.BadInput, match="another process"):
        killed.send_signal(signal.SIGSTOP)
        api.resume(run)
    killed.send_signal(signal.SIGCONT)
    wait_until(lambda: any(run.glob(".draft-*last.ckpt")), killed)
    killed.kill()
    killed.communicate()
    reached = folder.read_metrics()[-1]["env_steps"]

    stopped = start("resume", run)
    wait_until(lambda: past(reached + 200), stopped)
    stopped.terminate()
    began = time.monotonic()
    _, errors = stopped.communicate()
    assert (stopped.returncode, folder.read_summary()["status"]) == (143, "stopped")
    assert time.monotonic() - began < 15
    assert "toolkit resume" in errors
    assert "Traceback" not in errors

    api.resume(run, settings={"checkpoint_seconds": 20})
    api.recipe("dqn", settings, out=tmp_path / "calm")
    assert_same_run(run, tmp_path / "calm")
    assert not list(run.glob(".draft-*"))


def test_a_nan_stops_the_run_before_it_reaches_the_checkpoint(tmp_path):
    poison = At(800, lambda agent: agent.actors()[0].fill_(torch.nan))
    with pytest.raises(Diverged, match="NaN"):
        settings = CASES["dqn"] | {"checkpoint_seconds": 0}
        api.recipe("dqn", settings, out=tmp_path, callbacks=[poison])

    assert RunFolder(tmp_path).read_summary()["status"] == "failed"
    assert checkpoint(tmp_path)["toolkit"]["env_steps"] == 800
    assert all(weights.isfinite().all() for weights in checkpoint(tmp_path)["state_dict"].values())


def test_a_full_disk_leaves_the_last_checkpoint_whole(undisturbed, tmp_path, monkeypatch):
    write = Path.write_bytes

    def run_out(path, data):
        write(path, data[:100])
        raise OSError(errno.ENOSPC, "No space left on device")

    fill = At(800, lambda _: monkeypatch.setattr(Path, "write_bytes", run_out))
    with pytest.raises(api.BadInput, match=r"last.ckpt: No space left.*unharmed"):
        api.recipe("dqn", CASES["dqn"] | {"checkpoint_seconds": 0}, out=tmp_path, callbacks=[fill])
    monkeypatch.undo()

    api.resume(tmp_path)
    assert_same_run(tmp_path, undisturbed("dqn"))


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def _flip_a_bit(path, _other):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (_flip_a_bit, "damaged"),
        (lambda path, _: path.write_bytes(path.read_bytes()[:5000]), "damaged"),
        (lambda path, _: torch.save({"state_dict": {}}, path), "not a checkpoint of this"),
        (lambda path, _: torch.save(Trap(path.with_name("ran")), path), "not a checkpoint of this"),
        (lambda path, _: torch.save({"toolkit": {"format": 99}}, path), "format 99"),
        (lambda path, other: shutil.copy(other / "last.ckpt", path), "belongs to another run"),
    ],
)
def test_a_bad_checkpoint_is_refused_and_nothing_changes(harm, cause, undisturbed, tmp_path):
    run = shutil.copytree(undisturbed("dqn"), tmp_path / "run")
    harm(run / "last.ckpt", undisturbed("sac"))
    before = {file.name: file.read_bytes() for file in run.glob("[!.]*")}

    with pytest.raises(api.BadInput, match=f"last.ckpt.*{cause}"):
        api.resume(run, 3000)

    assert {file.name: file.read_bytes() for file in run.glob("[!.]*")} == before


RANKS_SCRIPT = """
import json, os, signal, sys, torch
from lightning.pytorch import Callback
from toolkit import api

name, settings, folder, stop_at = json.loads(sys.argv[1])

class Witness(Callback):
    def on_train_batch_end(self, trainer, *_):
        if trainer.global_rank == 1 and stop_at and trainer.datamodule.env_steps >= stop_at:
            os.kill(os.getpid(), signal.SIGTERM)

    def on_train_end(self, trainer, agent):
        rows = trainer.datamodule.replay.snapshot(0)["rows"]
        torch.save([agent.state_dict(), rows["observation"]], f"{folder}.{trainer.global_rank}")
        trainer.strategy.barrier()

try:
    if settings:
        api.recipe(name, settings, out=folder, callbacks=[Witness()])
    else:
        api.resume(folder, callbacks=[Witness()])
except api.Stopped as stop:
    sys.exit(stop.exit_status)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize(("name", "driver"), [("apf_dqn", "standard"), ("eddpg", "compiled")])
def test_two_ranks_agree_and_resume_exactly(name, driver, tmp_path):
    script, calm, stopped = tmp_path / "ranks.py", tmp_path / "calm", tmp_path / "stopped"
    script.write_text(RANKS_SCRIPT)
    settings = CASES[name] | {"trainer.devices": 2, "trainer.accelerator": "cpu", "driver": driver}

    def launch(settings, folder, stop_at=0):
        words = [sys.executable, script, json.dumps([name, settings, str(folder), stop_at])]
        ended = subprocess.run(words, capture_output=True, text=True, timeout=400)
        assert "Traceback" not in ended.stderr, ended.stderr
        return ended.returncode

    assert launch(settings, calm) == 0
    assert launch(settings, stopped, stop_at=900) == 143
    shutil.copytree(stopped, tmp_path / "single")
    assert launch(None, stopped) == 0

    (weights, seen), (other_weights, other_seen) = (torch.load(f"{calm}.{rank}") for rank in (0, 1))
    assert_close(weights, other_weights, atol=0, rtol=0)
    assert not torch.equal(seen, other_seen)
    assert RunFolder(calm).read_summary()["env_steps"] == 1600
    assert_same_run(stopped, calm)
    alone = api.resume(tmp_path / "single", settings={"trainer.devices": 1, "driver": "standard"})
    assert (alone.summary["status"], alone.summary["env_steps"]) == ("finished", 1600)

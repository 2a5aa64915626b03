"""The real client, in the real uploader's process, against the mock."""

import json
import logging
import time

import pytest
from PIL import Image
from run_folders import add_row, wait_for, write_run
from wandb_mock import KEY, serving

from toolkit.api.training import stored_config
from toolkit.runs.mirror import Mirror, read_receipt, wandb_mode


@pytest.fixture
def server(tmp_path):
    with serving(tmp_path / "home") as server:
        yield server


def mirror_of(folder, run_id="abc"):
    return Mirror(folder, stored_config(folder, None)[1], run_id)


def returns(server, run_id="abc"):
    return [row["validation/return"] for row in server.history(run_id)]


def holds_key(folder):
    files = (file for file in folder.path.rglob("*") if file.is_file())
    return any(KEY.encode() in file.read_bytes() for file in files)


def test_a_resumed_run_continues_its_wandb_run_with_no_row_twice(
    tmp_path, server, caplog, monkeypatch
):
    monkeypatch.setattr(logging.getLogger("toolkit"), "propagate", True)
    caplog.set_level("INFO", "toolkit")
    folder = write_run(tmp_path / "run", status="running", **{"wandb.group": "study"})
    mirror = mirror_of(folder)
    wait_for(lambda: "abc" in server.runs and returns(server) == [1, 2, 3])
    mirror.close(60)  # As after a kill: the summary still says running.
    assert server.runs["abc"]["state"] == "failed"

    folder.rewind_metrics(200)
    mirror = mirror_of(folder)
    for row in (3, 4, 5):
        add_row(folder, row, row)
    Image.new("RGB", (4, 4)).save(folder.picture)
    folder.update_summary(status="finished", evaluation={"return": 7.5})
    mirror.close(60)

    run = server.runs["abc"]
    assert list(server.runs) == ["abc"] and returns(server) == [1, 2, 3, 4, 5]
    assert (run["state"], run["group"]) == ("finished", "study")
    assert json.loads(run["config"])["agent"]["value"]["hidden"] == [128, 128]
    summary = server.summary("abc")
    assert summary["evaluation"] == {"return": 7.5}
    assert server.files[f"abc/{summary['picture']['path']}"].startswith(b"\x89PNG")
    assert server.files["artifact/policy.safetensors"] == b"weights"
    assert [artifact["committed"] for artifact in server.artifacts] == [True]
    assert f"{server.url}/crew/marine-rl-toolkit/runs/abc" in caplog.text
    assert not holds_key(folder)


def test_an_outage_stalls_nothing_and_loses_no_row(tmp_path, server):
    folders = [write_run(tmp_path / name, status="running") for name in "ab"]
    server.failure = 503
    began = time.monotonic()
    mirrors = [mirror_of(folder, folder.path.name) for folder in folders]
    for folder, mirror in zip(folders, mirrors, strict=True):
        add_row(folder, 4, 4)
        mirror.log({"env_steps": 400})
        folder.update_summary(status="stopped")
    for mirror in mirrors:
        mirror.close(1)
    assert time.monotonic() - began < 1.9  # The two seeds share one wait.

    wait_for(lambda: server.requests)
    server.failure = None
    for name in "ab":
        wait_for(lambda name=name: server.runs.get(name, {}).get("state") == "finished")
        assert returns(server, name) == [1, 2, 3, 4]


def test_a_refused_key_is_noted_but_written_nowhere_and_tried_again(tmp_path, server, monkeypatch):
    monkeypatch.setattr("wandb_mock.KEY", "f" * 40)  # The mock echoes the key that it refuses.
    folder = write_run(tmp_path / "run")
    mirror = mirror_of(folder)
    trouble = wait_for(lambda: read_receipt(folder).get("trouble"))
    assert "401" in trouble and KEY not in trouble

    monkeypatch.setattr("wandb_mock.KEY", KEY)
    mirror.close(60)
    assert returns(server) == [1, 2, 3] and not read_receipt(folder)["trouble"]


def test_offline_mode_writes_the_clients_log_and_contacts_nobody(tmp_path, server, monkeypatch):
    monkeypatch.setenv("WANDB_MODE", "offline")
    folder = write_run(tmp_path / "run")
    mirror_of(folder).close(60)
    (log,) = folder.path.glob("wandb/offline-run-*/run-abc.wandb")
    assert b"validation/return" in log.read_bytes()
    assert server.requests == [] and not holds_key(folder)


def test_the_mode_follows_the_login_and_the_users_own_switches(tmp_path, server, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("WANDB_MODE")
    monkeypatch.delenv("WANDB_API_KEY")
    assert [wandb_mode(asked) for asked in ("auto", "online", "offline")] == [None, None, "offline"]

    (tmp_path / "home").mkdir()
    netrc = tmp_path / "home" / "netrc"
    netrc.write_text("default login user password for-another-service\n")
    assert wandb_mode("auto") is None
    netrc.write_text(f"machine 127.0.0.1:{server.server_port} login user password {KEY}\n")
    assert (wandb_mode("auto"), wandb_mode("disabled")) == ("online", None)

    (tmp_path / "wandb").mkdir()
    (tmp_path / "wandb" / "settings").write_text("[default]\nmode = offline\n")  # `wandb offline`
    assert wandb_mode("auto") == "offline"

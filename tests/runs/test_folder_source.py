import json
import os
import shutil
import subprocess
import sys

import pytest
from run_folders import LIVE, write_run

from toolkit.errors import BadInput
from toolkit.runs.folder_source import FolderSource, stop
from toolkit.runs.live_map import LiveMap


def test_a_run_is_alive_only_while_its_lock_is_held(tmp_path):
    folder, source = write_run(tmp_path / "a", status="running"), FolderSource(tmp_path)
    with folder.claimed():
        (run,) = source.runs()
    # 300 of 1000 steps, at 100 steps in 2 s.
    assert (run.state, run.progress, run.seconds_left, run.score) == ("running", 0.3, 14, 3)
    (run,) = source.runs()
    assert run.state == "failed" and "killed" in run.error


def test_another_hosts_run_is_alive_until_it_falls_silent(tmp_path):
    folder, source = write_run(tmp_path / "a", status="running"), FolderSource(tmp_path)
    folder.update_summary(host="node17")
    (run,) = source.runs()
    assert run.state == "running"
    with pytest.raises(BadInput, match="runs on node17"):
        stop(run)
    for file in (folder.summary, folder.metrics):
        os.utime(file, (0, 0))
    assert source.runs()[0].state == "failed"


def test_a_process_that_only_has_the_runs_number_is_not_signalled(tmp_path):
    folder = write_run(tmp_path / "a", status="running")
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as bystander:
        folder.update_summary(pid=bystander.pid)
        with folder.claimed(), pytest.raises(BadInput, match="no process"):
            stop(FolderSource(tmp_path).runs()[0])
        bystander.communicate(b"\n")
    assert bystander.returncode == 0


def test_foreign_damaged_and_deleted_folders_do_no_harm(tmp_path):
    write_run(tmp_path / "study" / "arm" / "seed-0")
    write_run(tmp_path / "damaged").summary.write_text("{")
    write_run(tmp_path / "future").update_summary(format=2)
    for name, file in (("hydra", "config.yaml"), ("slurm", "job.json")):
        (tmp_path / name).mkdir()
        (tmp_path / name / file).write_bytes(b"\xff\x00model: 3")
    source = FolderSource(tmp_path)
    runs = {run.name: run for run in source.runs()}
    states = {name: run.state for name, run in runs.items()}
    assert states == {"study/arm/seed-0": "finished", "damaged": "failed", "future": "failed"}
    assert "format 2" in runs["future"].error

    shutil.rmtree(tmp_path / "study")
    gone = runs["study/arm/seed-0"]
    assert source.follow(gone)[0].rows == 0 and not source.details(gone).settings
    assert len(source.runs()) == 2 and not (tmp_path / "study").exists()


@pytest.mark.parametrize(
    "change", [{"format": 2}, {"shade": [[1], [1, 2]]}, {"aspect": 0}, {"marks": {"goal": []}}]
)
def test_a_map_that_cannot_be_drawn_is_no_map(change):
    assert LiveMap.parse(json.dumps(LIVE).encode()) is not None
    assert LiveMap.parse(json.dumps(LIVE | change).encode()) is None

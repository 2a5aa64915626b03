import os
import signal
import time

import pytest
from filelock import FileLock
from run_folders import wait_for

from toolkit.errors import BadInput
from toolkit.runs import jobs
from toolkit.runs.folder_source import FolderSource, stop
from toolkit.runs.jobs import Job


@pytest.fixture
def busy_core(tmp_path, monkeypatch):
    """A machine of one core, which an earlier job holds."""
    monkeypatch.setenv("TOOLKIT_CORES", "1")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with FileLock(jobs._queue() / f"{time.time_ns()}-0-1") as ticket:
        yield ticket


def launched(folder, *words):
    job = Job(folder)
    job.launch(words)
    wait_for(lambda: job.read()["pid"])
    return job


def test_jobs_wait_for_a_core_and_then_go_in_order(tmp_path, busy_core):
    first = launched(tmp_path / "runs" / "first", "--version")
    second = launched(tmp_path / "runs" / "second", "recipe", "nonsense")
    time.sleep(0.8)
    assert (first.state(), second.state()) == ("queued", "queued")
    with pytest.raises(BadInput, match="has a job already"):
        first.launch(["--version"])

    busy_core.release()
    wait_for(lambda: second.state() == "failed")
    assert first.state() == "finished" and first.read()["time"] < second.read()["time"]
    source = FolderSource(tmp_path / "runs")
    run = next(run for run in source.runs() if run.name == "second")
    assert "status 2" in run.error and "unknown recipe nonsense" in source.details(run).log


def test_a_queued_job_can_be_stopped_and_a_killed_one_has_failed(tmp_path, busy_core):
    job = launched(tmp_path / "runs" / "a", "--version")
    stop(FolderSource(tmp_path / "runs").runs()[0])
    wait_for(lambda: job.state() == "stopped")
    assert job.log.read_text() == ""

    job = launched(tmp_path / "runs" / "b", "--version")
    os.kill(job.read()["pid"], signal.SIGKILL)
    wait_for(lambda: job.state() == "failed")

import json
import signal
import subprocess
import sys
import time

import psutil

from toolkit.cli.main import main

STUDY = """
arms: {stopped: dqn, undisturbed: dqn}
settings: {task: gym:CartPole-v1, agent.hidden: [8], agent.updates_per_step: 0.1, validations: 2}
"""


def test_without_a_name_it_lists_the_studies(capsys):
    assert main(["study"]) == 0
    assert "navigation" in capsys.readouterr().out


def test_an_unknown_study_is_bad_input(capsys):
    assert main(["study", "navigatoin"]) == 2
    assert "choose" in capsys.readouterr().err


def test_a_study_that_is_stopped_and_killed_ends_as_an_undisturbed_one(tmp_path, capsys):
    (tmp_path / "s.yaml").write_text(STUDY)
    out = tmp_path / "out"
    words = ["study", str(tmp_path / "s.yaml"), "--out", str(out), "--jobs", "1", "--seeds", "2"]
    words += ["--steps", "4000", "--episodes", "2"]

    def rows():
        return sum(file.stat().st_size for file in out.glob("runs/*/seed-1/metrics.jsonl"))

    def interrupt(number):
        before = rows()
        command = [sys.executable, "-m", "toolkit", *words]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            while rows() <= before:
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.01)
            workers = psutil.Process(process.pid).children()
            process.send_signal(number)
            said = process.stderr.read()  # Until the workers too have ended.
        assert all(not w.is_running() or w.status() == psutil.STATUS_ZOMBIE for w in workers)
        return process.returncode, said

    status, said = interrupt(signal.SIGTERM)
    assert status == 143 and said.endswith(f"--out {out}\n") and "Traceback" not in said
    assert "Likely duration" in said
    summaries = [json.loads(file.read_text()) for file in out.glob("runs/*/*/summary.json")]
    assert [(s["status"], 0 < s["env_steps"] < 4000) for s in summaries] == [("stopped", True)] * 2
    assert interrupt(signal.SIGKILL)[0] == -9

    assert main(words) == 0
    for seed in ("seed-0", "seed-1"):
        one, other = (file.read_bytes() for file in out.glob(f"runs/*/{seed}/policy.safetensors"))
        assert one == other

    written = {file: file.stat().st_mtime_ns for file in out.glob("runs/*/*/*")}
    assert main(words) == 0
    assert "Every run has finished already" in capsys.readouterr().err
    assert written == {file: file.stat().st_mtime_ns for file in out.glob("runs/*/*/*")}

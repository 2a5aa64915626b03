"""A worker process. It reads one job a line, and answers each with one line."""

import json
import os
import queue
import signal
import sys
import threading
import traceback
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock

from toolkit.api.evaluation import evaluate
from toolkit.api.training import configure, train
from toolkit.errors import Refusal, Stopped
from toolkit.files import write_text
from toolkit.runs.config import FORMAT
from toolkit.runs.folder import RunFolder, json_ready

SIGNAL_SECONDS = 5.0


def train_seeds(settings: dict[str, Any], folders: list[tuple[int, str]]) -> None:
    """Finish some runs of one group. Those that stand at the same step train side by side."""
    from toolkit.runs.checkpoints import read_checkpoint

    found, config = configure(settings["recipe"], settings)
    stacks: dict[int | None, dict[int, RunFolder]] = defaultdict(dict)
    for seed, path in folders:
        folder, step = RunFolder(Path(path)), None
        if folder.path.is_dir():
            with FileLock(folder.lock):  # A killed study's worker may still be saving.
                step = 0 if folder.config.exists() else None
        if folder.checkpoint.exists():
            step = 1 + read_checkpoint(folder.checkpoint)["toolkit"]["env_steps"]
        if folder.read_summary().get("status") != "finished":
            stacks[step][seed] = folder
    for step, stack in stacks.items():
        configs = [replace(config, seed=seed) for seed in stack]
        for result in train(found, configs, list(stack.values()), resume=step is not None):
            if result.summary["status"] != "finished":
                raise Refusal("a limit of the trainer's ended the run early: use `steps` instead")


def evaluate_seeds(recipe: str, changes: dict[str, Any], files: list[str]) -> None:
    """Evaluate runs in a scenario; each file lies two levels down in its run's folder."""
    for file in map(Path, files):
        verdict = evaluate(file.parents[1], changes, recipe=recipe)
        figures = {name: getattr(verdict, name) for name in ("evaluation", "baselines", "episodes")}
        write_text(file, json.dumps(json_ready({"format": FORMAT, "scenario": changes} | figures)))


def _answer(job: dict[str, Any]) -> dict[str, Any]:
    from toolkit.api.study_runner import rehearsal

    kinds: dict[str, Any] = {
        "rehearse": rehearsal.rehearse,
        "check_scenario": rehearsal.check_scenario,
        "train": train_seeds,
        "evaluate": evaluate_seeds,
    }
    try:
        return {"value": kinds[job.pop("kind")](**job)}
    except Refusal as error:
        return {"error": str(error), "exit_status": error.exit_status}
    except Exception as error:  # A fault in a recipe's code, whose author needs to see where.
        traceback.print_exc()
        return {"error": f"{type(error).__name__}: {error}"}


def _listen(jobs: "queue.SimpleQueue[bytes]", idle: threading.Event) -> None:
    """Pass jobs on. Input ends when the study does, however it ends; then stop as on SIGTERM."""
    with os.fdopen(os.dup(0), "rb") as lines:
        for line in lines:
            idle.clear()
            jobs.put(line)
    jobs.put(b"")
    while not idle.is_set():  # A library that is being imported may swallow the first.
        signal.raise_signal(signal.SIGTERM)
        idle.wait(SIGNAL_SECONDS)


def _stop(number: int, _frame: Any) -> None:
    raise Stopped("stopped", number)


def _serve() -> None:
    jobs: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    idle, answers = threading.Event(), os.dup(1)
    idle.set()
    os.dup2(2, 1)  # Whatever a recipe prints stays out of the answers.
    try:
        signal.signal(signal.SIGTERM, _stop)
        threading.Thread(target=_listen, args=[jobs, idle], daemon=True).start()
        while line := jobs.get():
            answer = _answer(json.loads(line))
            idle.set()
            os.write(answers, f"{json.dumps(answer)}\n".encode())
    except (Stopped, BrokenPipeError):
        idle.set()
        sys.exit(128 + signal.SIGTERM)


if __name__ == "__main__":
    _serve()

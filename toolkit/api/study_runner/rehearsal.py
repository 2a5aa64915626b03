"""In a worker: all that a run could refuse is tried, and a moment of its training is timed."""

import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

from lightning.pytorch import Callback, Trainer

from toolkit.api.study_runner.scores import verdict_scores
from toolkit.api.training import configure
from toolkit.learning.callbacks import greedy_policy
from toolkit.runs.config import override
from toolkit.runs.folder import RunFolder
from toolkit.runs.task import EPISODES, probe_env
from toolkit.runs.training import Extras, Training

TIMED_SECONDS = 0.7
TIMED_EPISODES = 3

_BRIEFLY = {
    "driver": "standard",
    "wandb.mode": "disabled",
    "agent.warmup_steps": 0,
    "steps": 10**9,
    "schedule_steps": 10**9,
}


class _Enough(Exception):
    """The timing is done."""


class _Stopwatch(Callback):
    """Times updates apart from collecting, from the end of the first block on."""

    def __init__(self) -> None:
        self.first: tuple[float, int, int] | None = None
        self.updating = 0.0
        self.rates: dict[str, float] = {}

    def on_train_batch_start(self, *_: Any) -> None:
        self.began = perf_counter()

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        experience, now = trainer.datamodule, perf_counter()  # type: ignore[attr-defined]
        if self.first is None:
            self.first = now, experience.env_steps, experience.updates
            return
        self.updating += now - self.began
        start, steps, updates = self.first
        if now - start > TIMED_SECONDS:
            self.rates = {
                "step": (now - start - self.updating) / (experience.env_steps - steps),
                "update": self.updating / max(1, experience.updates - updates),
            }
            raise _Enough


def rehearse(settings: dict[str, Any], seeds: int, timed: bool) -> dict[str, Any]:
    """What the task settles and, if `timed`, the seconds that each part of a stack's run takes."""
    found, config = configure(settings["recipe"], settings)
    task, agent_class = found.make_task(config), found.agent_class()
    configs = [replace(config, seed=seed) for seed in range(seeds)]
    driver = Training(configs, task, agent_class, Extras()).config.driver
    facts = {"settled": task.settled, "compiled": driver == "compiled"}
    if not timed:
        return facts

    stopwatch = _Stopwatch()
    configs = [override(each, _BRIEFLY) for each in configs]
    training = Training(configs, task, agent_class, Extras(callbacks=[stopwatch]))
    # A fault in training is left for the arm's own runs to meet, where it stops no other arm.
    with tempfile.TemporaryDirectory() as scratch, suppress(Exception):
        training.run([RunFolder(Path(scratch, str(seed))) for seed in range(seeds)], resume=False)
    if not stopwatch.rates:
        return facts

    actors = training.champion.candidates()
    validate = partial(task.validate, greedy_policy(training.agent, actors), len(actors[0]))
    judge = partial(task.judge, greedy_policy(training.agent, training.champion.layers(0)))
    scores, baselines = list(validate()), list(verdict_scores(vars(judge(1)))[1])
    episodes = config.episodes or EPISODES
    one = verdict = _seconds(partial(judge, 1))
    if episodes > TIMED_EPISODES:
        each = (_seconds(partial(judge, TIMED_EPISODES)) - one) / (TIMED_EPISODES - 1)
        verdict += max(0, each) * (episodes - 1)
    seconds = stopwatch.rates | {"validation": _seconds(validate), "verdict": verdict}
    return facts | {"seconds": seconds, "seeds": seeds, "scores": scores, "baselines": baselines}


def check_scenario(settings: dict[str, Any]) -> dict[str, Any]:
    """Refuse a scenario that cannot be built, and tell what it settles."""
    found, config = configure(settings["recipe"], settings)
    task = found.make_task(config)
    probe_env(config, task, found.agent_class())
    return {"settled": task.settled}


def _seconds(work: Callable[[], object]) -> float:
    began = perf_counter()
    work()
    return perf_counter() - began

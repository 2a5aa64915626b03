"""The callback that keeps a run safe: metrics, checkpoints, and a clean stop on a signal."""

import json
import signal
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from lightning.pytorch import Callback, Trainer

from toolkit.errors import Refusal, Stopped
from toolkit.files import write_text
from toolkit.learning.callbacks import Champion, greedy_policy
from toolkit.runs.checkpoints import write_policy
from toolkit.runs.config import FORMAT, as_plain
from toolkit.runs.folder import RunFolder, json_ready
from toolkit.runs.mirror import Mirror
from toolkit.runs.task import Task
from toolkit.settings.run import RunConfig

SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Diverged(Refusal):
    """The weights are no longer numbers."""


@dataclass
class Run:
    """One seed of a training. Only the first rank has a folder and a mirror."""

    config: RunConfig
    folder: RunFolder | None
    mirror: Mirror | None = None


def stop_at_once(number: int, _frame: Any = None) -> None:
    """The signal handler for whenever the checkpoint on disk is already the right one."""
    raise Stopped("stopped", number)


def handle_signals(handler: Any) -> None:
    """Send Ctrl-C and SIGTERM to a handler, if this thread may."""
    if threading.current_thread() is threading.main_thread():
        for number in SIGNALS:
            signal.signal(number, handler)


class Keeper(Callback):
    """It comes after the callbacks that add records or change the state."""

    def __init__(self, runs: Sequence[Run], task: Task, champion: Champion) -> None:
        self.runs, self.task, self.champion = runs, task, champion
        self.experience = champion.experience
        self.circumstances: dict[str, Any] = {}
        self.signal = 0
        """The signal that has stopped training on any rank."""
        self._earlier_seconds = 0.0
        self._began = self._saved = time.monotonic()
        self._saved_steps = -1
        self._sketches: dict[int, tuple[int, dict[str, Any] | None]] = {}

    @property
    def train_seconds(self) -> float:
        """Time spent training, over all the run's sittings."""
        return self._earlier_seconds + time.monotonic() - self._began

    def on_train_start(self, trainer: Trainer, agent: Any) -> None:
        self._began = self._saved = time.monotonic()
        handle_signals(self._note_signal)  # In place of Lightning's, which exits unsaved.
        if self._saved_steps < 0:
            self._save(trainer)

    def on_train_batch_end(self, trainer: Trainer, agent: Any, *_: Any) -> None:
        if any(self.experience.records):
            self._record(trainer, agent)
        overdue = time.monotonic() - self._saved >= self.runs[0].config.checkpoint_seconds
        if trainer.world_size > 1:
            flags = torch.tensor([self.signal, overdue], device=agent.device)
            stop, overdue = trainer.strategy.reduce(flags, reduce_op="max").tolist()
            self.signal = self.signal or stop
        else:
            stop = self.signal
        if stop:
            trainer.should_stop = True
        elif overdue:
            self._save(trainer)

    def on_train_end(self, trainer: Trainer, agent: Any) -> None:
        self._save(trainer)

    def on_exception(self, trainer: Trainer, agent: Any, exception: BaseException) -> None:
        if trainer.strategy.launcher is not None and trainer.is_global_zero:
            trainer.strategy.launcher.kill(signal.SIGTERM)

    def on_save_checkpoint(self, trainer: Trainer, agent: Any, checkpoint: dict[str, Any]) -> None:
        checkpoint["toolkit"] = {
            "format": FORMAT,
            "env_steps": self.experience.env_steps,
            "train_seconds": self.train_seconds,
            "circumstances": self.circumstances,
            "seeds": [as_plain(run.config) for run in self.runs],
        }

    def on_load_checkpoint(self, trainer: Trainer, agent: Any, checkpoint: dict[str, Any]) -> None:
        self._earlier_seconds = checkpoint["toolkit"]["train_seconds"]
        self._saved_steps = checkpoint["toolkit"]["env_steps"]

    def _note_signal(self, number: int, _frame: Any) -> None:
        driver = self.experience.agent.driver
        # Compiling may take long, and until it ends nothing is learned since the last checkpoint.
        if driver is not None and driver.busy_compiling:
            stop_at_once(number)
        self.signal = self.signal or number

    def _record(self, trainer: Trainer, agent: Any) -> None:
        self._require_finite(agent)
        steps, records = self.experience.env_steps, self.experience.records
        for run, figures in zip(self.runs, records, strict=True):
            if figures and run.folder and run.mirror:
                record = {"env_steps": steps, "seconds": round(self.train_seconds, 3)} | figures
                run.folder.append_metrics(record)
                run.mirror.log(record)
        # Users' loggers and callbacks see the first seed.
        first = {"env_steps": steps} | records[0]
        trainer.callback_metrics.update({key: torch.tensor(value) for key, value in first.items()})
        for logger in trainer.loggers:
            logger.log_metrics(first, steps)
        self.experience.latest |= records[0]
        self.experience.records = [{} for _ in records]

    def _require_finite(self, agent: Any) -> None:
        if (
            not torch.stack([weights.detach().sum() for weights in agent.parameters()])
            .isfinite()
            .all()
        ):
            raise Diverged(
                f"the loss turned NaN by step {self.experience.env_steps:,}; the checkpoint from "
                f"step {self._saved_steps:,} is unharmed. Try a lower --agent.learning_rate."
            )

    def _save(self, trainer: Trainer) -> None:
        experience, first = self.experience, self.runs[0].folder
        self._saved = time.monotonic()
        self._require_finite(experience.agent)
        trainer.save_checkpoint(first.checkpoint if first else "", weights_only=False)
        self._saved_steps = experience.env_steps
        for seed, run in enumerate(self.runs):
            if run.folder:
                self.save_result(seed, run.folder)

    def save_result(self, seed: int, folder: RunFolder) -> None:
        """Write a seed's champion, a sketch of what it does, and the counters."""
        config, chosen_at = self.runs[seed].config, self.champion.best[seed]["env_steps"]
        about = {"recipe": config.recipe, "task": config.task, "env_steps": chosen_at}
        layers = self.champion.layers(seed)
        write_policy(folder.policy, layers, about)
        age = chosen_at or self.experience.env_steps  # Until one is chosen, it is the learner.
        if seed not in self._sketches or self._sketches[seed][0] != age:
            policy = greedy_policy(self.experience.agent, layers)
            self._sketches[seed] = age, self.task.sketch(policy)
        if live := self._sketches[seed][1]:
            live["env_steps"] = self.experience.env_steps
            write_text(folder.live, json.dumps(json_ready(live)))
        folder.update_summary(
            env_steps=self.experience.env_steps,
            updates=self.experience.updates,
            train_seconds=round(self.train_seconds, 3),
            policy_env_steps=chosen_at,
        )

"""A progress bar with the time left; in a log file, a line for each tenth of the run."""

from typing import Any

from lightning.pytorch import Callback, Trainer
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

from toolkit.learning.experience import Experience


class ProgressBar(Callback):
    """Shows one training on standard error."""

    def __init__(self, experience: Experience) -> None:
        self.experience = experience
        self.bar = Progress(
            TextColumn("{task.completed:,.0f}/{task.total:,.0f} steps"),
            BarColumn(),
            TimeRemainingColumn(),
            TextColumn("left  {task.description}"),
            console=Console(stderr=True),
            refresh_per_second=2,
            transient=True,
        )

    def on_train_start(self, trainer: Trainer, agent: Any) -> None:
        done = self.experience.env_steps
        self.task = self.bar.add_task("", total=self.experience.steps, completed=done)
        if self.bar.console.is_terminal:
            self.bar.start()

    def on_train_batch_start(self, trainer: Trainer, agent: Any, block: Any, *_: Any) -> None:
        if agent.driver.busy_compiling and block["batches"]:
            self.bar.update(self.task, description="compiling the update")

    def on_train_batch_end(self, trainer: Trainer, agent: Any, *_: Any) -> None:
        experience = self.experience
        score = experience.latest.get("validation/return")
        note = "" if score is None else f"validation return {score:.4g}"
        self.bar.update(self.task, completed=experience.env_steps, description=note)
        if not self.bar.console.is_terminal and experience.due(10):
            left = self.bar.tasks[0].time_remaining or 0
            self.bar.console.out(
                f"{experience.env_steps:,}/{experience.steps:,} steps, {left:.0f} s left  {note}"
            )

    def on_train_end(self, trainer: Trainer, agent: Any) -> None:
        if self.bar.live.is_started:
            self.bar.stop()

    def on_exception(self, trainer: Trainer, agent: Any, exception: BaseException) -> None:
        self.on_train_end(trainer, agent)

"""Takes each cell through its search, its training and its scenarios, as the folders allow."""

import logging
import math
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any, NamedTuple

from toolkit.api.study_runner.outlook import Outlook
from toolkit.api.study_runner.plan import Cell, Group, Plan
from toolkit.api.study_runner.pool import Answer, Pool
from toolkit.api.study_runner.scores import validation_score
from toolkit.errors import BadInput
from toolkit.runs.config import as_plain
from toolkit.settings.notation import format_duration

REMINDER_SECONDS = 120.0

log = logging.getLogger("toolkit")


class Job(NamedTuple):
    """Some seeds of a group to train or, given a scenario, to evaluate."""

    cell: Cell
    group: Group
    scenario: str | None
    seconds: float
    arguments: dict[str, Any]

    @property
    def label(self) -> str:
        return ", scenario ".join(filter(None, [self.group.label, self.scenario]))


class Schedule:
    """All progress is read from the run folders, so a new sitting needs nothing of the last."""

    def __init__(self, plan: Plan, outlook: Outlook) -> None:
        self.plan, self.outlook = plan, outlook
        self.errors: dict[tuple[Group, str | None], str] = {}
        """Why a group's training, or its evaluation in a scenario, has failed in this sitting."""
        self._running: dict[Future[Answer], Job] = {}
        self._waiting = self._next_jobs()

    def run(self, pool: Pool) -> None:
        """Do all that can be done, the longest jobs first."""
        while self._waiting or self._running:
            for job in sorted(self._waiting, key=lambda job: -job.seconds):
                kind = "train" if job.scenario is None else "evaluate"
                self._running[pool.submit(kind, **job.arguments)] = job
            done, _ = wait(self._running, REMINDER_SECONDS, FIRST_COMPLETED)
            news = [self._close(self._running.pop(future), future.result()) for future in done]
            self._waiting = self._next_jobs()
            runs, seconds = self.outlook.remaining()
            if self._waiting or self._running:
                to_train = f"Runs to finish: {runs:,}. " if runs else ""
                news.append(f"{to_train}About {format_duration(seconds)} left.")
            log.info(" ".join(news))

    def failures(self) -> dict[str, str]:
        """The reason for each part that the results lack."""
        failures = {cell.label: cell.failure for cell in self.plan.cells if cell.failure}
        for (group, scenario), error in self.errors.items():
            if scenario is not None:
                failures[f"{group.label}, scenario {scenario}"] = error
        return failures

    def _close(self, job: Job, answer: Answer) -> str:
        if "error" not in answer:
            return f"Finished {job.label}."
        self.errors[job.group, job.scenario] = answer["error"]
        return f"Failed: {job.label}: {answer['error'].rstrip('.')}."

    def _next_jobs(self) -> list[Job]:
        busy = {job.cell for job in self._running.values()}
        idle = [cell for cell in self.plan.cells if cell not in busy and not cell.failure]
        return [job for cell in idle for job in self._advance(cell)]

    def _advance(self, cell: Cell) -> list[Job]:
        """The jobs of a cell's first stage that has any."""
        for other in cell.needs.values():
            if other.failure:
                cell.failure = f"it needs {other.label}, which failed"
            if not other.trained:
                return []
        if cell.final is None and (jobs := self._search(cell)):
            return jobs
        if cell.final is None:
            return []
        if not cell.trained:
            cell.failure = self.errors.get((cell.final, None))
            if (jobs := self._training(cell, cell.final)) or cell.failure:
                return jobs
            cell.trained = True
        return self._evaluations(cell, cell.final)

    def _search(self, cell: Cell) -> list[Job]:
        """The trials still to train; once there are none, the cell has its final group."""
        plan, config, best = self.plan, self.plan.study.config, cell.candidates[0]
        if len(cell.candidates) > 1:
            cell.trials = cell.trials or [plan.group(cell, c, trial=True) for c in cell.candidates]
            if jobs := [job for group in cell.trials for job in self._training(cell, group)]:
                return jobs
            scores = {group: validation_score(group, config.select_by) for group in cell.trials}
            scores = {group: score for group, score in scores.items() if math.isfinite(score)}
            if not scores:
                reason = self.errors.get((cell.trials[0], None), f"no {config.select_by}")
                cell.failure = f"every candidate failed, the first with: {reason}"
                return []
            choose = max if config.select == "highest" else min
            best = dict(choose(scores, key=scores.__getitem__).candidate)
        cell.final = plan.group(cell, best)
        return []

    def _training(self, cell: Cell, group: Group) -> list[Job]:
        if (group, None) in self.errors:
            return []
        _require_untouched(group)
        settings = as_plain(group.config) | self.outlook.settled(group.config)
        jobs = []
        for seeds in self.outlook.stacks(cell, group.unfinished(), trial=group is not cell.final):
            folders = [(seed, group.folder(seed).path) for seed in seeds]
            seconds = self.outlook.training_seconds(cell, group, seeds)
            jobs.append(Job(cell, group, None, seconds, {"settings": settings, "folders": folders}))
        return jobs

    def _evaluations(self, cell: Cell, group: Group) -> list[Job]:
        jobs = []
        for name, changes in self.plan.study.scenarios.items():
            files = [file for file in self.plan.verdict_files(group, name) if not file.exists()]
            if files and (group, name) not in self.errors:
                settled = self.outlook.settled(self.plan.scenario_config(group, name))
                arguments = {"recipe": group.config.recipe, "changes": {**changes, **settled}}
                jobs.append(Job(cell, group, name, 0, arguments | {"files": files}))
        return jobs


def _require_untouched(group: Group) -> None:
    """Refuse a run that `toolkit resume` has since made another one."""
    for folder in map(group.folder, group.seeds):
        stored = folder.settings() if folder.config.exists() else {}
        for name in ("steps", "episodes"):
            wanted = str(getattr(group.config, name) or "null")
            if stored.get(name, wanted) != wanted:
                raise BadInput(
                    f"{folder.path} now has {name} {stored[name]}, not the study's {wanted}: "
                    "move it elsewhere, and it will be trained anew"
                )

"""What the dashboard and the reports know of runs, wherever those are kept."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from toolkit.runs.history import AXIS, History, Record, number
from toolkit.runs.live_map import LiveMap

ACTIVE = ("queued", "starting", "running", "closing")
"""The states of a run that has a process. The others are stopped, failed and finished."""

HEADLINES = ("validation/return", "train/return", "validation/mse", "train/loss")
"""The metrics that tell most of a run, best first."""


class Unreachable(Exception):
    """A source cannot answer now. The message says why."""

    def __init__(self, message: str, least_wait: float = 0.0) -> None:
        super().__init__(message)
        self.least_wait = least_wait
        """Seconds before it is worth asking again."""


@dataclass(frozen=True, kw_only=True)
class RunView:
    """One run as it stands now."""

    key: str
    """What tells it from the source's other runs."""
    name: str
    state: str
    recipe: str = ""
    task: str = ""
    seed: str = ""
    steps: float | None = None
    """Transitions that it is to collect."""
    env_steps: float = 0.0
    seconds_left: float | None = None
    score: float | None = None
    """The final evaluation's return; until then, the latest on validation."""
    error: str = ""
    changed: float = 0.0
    """When it last wrote, in seconds since 1970."""
    summary: Mapping[str, Any] = field(default_factory=dict)
    folder: Path | None = None
    """None for a run that is only known through W&B."""

    @property
    def progress(self) -> float | None:
        """From 0 to 1, if it is known."""
        return min(1.0, max(0.0, self.env_steps / self.steps)) if self.steps else None


@dataclass(frozen=True, kw_only=True)
class Details:
    """What is only fetched for a run that is being looked at."""

    settings: Mapping[str, str] = field(default_factory=dict)
    """By dotted name, as they would be typed."""
    live_map: LiveMap | None = None
    log: str = ""
    """The end of what the run printed."""


class Source(ABC):
    """A collection of runs. Its methods may be slow, and may raise `Unreachable`."""

    title: str
    interval: float
    """Seconds between two looks."""
    steerable = False
    """Whether its runs can be launched, stopped and resumed from here."""

    @abstractmethod
    def runs(self) -> list[RunView]:
        """Every run, the newest first."""

    @abstractmethod
    def follow(self, run: RunView) -> tuple[History, bool]:
        """A run's metrics after fetching some that are new, and whether more are waiting."""

    @abstractmethod
    def details(self, run: RunView) -> Details:
        """A run's settings, map and log."""

    @abstractmethod
    def forget(self, key: str) -> None:
        """Free the memory of a run's metrics."""


def seconds_left(records: Sequence[Record], steps: float | None) -> float | None:
    """Time to reach `steps`, at the pace between the first and last of some records."""
    times = [(number(record.get(AXIS)), number(record.get("seconds"))) for record in records]
    known = [(step, second) for step, second in times if step is not None and second is not None]
    if steps is None or len(known) < 2 or known[-1][0] <= known[0][0]:
        return None
    pace = (known[-1][1] - known[0][1]) / (known[-1][0] - known[0][0])
    return max(0.0, (steps - known[-1][0]) * pace)


def score_of(summary: Mapping[str, Any], records: Sequence[Record]) -> float | None:
    """See `RunView.score`."""
    evaluation = summary.get("evaluation")
    scores = [evaluation.get("return")] if isinstance(evaluation, Mapping) else []
    scores += [record.get(HEADLINES[0]) for record in reversed(records)]
    return next((score for score in map(number, scores) if score is not None), None)


def results_table(summary: Mapping[str, Any]) -> list[list[str]]:
    """A header and rows of equal length, from a summary of any origin."""
    table = summary.get("table")
    if not (isinstance(table, list) and all(isinstance(row, list) and row for row in table)):
        return []
    return [[str(cell) for cell in row] for row in table if len(row) == len(table[0])]


def as_typed(value: Any) -> str:
    """A setting's value as it is written after its flag."""
    if isinstance(value, list | tuple):
        return f"[{','.join(map(as_typed, value))}]"
    return {"None": "null", "True": "true", "False": "false"}.get(str(value), str(value))


def typed_settings(nested: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
    """Nested values of any origin as text, by dotted name."""
    flat: dict[str, str] = {}
    for name, value in nested.items():
        if isinstance(value, Mapping):
            flat |= typed_settings(value, f"{prefix}{name}.")
        else:
            flat[f"{prefix}{name}"] = as_typed(value)
    return flat


def differing(settings: Sequence[Mapping[str, str]]) -> list[str]:
    """The names of the settings in which some runs differ, in their usual order."""
    names = dict.fromkeys(name for each in settings for name in each)
    return [name for name in names if len({each.get(name) for each in settings}) > 1]

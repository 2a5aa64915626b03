"""The thread that does all the dashboard's reading, so that no key waits for a disk or a server."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from textual.message import Message

from toolkit.runs.history import History
from toolkit.runs.sources import Details, RunView, Source, Unreachable

LONGEST_WAIT = 120.0
COURTESY = 0.25
"""Seconds for which long reading rests after a key."""
KEPT = 50
"""Runs whose metrics stay in memory after the cursor has left them."""
SLICE = 0.4
"""Seconds of reading one run's metrics before they are shown and the others have a turn."""


@dataclass
class Listed(Message):
    """The source's runs, as they stand now."""

    runs: list[RunView]


@dataclass
class Followed(Message):
    """More is known of one run."""

    key: str
    history: History
    details: Details
    loading: bool


@dataclass
class Forgotten(Message):
    """A run's metrics are no longer kept."""

    key: str


@dataclass
class Troubled(Message):
    """The source did not answer."""

    text: str
    retry_at: float
    """By `time.monotonic`."""


class Watcher:
    """After a failure it waits twice as long each time, and no key shortens that wait."""

    def __init__(self, source: Source, post: Callable[[Message], object]) -> None:
        self.source, self.post = source, post
        self._wanted: Sequence[str] = ()
        self._runs: dict[str, RunView] = {}
        self._told: dict[str, tuple[object, ...]] = {}
        self._next_listing = self._quiet_until = 0.0
        self._woken, self._closed = threading.Event(), threading.Event()
        # Not one of Textual's workers: quitting would wait for a request that hangs.
        threading.Thread(target=self._watch, daemon=True).start()

    def want(self, keys: Sequence[str]) -> None:
        """Follow these runs from now on."""
        if keys != self._wanted:
            self._wanted = keys
            self._woken.set()

    def give_way(self) -> None:
        """Put off any long reading for a moment, as it would slow the answer to a key."""
        self._quiet_until = time.monotonic() + COURTESY

    def look_now(self) -> None:
        """List the runs without waiting for the next turn."""
        self._next_listing = 0.0
        self._woken.set()

    def close(self) -> None:
        self._closed.set()
        self._woken.set()

    def _watch(self) -> None:
        pause = self.source.interval
        while not self._closed.is_set():
            self._woken.clear()
            try:
                behind = self._look()
            except Exception as error:  # Whatever a stranger's files hold, the dashboard stays up.
                pause = min(LONGEST_WAIT, max(2 * pause, getattr(error, "least_wait", 0.0)))
                text = str(error) if isinstance(error, Unreachable) else repr(error)
                self.post(Troubled(text, time.monotonic() + pause))
                self._closed.wait(pause)
                self._next_listing = 0.0
                continue
            pause = self.source.interval
            if not behind:
                self._woken.wait(max(0.0, self._next_listing - time.monotonic()))

    def _look(self) -> bool:
        """One turn. Returns whether any run has more to read."""
        if time.monotonic() >= self._next_listing:
            self._next_listing = time.monotonic() + self.source.interval
            runs = self.source.runs()
            self._runs = {run.key: run for run in runs}
            self.post(Listed(runs))
        wanted = [self._runs[key] for key in reversed(self._wanted) if key in self._runs]
        behind = [self._follow(run) for run in wanted if not self._woken.is_set()]
        idle = [key for key in self._told if key not in self._wanted]
        for key in idle[:-KEPT]:
            del self._told[key]
            self.source.forget(key)
            self.post(Forgotten(key))
        return any(behind)

    def _follow(self, run: RunView) -> bool:
        until = time.monotonic() + (SLICE if run.key in self._told else 0.0)
        history, behind = self.source.follow(run)
        while behind and time.monotonic() < until and not self._woken.is_set():
            if time.monotonic() < self._quiet_until:
                self._woken.wait(0.02)
            else:
                history, behind = self.source.follow(run)
        details = self.source.details(run)
        known = history, history.rows, details, behind
        if self._told.pop(run.key, None) != known:
            self.post(Followed(run.key, history, details, behind))
        self._told[run.key] = known
        return behind

"""The runs in a folder on this machine, in their true state."""

import os
import re
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from toolkit.errors import BadInput
from toolkit.runs.folder import RunFolder
from toolkit.runs.history import AXIS, History, Tail, last_bytes, number, parse_records
from toolkit.runs.jobs import Job, is_held, stop_holder
from toolkit.runs.live_map import LiveMap
from toolkit.runs.sources import (
    ACTIVE,
    Details,
    RunView,
    Source,
    score_of,
    seconds_left,
    typed_settings,
)

DEPTH = 4
"""Folders are searched this many levels down."""
MOST_FOLDERS = 20_000
"""The search ends after so many, lest a home folder be walked every second."""
SILENCE = 600.0
"""Seconds without a write after which a run on another machine counts as dead."""
KILLED = "its process was killed, or the machine went down"

Value = TypeVar("Value")
Stamp = tuple[int, int] | None


class FolderSource(Source):
    """Only the files that have changed are read again."""

    interval = 1.0
    steerable = True

    def __init__(self, root: Path) -> None:
        self.root, self.title = root, str(root)
        self._views: dict[Path, tuple[tuple[Stamp, ...], RunView]] = {}
        self._born: dict[Path, float] = {}
        self._tails: dict[str, tuple[Tail, History]] = {}

    def runs(self) -> list[RunView]:
        views = {}
        for path in find_runs(self.root):
            folder = RunFolder(path)
            files = folder.config, folder.summary, folder.metrics, Job(path).record
            stamps = tuple(map(_stamp, files))
            seen, view = self._views.get(path, (None, None))
            if view is None or seen != stamps or view.state in ACTIVE:
                name = path.relative_to(self.root).as_posix()
                view = view_of(path, path.resolve().name if name == "." else name)
            if view is not None:
                views[path] = stamps, view
                self._born.setdefault(path, view.changed)
        self._views = views
        return _in_order({path: view for path, (_, view) in views.items()}, self._born)

    def follow(self, run: RunView) -> tuple[History, bool]:
        fresh = Tail(RunFolder(Path(run.key)).metrics), History()
        tail, history = self._tails.get(run.key, fresh)
        records = tail.read()
        history = History() if tail.restarted else history
        history.extend(records)
        self._tails[run.key] = tail, history
        return history, tail.behind

    def details(self, run: RunView) -> Details:
        return details_of(Path(run.key), self.root)

    def forget(self, key: str) -> None:
        self._tails.pop(key, None)


def find_runs(root: Path) -> Iterator[Path]:
    """The folders at or below `root` that hold a config or a job, nearest first."""
    waiting = [(root, 0)]
    for path, depth in waiting:
        with suppress(OSError):
            entries = {entry.name: entry for entry in os.scandir(path)}
            if "config.yaml" in entries or "job.json" in entries:
                yield path
            is_run = "config.yaml" in entries and "metrics.jsonl" in entries
            if depth < DEPTH and len(waiting) < MOST_FOLDERS and not is_run:
                names = (n for n, entry in entries.items() if n[0] != "." and entry.is_dir())
                waiting += [(path / name, depth + 1) for name in sorted(names)]


def view_of(path: Path, name: str) -> RunView | None:
    """A folder as it stands now; None if it holds neither a run nor a job of ours."""
    folder, job = RunFolder(path), Job(path)
    head = _read(folder.config, _heading) or {}
    job_state = job.state()
    state, error, summary = _state(folder)
    if not ({"format", "recipe"} <= head.keys() or "id" in summary):
        return _job_alone(job, name)
    job_is_newer = _time(job.record) > _time(folder.summary)
    if state != "running" and job_state in ACTIVE:
        state = "queued" if job_state == "queued" else "starting" if job_is_newer else "closing"
        error = ""
    elif job_state == "failed" and state == "stopped" and job_is_newer:
        state, error = "failed", "it could not be resumed"
    records = parse_records(last_bytes(folder.metrics, 1 << 14).partition(b"\n")[2])
    steps = float(head["steps"]) if head.get("steps", "").isdecimal() else None
    reached = [summary.get(AXIS), *(record[AXIS] for record in records[-1:])]
    return RunView(
        key=str(path),
        name=name,
        state=state,
        recipe=Path(head.get("recipe", "")).name,
        task=head.get("task", ""),
        seed=head.get("seed", ""),
        steps=steps,
        env_steps=max(number(value) or 0 for value in reached),
        seconds_left=seconds_left(records[-20:], steps) if state == "running" else None,
        score=score_of(summary, records),
        error=error,
        changed=max(map(_time, (folder.config, folder.summary, folder.metrics))),
        summary=summary,
        folder=path,
    )


def details_of(path: Path, root: Path) -> Details:
    """A run's details. One that belongs to a study below `root` has the study's log."""
    folder = RunFolder(path)
    logs = (Job(each).log for each in (path, *path.parents) if each.is_relative_to(root))
    log = next(filter(None, (last_bytes(file, 1 << 15) for file in logs)), b"")
    return Details(
        settings=_read(folder.config, _settings) or {},
        live_map=_read(folder.live, _live_map),
        log=log.decode(errors="replace"),
    )


def stop(run: RunView) -> None:
    """Ask a run to stop with a checkpoint, or take it out of the queue."""
    folder, job = RunFolder(Path(run.key)), Job(Path(run.key))
    if stop_holder(job.read().get("pid"), job.lock):
        return
    if not stop_holder(run.summary.get("pid"), folder.lock):
        host = run.summary.get("host", socket.gethostname())
        if host != socket.gethostname():
            raise BadInput(f"{run.name} runs on {host}: stop it there")
        raise BadInput(f"{run.name} has no process of yours to stop just now")


def _state(folder: RunFolder) -> tuple[str, str, dict[str, Any]]:
    """A run's state, its error and its summary."""
    try:
        summary = folder.read_summary()
        if summary.get("status", "running") == "running":
            if is_held(folder.lock) or _alive_elsewhere(folder, summary):
                return "running", "", summary
            summary = folder.read_summary()  # It may have ended since the first look.
    except (BadInput, OSError, RecursionError) as error:
        return "failed", str(error), {}
    if (status := summary.get("status")) in ("stopped", "failed", "finished"):
        return status, str(summary.get("error") or ""), summary
    return "failed", KILLED, summary


def _alive_elsewhere(folder: RunFolder, summary: dict[str, Any]) -> bool:
    """Shared file systems do not always pass locks on, so another host's run is judged by time."""
    elsewhere = summary.get("host", socket.gethostname()) != socket.gethostname()
    return elsewhere and time.time() - max(_time(folder.summary), _time(folder.metrics)) < SILENCE


def _job_alone(job: Job, name: str) -> RunView | None:
    """A study, or a run that has not yet written its config."""
    state, words = job.state(), job.read().get("words")
    if state is None or not words:
        return None
    is_study = words[0] == "study"
    status = job.read().get("exit_status")
    reason = KILLED if status is None or status < 0 else f"it ended with exit status {status}"
    return RunView(
        key=str(job.folder),
        name=name,
        state="starting" if state == "running" and not is_study else state,
        recipe=Path("".join(words[1:2])).name,
        task="study" if is_study else "",
        error=reason if state == "failed" else "",
        changed=_time(job.record),
        folder=job.folder,
    )


def _in_order(views: dict[Path, RunView], born: dict[Path, float]) -> list[RunView]:
    """Newest first, with a study's runs under it."""
    members: dict[Path, list[RunView]] = {}
    studies = {path for path, view in views.items() if view.task == "study"}
    for path, view in views.items():
        owners = (each for each in path.parents if each in studies) if studies else iter(())
        members.setdefault(next(owners, path), []).append(view)
    newest = sorted(members, key=born.__getitem__, reverse=True)
    return [view for path in newest for view in members[path]]


def _stamp(path: Path) -> Stamp:
    with suppress(OSError):
        status = path.stat()
        return status.st_mtime_ns, status.st_size
    return None


def _time(path: Path) -> float:
    return (_stamp(path) or (0, 0))[0] / 1e9


def _read(path: Path, reader: Callable[[Path, Stamp], Value]) -> Value | None:
    """What a cached reader makes of a file as it is now; None if it is missing or damaged."""
    with suppress(OSError, BadInput):
        return reader(path, _stamp(path))
    return None


@lru_cache(4096)
def _heading(path: Path, _: Stamp) -> dict[str, str]:
    """A config's top-level values. Parsing all of its YAML would take a hundred times as long."""
    text = last_bytes(path, 1 << 20).decode("utf-8-sig", errors="replace")
    return {name: value.strip("'\" \r") for name, value in re.findall(r"(?m)^(\w+): (.*)$", text)}


@lru_cache(256)
def _settings(path: Path, _: Stamp) -> dict[str, str]:
    return typed_settings(RunFolder(path.parent).settings())


@lru_cache(32)
def _live_map(path: Path, _: Stamp) -> LiveMap | None:
    return LiveMap.parse(last_bytes(path, 1 << 24))

"""The runs of a W&B project, through the client's public API. Only what is new is fetched."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

from toolkit.errors import BadInput
from toolkit.runs.history import AXIS, History, number
from toolkit.runs.live_map import LiveMap
from toolkit.runs.sources import (
    ACTIVE,
    Details,
    RunView,
    Source,
    Unreachable,
    score_of,
    seconds_left,
    typed_settings,
)
from toolkit.runs.wandb_account import quieten_client, require_login, trouble

PAGE = 1000
"""Steps of history in one request."""
TIMEOUT = 15
FULL_LISTING_EVERY = 60
"""Looks between listings of every run, which is how deleted ones are noticed."""

_STATES = {"running": "running", "pending": "queued", "preempting": "running"}
_FAULTS = {
    r"\b429\b|rate limit": ("W&B limits the rate of requests", 30.0),
    r"\b40[13]\b|AuthenticationError(?!.*(retrying|in time))": (
        "W&B refuses the key: run `wandb login --relogin`",
        60.0,
    ),
    r"Could not find project": ("W&B has no such project, or your key may not see it", 30.0),
}


@dataclass
class _Followed:
    history: History = field(default_factory=History)
    next_step: int = 0
    live_map: LiveMap | None = None


class WandbSource(Source):
    """The client is loaded at the first look, so on the thread that looks."""

    interval = 5.0

    def __init__(self, path: str) -> None:
        if not re.fullmatch(r"[^/\s]+/[^/]+", path):
            raise BadInput(f"name a W&B project as ENTITY/PROJECT, not {path}")
        require_login()
        self.path, self.title = path, f"W&B {path}"
        self._api: Any = None
        self._remote: dict[str, Any] = {}
        self._views: dict[str, RunView] = {}
        self._followed: dict[str, _Followed] = {}
        self._looks = 0

    def runs(self) -> list[RunView]:
        everything = self._looks % FULL_LISTING_EVERY == 0 or not self._remote
        with self._asking() as api:
            api.flush()
            found = api.runs(self.path, None if everything else self._news(), lazy=False)
            remote = {run.id: run for run in found}
            views = {key: _view(run, self._views.get(key)) for key, run in remote.items()}
        self._remote = remote if everything else self._remote | remote
        self._views = views if everything else self._views | views
        self._looks += 1
        newest = sorted(self._remote.values(), key=lambda run: run.created_at, reverse=True)
        return [self._views[run.id] for run in newest]

    def follow(self, run: RunView) -> tuple[History, bool]:
        followed = self._followed.setdefault(run.key, _Followed())
        remote = self._remote[run.key]
        end = (remote.history_keys or {}).get("lastStep", -1) + 1
        if followed.next_step < end:
            # Other programs' runs may count their steps in thousands, with few rows between.
            span = PAGE * max(1, end // max(1, remote.history_line_count or end))
            stop = min(end, followed.next_step + 5 * span)
            with self._asking():
                limits = {"min_step": followed.next_step, "max_step": stop}
                rows = list(remote.scan_history(page_size=span, use_cache=False, **limits))
            followed.history.extend({AXIS: row.get("_step")} | row for row in rows)
            # The newest rows may be listed before they can be read.
            caught_up = stop == end
            last = max((row["_step"] for row in rows), default=followed.next_step - 1)
            followed.next_step = last + 1 if caught_up else stop
            return followed.history, not caught_up
        return followed.history, False

    def details(self, run: RunView) -> Details:
        followed = self._followed.setdefault(run.key, _Followed())
        remote, steps = self._remote[run.key], number(run.summary.get("map_steps"))
        if steps is not None and (not followed.live_map or followed.live_map.env_steps < steps):
            # The file may be on its way still; then the next look tries again.
            with (
                suppress(Unreachable),
                self._asking(),
                tempfile.TemporaryDirectory() as folder,
                remote.file("live.json").download(folder) as file,
            ):
                followed.live_map = LiveMap.parse(file.buffer.read())
        return Details(settings=typed_settings(remote.config), live_map=followed.live_map)

    def forget(self, key: str) -> None:
        self._followed.pop(key, None)

    def twin(self) -> "WandbSource":
        """A source of the same runs, for another thread to follow."""
        twin = WandbSource(self.path)
        twin._api, twin._remote = self._api, self._remote
        return twin

    def _news(self) -> dict[str, Any]:
        """A filter for the runs that are alive, or have been since the last look."""
        alive = [key for key, view in self._views.items() if view.state in ACTIVE]
        latest = max(run.heartbeat_at or "" for run in self._remote.values())
        return {"$or": [{"name": {"$in": alive}}, {"heartbeatAt": {"$gte": latest}}]}

    @contextmanager
    def _asking(self) -> Iterator[Any]:
        """The client, whose every failure becomes `Unreachable`."""
        try:
            self._api = self._api or _connect()
            yield self._api
        except Exception as error:
            status = getattr(getattr(error, "response", None), "http_status", "")
            signs = f"{type(error).__name__} {status} {' '.join(str(error).split())}"
            for pattern, (message, wait) in _FAULTS.items():
                if re.search(pattern, signs):
                    self._api = None if "key" in message else self._api
                    raise Unreachable(message, wait) from None
            raise Unreachable(f"W&B cannot be reached: {trouble(error)}") from None


def _connect() -> Any:
    quieten_client()
    import wandb

    # Left to itself the client retries in silence, and hides what is wrong.
    wandb.setup(wandb.Settings(x_graphql_retry_max=1, x_graphql_retry_wait_max_seconds=1))
    return wandb.Api(timeout=TIMEOUT)


def _view(run: Any, earlier: RunView | None) -> RunView:
    config, summary = run.config, run.summary_metrics
    state, error = _STATES.get(run.state, "failed"), str(summary.get("error") or "")
    if run.state == "finished":
        state = "stopped" if summary.get("status") in ("stopped", "running") else "finished"
    elif state == "failed":
        error = error or f"W&B lists it as {run.state}"
    beat = datetime.fromisoformat(run.heartbeat_at or run.created_at)
    view = RunView(
        key=run.id,
        name=run.name or run.id,
        state=state,
        recipe=str(config.get("recipe", "")),
        task=str(config.get("task", "")),
        seed=str(config.get("seed", "")),
        steps=number(config.get("steps")),
        env_steps=number(summary.get(AXIS, summary.get("_step"))) or 0.0,
        score=score_of(summary, [summary]),
        error=error,
        changed=beat.replace(tzinfo=beat.tzinfo or UTC).timestamp(),
        summary=summary,
    )
    if state != "running":
        return view
    since = earlier.summary if earlier else {AXIS: 0, "seconds": 0}
    left = seconds_left([since, summary], view.steps)
    return replace(view, seconds_left=earlier.seconds_left if left is None and earlier else left)

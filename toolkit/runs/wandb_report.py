"""Sharing runs as a W&B Report: uploading what the server lacks, then laying the report out."""

import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from filelock import Timeout

from toolkit.errors import BadInput, Refusal
from toolkit.files import writing
from toolkit.runs import upload
from toolkit.runs.comparison import Entry, Method, Problem
from toolkit.runs.folder import RunFolder
from toolkit.runs.history import AXIS
from toolkit.runs.report import score_tables
from toolkit.runs.sources import HEADLINES
from toolkit.runs.wandb_account import is_outage, quieten_client, trouble

PATIENCE = 120.0
"""Seconds that the upload of one run may take."""
PANELS = 6

Place = tuple[str, str, str]
"""A run's entity, project and id."""


def publish(
    title: str, problems: Sequence[Problem], *, public: bool, project: str | None = None
) -> str:
    """Make the report, and return its link.

    Args:
        public: Return a link that opens without an account.
        project: ENTITY/PROJECT, for runs that were read from there and have no folder.
    """
    quieten_client()
    entries = [entry for problem in problems for m in problem.methods for entry in m.entries]
    with _refusing():
        import wandb
        import wandb_workspaces.reports.v2 as wr

        api = wandb.Api(timeout=int(upload.TIMEOUT))
        with ThreadPoolExecutor(4) as threads:
            found = threads.map(lambda entry: _place(api, entry, project), entries)
            places = {entry.view.key: place for entry, place in zip(entries, found, strict=True)}
        entity, home, _ = next(iter(places.values()))
        # The client puts the title into the link as it is, so it holds only what a link may.
        plain = " ".join(re.findall(r"[A-Za-z0-9_.-]+", title))[:100] or "Runs"
        blocks = [block for problem in problems for block in _blocks(problem, places)]
        report = wr.Report(entity=entity, project=home, title=plain, blocks=blocks).save()
        return str(report.enable_share_link() if public else report.url)


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except Refusal:
        raise
    except Exception as error:  # The client raises all kinds.
        if is_outage(error):
            raise Refusal(f"W&B cannot be reached, so try again later: {trouble(error)}") from None
        raise BadInput(f"W&B refuses, so check `wandb login`: {trouble(error)}") from None


def _place(api: Any, entry: Entry, project: str | None) -> Place:
    """Where a run is on W&B, once all of it is there."""
    view = entry.view
    if view.folder is None:
        entity, _, name = str(project).partition("/")
        return entity, name, view.key
    folder, run_id = RunFolder(view.folder), view.summary.get("id")
    if not isinstance(run_id, str):
        raise BadInput(f"{folder.summary} has no id: `toolkit resume` the run first")
    owner, name = upload.destination(folder, upload.stored_values(folder))
    place = owner or api.default_entity, name, run_id
    if not _is_whole(api, place, entry):
        lock = upload.upload_lock(folder)
        # If the lock is taken, the run's own uploader is at work.
        with (
            writing(folder.path),
            suppress(Timeout),
            lock.acquire(timeout=0),
            _refusing(),
            upload.Upload(folder, run_id, "online", PATIENCE) as sitting,
        ):
            sitting.conclude()
    return place


def _is_whole(api: Any, place: Place, entry: Entry) -> bool:
    import wandb

    try:
        remote = api.run("/".join(place))
    except (wandb.errors.CommError, ValueError) as error:
        if is_outage(error):
            raise
        return False
    rows = (remote.history_line_count or 0) >= entry.history.rows
    return rows and remote.summary_metrics.get("status") == entry.view.state


def _blocks(problem: Problem, places: dict[str, Place]) -> list[Any]:
    import wandb_workspaces.reports.v2 as wr

    metrics = sorted(problem.metrics, key=lambda name: name not in HEADLINES)[:PANELS]
    over_seeds = partial(wr.LinePlot, aggregate=True, groupby_aggfunc="mean")
    panels: list[Any] = [
        over_seeds(name, AXIS, [name], groupby_rangefunc="minmax") for name in metrics
    ]
    panels += [wr.MediaBrowser(media_keys=["picture"]), wr.RunComparer(diff_only=True)]
    runsets = [runset for method in problem.methods for runset in _runsets(method, places)]
    commands = [entry.command for m in problem.methods for entry in m.entries if entry.command]
    return [
        wr.H1(problem.title),
        *(wr.MarkdownBlock(_markdown(table)) for table in score_tables(problem)),
        wr.PanelGrid(runsets=runsets, panels=panels),
        *([wr.H2("To repeat"), wr.CodeBlock("\n".join(commands), None)] if commands else []),
    ]


def _runsets(method: Method, places: dict[str, Place]) -> Iterator[Any]:
    import wandb_workspaces.reports.v2 as wr

    ids: dict[tuple[str, str], list[str]] = {}
    for entry in method.entries:
        entity, project, run_id = places[entry.view.key]
        ids.setdefault((entity, project), []).append(run_id)
    for (entity, project), chosen in ids.items():
        yield wr.Runset(entity, project, method.label, filters=f"Metric('ID') in {chosen!r}")


def _markdown(table: list[list[str]]) -> str:
    header, *rows = ([re.sub(r"([^\w\s.,%+±-])", r"\\\1", cell) for cell in row] for row in table)
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' '.join(' | '.join(line).split())} |" for line in lines)

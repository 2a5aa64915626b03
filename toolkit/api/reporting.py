"""`toolkit report`: runs' results as one page, and as a W&B Report."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from toolkit.api.training import configure, stored_config
from toolkit.errors import BadInput
from toolkit.files import paths_of, replacing
from toolkit.runs.commands import as_flags, changed_settings, command_line
from toolkit.runs.comparison import Entry, sort_runs
from toolkit.runs.folder import RunFolder
from toolkit.runs.folder_source import details_of, find_runs, view_of
from toolkit.runs.history import read_history
from toolkit.runs.report import page
from toolkit.runs.wandb_account import require_login
from toolkit.runs.wandb_report import publish

MOST_RUNS = 2000


@dataclass(frozen=True)
class Report:
    """Where a report is."""

    path: Path
    """The HTML page."""
    url: str | None
    """The W&B Report, if one was asked for."""


def report(
    runs: str | Path | Sequence[str | Path],
    *,
    out: str | Path | None = None,
    wandb: bool = False,
    public: bool = False,
) -> Report:
    """Write one self-contained page of runs' results, curves, maps, settings and versions.

    Args:
        runs: Run folders, or folders that hold runs, such as a study's. Runs that differ in their
            seed alone are pooled.
        out: The page. By default `report.html` in the folder if there is one, and else a file in
            the working folder that is named for the time.
        wandb: Also upload whatever W&B lacks of the runs, and build a W&B Report.
        public: Make that report's link one that anyone can open.

    Raises:
        BadInput: If a folder holds no run, or W&B refuses the key. Nothing is written.
        Refusal: Likewise, if W&B cannot be reached.
    """
    paths = paths_of(runs)
    if not paths:
        raise BadInput("name at least one run's folder")
    if public and not wandb:
        raise BadInput("--public shares a W&B Report, so it needs --wandb")
    if wandb:
        require_login()
    if out is None:
        out = paths[0] / "report.html" if len(paths) == 1 else dated_page(Path())
    if Path(out).suffix.lower() not in (".html", ".htm") or Path(out).is_dir():
        raise BadInput(f"--out names the page, as report.html, but got {out}")
    title = paths[0].resolve().name if len(paths) == 1 else None
    return write_report(read_runs(paths), Path(out), title=title, wandb=wandb, public=public)


def write_report(
    entries: Sequence[Entry],
    out: Path,
    *,
    title: str | None = None,
    wandb: bool = False,
    public: bool = False,
    project: str | None = None,
) -> Report:
    """The same for runs that have been read; `project` is that of runs read from W&B."""
    recipes = ", ".join(dict.fromkeys(filter(None, (entry.view.recipe for entry in entries))))
    title, problems = title or f"Runs of {recipes or project}", sort_runs(entries)
    with replacing(out) as draft:
        draft.write_text(page(title, problems), encoding="utf-8", errors="replace")
        url = publish(title, problems, public=public, project=project) if wandb else None
    return Report(out, url)


def dated_page(folder: Path) -> Path:
    """A name for a page that overwrites no earlier one."""
    return folder / f"report-{datetime.now():%Y%m%d-%H%M%S}.html"


def read_runs(paths: Sequence[Path]) -> list[Entry]:
    """Every run at or below some folders, once, named from the folder that holds them all."""
    found: dict[Path, None] = {}
    for path in paths:
        # A study's search chose its settings on other seeds, and is no part of its results.
        home = path / "runs" if (path / "study.json").exists() else path
        within = [run for run in find_runs(home) if _is_run(run)]
        if not within:
            RunFolder.existing(path).settings()
            raise BadInput(f"{RunFolder(path).config} is not the config of a run of this toolkit")
        found |= dict.fromkeys(run.resolve() for run in within)
    if len(found) > MOST_RUNS:
        raise BadInput(
            f"{len(found):,} runs are over a report's limit of {MOST_RUNS:,}: name fewer"
        )
    root = Path(os.path.commonpath([path.parent for path in found]))
    return [_entry(RunFolder(path), path.relative_to(root).as_posix()) for path in found]


def own_settings(folder: RunFolder) -> tuple[str, dict[str, object]]:
    """A run's recipe, and the settings in which it departs from that recipe."""
    _, config = stored_config(folder, None)
    choices = changed_settings(config, configure(config.recipe)[1])
    choices = {name: choices[name] for name in ("task", "preset") if name in choices}
    _, usual = configure(config.recipe, choices)
    _, as_long = configure(config.recipe, choices | {"steps": config.steps})
    usual = replace(usual, validations=as_long.validations)
    return config.recipe, choices | changed_settings(config, usual)


def _is_run(path: Path) -> bool:
    return RunFolder(path).config.is_file() and view_of(path, "") is not None


def _entry(folder: RunFolder, name: str) -> Entry:
    view = view_of(folder.path, name)
    if view is None:
        raise BadInput(f"{folder.path} has gone: leave it out")
    details = details_of(folder.path, folder.path)
    if not details.settings:
        folder.settings()  # Refuses a damaged config by name.
    try:
        recipe, settings = own_settings(folder)
        words = ["recipe", recipe, *as_flags(settings)]
    except BadInput:  # A user's own recipe, whose code a report must not run.
        words = ["recipe", view.recipe, "--config", f"{name}/config.yaml"]
    return Entry(
        view=view,
        details=details,
        history=read_history(folder.metrics),
        command=command_line(words),
    )

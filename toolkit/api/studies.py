"""`toolkit study`: recipes and settings compared over seeds."""

import json
import logging
import os
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from toolkit.api.study_runner.home import Home
from toolkit.api.study_runner.outlook import Outlook
from toolkit.api.study_runner.plan import Plan
from toolkit.api.study_runner.pool import default_jobs, working
from toolkit.api.study_runner.reading import read_study
from toolkit.api.study_runner.schedule import Schedule
from toolkit.errors import Stopped, require_range
from toolkit.files import write_text
from toolkit.settings.notation import format_duration

log = logging.getLogger("toolkit")


@dataclass(frozen=True, kw_only=True)
class StudyResult:
    """A study that has ended, or has only been estimated."""

    folder: Path
    runs: int
    """How many were still to finish at the start."""
    estimated_seconds: float
    """The likely duration, as stated at the start."""
    results: dict[str, Any] = field(default_factory=dict)
    """As in `results.json`. Its "failures" tell why any arm is missing."""


def study(
    source: str | Path | Mapping[str, Any],
    settings: Mapping[str, Any] | None = None,
    *,
    seeds: int | None = None,
    trials: int | None = None,
    out: str | Path | None = None,
    jobs: int | None = None,
    estimate: bool = False,
) -> StudyResult:
    """Train and compare a study's arms, and write its tables and figures.

    Args:
        source: A built-in study's name, a YAML file, or such a file's content as a mapping.
        settings: Run settings for every arm, as `{"steps": 5000}`. They beat the file's.
        seeds: How many seeds to report on, in place of the file's number.
        trials: How many candidates of the search to try, likewise.
        out: The study's folder; by default a new one under `runs/`. Finished runs in it that have
            the same settings are used, and unfinished ones continued.
        jobs: Worker processes, with one thread each; by default one for each core.
        estimate: Only check the arms and tell the likely duration, writing nothing.

    Returns:
        The result. An arm that fails in training raises nothing: see `results["failures"]`.

    Raises:
        BadInput: Before anything is written, if any arm's settings or files are wrong.
        NoRoute: Likewise, if no vessel could make a passage.
        Stopped: On Ctrl-C or SIGTERM, once the checkpoints are whole.
    """
    own = {name: v for name, v in {"seeds": seeds, "trials": trials}.items() if v is not None}
    design = read_study(source, settings or {}, own)
    jobs = default_jobs() if jobs is None else jobs
    require_range("jobs", jobs, 1, 1024)
    stamp = f"{datetime.now():%Y%m%d-%H%M%S}-{os.getpid()}"
    folder = Path("runs", f"study-{design.name}-{stamp}") if out is None else Path(out)
    plan = Plan(design, folder)
    home = Home(plan)
    outlook = Outlook(plan, home, jobs)
    try:
        with working(jobs) as pool:
            log.info("Checking and timing each arm.")
            outlook.rehearse(pool)
            schedule = Schedule(plan, outlook)
            runs, seconds = outlook.remaining()
            results = {}
            if not estimate:
                with home.claimed() as moved:
                    log.info(f"{duration_line(runs, seconds)} Folder: {folder}")
                    if moved:
                        log.info(f"Its results for other settings have moved to {moved}/.")
                    schedule.run(pool)
                    results = _report(plan, schedule.failures())
    except Stopped as stop:
        mend = f"to continue, repeat the command with --out {shlex.quote(str(folder))}"
        message = f"stopped; {mend}" if home.file.exists() else "stopped before any training"
        raise Stopped(message, stop.exit_status - 128) from None
    return StudyResult(folder=folder, runs=runs, estimated_seconds=seconds, results=results)


def duration_line(runs: int, seconds: float) -> str:
    """The work ahead, as a sentence."""
    if not runs and not seconds:
        return "Every run has finished already."
    return f"Runs to train: {runs:,}. Likely duration: about {format_duration(seconds)}."


def _report(plan: Plan, failures: Mapping[str, str]) -> dict[str, Any]:
    from toolkit.api.study_runner.results import gather
    from toolkit.export.study_figures import write_figures
    from toolkit.export.study_tables import write_tables

    results = gather(plan, failures)
    write_text(plan.out / "results.json", json.dumps(results, indent=1) + "\n")
    write_tables(plan.out, results)
    write_figures(plan.out, results)
    return results

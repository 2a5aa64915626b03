"""Training: `toolkit recipe` and `toolkit resume`."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from toolkit.errors import BadInput
from toolkit.recipes.catalogue import find_recipe, is_file
from toolkit.recipes.recipe import Recipe
from toolkit.runs.config import flatten, override, read_yaml
from toolkit.runs.folder import RunFolder
from toolkit.runs.ranks import is_first_rank
from toolkit.settings.run import RunConfig

if TYPE_CHECKING:
    from lightning.pytorch import Callback
    from lightning.pytorch.loggers import Logger

log = logging.getLogger("toolkit")


@dataclass(frozen=True)
class RunResult:
    """A run that has ended."""

    folder: Path
    summary: dict[str, Any]
    """As in `summary.json`."""


def recipe(
    name: str | Path,
    settings: Mapping[str, Any] | None = None,
    *,
    config: str | Path | None = None,
    out: str | Path | None = None,
    callbacks: "Sequence[Callback]" = (),
    loggers: "Sequence[Logger]" = (),
    progress: bool = False,
) -> RunResult | None:
    """Train a recipe, evaluate it, and write a run folder.

    Args:
        name: A built-in recipe, or a Python file that defines `RECIPE`.
        settings: By the names of the flags, as `{"seed": 1, "agent.hidden": [64, 64]}`.
        config: A YAML file of settings, which `settings` override.
        out: The run folder; by default a new one under `runs/`.
        callbacks: Lightning callbacks of your own.
        loggers: Lightning loggers, which get the rows of `metrics.jsonl`.
        progress: Show a progress bar.

    Returns:
        The result; with several ranks, None on all but the first.

    Raises:
        BadInput: Before anything is written, if a setting or a file is wrong.
        NoRoute: Likewise, if no vessel could make the passage.
        Stopped: On Ctrl-C or SIGTERM, once the checkpoint is whole.
    """
    found, chosen = configure(name, settings, config)
    folders = None if out is None else [RunFolder(Path(out))]
    extras = {"callbacks": callbacks, "loggers": loggers, "progress": progress}
    return next(iter(train(found, [chosen], folders, resume=False, **extras)), None)


def resume(
    run: str | Path,
    steps: int | None = None,
    *,
    settings: Mapping[str, Any] | None = None,
    recipe: str | Path | None = None,
    callbacks: "Sequence[Callback]" = (),
    loggers: "Sequence[Logger]" = (),
    progress: bool = False,
) -> RunResult | None:
    """Continue a run from its last checkpoint, as `recipe` would have gone on.

    Args:
        run: Its folder.
        steps: A new total of transitions. The schedules stay those of the first total.
        settings: Those that do not change what is learned, such as `trainer.devices`.
        recipe: The recipe's file, if the run has one of your own; a run folder alone never
            causes code to run.
    """
    folder = RunFolder.existing(run)
    found, config = stored_config(folder, recipe)
    changed = override(config, {**(settings or {}), **({} if steps is None else {"steps": steps})})
    if changed.steps != config.steps:
        changed = replace(changed, schedule_steps=config.schedule_steps or config.steps)
    summary = folder.read_summary()
    if changed == config and summary.get("status") == "finished" and folder.policy.exists():
        log.info("The run has finished already; --steps extends it.")
        return RunResult(folder.path, summary)
    extras = {"callbacks": callbacks, "loggers": loggers, "progress": progress}
    return next(iter(train(found, [changed], [folder], resume=True, **extras)), None)


def configure(
    name: str | Path, settings: Mapping[str, Any] | None = None, file: str | Path | None = None
) -> tuple[Recipe, RunConfig]:
    """A recipe, and its complete, checked settings. It loads no torch and reads no forecast."""
    name = str(name)
    found = find_recipe(name)
    given = (flatten(read_yaml(Path(file))) if file else {}) | flatten(settings or {})
    other = str(given.get("recipe", name))
    if Path(other).name.lower() != Path(name).name.lower():
        raise BadInput(f"these settings are for the recipe {other}, not {name}: name that one")
    config = found.configure(given | {"recipe": _absolute(name) if is_file(name) else name})
    forecast = tuple(map(_absolute, config.forecast))
    return found, replace(config, forecast=forecast, map=config.map and _absolute(config.map))


def stored_config(folder: RunFolder, recipe_file: str | Path | None) -> tuple[Recipe, RunConfig]:
    """A run's recipe and settings."""
    settings = folder.settings()
    name = str(settings.get("recipe", ""))
    if "format" not in settings or not name:
        raise BadInput(f"{folder.config} is not the config of a run of this toolkit")
    if is_file(name) and recipe_file is None:
        raise BadInput(
            f"this run needs its own recipe's code: if you trust it, add --recipe {name}"
        )
    return configure(recipe_file or name, settings)


def train(
    found: Recipe,
    configs: Sequence[RunConfig],
    folders: Sequence[RunFolder] | None,
    *,
    resume: bool,
    **extras: Any,
) -> list[RunResult]:
    """Train seeds side by side as members of one module, each into its own folder.

    Args:
        configs: Alike in all but the seed.
        folders: One for each; None makes new ones under `runs/`.
        resume: Whether the folders hold runs already, which must stand at the same step.
        extras: `callbacks`, `loggers` and `progress`, as for `recipe`.
    """
    first = is_first_rank(configs[0])
    if first and not resume:
        _refuse_early(configs[0], folders or [])

    from toolkit.runs.training import Extras, Training

    task = found.make_task(configs[0], folders[0].path if resume and folders else None)
    configs = [override(config, task.settled) for config in configs]
    training = Training(configs, task, found.agent_class(), Extras(**extras))
    if not first:
        training.run(folders or [], resume=resume)
        return []
    for note in task.notes:
        log.info(note)
    folders = folders or [RunFolder.unused(config.recipe) for config in configs]
    summaries = training.run(folders, resume=resume)
    return [RunResult(f.path, summary) for f, summary in zip(folders, summaries, strict=True)]


def _refuse_early(config: RunConfig, folders: Sequence[RunFolder]) -> None:
    """The refusals that need not wait for torch to load."""
    for folder in folders:
        folder.require_no_run()
    for path in filter(None, (*config.forecast, config.map)):
        if not Path(path).exists():
            raise BadInput(f"there is no file {path}: check the path")


def _absolute(path: str) -> str:
    return str(Path(path).expanduser().resolve())

"""`toolkit evaluate`: a trained policy on any scenario."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from toolkit.api.training import stored_config
from toolkit.errors import BadInput
from toolkit.runs.config import flatten, override, spelling
from toolkit.runs.folder import RunFolder
from toolkit.runs.task import Verdict
from toolkit.settings.navigation import MECHANISMS
from toolkit.settings.run import SCENARIO_SETTINGS, RunConfig
from toolkit.settings.scenario import ScenarioConfig

CONDITIONS = ("safety", "position_noise", "current", "predictor", "baselines")
"""The settings under `navigation` that may differ from those that a policy was trained with."""

log = logging.getLogger("toolkit")


def evaluate(
    run: str | Path,
    scenario: Mapping[str, Any] | None = None,
    *,
    episodes: int | None = None,
    recipe: str | Path | None = None,
    safety: bool | Sequence[str] | None = None,
    position_noise: float | None = None,
) -> Verdict:
    """Score a run's greedy policy beside the baselines. The run folder is left as it is.

    Args:
        run: The run's folder.
        scenario: Settings such as `forecast`, `start`, `goal`, `speed`, `map` or `flow`. A new
            forecast or map stands by itself; anything else changes the run's own scenario.
            Under `navigation` it may also set the `CONDITIONS`, as `navigation.current`.
        episodes: How many; by default as in the run.
        recipe: The recipe's file, if the run has one of your own.
        safety: The whole safety layer, none of it, or some of action_filter, conservative_mode,
            trap_stop and kalman_filter; by default as in the run.
        position_noise: Standard deviation, in cells, of the position that the vessel is told.

    Returns:
        The verdict, whose `evaluation` has the fields of the run's summary.
    """
    folder = RunFolder.existing(run)
    found, config = stored_config(folder, recipe)
    changes = flatten(scenario or {}) | _safety_settings(safety)
    if position_noise is not None:
        changes["navigation.position_noise"] = position_noise
    trained, config = config, in_scenario(config, changes)
    moved = any(name.partition(".")[0] in SCENARIO_SETTINGS for name in changes)
    own_predictor = trained.navigation.predicts and "navigation.predictor" not in changes
    if moved and own_predictor and config.navigation.predicts:
        from toolkit.recipes.tasks.predictors import KEPT

        config = override(config, {"navigation.predictor": folder.path / KEPT})
    if episodes is not None:
        config = override(config, {"episodes": episodes})

    from toolkit.learning.callbacks import greedy_policy
    from toolkit.runs.checkpoints import read_policy, require_fit
    from toolkit.runs.task import probe_env

    layers = read_policy(folder.policy)
    task = found.make_task(config, None if moved else folder.path)
    agent_class = found.agent_class()
    agent = agent_class(config.agent, probe_env(config, task, agent_class))
    require_fit(folder.policy, layers, agent.actors())
    for note in task.notes:
        log.info(note)
    return task.judge(greedy_policy(agent, layers), config.episodes)


def _safety_settings(safety: bool | Sequence[str] | None) -> dict[str, bool]:
    if safety is None:
        return {}
    if isinstance(safety, bool):
        safety = MECHANISMS if safety else ()
    chosen = [spelling(name) for name in ([safety] if isinstance(safety, str) else safety)]
    if unknown := [name for name in chosen if name not in MECHANISMS]:
        raise BadInput(f"unknown safety mechanism {unknown[0]}: choose {', '.join(MECHANISMS)}")
    return {f"navigation.safety.{name}": name in chosen for name in MECHANISMS}


def in_scenario(config: RunConfig, changes: Mapping[str, Any]) -> RunConfig:
    """A run's settings under the flat `scenario` of `evaluate`."""
    for name in changes:
        section, inner, *_ = *name.split("."), ""
        allowed = inner in CONDITIONS if section == "navigation" else section in SCENARIO_SETTINGS
        if not allowed or section in config.foreign_settings:
            raise BadInput(f"{name} is not part of a scenario of the task {config.task}")
    if changes.get("navigation.current", "predicted") != "predicted":
        config = override(config, {"navigation.predictor": None})
    to_a_map = config.forecast and changes.keys() & {"flow", "flow_peak", "land_share"}
    if to_a_map or changes.keys() & {"forecast", "map"}:
        config = replace(config, **vars(ScenarioConfig()))
    return override(config, changes)

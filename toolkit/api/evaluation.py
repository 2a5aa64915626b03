"""`toolkit evaluate`: a trained policy on any scenario."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from toolkit.api.training import stored_config
from toolkit.errors import BadInput
from toolkit.runs.config import flatten, override
from toolkit.runs.folder import RunFolder
from toolkit.runs.task import Verdict
from toolkit.settings.run import SCENARIO_SETTINGS, RunConfig
from toolkit.settings.scenario import ScenarioConfig

log = logging.getLogger("toolkit")


def evaluate(
    run: str | Path,
    scenario: Mapping[str, Any] | None = None,
    *,
    episodes: int | None = None,
    recipe: str | Path | None = None,
) -> Verdict:
    """Score a run's greedy policy beside the baselines. The run folder is left as it is.

    Args:
        run: The run's folder.
        scenario: Settings such as `forecast`, `start`, `goal`, `speed`, `map` or `flow`. A new
            forecast or map stands by itself; anything else changes the run's own scenario.
        episodes: How many; by default as in the run.
        recipe: The recipe's file, if the run has one of your own.

    Returns:
        The verdict, whose `evaluation` has the fields of the run's summary.
    """
    folder = RunFolder.existing(run)
    found, config = stored_config(folder, recipe)
    changes = flatten(scenario or {})
    config = _elsewhere(config, changes)
    if episodes is not None:
        config = override(config, {"episodes": episodes})

    from toolkit.learning.callbacks import greedy_policy
    from toolkit.runs.checkpoints import read_policy, require_fit
    from toolkit.runs.task import probe_env

    layers = read_policy(folder.policy)
    task = found.make_task(config, None if changes else folder.path)
    agent_class = found.agent_class()
    agent = agent_class(config.agent, probe_env(config, task, agent_class))
    require_fit(folder.policy, layers, agent.actors())
    for note in task.notes:
        log.info(note)
    return task.judge(greedy_policy(agent, layers), config.episodes)


def _elsewhere(config: RunConfig, changes: Mapping[str, Any]) -> RunConfig:
    for name in changes:
        section = name.partition(".")[0]
        if section not in SCENARIO_SETTINGS or section in config.foreign_settings:
            raise BadInput(f"{name} is not part of a scenario of the task {config.task}")
    to_a_map = config.forecast and changes.keys() & {"flow", "flow_peak"}
    if to_a_map or changes.keys() & {"forecast", "map"}:
        config = replace(config, **vars(ScenarioConfig()))
    return override(config, changes)

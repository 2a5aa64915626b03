"""What a recipe is, and how its settings are layered."""

import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from toolkit.errors import BadInput
from toolkit.runs.config import flatten, override, require_format
from toolkit.runs.task import Task
from toolkit.settings.describe import settings_of
from toolkit.settings.run import RunConfig

if TYPE_CHECKING:
    from toolkit.learning.agent import Agent

Settings = Mapping[str, Any]
TaskMaker = Callable[[RunConfig, Path | None], Task]
"""From a config, and the run folder that may hold the task's kept inputs, to the task."""

TASKS: Mapping[str, str] = {
    "navigation": "toolkit.recipes.tasks.navigation:NavigationTask",
    "sampling": "toolkit.recipes.tasks.sampling:SamplingTask",
    "gym": "toolkit.recipes.tasks.returns:GymTask",
}

STEPS_A_VALIDATION, FEWEST_VALIDATIONS = 2000, 4
"""A shortened run validates less often, or it would spend most of its time on that."""


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """An algorithm with its settings. A class may be given as `module:name`, to load it late."""

    summary: str
    agent: "str | type[Agent[Any]]"
    defaults: RunConfig
    by_task: Mapping[str, Settings] = field(default_factory=dict)
    """What differs from the defaults on each kind of task."""
    presets: Mapping[str, Settings] = field(default_factory=dict)
    tasks: Mapping[str, str | TaskMaker] = field(default_factory=dict)
    """Kinds of task beside the built-in ones."""

    def configure(self, settings: Settings) -> RunConfig:
        """The defaults, then what the task changes, then the preset, then `settings`."""
        given = flatten(settings)
        if "format" in given:
            require_format(given.pop("format"), "the config")
        if isinstance(given.get("task"), str):
            kind, colon, argument = given["task"].strip().partition(":")
            given["task"] = kind.lower() + colon + argument
        choices: Settings = {name: given[name] for name in ("task", "preset") if name in given}
        config = override(self.defaults, choices)
        if config.task_kind not in TASKS and config.task_kind not in self.tasks:
            known = ", ".join([*self.tasks, "navigation", "sampling"])
            raise BadInput(f"unknown task {config.task}: choose {known} or gym:ID")
        config = override(config, self.by_task.get(config.task_kind, {}))
        if config.preset is not None:
            if config.preset not in self.presets:
                known = " or ".join(self.presets) or "none"
                raise BadInput(f"unknown preset {config.preset}: this recipe has {known}")
            config = override(config, self.presets[config.preset])

        base = {setting.name: setting.value for setting in settings_of(config)}
        config = override(config, given)
        for name, _, value, _ in settings_of(config):
            if name.partition(".")[0] in config.foreign_settings and value != base[name]:
                raise BadInput(f"{name} means nothing to the task {config.task}: leave it out")
        if config.steps < base["steps"] and "validations" not in given:
            worthwhile = max(config.steps // STEPS_A_VALIDATION, FEWEST_VALIDATIONS)
            config = replace(config, validations=min(config.validations, worthwhile))
        return config

    def agent_class(self) -> "type[Agent[Any]]":
        """The algorithm."""
        return _loaded(self.agent)

    def make_task(self, config: RunConfig, kept: Path | None = None) -> Task:
        """The config's task; from the inputs kept in a run folder, if one is given."""
        return _loaded({**TASKS, **self.tasks}[config.task_kind])(config, kept)


def _loaded(thing: Any) -> Any:
    return pkgutil.resolve_name(thing) if isinstance(thing, str) else thing

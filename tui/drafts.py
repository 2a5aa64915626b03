"""A launch that is being filled in: its fields, what is wrong with it, and its command."""

import re
import shlex
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args, get_origin

from toolkit.api.study_runner.plan import Plan
from toolkit.api.study_runner.reading import read_study
from toolkit.api.training import configure
from toolkit.errors import BadInput, require_range
from toolkit.recipes import catalogue, studies
from toolkit.runs import jobs
from toolkit.runs.commands import as_flags
from toolkit.runs.config import read_yaml
from toolkit.runs.sources import as_typed
from toolkit.settings.describe import Setting, settings_of
from toolkit.settings.run import RunConfig

_FIRST = ("task", "preset", "seed", "steps", "platforms")
_FOR_EVERY_ARM = ("steps", "episodes", "forecast", "start", "goal", "speed", "depart", "platforms")


class Field(NamedTuple):
    """One line of the form."""

    name: str
    default: str
    help: str
    choices: Sequence[str] = ()


class Draft(ABC):
    """The form's content. Building one raises `BadInput` if its recipe or study cannot be read."""

    command: str
    cores = 1

    def __init__(self, name: str, root: Path, edits: Mapping[str, str] | None = None) -> None:
        self.name, self.root = name, root
        self.edits = dict(edits or {})
        """What the user has typed, by field."""
        stem = f"{Path(name).stem}-{datetime.now():%Y%m%d-%H%M%S}"
        names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
        self._folder = Field(
            "name",
            next(name for name in names if not (root / name).exists()),
            f"The new folder in {root}.",
        )
        self.fields = [self._folder, *self.own_fields()]

    @property
    def folder(self) -> Path:
        return self.root / self.edits.get("name", self._folder.default)

    def settings(self) -> dict[str, Any]:
        """The edits as settings. Files and free-form sections are typed as several words."""
        settings: dict[str, Any] = {k: v for k, v in self.edits.items() if k != "name"}
        if (files := settings.get("forecast")) is not None:
            settings["forecast"] = [files] if _exists(files) else _words("forecast", files)
        if (pairs := settings.get("trainer")) is not None:
            split = [word.partition("=") for word in _words("trainer", pairs)]
            if not all(name and value for name, _, value in split):
                raise BadInput("write trainer as NAME=VALUE, as in devices=2")
            settings["trainer"] = {name: value for name, _, value in split}
        return settings

    def words(self) -> list[str]:
        """The command, less `toolkit`."""
        return [self.command, self.name, *as_flags(self.settings() | {"out": str(self.folder)})]

    def check(self) -> None:
        """Bring the fields up to date with the task and preset, and refuse what is wrong."""
        with suppress(BadInput):  # `validate` tells of it.
            self.fields = [self._folder, *self.own_fields()]
        listed = {field.name for field in self.fields}
        self.fields += [Field(name, "", "") for name in self.edits if name not in listed]
        name = self.edits.get("name", "")
        if re.search(r"(^|/)\.|^/|\0", name) or len(name.encode()) > 200:
            raise BadInput("name must be that of a folder, without a leading . or /")
        if _exists(str(self.folder)):
            raise BadInput(f"name is taken: {self.folder} exists")
        settings = self.settings()
        for key, paths in (
            ("forecast", settings.get("forecast", ())),
            ("map", [settings.get("map")]),
        ):
            for path in filter(None, paths):
                if path != "null" and not _exists(path):
                    raise BadInput(f"{key}: there is no file {path}")
        self.validate(settings)

    @abstractmethod
    def own_fields(self) -> Iterator[Field]:
        """The fields that apply, given the edits so far."""

    @abstractmethod
    def validate(self, settings: dict[str, Any]) -> None:
        """Refuse wrong settings, and note the cores that right ones need."""


class RecipeDraft(Draft):
    command = "recipe"

    def own_fields(self) -> Iterator[Field]:
        decided = {name: text for name, text in self.edits.items() if name in ("task", "preset")}
        recipe, config = configure(self.name, decided)
        offered = {
            "task": ["navigation", "sampling", *recipe.tasks, "gym:CartPole-v1", "gym:Pendulum-v1"],
            "preset": [*recipe.presets, "null"],
        }
        hidden = {"recipe", *config.foreign_settings}
        defaults = {name: as_typed(getattr(recipe.defaults, name)) for name in offered}
        for setting in sorted(settings_of(config), key=_form_order):
            if setting.name.partition(".")[0] not in hidden:
                field = _field(setting)
                if field.name in offered:
                    field = field._replace(
                        choices=offered[field.name], default=defaults[field.name]
                    )
                yield field

    def validate(self, settings: dict[str, Any]) -> None:
        _, config = configure(self.name, settings)
        devices = config.trainer.get("devices", 1)
        self.cores = (config.threads or 1) * (max(1, devices) if isinstance(devices, int) else 1)


class StudyDraft(Draft):
    command = "study"

    def own_fields(self) -> Iterator[Field]:
        own = {each.name: each for each in settings_of(read_study(self.name, {}, {}).config)}
        yield from (_field(own[name]) for name in ("seeds", "trials"))
        yield Field("jobs", str(jobs.cores()), "Processes at once.")
        shared = {setting.name: setting for setting in settings_of(RunConfig())}
        for name in _FOR_EVERY_ARM:
            yield Field(name, "as the study has it", f"For every arm. {shared[name].help}")

    def validate(self, settings: dict[str, Any]) -> None:
        own = {name: settings.pop(name) for name in settings.keys() & {"seeds", "trials", "jobs"}}
        for name, text in own.items():
            if not text.isdecimal():
                raise BadInput(f"{name} should be a whole number, got {text!r}")
        self.cores = int(own.pop("jobs", jobs.cores()))
        require_range("jobs", self.cores, 1, 1024)
        Plan(read_study(self.name, settings, own), self.folder)


@cache
def launchable() -> dict[str, str]:
    """The built-in recipes and studies, with their summaries."""
    recipes = {name: catalogue.find_recipe(name).summary for name in catalogue.NAMES}
    files = {f"study {name}": studies.FOLDER / f"{name}.yaml" for name in studies.NAMES}
    return recipes | {name: read_yaml(file).get("summary", "") for name, file in files.items()}


def draft_of(choice: str, root: Path) -> Draft:
    """The draft for one of `launchable`, or for a user's FILE.py or FILE.yaml."""
    if choice.startswith("study ") or choice.endswith((".yaml", ".yml")):
        return StudyDraft(choice.removeprefix("study "), root)
    return RecipeDraft(choice, root)


def as_edits(settings: Mapping[str, Any]) -> dict[str, str]:
    """Settings as they would be typed into the form."""
    edits = {name: as_typed(value) for name, value in settings.items()}
    if "forecast" in settings:
        edits["forecast"] = shlex.join(settings["forecast"])
    if "trainer" in settings:
        edits["trainer"] = shlex.join(f"{k}={as_typed(v)}" for k, v in settings["trainer"].items())
    return edits


def _field(setting: Setting) -> Field:
    kinds = (setting.kind, *get_args(setting.kind))
    choices = [str(c) for kind in kinds if get_origin(kind) is Literal for c in get_args(kind)]
    choices += ["true", "false"] * (bool in kinds)
    if isinstance(setting.value, dict):
        return Field(setting.name, "", f"{setting.help} Write them as NAME=VALUE, with spaces.")
    return Field(setting.name, as_typed(setting.value), setting.help, choices)


def _form_order(setting: Setting) -> tuple[int, bool]:
    place = _FIRST.index(setting.name) if setting.name in _FIRST else len(_FIRST)
    return place, setting.name.startswith("reader.")


def _words(name: str, text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:
        raise BadInput(f"{name} has a quotation mark that is not closed") from None


def _exists(path: str) -> bool:
    with suppress(OSError, ValueError, RuntimeError):
        return Path(path).expanduser().exists()
    return False

"""A study's runs: their settings, and their folders, which are named by a digest of those."""

import hashlib
import itertools
import json
import math
import random
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

from toolkit import __version__
from toolkit.api.evaluation import in_scenario
from toolkit.api.study_runner.reading import blaming
from toolkit.api.training import configure
from toolkit.errors import BadInput
from toolkit.recipes.catalogue import is_file
from toolkit.runs.config import as_plain, flatten, suggestion
from toolkit.runs.folder import RunFolder
from toolkit.settings.describe import settings_of
from toolkit.settings.run import RunConfig
from toolkit.settings.study import MAX_TRIALS, Arm, Span, Study, StudyConfig

TRIALS_FROM_RANGES = 10


@dataclass(frozen=True, kw_only=True, eq=False)
class Group:
    """Runs that differ in their seed alone."""

    label: str
    config: RunConfig
    path: Path
    seeds: range
    candidate: Mapping[str, Any]
    """The values that its searched settings have."""

    def folder(self, seed: int) -> RunFolder:
        return RunFolder(self.path / f"seed-{seed}")

    def unfinished(self) -> list[int]:
        """The seeds that still need training."""
        summaries = {seed: self.folder(seed).read_summary() for seed in self.seeds}
        return [seed for seed, summary in summaries.items() if summary.get("status") != "finished"]


@dataclass(kw_only=True, eq=False)
class Cell:
    """One arm under one condition. Its groups become known as the study goes on."""

    arm: Arm
    condition: Mapping[str, Any]
    candidates: list[dict[str, Any]]
    needs: dict[str, "Cell"] = field(default_factory=dict)
    """By setting, the cell whose trained run it names."""
    trials: list[Group] = field(default_factory=list)
    """Each candidate on the validation seeds, if there is a choice."""
    final: Group | None = None
    """The chosen candidate on the reporting seeds."""
    trained: bool = False
    failure: str | None = None

    @property
    def label(self) -> str:
        return ", ".join(filter(None, [self.arm.name, written(self.condition)]))


class Plan:
    """Making one checks the names and ranges of every setting, and writes nothing."""

    def __init__(self, study: Study, out: Path) -> None:
        self.study, self.out = study, out.resolve()
        self._digests: dict[str, list[str]] = {}
        self.cells: list[Cell] = []
        for condition in _combinations(study.conditions):
            earlier: dict[str, Cell] = {}
            for arm in study.arms:
                with blaming(f"arm {arm.name}"):
                    candidates = _candidates(arm, condition, study.config)
                    cell = Cell(arm=arm, condition=condition, candidates=candidates)
                    cell.needs = dict(_needs(arm, earlier))
                earlier[arm.name] = cell
            self.cells += earlier.values()
        self.drafts = {
            cell: [self.group(cell, candidate) for candidate in cell.candidates]
            for cell in self.cells
        }
        """Each candidate on the reporting seeds, less the settings that name other arms."""
        for cell, name in itertools.product(self.cells, study.scenarios):
            with blaming(f"arm {cell.label}, scenario {name}"):
                self.scenario_config(self.drafts[cell][0], name)

    def group(self, cell: Cell, candidate: Mapping[str, Any], *, trial: bool = False) -> Group:
        """A candidate's runs: on the reporting seeds, or as a `trial` on the validation seeds."""
        settings = _plain_settings(cell.arm) | {**cell.condition, **candidate}
        for name, other in cell.needs.items():
            if other.final is not None:
                settings[name] = str(other.final.folder(other.final.seeds[0]).path)
        if trial:
            settings["episodes"] = 1  # Its test episodes are never looked at.
        label = ", ".join(filter(None, [cell.label, written(candidate)]))
        with blaming(f"arm {label}"):
            defaults = {"threads": 1, "wandb.group": self.out.name}
            _, config = configure(cell.arm.recipe, defaults | settings)
            if any(config.trainer.get(name, 1) != 1 for name in ("devices", "num_nodes")):
                raise BadInput("a study trains each run in one process: use --jobs for more cores")
            name = f"{_slug(cell.label)}-{self.digest(config)}"
        return Group(
            label=label,
            config=config,
            path=self.out / ("search" if trial else "runs") / name,
            seeds=self.study.config.selecting_seeds if trial else self.study.config.reporting_seeds,
            candidate=candidate,
        )

    def scenario_config(self, group: Group, scenario: str) -> RunConfig:
        """The settings under which a group is evaluated in a scenario."""
        return in_scenario(group.config, self.study.scenarios[scenario])

    def verdict_files(self, group: Group, scenario: str) -> list[Path]:
        """Where each seed's evaluation in a scenario is kept."""
        name = f"{self.digest(self.scenario_config(group, scenario))}.json"
        return [group.folder(seed).path / "scenarios" / name for seed in group.seeds]

    def digest(self, config: RunConfig) -> str:
        """Stands for all that decides a result: settings, input files' content, and the release."""
        plain = as_plain(config)
        for name in ("seed", "wandb", "checkpoint_seconds"):
            del plain[name]
        inputs = {"forecast": config.forecast, "map": [config.map] if config.map else []}
        if is_file(config.recipe):
            inputs["recipe"] = [config.recipe]
        plain |= {name: [self._content(path) for path in paths] for name, paths in inputs.items()}
        texts = (value for value in flatten(plain).values() if isinstance(value, str))
        policies = [RunFolder(Path(text)).policy for text in texts]  # Of runs that settings name.
        weights = [self._content(str(file)) for file in policies if file.is_file()]
        text = json.dumps([__version__, plain, weights], sort_keys=True)
        text = text.replace(json.dumps(f"{self.out}/")[1:-1], "")  # The folder may be moved.
        return hashlib.sha256(text.encode()).hexdigest()[:12]

    def _content(self, name: str) -> list[str]:
        if name not in self._digests:
            path = Path(name).expanduser()
            files = sorted(filter(Path.is_file, path.iterdir())) if path.is_dir() else [path]
            self._digests[name] = list(map(_file_digest, files))
        return self._digests[name]


def written(settings: Mapping[str, Any]) -> str:
    """Settings as people read them."""
    shown = {
        name: f"[{','.join(map(str, value))}]" if isinstance(value, list | tuple) else value
        for name, value in settings.items()
    }
    return ", ".join(f"{name} {value}" for name, value in shown.items())


def _file_digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}. Check the path.") from None


def _slug(label: str) -> str:
    return "-".join(re.findall(r"[a-z0-9_]+", label.lower()))[:60] or "arm"


def _combinations(choices: Mapping[str, Any]) -> list[dict[str, Any]]:
    return [dict(zip(choices, row, strict=True)) for row in itertools.product(*choices.values())]


def _plain_settings(arm: Arm) -> dict[str, Any]:
    return {name: value for name, value in arm.settings.items() if not str(value).startswith("@")}


def _needs(arm: Arm, earlier: Mapping[str, Cell]) -> Iterator[tuple[str, Cell]]:
    for name in arm.settings.keys() - _plain_settings(arm):
        if (other := str(arm.settings[name])[1:]) not in earlier:
            raise BadInput(f"{name} names @{other}, but no arm above this one is called so")
        yield name, earlier[other]


def _candidates(
    arm: Arm, condition: Mapping[str, Any], config: StudyConfig
) -> list[dict[str, Any]]:
    """The whole grid, or distinct draws. Arms with the same search get the same candidates."""
    _, base = configure(arm.recipe, _plain_settings(arm) | dict(condition))
    kinds = {setting.name: setting.kind for setting in settings_of(base)}
    for name in arm.search:
        if name not in kinds and name.partition(".")[0] not in kinds:
            raise BadInput(f"unknown setting {name}{suggestion(name, kinds)}")
    size = math.prod(math.inf if isinstance(v, Span) else len(v) for v in arm.search.values())
    trials = config.trials or (TRIALS_FROM_RANGES if size == math.inf else size)
    if trials > MAX_TRIALS:
        raise BadInput(f"a grid of {size:,} is over the limit of {MAX_TRIALS:,}: set `trials`")
    if trials >= size:
        return _combinations(arm.search)
    chance, drawn = random.Random(config.search_seed), {}
    for _ in range(100 * int(trials)):
        candidate = {name: _draw(v, kinds.get(name), chance) for name, v in arm.search.items()}
        drawn[written(candidate)] = candidate
        if len(drawn) == trials:
            break
    return list(drawn.values())


def _draw(values: Iterable[Any] | Span, kind: Any, chance: random.Random) -> Any:
    if not isinstance(values, Span):
        return chance.choice(list(values))
    share, low, high = chance.random(), values.low, values.high
    value = low * (high / low) ** share if values.log else low + (high - low) * share
    if int in (kind, *get_args(kind)):
        return round(value)
    return min(max(float(f"{value:.4g}"), low), high)

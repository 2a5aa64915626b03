"""From a study's file to a `Study`."""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

from toolkit.errors import BadInput
from toolkit.recipes import studies
from toolkit.runs.config import flatten, override, read_yaml, require_format, spelling, suggestion
from toolkit.settings.study import MAX_CASES, Arm, Span, Study, StudyConfig

_SECTIONS = ("settings", "arms", "conditions", "search", "scenarios", "measures", "curves")
_PATHS = ("recipe", "forecast", "map")
_CURVES = {"train/return": "return of training episodes", "validation/return": "validation return"}


@contextmanager
def blaming(place: object) -> Iterator[None]:
    """Say where a refusal arose."""
    try:
        yield
    except BadInput as error:
        raise BadInput(f"{place}: {error}") from None


def read_study(
    source: str | Path | Mapping[str, Any], pinned: Mapping[str, Any], own: Mapping[str, Any]
) -> Study:
    """A built-in study, a YAML file, or the same content as a mapping.

    Args:
        pinned: Run settings that beat all in the file, its conditions and search too.
        own: Settings of the study that beat the file's.
    """
    if isinstance(source, Mapping):
        return _study("study", source, Path(), flatten(pinned), own)
    name, path = str(source), Path(source)
    if name in studies.NAMES:
        path = studies.FOLDER / f"{name}.yaml"
    elif not path.suffix and not path.is_file():
        raise BadInput(f"unknown study {name}: choose {', '.join(studies.NAMES)} or a FILE.yaml")
    content = read_yaml(path)
    with blaming(name):
        return _study(path.stem, content, path.parent, flatten(pinned), own)


def _study(
    name: str,
    content: Mapping[str, Any],
    home: Path,
    pinned: dict[str, Any],
    own: Mapping[str, Any],
) -> Study:
    given = {spelling(key): value for key, value in content.items()}
    require_format(given.pop("format", 1), "the study")
    known = [*_SECTIONS, *(field.name for field in fields(StudyConfig))]
    for key in given:
        if key.partition(".")[0] not in known:
            hint = suggestion(key, known)
            raise BadInput(
                f"a study has no {key}{hint if hint.endswith('?') else '.'} A run's settings go "
                "under `settings`, and values to try under `search` or `conditions`."
            )
    part = {key: _mapping(key, given.pop(key, None)) for key in _SECTIONS}
    config = override(override(StudyConfig(), given), own)
    if not part["arms"]:
        raise BadInput("list the methods to compare, as `arms: [dqn, apf_dqn]`")

    conditions = {
        key: _values(key, values)
        for key, values in _located(part["conditions"], home).items()
        if key not in pinned
    }
    scenarios = {
        key: _located(_mapping(key, changes), home) for key, changes in part["scenarios"].items()
    }
    if math.prod(map(len, conditions.values())) * (1 + len(scenarios)) > MAX_CASES:
        raise BadInput(f"conditions times scenarios are over the limit of {MAX_CASES}: split it")
    arms = []
    for label, entry in part["arms"].items():
        with blaming(f"arm {label}"):
            arms.append(_arm(label, entry, part, home, pinned))
    measures = {spelling(key): str(label or key) for key, label in part["measures"].items()}
    curves = {spelling(key): str(label or key) for key, label in part["curves"].items()}
    return Study(
        name=name,
        config=config,
        arms=tuple(arms),
        conditions=conditions,
        scenarios=scenarios,
        measures=measures,
        curves=curves or _CURVES,
    )


def _arm(name: str, entry: Any, part: Mapping[str, Any], home: Path, pinned: dict[str, Any]) -> Arm:
    """An arm's own settings and search beat the shared ones; a condition is set nowhere else."""
    if not isinstance(entry, Mapping):
        entry = {"recipe": entry} if entry else {}
    entry = {spelling(key): value for key, value in entry.items()}
    own_search = _search(_mapping("search", entry.pop("search", None)))
    own = _located(_mapping("settings", entry.pop("settings", None)) | entry, home)
    search = {key: v for key, v in _search(part["search"]).items() if key not in own} | own_search
    settings = _located({"recipe": name}, home) | _located(part["settings"], home) | own | pinned
    conditions = flatten(part["conditions"])
    if twice := conditions.keys() & {*own, *search}:
        raise BadInput(f"{twice.pop()} is also one of the conditions: keep one")
    if "seed" in {*settings, *search, *conditions}:
        raise BadInput("the study chooses each run's seed: set `seeds` and `first_seed` instead")
    if "recipe" in {*search, *conditions}:
        raise BadInput("to compare recipes, give each an arm")
    return Arm(
        name=name,
        recipe=str(settings.pop("recipe")),
        settings=settings,
        search={key: values for key, values in search.items() if key not in pinned},
    )


def _mapping(name: str, section: Any) -> dict[str, Any]:
    """A section as a mapping; one name, or a list of names, maps each to nothing."""
    if isinstance(section, Mapping):
        return {str(key): value for key, value in section.items()}
    names = section if isinstance(section, list | tuple) else [section] if section else []
    if names and name not in ("arms", "measures", "curves"):
        raise BadInput(f"{name} must hold `name: value` lines")
    if not all(isinstance(each, str | Path) for each in names):
        raise BadInput(f"{name} must be a list of names, or `name: value` lines without dashes")
    return dict.fromkeys(map(str, _values(name, names) if names else ()))


def _values(name: str, values: Any) -> tuple[Any, ...]:
    if not isinstance(values, list | tuple | range) or not values:
        raise BadInput(f"{name} needs a list of values, as [1, 2], but has {values!r}")
    if len(set(map(str, values))) < len(values):
        raise BadInput(f"{name} lists a value twice: keep one")
    return tuple(values)


def _search(section: Mapping[str, Any]) -> dict[str, tuple[Any, ...] | Span]:
    return {
        name: _span(name, values) if isinstance(values, str) else _values(name, values)
        for name, values in flatten(section).items()
    }


def _span(name: str, text: str) -> Span:
    number = r"([+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)"
    found = re.fullmatch(rf"{number}\s+to\s+{number}(\s+log)?", text.strip().lower())
    if not found:
        raise BadInput(
            f"to search {name}, give a list, or a range as `0.9 to 0.99` or `1e-4 to 1e-2 log`; "
            f"got {text!r}"
        )
    span = Span(low=float(found[1]), high=float(found[2]), log=bool(found[3]))
    if not (0 if span.log else -math.inf) < span.low < span.high < math.inf:
        raise BadInput(f"the range of {name} must rise, and from above 0 if log; got {text}")
    return span


def _located(settings: Mapping[str, Any], home: Path) -> dict[str, Any]:
    """Dotted settings, in which a file that lies beside the study's is named from there."""

    def locate(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [locate(each) for each in value]
        is_file = isinstance(value, str | Path) and re.search(r"[./]", str(value))
        return str(home / value) if is_file and (home / value).exists() else value

    return {key: locate(v) if key in _PATHS else v for key, v in flatten(settings).items()}

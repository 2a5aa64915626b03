"""Runs sorted for comparison: by the problem they face, then by method, with seeds pooled."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from statistics import fmean, stdev
from typing import Any, NamedTuple

import numpy as np

from toolkit.runs.axes import figure
from toolkit.runs.history import History, Numbers, number
from toolkit.runs.sources import Details, RunView, differing
from toolkit.settings.run import SCENARIO_SETTINGS

POINTS = 200
_PROBLEM = ("task", *SCENARIO_SETTINGS, "platforms")
_INCIDENTAL = ("format", "seed", "wandb", "driver", "threads", "checkpoint_seconds")


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One run, read in full."""

    view: RunView
    details: Details
    history: History
    command: str = ""
    """The command that repeats it."""

    def settings(self, *, of_problem: bool) -> dict[str, str]:
        """Those that set the problem, or else those that make the method."""
        return {
            name: value
            for name, value in self.details.settings.items()
            if (section := name.partition(".")[0]) not in _INCIDENTAL
            and (section in _PROBLEM) == of_problem
        }


class Spread(NamedTuple):
    """A metric over seeds, at (points,) steps."""

    steps: Numbers
    mean: Numbers
    low: Numbers
    high: Numbers


@dataclass(frozen=True)
class Method:
    """Runs that differ in their seed alone."""

    label: str
    entries: Sequence[Entry]

    @property
    def judged(self) -> list[Mapping[str, Any]]:
        """The summaries of the finished runs."""
        views = (entry.view for entry in self.entries if entry.view.state == "finished")
        return [view.summary for view in views if isinstance(view.summary.get("evaluation"), dict)]

    def spread(self, metric: str) -> Spread | None:
        """The mean and range of the seeds, each of which counts as far as it has come."""
        curves = [c for entry in self.entries if (c := entry.history.curve(metric))]
        if not curves:
            return None
        steps = np.unique(np.concatenate([curve.steps for curve in curves]))
        steps = steps[np.unique(np.linspace(0, len(steps) - 1, POINTS).round().astype(int))]
        values = np.array([np.interp(steps, c.steps, c.mean, np.nan, np.nan) for c in curves])
        with warnings.catch_warnings(action="ignore"):
            return Spread(steps, *(f(values, 0) for f in (np.nanmean, np.nanmin, np.nanmax)))


@dataclass(frozen=True)
class Problem:
    """Methods that met the same task in the same sea."""

    title: str
    methods: Sequence[Method]

    @property
    def metrics(self) -> list[str]:
        """What the runs logged, without clocks and the series of single members."""
        names = (name for m in self.methods for e in m.entries for name in e.history.latest)
        return [name for name in dict.fromkeys(names) if "/" in name and not name[-1].isdigit()]

    def scores(self) -> list[tuple[str, int | None, dict[str, list[float]]]]:
        """For each method, then each baseline: its label, its seeds, and each measure's values."""
        rows: list[tuple[str, int | None, dict[str, list[float]]]] = []
        baselines: dict[str, dict[str, dict[str, list[float]]]] = {}
        for method in self.methods:
            summaries = method.judged
            beside = [b for summary in summaries if isinstance(b := summary.get("baselines"), dict)]
            names = dict.fromkeys(name for each in beside for name in each)
            scores = _pooled(summary["evaluation"] for summary in summaries)
            own = {k: v for k, v in scores.items() if not k.endswith(tuple(f"_{n}" for n in names))}
            rows.append((method.label, len(summaries), own))
            for name in names:
                pooled = _pooled(each.get(name) for each in beside)
                means = {key: [fmean(values)] for key, values in pooled.items()}
                if not any(_alike(means, seen) for seen in baselines.get(name, {}).values()):
                    baselines.setdefault(name, {})[method.label] = means
        for name, versions in baselines.items():
            for label, means in versions.items():
                rows.append(
                    (name if len(versions) == 1 else f"{name}, as for {label}", None, means)
                )
        return rows


def sort_runs(entries: Sequence[Entry]) -> list[Problem]:
    """The problems among some runs, in their order."""
    problems = []
    for facing in _grouped(entries, of_problem=True):
        given = facing[0].settings(of_problem=True)
        if given.get("forecast"):
            files = given["forecast"].strip("[]").split(",")
            given["forecast"] = ", ".join(PurePath(file).name for file in files)
        task = given.pop("task", "runs")
        said = (f"{name} {value}" for name, value in given.items() if value not in ("null", ""))
        groups = _grouped(facing, of_problem=False)
        methods = list(map(Method, _labels(groups), groups))
        problems.append(Problem(" · ".join([task, *said]), methods))
    return problems


def mean_and_deviation(values: Sequence[float], seeds: int | None) -> str:
    """As `mean ± standard deviation`, saying so if only some of the seeds have a value."""
    text = figure(fmean(values)) if values else ""
    if len(set(values)) > 1:
        text += f" ± {figure(float(f'{stdev(values):.2g}'))}"
    return f"{text} ({len(values)}/{seeds})" if 0 < len(values) < (seeds or 0) else text


def _grouped(entries: Sequence[Entry], *, of_problem: bool) -> list[list[Entry]]:
    """A second run of one method and seed is no new evidence, so it stands apart."""
    groups: dict[tuple[object, int], list[Entry]] = {}
    seen: Counter[tuple[object, str]] = Counter()
    for entry in sorted(entries, key=lambda entry: entry.view.state != "finished"):
        key = frozenset(entry.settings(of_problem=of_problem).items())
        groups.setdefault((key, seen[key, entry.view.seed]), []).append(entry)
        seen[key, entry.view.seed] += not of_problem
    return list(groups.values())


def _labels(groups: Sequence[Sequence[Entry]]) -> list[str]:
    """A study's arm, a lone run's name, or the recipe and what sets these seeds apart."""
    labels = []
    for group in groups:
        first = group[0].view
        arms = {re.sub(r"-[0-9a-f]{12}/seed-\d+$", "", entry.view.name) for entry in group}
        if len(arms) == 1:
            labels.append(arms.pop())
            continue
        kin = [g[0].settings(of_problem=False) for g in groups if g[0].view.recipe == first.recipe]
        own = group[0].details.settings
        changes = [f"{name}={own.get(name, 'null')}" for name in differing(kin)]
        labels.append(" ".join([first.recipe or "runs", *changes[:3]]))
    twice = {label for label in labels if labels.count(label) > 1}
    return [f"{label} ({n})" if label in twice else label for n, label in enumerate(labels, 1)]


def _pooled(evaluations: Iterable[Any], prefix: str = "") -> dict[str, list[float]]:
    """By dotted name, the numbers in some nested mappings."""
    mappings = [each for each in evaluations if isinstance(each, Mapping)]
    pooled = {}
    for name in dict.fromkeys(name for each in mappings for name in each):
        values = [each.get(name) for each in mappings]
        if numbers := [value for value in map(number, values) if value is not None]:
            pooled[prefix + name] = numbers
        pooled |= _pooled(values, f"{prefix}{name}.")
    return pooled


def _alike(one: Mapping[str, list[float]], other: Mapping[str, list[float]]) -> bool:
    return one.keys() == other.keys() and all(np.allclose(one[k], other[k]) for k in one)

"""The scores of one run, from its summary and its metrics."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from toolkit.api.study_runner.plan import Group
from toolkit.runs.config import flatten
from toolkit.settings.study import Convergence

Records = Sequence[Mapping[str, Any]]


@dataclass(frozen=True)
class Scores:
    """One method's, on one seed."""

    means: dict[str, float]
    episodes: dict[str, list[float]]
    """For the scores that are plain means over the test episodes, each episode's."""


def validation_score(group: Group, name: str) -> float:
    """The mean over seeds of the champion's validation score; NaN unless every seed has one."""
    if group.unfinished():
        return math.nan
    scores = []
    for folder in map(group.folder, group.seeds):
        chosen_at = folder.read_summary()["policy_env_steps"]
        records = {record["env_steps"]: record for record in folder.read_metrics()}
        scores.append(records.get(chosen_at, {}).get(f"validation/{name}"))
    return math.nan if None in scores else fmean(scores)  # type: ignore[arg-type]


def verdict_scores(verdict: Mapping[str, Any]) -> tuple[Scores, dict[str, Scores]]:
    """The policy's scores and each baseline's, from a summary or a scenario's verdict."""
    episodes = verdict.get("episodes", {})
    baselines = {
        name: _scores(figures, episodes, f"_{name}")
        for name, figures in verdict.get("baselines", {}).items()
    }
    if (prior := verdict["evaluation"].get("rmse_prior")) is not None:
        baselines["prior"] = _scores({"rmse": prior}, episodes, "_prior")
    return _scores(verdict["evaluation"], episodes, ""), baselines


def training_scores(records: Records, rule: Convergence) -> dict[str, float]:
    """Means over all training episodes and, given a rule, when the run converged.

    A run that never did counts with all its transitions and episodes, as a lower bound.
    """
    scores = {}
    for name in ("return", "success_rate"):
        rows = [row for row in records if row.get(f"train/{name}") is not None]
        if rows:
            weights = [row["train/episodes"] for row in rows]
            scores[f"train.{name}"] = fmean([row[f"train/{name}"] for row in rows], weights)
    if records and (rule.at_least or rule.at_most):
        reached = converged_at(records, rule)
        step = records[-1]["env_steps"] if reached is None else reached
        episodes = sum(row.get("train/episodes", 0) for row in records if row["env_steps"] <= step)
        scores["converged"] = float(reached is not None)
        scores |= {"transitions_to_converge": step, "episodes_to_converge": episodes}
    return scores


def converged_at(records: Records, rule: Convergence) -> int | None:
    """The transitions at the first validation of the first long enough streak."""
    bounds = [(name, low, math.inf) for name, low in rule.at_least.items()]
    bounds += [(name, -math.inf, high) for name, high in rule.at_most.items()]
    streak: list[int] = []
    for row in records:
        if "validation/return" in row:
            within = all(
                (value := row.get(f"validation/{name}")) is not None and low <= value <= high
                for name, low, high in bounds
            )
            streak = [*streak, row["env_steps"]] if within else []
            if len(streak) == rule.streak:
                return streak[0]
    return None


def _scores(figures: Mapping[str, Any], episodes: Mapping[str, Any], suffix: str) -> Scores:
    means = {name: v for name, v in flatten(figures).items() if isinstance(v, int | float)}
    for part in ("", "jittered."):
        if f"{part}seconds" in means and means.get(f"{part}optimal_seconds"):
            ratio = means[f"{part}seconds"] / means[f"{part}optimal_seconds"]
            means[f"{part}gap_percent"] = 100 * (ratio - 1)
    # Navigation lists its jittered episodes, and averages some figures over arrivals only.
    part, listed = "jittered." * ("jittered" in figures), {}
    for name, mean in means.items():
        key = name.removeprefix(part).replace("success_rate", "success") + suffix
        values = episodes.get(key) if name.startswith(part) else None
        if values and None not in values and math.isclose(fmean(values), mean, rel_tol=1e-6):
            listed[name] = values
    return Scores(means, listed)

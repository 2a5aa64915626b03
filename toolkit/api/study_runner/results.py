"""A study's findings as plain rows: what `results.json` holds, and all other files are made of."""

import json
import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from toolkit import __version__
from toolkit.api.study_runner.plan import Group, Plan, written
from toolkit.api.study_runner.scores import (
    Scores,
    training_scores,
    validation_score,
    verdict_scores,
)
from toolkit.runs.config import FORMAT, as_plain, suggestion
from toolkit.runs.folder import json_ready
from toolkit.runs.statistics import holm, mean_interval, wilcoxon
from toolkit.settings.study import Study

Row = dict[str, Any]
Methods = dict[str, dict[int | None, Scores]]
"""Scores by method and seed. A baseline has no seed."""

_USUAL_MEASURES = (
    *("rmse", "mse", "return", "success_rate", "steps", "gap_percent"),
    *("converged", "transitions_to_converge"),
)

log = logging.getLogger("toolkit")


def gather(plan: Plan, failures: Mapping[str, str]) -> dict[str, Any]:
    """The results of the arms whose every seed has finished."""
    study, cases = plan.study, _cases(plan)
    measures = _measures(study, cases)
    seeds, means, comparisons = [], [], []
    for (condition, scenario), methods in cases.items():
        case = {"condition": condition, "scenario": scenario}
        for method, by_seed in methods.items():
            seeds += [case | {"method": method, "seed": s} | v.means for s, v in by_seed.items()]
        for measure in measures:
            about = case | {"measure": measure}
            means += [about | row for row in _means(methods, measure, study.config.confidence)]
            comparisons += [about | row for row in _comparisons(methods, measure, study)]
    trained = [(cell, cell.final) for cell in plan.cells if cell.trained and cell.final]
    arms = [
        {
            "method": cell.arm.name,
            "condition": written(cell.condition),
            "selected": group.candidate,
            "runs": [group.folder(s).path.relative_to(plan.out).as_posix() for s in group.seeds],
            "settings": {k: v for k, v in as_plain(group.config).items() if k != "seed"},
            "curves": dict(_curves(group, study)),
        }
        for cell, group in trained
    ]
    results = {
        "format": FORMAT,
        "toolkit": __version__,
        "name": study.name,
        "study": asdict(study.config),
        "scenarios": study.scenarios,
        "measures": measures,
        "curves": study.curves,
        "failures": failures,
        "means": means,
        "comparisons": comparisons,
        "seeds": seeds,
        "search": list(_search(plan)),
        "arms": arms,
    }
    return dict(json.loads(json.dumps(json_ready(results), default=str)))


def _cases(plan: Plan) -> dict[tuple[str, str], Methods]:
    """By condition and scenario, the arms and then the baselines, as the first arm met them."""
    arms: dict[tuple[str, str], Methods] = defaultdict(dict)
    baselines: dict[tuple[str, str], Methods] = defaultdict(dict)
    for cell in plan.cells:
        if not cell.trained or (group := cell.final) is None:
            continue
        verdicts = {"": [group.folder(seed).read_summary() for seed in group.seeds]}
        for name in plan.study.scenarios:
            files = plan.verdict_files(group, name)
            if all(file.exists() for file in files):
                verdicts[name] = [json.loads(file.read_bytes()) for file in files]
        for scenario, of_seeds in verdicts.items():
            case = written(cell.condition), scenario
            for seed, verdict in zip(group.seeds, of_seeds, strict=True):
                own, others = verdict_scores(verdict)
                if not scenario:
                    records = group.folder(seed).read_metrics()
                    own.means.update(training_scores(records, plan.study.config.convergence))
                arms[case].setdefault(cell.arm.name, {})[seed] = own
                for name, scores in others.items():
                    baselines[case].setdefault(name, {None: scores})
    return {case: methods | baselines[case] for case, methods in arms.items()}


def _measures(study: Study, cases: Mapping[Any, Methods]) -> dict[str, str]:
    every = [by_seed for methods in cases.values() for by_seed in methods.values()]
    found = {name for by_seed in every for scores in by_seed.values() for name in scores.means}
    for name in study.measures:
        if found and name not in found:
            hint = suggestion(name, found)
            log.warning(f"No run has a value of {name}{hint if hint.endswith('?') else '.'}")
    wanted = study.measures or {name: name for name in _USUAL_MEASURES}
    return {name: label for name, label in wanted.items() if name in found}


def _table(runs: Sequence[Scores], measure: str, by_episode: bool) -> NDArray[np.float64]:
    """(seeds, episodes), or (seeds, 1)."""
    return np.array(
        [r.episodes[measure] if by_episode else [r.means[measure]] for r in runs], float
    )


def _share_episodes(runs: Sequence[Scores], measure: str) -> bool:
    counts = {len(run.episodes.get(measure, ())) for run in runs}
    return len(counts) == 1 and counts != {0}


def _means(methods: Methods, measure: str, confidence: float) -> Iterator[Row]:
    for method, by_seed in methods.items():
        if runs := [scores for scores in by_seed.values() if measure in scores.means]:
            table = _table(runs, measure, _share_episodes(runs, measure))
            learned = None not in by_seed
            row = {"method": method} | _interval(table, confidence, learned)
            deviation = float(table.mean(1).std(ddof=1)) if len(runs) > 1 else None
            row |= {"deviation": deviation, "seeds": len(runs) if learned else None}
            cut_short = measure.endswith("_to_converge") and not all(
                run.means["converged"] for run in runs
            )
            yield row | {"lower_bound": cut_short}


def _interval(table: NDArray[np.float64], confidence: float, learned: bool) -> Row:
    """One seed says nothing of the spread between seeds, however many episodes it played."""
    return mean_interval(
        table.mean(1) if learned and len(table) == 1 else table, confidence
    )._asdict()


def _comparisons(methods: Methods, measure: str, study: Study) -> list[Row]:
    """Each arm less each reference, and each baseline less the first, where both have values."""
    against = [name for name in study.config.against or [study.arms[0].name] if name in methods]
    rows: list[Row] = []
    for place, reference in enumerate(against):
        for method, by_seed in methods.items():
            if method in against[: place + 1] or (place and None in by_seed):
                continue
            if row := _difference(by_seed, methods[reference], measure, study):
                rows.append({"method": method, "against": reference} | row)
    tested = [row for row in rows if row["p"] is not None]
    for row, adjusted in zip(tested, holm([row["p"] for row in tested]), strict=True):
        row["p_holm"] = adjusted
    return rows


def _difference(
    ours: Mapping[int | None, Scores],
    theirs: Mapping[int | None, Scores],
    measure: str,
    study: Study,
) -> Row | None:
    learned = None not in ours or None not in theirs  # Two baselines differ by episode alone.
    pairs = [
        (ours.get(seed) or ours[None], theirs.get(seed) or theirs[None])
        for seed in study.config.reporting_seeds[: None if learned else 1]
    ]
    pairs = [pair for pair in pairs if all(measure in scores.means for scores in pair)]
    if not pairs:
        return None
    by_episode = _share_episodes([scores for pair in pairs for scores in pair], measure)
    own, other = (_table(runs, measure, by_episode) for runs in zip(*pairs, strict=True))
    gaps = own - other
    interval = _interval(gaps, study.config.confidence, learned)
    return {
        "difference": interval.pop("mean"),
        **interval,
        "percent": 100 * gaps.mean() / abs(other.mean()) if other.mean() else None,
        "seeds": len(pairs) if learned else None,
        "p": wilcoxon(gaps.mean(1)) if len(pairs) > 1 else None,
        "p_holm": None,
        "p_episodes": wilcoxon(gaps.mean(0)) if gaps.shape[1] > 1 else None,
    }


def _curves(group: Group, study: Study) -> Iterator[tuple[str, Row]]:
    """The mean over seeds and its interval, from when every seed has a value."""
    records = [group.folder(seed).read_metrics() for seed in group.seeds]
    for key in study.curves:
        lines = [
            np.array([(row["env_steps"], row[key]) for row in rows if row.get(key) is not None]).T
            for rows in records
        ]
        if all(line.size for line in lines):
            steps = np.unique(np.concatenate([line[0] for line in lines]))
            steps = steps[steps >= max(line[0, 0] for line in lines)]
            values = np.transpose([np.interp(steps, *line) for line in lines])
            points = [mean_interval(across, study.config.confidence) for across in values]
            columns = dict(zip(points[0]._fields, zip(*points, strict=True), strict=True))
            yield key, {"env_steps": steps.astype(int).tolist()} | columns


def _search(plan: Plan) -> Iterator[Row]:
    for cell in plan.cells:
        for trial in cell.trials:
            yield {
                "condition": written(cell.condition),
                "method": cell.arm.name,
                "validation_score": validation_score(trial, plan.study.config.select_by),
                "selected": cell.final is not None and cell.final.candidate == trial.candidate,
                "runs": trial.path.relative_to(plan.out).as_posix(),
                **trial.candidate,
            }

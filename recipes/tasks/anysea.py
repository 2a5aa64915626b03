"""The task of steering through any sea: generated seas, judged against their true optimum."""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from toolkit.learning.callbacks import Policy
from toolkit.navigation.anysea.chart import HEADINGS, Chart, Fix
from toolkit.navigation.anysea.environment import AnySeaEnv
from toolkit.navigation.anysea.sailing import Helm, Trip, descent
from toolkit.navigation.anysea.seas import TUNING_SEEDS, VERDICT_SEEDS
from toolkit.navigation.anysea.trials import Trial, score, trials
from toolkit.runs.task import Task, Verdict
from toolkit.settings.anysea import AnySeaRunConfig

EPISODES = 100


class AnySeaTask(Task):
    """Its "return" is the mean of optimum / duration, which is zero for a vessel that fails."""

    def __init__(self, config: AnySeaRunConfig, kept: Path | None = None) -> None:
        self.config = config.anysea

    def make_env(self, seeds: Sequence[int], envs: int, device: torch.device) -> AnySeaEnv:
        return AnySeaEnv(self.config, seeds=seeds, envs=envs, device=device)

    def validate(self, policy: Policy, actors: int) -> dict[str, Tensor]:
        optima = [trial.optimum for trial, _ in self._validation]
        figures = [
            _figures(
                [t.sailed(c, _helm(policy, c, a, actors)) for t, c in self._validation], optima
            )
            for a in range(actors)
        ]
        return {
            name: torch.tensor([each[name] for each in figures])
            for name in ("return", "success_rate")
        }

    def judge(self, policy: Policy, episodes: int | None) -> Verdict:
        own, plain, optima = [], [], []
        for trial in islice(trials(VERDICT_SEEDS), episodes or EPISODES):
            chart = self._chart(trial)
            own.append(trial.sailed(chart, _helm(policy, chart)))
            plain.append(trial.sailed(chart, descent(chart)))
            optima.append(trial.optimum)
        rows = {"policy": _figures(own, optima), "descent": _figures(plain, optima)}
        header = ["", "optimum / time", "arrive", "touch land", "median excess", "90th percentile"]
        table = [[name, *(f"{x:.1%}" for x in row.values())] for name, row in rows.items()]
        finite = {
            name: {key: value if value < math.inf else None for key, value in row.items()}
            for name, row in rows.items()
        }
        return Verdict(
            evaluation=finite.pop("policy"),
            baselines=finite,
            episodes={"return": _paces(own, optima)},
            table=[header, *table],
        )

    @cached_property
    def _validation(self) -> list[tuple[Trial, Chart]]:
        chosen = islice(trials(TUNING_SEEDS), self.config.validation_seas)
        return [(trial, self._chart(trial)) for trial in chosen]

    def _chart(self, trial: Trial) -> Chart:
        return Chart.of(trial.sea.voyage(self.config.judged_error))


def _helm(policy: Policy, chart: Chart, actor: int = 0, actors: int = 1) -> Helm:
    """The helm of one of several actors."""

    def helm(fix: Fix) -> complex:
        observation = torch.tensor(chart.view(fix).features().ravel(), dtype=torch.float32)
        chosen = policy({"observation": observation.expand(actors, -1)})[actor]
        return complex(HEADINGS[int(chosen)])

    return helm


def _paces(trips: list[Trip], optima: list[float]) -> list[float]:
    return [optimum / trip.seconds for trip, optimum in zip(trips, optima, strict=True)]


def _figures(trips: list[Trip], optima: list[float]) -> dict[str, float]:
    return {"return": float(np.mean(_paces(trips, optima))), **score(trips, optima)}

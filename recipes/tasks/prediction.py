"""Prediction as a run's task: the Transformer beside its baselines, on seas it has not seen."""

from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from toolkit.errors import BadInput
from toolkit.export.prediction_picture import draw_prediction
from toolkit.learning.callbacks import Policy
from toolkit.learning.episodes import State
from toolkit.navigation.scenario import REFERENCE_SPEED
from toolkit.ocean.field import Field
from toolkit.ocean.flows import REFERENCE_CELL, Flow, map_field, reference_land
from toolkit.ocean.forecast.reader import open_forecast
from toolkit.ocean.storage import load_field, save_field
from toolkit.prediction.baselines import Estimator, errors, fit_baselines
from toolkit.prediction.seas import FieldSeas, RandomSeas, Seas, split_times
from toolkit.prediction.sensors import Sensors
from toolkit.prediction.wandering import WanderingEnv
from toolkit.runs.task import SEA_FILE, Task, Verdict
from toolkit.settings.notation import format_time, parse_speed
from toolkit.settings.run import RunConfig

SPEED = 2.0
"""m/s through the water on a forecast, unless it is given."""

TRAINING_SEAS, FITTING_EPISODES, VALIDATION_EPISODES, TEST_EPISODES = 50_000, 1000, 200, 500
PAPER_FLOWS = ("double_gyre", "co_rotating", "single_gyre", "uniform")
_TRAINING, _VALIDATION, _TEST = range(3)


class PredictionTask(Task):
    """Simulated seas are split by flow, and a forecast by time."""

    def __init__(self, config: RunConfig, kept: Path | None = None) -> None:
        self.config, self.speed = config.prediction, parse_speed(config.speed or SPEED)
        self.field: Field | None = None
        if kept is not None and (kept / SEA_FILE).exists():
            self.field, _ = load_field(kept / SEA_FILE)
        elif config.forecast:
            with open_forecast(config.forecast, config.reader) as forecast:
                self.field = forecast.read()
        elif config.speed is not None:
            raise BadInput("--speed needs --forecast here: simulated seas come at all strengths")
        if (field := self.field) is not None:
            _, validation, test = (field.time_at(s) for s, _ in split_times(field.seconds))
            held = f"from {format_time(validation)}, and testing from {format_time(test)}"
            self.notes = (*field.notes, f"Held out: validation {held}.")
        self.training = self._seas(_TRAINING, TRAINING_SEAS)
        self.validation = self._samples(self._seas(_VALIDATION, VALIDATION_EPISODES))

    def keep_inputs(self, folder: Path) -> None:
        if self.field is not None:
            save_field(folder / SEA_FILE, self.field, {})

    def make_env(self, seeds: Sequence[int], envs: int, device: torch.device) -> WanderingEnv:
        return WanderingEnv(self.training, self.config, seeds=seeds, envs=envs, device=device)

    def validate(self, policy: Policy, actors: int) -> dict[str, Tensor]:
        predicted = policy({"observation": self.validation["observation"].repeat(actors, 1)})
        scores = errors(predicted.unflatten(0, (actors, -1)), self.validation)
        return {"return": -scores["mse"]} | scores

    def judge(self, policy: Policy, episodes: int | None) -> Verdict:
        """The error as a share of the sea's mean square speed; "return" is its negative."""

        def transformer(observation: Tensor) -> Tensor:
            return torch.cat([policy({"observation": rows}) for rows in observation.split(2048)])

        episodes, methods = (
            episodes or TEST_EPISODES,
            {"Transformer": transformer} | self._baselines,
        )
        samples = self._samples(self._seas(_TEST, episodes))
        own = _scores(methods, samples)
        rows = {"unseen flows" if self.field is None else "held-out times": own}
        if self.field is None:
            flows = {
                name: _scores(methods, self._samples(self._paper_flow(name, episodes // 4 + 1)))
                for name in PAPER_FLOWS
            }
            rows, own = rows | flows, own | {"flows": flows}
        shown = {key: values[len(values) // 2] for key, values in samples.items()}
        windows = {name: method(shown["observation"][None]) for name, method in methods.items()}
        return Verdict(
            evaluation={"return": -own["mse"]} | own,
            table=[
                ["mean square error", *methods, "vs simple", "vs regression"],
                *(_row(name, scores) for name, scores in rows.items()),
            ],
            draw=partial(
                draw_prediction,
                true=shown["ahead"].numpy(),
                wet=shown["wet"].numpy(),
                predicted={name: w.view_as(shown["ahead"]).numpy() for name, w in windows.items()},
            ),
        )

    @cached_property
    def _baselines(self) -> dict[str, Estimator]:
        samples = WanderingEnv(self.training, self.config).samples(FITTING_EPISODES)
        return fit_baselines(Sensors(self.config), samples)

    def _samples(self, seas: Seas) -> State:
        return WanderingEnv(seas, self.config).samples(len(seas.drift))

    def _seas(self, part: int, count: int) -> Seas:
        chance = np.random.default_rng(part)
        if self.field is None:
            return RandomSeas(count, chance)
        span = split_times(self.field.seconds)[part]
        return FieldSeas(self.field, self.speed, span, self.config.horizon, count, chance)

    def _paper_flow(self, name: str, count: int) -> Seas:
        """One of navigation's flows on the reference map, none of which is trained on."""
        flow = Flow(name=name, width=200.0, height=200.0, peak=REFERENCE_SPEED, period=100.0)
        field = map_field(reference_land(), REFERENCE_CELL, flow, np.linspace(0, flow.period, 9))
        span, chance = (0.0, 2 * flow.period), np.random.default_rng(_TEST)
        return FieldSeas(field, REFERENCE_SPEED, span, self.config.horizon, count, chance)


def _scores(methods: dict[str, Estimator], samples: State) -> dict[str, Any]:
    own, *others = (errors(method(samples["observation"]), samples) for method in methods.values())
    names = (f"mse_{name}" for name in list(methods)[1:])
    scores = own | {name: other["mse"] for name, other in zip(names, others, strict=True)}
    return {name: float(score) for name, score in scores.items()}


def _row(name: str, scores: dict[str, float]) -> list[str]:
    own, *simple, regression = (value for key, value in scores.items() if key.startswith("mse"))
    ratios = (own / max(other, 1e-12) for other in (min(simple), regression))
    return [name, *(f"{e:.4f}" for e in (own, *simple, regression)), *(f"{r:.2f}" for r in ratios)]

"""Adaptive sampling as a run's task: the policy's analysis error beside the baselines'."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from toolkit.errors import BadInput
from toolkit.export.sketch import sketch
from toolkit.export.survey_picture import draw_survey
from toolkit.learning.callbacks import Policy
from toolkit.navigation.routing.passage import departure
from toolkit.ocean.field import Field
from toolkit.ocean.forecast.reader import open_forecast
from toolkit.ocean.storage import load_field, save_field
from toolkit.runs.task import SEA_FILE, Task, Verdict
from toolkit.sampling import task
from toolkit.sampling.environment import SamplingEnv
from toolkit.sampling.results import SamplingResult
from toolkit.settings.notation import format_time, parse_position, parse_speed, parse_time
from toolkit.settings.run import RunConfig


class SamplingTask(Task):
    """On the built-in oceans, or on a forecast file."""

    def __init__(self, config: RunConfig, kept: Path | None = None) -> None:
        self.config, settings = config, config.sampling
        if config.speed is not None:
            platform = replace(settings.platform, top_speed=parse_speed(config.speed))
            settings = replace(settings, platform=platform)
        if config.start is not None and not config.forecast:
            raise BadInput("--start needs --forecast: the built-in oceans draw their own launches")
        self.starts = [parse_position(config.start)] if config.start else []
        self.depart = parse_time(config.depart) if config.depart else None
        self.field = None
        if kept is not None and (kept / SEA_FILE).exists():
            self.field, _ = load_field(kept / SEA_FILE)
        elif config.forecast:
            self.field = self._read(
                settings.platform.endurance, settings.steps * settings.step_hours
            )
        self.task = task.SamplingTask(
            settings, config.platforms, self.field, starts=self.starts, depart=self.depart
        )
        self.notes = (
            *(self.field.notes if self.field else ()),
            *(f"Departure {time}." for time in self.settled.values()),
            *self.task.notes,
        )

    @property
    def settled(self) -> dict[str, Any]:
        return {"depart": format_time(self.depart)} if self.depart else {}

    def keep_inputs(self, folder: Path) -> None:
        if self.field is not None:
            save_field(folder / SEA_FILE, self.field, {})

    def make_env(self, seeds: Sequence[int], envs: int, device: torch.device) -> SamplingEnv:
        return self.task.make_env(seeds, envs, device)

    def validate(self, policy: Policy, actors: int) -> dict[str, torch.Tensor]:
        return {"return": self.task.validate(policy, actors).view(actors, -1).mean(1)}

    def sketch(self, policy: Policy) -> dict[str, Any]:
        env = self.task.make_env([0], 1)
        places = env.play(policy, torch.zeros(1, dtype=torch.long), ["place"])["place"][:, 0]
        positions = env.charts.position(torch.view_as_complex(places))
        worth = env.charts.worth[0].double().mean((0, 1)).numpy()
        shade = np.where(env.charts.floor[0].numpy() >= env.charts.depths[0], worth, np.nan)
        tracks = {f"platform {n + 1}": track for n, track in enumerate(positions.swapaxes(0, 1))}
        return sketch(env.charts.grid, shade, "gradient", tracks, {"start": positions[0, 0]})

    def judge(self, policy: Policy, episodes: int | None) -> Verdict:
        return self.judge_all([policy], episodes)[0]

    def judge_all(self, policies: Sequence[Policy], episodes: int | None) -> list[Verdict]:
        return [self._verdict(result) for result in self.task.evaluate_all(policies, episodes)]

    def _verdict(self, result: SamplingResult) -> Verdict:
        means = result.summary
        scores = {"policy": {key: means[key] for key in ("return", "rmse")}} | {
            name: {key: means[f"{key}_{name}"] for key in ("return", "rmse")}
            for name in result.baselines
        }
        rows = scores | {"prior": {"return": None, "rmse": means["rmse_prior"]}}
        return Verdict(
            evaluation=means,
            baselines={name: scores[name] for name in result.baselines},
            episodes={key: values.tolist() for key, values in result.per_ocean.items()},
            table=[
                ["", "return", "RMSE, °C", "vs random"],
                *(_row(name, row, means["rmse_random"]) for name, row in rows.items()),
            ],
            draw=partial(draw_survey, result=result),
        )

    def _read(self, reach: float, hours: float) -> Field:
        with open_forecast(self.config.forecast, self.config.reader) as forecast:
            self.depart = departure(forecast, self.depart)
            return forecast.read_column(
                around=self.starts or None,
                margin=reach,
                start=self.depart,
                end=self.depart + timedelta(hours=hours),
                currents=forecast.has_currents,
                temperature=True,
            )


def _row(name: str, scores: dict[str, float | None], random: float | None) -> list[str]:
    total, rmse = scores["return"], scores["rmse"]
    errors = ["-", "-"] if not (rmse and random) else [f"{rmse:.4f}", f"{rmse / random - 1:+.1%}"]
    return [name.replace("_", " "), "" if total is None else f"{total:.2f}", *errors]

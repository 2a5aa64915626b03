"""The sampling task as a trainer needs it: environments, validation, and the twin experiment."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from toolkit.errors import BadInput, require_range
from toolkit.learning.episodes import State
from toolkit.ocean.ensemble.oceans import OceanSeed, Split, Twin, twin_ocean
from toolkit.ocean.field import Field
from toolkit.ocean.grid import Array
from toolkit.sampling.baselines import BASELINES, fly_baseline
from toolkit.sampling.charts import Charts, built_in_charts, forecast_chart
from toolkit.sampling.environment import TRACK, SamplingEnv
from toolkit.sampling.results import SamplingResult, Survey
from toolkit.sampling.twin import Sites, TwinExperiment, water_column
from toolkit.sampling.yardstick import fly_yardsticks
from toolkit.settings.notation import LatLon, format_duration, format_time
from toolkit.settings.sampling import MAX_OCEANS, MAX_PLATFORMS, SamplingConfig

Policy = Callable[[State], Tensor]
"""From a state on the CPU to (rows, 3 × platforms) actions. No state holds the truth."""

RANDOM_TRACKS = 4
"""Tracks of each random baseline that are averaged in each ocean."""
LEAST_MEMBERS = 5
"""A forecast with this many members or more lends a fifth of them as truths."""


class SamplingTask:
    """A fleet on the built-in oceans, or on one forecast. Oceans are built when first needed."""

    def __init__(
        self,
        config: SamplingConfig,
        platforms: int,
        forecast: Field | None = None,
        *,
        starts: Sequence[LatLon] = (),
        depart: datetime | None = None,
    ) -> None:
        """Check the scenario.

        Args:
            config: The task's settings.
            platforms: The size of the fleet.
            forecast: With temperature, and currents on the same levels if it has any.
            starts: On a forecast: one for the whole fleet, or one each. Without any, each episode
                draws a launch in open water.
            depart: On a forecast: the time of the launch; by default its first.
        """
        require_range("platforms", platforms, 1, MAX_PLATFORMS)
        self.config, self.platforms, self.forecast = config, platforms, forecast
        self.notes: list[str] = []
        """What had to be assumed, as sentences for the user."""
        self._chart: Charts | None = None
        self._believed = 0
        """The forecast's members that are not kept back as truths."""
        self._yardsticks: dict[tuple[Split, int], dict[str, State]] = {}
        if forecast is not None:
            self._adopt(forecast, starts, depart)
        elif starts or depart is not None:
            raise BadInput(
                "a start or a departure needs a forecast: built-in oceans draw their own"
            )

    def make_env(
        self, seeds: Sequence[int], envs: int, device: torch.device | str = "cpu"
    ) -> SamplingEnv:
        """`envs` fleets for each seed, on the training oceans, whose tables are built once."""
        charts = self._charts("training", self._few(self.config.training_oceans))
        return SamplingEnv(
            charts, self.config, self.platforms, seeds=seeds, envs=envs, device=device
        )

    def validate(self, policy: Policy, copies: int = 1) -> Tensor:
        """(copies × validation_oceans,) returns, of the same episodes at every call.

        With `copies`, the policy gets that many equal groups of rows: one for each of its members.
        """
        draw = torch.arange(self.config.validation_oceans).repeat(copies)
        return self._validation_env.play(policy, draw, ["return"])["return"][-1]

    def evaluate(
        self, policy: Policy, episodes: int | None = None, split: Split = "test"
    ) -> SamplingResult:
        """Fly one survey in each of `episodes` oceans, and score it by the twin experiment."""
        return self.evaluate_all([policy], episodes, split)[0]

    def evaluate_all(
        self, policies: Sequence[Policy], episodes: int | None = None, split: Split = "test"
    ) -> list[SamplingResult]:
        """`evaluate` for several policies, which share the cost of the oceans and the baselines."""
        episodes = self.config.test_oceans if episodes is None else episodes
        require_range("episodes", episodes, 1, MAX_OCEANS)
        seeds = [OceanSeed(split, number) for number in range(episodes)]
        env = SamplingEnv(self._charts(split, episodes), self.config, self.platforms)
        draw, chances = torch.arange(episodes), [seed.chance("baselines") for seed in seeds]
        names = [n for n in BASELINES for _ in range(1 if n == "lawnmower" else RANDOM_TRACKS)]
        flights = [fly_baseline(name, env, draw, chances) for name in names]
        for name, flight in self._optimised(env, seeds).items():
            names.append(name)
            flights.append(flight)
        flights += [env.play(policy, draw, TRACK) for policy in policies]

        prior, errors = self._errors(env.charts, flights, seeds)
        returns = np.array([flight["return"][-1].numpy() for flight in flights], float)
        shared = {"rmse_prior": prior}
        for score, values in (("rmse", errors), ("return", returns)):
            for name in dict.fromkeys(names):
                shared[f"{score}_{name}"] = values[np.flatnonzero(np.array(names) == name)].mean(0)
        results = []
        for index, flight in list(enumerate(flights))[len(names) :]:
            collisions = flight["blocked"].sum(0).double().mean(-1).numpy()
            own = {"return": returns[index], "collisions": collisions, "rmse": errors[index]}
            results.append(
                SamplingResult(per_ocean=own | shared, survey=_first(env.charts, flight))
            )
        return results

    @cached_property
    def _validation_env(self) -> SamplingEnv:
        charts = self._charts("validation", self._few(self.config.validation_oceans))
        return SamplingEnv(charts, self.config, self.platforms)

    def _optimised(self, env: SamplingEnv, seeds: Sequence[OceanSeed]) -> dict[str, State]:
        """The optimiser's surveys, if they are asked for and can be scored; planned only once."""
        truthless = self.forecast and len(water_column(self.forecast)[0]) == self._believed
        if self.config.yardstick == "none" or truthless:
            return {}
        key = seeds[0].split, len(seeds)
        if key not in self._yardsticks:
            noises = [self._noise(seed) for seed in seeds]
            self._yardsticks[key] = fly_yardsticks(env, self._twins(seeds), noises)
        return self._yardsticks[key]

    def _noise(self, seed: OceanSeed) -> Array:
        return seed.chance("measurements").standard_normal(self.config.steps * self.platforms)

    def _few(self, count: int) -> int:
        """So many oceans to learn from, or fewer if each needs its ensemble."""
        reward = self.config.reward
        return min(count, reward.ensembles) if reward.kind == "variance" else count

    def _charts(self, split: Split, count: int) -> Charts:
        return built_in_charts(self.config, split, count) if self._chart is None else self._chart

    def _adopt(self, forecast: Field, starts: Sequence[LatLon], depart: datetime | None) -> None:
        if forecast.temperature is None or not forecast.grid.geographic:
            raise BadInput("sampling needs a forecast of temperature on latitudes and longitudes")
        if len(starts) not in (0, 1, self.platforms):
            raise BadInput(
                f"{len(starts)} starts for a fleet of {self.platforms}: give one, or one each"
            )
        members = len(forecast.temperature)
        self._believed = members - members // LEAST_MEMBERS
        launch = _launch_second(forecast, depart)
        self._chart = forecast_chart(forecast, slice(self._believed), self.config, starts, launch)
        if self._believed == members:
            self.notes.append(
                f"No RMSE is given: a twin experiment needs {LEAST_MEMBERS} ensemble members or "
                f"more, and the forecast has {members}."
            )
        if forecast.current is None:
            self.notes.append("The forecast has no currents, so the water is taken to be still.")
        if self._chart.step_seconds < self.config.step_hours * 3600 - 1:
            step = format_duration(self._chart.step_seconds)
            self.notes.append(f"Steps last {step}, to fit the forecast's span and area.")

    def _twins(self, seeds: Sequence[OceanSeed]) -> Iterator[Twin]:
        """Each episode's ensemble and truth; nothing for a forecast that has no truth to lend."""
        if self.forecast is None:
            yield from (twin_ocean(self.config.ocean, seed) for seed in seeds)
            return
        believed, truths = np.split(water_column(self.forecast)[0], [self._believed])
        ensemble = replace(self.forecast, temperature=believed, current=None)
        for seed in seeds if len(truths) else ():
            yield Twin(
                ensemble, replace(ensemble, temperature=truths[seed.number % len(truths), None])
            )

    def _errors(
        self, charts: Charts, flights: Sequence[State], seeds: Sequence[OceanSeed]
    ) -> tuple[Array, Array]:
        """(episodes,) RMSE of the prior, and (flights, episodes) RMSE of the analyses."""
        prior, errors = np.full(len(seeds), np.nan), np.full((len(flights), len(seeds)), np.nan)
        seconds = charts.seconds[1:].repeat(self.platforms)
        positions = [
            charts.position(torch.view_as_complex(flight["place"][1:])) for flight in flights
        ]
        for episode, twin in enumerate(self._twins(seeds)):
            experiment = TwinExperiment(*twin, self.config.filter, end=seconds[-1])
            noise = self._noise(seeds[episode])
            prior[episode] = experiment.prior_rmse
            for index, (flight, position) in enumerate(zip(flights, positions, strict=True)):
                depth = flight["depth"][1:, episode].flatten().double().numpy()
                sites = Sites(position[:, episode].reshape(-1, 2), depth, seconds)
                errors[index, episode] = experiment.rmse(sites, noise)
        return prior, errors


def _launch_second(forecast: Field, depart: datetime | None) -> float:
    first = float(forecast.seconds[0])
    if depart is None or forecast.epoch is None or len(forecast.seconds) == 1:
        return first
    second = (depart - forecast.epoch).total_seconds()
    if not first <= second < forecast.last_second:
        span = [format_time(forecast.time_at(end)) for end in (first, forecast.last_second)]
        raise BadInput(
            f"the departure {format_time(depart)} leaves no time in the forecast: "
            f"depart from {span[0]} and before {span[1]}"
        )
    return second


def _first(charts: Charts, flight: State) -> Survey:
    wet = charts.depths[:, None, None].astype(np.float32) <= charts.floor[0].numpy()
    worth, shows = charts.worth[0].double().mean(0).numpy(), "worth of the gradients"
    if tables := charts.uncertainty:
        nearest = tables.level(torch.from_numpy(charts.depths)).round().long()
        worth, shows = tables.variance[0, nearest].sqrt().double().numpy(), "ensemble spread, °C"
    return Survey(
        seconds=charts.seconds,
        position=charts.position(torch.view_as_complex(flight["place"][:, 0])),
        depth=flight["depth"][:, 0].double().numpy(),
        grid=charts.grid,
        depths=charts.depths,
        worth=np.where(wet, np.nan_to_num(worth), np.nan),
        shows=shows,
    )

"""Navigation as a run's task: the policy beside E-APF, T-APF and the optimum."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from toolkit.export.run_picture import draw_tracks
from toolkit.export.sketch import sketch
from toolkit.learning.callbacks import Policy
from toolkit.navigation.environment import NavigationEnv
from toolkit.navigation.scenario import Scenario, load_scenario
from toolkit.navigation.trials import Trial, Trials
from toolkit.ocean.storage import load_field, save_field
from toolkit.recipes.tasks.predictors import read_predictor
from toolkit.runs.task import EPISODES, SEA_FILE, Task, Verdict
from toolkit.settings.agents import DQNConfig
from toolkit.settings.navigation import MECHANISMS
from toolkit.settings.notation import format_duration, format_length, format_time
from toolkit.settings.run import RunConfig

HULL_SPEED = 2.5
"""m/s of a hull on a map, unless a speed is given: a hull cannot make the kinematic vessel's."""

_MISHAPS = {"aground": "collision_rate", "stopped": "stop_rate"}


class NavigationTask(Task):
    """DQN chooses among eight headings; other algorithms steer freely."""

    def __init__(self, config: RunConfig, kept: Path | None = None) -> None:
        self._chosen: dict[str, Any] = {}
        if config.navigation.vessel != "kinematic" and not (config.speed or config.forecast):
            peak = HULL_SPEED if config.flow_peak is None else config.flow_peak
            self._chosen = {"speed": str(HULL_SPEED), "flow_peak": peak}
            config = replace(config, **self._chosen)
        self.source = None
        if config.navigation.predicts:
            self.source = read_predictor(config.navigation.predictor, kept)
        if (named := config.navigation.predictor) is not None and kept is None:
            self._chosen["navigation.predictor"] = str(Path(named).expanduser().resolve())
        if kept is not None and (kept / SEA_FILE).exists():
            field, passage = load_field(kept / SEA_FILE)
            ends: dict[str, Any] = {name: np.array(passage[name]) for name in ("start", "goal")}
            self.scenario = Scenario(field=field, **passage | ends)
        else:
            self.scenario = load_scenario(config)
        scenario = self.scenario
        self.trials = Trials(
            scenario,
            config.navigation,
            free_headings=not isinstance(config.agent, DQNConfig),
            predictor=self.source.predictor if self.source else None,
        )
        departure = f"Departure {self.settled['depart']}. " if scenario.field.epoch else ""
        self.notes = (
            *scenario.field.notes,
            f"{departure}A step is {format_length(scenario.step_length)} through the water in "
            f"{format_duration(scenario.step_seconds)}; the best route takes "
            f"{format_duration(scenario.optimal_seconds)}.",
        )
        if guards := [name for name in MECHANISMS if getattr(config.navigation.safety, name)]:
            self.notes += (f"The policy is evaluated under: {', '.join(guards)}.",)

    @property
    def settled(self) -> dict[str, Any]:
        field = self.scenario.field
        if not field.epoch:
            return self._chosen
        return self._chosen | {"depart": format_time(field.time_at(self.scenario.depart))}

    def keep_inputs(self, folder: Path) -> None:
        scenario = self.scenario
        passage = {"start": scenario.start.tolist(), "goal": scenario.goal.tolist()}
        numbers = {"speed": scenario.speed, "depart": scenario.depart}
        save_field(folder / SEA_FILE, scenario.field, passage | numbers)
        if self.source is not None:
            self.source.keep(folder)

    def make_env(self, seeds: Sequence[int], envs: int, device: torch.device) -> NavigationEnv:
        return self.trials.training_env(seeds, envs, device)

    def validate(self, policy: Policy, actors: int) -> dict[str, torch.Tensor]:
        return self.trials.validate(policy, actors)

    def sketch(self, policy: Policy) -> dict[str, Any]:
        scenario, field = self.scenario, self.scenario.field
        current = field.current_at(np.stack([field.grid.x, field.grid.y], -1), scenario.depart)
        shade = np.where(field.land, np.nan, np.linalg.norm(current, axis=-1))
        tracks = {"optimum": scenario.optimum.positions, "policy": self.trials.passage(policy)[0]}
        marks = {"start": scenario.start, "goal": scenario.goal}
        return sketch(field.grid, shade, "current, m/s", tracks, marks, current)

    def judge(self, policy: Policy, episodes: int | None) -> Verdict:
        scenario, episodes = self.scenario, episodes or EPISODES
        own, baselines = self.trials.of_policy(policy, episodes), self.trials.of_baselines(episodes)
        everyone = {"policy": own} | baselines
        best, optimum = format_duration(scenario.optimal_seconds), scenario.optimum.positions
        drawn = {name: everyone[name] for name in ("policy", "E-APF", "T-APF") if name in everyone}
        tracks = {name: (trial.track, self._outcome(trial)) for name, trial in drawn.items()}
        config = self.trials.config
        mishaps = _MISHAPS if config.position_noise or config.safety.trap_stop else {}
        header = ["", "arrived", "steps", "time", "vs best", "path", "energy", "jittered"]
        distance = format_length(self._length(optimum))
        return Verdict(
            evaluation=own.exact | {"jittered": own.jittered},
            baselines={name: t.exact | {"jittered": t.jittered} for name, t in baselines.items()},
            episodes=own.episodes,
            table=[
                [*header, *mishaps],
                *(_row(name, trial, mishaps.values()) for name, trial in everyone.items()),
                ["optimum", "", "", best, "", distance, "", "", *[""] * len(mishaps)],
            ],
            files={"track.csv": self._track_csv(own)},
            draw=partial(
                draw_tracks,
                field=scenario.field,
                seconds=scenario.depart,
                tracks=tracks | {"optimum": (optimum, best)},
            ),
        )

    def _outcome(self, trial: Trial) -> str:
        if trial.outcome != "arrived":
            return trial.outcome
        return format_duration((len(trial.track) - 1) * self.scenario.step_seconds)

    def _length(self, positions: np.ndarray) -> float:
        """Metres along a line of (points, 2) positions."""
        if not self.scenario.field.grid.geographic:
            return float(np.linalg.norm(np.diff(positions, axis=0), axis=1).sum())
        from pyproj import Geod

        return float(Geod(ellps="sphere").line_length(*positions.T))

    def _track_csv(self, trial: Trial) -> str:
        scenario, field = self.scenario, self.scenario.field
        lines = ["time,lat,lon,heading" if field.grid.geographic else "seconds,x,y,heading"]
        for step, ((x, y), (east, north)) in enumerate(
            zip(trial.track, trial.headings, strict=True)
        ):
            seconds, angle = step * scenario.step_seconds, math.degrees(math.atan2(north, east))
            if field.grid.geographic:
                time = format_time(field.time_at(scenario.depart + seconds))
                place, angle = f"{time},{y:.6f},{(x + 180) % 360 - 180:.6f}", 90 - angle
            else:
                place = f"{seconds:.9g},{x:.7g},{y:.7g}"
            lines.append(f"{place},{round(angle, 3) % 360:g}")
        return "\n".join(lines) + "\n"


def _row(name: str, trial: Trial, rates: Iterable[str]) -> list[str]:
    exact: dict[str, Any] = trial.exact
    jittered: dict[str, Any] = trial.jittered
    cells = ["-"] * 5
    if exact["seconds"] is not None:
        cells = [
            f"{exact['steps']:.1f}",
            format_duration(exact["seconds"]),
            _excess(exact),
            format_length(exact["path_length"]),
            f"{exact['energy']:,.1f}",
        ]
    others = f"{jittered['success_rate']:.0%}"
    if jittered["seconds"] is not None:
        others += f", {_excess(jittered)}"
    shares = (f"{jittered[rate]:.1%}" for rate in rates)
    return [name, f"{exact['success_rate']:.0%}", *cells, others, *shares]


def _excess(means: dict[str, Any]) -> str:
    return f"{means['seconds'] / means['optimal_seconds'] - 1:+.1%}"

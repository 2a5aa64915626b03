"""Whole episodes on a scenario, for training, validation and the comparison with the optimum."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from toolkit.errors import BadInput, NoRoute
from toolkit.learning.episodes import State
from toolkit.navigation import pilots
from toolkit.navigation.environment import NavigationEnv
from toolkit.navigation.outlook import Predictor
from toolkit.navigation.safety import GuardedEnv
from toolkit.navigation.scenario import Scenario
from toolkit.navigation.starts import Starts, exact_starts, jittered_starts, joined, roaming_starts
from toolkit.navigation.waters import Waters
from toolkit.ocean.grid import Array
from toolkit.settings.navigation import NavigationConfig

Policy = Callable[[State], Tensor]

TRAINING_STARTS = 4096
JITTERED_VALIDATIONS = 15
_TRAINING, _VALIDATION, _TEST = range(3)
"""Seeds of the three sets of starts, which are the same for every run."""

_ENDS = ("steps", "return", "success", "collided", "path_length", "energy")


@dataclass(frozen=True, kw_only=True, eq=False)
class Trial:
    """One method's episodes: the passage itself, and as many from jittered starts."""

    exact: dict[str, float | None]
    """Means. Steps, length, energy and time are over the episodes that arrived, or None."""
    jittered: dict[str, float | None]
    episodes: dict[str, list[float]]
    """Each jittered episode's figures."""
    track: Array
    """(steps + 1, 2) positions of the first episode."""
    headings: Array
    """(steps + 1, 2) the (east, north) heading steered from each; the last is held."""
    outcome: str
    """Of the first episode: arrived, ran aground, stopped or out of time."""


class Trials:
    """A scenario under one set of navigation settings."""

    def __init__(
        self,
        scenario: Scenario,
        config: NavigationConfig,
        *,
        free_headings: bool,
        predictor: Predictor | None = None,
    ) -> None:
        self.scenario, self.config, self.free_headings = scenario, config, free_headings
        self.waters, self.predictor = Waters(scenario), predictor
        self._tests: dict[int, tuple[Starts, Array]] = {}
        self._baselines: dict[int, dict[str, Trial]] = {}

    def training_env(self, seeds: Sequence[int], envs: int, device: torch.device) -> NavigationEnv:
        """Environments whose episodes start exactly, jittered or roaming, in the set shares."""
        chance, scenario, waters = np.random.default_rng(_TRAINING), self.scenario, self.waters
        jittered = int(TRAINING_STARTS * self.config.jittered_share)
        roaming = int(TRAINING_STARTS * self.config.roaming_share)
        starts = joined(
            exact_starts(scenario, TRAINING_STARTS - jittered - roaming),
            jittered_starts(scenario, waters, jittered, chance),
            roaming_starts(scenario, waters, roaming, chance),
        )
        return self._env(starts, seeds=seeds, envs=envs, device=device)

    def validate(self, policy: Policy, actors: int) -> dict[str, Tensor]:
        """(actors,) scores. The passage itself makes half of "return", jittered starts the rest."""
        count = 1 + JITTERED_VALIDATIONS
        draw = torch.arange(count).repeat(actors)
        played = self._validation_env.play(policy, draw, ("return", "steps", "success"))
        total, steps, success = (
            values[-1].view(actors, count).float() for values in played.values()
        )
        return {
            "return": (total[:, 0] + total[:, 1:].mean(1)) / 2,
            "arrived": success[:, 0],
            "steps": steps[:, 0],
            "jittered_success_rate": success[:, 1:].mean(1),
        }

    def passage(self, policy: Policy) -> tuple[Array, str]:
        """A policy on the passage itself, under the settings' safety layer.

        Returns:
            (steps + 1, 2) positions, and the outcome as in `Trial`.
        """
        env = self._env(exact_starts(self.scenario, 1), guarded=True)
        played = _played(env, policy, 1)
        return self.scenario.field.grid.position(played["position"][:, 0]), _outcome(played)

    def of_policy(self, policy: Policy, episodes: int) -> Trial:
        """Try a policy, under the settings' safety layer."""
        return self._trial(self._env(self._test_table(episodes), guarded=True), policy, episodes)

    def of_baselines(self, episodes: int) -> dict[str, Trial]:
        """Try the potential fields, from the same starts and without a safety layer."""
        if episodes not in self._baselines:
            trials = {}
            for name, (pilot, config) in pilots.baselines(self.config).items():
                env = self._env(self._test_table(episodes), config, free_headings=False)
                policy = partial(pilot, env, torch.Generator().manual_seed(_TEST))
                trials[name] = self._trial(env, policy, episodes)
            self._baselines[episodes] = trials
        return self._baselines[episodes]

    def test_starts(self, episodes: int) -> tuple[Starts, Array]:
        """Jittered starts from which the goal can be reached, and the least seconds from each."""
        if episodes not in self._tests:
            chance, grid = np.random.default_rng(_TEST), self.scenario.field.grid
            found = []
            for _ in range(20 * episodes + 100):
                start = jittered_starts(self.scenario, self.waters, 1, chance)
                other = self.scenario.departing(grid.position(start.position[0]), start.delay[0])
                try:
                    found.append((start, other.optimal_seconds))
                except (NoRoute, BadInput):
                    continue
                if len(found) == episodes:
                    break
            # Where hardly any other start has a route, the passage itself makes up the number.
            own = exact_starts(self.scenario, 1), self.scenario.optimal_seconds
            starts, seconds = zip(*found, *[own] * (episodes - len(found)), strict=True)
            self._tests[episodes] = joined(*starts), np.array(seconds)
        return self._tests[episodes]

    @cached_property
    def _validation_env(self) -> NavigationEnv:
        chance = np.random.default_rng(_VALIDATION)
        jittered = jittered_starts(self.scenario, self.waters, JITTERED_VALIDATIONS, chance)
        return self._env(joined(exact_starts(self.scenario, 1), jittered))

    def _test_table(self, episodes: int) -> Starts:
        return joined(exact_starts(self.scenario, episodes), self.test_starts(episodes)[0])

    def _env(
        self,
        starts: Starts,
        config: NavigationConfig | None = None,
        *,
        guarded: bool = False,
        **options: Any,
    ) -> NavigationEnv:
        config = config or self.config
        kind = GuardedEnv if guarded and config.safety.active else NavigationEnv
        options = {"free_headings": self.free_headings, "predictor": self.predictor} | options
        return kind(self.scenario, self.waters, config, starts, **options)

    def _trial(self, env: NavigationEnv, policy: Policy, episodes: int) -> Trial:
        history, (_, optimal) = _played(env, policy, 2 * episodes), self.test_starts(episodes)
        ends = {key: history[key][-1] for key in (*_ENDS, "stopped")}
        ends["seconds"] = ends["steps"] * self.scenario.step_seconds
        ends["optimal_seconds"] = np.r_[np.full(episodes, self.scenario.optimal_seconds), optimal]
        steps = int(ends["steps"][0])
        return Trial(
            exact=_means({key: values[:episodes] for key, values in ends.items()}),
            jittered=_means({key: values[episodes:] for key, values in ends.items()}),
            episodes={key: values[episodes:].tolist() for key, values in ends.items()},
            track=self.scenario.field.grid.position(history["position"][: steps + 1, 0]),
            headings=history["heading"][[*range(1, steps + 1), steps], 0],
            outcome=_outcome(history),
        )


def _played(env: NavigationEnv, policy: Policy, rows: int) -> dict[str, Array]:
    """(steps + 1, rows, ...) histories of an environment's first starts."""
    kept = ["position", "heading", *_ENDS, *["stopped"] * isinstance(env, GuardedEnv)]
    played = env.play(policy, torch.arange(rows), kept)
    history = {key: values.double().numpy() for key, values in played.items()}
    return {"stopped": np.zeros_like(history["success"])} | history


def _outcome(history: dict[str, Array]) -> str:
    words = {"success": "arrived", "collided": "ran aground", "stopped": "stopped"}
    return next((word for key, word in words.items() if history[key][-1, 0]), "out of time")


def _means(ends: dict[str, Array]) -> dict[str, float | None]:
    arrived = ends["success"] > 0
    means: dict[str, float | None] = {
        "return": float(ends["return"].mean()),
        "success_rate": float(arrived.mean()),
        "collision_rate": float(ends["collided"].mean()),
        "stop_rate": float(ends["stopped"].mean()),
    }
    for key in ("steps", "path_length", "energy", "seconds"):
        means[key] = float(ends[key][arrived].mean()) if arrived.any() else None
    # The optimum of the same episodes as the times beside it.
    compared = ends["optimal_seconds"][arrived if arrived.any() else slice(None)]
    return means | {"optimal_seconds": float(compared.mean())}

"""Whole episodes on a scenario, for training, validation and the comparison with the optimum."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import torch
from torch import Tensor

from toolkit.errors import BadInput, NoRoute
from toolkit.learning.episodes import State
from toolkit.navigation import pilots
from toolkit.navigation.environment import NavigationEnv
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

_KEPT = ("position", "heading", "steps", "return", "success", "path_length", "energy")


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
    arrived: bool
    """Whether the first episode did."""


class Trials:
    """A scenario under one set of navigation settings."""

    def __init__(
        self, scenario: Scenario, config: NavigationConfig, *, free_headings: bool
    ) -> None:
        self.scenario, self.config, self.free_headings = scenario, config, free_headings
        self.waters = Waters(scenario)
        self._tests: dict[int, tuple[Starts, Array]] = {}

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
        return self._env(starts, self.free_headings, seeds=seeds, envs=envs, device=device)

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

    def track(self, policy: Policy) -> Array:
        """(steps + 1, 2) positions of a policy on the passage itself."""
        played = self._validation_env.play(policy, torch.zeros(1, dtype=torch.long), ["position"])
        return self.scenario.field.grid.position(played["position"][:, 0].numpy())

    def of_policy(self, policy: Policy, episodes: int) -> Trial:
        """Try a policy."""
        return self._trial(lambda _: policy, episodes, self.free_headings)

    def of_baselines(self, episodes: int) -> dict[str, Trial]:
        """Try E-APF and T-APF, from the same starts."""
        return {
            name: self._trial(
                lambda env, pilot=pilot: partial(pilot, env, torch.Generator().manual_seed(_TEST)),  # type: ignore[misc]
                episodes,
                free_headings=False,
            )
            for name, pilot in (("E-APF", pilots.enhanced_apf), ("T-APF", pilots.traditional_apf))
        }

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
        return self._env(joined(exact_starts(self.scenario, 1), jittered), self.free_headings)

    def _env(self, starts: Starts, free_headings: bool, **batch: object) -> NavigationEnv:
        return NavigationEnv(
            self.scenario,
            self.waters,
            self.config,
            starts,
            free_headings=free_headings,
            **batch,  # type: ignore[arg-type]
        )

    def _trial(
        self, policy_for: Callable[[NavigationEnv], Policy], episodes: int, free_headings: bool
    ) -> Trial:
        jittered, optimal = self.test_starts(episodes)
        env = self._env(joined(exact_starts(self.scenario, episodes), jittered), free_headings)
        played = env.play(policy_for(env), torch.arange(2 * episodes), _KEPT)
        history = {key: values.double().numpy() for key, values in played.items()}
        ends = {key: history[key][-1] for key in _KEPT[2:]}
        ends["seconds"] = ends["steps"] * self.scenario.step_seconds
        ends["optimal_seconds"] = np.r_[np.full(episodes, self.scenario.optimal_seconds), optimal]
        steps = int(ends["steps"][0])
        return Trial(
            exact=_means({key: values[:episodes] for key, values in ends.items()}),
            jittered=_means({key: values[episodes:] for key, values in ends.items()}),
            episodes={key: values[episodes:].tolist() for key, values in ends.items()},
            track=self.scenario.field.grid.position(history["position"][: steps + 1, 0]),
            headings=history["heading"][[*range(1, steps + 1), steps], 0],
            arrived=bool(ends["success"][0]),
        )


def _means(ends: dict[str, Array]) -> dict[str, float | None]:
    arrived = ends["success"] > 0
    means: dict[str, float | None] = {
        "return": float(ends["return"].mean()),
        "success_rate": float(arrived.mean()),
    }
    for key in ("steps", "path_length", "energy", "seconds"):
        means[key] = float(ends[key][arrived].mean()) if arrived.any() else None
    # The optimum of the same episodes as the times beside it.
    compared = ends["optimal_seconds"][arrived if arrived.any() else slice(None)]
    return means | {"optimal_seconds": float(compared.mean())}

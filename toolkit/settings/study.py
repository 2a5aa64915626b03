"""What a study compares, how it searches, and what it reports."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from toolkit.errors import BadInput, require_range

MAX_SEEDS = 1000
MAX_TRIALS = 1000
MAX_CASES = 100
"""Conditions times scenarios at most."""


@dataclass(frozen=True, kw_only=True)
class Span:
    """A range from which a random search draws."""

    low: float
    high: float
    log: bool
    """Draw evenly in the logarithm."""


Search = Mapping[str, tuple[Any, ...] | Span]
"""For each setting, the values to try or the range to draw from."""


@dataclass(frozen=True, kw_only=True)
class Arm:
    """One of the methods compared."""

    name: str
    recipe: str
    """A built-in recipe, or a FILE.py."""
    settings: Mapping[str, Any]
    """By dotted name. The value `@NAME` stands for the first run's folder of another arm."""
    search: Search


@dataclass(frozen=True, kw_only=True)
class Convergence:
    """A run has converged at the first of `streak` validations in a row within the bounds."""

    streak: int = 10
    """How many."""
    at_least: dict[str, Any] = field(default_factory=dict)
    """Lower bounds on validation scores, by name."""
    at_most: dict[str, Any] = field(default_factory=dict)
    """Upper bounds."""

    def __post_init__(self) -> None:
        require_range("streak", self.streak, 1)
        for side in ("at_least", "at_most"):
            for name, bound in getattr(self, side).items():
                if not isinstance(bound, int | float):
                    raise BadInput(f"{side}.{name} must be a number, got {bound!r}")


@dataclass(frozen=True, kw_only=True)
class StudyConfig:
    """The settings of a study itself, as against those of its runs."""

    summary: str = ""
    """One line on what it shows."""
    seeds: int = 5
    """Seeds on which each arm is reported."""
    first_seed: int = 0
    """The first of them."""
    stack: int | None = None
    """Seeds trained side by side at most; by default up to 16, or fewer to fill idle cores."""
    trials: int | None = None
    """Candidates drawn at random from the search; by default its whole grid, or 10 from ranges."""
    search_seed: int = 0
    """The source of chance in those draws."""
    validation_seeds: int = 3
    """Seeds on which each candidate is tried. They are never reported on."""
    select_by: str = "return"
    """The validation score that chooses among candidates."""
    select: Literal["highest", "lowest"] = "highest"
    """Which end of that score wins."""
    against: tuple[str, ...] = ()
    """The arms or baselines that all others are compared with; by default the first arm."""
    confidence: float = 0.95
    """The level of the intervals."""
    convergence: Convergence = field(default_factory=Convergence)
    pictures: tuple[str, ...] = ()
    """Arms whose first run's picture is shown for each condition."""

    def __post_init__(self) -> None:
        for name in ("seeds", "validation_seeds"):
            require_range(name, getattr(self, name), 1, MAX_SEEDS)
        for name in ("first_seed", "search_seed"):
            require_range(name, getattr(self, name), 0, 10**12)
        require_range("confidence", self.confidence, 0.5, 0.9999)
        if self.stack is not None:
            require_range("stack", self.stack, 1, MAX_SEEDS)
        if self.trials is not None:
            require_range("trials", self.trials, 1, MAX_TRIALS)

    @property
    def reporting_seeds(self) -> range:
        return range(self.first_seed, self.first_seed + self.seeds)

    @property
    def selecting_seeds(self) -> range:
        """Past any number of reporting seeds, so that more of those leave the choice as it was."""
        first = self.first_seed + MAX_SEEDS
        return range(first, first + self.validation_seeds)


@dataclass(frozen=True, kw_only=True)
class Study:
    """Every arm is trained under every condition, and evaluated there and in every scenario."""

    name: str
    config: StudyConfig
    arms: tuple[Arm, ...]
    conditions: Mapping[str, tuple[Any, ...]]
    """For each setting, its values; every combination is reported."""
    scenarios: Mapping[str, Mapping[str, Any]]
    """By name, the changes under which trained policies are evaluated again."""
    measures: Mapping[str, str]
    """The scores that are tabled and compared, with their labels."""
    curves: Mapping[str, str]
    """The keys of `metrics.jsonl` that are drawn, with their labels."""

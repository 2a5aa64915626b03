"""Settings of the population that evolves beside the learners."""

from dataclasses import dataclass

from toolkit.errors import BadInput, require_range


@dataclass(frozen=True, kw_only=True)
class EvolutionConfig:
    """The evolutionary scheme of ENSAC and EDDPG."""

    discounts: tuple[float, ...] = (0.9, 0.95, 0.99)
    """One learner for each discount; they take the place of `agent.discount`."""
    population: int = 7
    """Actors that evolve."""
    rollouts: int = 3
    """Exploring actors in each generation, shared out among the learners."""
    ucb_coefficient: float = 0.9
    """How much the sharing favours learners that have had few rollouts."""
    value_rate: float = 0.2
    """Weight of the newest return in a learner's value."""
    elite_share: float = 0.2
    """Share of the population that is kept unchanged; at least two are."""
    crossover_chance: float = 0.01
    """Chance that a survivor takes neurons from another."""
    mutation_chance: float = 0.2
    """Chance that an actor outside the elite mutates."""
    transfer_every: int = 5
    """Generations between copies of the learners' actors into the population."""
    back_transfer: bool = False
    """At each transfer, also give the fittest actor to the weakest learner if it does better."""

    def __post_init__(self) -> None:
        if not 1 <= len(self.discounts) <= 64:
            raise BadInput(f"discounts must list 1 to 64 learners, got {list(self.discounts)}")
        for discount in self.discounts:
            require_range("discounts", discount, 0, 1)
        require_range("population", self.population, 3, 1024)
        require_range("rollouts", self.rollouts, 1, 1024)
        require_range("ucb_coefficient", self.ucb_coefficient, 0)
        require_range("transfer_every", self.transfer_every, 1)
        for share in ("value_rate", "elite_share", "crossover_chance", "mutation_chance"):
            require_range(share, getattr(self, share), 0, 1)

    @property
    def actors(self) -> int:
        """How many act at once: the population and the learners' rollouts."""
        return self.population + self.rollouts

"""The population manager, which turns SAC into ENSAC and DDPG into EDDPG."""

from typing import Any

import torch
from lightning.pytorch import Callback, Trainer
from torch import Tensor

from toolkit.evolution.allocation import allocate, credit, ucb_shares
from toolkit.evolution.operators import Selection, breed, select
from toolkit.learning.callbacks import Champion
from toolkit.learning.environment import DRAW_RANGE
from toolkit.learning.experience import Experience
from toolkit.learning.networks import Layers
from toolkit.learning.seeds import generator
from toolkit.settings.evolution import EvolutionConfig


class Lineage:
    """One seed's population and its record of the learners. It is the same on every rank."""

    def __init__(self, config: EvolutionConfig, agent: Any, seed: int) -> None:
        self.config = config
        self.chance = generator(seed, "evolution")
        self.members: Layers = agent.build([self.chance] * config.population)[agent.acting]
        self.values, self.counts = torch.zeros(2, agent.learners)
        self.generation = 0
        self.newcomers: list[int] = []
        self.fates = dict.fromkeys(Selection._fields, 0)
        """How many transferred actors have met each fate at their first selection."""
        self.rollouts = allocate(self.shares, self.counts, config.rollouts, self.chance)
        """(rollouts,) the learners that explore in this generation."""

    @property
    def shares(self) -> Tensor:
        """(learners,) each one's chance of a rollout."""
        return ucb_shares(self.values, self.counts, self.config.ucb_coefficient)

    def advance(self, returns: Tensor, learners: Layers) -> tuple[dict[str, float], int | None]:
        """End a generation, given the (actors,) returns of the members and then the rollouts.

        Returns:
            Its figures; and on a back transfer, the learner that should get the first elite.
        """
        config = self.config
        fitness, results = returns.split([config.population, config.rollouts])
        for learner, result in zip(self.rollouts.tolist(), results.tolist(), strict=True):
            credit(self.values, self.counts, learner, result, config.value_rate)
        selection = select(fitness, config.elite_share, self.chance)
        for fate, members in selection._asdict().items():
            self.fates[fate] += len(set(members) & set(self.newcomers))
        self.generation += 1
        self.fittest = selection.elites[0]
        figures = self._figures(fitness)

        transfer = self.generation % config.transfer_every == 0
        order = self.values.masked_fill(self.counts == 0, -torch.inf).argsort(descending=True)
        best_first = [layer[order] for layer in learners] if transfer else []
        self.newcomers = breed(self.members, selection, best_first, config, self.chance)
        self.rollouts = allocate(self.shares, self.counts, config.rollouts, self.chance)
        weakest = int(order[-1])
        outdone = config.back_transfer and transfer and fitness.max() > self.values[weakest]
        return figures, weakest if outdone else None

    def _figures(self, fitness: Tensor) -> dict[str, float]:
        spread = torch.cat([layer.flatten(1) for layer in self.members], 1).var(0).mean().sqrt()
        figures = {
            "generation": self.generation,
            "best_fitness": float(fitness.max()),
            "mean_fitness": float(fitness.mean()),
            "diversity": float(spread),
        }
        figures |= {f"transfers/{fate}": count for fate, count in self.fates.items()}
        each = {
            "fitness": fitness,
            "value": self.values,
            "share": self.shares,
            "rollouts": self.counts,
        }
        for name, values in each.items():
            figures |= {f"{name}/{index}": value for index, value in enumerate(values.tolist())}
        return figures

    def state_dict(self) -> dict[str, Any]:
        state = {name: value for name, value in vars(self).items() if name != "config"}
        return state | {"chance": self.chance.get_state()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        vars(self).update(state | {"chance": self.chance.set_state(state["chance"])})


class Population(Callback):
    """Lets a population and the learners' rollouts share the environments and the buffer.

    All act in one batched pass, the members greedily and the rollouts with exploration noise.
    In a generation every actor plays the same episodes, shared out among the ranks; it ends at
    the first block by which each of those episodes has.
    """

    def __init__(self, config: EvolutionConfig, experience: Experience, champion: Champion) -> None:
        self.config, self.experience, self.agent = config, experience, experience.agent
        self.lineages = [Lineage(config, self.agent, seed) for seed in experience.seeds]
        self.started = False
        self._saved_tallies: list[Tensor] = []
        experience.actors = lambda: self._beside([each.rollouts for each in self.lineages])
        everyone = [torch.arange(self.agent.learners)] * len(self.lineages)
        champion.candidates = lambda: self._beside(everyone)

    def on_train_start(self, trainer: Trainer, agent: Any) -> None:
        config, experience = self.config, self.experience
        explores = torch.arange(config.actors, device=agent.device) >= config.population
        experience.noise_scale = explores.repeat(len(self.lineages)).view(-1, 1, 1).to(agent.dtype)
        self.tallies = torch.zeros_like(experience.ended[..., :2])
        """(seeds, envs, 2) episodes ended in this generation, and the sum of their returns."""
        if self._saved_tallies and experience.exact:
            self.tallies.copy_(torch.stack(self._saved_tallies)[:, trainer.global_rank])
        else:
            self.started = False

    def on_train_batch_end(self, trainer: Trainer, agent: Any, *_: Any) -> None:
        experience = self.experience
        if not self.started:  # Until learning starts, all act at random.
            self.started = experience.env_steps >= experience.warmup
            for seed in range(len(self.lineages)) if self.started else ():
                self._begin_generation(trainer, seed)
            return
        self.tallies += experience.ended[..., :2]
        episodes, total = self.tallies.unflatten(1, (self.config.actors, -1)).unbind(-1)
        # A row that has not yet ended an episode makes its actor's return NaN.
        means = torch.where(episodes > 0, total / episodes, torch.nan).mean(-1)
        for seed, returns in enumerate(trainer.strategy.reduce(means).cpu()):
            if not returns.isnan().any():
                self._end_generation(seed, returns)
                self._begin_generation(trainer, seed)

    def state_dict(self) -> dict[str, Any]:
        gathered = self.agent.trainer.strategy.all_gather(self.tallies)
        tallies = gathered.view(-1, *self.tallies.shape).cpu()
        seeds = [
            {"lineage": lineage.state_dict(), "tallies": tallies[:, seed].clone()}
            for seed, lineage in enumerate(self.lineages)
        ]
        return {"started": self.started, "seeds": seeds}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.started = state_dict["started"]
        self._saved_tallies = [seed["tallies"] for seed in state_dict["seeds"]]
        for lineage, seed in zip(self.lineages, state_dict["seeds"], strict=True):
            lineage.load_state_dict(seed["lineage"])

    def _beside(self, learners: list[Tensor]) -> Layers:
        """Seed by seed, the members and then the actors of the chosen learners."""
        layers = []
        for depth, actors in enumerate(self.agent.actors()):
            own = actors.chunk(len(self.lineages))
            parts = []
            for lineage, theirs, chosen in zip(self.lineages, own, learners, strict=True):
                parts += [lineage.members[depth].to(actors), theirs[chosen]]
            layers.append(torch.cat(parts))
        return layers

    def _begin_generation(self, trainer: Trainer, seed: int) -> None:
        each = self.experience.env.envs // self.config.actors
        chance = self.lineages[seed].chance
        draws = torch.randint(1, DRAW_RANGE, (trainer.world_size, each), generator=chance)
        self.experience.start_over(seed, draws[trainer.global_rank].repeat(self.config.actors))
        self.tallies[seed] = 0

    def _end_generation(self, seed: int, returns: Tensor) -> None:
        agent, lineage = self.agent, self.lineages[seed]
        first = seed * agent.learners
        learners = [layer[first : first + agent.learners].float().cpu() for layer in agent.actors()]
        figures, outdone = lineage.advance(returns, learners)
        self.experience.records[seed] |= {f"evolution/{k}": v for k, v in figures.items()}
        if outdone is not None:
            agent.adopt(first + outdone, [layer[lineage.fittest] for layer in lineage.members])

"""What happens between blocks: priorities, training figures, validation and the champion."""

import math
from collections.abc import Callable
from typing import Any

import torch
from lightning.pytorch import Callback, Trainer
from torch import Tensor

from toolkit.learning.agent import Agent
from toolkit.learning.environment import State
from toolkit.learning.experience import Experience
from toolkit.learning.networks import Layers

Policy = Callable[[State], Tensor]
"""From an environment's state to its rows' actions."""

Validator = Callable[[Policy, int], dict[str, Tensor]]
"""Given a policy of several actors and their number, (actors,) scores that include "return".

It runs the same episodes for each actor, in equal runs of rows, actor after actor.
"""

RECORDS = 200
"""Rows of training figures in a run."""


def greedy_policy(agent: Agent[Any], layers: Layers) -> Policy:
    """The policy of one or more actors, each steering an equal run of rows."""

    def act(state: State) -> Tensor:
        observation = state["observation"].to(layers[0]).unflatten(0, (len(layers[0]), -1))
        action = agent.greedy(layers, observation).flatten(0, 1)
        return action.cpu() if agent.discrete else action.float().cpu()

    return act


class Bookkeeper(Callback):
    """Returns TD errors to the replay buffer, and records training figures."""

    def __init__(self, experience: Experience) -> None:
        self.experience = experience

    def on_train_batch_end(self, trainer: Trainer, agent: Any, outputs: Any, *_: Any) -> None:
        experience, figures = self.experience, dict(outputs or {})
        errors = figures.pop("td_error", None)
        if errors is not None and agent.config.priority_exponent:
            experience.replay.prioritise(errors)
        if not experience.due(RECORDS):
            return
        for seed, episodes in enumerate(experience.episode_means()):
            learners = slice(seed * agent.learners, (seed + 1) * agent.learners)
            losses = {name: float(figure[learners].mean()) for name, figure in figures.items()}
            named = {f"train/{name}": value for name, value in (episodes | losses).items()}
            experience.records[seed] |= {"updates": experience.updates} | named


class Champion(Callback):
    """Validates the greedy actors now and then, and keeps each seed's best so far.

    Args:
        times: How many validations the schedule holds. The run's end is always one.
    """

    def __init__(self, experience: Experience, validate: Validator, times: int) -> None:
        self.experience, self.validate, self.times = experience, validate, times
        self.candidates: Callable[[], Layers] = experience.agent.actors
        """The actors that compete, equally many for each seed."""
        self.best: list[dict[str, Any]] = [
            {"return": -math.inf, "env_steps": 0, "layers": []} for _ in experience.seeds
        ]

    def layers(self, seed: int) -> Layers:
        """A seed's champion, with one member; before any validation, its first learner."""
        agent = self.experience.agent
        return self.best[seed]["layers"] or _copy(agent.actors(), seed * agent.learners)

    def on_train_batch_end(self, trainer: Trainer, agent: Any, *_: Any) -> None:
        experience = self.experience
        if not experience.due(self.times):
            return
        candidates = self.candidates()
        scores = self.validate(greedy_policy(agent, candidates), len(candidates[0]))
        # Ranks on different hardware may round differently, and must still choose alike.
        scores = trainer.strategy.broadcast(scores)
        returns = scores["return"].nan_to_num(-math.inf).view(len(self.best), -1)
        for seed, place in enumerate(returns.argmax(1).tolist()):
            winner = seed * returns.shape[1] + place
            record = {name: float(score[winner]) for name, score in scores.items()}
            if record["return"] >= self.best[seed]["return"]:
                self.best[seed] = {
                    "return": record["return"],
                    "env_steps": experience.env_steps,
                    "layers": _copy(candidates, winner),
                }
            record["champion_return"] = self.best[seed]["return"]
            experience.records[seed] |= {f"validation/{k}": v for k, v in record.items()}

    def state_dict(self) -> dict[str, Any]:
        return {"seeds": self.best}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.best = state_dict["seeds"]


def _copy(layers: Layers, member: int) -> Layers:
    return [layer[member : member + 1].to("cpu", torch.float32, copy=True) for layer in layers]

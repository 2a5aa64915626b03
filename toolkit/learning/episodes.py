"""The base of our batched environments: write two pure functions, get a TorchRL environment."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from tensordict import TensorDict, TensorDictBase
from torch import Tensor
from torchrl.data import Categorical, Composite, TensorSpec, Unbounded
from torchrl.envs import EnvBase

State = dict[str, Tensor]
"""Everything about the running episodes, each entry with one leading row per environment."""

DRAW_RANGE = 2**31 - 1


class EpisodicEnv(EnvBase):
    """Many episodes moved by one tensor step, on any device.

    A subclass gives `begin` and `advance`, and calls `declare` at the end of its `__init__`.
    This class adds partial resets, the time limit, seeding and checkpoints.

    Rows come in one group of `envs` for each seed. A row's episodes depend on its seed, its place
    in the group and how many it has run, so groups never disturb each other.
    """

    batch_locked = True

    def __init__(
        self, *, seeds: Sequence[int], envs: int, max_steps: int, device: torch.device | str = "cpu"
    ) -> None:
        super().__init__(batch_size=torch.Size([len(seeds) * envs]), device=torch.device(device))
        self.envs = envs
        self.max_steps = max_steps
        self.state: State = {}
        self._shown: tuple[str, ...] = ()
        self._seed_groups(seeds)

    @abstractmethod
    def begin(self, draw: Tensor) -> State:
        """The first state of an episode in every row.

        Args:
            draw: (rows,) random integers in [0, 2³¹), all the chance that an episode gets. Use
                them to pick from a table, as `draw % len(starts)`. Evaluation passes 0, 1, 2, ...

        Returns:
            A state that holds "observation", (rows, features) float32.
        """

    @abstractmethod
    def advance(self, state: State, action: Tensor) -> tuple[State, Tensor, Tensor]:
        """One step, without changing `state`, whose "steps" entry counts the steps so far.

        It must stay finite for rows that have ended, which evaluation keeps stepping.

        Returns:
            The next state, with the entries of `begin`; (rows,) reward; and (rows,) whether the
            episode has truly ended. Running out of steps is not an end: the return bootstraps.
        """

    def declare(self, action_spec: TensorSpec, shown: Sequence[str] = ()) -> None:
        """Set the specs, given one row's action and the state entries shown beside "observation"."""
        self._shown = ("observation", *shown)
        first = self.begin(torch.zeros_like(self._draw))
        self.observation_spec = Composite(
            {key: _spec_like(first[key]) for key in self._shown}, shape=self.batch_size
        )
        self.action_spec = action_spec.expand(*self.batch_size, *action_spec.shape).to(self.device)
        self.reward_spec = Unbounded((*self.batch_size, 1))
        flag = Categorical(2, (*self.batch_size, 1), dtype=torch.bool)
        self.done_spec = Composite(
            {key: flag.clone() for key in ("done", "terminated", "truncated")},
            shape=self.batch_size,
        )

    def play(self, policy: Any, draw: Tensor) -> State:
        """Run one whole episode a row, apart from the environment's own running ones.

        Args:
            policy: From a state to (rows, ...) actions.
            draw: (rows,) as for `begin`; any number of rows.

        Returns:
            Every entry of the state over time, (steps + 1, rows, ...), standing still once its
            episode has ended; with "return", the reward so far.
        """
        state = self._first_state(draw) | {"return": torch.zeros(len(draw), device=draw.device)}
        ended = torch.zeros_like(draw, dtype=torch.bool)
        history = [state]
        while len(history) <= self.max_steps and not ended.all():
            after, reward, terminated = self.advance(state, policy(state))
            after |= {"steps": state["steps"] + 1, "return": state["return"] + reward}
            state = _select(ended, state, after)
            ended = ended | terminated
            history.append(state)
        return {key: torch.stack([moment[key] for moment in history]) for key in state}

    def snapshot(self) -> dict[str, Any]:
        """What `restore` needs to go on exactly from here."""
        return {"draw": self._draw, "state": self.state}

    def restore(self, snapshot: Mapping[str, Any]) -> None:
        """Go back to a `snapshot`."""
        self._draw = snapshot["draw"].to(self.device)
        self.state = {key: value.to(self.device) for key, value in snapshot["state"].items()}

    def _first_state(self, draw: Tensor) -> State:
        return self.begin(draw) | {"steps": torch.zeros_like(draw)}

    def _reset(self, tensordict: TensorDictBase | None, **kwargs: Any) -> TensorDictBase:
        mask = None if tensordict is None else tensordict.get("_reset", None)
        fresh = self._first_state(self._draw)
        following = self._draw * 48271 % DRAW_RANGE  # Park and Miller's generator
        if mask is None or not self.state:
            self.state, self._draw = fresh, following
        else:
            self.state = _select(mask[:, 0], fresh, self.state)
            self._draw = torch.where(mask[:, 0], following, self._draw)
        return self._show({})

    def _step(self, tensordict: TensorDictBase) -> TensorDictBase:
        state, reward, terminated = self.advance(self.state, tensordict["action"])
        self.state = state | {"steps": self.state["steps"] + 1}
        truncated = (self.state["steps"] >= self.max_steps) & ~terminated
        ends = {"terminated": terminated, "truncated": truncated, "done": terminated | truncated}
        return self._show({key: end[:, None] for key, end in (ends | {"reward": reward}).items()})

    def _show(self, entries: State) -> TensorDictBase:
        shown = {key: self.state[key].clone() for key in self._shown}
        return TensorDict(shown | entries, self.batch_size, device=self.device)

    def _set_seed(self, seed: int | None) -> None:
        self._seed_groups([(seed or 0) + group for group in range(len(self._draw) // self.envs)])

    def _seed_groups(self, seeds: Sequence[int]) -> None:
        generators = [torch.Generator().manual_seed(seed) for seed in seeds]
        draws = [torch.randint(1, DRAW_RANGE, (self.envs,), generator=g) for g in generators]
        self._draw = torch.cat(draws).to(self.device)


def _select(rows: Tensor, chosen: State, other: State) -> State:
    """`chosen` in the (rows,) marked, `other` elsewhere."""
    return {
        key: torch.where(rows.view(-1, *[1] * (value.ndim - 1)), value, other[key])
        for key, value in chosen.items()
    }


def _spec_like(value: Tensor) -> TensorSpec:
    if value.dtype == torch.bool:
        return Categorical(2, value.shape, dtype=torch.bool)
    return Unbounded(value.shape, dtype=value.dtype)

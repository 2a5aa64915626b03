"""What the off-policy loop asks of a batched TorchRL environment."""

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


class BatchedEnv(EnvBase):
    """A TorchRL environment whose `step` and `reset` are thin covers over `move` and `restart`.

    Rows come in one group of `envs` for each seed. All the chance in an episode comes from its
    *draw*, an integer that depends on the row's seed, its place in the group and how many
    episodes it has run. So groups never disturb each other, and an episode can be run again.
    """

    batch_locked = True
    parts = 1
    """Interchangeable blocks, such as the vehicles of a fleet, of which a row's observation and
    continuous action both consist. Learners use one network for all blocks."""

    def __init__(self, *, seeds: Sequence[int], envs: int, device: torch.device | str) -> None:
        super().__init__(batch_size=torch.Size([len(seeds) * envs]), device=torch.device(device))
        self.envs = envs
        self.state: State = {}
        self.shown: tuple[str, ...] = ()
        self.next_draw = first_draws(seeds, envs).to(self.device)

    @abstractmethod
    def move(self, action: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Step every row, replacing `state`. Returns (rows,) reward, terminated and truncated."""

    @abstractmethod
    def _begin_rows(self, rows: Tensor) -> None:
        """Replace `state` by one in which the (rows,) marked start the episode of `next_draw`."""

    def restart(self, rows: Tensor | None = None) -> None:
        """Start new episodes in the (rows,) marked, or in all."""
        if rows is None or not self.state:
            rows = torch.ones_like(self.next_draw, dtype=torch.bool)
        elif rows.is_cpu and not rows.any():  # On a GPU, asking would stall it.
            return
        self._begin_rows(rows)
        following = self.next_draw * 48271 % DRAW_RANGE  # Park and Miller's generator
        self.next_draw = torch.where(rows, following, self.next_draw)

    def snapshot(self, group: int) -> dict[str, Any]:
        """What `restore` needs for one seed's rows to go on exactly from here."""
        rows = slice(group * self.envs, (group + 1) * self.envs)
        state = {key: value[rows].clone() for key, value in self.state.items()}
        return {"draw": self.next_draw[rows].clone(), "state": state}

    def restore(self, snapshots: Sequence[Mapping[str, Any]]) -> None:
        """Go back to a `snapshot` of each group."""
        self.next_draw = torch.cat([group["draw"] for group in snapshots]).to(self.device)
        self.state = {
            key: torch.cat([group["state"][key] for group in snapshots]).to(self.device)
            for key in snapshots[0]["state"]
        }

    def _declare_specs(self, action_spec: TensorSpec, shown: State) -> None:
        self.shown = tuple(shown)
        self.observation_spec = Composite(
            {key: _spec_like(value) for key, value in shown.items()}, shape=self.batch_size
        )
        self.action_spec = action_spec.expand(*self.batch_size, *action_spec.shape).to(self.device)
        self.reward_spec = Unbounded((*self.batch_size, 1))
        flag = Categorical(2, (*self.batch_size, 1), dtype=torch.bool)
        self.done_spec = Composite(
            {key: flag.clone() for key in ("done", "terminated", "truncated")},
            shape=self.batch_size,
        )

    def _reset(self, tensordict: TensorDictBase | None, **kwargs: Any) -> TensorDictBase:
        mask = None if tensordict is None else tensordict.get("_reset", None)
        self.restart(None if mask is None else mask[:, 0])
        return self._show({})

    def _step(self, tensordict: TensorDictBase) -> TensorDictBase:
        reward, terminated, truncated = self.move(tensordict["action"])
        outcome = {"reward": reward, "terminated": terminated, "truncated": truncated}
        outcome["done"] = terminated | truncated
        return self._show({key: value[:, None] for key, value in outcome.items()})

    def _show(self, entries: State) -> TensorDictBase:
        shown = {key: self.state[key].clone() for key in self.shown}
        return TensorDict(shown | entries, self.batch_size, device=self.device)

    def _set_seed(self, seed: int | None) -> None:
        groups = range(len(self.next_draw) // self.envs)
        seeds = [(seed or 0) + group for group in groups]
        self.next_draw = first_draws(seeds, self.envs).to(self.device)


def first_draws(seeds: Sequence[int], envs: int) -> Tensor:
    """(seeds × envs,) draws for the first episodes."""
    generators = [torch.Generator().manual_seed(seed) for seed in seeds]
    return torch.cat([torch.randint(1, DRAW_RANGE, (envs,), generator=g) for g in generators])


def _spec_like(value: Tensor) -> TensorSpec:
    if value.dtype == torch.bool:
        return Categorical(2, value.shape, dtype=torch.bool)
    return Unbounded(value.shape, dtype=value.dtype)

"""A TorchRL replay buffer in which each stacked seed has its own rows and its own chance."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from tensordict import TensorDict
from torch import Tensor
from torchrl.data import LazyTensorStorage, ReplayBuffer
from torchrl.data.replay_buffers import Sampler, Storage

PRIORITY_FLOOR = 1e-3
"""ε of eq. 35, which keeps every transition in play."""


class SeedSampler(Sampler):
    """Draws equally for each seed from a storage whose row r belongs to seed r mod seeds.

    With a positive exponent α, draws follow P(i) = p_i^α / Σ p_k^α (eq. 35).
    """

    def __init__(
        self, generators: Sequence[torch.Generator], capacity: int, exponent: float
    ) -> None:
        self.generators, self.exponent = generators, exponent
        device = generators[0].device
        self.mass = torch.zeros(len(generators), capacity if exponent else 0, device=device)
        """(seeds, capacity) p^α."""
        self.greatest = torch.ones(len(generators), 1, device=device)
        """(seeds, 1) greatest mass so far, which new transitions get."""

    def sample(self, storage: Storage, batch_size: int) -> tuple[Tensor, dict[str, Tensor]]:
        """Indices, seed by seed, and with priorities each one's "mass"."""
        seeds, device = len(self.generators), self.mass.device
        held, each = len(storage) // seeds, batch_size // seeds
        chance = torch.stack(
            [
                torch.rand(each, generator=g, device=device, dtype=torch.float64)
                for g in self.generators
            ]
        )
        if self.exponent:
            running = self.mass[:, :held].cumsum(1, dtype=torch.float64)
            slot = torch.searchsorted(running, chance * running[:, -1:]).clamp(max=held - 1)
            info = {"mass": self.mass.gather(1, slot).flatten()}
        else:
            slot, info = (chance * held).long(), {}
        return (slot * seeds + torch.arange(seeds, device=device)[:, None]).flatten(), info

    def extend(self, index: Tensor) -> None:
        if self.exponent:
            seeds = len(self.generators)
            self.mass[:, index[::seeds].to(self.mass.device) // seeds] = self.greatest

    def update_priority(self, index: Any, priority: Any, *, storage: Storage | None = None) -> None:
        """Take (seeds, draws) TD errors. A row drawn twice keeps the larger, on any device."""
        mass = (priority.float().abs() + PRIORITY_FLOOR) ** self.exponent
        slot = index // len(self.generators)
        self.mass.scatter_reduce_(1, slot, mass, "amax", include_self=False)
        self.greatest = torch.maximum(self.greatest, mass.amax(1, keepdim=True))

    def state_dict(self) -> dict[str, Any]:
        return {"mass": self.mass, "greatest": self.greatest}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.mass[:, : state_dict["mass"].shape[1]] = state_dict["mass"]
        self.greatest.copy_(state_dict["greatest"])

    def dumps(self, path: Any) -> None:
        torch.save(self.state_dict(), path)

    def loads(self, path: Any) -> None:
        self.load_state_dict(torch.load(path, weights_only=True))

    def _empty(self) -> None:
        self.mass.zero_()


class _Rows(LazyTensorStorage):
    """Draws whole rows, which is quicker than torch's general indexing."""

    def get(self, index: Any) -> Any:
        if not torch.is_tensor(index):
            return super().get(index)
        rows = {key: value.index_select(0, index) for key, value in self._storage.items()}
        return TensorDict(rows, [len(index)])


def importance_weights(mass: Tensor, correction: float) -> Tensor:
    """w_i = (N P(i))^-β / max_j w_j over the last axis (eq. 37), from masses p^α."""
    return (mass.amin(-1, keepdim=True) / mass) ** correction


class Replay:
    """Transitions of several seeds. `capacity` is for each seed."""

    def __init__(
        self, generators: Sequence[torch.Generator], capacity: int, exponent: float = 0.0
    ) -> None:
        self.seeds, self.capacity, self.written = len(generators), capacity, 0
        self.sampler = SeedSampler(generators, capacity, exponent)
        storage = _Rows(capacity * self.seeds, device=generators[0].device)
        self.buffer = ReplayBuffer(storage=storage, sampler=self.sampler)
        self._drawn = torch.empty(0)

    def add(self, transitions: Mapping[str, Tensor]) -> None:
        """Remember (count, seeds, ...) transitions."""
        newest = {key: value[-self.capacity :].flatten(0, 1) for key, value in transitions.items()}
        rows = len(newest["reward"])
        self.buffer.extend(TensorDict(newest, [rows]))
        self.written += rows // self.seeds

    def sample(
        self, learners: int, updates: int, size: int, correction: float
    ) -> dict[str, Tensor]:
        """Batches (members, updates, size, ...), with "weight" if they are prioritised."""
        members = self.seeds * learners
        rows, info = self.buffer.sample(members * updates * size, return_info=True)
        self._drawn = info["index"].view(self.seeds, -1)
        shape = (members, updates, size)
        batches = {key: value.unflatten(0, shape) for key, value in rows.items()}
        if "mass" in info:
            batches["weight"] = importance_weights(info["mass"].view(shape), correction)
        return batches

    def prioritise(self, errors: Tensor) -> None:
        """Take the (members, updates, size) TD errors of the last sample."""
        self.sampler.update_priority(self._drawn, errors.reshape(self.seeds, -1))

    def snapshot(self, seed: int) -> dict[str, Any]:
        """One seed's filled rows."""
        held = min(self.written, self.capacity)
        rows = self.buffer.storage[seed : held * self.seeds : self.seeds] if held else {}
        return {
            "rows": {key: value.clone() for key, value in rows.items()},
            "written": self.written,
            "mass": self.sampler.mass[seed, :held].clone(),
            "greatest": self.sampler.greatest[seed].clone(),
        }

    def restore(self, snapshots: Sequence[Mapping[str, Any]]) -> None:
        """Fill an empty buffer from each seed's `snapshot`."""
        if not (written := snapshots[0]["written"]):
            return
        rows = {
            key: torch.stack([seed["rows"][key] for seed in snapshots], 1)
            for key in snapshots[0]["rows"]
        }
        self.add(rows)
        # Writing the newest rows again, each onto itself, puts the writer back in its place.
        if written > self.capacity and (cursor := written % self.capacity):
            self.add({key: value[:cursor] for key, value in rows.items()})
        self.written = written
        self.sampler.load_state_dict(
            {key: torch.stack([seed[key] for seed in snapshots]) for key in ("mass", "greatest")}
        )


def reshard(snapshots: Sequence[Mapping[str, Any]], rank: int, ranks: int, capacity: int) -> dict:
    """One rank's share of a seed's rows, saved by another number of ranks."""
    if not snapshots[0]["written"]:
        return dict(snapshots[0])
    share = min(sum(len(old["rows"]["reward"]) for old in snapshots) // ranks, capacity)

    def mine(parts: list[Tensor]) -> Tensor:
        return torch.cat(parts)[rank::ranks][:share]

    return {
        "rows": {
            key: mine([old["rows"][key] for old in snapshots]) for key in snapshots[0]["rows"]
        },
        "written": share,
        "mass": mine([old["mass"] for old in snapshots]),
        "greatest": snapshots[0]["greatest"],
    }

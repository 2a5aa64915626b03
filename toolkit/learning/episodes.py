"""The base of our tensor environments: write two pure functions, get a TorchRL environment."""

from abc import abstractmethod
from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torchrl.data import TensorSpec

from toolkit.learning.environment import BatchedEnv, State

__all__ = ["EpisodicEnv", "State"]


class EpisodicEnv(BatchedEnv):
    """Many episodes moved by one tensor step, on any device.

    A subclass gives `begin` and `advance`, and calls `declare` at the end of its `__init__`.
    Partial resets, the time limit, seeding and checkpoints then come for free.
    """

    def __init__(
        self, *, seeds: Sequence[int], envs: int, max_steps: int, device: torch.device | str = "cpu"
    ) -> None:
        super().__init__(seeds=seeds, envs=envs, device=device)
        self.max_steps = max_steps

    @abstractmethod
    def begin(self, draw: Tensor) -> State:
        """The first state of an episode in every row.

        Args:
            draw: (rows,) random integers in [0, 2³¹), all the chance that an episode gets. Use
                them to pick from a table, as `draw % len(starts)`. Evaluation passes 0, 1, 2, ...

        Returns:
            A state that holds "observation", (rows, features) float32. If it holds "success",
            (rows,) bool, training logs how often episodes end with it.
        """

    @abstractmethod
    def advance(self, state: State, action: Tensor) -> tuple[State, Tensor, Tensor]:
        """One step, without changing `state`, whose "steps" entry counts the steps so far.

        Rows never depend on each other: evaluation passes only those that are still running.

        Returns:
            The next state, with the entries of `begin`; (rows,) reward; and (rows,) whether the
            episode has truly ended. Running out of steps is not an end: the return bootstraps.
        """

    def declare(self, action_spec: TensorSpec, shown: Sequence[str] = ()) -> None:
        """Set the specs, given one row's action and the entries shown beside "observation"."""
        first = self.begin(torch.zeros_like(self.next_draw))
        self._declare_specs(action_spec, {key: first[key] for key in ("observation", *shown)})

    def move(self, action: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        state, reward, terminated = self.advance(self.state, action)
        self.state = state | {"steps": self.state["steps"] + 1}
        return reward, terminated, (self.state["steps"] >= self.max_steps) & ~terminated

    @torch.no_grad()
    def play(
        self, policy: Callable[[State], Tensor], draw: Tensor, keep: Sequence[str] | None = None
    ) -> State:
        """Run one whole episode a row, apart from the environment's own running ones.

        Args:
            policy: From a state to (rows, ...) actions.
            draw: (rows,) as for `begin`; any number of rows.
            keep: The entries wanted; by default all.

        Returns:
            The state's entries over time, (steps + 1, rows, ...), standing still once their
            episode has ended; among them "steps" and "return", the reward so far.
        """
        state = self._first_state(draw) | {"return": torch.zeros(len(draw), device=draw.device)}
        history = {key: [state[key]] for key in keep or state}
        running = torch.arange(len(draw), device=draw.device)
        for _ in range(self.max_steps):
            action, before = policy(state), state
            if some_ended := len(running) < len(draw):
                before = {key: value.index_select(0, running) for key, value in state.items()}
            after, reward, terminated = self.advance(before, action[running])
            after |= {"steps": before["steps"] + 1, "return": before["return"] + reward}
            if some_ended:
                after = {key: state[key].index_copy(0, running, new) for key, new in after.items()}
            state, running = after, running[~terminated]
            for key, moments in history.items():
                moments.append(state[key])
            if not len(running):
                break
        return {key: torch.stack(moments) for key, moments in history.items()}

    def _first_state(self, draw: Tensor) -> State:
        return self.begin(draw) | {"steps": torch.zeros_like(draw)}

    def _begin_rows(self, rows: Tensor) -> None:
        fresh = self._first_state(self.next_draw)
        self.state = _select(rows, fresh, self.state) if self.state else fresh


def _select(rows: Tensor, chosen: State, other: State) -> State:
    """`chosen` in the (rows,) marked, `other` elsewhere."""
    return {
        key: torch.where(rows.view(-1, *[1] * (value.ndim - 1)), value, other[key])
        for key, value in chosen.items()
    }

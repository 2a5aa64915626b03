"""Two ways to run an agent's pure loss: Lightning's usual steps, or one compiled graph."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import torch
from torch import Tensor

from toolkit.learning.compiling import compile_step
from toolkit.learning.networks import Layers, Weights, per_member
from toolkit.learning.products import stored

if TYPE_CHECKING:
    from toolkit.learning.agent import Agent

Batch = dict[str, Tensor]

log = logging.getLogger("toolkit")


def clipped(gradients: Layers, limit: float | None) -> Layers:
    """One network's gradients, scaled so that no member's norm exceeds `limit`."""
    if limit is None:
        return gradients
    squares = torch.stack([gradient.flatten(1).square().sum(1) for gradient in gradients])
    scale = (limit / (squares.sum(0).sqrt() + 1e-6)).clamp(max=1)
    return [gradient * per_member(scale, gradient) for gradient in gradients]


def follow(target: Weights, online: Weights, rate: Tensor | float) -> None:
    """θ' ← τ θ + (1 - τ) θ' in place (eq. 40), with one τ or one for each member."""
    for name, layers in target.items():
        for slow, fast in zip(layers, online[name], strict=True):
            if isinstance(rate, Tensor):
                slow.lerp_(fast, per_member(rate.to(slow.dtype), slow))
            else:
                slow.lerp_(fast, rate)


class Driver(ABC):
    """Turns batches into updates of an agent that a Trainer is fitting."""

    def __init__(self, agent: "Agent[Any]") -> None:
        self.agent = agent
        self.optimizer: Any = agent.optimizers()
        self.parameters, target = agent.weights()
        self.online, self.target = _detached(self.parameters), _detached(target)
        self.busy_compiling = False

    @abstractmethod
    def run(self, batches: Batch) -> Batch:
        """Update on each of (members, updates, rows, ...) batches; see `Agent.training_step`."""

    def _step_and_follow(self, figures: Batch) -> None:
        """Finish an update whose gradients are in place and agreed between ranks."""
        self.optimizer.step()
        self.optimizer.zero_grad()
        rate: Any = self.agent.config.target_rate
        if "target_rate" in figures:  # It stems from this rank's batch, and targets must agree.
            rate = self.agent.trainer.strategy.reduce(figures["target_rate"])
        follow(self.target, self.online, rate)

    def _set_gradients(self, gradients: Weights) -> None:
        for name, layers in self.parameters.items():
            within = clipped(gradients[name], self.agent.config.clip_norm)
            for parameter, gradient in zip(layers, within, strict=True):
                parameter.grad = gradient


class StandardDriver(Driver):
    """`manual_backward` and `optimizer.step()`, under any precision and strategy."""

    def run(self, batches: Batch) -> Batch:
        results = [
            self._update({key: value[:, turn].contiguous() for key, value in batches.items()})
            for turn in range(batches["reward"].shape[1])
        ]
        return results[-1] | {"td_error": torch.stack([each["td_error"] for each in results], 1)}

    def _update(self, batch: Batch) -> Batch:
        loss, figures = self.agent.loss(self.parameters, self.target, batch)
        self.agent.manual_backward(loss)
        if self.agent.config.clip_norm is not None:
            # Under float16 the gradients are still multiplied by the scaler's factor.
            if scaler := getattr(self.agent.trainer.precision_plugin, "scaler", None):
                self._clip(self.agent.config.clip_norm * scaler.get_scale())
            else:
                self._clip(self.agent.config.clip_norm)
        self._step_and_follow(figures)
        # Autocast would go on using its low-precision copies of the old weights.
        torch.clear_autocast_cache()
        return figures

    def _clip(self, limit: float) -> None:
        for layers in self.parameters.values():
            gradients = [layer.grad for layer in layers if layer.grad is not None]
            torch._foreach_copy_(gradients, clipped(gradients, limit))


class _Held(NamedTuple):
    """All that a compiled update reads and writes. It stays at the same place in memory."""

    online: Weights
    target: Weights
    moments: dict[str, list[tuple[Tensor, Tensor]]]
    batches: Batch
    """(members, room, rows, ...)."""
    errors: Tensor
    """(members, room, rows) the TD errors of each."""
    turn: Tensor
    """(1,) which of them is next."""


class CompiledDriver(Driver):
    """`torch.func.grad`, compiled.

    In one process with plain Adam, the graph also updates the optimiser's own state and the
    targets. Otherwise it stops at the gradients, which the strategy averages before a usual step.
    """

    def __init__(self, agent: "Agent[Any]") -> None:
        super().__init__(agent)
        self.group, *other_groups = self.optimizer.param_groups
        plain = not any(self.group.get(key) for key in ("weight_decay", "amsgrad", "maximize"))
        adam = type(self.optimizer.optimizer) is torch.optim.Adam and plain and not other_groups
        self.whole = adam and agent.trainer.world_size == 1
        self.gradient = torch.func.grad(agent.loss, has_aux=True)
        self.room = max(agent.config.updates_per_block, 2)  # A recording is checked on a second.
        self.held: _Held | None = None
        self.busy_compiling = True

    @torch.no_grad()
    def run(self, batches: Batch) -> Batch:
        updates = batches["reward"].shape[1]
        if self.whole:
            batches = batches | {"adam": self._count_steps(updates)}
        room, errors = self.room, []
        for first in range(0, updates, room):
            count = min(room, updates - first)
            held = self._load({key: part[:, first : first + room] for key, part in batches.items()})
            for _ in range(count):
                figures = self.step() if self.whole else self._finish(*self.step())
            errors.append(held.errors[:, :count].clone())
        figures = {name: figure.clone() for name, figure in figures.items()}
        return figures | {"td_error": torch.cat(errors, 1)}

    def _load(self, batches: Batch) -> _Held:
        """Put up to `room` batches where the graph reads them, and compile it the first time."""
        if self.held is None:
            state = self.optimizer.state
            moments = {
                name: [(state[layer]["exp_avg"], state[layer]["exp_avg_sq"]) for layer in layers]
                for name, layers in self.parameters.items()
                if self.whole
            }
            filling = torch.arange(self.room, device=self.agent.device) % len(batches["reward"][0])
            block = {key: value.index_select(1, filling) for key, value in batches.items()}
            errors, turn = torch.zeros_like(block["reward"]), filling.new_zeros(1)
            self.held = _Held(self.online, self.target, moments, block, errors, turn)
            self.step = self._compile(self.held)
            self.busy_compiling = False
        for key, value in batches.items():
            self.held.batches[key][:, : value.shape[1]] = value
        self.held.turn.zero_()
        return self.held

    def _compile(self, held: _Held) -> Callable[[], Any]:
        try:
            return compile_step(self._update, held)
        except Exception as error:  # A broken compiler, or a user's loss that cannot be traced.
            cause = (str(error).strip() or repr(error)).splitlines()[0]
            log.warning(f"Compiling failed, so updates run uncompiled ({cause}).")
            return partial(self._update, held)

    def _update(self, held: _Held) -> Any:
        """The by-products of the next batch's loss; and its gradients, unless they are applied."""
        batch = {
            key: stored(value.index_select(1, held.turn)[:, 0])
            for key, value in held.batches.items()
        }
        gradients, figures = self.gradient(held.online, held.target, batch)
        held.errors.index_copy_(1, held.turn, figures.pop("td_error")[:, None])
        held.turn.add_(1)
        if not self.whole:
            return gradients, figures
        self._adam(held, gradients, *batch["adam"][0])
        follow(held.target, held.online, figures.get("target_rate", self.agent.config.target_rate))
        return figures

    def _finish(self, gradients: Weights, figures: Batch) -> Batch:
        self._set_gradients(self._averaged(gradients))
        self._step_and_follow(figures)
        return figures

    def _adam(self, held: _Held, gradients: Weights, size: Tensor, spread: Tensor) -> None:
        config, (first, second) = self.agent.config, self.group["betas"]
        for name, layers in held.online.items():
            steps = zip(
                layers, clipped(gradients[name], config.clip_norm), held.moments[name], strict=True
            )
            for layer, gradient, (mean, square) in steps:
                mean.mul_(first).add_(gradient, alpha=1 - first)
                square.mul_(second).add_(gradient.square(), alpha=1 - second)
                layer.sub_(size * mean / (square.sqrt() * spread + self.group["eps"]))

    def _count_steps(self, updates: int) -> Tensor:
        """Count a block's steps as taken, and return Adam's (1, updates, 2) factors for them."""
        steps, (first, second) = [each["step"] for each in self._adam_states()], self.group["betas"]
        count = steps[0].double() + torch.arange(1, updates + 1, device=self.agent.device)
        factors = [self.group["lr"] / (1 - first**count), (1 - second**count).rsqrt()]
        torch._foreach_add_(steps, updates)
        # Lightning counts calls of `step()`, and callbacks rely on its `global_step`.
        progress = self.agent.trainer.fit_loop.epoch_loop.manual_optimization.optim_step_progress
        progress.total.completed += updates
        return torch.stack(factors, 1).float()[None]

    def _adam_states(self) -> list[dict[str, Tensor]]:
        """The optimiser's state for each parameter, first made as its own `step` would."""
        state = self.optimizer.state
        for parameter in self.group["params"]:
            state[parameter] = state[parameter] or {
                "step": torch.zeros((), device=parameter.device),
                "exp_avg": torch.zeros_like(parameter),
                "exp_avg_sq": torch.zeros_like(parameter),
            }
        return [state[parameter] for parameter in self.group["params"]]

    def _averaged(self, gradients: Weights) -> Weights:
        """The mean over ranks, in one message."""
        parts = [gradient for layers in gradients.values() for gradient in layers]
        mean = self.agent.trainer.strategy.reduce(torch.cat([part.flatten() for part in parts]))
        pieces = iter(mean.split([part.numel() for part in parts]))
        return {
            name: [next(pieces).view(gradient.shape) for gradient in layers]
            for name, layers in gradients.items()
        }


def _detached(weights: Weights) -> Weights:
    return {name: [layer.detach() for layer in layers] for name, layers in weights.items()}


DRIVERS: dict[str, type[Driver]] = {"standard": StandardDriver, "compiled": CompiledDriver}

"""Two ways to run an agent's pure loss: Lightning's usual steps, or one compiled graph."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from toolkit.learning.compiling import compile_update
from toolkit.learning.networks import Layers, Weights, per_member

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

    def run(self, batches: Batch) -> Batch:
        """Update on each of (members, updates, rows, ...) batches; see `Agent.training_step`."""
        columns = [value.transpose(0, 1).contiguous().unbind() for value in batches.values()]
        results = [
            self.update(dict(zip(batches, batch, strict=True)))
            for batch in zip(*columns, strict=True)
        ]
        return results[-1] | {"td_error": torch.stack([each["td_error"] for each in results], 1)}

    @abstractmethod
    def update(self, batch: Batch) -> Batch:
        """One gradient step and target update. Returns the loss's by-products."""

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

    def update(self, batch: Batch) -> Batch:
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
        self.compiled: Callable[[Batch], Any] | None = None
        self.busy_compiling = True

    @torch.no_grad()
    def run(self, batches: Batch) -> Batch:
        if not self.whole:
            return super().run(batches)
        updates, states = batches["reward"].shape[1], self._adam_states()
        # Adam's bias corrections, for the whole block at once.
        first, second = self.group["betas"]
        count = states[0]["step"].double() + torch.arange(1, updates + 1, device=self.agent.device)
        factors = torch.stack(
            [self.group["lr"] / (1 - first**count), (1 - second**count).rsqrt()], 1
        )
        figures = super().run(batches | {"adam": factors.float()[None]})
        torch._foreach_add_([state["step"] for state in states], updates)
        # Lightning counts calls of `step()`, and callbacks rely on its `global_step`.
        progress = self.agent.trainer.fit_loop.epoch_loop.manual_optimization.optim_step_progress
        progress.total.completed += updates
        return figures

    def update(self, batch: Batch) -> Batch:
        if self.compiled is None:
            self.compiled = self._compile(batch)
            self.busy_compiling = False
        if self.whole:
            return self.compiled(batch)
        gradients, figures = self.compiled(batch)
        self._set_gradients(self._averaged(gradients))
        self._step_and_follow(figures)
        return figures

    def _compile(self, batch: Batch) -> Callable[[Batch], Any]:
        state = self.optimizer.state
        moments = {
            name: [(state[layer]["exp_avg"], state[layer]["exp_avg_sq"]) for layer in layers]
            for name, layers in self.parameters.items()
            if self.whole
        }
        function = self._whole_update if self.whole else self._gradients
        held = self.online, self.target, moments
        try:
            return compile_update(function, held, batch)
        except Exception as error:  # A broken compiler, or a user's loss that cannot be traced.
            cause = (str(error).strip() or repr(error)).splitlines()[0]
            log.warning(f"Compiling failed, so updates run uncompiled ({cause}).")
            return partial(function, held)

    def _gradients(self, held: tuple[Weights, Weights, Any], batch: Batch) -> Any:
        return self.gradient(*held[:2], batch)

    def _whole_update(self, held: tuple[Weights, Weights, Any], batch: Batch) -> Batch:
        online, target, moments = held
        config, (first, second) = self.agent.config, self.group["betas"]
        size, spread = batch["adam"][0]
        gradients, figures = self.gradient(online, target, batch)
        for name, layers in online.items():
            steps = zip(
                layers, clipped(gradients[name], config.clip_norm), moments[name], strict=True
            )
            for layer, gradient, (mean, square) in steps:
                mean.mul_(first).add_(gradient, alpha=1 - first)
                square.mul_(second).add_(gradient.square(), alpha=1 - second)
                layer.sub_(size * mean / (square.sqrt() * spread + self.group["eps"]))
        follow(target, online, figures.get("target_rate", config.target_rate))
        return figures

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

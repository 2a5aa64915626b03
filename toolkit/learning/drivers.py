"""Two ways to run an agent's pure loss: Lightning's usual steps, or one compiled graph."""

import shutil
import sys
import sysconfig
from abc import ABC, abstractmethod
from os import environ
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from toolkit.learning.networks import Layers, Weights, per_member

if TYPE_CHECKING:
    from toolkit.learning.agent import Agent

Batch = dict[str, Tensor]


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


def can_compile() -> bool:
    """Whether the C++ compiler and the Python headers that `torch.compile` needs are at hand."""
    usual = {"win32": "cl", "darwin": "clang++"}.get(sys.platform, "g++")
    headers = Path(sysconfig.get_path("include"), "Python.h")
    return shutil.which(environ.get("CXX", usual)) is not None and headers.exists()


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
        groups = self.optimizer.param_groups
        plain = not any(groups[0].get(key) for key in ("weight_decay", "amsgrad", "maximize"))
        adam = type(self.optimizer.optimizer) is torch.optim.Adam and len(groups) == 1 and plain
        self.whole = adam and agent.trainer.world_size == 1
        self.gradient = torch.func.grad(agent.loss, has_aux=True)
        torch.compiler.reset()  # Graphs of earlier agents would count against a small limit.
        self.compiled: Any = torch.compile(
            self._whole_update if self.whole else self.gradient,
            fullgraph=True,
            dynamic=False,
            options={"cpp_wrapper": agent.device.type == "cpu"},
        )
        self.busy_compiling = True
        if self.whole:
            self._bind_adam()

    def run(self, batches: Batch) -> Batch:
        if not self.whole:
            return super().run(batches)
        self.rate.fill_(self.optimizer.param_groups[0]["lr"])
        figures = super().run(batches)
        for state in self.optimizer.state.values():
            state["step"].copy_(self.count)
        # Lightning counts calls of `step()`, and callbacks rely on its `global_step`.
        progress = self.agent.trainer.fit_loop.epoch_loop.manual_optimization.optim_step_progress
        progress.total.completed += figures["td_error"].shape[1]
        return figures

    def update(self, batch: Batch) -> Batch:
        with torch.no_grad():
            if self.whole:
                figures: Batch = self.compiled(batch)
            else:
                gradients, figures = self.compiled(self.online, self.target, batch)
                self._set_gradients(self._averaged(gradients))
                self._step_and_follow(figures)
        self.busy_compiling = False
        return figures

    def _averaged(self, gradients: Weights) -> Weights:
        """The mean over ranks, in one message."""
        parts = [gradient for layers in gradients.values() for gradient in layers]
        mean = self.agent.trainer.strategy.reduce(torch.cat([part.flatten() for part in parts]))
        pieces = iter(mean.split([part.numel() for part in parts]))
        return {
            name: [next(pieces).view(gradient.shape) for gradient in layers]
            for name, layers in gradients.items()
        }

    def _bind_adam(self) -> None:
        """Take hold of the optimiser's moments, first making them as its own `step` would."""
        device, state = self.agent.device, self.optimizer.state
        for parameter in self.agent.online.parameters():
            state[parameter] = state[parameter] or {
                "step": torch.zeros((), device=device),
                "exp_avg": torch.zeros_like(parameter),
                "exp_avg_sq": torch.zeros_like(parameter),
            }
        self.moments = {
            name: [(state[layer]["exp_avg"], state[layer]["exp_avg_sq"]) for layer in layers]
            for name, layers in self.parameters.items()
        }
        self.count = state[parameter]["step"].clone()
        self.rate = torch.zeros((), device=device)
        group = self.optimizer.param_groups[0]
        self.betas, self.epsilon = group["betas"], group["eps"]

    def _whole_update(self, batch: Batch) -> Batch:
        gradients, figures = self.gradient(self.online, self.target, batch)
        self.count.add_(1)
        first, second = self.betas
        size = self.rate / (1 - first**self.count)
        spread = (1 - second**self.count).rsqrt()
        for name, layers in self.online.items():
            within = clipped(gradients[name], self.agent.config.clip_norm)
            for layer, gradient, (mean, square) in zip(
                layers, within, self.moments[name], strict=True
            ):
                mean.mul_(first).add_(gradient, alpha=1 - first)
                square.mul_(second).add_(gradient.square(), alpha=1 - second)
                layer.sub_(size * mean / (square.sqrt() * spread + self.epsilon))
        follow(self.target, self.online, figures.get("target_rate", self.agent.config.target_rate))
        return figures


def _detached(weights: Weights) -> Weights:
    return {name: [layer.detach() for layer in layers] for name, layers in weights.items()}


DRIVERS: dict[str, type[Driver]] = {"standard": StandardDriver, "compiled": CompiledDriver}

"""What a CUDA graph is to a GPU: a compiled function's kernels, called again on the same memory.

Left to itself, compiled code unpacks every input and allocates every buffer at each call. For a
small network that takes as long as the arithmetic.
"""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any
from unittest.mock import patch

import torch
from torch import Tensor
from torch._inductor.codecache import PyCodeCache
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

Step = Callable[[], list[Tensor]]


class _Recording(TorchDispatchMode):
    """The generated kernels and torch's operators that one call ran, with their tensors."""

    def __init__(self, step: Step) -> None:
        super().__init__()
        self.calls: list[Callable[[], Any]] = []
        with ExitStack() as stack:
            for module in PyCodeCache.modules:
                for name in [name for name in vars(module) if name.startswith("cpp_")]:
                    noted = partial(self._run_kernel, getattr(module, name))
                    stack.enter_context(patch.object(module, name, noted))
            with self:
                self.outputs = step()

    def __call__(self) -> list[Tensor]:
        for call in self.calls:
            call()
        return self.outputs

    def _run_kernel(self, kernel: Callable[..., None], *buffers: Any) -> None:
        self.calls.append(partial(kernel, *buffers))
        kernel(*buffers)

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        call = partial(func, *args, **kwargs or {})
        result = call()
        if not func.is_view:
            self.calls.append(call if func._schema.is_mutable else partial(_refill, result, call))
        return result


def _refill(results: Any, call: Callable[[], Any]) -> None:
    for old, new in zip(tree_leaves(results), tree_leaves(call()), strict=True):
        if torch.is_tensor(old):
            old.copy_(new)


def recorded(step: Step, inputs: list[Tensor]) -> Step:
    """A quicker `step`, whose outputs last until its next call. The inputs are left as they were.

    A recording rests on how torch lays out its generated code. So it is used only if it repeats a
    second call to the bit, and otherwise `step` itself is returned.

    Args:
        step: Compiled for the CPU. Its second call must work on other values than its first.
        inputs: All the tensors that it reads or changes.
    """

    def rewind(values: list[Tensor]) -> None:
        torch._foreach_copy_(inputs, values)

    first = [tensor.clone() for tensor in inputs]
    recording = _Recording(step)
    second = [tensor.clone() for tensor in inputs]
    expected = [tensor.clone() for tensor in (*step(), *inputs)]
    rewind(second)
    faithful = all(map(torch.equal, expected, (*recording(), *inputs)))
    rewind(first)
    return recording if faithful else step

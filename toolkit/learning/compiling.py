"""A function of tensors as one native call, with the quickest matrix product for each shape."""

import shutil
import sys
import sysconfig
from collections.abc import Callable
from os import environ
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils._pytree import tree_flatten, tree_unflatten

SKINNY = 8
"""A product with a side this short is cheaper as a loop, fused with its neighbours."""

LARGE = 2**22
"""Multiplications from which oneDNN pays for its dearer call. Unlike the BLAS in torch's wheels,
it uses the widest vectors on any maker's processor."""


def can_compile() -> bool:
    """Whether the C++ compiler and the Python headers that torch's compiler needs are at hand."""
    usual = {"win32": "cl", "darwin": "clang++"}.get(sys.platform, "g++")
    headers = Path(sysconfig.get_path("include"), "Python.h")
    return shutil.which(environ.get("CXX", usual)) is not None and headers.exists()


def compile_update(
    function: Callable[[Any, dict[str, Tensor]], Any], held: Any, batch: dict[str, Tensor]
) -> Callable[[dict[str, Tensor]], Any]:
    """`function(held, batch)` as a function of the batch.

    It is traced once and handed to torch's compiler, which caches it on disk. `torch.compile`
    would check at every call that nothing has changed, which costs a third of a small update.

    Args:
        held: Nested tensors that the function reads, and may change in place, at every call.
        batch: An example. Later batches must have its keys, order, shapes and strides.
    """
    from torch._inductor import compile as to_native

    inputs, layout = tree_flatten((held, batch))
    fixed, layouts = inputs[: -len(batch)], []

    def flat(*tensors: Tensor) -> list[Tensor]:
        outputs, output_layout = tree_flatten(function(*tree_unflatten(tensors, layout)))
        layouts.append(output_layout)
        return outputs

    on_cpu, aten = inputs[0].is_cpu, torch.ops.aten
    products: Any = {aten.bmm.default: _product, aten.baddbmm.default: _product_and_bias}
    trace = make_fx(flat, products if on_cpu else {}, "fake", _allow_non_fake_inputs=True)
    native: Any = to_native(trace(*inputs), inputs, {"cpp_wrapper": on_cpu, "size_asserts": False})
    numbered = tree_unflatten(range(layouts[0].num_leaves), layouts[0])
    if isinstance(numbered, dict):  # The usual case, without the cost of a general tree.
        return lambda batch: dict(zip(numbered, native(*fixed, *batch.values()), strict=True))
    return lambda batch: tree_unflatten(native(*fixed, *batch.values()), layouts[0])


def _product(left: Tensor, right: Tensor) -> Any:
    """`torch.bmm` in other terms, or NotImplemented where that is best as it is."""
    (_, rows, inner), columns = left.shape, right.shape[-1]
    if inner <= SKINNY:
        first, *others = (left[..., k, None] * right[:, None, k] for k in range(inner))
        return sum(others, first)
    if columns <= SKINNY:
        return (left[:, :, None] * right.mT[:, None]).sum(-1)
    if rows <= SKINNY:
        return (left[..., None] * right[:, None]).sum(-2)
    if rows * inner * columns >= LARGE and torch.backends.mkldnn.is_available():
        pairs = zip(left, right, strict=True)
        return torch.stack([torch.ops.toolkit.large_product(a, b) for a, b in pairs])
    return NotImplemented


def _product_and_bias(bias: Tensor, left: Tensor, right: Tensor, **scales: float) -> Any:
    """Added afterwards, the bias fuses with the activation instead of being copied in first."""
    if scales:
        return NotImplemented
    product = _product(left, right)
    return bias + (torch.bmm(left, right) if product is NotImplemented else product)


# The compiler accepts oneDNN's layer only with constant weights, so it gets it under a new name.
_library = torch.library.Library("toolkit", "DEF")
_library.define("large_product(Tensor left, Tensor right) -> Tensor")
_library.impl(
    "large_product",
    lambda left, right: torch.ops.mkldnn._linear_pointwise(left, right.T, None, "none", [], ""),
    "CPU",
)
_library.impl(
    "large_product", lambda left, right: left.new_empty(len(left), right.shape[1]), "Meta"
)

"""Batched matrix products in the terms that compile best on a CPU, for each shape."""

from typing import Any

import torch
from torch import Tensor
from torch._inductor.inductor_prims import force_stride_order
from torch.nn.functional import pad

SKINNY = 8
"""A product with a side this short is unrolled along it, and fuses with its neighbours."""

MEDIUM, LARGE = 2**22, 2**26
"""Multiplications. Below LARGE, the compiler's own loops are the fastest, since they need no call
and no packing. Beyond it, oneDNN is: unlike the BLAS in torch's wheels, it uses the widest vectors
on any maker's processor."""


def stored(values: Tensor) -> Tensor:
    """The same values, which the compiler must lay out in memory instead of working out anew."""
    return force_stride_order(values, torch.empty(values.shape, device="meta").stride())


def product(left: Tensor, right: Tensor) -> Any:
    """`torch.bmm` in other terms, or NotImplemented where that is best as it is."""
    (_, rows, inner), columns = left.shape, right.shape[-1]
    if inner <= SKINNY:
        first, *others = (left[..., k, None] * right[:, None, k] for k in range(inner))
        return sum(others, first)
    if rows <= SKINNY:
        return torch.stack([(row[..., None] * right).sum(1) for row in left.unbind(1)], 1)
    if columns <= SKINNY and left.stride(-1) != 1:
        return product(right.mT, left.mT).mT
    if columns <= SKINNY:
        turned = stored(right.mT).unbind(1)
        return torch.stack([(left * column[:, None]).sum(-1) for column in turned], 1).mT
    if rows * inner * columns < LARGE:
        return _in_registers(left, stored(right))
    if torch.backends.mkldnn.is_available():
        pairs = zip(left, right, strict=True)
        return torch.stack([torch.ops.toolkit.large_product(a, b) for a, b in pairs])
    return NotImplemented


def _in_registers(left: Tensor, right: Tensor) -> Tensor:
    """Neighbouring rows as separate sums, which fuse into one loop that reads `right` once."""
    rows, many_registers = left.shape[1], torch.backends.cpu.get_cpu_capability() == "AVX512"
    at_once = 16 if many_registers and rows * right[0].numel() >= MEDIUM else 8
    whole = pad(left, (0, 0, 0, -rows % at_once))
    whole = stored(whole) if left.stride(-1) == 1 else stored(whole.mT).mT
    bands = whole.unflatten(1, (-1, at_once)).unbind(2)
    sums = [(band[..., None] * right[:, None]).sum(2) for band in bands]
    return torch.stack(sums, 2).flatten(1, 2)[:, :rows]


def product_and_bias(bias: Tensor, left: Tensor, right: Tensor, **scales: float) -> Any:
    """Added afterwards, the bias fuses with the activation instead of being copied in first."""
    if scales:
        return NotImplemented
    result = product(left, right)
    return bias + (torch.bmm(left, right) if result is NotImplemented else result)


REWRITES: Any = {
    torch.ops.aten.bmm.default: product,
    torch.ops.aten.baddbmm.default: product_and_bias,
}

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

"""A function of fixed tensors as native code."""

import shutil
import sys
import sysconfig
from collections.abc import Callable
from functools import partial
from os import environ
from pathlib import Path
from typing import Any

from torch import Tensor
from torch.fx import GraphModule
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils._pytree import tree_flatten, tree_unflatten

from toolkit.learning.products import REWRITES

_OPTIONS = {"size_asserts": False, "cpp.enable_floating_point_contract_flag": "fast"}


def can_compile() -> bool:
    """Whether the C++ compiler and the Python headers that torch's compiler needs are at hand."""
    usual = {"win32": "cl", "darwin": "clang++"}.get(sys.platform, "g++")
    headers = Path(sysconfig.get_path("include"), "Python.h")
    return shutil.which(environ.get("CXX", usual)) is not None and headers.exists()


def compile_step(function: Callable[[Any], Any], held: Any) -> Callable[[], Any]:
    """`function(held)`, whose results last until the next call.

    It is traced once and handed to torch's compiler, which caches it on disk. `torch.compile`
    would check at every call that nothing has changed, which costs a third of a small update.

    Args:
        held: Nested tensors that the function reads, and may change in place, at every call.
    """
    from torch._inductor import standalone_compile

    from toolkit.learning.recording import recorded

    inputs, layout = tree_flatten(held)
    layouts, on_cpu = [], inputs[0].is_cpu

    def flat(*tensors: Tensor) -> list[Tensor]:
        outputs, output_layout = tree_flatten(function(tree_unflatten(tensors, layout)))
        layouts.append(output_layout)
        return outputs

    trace = make_fx(flat, REWRITES if on_cpu else {}, "fake", _allow_non_fake_inputs=True)
    graph = trace(*inputs)
    inputs = [*_lift_constants(graph), *inputs]
    native = standalone_compile(
        graph, inputs, dynamic_shapes="from_example_inputs", options={"config_patches": _OPTIONS}
    )
    step = recorded(partial(native, *inputs), inputs) if on_cpu else partial(native, *inputs)
    numbered = tree_unflatten(range(layouts[0].num_leaves), layouts[0])
    if isinstance(numbered, dict):  # The usual case, without the cost of a general tree.
        return lambda: dict(zip(numbered, step(), strict=True))
    return lambda: tree_unflatten(step(), layouts[0])


def _lift_constants(module: GraphModule) -> list[Tensor]:
    """Make the tensors that a trace has met, such as the discounts, its first inputs.

    The compiler's cache tells tensors apart by their shape, and must not keep their values.
    """
    graph, constants = module.graph, []
    first = next(iter(graph.nodes))
    for node in graph.find_nodes(op="get_attr"):
        constants.append(getattr(module, node.target))
        with graph.inserting_before(first):
            node.replace_all_uses_with(graph.placeholder(f"constant_{len(constants)}"))
        graph.erase_node(node)
    module.recompile()
    return constants

"""How the inner loops of routing are compiled.

Kernels allocate nothing, so numba's reference counting is left out, which shortens both the first
compilation and every call. Numba renews a cached kernel only when its own file changes: after
editing a kernel, touch the files of those that call it.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_INNER_OPTIONS: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, on first use, and keep it on disk."""
    return cast(Function, njit(cache=True, nogil=True, **_OPTIONS)(function))


def inner(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, njit(**_INNER_OPTIONS)(function))

"""The settings inside a config, by dotted name, with the help written beside each."""

import ast
import inspect
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import fields, is_dataclass
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple, get_type_hints


class Setting(NamedTuple):
    """One leaf of a config."""

    name: str
    """Dotted, as in `agent.hidden`."""
    kind: Any
    """Its type annotation."""
    value: Any
    owner: type

    @property
    def help(self) -> str:
        """The docstring under the field, on one line."""
        own = self.name.rpartition(".")[2]
        return next((_help(base)[own] for base in self.owner.__mro__ if own in _help(base)), "")


_kinds: Callable[[type], dict[str, Any]] = cache(get_type_hints)


def settings_of(config: Any, prefix: str = "") -> Iterator[Setting]:
    """Every leaf of nested dataclasses, in order."""
    kinds = _kinds(type(config))
    for field in fields(config):
        value = getattr(config, field.name)
        if is_dataclass(value):
            yield from settings_of(value, f"{prefix}{field.name}.")
        else:
            yield Setting(prefix + field.name, kinds[field.name], value, type(config))


@cache
def _help(owner: type) -> dict[str, str]:
    if not is_dataclass(owner):
        return {}
    (definition,) = ast.parse(textwrap.dedent(inspect.getsource(owner))).body
    assert isinstance(definition, ast.ClassDef)
    return {
        ast.unparse(field.target): " ".join(str(text.value.value).split())
        for field, text in pairwise(definition.body)
        if isinstance(field, ast.AnnAssign)
        and isinstance(text, ast.Expr)
        and isinstance(text.value, ast.Constant)
    }

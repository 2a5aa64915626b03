"""Finding a recipe: ours by name, a user's by its file."""

import difflib
import importlib
import importlib.util
import sys
from pathlib import Path

from toolkit.errors import BadInput
from toolkit.recipes.recipe import Recipe

NAMES = ("apf_dqn", "dqn", "any_sea", "current_transformer", "sac", "ddpg", "ensac", "eddpg")
"""Each is a module of this package that defines `RECIPE`."""


def is_file(name: str) -> bool:
    """Whether a recipe's name is that of a user's Python file."""
    return name.endswith(".py")


def find_recipe(name: str) -> Recipe:
    """One of `NAMES`, or the `RECIPE` that a Python file defines. That file is run."""
    if is_file(name):
        return _from_file(Path(name))
    if name not in NAMES:
        close = difflib.get_close_matches(name.lower(), NAMES, 1)
        hint = f"did you mean {close[0]}? " if close else ""
        raise BadInput(f"unknown recipe {name}: {hint}Choose {', '.join(NAMES)} or a FILE.py")
    return importlib.import_module(f"toolkit.recipes.{name}").RECIPE


def _from_file(path: Path) -> Recipe:
    spec = importlib.util.spec_from_file_location(f"_recipe_{path.stem}", path)
    if spec is None or spec.loader is None or not path.is_file():
        raise BadInput(f"there is no recipe file {path}: check the path")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    recipe = getattr(module, "RECIPE", None)
    if not isinstance(recipe, Recipe):
        raise BadInput(f"{path} must define RECIPE, a toolkit.recipes.recipe.Recipe")
    return recipe

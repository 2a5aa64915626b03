"""Settings written back as the words of a command."""

import shlex
from collections.abc import Mapping
from typing import Any

from toolkit.runs.sources import as_typed
from toolkit.settings.describe import settings_of


def changed_settings(config: Any, base: Any) -> dict[str, Any]:
    """By dotted name, the values in which a config departs from another."""
    before = {setting.name: setting.value for setting in settings_of(base)}
    return {name: value for name, _, value, _ in settings_of(config) if value != before.get(name)}


def as_flags(settings: Mapping[str, Any]) -> list[str]:
    """The words that give these settings on a command line."""
    words = []
    for name, value in settings.items():
        if isinstance(value, Mapping):
            words += as_flags({f"{name}.{key}": item for key, item in value.items()})
        elif name == "forecast":
            words += ["--forecast", *value]
        else:
            flag, text = f"--{name if '.' in name else name.replace('_', '-')}", as_typed(value)
            words += [f"{flag}={text}"] if text.startswith("-") else [flag, text]
    return words


def command_line(words: list[str]) -> str:
    """A command of ours, quoted for a shell."""
    return shlex.join(["toolkit", *words])

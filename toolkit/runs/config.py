"""Settings from flags, YAML files and Python, checked and laid over a config."""

import difflib
import os
import re
from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import asdict, is_dataclass, replace
from datetime import date
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin

import yaml
from pydantic import ConfigDict, TypeAdapter, ValidationError

from toolkit.errors import BadInput
from toolkit.settings.describe import Setting, settings_of
from toolkit.settings.run import RunConfig

FORMAT = 1
"""Version of the run folder: its config, summary, checkpoint and policy."""

LARGEST_FILE = 1_000_000
"""Bytes in a YAML file at most."""

Config = TypeVar("Config")

_NOTHING = ("null", "none", "~", "")
_LINE_START = re.compile(rb"(?m)^(?:[\w .-]|\xc2\xa0)*+:(?: |\xc2\xa0)*")


class _TextLoader(yaml.BaseLoader):
    """Reads every value as text, so that a setting's type decides what `no` or `1e-3` means."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            raise yaml.MarkedYAMLError(
                problem="aliases are not read; write the value out",
                problem_mark=self.peek_event().start_mark,
            )
        return super().compose_node(parent, index)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if (name := spelling(str(key.value))) in seen:
                problem = f"{key.value} is set twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(name)
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> dict[str, Any]:
    """A YAML mapping whose leaves are all text."""
    try:
        with path.open("rb") as file:
            text = file.read(LARGEST_FILE + 1)
        if len(text) > LARGEST_FILE:
            raise BadInput(f"{path} is over the limit of {LARGEST_FILE:,} bytes for settings")
        content = deepcopy(_parsed(text))
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}. Check the path.") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise BadInput(f"{path}{line} is not valid YAML: {error.problem}") from None
    except (yaml.YAMLError, RecursionError):
        raise BadInput(f"{path} is not YAML text: save it as UTF-8") from None
    if not isinstance(content, dict | None):
        raise BadInput(f"{path} must hold settings as `name: value` lines")
    return content or {}


@lru_cache(8)
def _parsed(text: bytes) -> Any:
    # Settings copied from a web page are laid out with no-break spaces.
    text = _LINE_START.sub(lambda found: found[0].replace(b"\xc2\xa0", b" "), text)
    return yaml.load(text, _TextLoader)


def spelling(name: str) -> str:
    """A setting's name as the code spells it."""
    return name.strip().lower().replace("-", "_")


def flatten(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings by dotted name."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        name = prefix + spelling(str(key))
        found = flatten(value, f"{name}.") if isinstance(value, Mapping) else {name: value}
        if twice := flat.keys() & found.keys():
            raise BadInput(f"{twice.pop()} is set twice: keep one")
        flat |= found
    return flat


def override(config: Config, settings: Mapping[str, Any]) -> Config:
    """A copy of a dataclass with dotted or nested settings, given as values or as text."""
    known = {setting.name: setting for setting in settings_of(config)}
    values: dict[str, Any] = {}
    for name, value in flatten(settings).items():
        section, _, key = name.rpartition(".")
        if section in known and isinstance(known[section].value, dict):
            values[section] = values.get(section, known[section].value) | {key: _plain(name, value)}
        elif name in known:
            values[name] = _convert(known[name], value)
        elif value != "" or not any(other.startswith(f"{name}.") for other in known):
            raise BadInput(f"unknown setting {name}{suggestion(name, known)}")
    return _replaced(config, values, "")


def suggestion(name: str, known: Iterable[str]) -> str:
    """The end of a refusal: the nearest known name, or where to find them all."""
    known = list(known)
    close = [other for other in known if other.endswith(f".{name}")]
    close = close or difflib.get_close_matches(name, known, 1)
    return f": did you mean {close[0]}?" if close else ": `--help` lists those that exist"


def as_plain(config: RunConfig) -> dict[str, Any]:
    """The settings that matter to a run, as nested lists, dicts and scalars."""
    plain = TypeAdapter(dict).dump_python(asdict(config), mode="json")
    first = {"format": FORMAT} | {name: plain[name] for name in ("recipe", "preset", "task")}
    return first | {k: v for k, v in plain.items() if k not in config.foreign_settings}


def to_yaml(config: RunConfig) -> str:
    """The text of `config.yaml`."""
    return yaml.safe_dump(as_plain(config), sort_keys=False, allow_unicode=True)


def require_format(found: Any, source: object) -> None:
    """Refuse what was stored in a format that this release does not know."""
    if str(found) != str(FORMAT):
        raise BadInput(
            f"{source} has format {found}, but this release reads format {FORMAT}: "
            "upgrade the toolkit"
        )


def _replaced(config: Any, values: Mapping[str, Any], prefix: str) -> Any:
    changes = {}
    for name in {key[len(prefix) :].partition(".")[0] for key in values if key.startswith(prefix)}:
        old = getattr(config, name)
        nested = is_dataclass(old)
        changes[name] = (
            _replaced(old, values, f"{prefix}{name}.") if nested else values[prefix + name]
        )
    try:
        return replace(config, **changes)
    except ValueError as error:
        named = re.match(r"\w+", str(error))
        own = named is not None and hasattr(config, named[0])
        raise BadInput(f"{prefix if own else ''}{error}") from None


def _convert(setting: Setting, value: Any) -> Any:
    options = get_args(setting.kind) if get_origin(setting.kind) is not Literal else ()
    if isinstance(value, str) and value.strip().lower() in _NOTHING and type(None) in options:
        return None
    if get_origin(setting.kind) is tuple:
        value = _as_list(value, split=options[0] is not str)
    elif str in (setting.kind, *options):
        value = _as_text(value)
    elif isinstance(value, str):
        value = _as_number(setting, value.strip().lower())
    try:
        adapter = TypeAdapter(setting.kind, config=ConfigDict(coerce_numbers_to_str=True))
        return adapter.validate_python(value)
    except ValidationError as error:
        wanted = error.errors()[0]["msg"].removeprefix("Input ").partition(", unable")[0]
        comma = isinstance(value, str) and re.fullmatch(r"[+-]?\d+(,\d+)+(e.*)?", value)
        hint = ": write numbers with a decimal point and no commas" if comma else ""
        raise BadInput(f"{setting.name} {wanted}, got {value!r}{hint}") from None


def _as_number(setting: Setting, text: str) -> Any:
    """Let whole numbers be written as 1e6, but not as 20.000, which many mean as thousands."""
    if int not in (setting.kind, *get_args(setting.kind)):
        return text
    if re.fullmatch(r"\d{1,3}(\.\d{3})+", text):
        raise BadInput(f"{setting.name} is a whole number, so write {text} without the point")
    return float(text) if re.fullmatch(r"\d+(\.\d+)?e\+?\d+", text) else text


def _as_list(value: Any, *, split: bool) -> Any:
    if isinstance(value, str) and split:
        return re.findall(r"[^\s,;\[\]()]+", value)
    items = value if isinstance(value, list | tuple) else [value] * (value != "")
    return [_as_text(item) for item in items]


def _as_text(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    if isinstance(value, date):
        return value.isoformat()
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _plain(name: str, value: Any) -> Any:
    """A free-form value: text is read as YAML would read it."""
    if isinstance(value, list | tuple):
        return [_plain(name, item) for item in value]
    if not isinstance(value, str | int | float | None):
        raise BadInput(f"{name} must be a plain value; pass objects as `callbacks` or `loggers`")
    if not isinstance(value, str) or ":" in value:  # YAML would read 00:01:30 as a number.
        return value
    try:
        return yaml.safe_load(value)
    except yaml.YAMLError:
        return value

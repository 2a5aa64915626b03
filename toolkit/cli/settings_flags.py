"""A run's settings as flags, and its results as text."""

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from toolkit.cli.forecast_flags import add_reader_flags, reader_config
from toolkit.cli.printing import print_table, printable
from toolkit.errors import BadInput

if TYPE_CHECKING:
    from toolkit.api.training import RunResult

_SCENARIO_FLAGS = {
    "start": ("POSITION", "LAT,LON on a forecast; X,Y in metres on a map"),
    "goal": ("POSITION", "as for --start"),
    "speed": ("V", "through the water, in m/s or as 4kn"),
    "depart": ("TIME", "ISO 8601; by default now, or the forecast's first time"),
    "map": ("FILE", "an image with dark land, or a .npy array with 1 on land"),
    "cell_size": ("M", "side of one of the map's cells"),
    "land_share": ("SHARE", "of the reference map under obstacles, 0 to 0.5"),
    "flow": ("NAME", "double_gyre, co_rotating, single_gyre, uniform or still"),
    "flow_peak": ("V", "the simulated current's peak, m/s"),
}


def add_scenario_flags(parser: argparse.ArgumentParser) -> None:
    """The flags that say where to sail."""
    add = parser.add_argument_group("scenario").add_argument
    add("--forecast", nargs="+", action="extend", metavar="FILE", help="NetCDF files, or a folder")
    for name, (metavar, text) in _SCENARIO_FLAGS.items():
        add(f"--{name.replace('_', '-')}", metavar=metavar, help=text)
    add_reader_flags(parser)


def add_recipe_file_flag(parser: argparse.ArgumentParser) -> None:
    """The flag by which a user lets a run's own recipe be loaded."""
    parser.add_argument("--recipe", metavar="FILE.py", help="if the run has a recipe of your own")


def scenario_settings(args: argparse.Namespace) -> dict[str, Any]:
    """The settings that those flags gave."""
    given = {name: getattr(args, name) for name in ("forecast", *_SCENARIO_FLAGS)}
    given |= {f"reader.{name}": value for name, value in vars(reader_config(args)).items()}
    return {name: value for name, value in given.items() if value is not None}


def dotted_settings(words: Sequence[str]) -> dict[str, str]:
    """Settings from `--name value` and `--name=value`; of two alike, the later counts."""
    settings, remaining = {}, list(words)
    while remaining:
        word = remaining.pop(0)
        if not word.startswith("--"):
            raise BadInput(
                f"unexpected {word!r}: write a setting as --name value, a list as '[64,64]'"
            )
        name, equals, value = word[2:].partition("=")
        if not equals:
            if not remaining or remaining[0].startswith("--"):
                raise BadInput(f"{word} needs a value, if it is a setting; `--help` lists them")
            value = remaining.pop(0)
        settings[name.replace("-", "_")] = value
    return settings


def print_result(result: "RunResult | None") -> None:
    """The end of a training: its table, and where to look."""
    if result is not None:
        print_table(result.summary["table"])
        print(printable(f"\nRun:     {result.folder}\nPicture: {result.folder / 'result.png'}"))

"""`toolkit recipe`."""

import argparse
import json
import textwrap
from typing import Any

from toolkit.cli.printing import show_notes
from toolkit.cli.settings_flags import (
    add_scenario_flags,
    dotted_settings,
    print_result,
    scenario_settings,
)
from toolkit.errors import BadInput

_COMMON_FLAGS = {
    "preset": ("NAME", "`paper` pins the published settings"),
    "task": ("TASK", "navigation, sampling or gym:ID"),
    "seed": ("N", "the source of all chance in the run"),
    "steps": ("N", "transitions to collect"),
    "envs": ("N", "environments stepped together"),
    "platforms": ("N", "size of the sampling fleet"),
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [NAME] [options] [SCENARIO] [--SETTING VALUE ...]"
    parser.epilog = "`toolkit recipe NAME --help` lists every setting with its default."
    add = parser.add_argument
    add("name", nargs="?", metavar="NAME", help="a recipe, or a FILE.py that defines one")
    add("-h", "--help", action="store_const", const=parser, help="show this help")
    add("--config", metavar="FILE.yaml", help="settings; flags beat them")
    add("--out", metavar="DIR", help="the run folder; by default a new one under runs/")
    for name, (metavar, text) in _COMMON_FLAGS.items():
        add(f"--{name}", metavar=metavar, help=text)
    add_scenario_flags(parser)
    parser.set_defaults(rest=[])


def run(args: argparse.Namespace) -> int:
    settings = {name: getattr(args, name) for name in _COMMON_FLAGS}
    settings = {name: value for name, value in settings.items() if value is not None}
    settings |= scenario_settings(args) | dotted_settings(args.rest)
    if args.help:
        args.help.print_help()
        if args.name:
            _print_settings(args, settings)
    elif args.name is None:
        if settings or args.config or args.out:
            raise BadInput("name a recipe first, as `toolkit recipe apf_dqn --seed 1`")
        _print_recipes()
    else:
        from toolkit.api.training import recipe

        show_notes()
        print_result(recipe(args.name, settings, config=args.config, out=args.out, progress=True))
    return 0


def _print_recipes() -> None:
    from toolkit.recipes.catalogue import NAMES, find_recipe

    width = max(map(len, NAMES))
    for name in NAMES:
        print(f"{name:{width}}  {find_recipe(name).summary}")


def _print_settings(args: argparse.Namespace, settings: dict[str, Any]) -> None:
    from toolkit.api.training import configure
    from toolkit.settings.describe import settings_of
    from toolkit.settings.run import SCENARIO_SETTINGS

    _, config = configure(args.name, settings, args.config)
    hidden = {"recipe", *SCENARIO_SETTINGS, *config.foreign_settings}
    print(f"\nsettings of {args.name} on {config.task}:")
    for setting in settings_of(config):
        if setting.name.partition(".")[0] not in hidden:
            free = isinstance(setting.value, dict)
            value = "VALUE" if free else json.dumps(setting.value, separators=(",", ":")).strip('"')
            print(f"  --{setting.name}{'.ANY' * free} {value}")
            print(textwrap.indent(textwrap.fill(setting.help, 72), " " * 8))

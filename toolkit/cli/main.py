"""The `toolkit` command: finds the subcommand, and turns refusals into exit statuses."""

import argparse
import gc
import importlib
import re
import sys
from collections.abc import Sequence
from typing import NoReturn

from toolkit import __version__
from toolkit.cli.printing import printable
from toolkit.errors import BadInput, Refusal, Stopped

COMMANDS = {
    "recipe": "train an agent; without a name, list the recipes",
    "resume": "continue a stopped run, or extend a finished one",
    "evaluate": "score a run's policy, on its own scenario or another",
    "study": "compare recipes and settings over seeds",
    "ocean": "write the built-in ensemble ocean as NetCDF",
    "inspect": "tell what a forecast file holds",
    "route": "plan a route through a forecast and write its waypoints",
    "survey": "plan where a fleet measures, so that the forecast gains most",
    "assimilate": "fold measurements into a forecast's ensemble",
    "report": "write one HTML page of runs' results, or share it on W&B",
    "tui": "launch, watch and steer runs in a terminal dashboard",
}
"""Each is a module of this package, loaded only when it is called."""


class Parser(argparse.ArgumentParser):
    """A parser whose complaints are refusals, not usage pages."""

    def error(self, message: str) -> NoReturn:
        raise BadInput(f"{message} (see `{self.prog} --help`)")


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line and return its exit status."""
    # Importing torch makes millions of objects that stay, and the collector would spend a fifth
    # of the start-up looking at them again and again.
    gc.set_threshold(20_000)
    try:
        return _dispatch(_attach_negative_values(sys.argv[1:] if argv is None else argv))
    except (Refusal, Stopped) as refusal:
        print(f"toolkit: {printable(str(refusal))}", file=sys.stderr)
        return refusal.exit_status
    except KeyboardInterrupt:
        return 130


def _dispatch(words: list[str]) -> int:
    parser = Parser(prog="toolkit", description="Marine reinforcement learning and routing.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    for name, summary in COMMANDS.items():
        commands.add_parser(
            name, help=summary, description=summary, allow_abbrev=False, conflict_handler="resolve"
        )
    if not words or words[0] not in COMMANDS:
        parser.parse_args(words)
        parser.print_help()
        return 0
    module = importlib.import_module(f"toolkit.cli.{words[0]}")
    subparser = commands.choices[words[0]]
    module.configure(subparser)
    # A command whose flags depend on its arguments asks for the rest by `set_defaults(rest=[])`.
    if subparser.get_default("rest") is None:
        return int(module.run(subparser.parse_args(words[1:])))
    arguments, rest = subparser.parse_known_args(words[1:])
    arguments.rest = rest
    return int(module.run(arguments))


def _attach_negative_values(words: Sequence[str]) -> list[str]:
    """Join `--start -33.1,17.4` into one word, or argparse takes the position for a flag."""
    joined: list[str] = []
    for word in words:
        if joined and re.fullmatch(r"--[^=]+", joined[-1]) and re.match(r"-\.?\d", word):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined

"""`toolkit evaluate`."""

import argparse
import json

from toolkit.cli.printing import print_table, show_notes
from toolkit.cli.settings_flags import (
    add_recipe_file_flag,
    add_scenario_flags,
    dotted_settings,
    scenario_settings,
)

_NAVIGATION_FLAGS = ("position_noise", "current", "predictor")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="the run's folder")
    parser.add_argument("--episodes", metavar="N", help="by default as many as in the run")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    add_recipe_file_flag(parser)
    add_scenario_flags(parser)
    add = parser.add_argument_group("navigation").add_argument
    add(
        "--safety",
        nargs="?",
        const="all",
        metavar="A,B",
        help="the whole safety layer; or none, or some of action_filter, conservative_mode, "
        "trap_stop and kalman_filter; by default as in the run",
    )
    add("--position-noise", metavar="CELLS", help="standard deviation of the position received")
    add("--current", metavar="NAME", help="the current shown: predicted, present or future")
    add("--predictor", metavar="RUN", help="another run's Transformer")
    parser.epilog = "The safety layer's thresholds are set as --navigation.safety.NAME VALUE."
    parser.set_defaults(rest=[])


def run(args: argparse.Namespace) -> int:
    from toolkit.api.evaluation import evaluate
    from toolkit.runs.folder import json_ready

    show_notes()
    flags = {f"navigation.{name}": getattr(args, name) for name in _NAVIGATION_FLAGS}
    changes = {name: value for name, value in flags.items() if value is not None}
    changes |= scenario_settings(args) | dotted_settings(args.rest)
    listed = None if args.safety is None else args.safety.replace(",", " ").split()
    safety = {"all": True, "none": False}.get(args.safety, listed)
    verdict = evaluate(args.run, changes, episodes=args.episodes, recipe=args.recipe, safety=safety)
    if args.json:
        figures = verdict.evaluation | {"baselines": verdict.baselines}
        print(json.dumps(json_ready(figures), indent=2))
    else:
        print_table(verdict.table)
    return 0

"""`toolkit evaluate`."""

import argparse
import json

from toolkit.cli.settings_flags import (
    add_recipe_file_flag,
    add_scenario_flags,
    print_table,
    scenario_settings,
    show_notes,
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="the run's folder")
    parser.add_argument("--episodes", metavar="N", help="by default as many as in the run")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    add_recipe_file_flag(parser)
    add_scenario_flags(parser)


def run(args: argparse.Namespace) -> int:
    from toolkit.api.evaluation import evaluate
    from toolkit.runs.folder import json_ready

    show_notes()
    verdict = evaluate(
        args.run, scenario_settings(args), episodes=args.episodes, recipe=args.recipe
    )
    if args.json:
        figures = verdict.evaluation | {"baselines": verdict.baselines}
        print(json.dumps(json_ready(figures), indent=2))
    else:
        print_table(verdict.table)
    return 0

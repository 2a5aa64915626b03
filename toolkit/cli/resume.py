"""`toolkit resume`."""

import argparse

from toolkit.cli.printing import show_notes
from toolkit.cli.settings_flags import add_recipe_file_flag, dotted_settings, print_result


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "--trainer.ANY, --wandb.ANY, --driver and --threads may be changed too."
    parser.add_argument("run", metavar="RUN", help="the run's folder")
    parser.add_argument("--steps", metavar="N", help="a new total of transitions")
    add_recipe_file_flag(parser)
    parser.set_defaults(rest=[])


def run(args: argparse.Namespace) -> int:
    from toolkit.api.training import resume

    show_notes()
    settings = dotted_settings(args.rest)
    print_result(resume(args.run, args.steps, settings=settings, recipe=args.recipe, progress=True))
    return 0

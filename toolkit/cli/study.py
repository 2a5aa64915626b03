"""`toolkit study`."""

import argparse
import sys
from typing import Any

from toolkit.cli.printing import print_table, printable, show_notes
from toolkit.cli.settings_flags import add_scenario_flags, dotted_settings, scenario_settings
from toolkit.errors import BadInput
from toolkit.recipes.studies import FOLDER, NAMES


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [NAME|FILE.yaml] [options] [SCENARIO] [--SETTING VALUE ...]"
    parser.epilog = (
        "Any setting of `toolkit recipe` applies to every arm: "
        "--seeds 2 --steps 5000 --episodes 4 makes a small trial."
    )
    add = parser.add_argument
    add("name", nargs="?", metavar="NAME", help=f"{', '.join(NAMES)}, or a FILE.yaml")
    add("--seeds", type=int, metavar="N", help="seeds on which each arm is reported")
    add("--trials", type=int, metavar="N", help="candidates drawn from the search")
    add("--out", metavar="DIR", help="the study's folder; give it again to continue")
    add("--jobs", type=int, metavar="N", help="processes at once; by default one for each core")
    add("--estimate", action="store_true", help="only check it and state the likely duration")
    add_scenario_flags(parser)
    parser.set_defaults(rest=[])


def run(args: argparse.Namespace) -> int:
    settings = scenario_settings(args) | dotted_settings(args.rest)
    options = {name: getattr(args, name) for name in ("seeds", "trials", "out", "jobs", "estimate")}
    if args.name is None:
        if settings or any(options.values()):
            raise BadInput("name a study first, as `toolkit study navigation --seeds 2`")
        _print_studies()
        return 0

    from toolkit.api.studies import duration_line, study

    show_notes()
    result = study(args.name, settings, **options)
    if args.estimate:
        print(duration_line(result.runs, result.estimated_seconds))
        return 0
    _print_results(result.results)
    print(printable(f"Tables and figures: {result.folder}"))
    for part, reason in result.results["failures"].items():
        print(printable(f"toolkit: the results lack {part}: {reason}"), file=sys.stderr)
    return 1 if result.results["failures"] else 0


def _print_studies() -> None:
    from toolkit.runs.config import read_yaml

    for name in NAMES:
        print(f"{name:{max(map(len, NAMES))}}  {read_yaml(FOLDER / f'{name}.yaml')['summary']}")


def _print_results(results: dict[str, Any]) -> None:
    from toolkit.export.study_tables import comparison_tables, mean_tables, search_tables

    first_measure = results | {"measures": dict(list(results["measures"].items())[:1])}
    for table in (
        *search_tables(results),
        *mean_tables(results),
        *comparison_tables(first_measure),
    ):
        print(printable(table.caption))
        print_table(table.rows)
        print()

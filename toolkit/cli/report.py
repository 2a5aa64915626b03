"""`toolkit report`."""

import argparse

from toolkit.cli.printing import printable


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("runs", nargs="+", metavar="RUN", help="a run's folder, or a folder of runs")
    add("--out", metavar="FILE.html", help="the page; by default RUN/report.html for one folder")
    add("--wandb", action="store_true", help="also upload the runs and build a W&B Report")
    add("--public", action="store_true", help="with --wandb: a link that anyone can open")


def run(args: argparse.Namespace) -> int:
    from toolkit.api.reporting import report

    made = report(args.runs, out=args.out, wandb=args.wandb, public=args.public)
    print(printable(f"Report: {made.path}"))
    if made.url:
        print(printable(f"W&B, open to anyone: {made.url}" if args.public else f"W&B: {made.url}"))
    return 0

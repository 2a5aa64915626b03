"""`toolkit tui`."""

import argparse


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "In the dashboard, ? lists the keys."
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "folder", nargs="?", metavar="DIR", help="a folder of runs; by default runs/"
    )
    source.add_argument("--wandb", metavar="ENTITY/PROJECT", help="watch a W&B project instead")


def run(args: argparse.Namespace) -> int:
    from toolkit.tui import tui

    return tui(args.folder, wandb=args.wandb)

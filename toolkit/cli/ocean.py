"""`toolkit ocean`: write the built-in ensemble ocean as NetCDF."""

import argparse

from toolkit.cli.printing import printable
from toolkit.settings.notation import format_time
from toolkit.settings.ocean import OceanConfig


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    add, members = parser.add_argument, OceanConfig.members
    add("--out", required=True, metavar="FILE.nc", help="where the ensemble goes; 1 MB a member")
    add("--members", type=int, default=members, metavar="N", help=f"its size (default: {members})")
    add("--seed", type=int, default=0, metavar="N", help="which ocean (default: 0)")
    add("--truth", metavar="FILE.nc", help="also write the true run, which is no member")


def run(args: argparse.Namespace) -> int:
    """Write the files, and say what they cover."""
    from toolkit.api.oceans import ocean

    field = ocean(args.out, members=args.members, seed=args.seed, truth=args.truth)
    grid = field.grid
    first, last = (format_time(field.time_at(second)) for second in field.seconds[[0, -1]])
    print(f"Wrote {printable(args.out)}: an ensemble of {args.members}, {first} to {last},")
    print(f"{grid.y.min():g}°N to {grid.y.max():g}°N, {grid.x.min():g}°E to {grid.x.max():g}°E.")
    if args.truth:
        print(f"Wrote {printable(args.truth)}: the truth.")
    return 0

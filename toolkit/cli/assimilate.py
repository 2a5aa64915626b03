"""`toolkit assimilate`: fold measurements into a forecast's ensemble."""

import argparse
import json
from dataclasses import asdict

from toolkit.cli.forecast_flags import add_reader_flags, reader_config
from toolkit.cli.printing import print_rows
from toolkit.cli.survey import add_error_flags, error_rows, given
from toolkit.settings.survey import LARGEST_MISFIT, ErrorConfig

_LINES_SHOWN = 8


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="a forecast of temperature: files or folders")
    columns = "with the columns time, lat, lon, depth and temperature"
    add("--observations", required=True, metavar="FILE.csv", help=columns)
    add("--out", required=True, metavar="FILE.nc", help="the analysed ensemble")
    add(
        "--largest-misfit",
        type=float,
        default=LARGEST_MISFIT,
        metavar="DEGC",
        help="leave out what is farther from the forecast (default: %(default)g)",
    )
    add("--json", action="store_true", help="print JSON, with every line that was left out")
    add_error_flags(parser)
    add_reader_flags(parser)


def run(args: argparse.Namespace) -> int:
    """Assimilate, write the ensemble, and account for every row."""
    errors = ErrorConfig(**given(ErrorConfig, args))
    from toolkit.api.assimilation import assimilate

    found = assimilate(
        args.files,
        observations=args.observations,
        out=args.out,
        errors=errors,
        largest_misfit=args.largest_misfit,
        reader=reader_config(args),
    )
    if args.json:
        print(json.dumps(asdict(found), indent=1, default=str))
        return 0
    averaged = f"averaged to {found.averages:,}, one for each cell, level and time"
    print_rows(
        [
            ("used", f"{found.used:,} of {found.rows:,} rows, {averaged}"),
            *(("left out", _counted(why, lines)) for why, lines in found.left_out.items()),
            *error_rows(found.uncertainty, found.filter),
            ("misfit", f"{found.misfit_before:.3f} °C before, {found.misfit_after:.3f} °C after"),
            ("spread", f"{found.spread_before:.3f} °C before, {found.spread_after:.3f} °C after"),
            ("wrote", str(found.file)),
            *(("note", note) for note in found.notes),
        ]
    )
    return 0


def _counted(why: str, lines: list[int]) -> str:
    shown = ", ".join(map(str, lines[:_LINES_SHOWN])) + ", ..." * (len(lines) > _LINES_SHOWN)
    return f"{len(lines):,} {why} (line{'s' * (len(lines) > 1)} {shown})"

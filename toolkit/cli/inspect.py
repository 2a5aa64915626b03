"""`toolkit inspect`: tell what a forecast file holds."""

import argparse
import json
import math
from dataclasses import asdict
from typing import TYPE_CHECKING

from toolkit.cli.forecast_flags import add_reader_flags, reader_config
from toolkit.cli.printing import print_rows
from toolkit.settings.notation import KNOT, LatLon, format_duration, format_length, format_time

if TYPE_CHECKING:
    from toolkit.api.inspection import Probe, Summary

Rows = list[tuple[str, str | None]]


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="NetCDF files, CSV tables, or folders of them")
    add("--at", metavar="LAT,LON", help="print the values at this position")
    add("--time", metavar="T", help="ISO 8601 (default: now if covered, else the first time)")
    add("--depth", type=float, metavar="M", help="metres below the surface (default: top level)")
    add("--map", metavar="FILE.png", help="draw the currents, or else the temperature")
    add("--json", action="store_true", help="print JSON")
    add_reader_flags(parser)


def run(args: argparse.Namespace) -> int:
    """Print a summary, or a point's values."""
    from toolkit.api.inspection import Probe, inspect

    found = inspect(
        args.files,
        at=args.at,
        time=args.time,
        depth=args.depth,
        map=args.map,
        reader=reader_config(args),
    )
    if args.json:
        print(json.dumps(asdict(found), indent=2, default=format_time))
        return 0
    rows = _probe_rows(found) if isinstance(found, Probe) else _summary_rows(found)
    rows = [*rows, ("map", args.map), *(("note", note) for note in found.notes)]
    print_rows((label, text) for label, text in rows if text)
    return 0


def _summary_rows(found: "Summary") -> Rows:
    names, (first, *others) = found.variables, found.files
    files = f"{first} and {len(others)} more" if len(others) > 2 else ", ".join(found.files)
    longitudes = "all longitudes" if found.wraps else _span(found.west, found.east, "EW")
    nodes = f"{found.columns} × {found.rows} nodes, about {format_length(found.cell_size)} apart"
    mask = f" (mask: {names['mask']})" if "mask" in names else ""
    currents = temperature = "none"
    if found.fastest_current is not None:
        fastest = f"up to {found.fastest_current:.2f} m/s"
        currents = f"{names['u']}, {names['v']} ({found.currents}); {fastest}"
    if found.temperature_range:
        coldest, warmest = found.temperature_range
        temperature = f"{names['temperature']}; {coldest:.1f} to {warmest:.1f} °C"
    return [
        ("files" if others else "file", files),
        ("area", f"{_span(found.south, found.north, 'NS')}, {longitudes}"),
        ("grid", f"{found.grid}, {nodes}"),
        ("time", _period(found)),
        ("levels", found.vertical),
        ("members", str(found.members) if found.members > 1 else None),
        ("currents", currents),
        ("temperature", temperature),
        ("land", f"{found.land_fraction:.0%} of nodes are dry or without data{mask}"),
        ("bathymetry", names.get("bathymetry", "none")),
        ("sea ice", names.get("ice")),
    ]


def _period(found: "Summary") -> str:
    if found.start is None or found.end is None:
        return "undated, so steady"
    if found.times == 1:
        return f"{format_time(found.start)} alone, so steady"
    step = format_duration((found.end - found.start).total_seconds() / (found.times - 1))
    span = f"{format_time(found.start)} to {format_time(found.end)}"
    return f"{span}, {found.times} times, {step} apart on average"


def _probe_rows(found: "Probe") -> Rows:
    current = "none"
    if found.east is not None and found.north is not None:
        speed = math.hypot(found.east, found.north)
        bearing = round(math.degrees(math.atan2(found.east, found.north))) % 360
        current = (
            f"{found.east:.3f} m/s east, {found.north:.3f} m/s north: "
            f"{speed:.2f} m/s ({speed / KNOT:.2f} kn) towards {bearing:03d}°"
        )
    dry = (
        "land, or without data"
        if found.depth is None
        else "land, below the sea bed, or without data"
    )
    return [
        ("position", str(LatLon(found.lat, found.lon))),
        ("time", format_time(found.time) if found.time else None),
        ("depth", "top level" if found.depth is None else f"{found.depth:g} m"),
        ("current", current),
        ("temperature", "none" if found.temperature is None else f"{found.temperature:.2f} °C"),
        ("water depth", f"{found.water_depth:.1f} m" if found.water_depth else None),
        ("sea ice", f"{found.ice_cover:.0%}" if found.ice_cover else None),
        ("land", f"the nearest node is {dry}, at some or all times" if found.land else None),
    ]


def _span(first: float, last: float, hemispheres: str) -> str:
    return " to ".join(f"{abs(end):.3f}°{hemispheres[end < 0]}" for end in (first, last))

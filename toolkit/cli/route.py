"""`toolkit route`: plan a route through a forecast and write its waypoints."""

import argparse
import json
import re
from dataclasses import asdict, fields
from datetime import datetime
from typing import TYPE_CHECKING

from toolkit.cli.forecast_flags import add_reader_flags, reader_config
from toolkit.cli.printing import print_rows
from toolkit.settings.notation import format_duration, format_length, format_time
from toolkit.settings.route import PLANNERS, RouteConfig

if TYPE_CHECKING:
    from toolkit.api.route_figures import Route
    from toolkit.navigation.routing.sailing import Check

Rows = list[tuple[str, str]]


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="NetCDF files, CSV tables, or folders of them")
    add("--start", required=True, metavar="LAT,LON", help="48.55,-5.2 or 48.55N,5.2W")
    add("--goal", required=True, metavar="LAT,LON")
    add("--via", action="append", default=[], metavar="LAT,LON", help="pass here; repeat in order")
    add("--speed", required=True, metavar="V", help="through the water: m/s, or 4kn")
    formats = ".csv .geojson .gpx .kml .waypoints .plan .ma .png, or a file named targets"
    add("--out", action="append", default=[], metavar="FILE", help=f"{formats}; repeat for more")
    add("--planner", choices=PLANNERS, default="optimal", help="what finds the route")
    add("--policy", metavar="RUN", help="an any_sea run for --planner policy (default: shipped)")
    add("--json", action="store_true", help="print JSON")

    add = parser.add_argument_group("when").add_argument
    add("--depart", metavar="T", help="ISO 8601 (default: now if covered, else the first time)")
    add("--depart-until", metavar="T", help="try departures up to this time; take the fastest")
    add(
        "--depart-every",
        type=float,
        metavar="HOURS",
        help="between those (default: about 24 steps)",
    )
    add("--arrive", metavar="T", help="arrive by then on the least energy, at --speed or less")

    add = parser.add_argument_group("where").add_argument
    add("--avoid", action="append", default=[], metavar="ZONES.geojson", help="zones or coastlines")
    add("--clearance", type=float, metavar="M", help="from land and zones (default: 0.1 cell)")
    add("--min-depth", type=float, metavar="M", help="keep to water at least this deep")
    add("--max-ice", type=float, metavar="SHARE", help="keep out of this ice cover (default: 0.15)")
    add("--depth", type=_depth, metavar="M", help="whose current matters: 50, or a range 0-200")
    add("--snap", type=float, metavar="M", help="move a harbour position this far at most to water")

    add = parser.add_argument_group("margins and limits").add_argument
    add(
        "--sturdy-cost",
        type=float,
        metavar="PERCENT",
        help="pay this much for a route that survives leaving 30 min early or late and 90%% speed "
        f"(default: {RouteConfig.sturdy_cost:g}; 0 turns this margin off)",
    )
    add("--max-waypoints", type=int, metavar="N", help="in every output (default: 8 in .ma only)")
    add_reader_flags(parser)


def _depth(text: str) -> float | tuple[float, float]:
    match = re.fullmatch(r"(\d+\.?\d*)(?:\s*[-–:]\s*(\d+\.?\d*))?\s*m?", text.strip())
    if match is None:
        raise argparse.ArgumentTypeError(
            f"write metres down as 50, or a range as 0-200, not {text!r}"
        )
    return float(match[1]) if match[2] is None else (float(match[1]), float(match[2]))


def run(args: argparse.Namespace) -> int:
    """Plan, write the files, and print the route's figures."""
    given = {field.name: getattr(args, field.name) for field in fields(RouteConfig)}
    config = RouteConfig(**{name: value for name, value in given.items() if value is not None})
    from toolkit.api.routing import route

    found = route(
        args.files,
        start=args.start,
        goal=args.goal,
        speed=args.speed,
        depart=args.depart,
        depart_until=args.depart_until,
        depart_every=args.depart_every,
        arrive=args.arrive,
        via=args.via,
        avoid=args.avoid,
        out=args.out,
        planner=args.planner,
        policy=args.policy,
        config=config,
        reader=reader_config(args),
    )
    if args.json:
        print(json.dumps(asdict(found), indent=2, default=_as_text))
        return 0
    rows = [*_window_rows(found), *_route_rows(found)]
    for other in found.replanned:
        rows += _replanned_rows(found, other)
    print_rows([*rows, *(("note", note) for note in found.notes)])
    return 0


def _as_text(value: object) -> str:
    return format_time(value) if isinstance(value, datetime) else str(value)


def _window_rows(found: "Route") -> Rows:
    rows: Rows = []
    longest = max((seconds or 0 for _, seconds in found.window), default=0)
    for time, seconds in found.window:
        text = f"{'no route':>9}"
        if seconds is not None:
            text = f"{format_duration(seconds):>9}  {'#' * round(30 * seconds / longest):<30}"
        best = "  best" if time == found.depart else ""
        rows.append(("" if rows else "window", f"{format_time(time)} {text}{best}"))
    return rows


def _route_rows(found: "Route") -> Rows:
    miles = f"{found.distance / 1852:.1f} nmi"
    rows = [
        ("depart", format_time(found.depart)),
        ("arrival", format_time(found.arrive)),
        ("duration", format_duration(found.seconds)),
        (
            "distance",
            f"{format_length(found.distance)} ({miles}), {len(found.waypoints)} waypoints",
        ),
    ]
    if found.objective == "energy":
        speeds = [waypoint.water_speed or 0 for waypoint in found.waypoints[:-1]]
        sailed = f"sailed at {min(speeds):.2f} to {max(speeds):.2f} m/s"
        rows.append(("energy", f"that of {format_duration(found.energy)} at full speed; {sailed}"))
    rows += [("saving", _saving(found)), *_safety_rows(found)]
    return rows + [("wrote", str(path)) for path in found.files]


def _saving(found: "Route") -> str:
    if found.shortest_distance is None:
        return "unknown: no shortest route was found to compare with"
    shortest = f"the shortest route ({format_length(found.shortest_distance)})"
    if found.saving is None or found.shortest_cost is None:
        return f"{shortest} cannot be sailed in this current, or not in time"
    if found.objective == "energy":
        return f"{found.saving:z.1f}% of the energy of {shortest} at a constant speed"
    saved = found.shortest_cost - found.seconds
    amount = "-" * (found.saving <= -0.05) + format_duration(abs(saved))
    cost = format_duration(found.shortest_cost)
    return f"{amount} ({found.saving:z.1f}%) over {shortest}, which takes {cost}"


def _safety_rows(found: "Route") -> Rows:
    least = found.least
    land = "no land in the forecast"
    if least.land is not None:
        land = f"least distance {format_length(least.land)}"
    elif least.searched is not None:
        land = f"least distance over {format_length(least.searched)}"
    others = {"a zone": least.zone, "sea ice": least.ice, "the forecast's edge": least.edge}
    for name, metres in others.items():
        land += "" if metres is None else f"; {format_length(metres)} to {name}"
    clearance = format_length(found.clearance)
    if any(
        near is not None and near < 0.99 * found.clearance
        for near in (least.land, *others.values())
    ):
        clearance += ", narrowed only beside a given position that lies within it"
    depth = "unknown: the forecast has no bathymetry"
    if least.depth is not None:
        depth = f"{least.depth:.1f} m, in the model's bathymetry"
    return [
        ("land", land),
        ("clearance", clearance),
        ("least depth", depth),
        (
            "land mask",
            f"cells of {format_length(least.cell_size)}: no nautical chart, so check one",
        ),
        *_replay_rows(found),
    ]


def _replay_rows(found: "Route") -> Rows:
    rows = [("" if n else "replays", _replay(check)) for n, check in enumerate(found.checks)]
    extra = found.sturdier_cost
    if extra is not None and found.sturdier_taken:
        rows.append(("", f"this sturdier route costs {extra:.2f}% more than the best, which fails"))
    elif extra is not None:
        take = f"--sturdy-cost {int(extra) + 1} takes it"
        rows.append(("", f"a sturdier route costs {extra:.2f}% more {found.objective}: {take}"))
    elif any(check.outcome == "fails" for check in found.checks):
        seek = "only --planner optimal seeks a sturdier route"
        rows.append(("", "no sturdier route was found" if found.planner == "optimal" else seek))
    return rows


def _replay(check: "Check") -> str:
    outcomes = {
        "survives": f"survives, in {format_duration(check.seconds or 0)}",
        "fails": f"FAILS, leg {check.leg} cannot be held against the current",
        "overruns": "FAILS, still under way when the forecast ends",
        "slow": "FAILS, takes over twice as long",
        "untested": "not tested, since the forecast starts later",
    }
    return f"{check.upset}: {outcomes[check.outcome]}"


def _replanned_rows(main: "Route", other: "Route") -> Rows:
    figures = f"{format_length(other.distance)} in {format_duration(other.seconds)}"
    change = 100 * (other.seconds / main.seconds - 1)
    if main.objective == "energy":
        change = 100 * (other.energy / main.energy - 1)
    figures += f" ({change:+z.1f}% {main.objective})"
    text = f"replanned with {len(other.waypoints)} waypoints: {figures}"
    rows = [("wrote", f"{path}, {text}") for path in other.files]
    if [check.outcome for check in other.checks] != [check.outcome for check in main.checks]:
        rows += [("", text) for _, text in _replay_rows(other)]
    return rows

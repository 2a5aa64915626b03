"""`toolkit survey`: plan where a fleet measures, and write its waypoints."""

import argparse
from dataclasses import fields
from typing import TYPE_CHECKING, Any

from toolkit.cli.forecast_flags import add_reader_flags, reader_config
from toolkit.cli.printing import print_rows
from toolkit.settings.notation import format_duration, format_length, format_time
from toolkit.settings.sampling import FilterConfig
from toolkit.settings.survey import PLANNERS, VEHICLES, ErrorConfig, OptimiserConfig, SurveyConfig

if TYPE_CHECKING:
    from toolkit.api.survey_parts.plan import SurveyPlan

_FLEET = ("start", "speed", "vehicle", "rated_depth", "vertical_speed", "endurance")
_PASSED = ("platforms", "depart", "recover", "region", "avoid", "currents", "still_water")


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="a forecast of temperature: files or folders")
    add("--out", required=True, metavar="DIR", help="for plan.csv, waypoints and the picture")
    formats = "csv geojson gpx kml waypoints plan ma targets"
    add("--format", action="append", default=[], metavar="NAME", help=f"{formats} (default: all)")
    add("--planner", choices=PLANNERS, help="what finds the tracks (default: optimiser)")
    add("--policy", metavar="RUN", help="plan with this run's policy, not the shipped one")
    add("--json", action="store_true", help="print JSON")

    add = parser.add_argument_group("the fleet; give each once, or once a platform").add_argument
    each: dict[str, Any] = {"action": "append"}
    add("--start", required=True, metavar="LAT,LON", help="24.5,58.2 or 24.5N,58.2E", **each)
    add("--speed", required=True, metavar="V", help="through the water: m/s, or 2kn", **each)
    add("--vehicle", choices=VEHICLES, help="default: glider at 0.4 m/s or less", **each)
    add("--rated-depth", type=float, metavar="M", help="default: 1000", **each)
    slope = "m/s (default: 0.1 for a glider, else a third of the speed)"
    add("--vertical-speed", type=float, metavar="V", help=slope, **each)
    add(
        "--endurance", type=_endurance, metavar="LENGTH", help="through the water, as 300km", **each
    )
    add("--platforms", type=int, metavar="N", help="the fleet's size, if no flag is repeated")

    add = parser.add_argument_group("when and where").add_argument
    add("--depart", metavar="T", help="ISO 8601 (default: now if covered, else the first time)")
    add("--days", type=float, metavar="N", help="default: 5, or what is left of the forecast")
    add("--step-hours", type=float, metavar="H", help="between waypoints (default: 6 or less)")
    add("--recover", metavar="LAT,LON", help="end here, at the surface")
    add("--region", metavar="AREA", help="keep within and score a FILE.geojson or LAT,LON,LAT,LON")
    add("--avoid", action="append", default=[], metavar="ZONES.geojson", help="zones or coastlines")
    add("--currents", action="append", default=[], metavar="FILE", help="take them from here")
    add("--still-water", action="store_true", help="plan without currents")

    add = parser.add_argument_group("margins, in metres or as 2km").add_argument
    add("--separation", type=length, metavar="M", help="between platforms (default: 1 km or less)")
    add("--clearance", type=length, metavar="M", help="from land and zones (default: 0.1 cell)")
    add("--altitude", type=length, metavar="M", help="above the sea bed (default: 10)")
    add("--min-depth", type=length, metavar="M", help="keep to water at least this deep")
    add("--snap", type=length, metavar="M", help="move a harbour position this far at most")

    add = parser.add_argument_group("the optimiser's effort").add_argument
    for name, what in {
        "modes": "of the error",
        "beams": "tracks kept",
        "rounds": "a fleet",
    }.items():
        usual = getattr(OptimiserConfig, name)
        add(f"--{name}", type=int, metavar="N", help=f"{what} (default: {usual})")
    add_error_flags(parser)
    add_reader_flags(parser)


def add_error_flags(parser: argparse.ArgumentParser) -> None:
    """Add a flag for each field of `ErrorConfig`."""
    add = parser.add_argument_group("errors; give survey and assimilate the same").add_argument
    add("--observation-error", type=float, metavar="DEGC", help="of a measurement (default: 0.1)")
    fitted = "half-width (default: fitted to the ensemble)"
    add("--localisation", type=length, metavar="LENGTH", help=fitted)
    add("--vertical-localisation", type=length, metavar="LENGTH", help=fitted)
    add = parser.add_argument_group("the ensemble built for a file without one").add_argument
    add("--members", type=int, metavar="N", help="default: 40")
    add("--correlation-length", type=length, metavar="LENGTH", help="default: about 30km")
    add("--forecast-error", type=float, metavar="DEGC", help="default: the variability in time")


def length(text: str) -> float:
    """Metres, from `500`, `500m`, `2km` or `10nmi`."""
    text = text.strip().lower()
    unit = next((unit for unit in ("km", "nmi", "m") if text.endswith(unit)), "m")
    return float(text.removesuffix(unit)) * {"km": 1000, "nmi": 1852, "m": 1}[unit]


def _endurance(text: str) -> float:
    if text.strip()[-1:].isdigit() and length(text) < 10_000:
        raise argparse.ArgumentTypeError(f"give {text} a unit, as {text}km or {text}m")
    return length(text)


def given(kind: Any, args: argparse.Namespace) -> dict[str, Any]:
    """The fields of a settings class that were given as flags."""
    values = {field.name: getattr(args, field.name, None) for field in fields(kind)}
    return {name: value for name, value in values.items() if value is not None}


def error_rows(uncertainty: str, settings: FilterConfig) -> list[tuple[str, str]]:
    """What was assumed of the forecast's errors and the measurements'."""
    across, down = format_length(settings.horizontal_half_width), settings.vertical_half_width
    return [
        ("uncertainty", uncertainty),
        (
            "filter",
            f"observation error {settings.observation_error:g} °C; localisation half-widths "
            f"{across} and {down:,.0f} m in depth",
        ),
    ]


def run(args: argparse.Namespace) -> int:
    """Plan, write the files, and print the plan's figures."""
    effort = OptimiserConfig(**given(OptimiserConfig, args))
    config = SurveyConfig(**given(SurveyConfig, args), optimiser=effort)
    errors = ErrorConfig(**given(ErrorConfig, args))
    from toolkit.api.survey_parts.plan import as_json
    from toolkit.api.surveying import survey

    plan = survey(
        args.files,
        **{name: value for name in _FLEET if (value := getattr(args, name))},
        **{name: getattr(args, name) for name in _PASSED},
        planner=args.planner,
        policy=args.policy,
        out=args.out,
        formats=args.format,
        config=config,
        errors=errors,
        reader=reader_config(args),
    )
    if args.json:
        print(as_json(plan), end="")
    else:
        print_rows(_rows(plan))
    return 0


def _rows(plan: "SurveyPlan") -> list[tuple[str, str]]:
    rows = [
        ("depart", format_time(plan.depart)),
        (
            "end",
            f"{format_time(plan.end)}, with waypoints {format_duration(plan.step_seconds)} apart",
        ),
        *error_rows(plan.uncertainty, plan.filter),
        ("planner", plan.planner),
        ("expected", f"{plan.variance_removed:.1%} less variance in the area on the picture"),
    ]
    for number, track in enumerate(plan.tracks, 1):
        platform, depths = track.platform, [station.depth for station in track.stations[1:]]
        kind, does = ("glider", "dives to") if platform.glides else ("AUV", "measures at")
        span = " to ".join(dict.fromkeys(f"{depth:,.0f}" for depth in (min(depths), max(depths))))
        text = f"{kind} at {platform.speed:.2f} m/s; {format_length(track.distance)} in "
        rows.append((f"platform {number}", f"{text}{len(depths)} legs; {does} {span} m"))
    apart = f"; {format_length(plan.separation)} between platforms" * (len(plan.tracks) > 1)
    table, picture, summary, *waypoints = plan.files
    return [
        *rows,
        ("margins", f"{format_length(plan.clearance)} from land and zones{apart}"),
        ("", "land and depths are the model's: no nautical chart, so check one"),
        ("wrote", f"{table}, {picture.name}, {summary.name} and {len(waypoints)} waypoint files"),
        *(("note", note) for note in plan.notes),
    ]

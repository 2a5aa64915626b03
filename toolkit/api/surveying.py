"""`survey`: from a forecast and a fleet to the tracks along which measuring gains most."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numpy as np

from toolkit.api.survey_parts import plan as outputs
from toolkit.api.survey_parts.layout import Layout, Request, lay_out, read_region
from toolkit.api.survey_parts.plan import SurveyPlan, describe
from toolkit.api.survey_parts.reading import shared_span
from toolkit.errors import BadInput, require_range
from toolkit.export.plan_picture import draw_plan
from toolkit.export.waypoints import FORMATS
from toolkit.files import Files, paths_of
from toolkit.navigation.routing.avoiding import zones_for
from toolkit.navigation.routing.passage import departure
from toolkit.ocean.forecast.coverage import require_covers
from toolkit.ocean.forecast.reader import Forecast, open_forecast
from toolkit.sampling.covariance import ensemble_of, filter_for, settled, source_of
from toolkit.sampling.optimiser import Fix, after
from toolkit.sampling.planners import by_optimiser, by_policy
from toolkit.sampling.twin import water_column
from toolkit.sampling.uncertainty import Uncertainty, tabulated_frames, uncertainty_of
from toolkit.settings.forecast import ReaderConfig
from toolkit.settings.notation import format_duration, parse_position, parse_speed, parse_time
from toolkit.settings.sampling import MAX_PLATFORMS, FilterConfig
from toolkit.settings.survey import (
    GLIDER_SPEED,
    PLANNERS,
    USUAL_DAYS,
    ErrorConfig,
    Platform,
    SurveyConfig,
)

Position = str | tuple[float, float]
Value = TypeVar("Value")
Each: TypeAlias = Value | Sequence[Value]
"""One value for the whole fleet, or a list with one for each platform."""

_FEW_MEMBERS = 10
_USUAL, _USUAL_ERRORS, _NO_FLAGS = SurveyConfig(), ErrorConfig(), ReaderConfig()


def survey(
    files: Files,
    *,
    start: Each[Position],
    speed: Each[str | float],
    platforms: int | None = None,
    vehicle: Each[str] | None = None,
    rated_depth: Each[float] = Platform.rated_depth,
    vertical_speed: Each[float] | None = None,
    endurance: Each[float] | None = None,
    depart: str | datetime | None = None,
    recover: Position | None = None,
    region: str | Path | None = None,
    avoid: Files = (),
    currents: Files = (),
    still_water: bool = False,
    planner: str | None = None,
    policy: str | Path | None = None,
    out: str | Path | None = None,
    formats: Sequence[str] = (),
    config: SurveyConfig = _USUAL,
    errors: ErrorConfig = _USUAL_ERRORS,
    reader: ReaderConfig = _NO_FLAGS,
) -> SurveyPlan:
    """Plan where a fleet measures temperature, so that the forecast's variance falls most.

    `start` to `endurance` each take one value for the whole fleet, or a list with one a platform.

    Args:
        files: Forecast files or folders, with temperature.
        start: Latitude first, as text or a pair of degrees.
        speed: Through the water: m/s, or text such as "2kn".
        platforms: The size of the fleet; by default the length of the longest list.
        vehicle: "auv" or "glider"; by default a glider at 0.4 m/s or less.
        rated_depth: m.
        vertical_speed: m/s.
        endurance: Metres through the water.
        depart: ISO 8601; by default now if the forecast covers it, else its first time.
        recover: Where every platform ends, at the surface.
        region: A GeoJSON file or a box "LAT,LON,LAT,LON", to be kept within and scored.
        avoid: GeoJSON files of zones and coastlines.
        currents: Another forecast, on any grid, to take the currents from.
        still_water: Plan without currents.
        planner: "optimiser", the default, or "policy".
        policy: A sampling run's folder, to plan with instead of the shipped policy.
        out: The folder to write to; None writes nothing.
        formats: Suffixes of the waypoint files, as "gpx"; by default all.
        config: The duration, the step, the margins and the optimiser's effort.
        errors: The measurements' error, the localisation, and the ensemble to build.
        reader: What settles an ambiguous file.

    Raises:
        BadInput: A setting, position or file is wrong.
        NoRoute: No feasible track was found for a platform.
    """
    planner = planner or ("optimiser" if policy is None else "policy")
    search, suffixes = _planner(planner, policy), _suffixes(formats)
    if out is not None and Path(out).exists() and not Path(out).is_dir():
        raise BadInput(f"--out {out} is a file: name a folder")
    given = {"start": start, "speed": speed, "vehicle": vehicle, "rated_depth": rated_depth}
    fleet = _each(platforms, given | {"vertical_speed": vertical_speed, "endurance": endurance})
    starts = [parse_position(member.pop("start")) for member in fleet]
    vehicles = [_platform(**member) for member in fleet]
    recovery = None if recover is None else parse_position(recover)
    with ExitStack() as stack:
        forecast = stack.enter_context(open_forecast(files, reader))
        flow = _currents(stack, forecast, paths_of(currents), still_water, reader)
        sources = [forecast, *filter(None, [flow])]
        for each in sources:
            for at in starts:
                require_covers(each, at, "the start", config.snap)
            if recovery:
                require_covers(each, recovery, "the recovery point", config.snap)
        span, notes = _span(sources, None if depart is None else parse_time(depart), config.days)
        zones, missed = zones_for(forecast, paths_of(avoid))
        request = Request(
            platforms=vehicles,
            starts=starts,
            recovery=recovery,
            span=span,
            zones=zones,
            region=[] if region is None else read_region(region),
            config=config,
        )
        layout, errors = lay_out(forecast, flow, request), settled(errors, forecast.grid)
    uncertainty, settings = _uncertainty(layout, errors, config.optimiser.modes)
    tracks = search(uncertainty, layout.helms, config.optimiser)
    covariance, removed = after(uncertainty, layout.helms, tracks)
    described = [describe(*pair) for pair in zip(layout.helms, tracks, strict=True)]
    notes += ["The water is taken to be still."] if flow is None else []
    plan = SurveyPlan(
        tracks=described,
        planner=planner,
        depart=described[0].stations[0].time,
        end=max(track.stations[-1].time for track in described),
        step_seconds=layout.helms[0].craft.seconds,
        separation=layout.mission.separation,
        clearance=layout.waters.clearance,
        uncertainty=source_of(layout.heat, errors),
        filter=settings,
        variance_removed=removed,
        notes=[
            *notes,
            *missed,
            *_remarks(layout, tracks, request.seconds),
            *layout.waters.field.notes,
        ],
        files=[],
    )
    if out is None:
        return plan
    spreads = [uncertainty.spread(0, each) for each in (uncertainty.prior[0].diag(), covariance[0])]
    picture = draw_plan(
        layout.waters,
        layout.mission,
        layout.grid,
        [np.where(layout.weight > 0, spread, np.nan) for spread in spreads],
        [(track.stations, track.platform.glides) for track in described],
    )
    texts = outputs.texts_of(plan, suffixes)
    plan = replace(plan, files=outputs.files_in(Path(out), texts))
    outputs.write(plan, Path(out), texts, picture)
    return plan


def _planner(name: str, policy: str | Path | None) -> Any:
    if name not in PLANNERS:
        raise BadInput(f"unknown planner {name!r}: choose {' or '.join(PLANNERS)}")
    if name == "optimiser":
        if policy is not None:
            raise BadInput("--policy is for --planner policy: leave one of them out")
        return by_optimiser
    from toolkit.api.survey_parts.policies import load_actor

    actor, trained = load_actor(policy)
    return partial(by_policy, actor=actor, trained=trained)


def _suffixes(formats: Sequence[str]) -> list[str]:
    names = [formats] if isinstance(formats, str) else formats
    suffixes = [f".{name.strip().lower().lstrip('.')}" for name in names] or list(FORMATS)
    for suffix in set(suffixes) - FORMATS.keys():
        raise BadInput(f"unknown format {suffix}: choose among {', '.join(FORMATS)}")
    return suffixes


def _each(count: int | None, given: dict[str, Any]) -> list[dict[str, Any]]:
    """Each platform's own value of every setting."""
    lists = {n: list(v) if isinstance(v, list | tuple) else [v] for n, v in given.items()}
    if any(isinstance(part, int | float) for part in lists["start"]):  # One pair of degrees.
        lists["start"] = [given["start"]]
    count = max(map(len, lists.values())) if count is None else count
    require_range("platforms", count, 1, MAX_PLATFORMS)
    for name, values in lists.items():
        if len(values) not in (1, count):
            raise BadInput(
                f"--{name.replace('_', '-')} is given {len(values)} times for a fleet of {count}: "
                "give it once, or once for each platform"
            )
    return [{name: values[n % len(values)] for name, values in lists.items()} for n in range(count)]


def _platform(speed: str | float, vehicle: Any, **limits: Any) -> Platform:
    pace = parse_speed(speed)
    usual = "glider" if pace <= GLIDER_SPEED else "auv"
    return Platform(speed=pace, vehicle=vehicle or usual, **limits)  # type: ignore[arg-type]


def _currents(
    stack: ExitStack, forecast: Forecast, paths: list[Path], still: bool, reader: ReaderConfig
) -> Forecast | None:
    if still and paths:
        raise BadInput("--still-water and --currents contradict each other: leave one out")
    if still:
        return None
    flow = stack.enter_context(open_forecast(paths, reader)) if paths else forecast
    if not flow.has_currents:
        raise BadInput(
            f"{flow.catalog.title} has no currents, which decide where a platform can go: add "
            "--currents FILE, or --still-water to plan without them"
        )
    return flow


def _span(
    sources: Sequence[Forecast], asked: datetime | None, days: float | None
) -> tuple[tuple[datetime, datetime], list[str]]:
    """The departure and the end, with a note if the forecast cuts the survey short."""
    changing = [each for each in sources if len(each.times) > 1] or sources[:1]
    depart = max(departure(each, asked) for each in changing)
    depart += timedelta(microseconds=-depart.microsecond % 1_000_000)
    wanted, last = depart + timedelta(days=days or USUAL_DAYS), shared_span(sources, depart)
    if last is None or wanted <= last:
        return (depart, wanted), []
    left = format_duration((last - depart).total_seconds())
    return (depart, last), [f"The survey lasts the {left} that are left of the forecast."]


def _uncertainty(
    layout: Layout, errors: ErrorConfig, modes: int
) -> tuple[Uncertainty, FilterConfig]:
    seconds = layout.mission.seconds
    frames, _ = tabulated_frames(layout.heat.seconds, seconds)
    # The localisation is judged as `assimilate` judges it: on the forecast's own nodes.
    settings = filter_for(ensemble_of(layout.heat, errors, frames=frames[-1:]), errors)
    tables = uncertainty_of(
        ensemble_of(layout.heat, errors, layout.grid, frames),
        (layout.spacing, layout.spacing),
        seconds,
        deepest=max(helm.deepest for helm in layout.helms),
        modes=modes,
        config=settings,
        weight=layout.weight,
    )
    return tables, settings


def _remarks(layout: Layout, tracks: Sequence[Fix], seconds: float) -> list[str]:
    notes, mission = list(layout.notes), layout.mission
    members, _, levels = water_column(layout.heat)[0].shape[:3]
    if 1 < members < _FEW_MEMBERS:
        notes.append(f"{members} members give only a rough covariance.")
    if levels == 1 and layout.heat.bathymetry is None:
        notes.append("The forecast has one level and no sea bed, so no greater depth is planned.")
    for number, (helm, track) in enumerate(zip(layout.helms, tracks, strict=True), 1):
        if helm.platform.lasts < seconds:
            lasts = format_duration(len(helm.steps) * helm.craft.seconds)
            notes.append(f"Platform {number} ends after {lasts}, for its endurance.")
        if helm.deepest < helm.platform.rated_depth and track.depth.max() == helm.deepest:
            notes.append(
                f"Platform {number} dives to {helm.deepest:,.0f} m at most, to surface at each "
                "waypoint: raise --step-hours for deeper dives."
            )
        outside = ~mission.grounds.in_region(track.place.numpy() + mission.origin)
        if outside.any():
            notes.append(f"Platform {number} has {outside.sum()} waypoints outside the region.")
    return notes

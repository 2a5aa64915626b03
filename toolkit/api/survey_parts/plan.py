"""What `survey` returns, and the files that hold it."""

import csv
import io
import json
import re
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from toolkit.export.itinerary import Itinerary, Waypoint
from toolkit.export.maps import fields
from toolkit.export.waypoints import FORMATS
from toolkit.files import replacing, writing
from toolkit.navigation.routing.waters import DECIMALS
from toolkit.ocean.grid import wrap_degrees
from toolkit.sampling.flight import CRUISE
from toolkit.sampling.helm import SeaHelm
from toolkit.sampling.optimiser import Fix
from toolkit.settings.notation import format_time
from toolkit.settings.sampling import FilterConfig
from toolkit.settings.survey import Platform

FORMAT = 1
PICTURE, _TABLE, _SUMMARY = "plan.png", "plan.csv", "plan.json"


@dataclass(frozen=True, kw_only=True)
class Station(Waypoint):
    """A waypoint of a survey."""

    depth: float
    """m. An AUV is there and measures there; a glider surfaces from a profile this deep."""
    dive_depth: float | None = None
    """The deepest that the leg from here goes, m; for a glider, where each dive turns."""


@dataclass(frozen=True, kw_only=True)
class Track:
    """One platform's part. The first station is its launch, where it measures nothing."""

    platform: Platform
    stations: list[Station]
    distance: float
    """Over ground, m."""
    water_distance: float
    """Through the water, m."""


@dataclass(frozen=True, kw_only=True)
class SurveyPlan:
    """Tracks that keep every rule, and what they are expected to gain."""

    tracks: list[Track]
    planner: str
    depart: datetime
    end: datetime
    step_seconds: float
    separation: float
    """m."""
    clearance: float
    """m."""
    uncertainty: str
    """Where the ensemble came from."""
    filter: FilterConfig
    variance_removed: float
    """The share of the variance in the area on the picture, over all its levels, at the end."""
    notes: list[str]
    files: list[Path]


def describe(helm: SeaHelm, track: Fix) -> Track:
    """A platform's track as stations."""
    mission, grounds = helm.mission, helm.mission.grounds
    place, depth, heading, throttle, _ = (part.numpy() for part in track)
    points = place + mission.origin
    if mission.recovery is not None:
        points[-1] = mission.recovery
    seconds, depth = helm.craft.seconds, np.floor(10 * depth + 1e-6) / 10
    lengths = grounds.plane.leg_lengths(np.stack([points.real, points.imag], -1))
    sinking = np.diff(depth) / seconds * (not helm.profiles)
    headway = throttle[1:] * np.sqrt((CRUISE * helm.platform.speed) ** 2 - sinking**2)
    legs = {
        "course": (90 - np.angle(np.diff(points), deg=True)) % 360,
        "heading": (90 - np.degrees(heading[1:])) % 360,
        "ground_speed": lengths / seconds,
        "water_speed": np.hypot(headway, sinking),
        "distance": lengths,
        "dive_depth": depth[1:] if helm.profiles else np.maximum(depth[1:], depth[:-1]),
    }
    stations = [
        Station(
            time=grounds.field.time_at(mission.seconds[at]),
            lat=round(float(lat), DECIMALS),
            lon=round(float(wrap_degrees(round(lon, DECIMALS))), DECIMALS),
            depth=float(depth[at]),
            **{name: float(values[at]) for name, values in legs.items() if at < len(values)},
        )
        for at, (lon, lat) in enumerate(grounds.position(points))
    ]
    return Track(
        platform=helm.platform,
        stations=stations,
        distance=float(lengths.sum()),
        water_distance=float(legs["water_speed"].sum() * seconds),
    )


def as_json(plan: SurveyPlan) -> str:
    """The whole plan."""

    def text(value: Any) -> str:
        return format_time(value) if isinstance(value, datetime) else str(value)

    return json.dumps({"format": FORMAT, **asdict(plan)}, indent=1, default=text) + "\n"


def texts_of(plan: SurveyPlan, suffixes: Sequence[str]) -> dict[str, str]:
    """By name, the table and each platform's waypoint files.

    A format that holds too few waypoints gets numbered parts, each starting where the last ends.
    """
    texts = {_TABLE: _table(plan)}
    # A glider turns as soon as it is within the radius, so it must not cut the clearance.
    radius = float(np.clip(plan.clearance / 2, 10, 1000))
    for number, track in enumerate(plan.tracks, 1):
        name, legs = f"platform-{number}", len(track.stations) - 1
        for suffix in suffixes:
            most = (FORMATS[suffix].limit or legs + 1) - 1
            for part, first in enumerate(range(0, legs, most), 1):
                some = track.stations[first : first + most + 1]
                text = FORMATS[suffix].render(Itinerary(waypoints=some, radius=radius, name=name))
                texts[f"{name}{f'-part-{part}' if legs > most else ''}{suffix}"] = text
    return texts


def write(plan: SurveyPlan, folder: Path, texts: dict[str, str], picture: bytes) -> None:
    """Write all the files or none, and then remove waypoints that an earlier plan left there."""
    stale: list[str] = []
    with suppress(OSError, ValueError, KeyError, TypeError):
        stale = [Path(file).name for file in json.loads((folder / _SUMMARY).read_bytes())["files"]]
    contents = {name: text.encode() for name, text in (texts | {_SUMMARY: as_json(plan)}).items()}
    with ExitStack() as stack:
        for name, content in (contents | {PICTURE: picture}).items():
            stack.enter_context(replacing(folder / name)).write_bytes(content)
    for name in stale:
        if name not in contents and re.match(r"platform-\d", name):
            with writing(folder / name):
                (folder / name).unlink(missing_ok=True)


def files_in(folder: Path, texts: dict[str, str]) -> list[Path]:
    """What `write` will write."""
    return [folder / name for name in dict.fromkeys([_TABLE, PICTURE, _SUMMARY, *texts])]


def _table(plan: SurveyPlan) -> str:
    rows = [
        fields(station)
        | {"lat": f"{station.lat:z.5f}", "lon": f"{station.lon:z.5f}", "platform": n}
        for n, track in enumerate(plan.tracks, 1)
        for station in track.stations
    ]
    text, first = io.StringIO(), ["time", "lat", "lon", "depth", "platform"]
    writer = csv.DictWriter(text, list(dict.fromkeys([*first, *rows[0]])), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()

"""Timed waypoints, and the files that hold them. The name of a file picks its format."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from toolkit.errors import BadInput
from toolkit.export import maps, missions
from toolkit.export.itinerary import Itinerary


@dataclass(frozen=True)
class Format:
    """A way to write an itinerary as text."""

    render: Callable[[Itinerary], str]
    limit: int | None = None
    """The most waypoints that its vehicle takes by default."""


FORMATS = {
    ".csv": Format(maps.csv_table),
    ".geojson": Format(maps.geojson),
    ".gpx": Format(maps.gpx),
    ".kml": Format(maps.kml),
    ".waypoints": Format(missions.mission_planner),
    ".plan": Format(missions.qgroundcontrol),
    ".ma": Format(missions.slocum, limit=8),
    ".targets": Format(missions.seaglider),
}


def format_of(path: Path) -> Format:
    """The format that a file's suffix names. A Seaglider's file may be named plain `targets`."""
    suffix = path.suffix.lower()
    if suffix not in FORMATS and path.name.lower().startswith("targets"):
        suffix = ".targets"
    if suffix not in FORMATS:
        raise BadInput(
            f"cannot tell a format from the name {path.name!r}: end it in {', '.join(FORMATS)} "
            "or .png, or name it targets"
        )
    return FORMATS[suffix]

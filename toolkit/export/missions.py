"""Waypoints for autopilots and gliders. Each mission runs once, from the start to the goal."""

import json
from collections.abc import Iterator

from toolkit.export.itinerary import Itinerary
from toolkit.settings.notation import format_time

_WAYPOINT, _CHANGE_SPEED = 16, 178
"""MAVLink's MAV_CMD_NAV_WAYPOINT and MAV_CMD_DO_CHANGE_SPEED."""

_GLOBAL, _MISSION, _RELATIVE_ALTITUDE = 0, 2, 3
"""MAVLink's frames."""

_ARDUPILOT, _BOAT, _GROUND_SPEED = 3, 11, 1


def _items(itinerary: Itinerary) -> Iterator[tuple[int, int, list[float]]]:
    """Frame, command and seven parameters: each waypoint, then the speed of the leg from it."""
    for waypoint in itinerary.waypoints:
        place = [round(waypoint.lat, 5), round(waypoint.lon, 5)]
        yield _RELATIVE_ALTITUDE, _WAYPOINT, [0, 0, 0, 0, *place, 0]
        if waypoint.ground_speed is not None:
            speed = round(waypoint.ground_speed, 4)
            yield _MISSION, _CHANGE_SPEED, [_GROUND_SPEED, speed, -1, 0, 0, 0, 0]


def mission_planner(itinerary: Itinerary) -> str:
    """QGC WPL 110. Item 0 is home, which the autopilot overwrites, so the start is item 1 too."""
    items = list(_items(itinerary))
    lines = ["QGC WPL 110"]
    for number, (frame, command, values) in enumerate([(_GLOBAL, *items[0][1:]), *items]):
        cells = [number, int(number == 0), frame, command, *(f"{v:z.6f}" for v in values), 1]
        lines.append("\t".join(map(str, cells)))
    return "\n".join(lines) + "\n"


def qgroundcontrol(itinerary: Itinerary) -> str:
    """A QGroundControl plan for a boat."""
    altitude = {"AMSLAltAboveTerrain": None, "Altitude": 0, "AltitudeMode": 1}
    items = [
        {
            **(altitude if command == _WAYPOINT else {}),
            "autoContinue": True,
            "command": command,
            "doJumpId": number,
            "frame": frame,
            "params": values,
            "type": "SimpleItem",
        }
        for number, (frame, command, values) in enumerate(_items(itinerary), 1)
    ]
    start = itinerary.waypoints[0]
    speed = round(start.ground_speed or 1.0, 4)
    mission = {
        "cruiseSpeed": speed,
        "firmwareType": _ARDUPILOT,
        "globalPlanAltitudeMode": 1,
        "hoverSpeed": speed,
        "items": items,
        "plannedHomePosition": [round(start.lat, 5), round(start.lon, 5), 0],
        "vehicleType": _BOAT,
        "version": 2,
    }
    document = {
        "fileType": "Plan",
        "geoFence": {"circles": [], "polygons": [], "version": 2},
        "groundStation": "QGroundControl",
        "mission": mission,
        "rallyPoints": {"points": [], "version": 2},
        "version": 1,
    }
    return json.dumps(document, indent=4) + "\n"


def slocum(itinerary: Itinerary) -> str:
    """A Slocum glider's goto list, longitude first."""
    lines = [
        "behavior_name=goto_list",
        f"# {_span(itinerary)}",
        "",
        "<start:b_arg>",
        "\tb_arg: num_legs_to_run(nodim) -2 # traverse the list once",
        "\tb_arg: start_when(enum) 0 # BAW_IMMEDIATELY",
        "\tb_arg: list_stop_when(enum) 7 # BAW_WHEN_WPT_DIST",
        f"\tb_arg: list_when_wpt_dist(m) {itinerary.radius:.0f}",
        "\tb_arg: initial_wpt(enum) 0 # the first",
        f"\tb_arg: num_waypoints(nodim) {len(itinerary.waypoints)}",
        "<end:b_arg>",
        "<start:waypoints>",
        *(f"{degrees_minutes(at.lon)}\t{degrees_minutes(at.lat)}" for at in itinerary.waypoints),
        "<end:waypoints>",
    ]
    return "\n".join(lines) + "\n"


def seaglider(itinerary: Itinerary) -> str:
    """A Seaglider's targets. The last leads to itself, so that the glider stays there."""
    labels = itinerary.labels
    lines = [
        f"{label} lat={degrees_minutes(at.lat)} lon={degrees_minutes(at.lon)} "
        f"radius={itinerary.radius:.0f} goto={following}"
        for label, at, following in zip(
            labels, itinerary.waypoints, [*labels[1:], labels[-1]], strict=True
        )
    ]
    return "\n".join(lines) + "\n"


def degrees_minutes(angle: float) -> str:
    """Signed DDMM.MMMM, counted in whole ten-thousandths of a minute so that 60' carries over."""
    count = round(abs(angle) * 600_000)
    degrees, rest = divmod(count, 600_000)
    return f"{'-' if angle < 0 and count else ''}{degrees:02d}{rest / 10_000:07.4f}"


def _span(itinerary: Itinerary) -> str:
    first, *_, last = itinerary.waypoints
    return f"Planned to leave at {format_time(first.time)} and arrive at {format_time(last.time)}"

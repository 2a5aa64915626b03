"""Waypoints for spreadsheets, chart plotters and maps: CSV, GeoJSON, GPX and KML."""

import csv
import io
import json
import math
from dataclasses import asdict
from itertools import pairwise
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from toolkit.export.itinerary import Itinerary, Waypoint
from toolkit.settings.notation import format_time

_DECIMALS = {"lat": 5, "lon": 5, "course": 1, "heading": 1, "distance": 1}


def fields(waypoint: Waypoint) -> dict[str, Any]:
    """A waypoint as plain values, with the digits that are written."""
    values = asdict(waypoint) | {"time": format_time(waypoint.time)}
    for name, value in values.items():
        if isinstance(value, float):
            value = round(value, _DECIMALS.get(name, 4)) + 0.0
            values[name] = value % 360 if name in ("course", "heading") else value
    return values


def csv_table(itinerary: Itinerary) -> str:
    """`time,lat,lon` and then the leg that leaves each waypoint."""
    rows = [
        fields(waypoint) | {"lat": f"{waypoint.lat:z.5f}", "lon": f"{waypoint.lon:z.5f}"}
        for waypoint in itinerary.waypoints
    ]
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def geojson(itinerary: Itinerary) -> str:
    """The line, cut at the antimeridian, and then a point for each waypoint."""
    rows = [fields(waypoint) for waypoint in itinerary.waypoints]
    lines = _cut_at_antimeridian([(row["lon"], row["lat"]) for row in rows])
    kind, line = ("LineString", lines[0]) if len(lines) == 1 else ("MultiLineString", lines)
    summary = {"name": itinerary.name, "depart": rows[0]["time"], "arrive": rows[-1]["time"]}
    features = [_feature(kind, line, summary)]
    for label, row in zip(itinerary.labels, rows, strict=True):
        features.append(_feature("Point", (row.pop("lon"), row.pop("lat")), {"name": label} | row))
    return json.dumps({"type": "FeatureCollection", "features": features}, indent=1) + "\n"


def _feature(kind: str, coordinates: Any, properties: dict[str, Any]) -> dict[str, Any]:
    geometry = {"type": kind, "coordinates": coordinates}
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def _cut_at_antimeridian(points: list[tuple[float, float]]) -> list[list[tuple[float, float]]]:
    """Lines that each keep to one side, cut where the rhumb line crosses."""
    lines = [[points[0]]]
    for (lon, lat), (next_lon, next_lat) in pairwise(points):
        if abs(next_lon - lon) > 180:
            side = math.copysign(180, lon)
            share = (side - lon) / (next_lon + 2 * side - lon)
            low, high = (math.asinh(math.tan(math.radians(each))) for each in (lat, next_lat))
            crossing = round(math.degrees(math.atan(math.sinh(low + share * (high - low)))), 7)
            lines[-1].append((side, crossing))
            lines.append([(-side, crossing)])
        lines[-1].append((next_lon, next_lat))
    # A waypoint on the antimeridian is its own crossing.
    lines = [line[:1] + [b for a, b in pairwise(line) if a != b] for line in lines]
    return [line for line in lines if len(line) > 1]


def gpx(itinerary: Itinerary) -> str:
    """A GPX 1.1 route."""
    namespace = "http://www.topografix.com/GPX/1/1"
    root = Element("gpx", version="1.1", creator="marine-rl-toolkit", xmlns=namespace)
    route = _child(root, "rte", name=itinerary.name)
    for label, waypoint in zip(itinerary.labels, itinerary.waypoints, strict=True):
        point = _child(route, "rtept", time=format_time(waypoint.time), name=label)
        point.attrib.update(lat=f"{waypoint.lat:z.5f}", lon=f"{waypoint.lon:z.5f}")
    return _document(root)


def kml(itinerary: Itinerary) -> str:
    """The line, and then a placemark with its time for each waypoint."""
    root = Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    document = _child(root, "Document", name=itinerary.name)
    places = [f"{waypoint.lon:z.5f},{waypoint.lat:z.5f},0" for waypoint in itinerary.waypoints]
    line = _child(document, "Placemark", name=itinerary.name)
    _child(line, "LineString", tessellate="1", coordinates=" ".join(places))
    for label, waypoint, place in zip(itinerary.labels, itinerary.waypoints, places, strict=True):
        placemark = _child(document, "Placemark", name=label)
        _child(placemark, "TimeStamp", when=format_time(waypoint.time))
        _child(placemark, "Point", coordinates=place)
    return _document(root)


def _child(parent: Element, tag: str, **texts: str) -> Element:
    """Add an element that holds these elements of text, in order."""
    element = SubElement(parent, tag)
    for name, text in texts.items():
        SubElement(element, name).text = text
    return element


def _document(root: Element) -> str:
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'

import json

import pyproj
import pytest
import shapely
from seas import box

from toolkit.errors import BadInput
from toolkit.ocean.zones import read_zones

SQUARE = box(-5.5, 48.25, -5.25, 48.5)
FEATURE = {"type": "Feature", "properties": {"name": "Île"}, "geometry": SQUARE}
TEXT = json.dumps(
    {"type": "FeatureCollection", "features": [FEATURE]}, indent=1, ensure_ascii=False
)
CORNERS = SQUARE["coordinates"][0]


def read(tmp_path, content):
    path = tmp_path / "zones.geojson"
    content = content if isinstance(content, str | bytes) else json.dumps(content)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_zones(path)


def polygon(*corners):
    return {"type": "Polygon", "coordinates": [list(corners)]}


@pytest.mark.parametrize(
    "content",
    [
        TEXT,
        TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.upper(),
        FEATURE,
        SQUARE,
        [FEATURE, {"type": "Feature", "properties": None, "geometry": None}],
        polygon(*CORNERS[:-1]),
        polygon(*CORNERS[::-1]),
        polygon(*([*corner, 0] for corner in CORNERS)),
        {"type": "GeometryCollection", "geometries": [SQUARE]},
        {"type": "MultiPolygon", "coordinates": [SQUARE["coordinates"]]},
    ],
    ids=range(12),
)
def test_a_zone_is_the_same_however_it_was_saved(tmp_path, content):
    (zone,) = read(tmp_path, content)

    assert zone.shape.equals(shapely.box(-5.5, 48.25, -5.25, 48.5))


def test_a_projected_file_that_names_its_crs_is_turned_to_degrees(tmp_path):
    corners = [pyproj.Proj("EPSG:32630")(*corner) for corner in CORNERS]
    crs = {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::32630"}}

    (zone,) = read(tmp_path, polygon(*corners) | {"crs": crs})

    assert zone.shape.bounds == pytest.approx((-5.5, 48.25, -5.25, 48.5))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (polygon([0, 0], [1, 1], [1, 0], [0, 1], [0, 0]), "invalid polygon.*Self-intersection"),
        (polygon([0, 0], [1, 1]), "three corners"),
        (polygon([0, 0], [1, 1], [0, 0]), "invalid polygon"),
        (TEXT.replace(".", ","), "decimal points"),
        (polygon(["0,5", "0"], ["1", "1"], ["1", "0"]), "decimal points"),
        ({"type": "Polygon", "coordinates": CORNERS}, "list of"),
        (polygon([25, 122], [26, 122], [26, 123]), "longitude first"),
        (polygon([179, 0], [-179, 0], [-179, 1], [179, 1]), "antimeridian"),
        ({"type": "Point", "coordinates": [0, 0]}, "draw it as a polygon"),
        ({"type": "FeatureCollection", "features": []}, "no polygon"),
        ({"zones": [SQUARE]}, "not GeoJSON"),
        (TEXT[:-20], "not valid JSON"),
    ],
    ids=range(12),
)
def test_what_cannot_be_read_for_sure_is_refused_by_its_cause(tmp_path, content, cause):
    with pytest.raises(BadInput, match=cause):
        read(tmp_path, content)

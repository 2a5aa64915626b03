"""The land test, against shapely's exact geometry."""

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from sailing import SPHERE, rhumb

from toolkit.navigation.routing.voyage import Voyage
from toolkit.navigation.routing.waters import Waters
from toolkit.ocean.flows import Flow, map_field
from toolkit.ocean.plane import Plane

STILL = Flow(name="still", width=12, height=12, peak=0, period=1)
LAND = np.random.default_rng(0).random((12, 12)) < 0.12
COAST = shapely.union_all(
    [
        shapely.box(0, 0, 12, 12).exterior,
        *(shapely.box(i, j, i + 1, j + 1) for j, i in np.argwhere(LAND)),
    ]
)

# Quarters of a cell, so that many legs run exactly along an edge or through a corner.
points = st.tuples(st.integers(1, 47), st.integers(1, 47)).map(lambda at: np.array(at) / 4)


@pytest.mark.parametrize("clearance", [0, 0.3, 0.6])
def test_a_leg_is_clear_exactly_when_it_keeps_its_distance(clearance):
    waters = Waters(map_field(LAND, 1, STILL, np.zeros(1)), clearance=clearance)
    voyage = Voyage.between(waters, np.empty((0, 4)), speed=1.0, depart=0.0)

    @settings(max_examples=300)
    @given(points.filter(lambda at: not COAST.intersects(shapely.Point(at))), points)
    def check(start, end):
        gap = shapely.LineString([start, end]).distance(COAST)
        if abs(gap - clearance) > 1e-9 or clearance == 0:
            path = voyage.timed(waters.marks([start, end]), np.ones(2, bool))
            assert np.isfinite(path.duration) == (gap > clearance)

    check()


places = st.tuples(st.floats(-85, 85), st.floats(-80, 80))


@given(places, places)
def test_lengths_in_the_plane_are_those_on_the_sphere(start, end):
    plane = Plane(geographic=True, meridian=20)
    ends = plane.point([start[::-1], end[::-1]])

    along_rhumb = SPHERE.line_length(*rhumb(start, end, 2000)[:2])

    assert plane.leg_lengths(ends)[0] == pytest.approx(along_rhumb, rel=1e-5, abs=1e-3)
    assert plane.distance(*ends) == pytest.approx(SPHERE.inv(*start[::-1], *end[::-1])[2], abs=0.1)

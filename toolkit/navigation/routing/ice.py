"""Sea ice comes and goes, so a cell is closed only if iced while the vessel could be in it."""

import numpy as np

from toolkit.ocean.field import Field
from toolkit.ocean.grid import Array
from toolkit.ocean.plane import Plane

VERY_OPEN_ICE = 0.3
"""The top of the WMO's class "very open drift ice", in which a stop may lie by default."""


def ice_in_the_way(
    field: Field,
    ends: Array,
    fastest: float,
    depart: float,
    arrive: float,
    lead: float,
) -> Array:
    """(rows, columns) the most ice cover at each node while a vessel could be near it.

    That is no sooner than it could get there from the start, and no later than lets it reach the
    goal in time, both in a straight line at its fastest.

    Args:
        field: With `ice_cover`.
        ends: (2, 2) positions of the start and the goal.
        fastest: A speed over ground that the vessel never exceeds, m/s.
        depart: Seconds since the field's epoch.
        arrive: Likewise; the vessel arrives no later.
        lead: Metres by which the ends may yet be moved.
    """
    assert field.ice_cover is not None
    grid, plane, cover = field.grid, Plane(field.grid.geographic), field.ice_cover
    if len(cover) == 1:
        return cover[0].astype(float)
    nodes = plane.point(np.stack([grid.x, grid.y], -1))
    diagonal = plane.distance(nodes[1:, 1:], nodes[:-1, :-1]).max()
    out, home = (
        np.maximum(plane.distance(nodes, end) - diagonal - lead, 0) / fastest
        for end in plane.point(ends)
    )
    first = np.minimum(depart + out, min(arrive, field.last_second))
    last = np.maximum(arrive - home, first)
    most = np.zeros(grid.shape)
    for step, (before, after) in enumerate(zip(field.seconds, field.seconds[1:], strict=False)):
        for moment in (first, last):
            share = np.clip((moment - before) / (after - before), 0, 1)
            cover_then = cover[step] + share * (cover[step + 1] - cover[step])
            np.maximum(most, cover_then, out=most, where=(first <= after) & (last >= before))
    return most

"""Why a voyage has no route, in words that name the mend."""

import math

import numpy as np

from toolkit.navigation.routing.lattice import Lattice
from toolkit.navigation.routing.planner import Plan, plan
from toolkit.navigation.routing.voyage import Voyage
from toolkit.navigation.routing.waters import peak_current
from toolkit.ocean.field import Field
from toolkit.settings.notation import format_duration, format_length, format_time

_MOST_DEPARTURES = 48
_MARKS_TO_SPEND = 300_000
"""The search for a departure that works stops after about so many marks, to refuse quickly."""


def why_not(failed: Plan) -> str:
    """The cause of a failed plan: no way by water, the forecast's end, or the current."""
    voyage, lattice = failed.voyage, failed.lattice
    if lattice.shortest.path is None:
        return no_way_by_water(voyage, lattice)
    cause = ends_too_soon(failed)
    if cause:
        return f"{cause}: use a longer forecast, leave earlier or sail faster"
    return f"{too_strong(voyage)}; {other_departure(voyage, lattice, voyage.sea.seconds)}"


def no_way_by_water(voyage: Voyage, lattice: Lattice) -> str:
    """Which stop is enclosed, and by what."""
    waters, outward, back = voyage.waters, lattice.shortest, lattice.shortest_back
    smaller = outward if outward.reached < back.reached else back
    last = len(voyage.stops) - 1
    number = smaller.stuck_at if smaller is outward else last - smaller.stuck_at
    name = {0: "the start", last: "the goal"}.get(number, f"via point {number}")
    barriers = ["land"]
    mends = ["choose another position"]
    if waters.field.ice is not None and waters.field.ice.any():
        barriers.append("sea ice")
    if waters.least_depth is not None:
        barriers.append(f"water shallower than {waters.least_depth:g} m")
        mends.append("lower --min-depth")
    if waters.charted_zones is not None:
        barriers.append("the avoid zones")
    if waters.clearance:
        barriers.append(f"the clearance of {format_length(waters.clearance)}")
        mends.append("lower --clearance")
    return (
        f"no way by water: {name} is enclosed, cut off by {_listed(barriers)} within the "
        f"forecast's grid; {_listed(mends)}"
    )


def ends_too_soon(failed: Plan) -> str | None:
    """That the forecast ends before arrival, if that is what stopped the plan."""
    voyage = failed.voyage
    if not failed.search.overran:
        return None
    left = voyage.sea.end - voyage.departures[0]
    ends = f"the forecast ends at {moment(voyage.waters.field, voyage.sea.end)}, before arrival"
    held = failed.lattice.search(voyage.with_sea(end=math.inf)).path
    calm = held or failed.lattice.shortest.path
    if calm is None or (held is None and calm.duration < left):
        return None
    return (
        f"{ends} (it leaves {format_duration(left)} for a passage of about "
        f"{format_duration(calm.duration)})"
    )


def too_strong(voyage: Voyage) -> str:
    """That the current outruns the vessel."""
    peak = peak_current(voyage.waters.field)
    return (
        f"the current is too strong: it reaches {peak:.2f} m/s here, and a vessel of "
        f"{voyage.speeds[0]:.2f} m/s cannot hold any track to the goal"
    )


def other_departure(voyage: Voyage, lattice: Lattice, seconds: np.ndarray) -> str:
    """A departure among the stored times that works, the nearest first; or that none was found."""
    if len(seconds) == 1:
        return "it is steady, so no other departure helps: sail faster"
    others = np.union1d(seconds[:-1], np.ceil((seconds[1:] + seconds[:-1]) / 120) * 60)
    others = others[(others != voyage.departures[0]) & (others < seconds[-1])]
    others = others[:: len(others) // _MOST_DEPARTURES + 1]
    spent = 0
    for tried, depart in enumerate(others[np.argsort(abs(others - voyage.departures[0] - 1))], 1):
        found = plan(voyage.leaving(float(depart)), lattice, insist=False)
        if found.path is not None:
            return f"a departure at {moment(voyage.waters.field, depart)} works"
        spent += found.search.reached
        if spent > _MARKS_TO_SPEND or tried == len(others):
            return f"none of {tried} other departures works either: sail faster"
    return "sail faster"


def moment(field: Field, seconds: float) -> str:
    """A time in a field, as a user would type it."""
    return f"{seconds:g} s" if field.epoch is None else format_time(field.time_at(seconds))


def _listed(words: list[str]) -> str:
    return " or ".join(filter(None, [", ".join(words[:-1]), words[-1]]))

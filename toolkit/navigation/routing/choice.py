"""Choosing the route to sail: the objective, a waypoint limit, and the price of being sturdy."""

import math
from dataclasses import dataclass
from functools import cached_property

from toolkit.errors import NoRoute
from toolkit.navigation.routing.diagnosis import moment
from toolkit.navigation.routing.energy import lowest_speed, slowest_plan, thriftiest
from toolkit.navigation.routing.planner import Plan, plan
from toolkit.navigation.routing.polish import polish, thin
from toolkit.navigation.routing.sailing import Check, Sailing, braced
from toolkit.navigation.routing.simplify import simplify


@dataclass(frozen=True, eq=False)
class Choice:
    """The route to sail, and how it stands up."""

    sailing: Sailing
    checks: list[Check]
    sturdier_cost: float | None = None
    """Per cent more that a route costs which holds every leg under each upset; None if the best
    route already does, or none was found."""
    sturdier_taken: bool = False


@dataclass(frozen=True, eq=False)
class Chooser:
    """Makes routes from the plan of a passage."""

    fastest: Plan
    sturdy_cost: float
    """Per cent that a sturdier route may cost more."""
    deadline: float | None = None
    """Seconds since the epoch. With one, energy is minimised instead of time."""
    steered_seconds: float | None = None
    """What a helm took, if the plan's path is its track. No other path may then stand in for it."""

    def choose(self, limit: int | None) -> Choice:
        """The best route of at most `limit` waypoints, or a sturdier one that costs little more."""
        voyage = self.fastest.voyage
        best = self._sailing(self.fastest, limit)
        if best is None:
            raise NoRoute(self._why_none(limit))
        checks = best.checks(voyage)
        if self.steered_seconds is not None or all(check.outcome != "fails" for check in checks):
            return Choice(best, checks)
        sturdier = self._sailing(self._sturdy, limit)
        if sturdier is None:
            return Choice(best, checks)
        sturdier_checks = sturdier.checks(voyage)
        if any(check.outcome == "fails" for check in sturdier_checks):
            return Choice(best, checks)
        extra = max(100 * (self.cost(sturdier) / self.cost(best) - 1), 0)
        if extra <= self.sturdy_cost:
            return Choice(sturdier, sturdier_checks, extra, sturdier_taken=True)
        return Choice(best, checks, extra)

    def cost(self, sailing: Sailing) -> float:
        """What is minimised: seconds, or seconds at full power."""
        if self.deadline is None:
            return sailing.path.duration
        return sailing.energy / self.fastest.voyage.speeds[0] ** 3

    @cached_property
    def shortest(self) -> Sailing | None:
        """The shortest route, planned as if the water were still, and then sailed in the current.

        Its times are inf from the first leg that cannot be sailed. With a deadline, it is sailed
        at the lowest constant speed that meets it.
        """
        voyage, path = self.fastest.voyage, self.fastest.lattice.shortest.path
        if path is None:
            return None
        calm = voyage.becalmed()
        path = thin(calm, polish(calm, path), 1e-5 * path.duration)
        full = Sailing.steady(voyage, path)
        if self.deadline is None:
            return full.replayed(voyage)
        timely, top = voyage.with_sea(end=self.deadline), voyage.speeds[0]
        speed = lowest_speed(top, lambda v: timely.at_speed(v).replay(path).duration < math.inf, 14)
        return full.replayed(timely, share=speed / top)

    @cached_property
    def _sturdy(self) -> Plan:
        return plan(braced(self.fastest.voyage), self.fastest.lattice)

    def _sailing(self, fastest: Plan, limit: int | None) -> Sailing | None:
        if fastest.path is None:
            return None
        if self.deadline is not None:
            if fastest.path.seconds[-1] > self.deadline:
                return None
            return thriftiest(fastest, slowest_plan(fastest, self.deadline), self.deadline, limit)
        paths = [simplify(fastest.voyage, fastest.path, limit)]
        # Simplifying costs a little, which may be more than a weak current saves.
        rival = self.shortest if self.steered_seconds is None else None
        if rival is not None and rival.path.duration < (
            math.inf if paths[0] is None else paths[0].duration
        ):
            paths.append(simplify(fastest.voyage, rival.path, limit))
        sailable = [path for path in paths if path is not None]
        if not sailable:
            return None
        return Sailing.steady(fastest.voyage, min(sailable, key=lambda path: path.duration))

    def _why_none(self, limit: int | None) -> str:
        assert self.fastest.path is not None
        field, arrival = self.fastest.voyage.waters.field, self.fastest.path.seconds[-1]
        if self.deadline is not None and (arrival > self.deadline or limit is None):
            return (
                f"the vessel cannot arrive by {moment(field, self.deadline)}: at full speed it "
                f"arrives at {moment(field, arrival)}; choose a later --arrive or sail faster"
            )
        free = None if limit is None else self._sailing(self.fastest, None)
        if free is None:
            return (
                "the only route found leaves no room, in time or against the current, for "
                "rounding it to waypoints: leave earlier or sail faster"
            )
        return (
            f"no sailable route of at most {limit} waypoints was found; the best has "
            f"{len(free.path.marks)}: raise --max-waypoints if the vehicle allows, or split the "
            "passage in two"
        )

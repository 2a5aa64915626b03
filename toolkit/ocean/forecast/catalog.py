"""What a set of files holds, and on which grid. Only coordinates and attributes are read."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from toolkit.errors import BadInput
from toolkit.ocean.forecast import quantities
from toolkit.ocean.forecast.clock import TIME_NAMES
from toolkit.ocean.forecast.mesh import is_nominal
from toolkit.ocean.forecast.series import Series
from toolkit.ocean.forecast.staggering import Seat, Seating, different_grids, tracer_grids
from toolkit.ocean.forecast.storage import File, Variable
from toolkit.ocean.forecast.units import CURRENT, TEMPERATURE, Quantity
from toolkit.settings.forecast import ReaderConfig


@dataclass(frozen=True)
class Currents:
    """The two series of a current, and how to make east and north of them."""

    first: Series
    second: Series
    polar: bool
    """Whether they are speed and direction."""
    turned: bool
    """Whether they run along the axes of a grid that is not aligned with east and north."""

    @property
    def staggered(self) -> bool:
        """Whether they lie on different faces of the cells, as on a C grid."""
        return self.first.seat.offset != self.second.seat.offset

    @property
    def comes_from(self) -> bool:
        """Whether a direction is where the water comes from, and not, as usual, where it goes."""
        said = self.second.variable.text("standard_name", "long_name", "units")
        return re.search(r"from[_ ]direction|(?:coming|comes) from|\bfrom$", said) is not None


class Catalog:
    """The quantities found in some files, seated on one tracer grid."""

    def __init__(self, files: Sequence[File], config: ReaderConfig) -> None:
        self.files, self.config = files, config
        self.notes: list[str] = []
        self.variables = [
            v for file in files for v in file.variables.values() if v.numeric and len(v.dims) > 1
        ]
        pairs = quantities.current_pairs(self.variables, config)
        pair = next(iter(pairs), None)
        self.temperature_names = quantities.temperature_names(self.variables, config)
        u, v = (self._named(name) for name in (pair.first, pair.second)) if pair else ([], [])
        heat = self._named(self.temperature_names[0]) if self.temperature_names else []
        if not u and not heat:
            raise self.lacking("currents and no water temperature", "--u-var and --v-var")
        self._main_files = {variable.file for variable in u + v or heat}
        self._seating = self._find_grid(*(found[0] if found else None for found in (u, v, heat)))
        self.layout = self._seating.layout
        if self._seating.mesh and is_nominal(self._seating.mesh.x):
            self.notes.append(
                "The coordinates are nominal: add the model's grid file if it is curved."
            )
        self._require_one_grid({variable.file for variable in u + v + heat})
        if len(pairs) > 1:
            choices = " or ".join(f"--u-var {each.first} --v-var {each.second}" for each in pairs)
            raise BadInput(
                f"more than one pair of variables could be the current: choose {choices}"
            )
        self.currents = self._currents(u, v, pair.polar) if pair else None
        self.lead = self.currents.first if self.currents else self.temperature
        """The series that sets the forecast's times."""
        self.lead.require_no_hole()
        # A fault in a temperature that merely lies beside the currents must not stop a route.
        if any(variable.file not in self._main_files for variable in heat):
            self._series(heat, "centre", TEMPERATURE)
        self.masks = self._statics(quantities.is_mask)
        self.bathymetry = next(iter(self._statics(quantities.is_bathymetry)), None)
        self.ice = self._companion(quantities.is_ice, "Sea ice")

    def lacking(self, what: str, flags: str) -> BadInput:
        """The refusal of files that do not hold something."""
        return BadInput(
            f"found no {what} in {self.title}, among {quantities.listed(self.variables)}: "
            f"download a product that has some, or name the variables with {flags}"
        )

    @property
    def title(self) -> str:
        """The files, for a message."""
        others = len(self.files) - 1
        return self.files[0].name + (f" and {others} more" if others else "")

    @cached_property
    def temperature(self) -> Series:
        """The water temperature. Refuses if there is none, or more than one."""
        if not self.temperature_names:
            raise self.lacking("water temperature", "--temperature-var")
        if len(self.temperature_names) > 1:
            choices = " or ".join(f"--temperature-var {name}" for name in self.temperature_names)
            raise BadInput(f"more than one variable could be the temperature: choose {choices}")
        series = self._series(self._named(self.temperature_names[0]), "centre", TEMPERATURE)
        series.require_no_hole()
        return series

    @cached_property
    def members(self) -> int:
        """The size of the ensemble, which may have one current and many temperatures."""
        with suppress(BadInput):
            return max(len(self.lead.members), len(self.temperature.members))
        return len(self.lead.members)

    @cached_property
    def elevation(self) -> Series | None:
        """The height of the surface, which lifts the levels that follow the bed."""
        return self._companion(quantities.is_elevation, "The surface's height")

    def _named(self, name: str) -> list[Variable]:
        return [variable for variable in self.variables if variable.name == name]

    def _series(self, variables: list[Variable], role: str, quantity: Quantity | None) -> Series:
        return Series(variables, role, quantity, self._seating, self.files, self.config)

    def _find_grid(self, u: Variable | None, v: Variable | None, heat: Variable | None) -> Seating:
        faces = [(variable, role) for variable, role in ((u, "u"), (v, "v")) if variable]
        refusal = None
        for seating in tracer_grids(u, v, heat, self.files, self.config):
            unseated = [variable for variable, role in faces if not seating.seat(variable, role)]
            if not unseated:
                return seating
            refusal = refusal or different_grids(unseated[0], seating.source)
        raise refusal or BadInput(
            f"found no latitude and longitude for {u or heat}: add the model's grid file, or give "
            "the projection of its x and y with --crs, such as EPSG:32633"
        )

    def _require_one_grid(self, used: set[File]) -> None:
        """Refuse the other files' currents and temperatures if elsewhere; else tell of them."""
        rivals = {v.name: v for v in self.variables if v.file not in used and quantities.role(v)}
        for rival in rivals.values():
            if not self._seating.seat(rival, quantities.role(rival) or "centre"):
                raise different_grids(self._seating.source, rival)
        if rivals:
            self.notes.append(f"Not used, from other files: {quantities.listed(rivals.values())}.")

    def _currents(self, u: list[Variable], v: list[Variable], polar: bool) -> Currents:
        first, second = (
            self._series(u, "u", CURRENT),
            self._series(v, "v", None if polar else CURRENT),
        )
        first.require_like(second)
        faced = first.seat.offset != second.seat.offset or first.seat.nudged
        return Currents(first, second, polar, not polar and self._turned(first, faced))

    def _turned(self, u: Series, staggered: bool) -> bool:
        if self.layout.grid.rectilinear:
            return False
        # On a C grid the components are normal to the faces, whatever they are called.
        stated = "grid" if staggered else quantities.stated_vectors(u.variable)
        if vectors := self.config.vectors or stated:
            return vectors == "grid"
        angle = np.degrees(abs(self.layout.whole(50).heading()).max())
        if angle > 1:
            raise BadInput(
                f"{u.variable} does not say whether it points east or along the grid, which is "
                f"turned by up to {angle:.0f}°: choose --vectors earth or --vectors grid"
            )
        return False

    def _statics(self, wanted: Callable[[Variable], bool]) -> list[tuple[Variable, Seat]]:
        """Variables on the tracer nodes: one of each name, unless they change with time."""
        found: list[tuple[Variable, Seat]] = []
        for variable in sorted(
            filter(wanted, self.variables), key=lambda v: "standard_name" not in v.attrs
        ):
            timed = any(re.fullmatch(TIME_NAMES, dim.lower()) for dim in variable.dims)
            if not (timed and wanted is quantities.is_mask) and any(
                v.name == variable.name for v, _ in found
            ):
                continue
            if seat := self._seating.seat(variable, "static"):
                found.append((variable, seat))
            elif variable.file not in self._main_files and wanted is quantities.is_bathymetry:
                raise different_grids(variable, self.lead.variable)
            else:
                self.notes.append(f"{variable.name} lies on another grid and was not used.")
            variable.file.release()
        return found

    def _companion(self, wanted: Callable[[Variable], bool], what: str) -> Series | None:
        best = min(filter(wanted, self.variables), key=lambda v: len(v.dims), default=None)
        if best is None:
            return None
        try:
            return self._series(self._named(best.name), "centre", None)
        except BadInput as refusal:
            if best.file not in self._main_files:
                raise
            self.notes.append(f"{what} was not read: {refusal}.")
            return None

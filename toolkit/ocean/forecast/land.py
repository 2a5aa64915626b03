"""Telling land from water: masks of either sign, and land that is stored as zeros."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from toolkit.ocean.forecast.clock import TIME_NAMES
from toolkit.ocean.forecast.layout import Window
from toolkit.ocean.forecast.levels import find_levels
from toolkit.ocean.forecast.staggering import Seat
from toolkit.ocean.forecast.storage import Flags, Floats, Indices, Variable, blocks

_ONE_IS_WATER = r"(?:wetdry_)?mask_rho|tmask(?:util)?|fsm|hfacc|maskc"
_STILL = 1e-3
"""A current that fades to zero from less than this, in m/s, has met no shore."""


class Mask:
    """A variable that marks land. Producers disagree on its sign, and some mislabel it."""

    def __init__(
        self, variable: Variable, seat: Seat, evidence: Callable[[], tuple[Window, Flags]]
    ) -> None:
        """`evidence` gives an overview's window, and its nodes that hold no data or only zeros."""
        self.variable, self._seat, self._evidence = variable, seat, evidence
        meanings = variable.text("flag_meanings").split()
        codes = variable.numbers("flag_values", "flag_masks")
        pairs = zip(codes, meanings, strict=False)
        self._land_codes = [code for code, meaning in pairs if "land" in meaning]

    def land(self, rows: Indices, columns: Indices) -> Flags:
        """(rows, columns) nodes that are land at any time, at indices of the stored tracer grid."""
        land = np.zeros((len(rows), len(columns)), bool)
        if self._marks_land is not None:
            for marked in self._marked(rows, columns):
                land |= (marked == self._marks_land).any(0)
        return land

    def _marked(self, rows: Indices, columns: Indices) -> Iterator[Flags]:
        """Blocks of (times, rows, columns): where the top level is set, or is coded land."""
        variable, seat = self.variable, self._seat
        free = [dim for dim in variable.dims if dim not in seat.dims]
        time_dim = next((dim for dim in free if re.fullmatch(TIME_NAMES, dim.lower())), None)
        levels = find_levels(variable, [dim for dim in free if dim != time_dim], ())
        steps = np.arange(variable.sizes[time_dim] if time_dim else 1)
        for block in blocks(steps, len(rows) * len(columns)):
            top = (levels.dim, levels.order[:1])
            values = variable.read((time_dim, block), top, *seat.axes(rows, columns))[:, 0]
            yield np.isin(np.rint(values), self._land_codes) if self._land_codes else values > 0.01
        variable.file.release()

    @cached_property
    def _marks_land(self) -> bool | None:
        """Whether marked nodes are the land. None for a mask that would leave no sea at all."""
        if self._land_codes:
            return True
        if self.variable.named(_ONE_IS_WATER):
            return False
        window, lifeless = self._evidence()
        marked = next(self._marked(*window.stored))[0]
        if marked.any() and not marked.all():
            contrast = lifeless[marked].mean() - lifeless[~marked].mean()
            if abs(contrast) > 0.5:
                return bool(contrast > 0)
        stated = self._stated_as_land()
        return None if (marked == stated).all() else stated

    def _stated_as_land(self) -> bool:
        variable = self.variable
        said = variable.text("long_name", "comment", "description", "units")
        if one := re.search(r"\b1\W{1,4}(?:for |over |on )?(land|sea|water|ocean|wet)", said):
            return one[1] == "land"
        if variable.text("option_0", "option_1"):
            return "land" in variable.text("option_1")
        if "binary_mask" in variable.text("standard_name"):
            return variable.text("standard_name").startswith("land")
        return variable.named("land(?:_?mask|_binary_mask)?|lsm")


def has_shore(peak: Floats, *, staggered: bool, marks_gaps: bool) -> bool:
    """Whether nodes that never move look like land, and not like calm water.

    Land is a patch of zeros with a current beside it, or a node where the current stops short.
    The middle of an eddy, or of a shear, is a single node or line that the current fades towards.

    Args:
        peak: (rows, columns) each node's greatest speed, m/s; NaN where data is missing.
        staggered: The currents come from a C grid, whose closed faces are exactly zero.
        marks_gaps: The file has missing values too. Zeros are then more likely to be the calm of
            an idealised sea, unless their edge is as long and ragged as a real coast.
    """
    padded = np.pad(peak, 2, constant_values=np.nan)
    edges, abrupt, thick = [], [], []
    for view in (padded, padded[::-1], padded.T, padded.T[::-1]):
        behind, here, beside, beyond = view[1:-3], view[2:-2], view[3:-1], view[4:]
        edge = (here == 0) & (beside > _STILL)
        edges.append(beside[edge])
        abrupt.append(beyond[edge] < 1.5 * beside[edge])
        thick.append(behind[edge] == 0)
    speeds, stops = np.concatenate(edges), np.concatenate(abrupt)
    if staggered:
        return len(speeds) > 0
    if marks_gaps:
        return len(np.unique(speeds)) > 30 and bool(stops.mean() > 0.5)
    return bool(stops.any() or np.concatenate(thick).any())


def without_zero_land(temperature: Floats) -> Floats:
    """(..., rows, columns) °C, with NaN for zeros that fill land rather than measure water.

    Water at exactly zero has neighbours that are near it, but not exactly.
    """
    zero = temperature == 0
    if not zero.any():
        return temperature
    telling = zero | (abs(temperature) > 1)
    beside = np.zeros_like(zero)
    for source, target in ((telling, beside), (telling.swapaxes(-1, -2), beside.swapaxes(-1, -2))):
        target[..., 1:] |= source[..., :-1]
        target[..., :-1] |= source[..., 1:]
    return np.where(zero & beside, np.float32(np.nan), temperature)

"""One variable through time and over members, however it is split among files."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from toolkit.errors import BadInput
from toolkit.ocean.forecast.clock import Clock, find_clock, require_no_hole, spell
from toolkit.ocean.forecast.levels import Levels, find_levels
from toolkit.ocean.forecast.staggering import Seating, different_grids
from toolkit.ocean.forecast.storage import File, Floats, Indices, Variable
from toolkit.ocean.forecast.units import Conversion, Quantity, conversion
from toolkit.ocean.grid import Array
from toolkit.settings.forecast import ReaderConfig

_MEMBER_NAMES = r"members?|member_id|reali[sz]ation|ens|ensemble(?:_?member)?|number"


@dataclass(frozen=True)
class _Piece:
    """The part of a series that one file holds."""

    variable: Variable
    clock: Clock
    levels: Levels
    member_dim: str | None
    members: list[str]
    conversion: Conversion


class Series:
    """A quantity in our units, with its times in order and each held once."""

    def __init__(
        self,
        variables: Sequence[Variable],
        role: str,
        quantity: Quantity | None,
        seating: Seating,
        files: Sequence[File],
        config: ReaderConfig,
    ) -> None:
        self.variable, self.quantity, self._config = variables[0], quantity, config
        seat = seating.seat(self.variable, role)
        if seat is None:
            raise different_grids(self.variable, seating.source)
        self.seat = seat
        self.discarded: float | None = None
        """An undeclared fill value, once one has been read."""
        self._pieces = []
        for variable in variables:
            if not seating.same_seat(variable, seat, role):
                raise different_grids(self.variable, variable)
            self._pieces.append(self._piece(variable, files))
            variable.file.release()
        self.levels = self._pieces[0].levels
        for piece in self._pieces[1:]:
            self._require_levels(piece.levels, piece.variable)
        self.members = list(dict.fromkeys(m for piece in self._pieces for m in piece.members))
        self.stamps, self._elapsed, self._steps = self._merge_times()
        """UTC seconds since 1970 (NaN if undated); and for each piece, the steps that it holds."""
        self._require_every_member()

    def __str__(self) -> str:
        return str(self.variable) if len(self._pieces) == 1 else self.variable.name

    @property
    def assumed(self) -> str | None:
        """The unit that was assumed, if a file stated none."""
        return next((p.conversion.assumed for p in self._pieces if p.conversion.assumed), None)

    def covers(self, stamp: float) -> bool:
        """Whether the series is steady, or spans a moment."""
        return len(self.stamps) == 1 or bool(self.stamps[0] <= stamp <= self.stamps[-1])

    def require_no_hole(self) -> None:
        """Refuse a series with times missing from it."""
        require_no_hole(self.stamps, self._elapsed, str(self), self._config)

    def require_like(self, other: "Series") -> None:
        """Refuse a second component with other times, levels or members."""
        for one, two in ((self, other), (other, self)):
            lone = np.flatnonzero(~np.isin(np.nan_to_num(one.stamps), np.nan_to_num(two.stamps)))
            if len(lone) or not set(one.members) <= set(two.members):
                raise BadInput(
                    f"{one.where(lone[0] if len(lone) else 0)} has no {two.variable.name} to go "
                    "with it: give both components for every time and member"
                )
        other.members = self.members
        self._require_levels(other.levels, other.variable)

    def where(self, step: int) -> str:
        """A step's time and file, for a message."""
        piece = next(p for p, held in zip(self._pieces, self._steps, strict=True) if step in held)
        when = "" if np.isnan(self.stamps[step]) else f" at {spell(self.stamps[step])}"
        return f"{piece.variable}{when}"

    def read(self, steps: Indices, levels: Indices, rows: Indices, columns: Indices) -> Floats:
        """(members, steps, levels, rows, columns), NaN where missing.

        Steps ascend, levels count from the top, and rows and columns are the variable's own.
        """
        shape = len(self.members), len(steps), len(levels), len(rows), len(columns)
        values = np.empty(shape, np.float32)
        source = np.full(shape[:2], -1)
        for number, (piece, held) in enumerate(zip(self._pieces, self._steps, strict=True)):
            own = np.flatnonzero(np.isin(held, steps))
            if not len(own):
                continue
            block = piece.variable.read(
                (piece.member_dim, np.arange(len(piece.members))),
                (piece.clock.dim, own),
                (piece.levels.dim, piece.levels.order[levels]),
                (self.seat.dims[0], rows),
                (self.seat.dims[1], columns),
            )
            piece.variable.file.release()
            block, discarded = piece.conversion.apply(block, piece.variable, self.quantity)
            self.discarded = self.discarded or discarded
            members = self._places(piece)
            for at, slot in enumerate(np.searchsorted(steps, held[own])):
                for again in np.flatnonzero(source[members, slot] >= 0):
                    first = self._pieces[source[members[again], slot]]
                    old, new = values[members[again], slot], block[again, at]
                    self._require_agreement(first, piece, old, new, steps[slot])
                values[members, slot], source[members, slot] = block[:, at], number
        return values

    def _places(self, piece: _Piece) -> Indices:
        return np.array([self.members.index(member) for member in piece.members])

    def _piece(self, variable: Variable, files: Sequence[File]) -> _Piece:
        if variable.size == 0:
            raise BadInput(f"{variable} holds no values: download the file again")
        free = [dim for dim in variable.dims if dim not in self.seat.dims]
        member_dim, members = _members(variable, free)
        free = [dim for dim in free if dim != member_dim]
        clock = find_clock(variable, free, self._config)
        levels = find_levels(variable, [dim for dim in free if dim != clock.dim], files)
        for dim in set(free) - {clock.dim, levels.dim}:
            if variable.sizes[dim] > 1:
                raise BadInput(
                    f"{variable} has the dimension {dim}, which is not time, depth or ensemble "
                    f"member: cut one slice out, as with `ncks -d {dim},0`"
                )
        unit = conversion(variable, self.quantity, self._config) if self.quantity else Conversion()
        return _Piece(variable, clock, levels, member_dim, members, unit)

    def _require_levels(self, levels: Levels, whose: Variable) -> None:
        ours, theirs = self.levels.depths, levels.depths
        if len(levels.order) != len(self.levels.order) or not (
            ours is None or theirs is None or np.allclose(ours, theirs, 1e-3, 0.01)
        ):
            raise BadInput(
                f"{self.variable} and {whose} are on different grids in depth: give files with "
                "the same levels"
            )

    def _merge_times(self) -> tuple[Array, Array, list[Indices]]:
        clocks = [piece.clock for piece in self._pieces]
        undated = [p.variable for p in self._pieces if p.clock.stamps is None]
        if len(undated) == len(clocks):
            return np.array([np.nan]), np.zeros(1), [np.zeros(1, np.intp)] * len(clocks)
        if undated:
            raise BadInput(f"{undated[0]} has no date, but other files do: leave it out")
        every = [c.stamps for c in clocks if c.stamps is not None]
        stamps, first = np.unique(np.concatenate(every), return_index=True)
        elapsed = np.concatenate([c.elapsed for c in clocks if c.elapsed is not None])[first]
        if (np.diff(elapsed) <= 0).any():  # The files use different calendars.
            elapsed = stamps
        return stamps, elapsed, [np.searchsorted(stamps, own) for own in every]

    def _require_every_member(self) -> None:
        held = np.zeros((len(self.members), len(self.stamps)), bool)
        for piece, steps in zip(self._pieces, self._steps, strict=True):
            held[np.ix_(self._places(piece), steps)] = True
        for member, step in np.argwhere(~held)[:1]:
            raise BadInput(
                f"{self.where(step)} lacks the member {self.members[member]}: give every member "
                "at every time"
            )

    def _require_agreement(
        self, first: _Piece, second: _Piece, old: Floats, new: Floats, step: int
    ) -> None:
        rounding = sum(p.variable.precision * p.conversion.scale for p in (first, second))
        if np.allclose(old, new, rtol=0, atol=rounding + 1e-4, equal_nan=True):
            return
        stamp = self.stamps[step]
        when = "without a date" if np.isnan(stamp) else f"for {spell(stamp)}"
        files = dict.fromkeys(piece.variable.file.name for piece in (first, second))
        raise BadInput(
            f"{self.variable.name} has conflicting duplicates {when} in {' and '.join(files)}: "
            "keep one forecast run for each time, usually the newer"
        )


def _members(variable: Variable, free: Sequence[str]) -> tuple[str | None, list[str]]:
    """The member dimension, and a label for each member that the variable holds."""
    for axis in variable.file.variables.values():
        labels = axis.named(_MEMBER_NAMES) or axis.text("standard_name") == "realization"
        if labels and len(axis.dims) <= 1 and set(axis.dims) <= set(free):
            names = [str(label) for label in axis.raw().ravel()]
            if len(set(names)) == len(names):
                return next(iter(axis.dims), None), names
    dim = next((dim for dim in free if re.fullmatch(_MEMBER_NAMES, dim.lower())), None)
    return dim, [str(number) for number in range(variable.sizes[dim] if dim else 1)]

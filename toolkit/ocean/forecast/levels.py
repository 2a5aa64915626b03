"""Vertical coordinates, and values at a depth or averaged over a range of depths."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from cf_xarray.criteria import coordinate_criteria

from toolkit.ocean.forecast.storage import File, Floats, Indices, Variable
from toolkit.ocean.forecast.units import factor
from toolkit.ocean.grid import Array

LEVEL_NAMES = r".*(?:depth|lev|layer|sig|pres).*|n?[zk](?:[_a-z]{0,3}|\w*\d+)|s_(?:rho|w)|st_ocean"
_TERRAIN = r"ocean_(?:sigma|s)_coordinate.*"


@dataclass(frozen=True)
class Terrain:
    """Levels that follow the sea bed, from the top down. Sigma levels have C = s."""

    s: Array
    stretching: Array
    """C(s), from 0 at the surface to -1 at the bed."""
    critical_depth: float = 0.0
    transform: int = 1

    def fractions(self, bed: Floats) -> Floats:
        """(levels, rows, columns) depth below the surface as a share of the water column.

        Transform 1: -(hc s + (h - hc) C) / h.  Transform 2: -(hc s + h C) / (hc + h).
        """
        h, hc = np.fmax(bed, 0.01), self.critical_depth
        s, c = self.s[:, None, None], self.stretching[:, None, None]
        share = (hc * s + (h - hc) * c) / h if self.transform == 1 else (hc * s + h * c) / (hc + h)
        return np.asarray(-share, np.float32)


@dataclass(frozen=True)
class Levels:
    """A variable's levels from the top down: at fixed depths, following the bed, or unknown."""

    dim: str | None
    order: Indices
    """The stored index of each level."""
    depths: Array | None = None
    terrain: Terrain | None = None
    lacks: str = "has no depths"
    """Why neither is known."""


def find_levels(variable: Variable, free: Sequence[str], files: Sequence[File]) -> Levels:
    """The levels along one of the `free` dimensions, or the single depth that a variable cites."""
    own = [v for v in variable.file.variables.values() if v.numeric and _is_vertical(v)]
    for dim in sorted(free, key=lambda dim: -variable.sizes[dim]):
        axes = [v for v in own if v.dims == (dim,) or (v.dims[:1] == (dim,) and _is_sigma(v))]
        if axes or re.fullmatch(LEVEL_NAMES, dim.lower()):
            return _along(dim, axes, variable, files)
    single = (v for v in own if not v.dims and v.named("depth.?|z") and _unit(v))
    depths = next((abs(v.values()) * _unit(v) for v in single), None)
    return Levels(None, np.zeros(1, np.intp), depths, lacks="holds a single level")


def average(values: Floats, z: Floats, bed: Floats | None, top: float, bottom: float) -> Floats:
    """The mean between two depths of a profile that is linear between levels; at one, its value.

    The top level's value holds up to the surface. The last level with data holds down to the
    bed, where that is known. Only water counts towards a mean.

    Args:
        values: (..., times, levels, rows, columns), NaN where dry.
        z: (times, levels, rows, columns) ascending depths in m; all but levels may be of length 1.
        bed: (times, rows, columns) or (rows, columns) depth of the sea bed, NaN where unknown.
        top, bottom: Depths, m.

    Returns:
        (..., times, rows, columns), NaN where there is no water at those depths.
    """
    count = z.shape[1]
    floor = np.float32(np.nan) if bed is None else bed
    total, weights = np.zeros((2, *values[..., 0, :, :].shape), np.float32)
    for k in range(-1, count):
        upper = z[:, k] if k >= 0 else np.zeros_like(z[:, 0])
        lower = z[:, k + 1] if k + 1 < count else np.full_like(upper, np.inf)
        low, high = np.maximum(upper, top), np.fmin(np.minimum(lower, bottom), floor)
        weight = high - low if bottom > top else (low == high) & (top < lower)
        if not (weight > 0).any():
            continue
        above = values[..., max(k, 0), :, :]
        below = values[..., k + 1, :, :] if k + 1 < count else np.float32(np.nan)
        share = ((low + high) / 2 - upper) / np.maximum(lower - upper, 1e-6)
        held = np.isnan(below) & (np.isfinite(floor) | (high - upper < 0.01))
        value = np.where(held, above, above + share * (below - above))
        weight = np.where((weight > 0) & np.isfinite(value), weight, 0)
        total += np.nan_to_num(value) * weight
        weights += weight
    return total / np.where(weights > 0, weights, np.float32(np.nan))


def _is_sigma(axis: Variable) -> bool:
    return bool(
        re.fullmatch(_TERRAIN, axis.text("standard_name"))
        or axis.named("sigma.*|siglay|zz|s_rho|s_w|sc_r")
        or "sigma" in axis.text("units", "long_name")
    )


def _is_vertical(axis: Variable) -> bool:
    stated = axis.meets(coordinate_criteria["vertical"]) or axis.meets(coordinate_criteria["Z"])
    return stated or _is_sigma(axis) or axis.named(LEVEL_NAMES + "|rc|gdept_1d")


def _unit(axis: Variable) -> float:
    """Metres in an axis's unit; zero if it only counts levels."""
    unit = axis.text("units")
    # GrADS servers call every vertical axis millibar.
    if unit in ("dbar", "decibar", "decibars") or axis.text("grads_dim") == "z":
        return 1.0
    if unit in ("", "1", "level", "layer", "none"):
        return float(not unit and axis.named(".*depth.*|z|rc|nav_lev"))
    return factor(unit, "m") or 0.0


def _along(dim: str, axes: list[Variable], variable: Variable, files: Sequence[File]) -> Levels:
    count = variable.sizes[dim]
    # POM keeps the faces (z) and the centres (zz) of its layers on one dimension.
    axes.sort(key=lambda v: (not v.named("zz"), not variable.cites(v), v.name != dim))
    for axis in axes:
        values: Array = axis.read((dim, np.arange(count)), dtype=np.float64)
        if _is_sigma(axis) and (abs(values[:-1]) <= 1).all():
            return _following(axis, -np.abs(values), variable, files)
        if _unit(axis):
            return _fixed(dim, values * _unit(axis))
    if dim.startswith("s_"):
        s = np.linspace(-1, 0, 2 * count + 1)[1::2]
        return _following(variable, s, variable, files, dim)
    # MITgcm's diagnostics only number their levels; its grid file has the depths.
    centres = _lookup(variable.file, files, "RC", "Z") if re.match("[Zk]", dim) else None
    if centres is not None and len(centres) == count:
        return _fixed(dim, centres)
    return Levels(dim, np.arange(count), lacks=f"numbers its levels ({dim}) but has no depths")


def _fixed(dim: str, heights: Array) -> Levels:
    depths, order = np.unique(abs(heights), return_index=True)
    known = np.isfinite(depths)
    return Levels(dim, order[known], depths[known])


def _following(
    axis: Variable, s: Array, variable: Variable, files: Sequence[File], dim: str | None = None
) -> Levels:
    dim = dim or axis.dims[0]
    padded = axis.named("zz") and (s[-1] <= -1 or s[-1] >= s[0]) and len(s) > 1
    order = np.argsort(-s[: len(s) - padded])  # POM's last layer lies below the bed.
    kind = axis.text("standard_name")
    if "_s_" not in kind and not dim.startswith("s_"):
        return Levels(dim, order, terrain=Terrain(s[order], s[order]))
    terms = dict(re.findall(r"(\w+):\s*(\w+)", str(axis.attrs.get("formula_terms", ""))))

    def find(term: str, *names: str) -> Array | None:
        return _lookup(variable.file, files, terms.get(term, ""), *names)

    hc, transform = find("depth_c", "hc"), find("", "Vtransform")
    stretching = find("C", "Cs_w" if dim == "s_w" else "Cs_r")
    if stretching is None or len(stretching) != len(s):
        function = np.ones(1) if kind == "ocean_s_coordinate" else find("", "Vstretching")
        stretching = _stretching(s, function, find("a", "theta_s"), find("b", "theta_b"))
    if hc is None or stretching is None:
        absent = " and ".join(n for n, v in (("Cs_r", stretching), ("hc", hc)) if v is None)
        return Levels(dim, order, lacks=f"lacks {absent}, which give the depths of its s levels")
    second = kind.endswith("g2") or variable.file.attrs.get("VertCoordType") == "NEW"
    number = 1 + second if transform is None else int(transform[0])
    return Levels(dim, order, terrain=Terrain(s[order], stretching[order], float(hc[0]), number))


def _stretching(
    s: Array, function: Array | None, surface: Array | None, bottom: Array | None
) -> Array | None:
    """C(s) of ROMS's stretching functions 1 (Song and Haidvogel) and 4 (Shchepetkin)."""
    if function is None or surface is None or bottom is None or function[0] not in (1, 4):
        return None
    a, b = max(surface[0], 1e-4), max(bottom[0], 1e-4)
    if function[0] == 1:
        middle = np.tanh(a * (s + 0.5)) / (2 * np.tanh(a / 2)) - 0.5
        return np.asarray((1 - b) * np.sinh(a * s) / np.sinh(a) + b * middle)
    return np.asarray(np.expm1(b * (1 - np.cosh(a * s)) / (np.cosh(a) - 1)) / -np.expm1(-b))


def _lookup(own: File, files: Sequence[File], *names: str) -> Array | None:
    """A small variable from any of the files, or a global attribute, where CROCO keeps them."""
    for file in (own, *files):
        for name in names:
            if name in file.variables and file.variables[name].numeric:
                found = file.variables[name]  # Joining files may have put time before its axis.
                axes = [(d, np.arange(found.sizes[d])) for d in found.dims[-1:]]
                return found.read(*axes, dtype=np.float64).ravel()
            if not isinstance(file.attrs.get(name, ""), str):
                return np.ravel(file.attrs[name]).astype(float)
    return None

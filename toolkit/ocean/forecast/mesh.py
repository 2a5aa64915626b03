"""Where a variable's nodes lie: its longitude and latitude, or its x, y and projection."""

import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from cf_xarray.criteria import coordinate_criteria

from toolkit.errors import BadInput
from toolkit.ocean.forecast.storage import File, Indices, Variable
from toolkit.ocean.forecast.units import metres
from toolkit.ocean.grid import Array, wrap_degrees
from toolkit.settings.forecast import ReaderConfig

if TYPE_CHECKING:
    from pyproj import Transformer

_NAMES = {
    "longitude": r"(?:nav_|geo|[tu])?lon(?:g|gitude)?(?:_?(?:rho|[tuvc]))?|glam[tuv]",
    "latitude": r"(?:nav_|geo|[tu])?lat(?:itude)?(?:_?(?:rho|[tuvc]))?|gphi[tuv]",
    "X": r"x(?:_?(?:rho|[tuvcgh]|p1))?|east_[euv]|easting|rlon",
    "Y": r"y(?:_?(?:rho|[tuvcgh]|p1))?|north_[euv]|northing|rlat",
}
_AXES = ("longitude", "latitude"), ("X", "Y")
_ROLES = {"u": r".*u", "v": r".*v", "centre": r".*(?:rho|_e|[xy]c|[_mi]t|lon|lat|tude)|tl.*"}
X_DIMS = r"x.*|n?i(?:_.*)?|n_?x|r?lon.*|east.*"
Y_DIMS = r"y.*|n?j(?:_.*)?|n_?y|r?lat.*|north.*|eta.*"


@dataclass(frozen=True)
class Mesh:
    """A pair of coordinate variables, both with one dimension or both with two."""

    x: Variable
    y: Variable
    projection: "Transformer | None" = None
    """From x and y to longitude and latitude, unless they are those already."""

    @cached_property
    def separable(self) -> bool:
        """Whether each coordinate has one dimension."""
        return len(space_dims(self.x)) == 1

    @cached_property
    def dims(self) -> tuple[str, str]:
        """The dimensions of rows and of columns."""
        if self.separable:
            return space_dims(self.y)[0], space_dims(self.x)[0]
        return plane_dims(self.x)

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns."""
        return self.y.sizes[self.dims[0]], self.x.sizes[self.dims[1]]

    def nodes(self, rows: Indices, columns: Indices) -> tuple[Array, Array]:
        """Longitude and latitude that broadcast to (rows, columns); NaN where none was written."""
        axes = (self.dims[0], rows), (self.dims[1], columns)
        x, y = (self._scaled(v, v.read(*axes, dtype=np.float64)) for v in (self.x, self.y))
        if self.projection is not None:
            x, y = self.projection.transform(x + 0 * y, y + 0 * x)
        if x.shape == y.shape:
            # NEMO writes 0 or -1 for both wherever a processor had only land.
            unset = (x == y) & ((x == 0) | (x == -1))
            hole = ~((y >= -90.001) & (y <= 90.001) & np.isfinite(x))
            if unset.sum() > 2 or unset.shape != self.shape:  # A grid may truly pass both points.
                hole |= unset
            x[hole] = y[hole] = np.nan
        return x, y

    @cached_property
    def sample(self) -> Array:
        """(5, 5, 2) positions spread over the mesh."""
        rows, columns = (np.linspace(0, n - 1, 5).astype(np.intp) for n in self.shape)
        return np.stack(np.broadcast_arrays(*self.nodes(rows, columns)), -1)

    def coincides(self, other: "Mesh") -> bool:
        """Whether two meshes have the same nodes in the same order, to a fiftieth of a cell."""
        if (self.x, self.y) == (other.x, other.y):
            return True
        if self.shape != other.shape:
            return False
        known = np.isfinite(self.sample + other.sample).all(-1)
        if not known.any():
            return False
        cell = np.ptp(self.sample[known][:, 1]) / max(self.shape)
        apart = abs(wrap_degrees(self.sample[known] - other.sample[known]))
        return bool((apart <= max(cell / 50, 2e-5)).all())

    def _scaled(self, variable: Variable, values: Array) -> Array:
        if variable.text("units").startswith("rad"):
            return np.degrees(values)
        crs = self.projection.source_crs if self.projection else None
        if crs is not None and crs.is_projected:
            own_unit = crs.axis_info[0].unit_conversion_factor
            return values * metres(variable) / own_unit if variable.text("units") else values
        return values


def space_dims(variable: Variable) -> list[str]:
    """A coordinate's dimensions, without the time that joining files tends to add."""
    dims = [dim for dim in variable.dims if not re.fullmatch(r"t|.*time.*", dim.lower())]
    return dims if len(dims) < 3 else [dim for dim in dims if variable.sizes[dim] > 1]


def plane_dims(variable: Variable) -> tuple[str, str]:
    """The dimensions of rows and columns: the last two, unless their names say otherwise."""
    rows = [dim for dim in variable.dims if re.fullmatch(Y_DIMS, dim.lower())]
    columns = [dim for dim in variable.dims if re.fullmatch(X_DIMS, dim.lower())]
    if len(rows) == len(columns) == 1:
        return rows[0], columns[0]
    first, second = (space_dims(variable) if len(space_dims(variable)) > 1 else variable.dims)[-2:]
    return first, second


def find_mesh(
    variable: Variable, role: str, files: Sequence[File], config: ReaderConfig
) -> Mesh | None:
    """A variable's mesh, from its own file if that has one, else from a grid file.

    `role` (u, v or centre) picks among meshes that share dimensions, as POM's do.
    """

    def best(file: File, kind: str, dims: int) -> Variable | None:
        fitting = [
            v for v in _coordinates(file, kind) if len(space_dims(v)) == dims and _fits(v, variable)
        ]
        fitting.sort(key=lambda v: (not variable.cites(v), not v.named(_ROLES[role])))
        return next(filter(_varies, fitting), None)

    nominal = None
    for file, (x, y), dims in itertools.product((variable.file, *files), _AXES, (2, 1)):
        mesh = _pair(best(file, x, dims), best(file, y, dims), variable)
        if mesh is not None and x == "X":
            mesh = _georeferenced(mesh, variable, config)
        if mesh is not None and not is_nominal(mesh.x):
            return mesh
        nominal = nominal or mesh
    return nominal


def is_nominal(axis: Variable) -> bool:
    """Whether an axis only stands in for two-dimensional coordinates, as MOM's may."""
    return "nominal" in axis.text("long_name")


def centre_meshes(files: Iterable[File], config: ReaderConfig) -> Iterable[Mesh]:
    """Meshes whose names say that they lie at the cells' centres."""
    for file in files:
        for axis in (*_coordinates(file, "longitude"), *_coordinates(file, "X")):
            named = len(space_dims(axis)) == 2 and axis.named(_ROLES["centre"])
            if named and (mesh := find_mesh(axis, "centre", (), config)):
                yield mesh


def _coordinates(file: File, kind: str) -> list[Variable]:
    return [
        variable
        for variable in file.variables.values()
        if variable.numeric
        and len(space_dims(variable)) in (1, 2)
        and (variable.named(_NAMES[kind]) or variable.meets(coordinate_criteria[kind]))
        and not (kind in ("longitude", "latitude") and _rotated(variable))
    ]


def _rotated(axis: Variable) -> bool:
    return axis.text("standard_name") in ("grid_longitude", "grid_latitude")


def _fits(axis: Variable, variable: Variable) -> bool:
    return all(variable.sizes.get(dim) == axis.sizes[dim] for dim in space_dims(axis))


def _varies(axis: Variable) -> bool:
    """Whether a coordinate was filled in: packing and cutting leave some all zero."""
    dims = space_dims(axis)
    if len(dims) == 1:
        return True
    sample = axis.read(
        *((dim, np.arange(0, axis.sizes[dim], axis.sizes[dim] // 8 + 1)) for dim in dims)
    )
    return len(np.unique(sample[np.isfinite(sample)])) > 1


def _pair(x: Variable | None, y: Variable | None, variable: Variable) -> Mesh | None:
    if x is None or y is None:
        return None
    if len(space_dims(x)) == 1 and space_dims(x) == space_dims(y):
        raise BadInput(
            f"{variable} lies on an unstructured mesh or a list of points: download the model's "
            "output on a regular grid, or interpolate it to one"
        )
    return Mesh(x, y)


def _georeferenced(plane: Mesh, variable: Variable, config: ReaderConfig) -> Mesh | None:
    """An x, y mesh that is in degrees or has a projection; else None."""
    variables = variable.file.variables
    mapping = variables.get(str(variable.attrs.get("grid_mapping", "")).split(":")[0]) or next(
        (v for v in variables.values() if "grid_mapping_name" in v.attrs), None
    )
    described = {**variable.file.attrs, **(mapping.attrs if mapping else {})}
    stated = config.crs or next(
        (str(described[key]) for key in described if re.fullmatch("proj4.*|epsg_code", key)), None
    )
    if not stated and mapping is None:
        in_degrees = plane.x.text("units").startswith("deg") and not _rotated(plane.x)
        # POM calls its degrees metres; no sea is modelled on a plane 90 m across.
        pom = plane.x.named("east_.") and abs(plane.y.values()).max() <= 90
        return plane if in_degrees or pom else None
    from pyproj import CRS, Transformer
    from pyproj.exceptions import ProjError

    try:
        crs = CRS(stated) if stated else CRS.from_cf(described)
        if crs.is_geographic and not crs.is_derived:
            return plane
        return Mesh(plane.x, plane.y, Transformer.from_crs(crs, "EPSG:4326", always_xy=True))
    except (ProjError, KeyError, ValueError):
        raise BadInput(
            f"cannot read the projection of {variable}: state it with --crs, such as EPSG:32633"
        ) from None

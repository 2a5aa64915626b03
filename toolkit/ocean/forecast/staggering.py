"""Which mesh is the tracer grid, and where every other variable's nodes lie on it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from toolkit.errors import BadInput
from toolkit.ocean.forecast.layout import Layout
from toolkit.ocean.forecast.mesh import Mesh, centre_meshes, find_mesh, is_nominal, plane_dims
from toolkit.ocean.forecast.storage import File, Indices, Variable
from toolkit.ocean.grid import Array, wrap_degrees
from toolkit.settings.forecast import ReaderConfig


@dataclass(frozen=True)
class Seat:
    """A variable's place: its node (j, i) lies at the tracer grid's (j, i) + offset."""

    dims: tuple[str, str]
    shape: tuple[int, int]
    offset: tuple[float, float]
    mesh: Mesh | None
    nudged: bool = False
    """Whether it is a face of a C grid that was thinned on download, and taken to be the node."""

    @property
    def staggered(self) -> tuple[bool, bool]:
        """Whether its nodes lie between the tracer grid's rows, and between its columns."""
        return self.offset[0] % 1 != 0, self.offset[1] % 1 != 0

    def axes(self, rows: Indices, columns: Indices) -> list[tuple[str, Indices]]:
        """The variable's dimensions, and its indices nearest to the tracer grid's stored ones."""
        return [
            (dim, np.floor(at - offset).clip(0, size - 1).astype(np.intp))
            for dim, at, offset, size in zip(
                self.dims, (rows, columns), self.offset, self.shape, strict=True
            )
        ]


class Seating:
    """A tracer grid on which variables are seated."""

    def __init__(
        self,
        layout: Layout,
        mesh: Mesh | None,
        source: Variable,
        files: Sequence[File],
        config: ReaderConfig,
    ) -> None:
        self.source = source
        """The variable that the grid was taken from."""
        self.layout, self.mesh, self._files, self._config = layout, mesh, files, config

    def seat(self, variable: Variable, role: str) -> Seat | None:
        """Where a variable (of role u, v, centre or static) lies; None if on another grid.

        A static variable may cover more than the grid does.
        """
        mesh = find_mesh(variable, role.replace("static", "centre"), self._files, self._config)
        dims = mesh.dims if mesh else plane_dims(variable)
        shape = variable.sizes[dims[0]], variable.sizes[dims[1]]
        if mesh is None:
            offset = self._by_convention(variable, dims, role)
        elif self.mesh is not None and mesh.coincides(self.mesh):
            offset = _pom_offset(variable, role)
        else:
            offset = _measured(mesh, self.layout)
        if offset is None:
            return None
        snapped = np.round(2 * np.array(offset)) / 2
        askew = abs(snapped - offset) > 0.1
        sides = {"u": [False, True], "v": [True, False]}.get(role)
        if askew.any() and (askew.tolist() != sides or abs(np.array(offset)).max() > 0.4):
            return None
        snapped[askew] = 0
        # How far the variable's nodes reach beyond each end of the grid.
        beyond = np.r_[-snapped, snapped + shape - self.layout.stored_shape]
        halves = snapped % 1 != 0
        if role == "static":
            fits = not halves.any() and (beyond >= 0).all()
        else:
            slack = 1.5 * (halves | askew).any()
            fits = (abs(beyond) <= slack).all() and (
                halves[0] == halves[1] or halves.tolist() == sides
            )
        offset = float(snapped[0]), float(snapped[1])
        return Seat(dims, shape, offset, mesh, bool(askew.any())) if fits else None

    def same_seat(self, variable: Variable, seat: Seat, role: str) -> bool:
        """Whether the same variable in a further file lies where the first did."""
        if tuple(variable.sizes.get(dim) for dim in seat.dims) != seat.shape:
            return False
        mesh = find_mesh(variable, role, (), self._config)
        return not mesh or not seat.mesh or is_nominal(mesh.x) or mesh.coincides(seat.mesh)

    def _by_convention(
        self, variable: Variable, dims: tuple[str, str], role: str
    ) -> tuple[float, float] | None:
        """The offset of a variable without coordinates, from its dimensions' sizes and names."""
        offset = []
        for dim, size, faced in zip(dims, self.layout.stored_shape, "vu", strict=True):
            extra = variable.sizes[dim] - size
            if abs(extra) > 1 or (extra and role != faced):
                return None
            axis = variable.file.variables.get(dim)
            shift = axis.numbers("c_grid_axis_shift") if axis else []
            if extra or role != faced:
                offset.append(-extra / 2)
            elif shift:
                offset.append(shift[0])
            elif re.fullmatch(r"(?:xi|eta|x|y)_[uv]|[xy]q", dim.lower()):
                offset.append(0.5)
            else:
                offset.append(-0.5 if re.fullmatch(r"[ij]_g|[xy]g", dim.lower()) else 0.0)
        return offset[0], offset[1]


def tracer_grids(
    u: Variable | None,
    v: Variable | None,
    temperature: Variable | None,
    files: Sequence[File],
    config: ReaderConfig,
) -> Iterator[Seating]:
    """What the tracer grid could be, the likeliest first."""

    def seating(mesh: Mesh, source: Variable) -> Seating:
        return Seating(Layout.of(mesh), mesh, source, files, config)

    if temperature is not None and (mesh := find_mesh(temperature, "centre", files, config)):
        yield seating(mesh, temperature)
    if u is None or v is None:
        return
    of_u, of_v = find_mesh(u, "u", files, config), find_mesh(v, "v", files, config)
    if of_u and of_v and of_u.coincides(of_v):
        yield seating(of_u, u)
    for mesh in centre_meshes(files, config):
        if not any(other and mesh.coincides(other) for other in (of_u, of_v)):
            yield seating(mesh, mesh.x)
    if of_u and of_v and (layout := _between(of_u, of_v)):
        yield Seating(layout, None, u, files, config)
    elif of_u and of_v:
        raise different_grids(u, v)


def _between(of_u: Mesh, of_v: Mesh) -> Layout | None:
    """The centres of a C grid, where the rows of u cross the columns of v."""
    if of_u.separable and of_v.separable:
        return Layout.of(Mesh(of_v.x, of_u.y, of_u.projection))
    faces = Layout.of(of_u)
    offset = _measured(of_v, faces)
    if offset is None or abs(offset[1] - round(offset[1])) < 0.1:
        return None
    x, y = (axis[np.argsort(faces.rows)] for axis in (faces.grid.x, faces.grid.y))
    at = np.arange(of_v.shape[1]) + round(12 * offset[1]) / 12
    left = np.clip(np.floor(at), 0, x.shape[1] - 2).astype(np.intp)
    lon = x[:, left] + (at - left) * wrap_degrees(x[:, left + 1] - x[:, left])
    lat = y[:, left] + (at - left) * (y[:, left + 1] - y[:, left])
    return Layout.of_nodes(lon, lat, of_u.x.file.name)


def _pom_offset(variable: Variable, role: str) -> tuple[float, float]:
    """POM's face masks show that u and v lie on the west and south faces, coordinates or not."""
    if {"dum", "dvm"} <= variable.file.variables.keys():
        return -0.5 * (role == "v"), -0.5 * (role == "u")
    return 0.0, 0.0


def _measured(mesh: Mesh, layout: Layout) -> tuple[float, float] | None:
    """The offset that a mesh's own positions show, if they agree on one."""
    rows, columns = _overlap(mesh, layout)
    position = np.stack(np.broadcast_arrays(*mesh.nodes(rows, columns)), -1)
    known = np.isfinite(position).all(-1)
    if not known.any():
        return None
    own = np.stack(np.meshgrid(rows, columns, indexing="ij"), -1)[known]
    offsets: Array = layout.stored_index(position[known]) - own
    offset = np.median(offsets, 0)
    if (abs(offsets - offset).max(-1) < 0.15).mean() < 0.7:
        return None
    return float(offset[0]), float(offset[1])


def _overlap(mesh: Mesh, layout: Layout) -> tuple[Indices, Indices]:
    """A few rows and columns of a mesh, spread over the part where the layout's grid would lie."""
    middle = np.array(mesh.shape) // 2
    if mesh.separable and mesh.projection is None and not layout.wraps:
        lon, lat = mesh.nodes(*map(np.arange, mesh.shape))
        centre = layout.grid.position(np.array(layout.grid.shape[::-1]) / 2 - 0.5)
        middle = np.array(
            [abs(lat - centre[1]).argmin(), abs(wrap_degrees(lon - centre[0])).argmin()]
        )
    rows, columns = (
        np.unique(np.clip(at + np.linspace(-0.45, 0.45, 7) * span, 0, n - 1).astype(np.intp))
        for at, span, n in zip(middle, layout.stored_shape, mesh.shape, strict=True)
    )
    return rows, columns


def different_grids(variable: Variable, other: Variable) -> BadInput:
    """The refusal of two variables that share no grid."""
    return BadInput(
        f"{variable} and {other} are on different grids: give files of one model and one "
        "region, cut to the same box"
    )

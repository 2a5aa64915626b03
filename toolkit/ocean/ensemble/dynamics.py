"""Two-layer quasi-geostrophic flow on a doubly periodic β-plane, batched over runs.

    q₁ = ∇²ψ₁ + F₁(ψ₂ − ψ₁),   q₂ = ∇²ψ₂ + F₂(ψ₁ − ψ₂)
    ∂q/∂t + (U − ∂ψ/∂y) ∂q/∂x + ∂ψ/∂x (∂q/∂y + ∂Q/∂y) = −damping

U and Q are each layer's background flow and potential vorticity. A third field, the surface
temperature anomaly θ, obeys the upper layer's equation with its own background gradient.

A *spectrum* is (fields, y modes, runs, x modes) real Fourier coefficients; a *state* is the
spectrum of (q₁, q₂, θ). With the runs between the two mode axes, each transform is a plain matrix
product.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

DAY = 86_400.0


@dataclass(frozen=True, kw_only=True)
class Physics:
    """The constants of the model, in SI units."""

    size: tuple[float, float]
    """Periods along x and y."""
    nodes: int
    """Nodes along each axis. A third as many waves are kept, so products are not aliased."""
    beta: float
    deformation_radius: float
    thickness: tuple[float, float]
    """Of the upper and lower layers at rest."""
    mean_flow: float = 0.0
    """Eastward background flow of the upper layer, over a lower layer at rest."""
    surface_gradient: float = 0.0
    """Northward background gradient of surface temperature, °C/m."""
    bottom_drag: float = 0.0
    """Rate at which the lower layer loses relative vorticity."""
    relaxation: float = 0.0
    """Rate at which the air removes surface temperature anomalies."""
    hyperviscosity: float = 0.0
    """Rate at which the shortest wave along x is damped; it falls off as wavenumber⁸."""

    @property
    def coupling(self) -> tuple[float, float]:
        """F₁ and F₂, which add up to 1 / deformation_radius²."""
        upper, lower = self.thickness
        total = (upper + lower) * self.deformation_radius**2
        return lower / total, upper / total


class TwoLayerModel:
    """A Fourier–Galerkin model, stepped by fourth-order Runge–Kutta."""

    def __init__(self, physics: Physics, dtype: torch.dtype = torch.float32) -> None:
        self.physics = physics
        along_x, along_y = (_fourier_basis(physics.nodes, length) for length in physics.size)
        self._x, self._dx, kx = (part.to(dtype) for part in along_x)
        self._y, self._dy, ky = (part.to(dtype) for part in along_y)
        squared = (ky[:, None, None] ** 2 + kx**2).double()
        self.wavenumber = squared.sqrt().to(dtype)
        """(y modes, 1, x modes) rad/m."""

        f1, f2 = physics.coupling
        one = torch.ones_like(squared)
        # Column j holds what layer j contributes to both layers.
        stretch = torch.stack([-squared - f1, f2 * one, f1 * one, -squared - f2])
        inverse = torch.stack([-squared - f2, -f2 * one, -f1 * one, -squared - f1])
        inverse = torch.where(squared > 0, inverse / (squared * (squared + f1 + f2)), 0.0)
        self._stretch, self._inverse = (
            m.unflatten(0, (2, 2)).to(dtype) for m in (stretch, inverse)
        )

        flow = physics.mean_flow
        gradients = [physics.beta + f1 * flow, physics.beta - f2 * flow, physics.surface_gradient]
        self._gradient = torch.tensor(gradients, dtype=dtype).view(3, 1, 1, 1)
        self._drag = physics.bottom_drag * self.wavenumber**2
        relaxation = torch.tensor([0, 0, physics.relaxation], dtype=dtype).view(3, 1, 1, 1)
        self._decay = relaxation + physics.hyperviscosity * (self.wavenumber / kx.max()) ** 8

    def spectrum(self, values: Tensor) -> Tensor:
        """The spectrum of (fields, rows, runs, columns) values on the nodes."""
        return _transform(values, self._y.T, self._x.T) / self.physics.nodes**2

    def values(self, spectrum: Tensor) -> Tensor:
        """(fields, rows, runs, columns) values on the nodes."""
        return _transform(spectrum, self._y, self._x)

    def slopes(self, spectrum: Tensor) -> tuple[Tensor, Tensor]:
        """∂/∂x and ∂/∂y on the nodes, each (fields, rows, runs, columns)."""
        return _transform(spectrum, self._y, self._dx), _transform(spectrum, self._dy, self._x)

    def state(self, streamfunction: Tensor) -> Tensor:
        """The state with this spectrum of (ψ₁, ψ₂), m²/s, and no temperature anomaly."""
        vorticity = _mix(self._stretch, streamfunction)
        return torch.cat([vorticity, torch.zeros_like(vorticity[:1])])

    def streamfunction(self, state: Tensor) -> Tensor:
        """The spectrum of (ψ₁, ψ₂), m²/s."""
        return _mix(self._inverse, state)

    def advance(self, state: Tensor, seconds: float, steps: int = 1) -> Tensor:
        """The state after `steps` steps of `seconds` each."""
        kept = torch.exp(-seconds * self._decay)
        for _ in range(steps):
            first = self._tendency(state)
            second = self._tendency(state.add(first, alpha=seconds / 2))
            third = self._tendency(state.add(second, alpha=seconds / 2))
            fourth = self._tendency(state.add(third, alpha=seconds))
            change = first.add_(second.add_(third), alpha=2).add_(fourth)
            state = state.add(change, alpha=seconds / 6).mul_(kept)
        return state

    def _tendency(self, state: Tensor) -> Tensor:
        streamfunction = self.streamfunction(state)
        north, west = self.slopes(streamfunction)
        west[0] -= self.physics.mean_flow
        change, along_y = self.slopes(state)
        along_y += self._gradient
        for field, layer in enumerate((0, 1, 0)):
            change[field].mul_(west[layer]).addcmul_(along_y[field], north[layer], value=-1)
        tendency = self.spectrum(change)
        tendency[1].addcmul_(self._drag, streamfunction[1])
        return tendency


def _fourier_basis(nodes: int, length: float) -> tuple[Tensor, Tensor, Tensor]:
    """(nodes, modes) cosines and sines of unit mean square, their slopes, and their wavenumbers."""
    mode = torch.arange(2 * ((nodes - 1) // 3) + 1, dtype=torch.float64)
    wavenumber = 2 * math.pi / length * (mode / 2).ceil()
    position = torch.arange(nodes, dtype=torch.float64)[:, None] * length / nodes
    phase = wavenumber * position - math.pi / 2 * (mode % 2)
    size = (1 + mode.clamp(max=1)).sqrt()
    return size * phase.cos(), -size * wavenumber * phase.sin(), wavenumber


def _transform(fields: Tensor, along_y: Tensor, along_x: Tensor) -> Tensor:
    halfway = (fields @ along_x.T).flatten(2)
    return torch.bmm(along_y.expand(len(fields), -1, -1), halfway).unflatten(2, (-1, len(along_x)))


def _mix(columns: Tensor, layers: Tensor) -> Tensor:
    return (columns[0] * layers[0]).addcmul_(columns[1], layers[1])

"""What an ensemble is unsure of, and by how much a measurement would lower its variance.

The error at the survey's end is reduced to the leading modes of the localised covariance. With z
their amplitudes and Σ the covariance of z, scaled so that the whole prior variance is one, a
measurement is y = h·z + unit noise. Its *view* h holds all that is needed of its time, place and
depth: what the modes leave unexplained there is part of the noise. By Kalman's equations

    gain = |Σh|² / (1 + hᵀΣh),        Σ ← Σ − Σh (Σh)ᵀ / (1 + hᵀΣh)

whatever value is then measured. A *place* is as in `charts`; a *level* indexes `depths`.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from toolkit.errors import BadInput
from toolkit.ocean.field import Field
from toolkit.ocean.grid import Array
from toolkit.sampling.eakf import gaspari_cohn
from toolkit.sampling.twin import chords, water_column
from toolkit.settings.sampling import FilterConfig

LEVELS = 8
"""Depths at which views are tabulated; between them they are interpolated."""
_TIMES = 6
_LEAST_ANCHORS, _ANCHORS_A_MODE = 640, 5
_LEAST_NOISE = 1e-4
"""As a share of a measurement's variance. With less, Σ would not stay positive in 32 bits."""
_TABLES = ("views", "prior", "variance", "noise")


@dataclass(frozen=True, kw_only=True, eq=False)
class Uncertainty:
    """Seas that share a grid, depths and times. Every table has a leading row for each sea."""

    spacing: tuple[float, float]
    """Between columns and between rows, in the unit of places."""
    depths: Tensor
    """(LEVELS,) m, ascending. A forecast with fewer levels repeats some."""
    frames: Tensor
    """(steps + 1,) the tabulated time that is nearest to each step's."""
    views: Tensor
    """(seas, times, LEVELS, rows, columns, modes); zero where dry."""
    prior: Tensor
    """(seas, modes) each mode's share of the variance."""
    variance: Tensor
    """(seas, LEVELS, rows, columns) the ensemble's at the end, °C²; NaN where dry."""
    noise: Tensor
    """The same shape: the variance, °C², that the last time's views take as their unit."""

    def to(self, device: torch.device) -> "Uncertainty":
        """The same tables on a device."""
        names = (*_TABLES, "depths", "frames")
        return replace(self, **{name: getattr(self, name).to(device) for name in names})

    def covariance(self, sea: Tensor) -> Tensor:
        """(rows, modes, modes) Σ of the (rows,) seas before any measurement."""
        return torch.diag_embed(self.prior[sea])

    def level(self, depth: Tensor) -> Tensor:
        """The fractional level of each depth."""
        below = depth.float()[..., None] - self.depths[:-1]
        gaps = self.depths.diff()
        return torch.where(gaps > 0, below / gaps, below >= 0).clamp_(0, 1).sum(-1)

    def node(self, place: Tensor) -> tuple[Tensor, Tensor]:
        """The flat index of the node nearest to each place, and whether it lies on the grid."""
        rows, columns = self.variance.shape[-2:]
        x, y = place.real / self.spacing[0], place.imag / self.spacing[1]
        column, row = x.clamp(0, columns - 1), y.clamp(0, rows - 1)
        inside = (x == column) & (y == row)
        return (row.round_() * columns + column.round_()).long(), inside

    def view_at(self, sea: Tensor | int, step: Tensor | int, level: Tensor, node: Tensor) -> Tensor:
        """(..., modes) views at whole levels and nodes. The arguments broadcast together."""
        index = self._first_node(sea, step, level) + node
        views = self.views.flatten(0, -2).index_select(0, index.flatten())
        return views.float().unflatten(0, index.shape)

    def view(self, sea: Tensor | int, step: Tensor | int, level: Tensor, place: Tensor) -> Tensor:
        """(..., modes) views, linear between levels and nodes. The arguments broadcast together."""
        rows, columns = self.variance.shape[-2:]
        axes = [
            (level, LEVELS, rows * columns),
            (place.imag / self.spacing[1], rows, columns),
            (place.real / self.spacing[0], columns, 1),
        ]
        index = torch.as_tensor(self._first_node(sea, step, 0))[..., None]
        weight = level.new_ones(1, dtype=torch.float32)
        for at, count, stride in axes:
            before = at.floor().clamp_(0, count - 2)
            share = (at - before).clamp_(0, 1).float()[..., None]
            index = index + stride * before.long()[..., None]
            index = torch.cat([index, index + stride], -1)
            weight = torch.cat([weight * (1 - share), weight * share], -1)
        weight = weight.expand_as(index).reshape(-1, 8).to(self.views.dtype)
        table = self.views.flatten(0, -2)
        views = embedding_bag(index.reshape(-1, 8), table, mode="sum", per_sample_weights=weight)
        return views.float().unflatten(0, index.shape[:-1])

    def spread(self, sea: int, covariance: Tensor) -> Array:
        """(rows, columns) standard deviation left at the end, °C, as the RMS over the levels."""
        views, removed = self.views[sea, -1].float(), self.prior[sea].diag() - covariance
        left = self.variance[sea] - self.noise[sea] * (views @ removed * views).sum(-1)
        return np.asarray(left.clamp(min=0).nanmean(0).sqrt().double().numpy())

    def _first_node(self, sea: Tensor | int, step: Tensor | int, level: Tensor | int) -> Tensor:
        _, times, levels, rows, columns, _ = self.views.shape
        return ((sea * times + self.frames[step]) * levels + level) * (rows * columns)


def gains(covariance: Tensor, views: Tensor) -> Tensor:
    """(rows, options) variance that each option would remove, if it alone were taken.

    Args:
        covariance: (rows, modes, modes) Σ.
        views: (rows, options, readings, modes); an option's readings are taken together.
    """
    pull = (views.flatten(1, 2) @ covariance).view_as(views)
    if views.shape[2] == 1:
        return (pull.square().sum(-1) / (1 + (pull * views).sum(-1)))[..., 0]
    return _whitened(pull, views).square().sum((-2, -1))


def measure(covariance: Tensor, views: Tensor) -> tuple[Tensor, Tensor]:
    """Σ after (rows, readings, modes) views, and the (rows,) variance that they remove."""
    removed = _whitened(views @ covariance, views)
    return covariance.baddbmm(removed.mT, removed, alpha=-1), removed.square().sum((1, 2))


def _whitened(pull: Tensor, views: Tensor) -> Tensor:
    """L⁻¹ H Σ, where L Lᵀ = I + H Σ Hᵀ and `pull` is H Σ."""
    if views.shape[-2] == 1:
        return pull * (1 + (pull * views).sum(-1, keepdim=True)).rsqrt()
    innovation = (pull @ views.mT).double()
    innovation.diagonal(dim1=-2, dim2=-1).add_(1)
    factor = torch.linalg.cholesky(innovation).float()
    return torch.linalg.solve_triangular(factor, pull, upper=False)


def tabulated_frames(stored: Array, seconds: Array) -> tuple[np.ndarray, np.ndarray]:
    """The few of the `stored` times that a survey's table needs, and each step's among those."""
    some = np.linspace(seconds[0], seconds[-1], _TIMES)
    kept = np.unique(np.abs(stored - some[:, None]).argmin(1))
    return kept, np.abs(stored[kept] - seconds[:, None]).argmin(1)


def uncertainty_of(
    ensemble: Field,
    spacing: tuple[float, float],
    seconds: Array,
    *,
    deepest: float,
    modes: int,
    config: FilterConfig,
    weight: Array | float = 1.0,
) -> Uncertainty:
    """Tabulate one ensemble, by Nyström's method from nodes drawn by their variance.

    Args:
        ensemble: Two members or more, on an evenly spaced geographic grid.
        spacing: Between its columns and between its rows.
        seconds: (steps + 1,) the times of the launch and the measurements.
        deepest: Views are needed down to this depth, m.
        modes: How many to keep.
        config: The filter that will take the measurements.
        weight: (rows, columns) how much each node's variance counts. Levels count alike.
    """
    temperature, depths = water_column(ensemble)
    kept, frames = tabulated_frames(ensemble.seconds, seconds)
    reach = min(int(np.searchsorted(depths, deepest)), len(depths) - 1)
    levels = np.linspace(0, reach, LEVELS).round().astype(int)
    nodes = np.stack([ensemble.grid.x, ensemble.grid.y], -1).reshape(-1, 2)

    def anomalies(values: np.ndarray) -> Tensor:
        members = torch.from_numpy(values).flatten(-2)
        scale = config.inflation / (len(members) - 1) ** 0.5
        return (members - members.mean(0)).mul_(scale).movedim(0, -1)

    final = anomalies(temperature[:, kept[-1]])
    variance = final.square().sum(-1)
    mass = variance.nan_to_num().double().numpy() * np.ravel(weight)
    level, node, share = _anchors(mass, max(_LEAST_ANCHORS, _ANCHORS_A_MODE * modes))
    anchors = final[level, node]
    anchors *= (torch.from_numpy(share).float() / variance[level, node]).sqrt()[:, None]
    across = gaspari_cohn(chords(nodes, nodes[node]), config.horizontal_half_width)
    down = gaspari_cohn(depths[:, None] - depths[level], config.vertical_half_width)
    flat, upright = torch.from_numpy(across).float(), torch.from_numpy(down).float()
    prior, basis = _leading(anchors @ anchors.T * flat[node] * upright[level], modes)

    seen = anomalies(temperature[:, kept[:, None], levels]).nan_to_num_()
    views = torch.empty(*seen.shape[:-1], modes, dtype=torch.half)
    noise = torch.empty(seen.shape[1:-1])
    for slot, index in enumerate(levels):
        tapered = upright[index, :, None] * basis
        for time in range(len(kept)):
            view = (seen[time, slot] @ anchors.T).mul_(flat) @ tapered
            whole = seen[time, slot].square().sum(-1)
            unexplained = torch.maximum(whole - view.square() @ prior, _LEAST_NOISE * whole)
            noise[slot] = config.observation_error**2 + unexplained
            views[time, slot] = (view * noise[slot, :, None].rsqrt()).clamp_(-6e4, 6e4)
    shape = ensemble.grid.shape
    return Uncertainty(
        spacing=spacing,
        depths=torch.tensor(depths[levels], dtype=torch.float32),
        frames=torch.from_numpy(frames),
        views=views.unflatten(2, shape)[None],
        prior=prior[None],
        variance=variance[levels].unflatten(1, shape)[None],
        noise=noise.unflatten(1, shape)[None],
    )


def stacked(seas: Iterable[Uncertainty], count: int) -> Uncertainty:
    """`count` single seas as one table, filled as they come."""
    tables: dict[str, Tensor] = {}
    for number, sea in enumerate(seas):
        for name in _TABLES:
            row = getattr(sea, name)[0]
            if name not in tables:
                tables[name] = row.new_empty(count, *row.shape)
            tables[name][number] = row
    return replace(sea, **tables)  # type: ignore[arg-type]


def _anchors(mass: Array, count: int) -> tuple[np.ndarray, np.ndarray, Array]:
    """Levels, nodes and shares of a systematic sample of a (levels, nodes) distribution."""
    if not mass.sum() > 0:
        raise BadInput(
            "the ensemble's members do not differ in the water to be surveyed, so no place is "
            "less sure than another: give distinct members, or a single run"
        )
    marks = (np.arange(count) + 0.5) / count * mass.sum()
    drawn, times = np.unique(np.searchsorted(mass.T.cumsum(), marks), return_counts=True)
    node, level = np.divmod(drawn, len(mass))
    return level, node, times / count


def _leading(covariance: Tensor, modes: int) -> tuple[Tensor, Tensor]:
    """The (modes,) largest eigenvalues λ, and their (anchors, modes) vectors divided by λ."""
    values, vectors = torch.linalg.eigh(covariance)
    count = min(modes, int((values > 1e-5 * values[-1]).sum()))
    prior, basis = values.new_zeros(modes), values.new_zeros(len(values), modes)
    prior[:count], basis[:, :count] = values[-count:], (vectors / values)[:, -count:]
    return prior, basis

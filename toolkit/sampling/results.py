"""What an evaluation finds."""

from dataclasses import dataclass

import numpy as np

from toolkit.ocean.grid import Array, Grid


@dataclass(frozen=True, kw_only=True, eq=False)
class Survey:
    """One episode, and the forecast that it was planned on."""

    seconds: Array
    """(steps + 1,) since the forecast's epoch. The first is the launch, which measures nothing."""
    position: Array
    """(steps + 1, platforms, 2) longitude and latitude."""
    depth: Array
    """(steps + 1, platforms) m."""
    grid: Grid
    depths: Array
    """(levels,) m."""
    worth: Array
    """(levels, rows, columns) where measuring pays; NaN where dry."""
    shows: str
    """What `worth` is, as a label."""


@dataclass(frozen=True, kw_only=True, eq=False)
class SamplingResult:
    """A policy's scores and the baselines', with the same oceans, starts and sensor noise."""

    per_ocean: dict[str, Array]
    """(episodes,) values of `return`, `collisions` (a platform), `rmse` and `rmse_prior` (°C), and
    of `return_NAME` and `rmse_NAME` for each baseline. An RMSE is NaN where there is no truth."""
    survey: Survey
    """The first episode."""

    @property
    def baselines(self) -> list[str]:
        """Their names."""
        return [key.removeprefix("return_") for key in self.per_ocean if key.startswith("return_")]

    @property
    def summary(self) -> dict[str, float | None]:
        """The mean of each score over the episodes; None for an RMSE without a truth."""
        means = {name: float(values.mean()) for name, values in self.per_ocean.items()}
        return {name: None if np.isnan(mean) else mean for name, mean in means.items()}

"""What the Transformer must beat, from the same observations. Each gives (rows, window² × 2)."""

from collections.abc import Callable

import numpy as np
import torch
from scipy.interpolate import CubicSpline
from torch import Tensor

from toolkit.learning.episodes import State
from toolkit.prediction import physics
from toolkit.prediction.sensors import Sensors

Estimator = Callable[[Tensor], Tensor]

METER_REACHES = (1.5, 4.0)
"""Steps over which interpolation may spread what the vessel's own measurement adds to the maps."""


def fit_baselines(sensors: Sensors, training: State) -> dict[str, Estimator]:
    """The baselines by name, with their free weights fitted to training samples.

    persistence    the newest map, bilinear, held
    interpolation  cubic splines through every map, blended over time and drawn towards the newest
                   measurement, with the few weights that do best
    regression     the best linear function of all maps and that measurement: optimal
                   interpolation, with covariances taken from the training samples
    """
    observation, wet = training["observation"], training["wet"].flatten(1)
    true, wet = training["ahead"].flatten(1), wet.repeat_interleave(2, 1)
    blend = _least_squares(_interpolants(sensors, observation)[wet], true[wet])
    given = sensors.sizes[0] + 2
    weights = _least_squares(observation[:, :given], true)
    return {
        "persistence": sensors.persistence,
        "interpolation": lambda observation: _interpolants(sensors, observation) @ blend,
        "regression": lambda observation: observation[:, :given] @ weights,
    }


def errors(predicted: Tensor, samples: State) -> dict[str, Tensor]:
    """(...) means over water, of (..., rows, window² × 2) predictions for the samples.

    "mse" is for each component; "divergence" is the root mean square, for each step.
    """
    true, wet = samples["ahead"], samples["wet"].float()
    predicted = predicted.unflatten(-1, true.shape[1:])
    squares = physics.mass_and_vorticity(predicted, true, wet)[0].sum(-1)
    return {
        "mse": physics.squared_error(predicted, true, wet).sum(-1) / (2 * wet.sum()),
        "divergence": (squares / physics.open_water(wet).sum().clamp(min=1)).sqrt(),
    }


def _interpolants(sensors: Sensors, observation: Tensor) -> Tensor:
    """(rows, window² × 2, parts): each map on the window, and bumps of what it misses aboard."""
    maps, measured, _ = sensors.split(observation)
    spline = CubicSpline(sensors.map_side.numpy(), np.eye(len(sensors.map_side)))
    along = torch.tensor(spline(sensors.window_side.numpy()), dtype=torch.float32).contiguous()
    fine = torch.kron(along, along) @ maps
    missed = measured[:, :1] - fine[:, :, len(sensors.window) // 2]
    squares = sensors.window.square().sum(-1, keepdim=True)
    bumps = [missed[:, :, None] * torch.exp(-squares / (2 * reach**2)) for reach in METER_REACHES]
    return torch.cat([fine, *bumps], 1).flatten(2).mT


def _least_squares(inputs: Tensor, wanted: Tensor) -> Tensor:
    inputs, wanted = inputs.double(), wanted.double()
    return (torch.linalg.pinv(inputs.T @ inputs, hermitian=True) @ (inputs.T @ wanted)).float()

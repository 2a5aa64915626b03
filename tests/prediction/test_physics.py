"""Eqs. 17 and 18, against closed forms and torch's own distributions."""

import math

import pytest
import torch
from torch.distributions import MultivariateNormal, kl_divergence
from torch.testing import assert_close

from toolkit.prediction import physics
from toolkit.prediction.network import attention
from toolkit.prediction.sensors import centred, square

SIDE = centred(5)
X, Y = square(SIDE).view(5, 5, 2).unbind(-1)
WET = torch.ones(5, 5)


def window(east, north):
    return torch.stack([east, north], -1)


def test_divergence_and_curl_of_a_linear_flow():
    divergence, curl = physics.divergence_and_curl(window(2 * X + 3 * Y, 7 * X + 5 * Y))
    assert_close(divergence, torch.full((4, 4), 2.0 + 5))
    assert_close(curl, torch.full((4, 4), 7.0 - 3))


def test_a_source_costs_mass_and_a_missed_eddy_costs_vorticity():
    source, eddy = window(X, Y), window(-Y, X)
    assert [*map(float, physics.mass_and_vorticity(source + eddy, eddy, WET))] == [16 * 4, 0]
    assert [*map(float, physics.mass_and_vorticity(0 * eddy, eddy, WET))] == [0, 16 * 4]


def test_land_counts_for_nothing():
    wet, wrong = WET.clone(), torch.zeros(5, 5, 2)
    wet[2, 2], wrong[2, 2], wrong[0, 0, 1] = 0, 100, 3
    assert physics.squared_error(wrong, 0 * wrong, wet) == 9
    assert physics.mass_and_vorticity(wrong, 0 * wrong, wet)[0] == 1.5**2


def test_continuity_compares_the_same_places():
    def shear(east, north):
        return window(X + east + 2 * (Y + north), X + east)

    moved = torch.tensor([0.5, -1.0])
    assert physics.discontinuity(shear(*moved), shear(0, 0), moved, SIDE) == pytest.approx(0)
    # Four rows and four columns are shared, and both components are off by one.
    assert physics.discontinuity(shear(*moved) + 1, shear(0, 0), moved, SIDE) == 32


def test_the_statistical_term_is_the_kl_divergence_of_fitted_gaussians():
    chance = torch.Generator().manual_seed(0)
    first = torch.randn(50, 2, generator=chance) @ torch.tensor([[1.0, 0.6], [0, 0.5]]) + 1
    second = torch.randn(30, 2, generator=chance) @ torch.tensor([[2.0, -0.7], [0, 1]])
    floor = physics.LEAST_VARIANCE * torch.eye(2)
    fits = (MultivariateNormal(v.mean(0), v.T.cov(correction=0) + floor) for v in (first, second))
    assert_close(physics.gaussian_divergence(first, second), kl_divergence(*fits))


def test_each_head_weighs_likeness_against_time_and_distance():
    query, key = torch.ones(1, 1, 1, 2), torch.tensor([[[[0.0, 0.0], [math.log(3)] * 2]]])
    value = torch.tensor([[[[0.0, 0.0], [1.0, 1.0]]]])
    gaps = torch.tensor([[[0.0, 1.0]], [[0.0, 2.0]]])[None, None]
    halving = math.log(2) * torch.eye(2)[None]  # One head minds only time, the other distance.
    mixed = attention(query, key, value, halving, gaps)
    assert_close(mixed.flatten(), torch.tensor([1.5 / 2.5, 0.75 / 1.75]))

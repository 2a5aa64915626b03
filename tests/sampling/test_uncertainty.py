import itertools
from dataclasses import replace

import numpy as np
import pytest
import torch
from made_up_seas import CELL, DEPTHS, NODES, SECONDS, fleet, hold, sea
from torchrl.envs.utils import check_env_specs

from toolkit.ocean.grid import Grid
from toolkit.sampling.covariance import ensemble_of, filter_for
from toolkit.sampling.lookout import FEATURES, PAY
from toolkit.sampling.optimiser import Fix, after, optimise
from toolkit.sampling.uncertainty import gains, measure, uncertainty_of
from toolkit.settings.sampling import FilterConfig, RewardConfig
from toolkit.settings.survey import ErrorConfig, OptimiserConfig

UNLOCALISED = FilterConfig(horizontal_half_width=1e12, vertical_half_width=1e12)
SEA = torch.tensor([0])


def patchy(members=6):
    """Members that differ in smooth patterns, which change between the two times."""
    chance, x = np.random.default_rng(1), np.linspace(0, 1, NODES)
    waves = np.array([np.cos(a * x + b * x[:, None]) for a, b in chance.uniform(-6, 6, (5, 2))])
    sizes = chance.normal(0, 0.1, (members, 1, len(DEPTHS), 5)) + chance.normal(
        0, 0.03, (members, 2, 1, 5)
    )
    return sea(10 + np.tensordot(sizes, waves, 1), members=members)


def tables(field, modes=8):
    return uncertainty_of(
        field, (CELL, CELL), SECONDS, deepest=400, modes=modes, config=UNLOCALISED
    )


def test_the_gain_is_that_of_the_exact_kalman_filter():
    field = patchy()
    sites = [(0, 0, 3, 30), (1, 2, 20, 20), (1, 3, 35, 8)]  # time, level, row, column
    state = field.temperature[:, 1].reshape(6, -1).astype(float)
    seen = np.array([field.temperature[:, *site] for site in sites], float).T
    state, seen = state - state.mean(0), seen - seen.mean(0)
    cross = state.T @ seen / 5
    exact = np.sum(cross @ np.linalg.inv(seen.T @ seen / 5 + 0.01 * np.eye(3)) * cross)

    found = tables(field)
    time, level, row, column = torch.tensor(sites).T
    level = found.level(torch.from_numpy(DEPTHS)[level])
    views = found.view(0, 20 * time, level, CELL * (column + 1j * row))[None]

    together = gains(found.covariance(SEA), views[:, None])
    covariance, in_turn = found.covariance(SEA), 0
    for view in views.split(1, 1):
        covariance, gain = measure(covariance, view)
        in_turn += gain
    expected = exact / state.var(0, ddof=1).sum()
    assert [float(together), float(in_turn)] == pytest.approx([expected] * 2, rel=0.02)


def test_a_step_pays_what_leaves_the_state_and_staying_pays_less_and_less():
    env = fleet(patchy(), [400e3 + 400e3j], kind="variance", reward=RewardConfig(modes=8))
    env.config = replace(env.config, platform=replace(env.config.platform, least_throttle=0))

    track = hold(env, 0, -1, -1)

    left = track["covariance"].diagonal(dim1=1, dim2=2).sum(-1)
    torch.testing.assert_close(track["return"], PAY * (left[0] - left), atol=1e-3, rtol=0)
    assert (track["return"].diff()[:10].diff() < 0).all() and track["return"][1] > 1


def test_the_variance_environment_keeps_to_its_specs_in_equal_blocks():
    env = fleet(patchy(), [400e3 + 400e3j] * 3, envs=2, kind="variance")

    check_env_specs(env)

    observation = env.rollout(20)["observation"]
    assert env.parts == 3 and observation.shape == (2, 20, 3 * FEATURES)
    assert observation.abs().max() < 8


class Rook:
    """Steps of 100 km to the east, north, west or south, at the surface."""

    steps, stride, deepest, profiles = range(1, 5), 100e3, 0.0, False
    start = Fix(torch.tensor([400e3 + 400e3j]), *torch.zeros(4, 1))

    def legs(self, at, step, targets, others):
        place = at.place[:, None] + 100e3 * torch.tensor([1, 1j, -1, -1j])
        return Fix(place, *torch.zeros(4, *place.shape))

    def worry(self, place, step):
        return 0.0


def test_the_optimiser_finds_the_best_of_all_tracks():
    found, helm = tables(patchy()), Rook()

    def removed(moves):
        place = 400e3 + 400e3j + 100e3 * torch.tensor([0, *moves]).cumsum(0).cfloat()
        return after(found, [helm], [Fix(place, *torch.zeros(4, 5))])[1]

    every = [removed(moves) for moves in itertools.product([1, 1j, -1, -1j], repeat=4)]

    best = after(found, [helm], optimise(found, [helm], OptimiserConfig()))[1]
    assert best == pytest.approx(max(every), rel=0.01) and best > 1.1 * np.median(every)


def test_a_built_ensemble_has_the_stated_mean_spread_and_correlation():
    run = sea(np.array([9.0, 11.0])[:, None, None, None])

    built = ensemble_of(run, ErrorConfig(members=200, correlation_length=3 * CELL)).temperature

    np.testing.assert_allclose(built.mean(0), run.temperature[0], atol=1e-4)
    np.testing.assert_allclose(built.std(0, ddof=1), np.sqrt(2 + 0.05**2), rtol=1e-4)
    noise = (built - built.mean(0)) / built.std(0)
    assert np.mean(noise[..., 3:] * noise[..., :-3]) == pytest.approx(np.exp(-0.5), abs=0.05)
    down = np.exp(-0.5 * (np.log(250 / 150) / 0.7) ** 2)
    assert np.mean(noise[:, :, 1] * noise[:, :, 2]) == pytest.approx(down, abs=0.03)


def test_any_part_of_a_forecast_gets_the_same_members():
    run, errors = sea(), ErrorConfig(members=5, correlation_length=3 * CELL)
    part = Grid.from_axes(run.grid.x[0, 7:20], run.grid.y[:9, 0], geographic=True)

    some = ensemble_of(run, errors, part, np.array([1])).temperature

    np.testing.assert_allclose(
        some, ensemble_of(run, errors).temperature[:, 1:, :, :9, 7:20], atol=1e-4
    )


def test_localisation_widens_with_the_correlation_length_and_the_members():
    def half_width(members, length):
        errors = ErrorConfig(members=members, correlation_length=length)
        return filter_for(ensemble_of(sea(), errors), errors).horizontal_half_width

    assert half_width(40, 80e3) / half_width(40, 40e3) == pytest.approx(2, rel=0.2)
    assert half_width(8, 40e3) < half_width(40, 40e3) < 5 * 40e3

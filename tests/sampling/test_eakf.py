import numpy as np
import pytest

from toolkit.sampling.eakf import adjust, gaspari_cohn, inflate, regress


def assimilate(ensemble, operator, values, variance):
    count, size = operator.shape
    state = ensemble[:, None].copy()
    increments = adjust(ensemble @ operator.T, values, variance, np.ones((count, count)))
    regress(state, increments, np.ones((count, size)), np.ones((count, 1)))
    return state[:, 0]


def kalman(mean, covariance, operator, values, variance):
    innovations = operator @ covariance @ operator.T + variance * np.eye(len(operator))
    gain = covariance @ operator.T @ np.linalg.inv(innovations)
    return mean + gain @ (values - operator @ mean), covariance - gain @ operator @ covariance


def test_it_is_the_exact_kalman_filter_over_cycles_of_a_linear_model():
    chance = np.random.default_rng(0)
    model, operator = chance.normal(0, 0.5, (6, 6)), chance.normal(size=(4, 6))
    ensemble = chance.normal(size=(12, 6))
    mean, covariance = ensemble.mean(0), np.cov(ensemble.T)

    for values in chance.normal(size=(5, 4)):
        ensemble = assimilate(ensemble @ model.T, operator, values, 0.3)
        mean, covariance = kalman(model @ mean, model @ covariance @ model.T, operator, values, 0.3)

    np.testing.assert_allclose(ensemble.mean(0), mean, atol=1e-10)
    np.testing.assert_allclose(np.cov(ensemble.T), covariance, atol=1e-10)


def test_a_large_sample_approaches_the_true_posterior():
    covariance, operator = np.array([[2.0, 1.0], [1.0, 1.0]]), np.array([[1.0, 0.0]])
    ensemble = np.random.default_rng(0).multivariate_normal([0, 0], covariance, 20_000)

    analysis = assimilate(ensemble, operator, np.array([4.0]), 2.0)

    np.testing.assert_allclose(analysis.mean(0), [2, 1], atol=0.03)
    np.testing.assert_allclose(np.cov(analysis.T), [[1, 0.5], [0.5, 0.75]], atol=0.03)


def test_two_passes_equal_updating_the_whole_state_after_each_localised_observation():
    chance = np.random.default_rng(1)
    ensemble, points, values = chance.normal(size=(8, 20)), [3, 5, 18, 4], chance.normal(size=4)
    taper = gaspari_cohn(np.subtract.outer(points, np.arange(20)), 3)
    expected = ensemble.copy()
    for point, value, weights in zip(points, values, taper, strict=True):  # Anderson (2003)
        prior = expected[:, point]
        variance = prior.var(ddof=1)
        after = 1 / (1 / variance + 1 / 0.5)
        mean = after * (prior.mean() / variance + value / 0.5)
        change = mean + np.sqrt(after / variance) * (prior - prior.mean()) - prior
        expected += np.outer(change, weights * np.cov(expected.T)[point] / variance)

    increments = adjust(ensemble[:, points], values, 0.5, taper[:, points])
    regress(ensemble[:, None], increments, taper, np.ones((4, 1)))

    np.testing.assert_allclose(ensemble, expected, atol=1e-12)


def test_members_that_agree_on_the_observed_value_are_left_alone():
    ensemble = np.array([[0.1, 1.0], [0.1, 2.0], [0.1, 4.0]])

    analysis = assimilate(ensemble, np.array([[1.0, 0.0]]), np.array([9.0]), 1.0)

    np.testing.assert_array_equal(analysis, ensemble)


@pytest.mark.parametrize(
    ("distance", "expected"),
    [(0, 1), (5, 263 / 384), (-10, 5 / 24), (15, 19 / 1152), (20, 0), (1e9, 0)],
)
def test_gaspari_cohn_has_the_values_of_its_polynomials(distance, expected):
    assert gaspari_cohn(distance, 10) == pytest.approx(expected, abs=1e-12)


def test_inflation_widens_the_ensemble_about_its_mean():
    np.testing.assert_allclose(inflate(np.array([[1.0], [3.0]]), 1.5), [[0.5], [3.5]])

import numpy as np
import pytest
from made_up_seas import DEPTHS, NODES, SECONDS, sea

from toolkit.sampling.twin import Sites, TwinExperiment, analyse, temperature_at
from toolkit.settings.sampling import FilterConfig

END = SECONDS[-1]
GLOBAL = FilterConfig(observation_error=1, horizontal_half_width=1e12, vertical_half_width=1e12)
OFFSETS = np.array([-1.0, 0.0, 1.0]).reshape(3, 1, 1, 1, 1)  # variance 1


def site(field, column, row, depth=0.0, seconds=0.0):
    return Sites(field.grid.position([[column, row]]), np.array([depth]), np.array([seconds]))


def test_a_linear_field_is_read_exactly_between_nodes_levels_and_times():
    time, depth, row, column = np.meshgrid([0, 1], DEPTHS, *[range(NODES)] * 2, indexing="ij")
    field = sea(2 * time - 0.01 * depth + 0.3 * row + 0.1 * column)

    found = temperature_at(field, site(field, 3.25, 7.5, depth=350, seconds=END / 4))

    assert found[0, 0] == pytest.approx(0.5 - 3.5 + 2.25 + 0.325, abs=1e-5)


def test_dry_nodes_take_no_part_in_a_reading():
    field = sea(12.0, floor=np.where(np.arange(NODES) < 5, -1, 400) * np.ones((NODES, 1)))

    assert temperature_at(field, site(field, 4.6, 3))[0, 0] == pytest.approx(12)
    assert np.isnan(temperature_at(field, site(field, 2, 3))[0, 0])


@pytest.mark.parametrize(("seconds", "expected"), [(0, -1.0), (END, 1.0)])
def test_an_observation_counts_at_its_own_time(seconds, expected):
    # Each member's anomaly changes sign, so a warm start means a cold end. The gain is 1/2.
    field = sea(OFFSETS * np.array([1, -1]).reshape(2, 1, 1, 1), members=3)

    analysis = analyse(field, site(field, 5, 5, seconds=seconds), np.array([2.0]), GLOBAL, 1)

    np.testing.assert_allclose(analysis.mean(0), expected, atol=1e-5)


def test_an_increment_is_tapered_across_and_down():
    field = sea(OFFSETS, members=3)
    config = FilterConfig(observation_error=1, horizontal_half_width=1e5, vertical_half_width=100)

    mean = analyse(field, site(field, 10, 25), np.array([2.0]), config, 0).mean(0)

    found = [mean[0, 25, 10], mean[0, 30, 10], mean[1, 25, 10], mean[1, 20, 10]]
    np.testing.assert_allclose(found, [1, 5 / 24, 5 / 24, (5 / 24) ** 2], atol=1e-3)
    assert not mean[2:].any() and not mean[:, :, 21:].any()


def test_inflation_raises_the_gain():
    field = sea(OFFSETS, members=3)
    config = FilterConfig(observation_error=1, inflation=2)

    analysis = analyse(field, site(field, 5, 5), np.array([1.0]), config, 0)

    assert analysis[:, 0, 5, 5].mean() == pytest.approx(4 / 5, abs=1e-5)


def test_the_error_is_that_of_the_ensemble_mean_over_wet_nodes():
    floor = np.full((NODES, NODES), 400)
    floor[:4] = -1
    ensemble, truth = sea(OFFSETS, members=3, floor=floor), sea(3.0, floor=floor)
    experiment = TwinExperiment(ensemble, truth, GLOBAL, END)

    assert experiment.prior_rmse == pytest.approx(3)
    assert experiment.rmse(site(truth, 9, 9), np.zeros(1)) == pytest.approx(1.5)
    assert experiment.rmse(site(truth, 9, 9), np.ones(1)) == pytest.approx(1.0)
    assert experiment.rmse(site(truth, 9, 1), np.zeros(1)) == pytest.approx(3)

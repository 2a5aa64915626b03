from statistics import NormalDist

import numpy as np

from toolkit.sampling.gradients import rank_gauss, ranked_fields, slope


def test_rank_gauss_gives_normal_quantiles_with_ties_shared_and_gaps_skipped():
    values = np.float32([1e9, -3, np.nan, 5, 5])

    expected = [NormalDist().inv_cdf(share) for share in (7 / 8, 1 / 8, 0.5, 0.5, 0.5)]
    np.testing.assert_allclose(rank_gauss(values), expected, atol=1e-6)


def test_slopes_are_one_sided_beside_land():
    values = np.float32([0, 1, 4, np.nan, 7, np.nan])

    np.testing.assert_array_equal(slope(values, 0, 0.5), [2, 4, 6, np.nan, 0, np.nan])


def test_a_front_ranks_highest_in_space_and_a_warming_patch_in_time():
    temperature = np.tile(np.float32([0, 0, 1, 5, 9, 10, 10]), (3, 1, 5, 1))
    temperature[:, 0, 2, 0] += np.float32([0, 0.1, 0.2])

    warmth, in_space, in_time = ranked_fields(temperature, (1.0, 1.0))[1, 0]

    assert (warmth[:, -1] > warmth[:, 3]).all()
    assert (in_space.argmax(1) == 3).all()
    assert np.argwhere(in_time > 0).tolist() == [[2, 0]]

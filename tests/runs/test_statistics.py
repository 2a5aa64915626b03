import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from toolkit.runs.statistics import holm, mean_interval, wilcoxon

# The extra hours of sleep that Student (1908) compared.
SLEEP = np.array([1.2, 2.4, 1.3, 1.3, 0.0, 1.0, 1.8, 0.8, 4.6, 1.4])


@pytest.mark.parametrize("scores", [SLEEP, SLEEP[None], np.tile(SLEEP, (5, 1))])
def test_one_source_of_chance_gives_students_interval(scores):
    # Repeating the same episodes for five seeds must not narrow it.
    assert mean_interval(scores) == pytest.approx((1.58, 0.7001, 2.4599), abs=1e-4)


def test_one_value_has_no_interval_and_equal_values_have_no_width():
    assert np.isnan(mean_interval([3.0]).low)
    assert mean_interval([2.0, 2.0, 2.0]) == (2, 2, 2)


@pytest.mark.parametrize(("by_seed", "by_episode"), [(1, 0), (0, 3), (1, 3), (0, 0)])
def test_intervals_cover_the_truth_whichever_source_of_chance_rules(by_seed, by_episode):
    chance, covered = np.random.default_rng(0), 0
    for _ in range(600):
        scores = chance.normal(0, by_seed, (5, 1)) + chance.normal(0, by_episode, (1, 40))
        interval = mean_interval(scores + chance.normal(size=(5, 40)))
        covered += interval.low < 0 < interval.high
    assert 0.925 <= covered / 600 <= 0.995


@given(st.lists(st.integers(-4, 4), min_size=2, max_size=7).filter(any))
def test_wilcoxon_agrees_with_trying_every_pattern_of_signs(differences):
    expected = stats.wilcoxon(differences, method=stats.PermutationMethod()).pvalue
    assert wilcoxon(differences) == pytest.approx(expected)


def test_wilcoxon_at_its_extremes():
    assert wilcoxon(np.arange(1, 13)) == pytest.approx(2 / 2**12)
    assert wilcoxon([0, 0, 0]) == 1
    assert wilcoxon(np.arange(-150, 151)) == pytest.approx(1)


def test_holm_scales_by_the_tests_left_and_never_falls():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])

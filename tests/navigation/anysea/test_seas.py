"""The generator of seas, which the published scores rest on."""

import numpy as np
import pytest

from toolkit.navigation.anysea.seas import TUNING_SEEDS, generate

SEAS = [generate(TUNING_SEEDS + number) for number in range(20)]


def test_the_generator_is_frozen():
    """If this fails, the figures in docs/onboard.md are of other seas and must be measured anew."""
    assert sum(sea.land.sum() for sea in SEAS) == 5529
    assert sum(sea.ends.sum() for sea in SEAS) == pytest.approx(1240.232079)
    assert sum(abs(sea.current).mean() for sea in SEAS) == pytest.approx(4.194994)
    assert sum(sea.mistake.real.mean() for sea in SEAS) == pytest.approx(-0.05219272)


def test_currents_run_from_slight_to_faster_than_the_vessel():
    peaks = [abs(sea.current).max() for sea in SEAS]

    assert min(peaks) < 0.3 and max(peaks) > 1.5


def test_a_forecast_has_the_error_that_was_asked_for():
    truth, forecast = (SEAS[0].voyage(error).sea.current for error in (0, 0.25))

    assert np.linalg.norm(forecast - truth) / np.linalg.norm(truth) == pytest.approx(0.25, 1e-3)

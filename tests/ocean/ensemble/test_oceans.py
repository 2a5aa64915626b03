from dataclasses import replace

import numpy as np
import pytest

from toolkit.ocean.ensemble import oceans
from toolkit.ocean.ensemble.oceans import OceanSeed, forecasts, twin_ocean
from toolkit.settings.ocean import OceanConfig

SMALL = OceanConfig(members=3, spin_up_days=2, lead_days=2)
SEED = OceanSeed("example", 1)

pytestmark = pytest.mark.usefixtures("cache")


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr("toolkit.ocean.ensemble.cache.user_cache_path", lambda _: tmp_path)
    return tmp_path


@pytest.fixture(scope="module")
def sea():
    return next(forecasts(OceanConfig(), [SEED]))


def test_the_sea_is_stratified_and_has_a_thermocline(sea):
    cooling = -np.diff(sea.temperature[0], axis=1) / np.diff(sea.depths)[:, None, None]

    assert sea.temperature.shape == (1, 21, 15, 31, 31)
    assert np.nanmin(cooling) > 0
    assert 75 <= sea.depths[np.nanmean(cooling, (0, 2, 3)).argmax()] <= 250


def test_there_is_an_island_and_a_seamount(sea):
    from scipy.ndimage import label

    dry = np.isnan(sea.temperature[0, 0])

    assert (dry[0] == sea.land).all()
    assert [label(dry[level])[1] for level in (0, -1)] == [1, 2]
    assert not sea.current[0][:, dry].any()


def test_the_shear_is_in_thermal_wind_balance(sea):
    # North of the equator, warm water lies to the right of the shear.
    warmth = np.gradient(sea.temperature[0, 0, 10], axis=1)
    shear = sea.current[0, 0, 0, ..., 1] - sea.current[0, 0, -1, ..., 1]
    wet = np.isfinite(warmth) & (sea.bathymetry > 1000)

    assert np.corrcoef(warmth[wet], shear[wet])[0, 1] > 0.9


def test_the_spread_is_grown_by_the_flow_and_matches_the_error():
    def spread_and_error(config):
        twins = [twin_ocean(config, OceanSeed("example", number)) for number in range(6)]
        members, truth = (
            np.stack([f.temperature[:, 0] for f in side]) for side in zip(*twins, strict=True)
        )
        spread = np.nanmean(members.var(1, ddof=1)) ** 0.5
        return spread, np.nanmean((members.mean(1) - truth[:, 0]) ** 2) ** 0.5

    grown, error = spread_and_error(OceanConfig(members=8))
    fresh, _ = spread_and_error(OceanConfig(members=8, lead_days=0))

    assert grown > 2 * fresh
    assert error == pytest.approx(grown * (1 + 1 / 8) ** 0.5, rel=0.3)


def test_the_truth_is_no_member_and_does_not_depend_on_their_number():
    few, more = twin_ocean(SMALL, SEED), twin_ocean(replace(SMALL, members=5), SEED)

    assert (
        np.nanmax(abs(more.ensemble.temperature - more.truth.temperature), (1, 2, 3, 4)).min() > 0.1
    )
    np.testing.assert_allclose(few.truth.temperature, more.truth.temperature, atol=0.01)
    np.testing.assert_allclose(few.ensemble.temperature, more.ensemble.temperature[:3], atol=0.01)


def test_the_forecast_is_the_run_without_a_perturbation():
    config = replace(SMALL, perturbation=1e-9)

    *_, forecast = forecasts(config, [OceanSeed("example", 0), SEED])

    truth = twin_ocean(config, SEED, currents=True).truth
    np.testing.assert_allclose(forecast.temperature, truth.temperature, atol=1e-3)


def test_the_same_number_names_another_ocean_in_each_split():
    seeds = [OceanSeed(split, 0) for split in ("training", "validation", "test", "example")]

    surfaces = np.array([sea.temperature[0, 0, 9] for sea in forecasts(SMALL, seeds)])

    apart = np.nanmean(abs(surfaces - surfaces[:, None]), (2, 3))
    assert apart[~np.eye(4, dtype=bool)].min() > 0.3


def test_the_roughest_sea_allowed_stays_finite():
    config = OceanConfig(members=2, eddy_speed=0.5, perturbation=1, eddy_wavelength=150_000)

    assert abs(twin_ocean(config, SEED, currents=True).ensemble.current).max() < 5


def test_a_cached_ocean_is_the_same_and_is_not_run_again(monkeypatch):
    built = twin_ocean(SMALL, SEED)
    monkeypatch.delattr(oceans, "_perturbed_runs")

    np.testing.assert_array_equal(
        twin_ocean(SMALL, SEED).truth.temperature, built.truth.temperature
    )


@pytest.mark.parametrize(
    "harm", [lambda b: b"", lambda b: b[:999], lambda b: b[:999] + bytes(99) + b[1098:]]
)
def test_a_damaged_cache_is_rebuilt(cache, harm):
    built = twin_ocean(SMALL, SEED)
    (stored,) = cache.rglob("*.npz")
    stored.write_bytes(harm(stored.read_bytes()))

    np.testing.assert_array_equal(
        twin_ocean(SMALL, SEED).truth.temperature, built.truth.temperature
    )


def test_a_cache_that_cannot_be_written_is_done_without(cache):
    (cache / "oceans-1").write_text("in the way")

    assert len(twin_ocean(SMALL, SEED).ensemble.temperature) == 3

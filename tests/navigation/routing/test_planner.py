import numpy as np
import pytest

from toolkit.errors import BadInput, NoRoute
from toolkit.navigation.routing.planner import fastest_track
from toolkit.ocean.field import Field
from toolkit.ocean.flows import Flow, map_field, reference_land
from toolkit.ocean.grid import Grid


def flat_sea(flow, land=None, seconds=(0.0,)):
    """A sea of 10 m cells, 200 m across, with the current flow(x, y, t)."""
    land = np.zeros((20, 20), bool) if land is None else land

    def formula(x, y, t, _):
        return tuple(part + 0 * (x + y) for part in flow(x, y, t))

    return map_field(land, 10, formula, np.array(seconds))


def still(x, y, t):
    return 0, 0


def test_zermelos_shear_flow_takes_the_time_known_in_closed_form():
    x, y = np.linspace(-1, 6, 36), np.linspace(-3, 3, 31)
    current = np.zeros((1, 1, 1, 31, 36, 2), np.float32)
    current[..., 0] = -y[:, None]
    field = Field(
        grid=Grid.from_axes(x, y, geographic=False),
        land=np.zeros((31, 36), bool),
        seconds=np.zeros(1),
        current=current,
    )

    track = fastest_track(field, (3.66, -1.86), (0, 0), speed=1, depart=0)

    assert track.duration == pytest.approx(5.4579, rel=1e-3)
    np.testing.assert_allclose(track.positions[[0, -1]], [(3.66, -1.86), (0, 0)])


def test_the_reference_scenario_takes_the_time_found_by_exhaustive_search():
    flow = Flow(name="double_gyre", width=200, height=200, peak=5, period=100)
    field = map_field(reference_land(), 5, flow, np.arange(201.0))

    track = fastest_track(field, (177.5, 12.5), (27.5, 177.5), speed=5, depart=0)

    assert track.duration == pytest.approx(48.8, rel=3e-3)


def test_a_cross_current_costs_speed_by_pythagoras():
    track = fastest_track(flat_sea(lambda x, y, t: (3, 0)), (100, 20), (100, 180), 5, depart=7)

    assert track.seconds[[0, -1]] == pytest.approx([7, 7 + 160 / 4])


def test_a_growing_current_is_met_at_the_time_of_passing():
    # x = t + 0.01 t², so 150 m take (sqrt(7) - 1) / 0.02 seconds.
    field = flat_sea(lambda x, y, t: (0.02 * t, 0), seconds=(0, 200))

    track = fastest_track(field, (20, 100), (170, 100), 1, depart=0)

    assert track.duration == pytest.approx((7**0.5 - 1) / 0.02, rel=1e-4)


def test_a_wall_is_rounded_by_its_corners():
    land = np.zeros((20, 20), bool)
    land[:15, 10] = True

    track = fastest_track(flat_sea(still, land), (60, 120), (150, 120), 1, 0)

    assert 110 < track.duration < 110 * 1.001  # Two 3-4-5 triangles and the wall's end.


def test_no_track_slips_between_cells_that_meet_at_a_corner():
    with pytest.raises(NoRoute, match="enclosed"):
        fastest_track(flat_sea(still, np.eye(20, dtype=bool)), (150, 50), (50, 150), 1, 0)


def test_a_current_too_strong_names_a_departure_that_works():
    field = flat_sea(lambda x, y, t: (0, -3.0 * (t < 150)), seconds=np.arange(0, 601.0, 100))

    with pytest.raises(NoRoute, match=r"too strong.*departure at (180|200) s works"):
        fastest_track(field, (100, 15), (100, 150), 1, 0)


def test_a_field_that_ends_before_arrival_is_named_as_the_cause():
    with pytest.raises(NoRoute, match="ends at 100 s, before arrival"):
        fastest_track(flat_sea(still, seconds=(0, 100)), (20, 100), (170, 100), 1, 0)


def test_an_arrival_just_before_the_field_ends_is_found():
    field = flat_sea(still, seconds=(0, 1.0002 * np.hypot(150, 17)))

    assert fastest_track(field, (20, 100), (170, 117), 1, 0).duration < field.last_second


def test_a_start_on_land_is_bad_input():
    with pytest.raises(BadInput, match="start is on land"):
        fastest_track(flat_sea(still, np.eye(20, dtype=bool)), (55, 55), (50, 150), 1, 0)

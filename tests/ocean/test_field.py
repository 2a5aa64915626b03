import math
from datetime import UTC, datetime

import numpy as np
import pytest

from toolkit.ocean.field import Field
from toolkit.ocean.grid import Grid

GRID = Grid.from_axes([0, 10, 20], [0, 10], geographic=False)
LAND = np.array([[False, False, True], [False, False, False]])


def test_current_is_the_members_mean_linear_in_time_and_held_after_the_end():
    current = np.zeros((2, 2, 1, 2, 3, 2), np.float32)
    current[0, 1, ..., 0] = 4
    field = Field(grid=GRID, land=LAND, seconds=np.array([100.0, 200]), current=current)

    assert field.current_at((5, 5), 125) == pytest.approx((0.5, 0))
    assert field.current_at((5, 5), 900) == pytest.approx((2, 0))
    assert field.last_second == 200


def test_land_is_the_nearest_nodes_and_all_beyond_the_edge():
    field = Field(grid=GRID, land=LAND, seconds=np.zeros(1))

    assert field.is_land([(14, 4), (16, 4), (16, 6), (-1, 5)]).tolist() == [
        False,
        True,
        False,
        True,
    ]
    assert field.last_second == math.inf


def test_times_count_from_the_epoch():
    field = Field(grid=GRID, land=LAND, seconds=np.zeros(1), epoch=datetime(2024, 1, 1, tzinfo=UTC))

    assert field.time_at(7200) == datetime(2024, 1, 1, 2, tzinfo=UTC)
    assert field.seconds_at(datetime(2024, 1, 2, tzinfo=UTC)) == 86_400

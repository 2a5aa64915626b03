import math

import numpy as np
import pytest
import shapely
import torch
from made_up_seas import CELL, NODES, STRIDE, fleet, hold, sea
from torchrl.envs.utils import check_env_specs

from toolkit.sampling.baselines import BASELINES, fly_baseline
from toolkit.settings.sampling import PlatformConfig, RewardConfig

WEST, MIDDLE = 100e3 + 400e3j, 400e3 + 400e3j
UNPAID = RewardConfig(crowding=0)


def wall(depth):
    floor = np.full((NODES, NODES), 400)
    floor[:, 10] = depth
    return floor


def front_at(row):
    return np.tanh((np.arange(NODES)[:, None] - row) / 3)


@pytest.mark.parametrize(("platforms", "settings"), [(1, {}), (8, {"window": 3, "overview": 4})])
def test_it_keeps_to_its_specs_and_ends_after_twenty_steps(platforms, settings):
    env = fleet(sea(front_at(9), current=(0.1, 0)), [MIDDLE] * platforms, envs=3, **settings)

    check_env_specs(env)
    rollout = env.rollout(50)

    assert rollout["action"].shape == (3, 20, 3 * platforms)
    assert rollout["next", "terminated"][:, -1].all() and not rollout["next", "truncated"].any()
    assert rollout["observation"].dtype == torch.float32
    assert rollout["observation"].abs().max() < 4


def test_a_step_is_the_speed_through_the_water_plus_the_current():
    env = fleet(sea(current=(0.25, -0.5)), [MIDDLE])

    place = hold(env, 1, -1, 0)["place"][1, 0]  # a quarter turn to port at 0.75 m/s

    torch.testing.assert_close(place, 400e3 + 21_600 * torch.tensor([0.25, 0.25]))


def test_diving_is_limited_by_pitch_and_costs_headway():
    env = fleet(sea(), [WEST], platform=PlatformConfig(top_speed=0.01, max_pitch=30))

    track = hold(env, 0, 1, 1)

    assert track["depth"][:5, 0].tolist() == pytest.approx([0, 108, 216, 324, 400])
    assert track["place"][1, 0, 0] - 100e3 == pytest.approx(216 * math.sqrt(3) / 2, abs=0.02)


def test_a_pitch_action_dives_until_the_rated_depth():
    env = fleet(sea(), [WEST], platform=PlatformConfig(vertical_action="pitch", rated_depth=300))

    depth = hold(env, 0, 0.4, 1)["depth"][:5, 0]

    assert depth.tolist() == pytest.approx([0, 120, 240, 300, 300], abs=0.01)


def test_land_stops_a_platform_and_is_penalised():
    track = hold(fleet(sea(floor=wall(-1)), [WEST]), 0, -1, 1)

    assert 9 * CELL < track["place"][-1, 0, 0] < 9.5 * CELL
    assert track["blocked"][:, 0].tolist() == [False] * 4 + [True] * 17
    assert track["return"].diff()[-1] == pytest.approx(-1)


def test_a_ridge_is_passed_above_but_not_through():
    env = fleet(sea(floor=wall(100)), [WEST])

    shallow, deep = hold(env, 0, -1 / 3, 1), hold(env, 0, 1, 1)

    assert not shallow["blocked"].any()
    assert deep["blocked"].sum() == 1 and deep["place"][-1, 0, 0] > 20 * CELL


def test_no_leg_touches_land_or_the_bed_or_leaves_the_region():
    floor = np.random.default_rng(0).choice([-1, 100, 400], (NODES, NODES), p=[0.1, 0.2, 0.7])
    floor[3, 3] = 400
    env = fleet(sea(current=(-0.3, 0.2), floor=floor), [3 * CELL * (1 + 1j)] * 2)
    generator = torch.Generator().manual_seed(0)

    tracks = env.play(lambda _: 2 * torch.rand(100, 6, generator=generator) - 1, torch.arange(100))

    cells = tracks["place"].double().numpy() / CELL
    row, column = np.nonzero(floor < 0)
    land = shapely.union_all(shapely.box(column - 0.5, row - 0.5, column + 0.5, row + 0.5))
    assert tracks["blocked"].sum() > 100
    assert not shapely.intersects(land, shapely.linestrings(np.moveaxis(cells, 0, 2))).any()
    assert cells.min() >= 0
    column, row = np.moveaxis(np.rint(cells).astype(int), -1, 0)
    assert (tracks["depth"].numpy() <= floor[row, column]).all()


def test_a_spent_platform_stops_and_pays_for_what_it_asks():
    track = hold(fleet(sea(), [WEST], platform=PlatformConfig(endurance=2.5 * STRIDE)), 0, -1, 1)

    assert track["place"][-1, 0, 0] == pytest.approx(100e3 + 2.5 * STRIDE)
    assert track["return"].diff()[-1] == pytest.approx(-1)


def test_fresh_water_pays_its_worth_in_each_of_four_layers():
    # A uniform sea ranks zero everywhere, so its worth is softplus(0) / 2.
    env = fleet(sea(), [WEST], reward=RewardConfig(footprint=2, footprint_depth=1e3))

    assert hold(env, 0, 0, 1)["return"][-1] / 20 == pytest.approx(4 * math.log(2) / 2, rel=0.02)


def test_following_a_front_pays_more_than_sailing_beside_it():
    pay = [hold(fleet(sea(front_at(row)), [WEST]), 0, 0, 1)["return"][-1] for row in (20, 35)]

    assert pay[0] > 1.5 * pay[1]


def test_a_place_pays_once():
    rewards = hold(fleet(sea(front_at(20)), [MIDDLE]), 1, 0, 1)["return"].diff()  # round a square

    assert rewards[:3].min() > 0.1
    assert rewards[4:].abs().max() < 1e-4


def test_a_second_platform_on_the_same_track_adds_nothing():
    alone = hold(fleet(sea(), [WEST]), 0, 0, 1)
    pair = fleet(sea(), [WEST] * 2, reward=UNPAID, platform=PlatformConfig(max_turn=180))

    def abreast(state):
        return torch.tensor([[0, 0, 1, float(state["steps"] == 0), 0, 1]])

    together = pair.play(abreast, torch.tensor([0]))["return"][-1, 0]

    assert together * math.sqrt(2) == pytest.approx(float(alone["return"][-1]), rel=1e-4)


def test_crowding_costs_once_the_fleet_has_had_time_to_disperse():
    def rewards(reward):
        idle = PlatformConfig(least_throttle=0)
        env = fleet(sea(), [MIDDLE, MIDDLE + STRIDE / 2], reward=reward, platform=idle)
        return hold(env, *[0, -1, -1] * 2)["return"].diff()

    cost = rewards(UNPAID) - rewards(RewardConfig())

    assert cost.tolist() == pytest.approx([0] * 4 + [2 * 0.75 / math.sqrt(2)] * 16, abs=1e-5)


def test_a_platform_sees_the_same_when_the_whole_sea_is_turned():
    temperature = np.random.default_rng(0).normal(size=(2, 4, NODES, NODES))
    settings = {"window": 3, "reward": RewardConfig(footprint=1)}
    east = fleet(sea(temperature, current=(0.2, 0), floor=wall(-1)), [140e3 + 300e3j], **settings)
    turned = sea(np.rot90(temperature, -1, (2, 3)), current=(0, 0.2), floor=np.rot90(wall(-1), -1))
    north = fleet(turned, [500e3 + 140e3j], heading=math.pi / 2, **settings)

    seen = [hold(env, 0.1, 0.5, 1)["observation"][:3] for env in (east, north)]

    torch.testing.assert_close(*seen, atol=2e-3, rtol=0)


def baseline(name, launches, rows=40, floor=None):
    env = fleet(sea(floor=floor), launches)
    chances = [np.random.default_rng(row) for row in range(rows)]
    flown = fly_baseline(name, env, torch.arange(rows), chances)
    return flown, torch.view_as_complex(flown["place"])


@pytest.mark.parametrize("name", BASELINES)
def test_baselines_go_at_top_speed_and_hit_nothing(name):
    flown, place = baseline(name, [WEST] * 3, floor=wall(-1))

    assert place.shape == (21, 40, 3) and (place[0] == WEST).all()
    assert not flown["blocked"].any()
    np.testing.assert_allclose(place.diff(dim=0).abs(), STRIDE, rtol=1e-3)


def test_the_random_baseline_is_a_random_walk_over_all_depths():
    flown, place = baseline("random", [MIDDLE], rows=400)

    assert (place[-1] - MIDDLE).abs().square().mean() == pytest.approx(20 * STRIDE**2, rel=0.15)
    assert np.histogram(flown["depth"][1:], [0, 100, 200, 400])[0] / 8000 == pytest.approx(
        [1 / 3] * 3, abs=0.03
    )


def test_lawnmowers_keep_to_their_own_lanes():
    _, place = baseline("lawnmower", [MIDDLE] * 5, rows=1)

    # Five lanes, 160 km apart, fill 800 km.
    off_lane = (place[14:, 0].imag[..., None] - torch.arange(80e3, 800e3, 160e3)).abs()
    assert off_lane.median(0).values.diagonal().max() < 1000

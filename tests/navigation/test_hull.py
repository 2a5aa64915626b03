import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

from toolkit.errors import BadInput
from toolkit.navigation.hull import OTTER
from toolkit.navigation.vessels import HullVessel

EAST, NORTH, STILL = torch.tensor([[1.0, 0.0]]), torch.tensor([[0.0, 1.0]]), torch.zeros(1, 2)


def test_the_steps_solve_the_papers_equations():
    inertia, force = np.diag(OTTER.inertia), np.array([150.0, 0, 40])

    def acceleration(_, velocity):
        (u, v, _), m = velocity, OTTER.mass
        coriolis = np.array([[0, 0, -m * v], [0, 0, m * u], [m * v, -m * u, 0]])
        damping = np.diag(OTTER.linear_damping + OTTER.quadratic_damping * np.abs(velocity))
        return np.linalg.solve(inertia, force - (coriolis + damping) @ velocity)

    velocity = torch.tensor([2.0, 0.5, -0.3], dtype=torch.float64)
    expected = solve_ivp(acceleration, (0, 1), velocity.numpy(), rtol=1e-8).y[:, -1]
    for _ in range(500):
        velocity = OTTER.accelerated(velocity, torch.tensor(force), 0.002)
    assert velocity.tolist() == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize(
    ("hull", "top"),
    [
        (OTTER, 6 * 0.5144),
        (replace(OTTER, linear_damping=(20, 99, 99), quadratic_damping=(10, 0, 0), ahead=75), 3),
    ],
)
def test_full_thrust_reaches_the_analytic_top_speed(hull, top):
    velocity = torch.zeros(3)
    for _ in range(100):
        velocity = hull.accelerated(velocity, hull.autopilot(velocity, torch.tensor(0), 99), 0.25)
    assert velocity.tolist() == pytest.approx([top, 0, 0], abs=1e-4)
    assert hull.top_speed == pytest.approx(top)


@given(st.tuples(*[st.floats(-10, 10)] * 3), st.floats(1e-3, 10))
def test_without_thrust_it_never_gains_energy(velocity, seconds):
    before = torch.tensor(velocity, dtype=torch.float64)
    after = OTTER.accelerated(before, torch.zeros(3), seconds)
    inertia = before.new_tensor(OTTER.inertia)
    assert inertia @ after.square() <= inertia @ before.square()


def test_unpowered_it_ends_up_drifting_with_the_water():
    vessel = HullVessel(OTTER, 2.0, 1.0)
    vessel.hull = replace(OTTER, ahead=0.0, astern=0.0)
    motion, current, made = vessel.at_rest(NORTH, STILL), torch.tensor([[0.3, -0.4]]), []
    for _ in range(20):
        path, motion = vessel.sail(motion, EAST, current)
        made.append(path[0, -1])
    assert (made[0] / current[0]).max() < 0.6  # It lay still when the current set in.
    assert made[-1].tolist() == pytest.approx([0.3, -0.4], abs=1e-4)


@given(st.floats(-math.pi, math.pi), st.floats(-1, 1), st.floats(-0.4, 0.4), st.floats(0, 3))
def test_the_autopilot_stays_within_the_propellers(off_course, surge, yaw, speed):
    thrust, _, moment = OTTER.autopilot(
        torch.tensor([3 * surge, 0, yaw]), torch.tensor(off_course), speed
    )
    for propeller in (thrust + moment / 0.395) / 2, (thrust - moment / 0.395) / 2:
        assert -13.6 * 9.81 / 2 - 1e-3 <= propeller <= 24.4 * 9.81 / 2 + 1e-3


def test_a_turn_takes_seconds_and_then_heading_and_speed_hold():
    vessel = HullVessel(OTTER, 2.5, 2.0)
    motion, made = vessel.at_rest(EAST, STILL), []
    for _ in range(8):
        path, motion = vessel.sail(motion, NORTH, STILL)
        made.append(path[0, -1])
    assert made[0][0] > made[0][1] > 0
    assert made[-1].tolist() == pytest.approx([0, 1], abs=1e-3)


@pytest.mark.parametrize("heading", [NORTH, -EAST])
def test_over_an_hour_long_step_the_hull_is_as_the_kinematic_vessel(heading):
    vessel, current = HullVessel(OTTER, 2.0, 3600.0), torch.tensor([[0.2, 0.1]])
    path, _ = vessel.sail(vessel.at_rest(EAST, current), heading, current)
    assert path[0, -1].tolist() == pytest.approx((heading + current)[0].tolist(), abs=5e-3)


def test_a_speed_past_the_top_is_refused():
    with pytest.raises(BadInput, match=r"3\.09 m/s at most"):
        HullVessel(OTTER, 5.0, 1.0)

import math
from dataclasses import replace

import pytest
import torch

from toolkit.ocean.ensemble.dynamics import DAY, Physics, TwoLayerModel

LENGTH, NODES, RADIUS, BETA = 800e3, 24, 50e3, 2e-11
FREE = Physics(
    size=(LENGTH, 1.25 * LENGTH),
    nodes=NODES,
    beta=BETA,
    deformation_radius=RADIUS,
    thickness=(500.0, 2000.0),
)
K, L = 2 * math.pi * 2 / LENGTH, 2 * math.pi / (1.25 * LENGTH)
X = torch.arange(NODES, dtype=torch.float64) * LENGTH / NODES
Y = 1.25 * X[:, None, None]


def start(physics, upper, lower):
    model = TwoLayerModel(physics, torch.float64)
    layers = torch.stack([layer.expand(NODES, -1, NODES) for layer in (upper, lower)])
    return model, model.state(model.spectrum(layers))


def layers(model, state):
    return model.values(model.streamfunction(state))


def turbulence(physics, runs=1):
    noise = torch.randn(2, NODES, runs, NODES, generator=torch.Generator().manual_seed(0)).double()
    return start(physics, 6e3 * noise[0], 1e3 * noise[1])


@pytest.mark.parametrize(
    ("lower", "stretching"), [(1.0, 0.0), (-0.25, RADIUS**-2)], ids=["barotropic", "baroclinic"]
)
def test_rossby_waves_travel_west_at_the_textbook_speed(lower, stretching):
    wave = 1e4 * torch.cos(K * X + L * Y)
    model, state = start(FREE, wave, lower * wave)
    speed = -BETA / (K**2 + L**2 + stretching)

    after = layers(model, model.advance(state, DAY / 2, steps=40))

    expected = 1e4 * torch.cos(K * (X - speed * 20 * DAY) + L * Y)
    torch.testing.assert_close(after[0], expected, atol=0.1, rtol=0)


@pytest.mark.parametrize("beta", [0.0, BETA])
def test_baroclinic_instability_grows_at_the_rate_of_phillips(beta):
    # Pedlosky, Geophysical Fluid Dynamics, section 7.11, for equal layers.
    shear, coupling = 0.2, 1 / (2 * RADIUS**2)
    physics = replace(FREE, thickness=(1000.0, 1000.0), beta=beta, mean_flow=shear)
    root = math.sqrt(shear**2 * K**4 * (4 * coupling**2 - K**4) - 4 * beta**2 * coupling**2)
    expected = K * root / (2 * K**2 * (K**2 + 2 * coupling))
    model, state = start(physics, 1e-6 * torch.cos(K * X + 0 * Y), 0 * (X + Y))

    early = model.advance(state, DAY, steps=120)
    late = model.advance(early, DAY, steps=20)

    assert math.log(late.norm() / early.norm()) / (20 * DAY) == pytest.approx(expected, rel=1e-3)


def test_energy_and_enstrophy_are_conserved_without_forcing():
    model, state = turbulence(FREE)
    share = torch.tensor([0.2, 0.8]).view(2, 1, 1, 1)

    def invariants(state):
        psi = layers(model, state)
        v, minus_u = model.slopes(model.streamfunction(state))
        potential = 0.2 * 0.8 * ((psi[0] - psi[1]) / RADIUS).square().sum()
        energy = (share * (v.square() + minus_u.square())).sum() + potential
        return torch.stack([energy, (share * model.values(state[:2]).square()).sum()])

    after = model.advance(state, DAY / 8, steps=240)

    assert (after - state).norm() > state.norm()
    torch.testing.assert_close(invariants(after), invariants(state), rtol=1e-5, atol=0)


def test_a_jet_carries_surface_temperature_with_it():
    model, state = start(FREE, 0.1 / L * torch.cos(L * Y), 0 * Y)  # u = 0.1 sin(L y)
    state[2] = model.spectrum(torch.cos(K * X + 0 * Y)[None])[0]

    after = model.values(model.advance(state, DAY / 4, steps=20))[2]

    expected = torch.cos(K * (X - 0.1 * torch.sin(L * Y) * 5 * DAY))
    torch.testing.assert_close(after, expected, atol=1e-5, rtol=0)


def test_bottom_drag_spins_down_an_uncoupled_lower_layer():
    physics = replace(FREE, beta=0.0, deformation_radius=1e9, bottom_drag=1 / (10 * DAY))
    wave = torch.cos(K * X + L * Y)
    model, state = start(physics, wave, wave)

    after = layers(model, model.advance(state, DAY / 2, steps=20))

    torch.testing.assert_close(after, torch.stack([wave, wave / math.e]), atol=1e-5, rtol=0)


def test_runs_in_a_batch_do_not_touch_each_other():
    model, state = turbulence(FREE, runs=3)

    together = model.advance(state, DAY / 4, steps=8)
    alone = model.advance(state[:, :, 1:2].contiguous(), DAY / 4, steps=8)

    torch.testing.assert_close(together[:, :, 1:2], alone, atol=1e-15, rtol=1e-9)

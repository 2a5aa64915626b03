"""The 3-DOF vessel of eqs. 1-6, with its autopilot. SI units; angles run anticlockwise from east.

ν = (u, v, r) is surge, sway and yaw rate *through the water*, so a hull without thrust ends up
drifting with it:

    M ν̇ + C(ν) ν + D(ν) ν = τ,    η̇ = R(ψ) ν + current
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

HEADING_BANDWIDTH, SPEED_BANDWIDTH = 2.0, 1.0
"""rad/s, of the autopilot's two loops."""


@dataclass(frozen=True, kw_only=True)
class Hull:
    """A catamaran with two propellers. Triples are for surge, sway and yaw."""

    mass: float
    """m, kg."""
    inertia: tuple[float, float, float]
    """The diagonal of M, with the added mass (eq. 2): kg, kg and kg m²."""
    linear_damping: tuple[float, float, float]
    """-X_u, -Y_v and -N_r (eq. 5)."""
    quadratic_damping: tuple[float, float, float]
    """-X_|u|u, -Y_|v|v and -N_|r|r (eq. 5)."""
    ahead: float
    """Greatest thrust of one propeller, N."""
    astern: float
    """The same in reverse."""
    arm: float
    """From the centreline to a propeller, m."""

    def drag(self, speed: float) -> float:
        """Newtons that hold a speed straight ahead."""
        return (self.linear_damping[0] + self.quadratic_damping[0] * speed) * speed

    @property
    def top_speed(self) -> float:
        """Where the drag equals the thrust of both propellers, m/s."""
        linear, quadratic, thrust = (
            self.linear_damping[0],
            self.quadratic_damping[0],
            2 * self.ahead,
        )
        return 2 * thrust / (linear + math.sqrt(linear**2 + 4 * quadratic * thrust))

    def accelerated(self, velocity: Tensor, force: Tensor, seconds: float) -> Tensor:
        """(..., 3) ν after a short time under a (..., 3) force τ.

        C (eq. 3) does no work, and is applied as the rotation that it is; the damping is implicit.
        So no length of step can add energy.
        """
        surge, sway, yaw = velocity.unbind(-1)
        ratio = math.sqrt(self.inertia[1] / self.inertia[0])
        angle = yaw * (seconds * self.mass / (ratio * self.inertia[0]))
        cos, sin = angle.cos(), angle.sin()
        turned = [cos * surge + ratio * sin * sway, cos * sway - sin * surge / ratio, yaw]
        inertia, linear, quadratic = velocity.new_tensor(
            [self.inertia, self.linear_damping, self.quadratic_damping]
        )
        momentum = inertia * torch.stack(turned, -1) + seconds * force
        return momentum / (inertia + seconds * (linear + quadratic * velocity.abs()))

    def autopilot(self, velocity: Tensor, off_course: Tensor, speed: float) -> Tensor:
        """(..., 3) τ that turns the bow by (...) radians and holds a speed, within the propellers.

        The heading has a critically damped PD loop, and comes first. The speed has the drag fed
        forward and a proportional loop, and gets the thrust that is left.
        """
        surge, _, yaw = velocity.unbind(-1)
        stiffness = self.inertia[2] * HEADING_BANDWIDTH**2
        damping = 2 * self.inertia[2] * HEADING_BANDWIDTH - self.linear_damping[2]
        most = self.arm * (self.ahead + self.astern)
        moment = (stiffness * off_course - damping * yaw).clamp(-most, most)
        spent = moment.abs() / self.arm
        wanted = self.drag(speed) + self.inertia[0] * SPEED_BANDWIDTH * (speed - surge)
        thrust = wanted.clamp(spent - 2 * self.astern, 2 * self.ahead - spent)
        return torch.stack([thrust, torch.zeros_like(thrust), moment], -1)


def rotated(vector: Tensor, angle: Tensor) -> Tensor:
    """R(ψ) of eq. 3 on the first two of (..., 2 or more) components."""
    cos, sin, x, y = angle.cos(), angle.sin(), vector[..., 0], vector[..., 1]
    return torch.stack([cos * x - sin * y, sin * x + cos * y], -1)


_MASS, _GRAVITY = 55.0, 9.81
_INERTIA = (1.1 * _MASS, 2.5 * _MASS, 2.7 * _MASS * 0.5**2)

OTTER = Hull(
    mass=_MASS,
    inertia=_INERTIA,
    # Full thrust makes six knots; sway and yaw have time constants of one second.
    linear_damping=(24.4 * _GRAVITY / (6 * 0.5144), _INERTIA[1], _INERTIA[2]),
    quadratic_damping=(0.0, 0.0, 10 * _INERTIA[2]),
    ahead=24.4 * _GRAVITY / 2,
    astern=13.6 * _GRAVITY / 2,
    arm=0.395,
)
"""Maritime Robotics' 2 m Otter without payload, from the models in T. I. Fossen's Marine Systems
Simulator and Python Vehicle Simulator. docs/methods/navigation.md tells what is left out."""

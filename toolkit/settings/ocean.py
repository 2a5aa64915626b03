"""Settings of the built-in ensemble ocean."""

from dataclasses import dataclass

from toolkit.errors import require_range

MAX_MEMBERS = 500


@dataclass(frozen=True, kw_only=True)
class OceanConfig:
    """Eddies in the North Equatorial Current, and how well a forecast knows them."""

    members: int = 40
    """Runs in the ensemble. The truth is one more."""
    eddy_speed: float = 0.25
    """Root-mean-square speed of the upper layer's eddies at the start of the spin-up, m/s."""
    eddy_wavelength: float = 400_000.0
    """Wavelength around which the eddies' energy peaks, m."""
    perturbation: float = 0.1
    """Size of the random eddies added to each member and to the truth, as a share of the sea's."""
    spin_up_days: int = 10
    """Days in which the random initial state turns into eddies and fronts."""
    lead_days: int = 30
    """Days in which the perturbations grow before the forecast's first time."""

    def __post_init__(self) -> None:
        require_range("members", self.members, 1, MAX_MEMBERS)
        require_range("eddy_speed", self.eddy_speed, 0, 0.5, above=True)
        require_range("eddy_wavelength", self.eddy_wavelength, 150_000, 800_000)
        require_range("perturbation", self.perturbation, 0, 1, above=True)
        require_range("spin_up_days", self.spin_up_days, 0, 365)
        require_range("lead_days", self.lead_days, 0, 365)

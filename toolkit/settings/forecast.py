"""What settles a forecast file that does not explain itself."""

from dataclasses import dataclass

from toolkit.errors import BadInput

VECTORS = ("earth", "grid")


@dataclass(frozen=True, kw_only=True)
class ReaderConfig:
    """Each setting overrides the file. Well-described files need none."""

    u_var: str | None = None
    """The variable or column that holds the current's eastward (or grid x) component."""
    v_var: str | None = None
    """The variable or column that holds the current's northward (or grid y) component."""
    temperature_var: str | None = None
    """The variable or column that holds the water temperature."""
    current_units: str | None = None
    """The unit of the currents, such as m/s, cm/s or knots."""
    temperature_units: str | None = None
    """The unit of the temperature: degC, K or degF."""
    time_units: str | None = None
    """The unit and origin of the time axis, such as 'days since 2024-01-31'."""
    vectors: str | None = None
    """Whether the components point east and north (earth) or along the grid's axes (grid)."""

    def __post_init__(self) -> None:
        if self.vectors not in (None, *VECTORS):
            raise BadInput(f"vectors must be earth or grid, got {self.vectors!r}")
        if (self.u_var is None) != (self.v_var is None):
            raise BadInput("name both components of the current: --u-var NAME --v-var NAME")

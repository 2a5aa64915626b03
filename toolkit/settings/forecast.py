"""What settles a forecast file that does not explain itself."""

from dataclasses import dataclass

from toolkit.errors import BadInput, require_range

VECTORS = ("earth", "grid")
ZEROS = ("land", "water")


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
    zeros: str | None = None
    """Whether nodes whose current is always exactly zero are land or water."""
    crs: str | None = None
    """The projection of a grid that has x and y but no latitude, such as EPSG:32633."""
    max_gap: float | None = None
    """The longest hole in the series to interpolate across, hours. By default none is."""

    def __post_init__(self) -> None:
        if self.vectors not in (None, *VECTORS):
            raise BadInput(f"vectors must be earth or grid, got {self.vectors!r}")
        if self.zeros not in (None, *ZEROS):
            raise BadInput(f"zeros must be land or water, got {self.zeros!r}")
        if self.max_gap is not None:
            require_range("max_gap", self.max_gap, 0)
        if (self.u_var is None) != (self.v_var is None):
            raise BadInput("name both components of the current: --u-var NAME --v-var NAME")

"""Units as producers spell them, and the values that a sea can have."""

import re
from dataclasses import dataclass, replace

import numpy as np

from toolkit.errors import BadInput
from toolkit.ocean.forecast.storage import Flags, Floats, Variable
from toolkit.settings.forecast import ReaderConfig

_METRE = r"(?:m|met(?:er|re)s?)"
_SI = {"m": _METRE, "m/s": rf"{_METRE}(?:(?:/|per)s(?:ec(?:ond)?s?)?|s(?:ec(?:ond)?s?)?-1)"}
"""The usual spellings, which spare most files the third of a second that pint takes to load."""
_TEMPERATURE_SCALES = {
    "c|celsius|celcius|centigrade": (1.0, 0.0),
    "k|kelvins?": (1.0, -273.15),
    "f|fahrenheit": (5 / 9, -160 / 9),
}
_SENTINELS = (999, 999.9, 999.99, 9999, 9999.9, 99999, 32767, 32768, 1e10, 1e15)


@dataclass(frozen=True)
class Quantity:
    """Something measured in the sea."""

    name: str
    unit: str
    low: float
    high: float
    flag: str
    examples: str

    def flagged(self, config: ReaderConfig) -> str | None:
        """The unit that the user stated for it."""
        return config.current_units if self is CURRENT else config.temperature_units

    def impossible(self, values: Floats) -> Flags:
        """Where values lie outside what any sea has."""
        return (values < self.low) | (values > self.high)


CURRENT = Quantity("current", "m/s", -12.0, 12.0, "--current-units", "m/s or cm/s")
TEMPERATURE = Quantity("temperature", "°C", -5.0, 50.0, "--temperature-units", "degC or K")


@dataclass(frozen=True)
class Conversion:
    """From a variable's own unit to ours: value * scale + offset."""

    scale: float = 1.0
    offset: float = 0.0
    assumed: str | None = None
    """The unit that was taken for a variable that states none."""

    def apply(
        self, stored: Floats, variable: Variable, quantity: Quantity | None
    ) -> tuple[Floats, float | None]:
        """Converted values, and a stored one if any was impossible and plainly meant "no data"."""
        values, discarded = stored, None
        if (self.scale, self.offset) != (1, 0):
            values = stored * np.float32(self.scale) + np.float32(self.offset)
        if quantity and (wrong := quantity.impossible(values)).any():
            suspects = stored[wrong]
            marked = np.isin(abs(suspects), np.array(_SENTINELS, np.float32))
            marked |= np.isin(suspects, np.array([-99, -99.9, -99.99], np.float32))
            marked |= abs(suspects) < 0.5  # Land stored as zero kelvin.
            valid = variable.numbers("valid_range", "valid_min", "valid_max")
            if len(valid) >= 2 and wrong.mean() < 0.01:
                marked |= (suspects < valid[0]) | (suspects > valid[1])
            values[wrong] = np.where(marked, np.nan, values[wrong])
            discarded = next(map(float, suspects[marked]), None)
        return values, discarded


def conversion(variable: Variable, quantity: Quantity, config: ReaderConfig) -> Conversion:
    """How to turn a variable's values into the quantity's unit."""
    flagged = quantity.flagged(config)
    parse = _speed if quantity is CURRENT else _temperature
    unit = flagged or variable.text("units") or variable.text("unit")
    if unit in ("", "-", "?", "unknown", "none"):
        in_title = re.search(r"[(\[]([^()\[\]]+)[)\]]$", variable.text("long_name"))
        unit = in_title[1] if in_title and parse(in_title[1]) else _likely_unit(variable, quantity)
        return replace(parse(unit) or Conversion(), assumed=unit)
    if (found := parse(unit)) is None:
        whose = "" if flagged else f" of {variable}"
        raise BadInput(
            f"the unit {unit!r}{whose} is no unit of {quantity.name}: state it with "
            f"{quantity.flag}, such as {quantity.examples}"
        )
    return found


def factor(unit: str, target: str) -> float | None:
    """How many of `target` (m or m/s) one `unit` is; None if it is no such unit."""
    unit = unit.strip().lower().replace("⁻¹", "-1")
    bare = re.sub(r"[\s._^*{}]", "", unit)
    for prefix, size in {"": 1.0, "c": 0.01, "m": 0.001, "k": 1000.0}.items():
        if re.fullmatch(prefix + _SI[target], bare):
            return size
    if not re.fullmatch(r"(\d+ )?([a-z_]+(\^|\*\*)?(-?\d)?[ ./*]{0,3}){1,4}", unit[:40]):
        return None
    from cf_xarray.units import units

    try:
        return float(units.Quantity(unit[:40]).to(target).magnitude)
    except Exception:  # pint raises whatever its parser met in the text.
        return None


def metres(variable: Variable) -> float:
    """Metres in one of a length variable's units; one, if it states none that is a length."""
    return factor(variable.text("units") or "m", "m") or 1.0


def _speed(unit: str) -> Conversion | None:
    scale = factor(unit, "m/s")
    return Conversion(scale) if scale else None


def _temperature(unit: str) -> Conversion | None:
    bare = re.sub(r"^deg(ree)?s?", "", re.sub(r"[^a-z]", "", unit.lower().replace("℃", "c")))
    for spellings, line in _TEMPERATURE_SCALES.items():
        if re.fullmatch(spellings, bare):
            return Conversion(*line)
    return None


def _likely_unit(variable: Variable, quantity: Quantity) -> str:
    if quantity is TEMPERATURE:
        spread = [(dim, np.arange(0, n, n // 20 + 1)) for dim, n in variable.sizes.items()]
        sample = variable.read(*spread[-3:])
        if ((sample > 265) & (sample < 325)).any():
            return "K"
    return quantity.unit

"""Which variables hold the current, the temperature and the rest.

A standard name decides where there is one; else the long name; else the names that models use.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from toolkit.errors import BadInput
from toolkit.ocean.forecast.mesh import space_dims
from toolkit.ocean.forecast.storage import Variable
from toolkit.settings.forecast import ReaderConfig

_NOT_THE_VALUE = (
    r"error|\berr\b|uncertain|deviation|\bstd|\brms|varian|quality|\bqc\b|flag|mask|accuracy|"
    r"dilution|tendency|increment|flux|transport|gradient|squar|spread|bottom|sea floor|"
    r"\bice\b|\bair\b|atmosph|stress|number of|\bmax|\bmin(?!us)|product of|advection"
)
_NOT_A_CURRENT = rf"{_NOT_THE_VALUE}|\bwinds?\b|\bvent\b|stokes|\bwaves?\b|radial|bolus|eddy"
_FLOW = r"veloc|current|courant|momentum|vitesse|corriente"
_SUFFIX = r"(?:[_ ]?(?:o|os|bar|b|a|ab|z|gos|g|tot|total|sur|surf|surface|vel|velocity|mean|avg))?"
_COMPONENTS = {
    "u": (r"\b(?:east(?:ward)?|zonale?|x|u|i axis)\b", "east(?:ward)?", "vozocrtx|sozocrtx|ewct"),
    "v": (
        r"\b(?:north(?:ward)?|merid\w+|y|v|j axis)\b",
        "north(?:ward)?",
        "vomecrty|somecrty|nsct",
    ),
}
_TEMPERATURES = (
    r"t|to|tos|toce|tem|temp|temperature|theta|thetao|(?:analysed_)?sst|votemper|sosstsst|"
    r"(?:sea_)?water[_ ]temp(?:erature)?|pot_temp|temp_sur|surf(?:ace)?_temp|wtemp"
)
_PARTS = {
    "the anomaly of the current": (3, r"anomal|assuming sea level|^[uv]gosa$"),
    "one part of the current": (2, r"due to|ekman|baroclinic|\btid(?:e|al)|^[uv]tide$"),
    "depth-averaged": (
        1,
        r"barotrop|(?:depth|vertically) (?:averaged|integrated|mean)|^[uv](?:bar|ab?)$",
    ),
    "geostrophic": (1, r"geostroph|^[uv]g(?:os)?$"),
}
"""Currents that are not the whole current at a depth, and how far each falls behind it."""


@dataclass(frozen=True)
class Pair:
    """The two variables of a current: its components, or else its speed and direction."""

    first: str
    second: str
    polar: bool = False


def words(variable: Variable) -> str:
    """What a variable says that it is, in lower-case words."""
    said = variable.text("standard_name") or variable.text("long_name", "description")
    return re.sub(r"[\W_]+", " ", said or variable.name.lower())


def part(variable: Variable) -> str | None:
    """Which kind of partial current a variable holds; None for the whole."""
    for kind, (_, pattern) in _PARTS.items():
        if re.search(pattern, words(variable)) or re.search(pattern, variable.name.lower()):
            return kind
    return None


def stated_vectors(variable: Variable) -> str | None:
    """Whether a first component says that it points east (earth) or along x (grid)."""
    said = words(variable)
    if re.search(r"\beast|\bzonal", said):
        return "earth"
    if re.search(r"\b(?:x|xi|i axis|momentum)\b", said):
        return "grid"
    return "earth" if variable.named(r".*east.*|water_u|ugos|utotal|evel|ewct") else None


def current_pairs(variables: Sequence[Variable], config: ReaderConfig) -> list[Pair]:
    """The best candidates for the current."""
    if config.u_var and config.v_var:
        return [Pair(_require(config.u_var, variables), _require(config.v_var, variables))]
    east, north = ([v for v in variables if _is_component(v, axis)] for axis in "uv")
    best = _best(east, _current_rank)
    if not best and not north:
        return _speed_and_direction(variables)
    pairs = []
    for u in best:
        partners = [v for v in north if _current_rank(v) == _current_rank(u)]
        partners = partners or [v for v in north if part(v) == part(u)]
        if partners:
            pairs.append(Pair(u.name, _most_alike(u, partners).name))
    if not pairs:
        present, absent = (best[0], "northward") if best else (north[0], "eastward")
        raise BadInput(
            f"{present} is one component of a current, and the {absent} one is missing: add the "
            "file that holds it, or name both with --u-var and --v-var"
        )
    return pairs


def role(variable: Variable) -> str | None:
    """Whether a variable could be u, v, or a temperature at the cells' centres."""
    components = (axis for axis in "uv" if _is_component(variable, axis))
    return next(components, "centre" if _is_temperature(variable) else None)


def temperature_names(variables: Sequence[Variable], config: ReaderConfig) -> list[str]:
    """The best candidates for the water temperature."""
    if config.temperature_var:
        return [_require(config.temperature_var, variables)]
    found = _best(filter(_is_temperature, variables), lambda v: (-_extent(v), not _standard(v)))
    return [variable.name for variable in found]


def is_mask(variable: Variable) -> bool:
    """Whether a variable tells land from water at the cells' centres."""
    names = (
        r"(?:wetdry_)?mask(?:_rho|_t|c)?|tmask(?:util)?|fsm|wet|hfacc|lsm|land|"
        r"(?:land|sea|ocean|water|land_?sea|ls)_?mask|land_binary_mask|wetmask"
    )
    standard = variable.text("standard_name") in ("land_binary_mask", "sea_binary_mask")
    return variable.named(names) or (standard and not variable.named(r".*_(?:u|v|psi)|[uvf]mask"))


def is_bathymetry(variable: Variable) -> bool:
    """Whether a variable is the depth of the sea bed."""
    names = r"h|h0|depth|deptho|bathy(?:_?met(?:ry|er))?|(?:model|water|bottom)_depth|topo"
    flat = sum(variable.sizes[dim] > 1 for dim in space_dims(variable)) == 2
    standard = "sea_floor_depth" in variable.text("standard_name")
    return flat and (standard or (variable.named(names) and "thick" not in words(variable)))


def is_elevation(variable: Variable) -> bool:
    """Whether a variable is the height of the sea's surface."""
    standard = re.match("sea_surface_(?:height|elevation)", variable.text("standard_name"))
    return bool(standard) or variable.named("zeta|elb?|elev|xe|ssh")


def is_ice(variable: Variable) -> bool:
    """Whether a variable is the share of a cell under sea ice."""
    names = r"aice|fice|siconc|siarea|soicecov|iiceconc|ileadfra|(?:sea_)?ice_(?:cov|conc|frac)\w*"
    return variable.text("standard_name") == "sea_ice_area_fraction" or variable.named(names)


def _is_component(variable: Variable, axis: str) -> bool:
    direction, compass, model_names = _COMPONENTS[axis]
    said = words(variable)
    if _standard(variable):
        if re.search(_NOT_A_CURRENT, variable.name.lower().replace("_", " ")):
            return False
        if re.search(r"error|deviation|uncertain", variable.text("long_name")):
            return False
    if re.search(f"{_NOT_A_CURRENT}|(?:from|true) north", said):
        return False
    if re.search(direction, said) and re.search(_FLOW, said):
        return True
    names = rf"(?:water_|ss|cur_|current_)?{axis}{_SUFFIX}|(?:{axis}_)?{compass}|{model_names}"
    return variable.named(rf"{names}|{axis}{axis}|{axis}oce|{axis}_?curr?|{compass[0]}vel")


def _is_temperature(variable: Variable) -> bool:
    said = words(variable)
    about = f"{said} {variable.name.lower().replace('_', ' ')}"
    if re.search(rf"{_NOT_THE_VALUE}|anomal|ground|\b2 ?m|dew", about):
        return False
    described = re.search(r"(?:water|sea surface|ocean|potential) (?:\w+ )?temperature", said)
    return bool(described) or variable.named(_TEMPERATURES)


def _speed_and_direction(variables: Sequence[Variable]) -> list[Pair]:
    def find(word: str) -> str | None:
        pattern = rf"(?=.*(?:sea water|current)).*\b{word}\b.*|{word}"
        fits = (v for v in variables if not re.search(_NOT_A_CURRENT, words(v)))
        return next((v.name for v in fits if re.fullmatch(pattern, words(v))), None)

    speed, direction = find("(?:speed|magnitude)"), find("(?:direction|dir)")
    return [Pair(speed, direction, polar=True)] if speed and direction else []


def _standard(variable: Variable) -> bool:
    return re.search("sea_water|sea_surface", variable.text("standard_name")) is not None


def _extent(variable: Variable) -> int:
    return sum(size > 1 for size in variable.sizes.values())


def _current_rank(variable: Variable) -> tuple[int, int, bool, bool]:
    """Lower is better: whole, with levels, at the cells' centres, and named by the standard."""
    kind = part(variable)
    staggered = any(
        re.fullmatch(r"(?:xi|eta)_[uv]|[xy]p1|[ij]_g", d.lower()) for d in variable.dims
    )
    return _PARTS[kind][0] if kind else 0, -_extent(variable), staggered, not _standard(variable)


def _best(found: Iterable[Variable], rank: Callable[[Variable], tuple]) -> list[Variable]:
    """One variable for each name that shares the best rank."""
    named = {variable.name: variable for variable in found}
    top = min(map(rank, named.values()), default=None)
    return [variable for variable in named.values() if rank(variable) == top]


def _most_alike(u: Variable, partners: Sequence[Variable]) -> Variable:
    def likeness(v: Variable) -> float:
        return SequenceMatcher(None, f"{u.name} {words(u)}", f"{v.name} {words(v)}").ratio()

    return max(partners, key=likeness)


def _require(name: str, variables: Sequence[Variable]) -> str:
    for names_match in (name.__eq__, lambda other: other.lower() == name.lower()):
        for variable in variables:
            if names_match(variable.name):
                return variable.name
    raise BadInput(f"there is no gridded variable {name!r}; there are {listed(variables)}")


def listed(variables: Iterable[Variable]) -> str:
    """The variables' names, for a message."""
    names = list(dict.fromkeys(variable.name for variable in variables))
    return ", ".join(names[:12]) + (", ..." if len(names) > 12 else "") or "none"

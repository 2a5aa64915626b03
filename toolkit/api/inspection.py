"""`toolkit inspect`: what a forecast holds, its values at a point, and a map."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import numpy as np

from toolkit.errors import BadInput
from toolkit.files import Files, replacing
from toolkit.ocean.field import Field
from toolkit.ocean.forecast.coverage import require_covers
from toolkit.ocean.forecast.quantities import part
from toolkit.ocean.forecast.reader import Forecast, open_forecast
from toolkit.ocean.forecast.scan import NoSuchDepth
from toolkit.ocean.forecast.series import Series
from toolkit.ocean.grid import Array, bilinear, wrap_degrees
from toolkit.settings.forecast import ReaderConfig
from toolkit.settings.notation import LatLon, format_time, parse_position, parse_time

_NO_FLAGS = ReaderConfig()
_MAP_FORMATS = (".png", ".pdf", ".svg", ".jpg")


@dataclass(frozen=True, kw_only=True)
class Summary:
    """What a forecast holds, and where and when. Ranges are those of the top level."""

    files: list[str]
    variables: dict[str, str]
    """The variable found for each of u, v, temperature, mask, bathymetry and ice."""
    grid: str
    """`regular` or `curvilinear`."""
    rows: int
    columns: int
    cell_size: float
    """m."""
    south: float
    north: float
    west: float
    east: float
    wraps: bool
    currents: str | None
    """How the currents are stored, in words."""
    start: datetime | None
    end: datetime | None
    times: int
    levels: int
    depths: list[float] | None
    """The fixed levels' depths in m; None if they follow the bed or are unknown."""
    vertical: str
    """The levels, in words."""
    members: int
    land_fraction: float
    fastest_current: float | None
    """m/s."""
    temperature_range: tuple[float, float] | None
    """°C."""
    notes: list[str]


@dataclass(frozen=True, kw_only=True)
class Probe:
    """The sea at a point, linear between nodes, times and levels. None where absent."""

    lat: float
    lon: float
    time: datetime | None
    depth: float | None
    """m; None for the top level."""
    east: float | None
    """m/s. Of an ensemble, this and the following are the mean."""
    north: float | None
    temperature: float | None
    """°C."""
    water_depth: float | None
    ice_cover: float | None
    land: bool
    """Whether the nearest node is dry or without data at any time, so that no route may pass."""
    notes: list[str]


def inspect(
    files: Files,
    *,
    at: str | tuple[float, float] | None = None,
    time: str | datetime | None = None,
    depth: float | None = None,
    map: str | Path | None = None,
    reader: ReaderConfig = _NO_FLAGS,
) -> Summary | Probe:
    """Tell what forecast files hold: a `Summary`, or with `at` a `Probe` of that point.

    Args:
        files: NetCDF files, CSV tables, or folders of them.
        at: A position, latitude first.
        time: For the point and the map. By default now if the forecast covers it, else its start.
        depth: For the point and the map, in m. By default the top level.
        map: A picture to write (.png, .pdf, .svg or .jpg).
        reader: What settles an ambiguous file.

    Raises:
        BadInput: The files cannot be read, or do not cover the position, time or depth.
    """
    position = None if at is None else parse_position(at)
    if position is None and map is None and (time is not None or depth is not None):
        raise BadInput(
            "a time or a depth needs a point or a map: add --at LAT,LON or --map FILE.png"
        )
    if map is not None and Path(map).suffix.lower() not in _MAP_FORMATS:
        raise BadInput(f"cannot draw a map as {map}: use one of {', '.join(_MAP_FORMATS)}")
    with open_forecast(files, reader) as forecast:
        moment = _moment(forecast, None if time is None else parse_time(time))
        found = (
            _summarise(forecast) if position is None else _probe(forecast, position, moment, depth)
        )
        if map is not None:
            _draw(forecast, Path(map), position, moment, depth)
    return found


def _moment(forecast: Forecast, asked: datetime | None) -> datetime | None:
    times = forecast.times
    if len(times) < 2:
        return asked or next(iter(times), None)
    moment = asked or datetime.now(UTC).replace(microsecond=0)
    if times[0] <= moment <= times[-1]:
        return moment
    if asked:
        raise BadInput(
            f"{format_time(asked)} is outside the forecast: choose a time from "
            f"{format_time(times[0])} to {format_time(times[-1])}"
        )
    return times[0]


def _kinds(forecast: Forecast) -> list[bool]:
    """The values of `currents` that read each quantity held, on its own."""
    return [True] * forecast.has_currents + [False] * forecast.has_temperature


def _summarise(forecast: Forecast) -> Summary:
    catalog, grid = forecast.catalog, forecast.grid
    fields = [forecast.overview(currents=kind) for kind in _kinds(forecast)]
    flow, heat = fields[0].current, fields[-1].temperature
    found = {
        "u": catalog.currents and catalog.currents.first.variable,
        "v": catalog.currents and catalog.currents.second.variable,
        "temperature": catalog.temperature.variable if forecast.has_temperature else None,
        "mask": catalog.masks[0][0] if catalog.masks else None,
        "bathymetry": catalog.bathymetry and catalog.bathymetry[0],
        "ice": catalog.ice and catalog.ice.variable,
    }
    series = [catalog.lead, *([catalog.temperature] if forecast.has_temperature else [])]
    deepest = max(series, key=lambda one: len(one.levels.order))
    depths = deepest.levels.depths
    south, north, west, east = forecast.bounds
    return Summary(
        files=[file.name for file in catalog.files],
        variables={role: variable.name for role, variable in found.items() if variable},
        grid="regular" if grid.rectilinear else "curvilinear",
        rows=grid.shape[0],
        columns=grid.shape[1],
        cell_size=grid.cell_size,
        south=south,
        north=north,
        west=west,
        east=east,
        wraps=forecast.wraps,
        currents=_storage(forecast),
        start=forecast.times[0] if forecast.times else None,
        end=forecast.times[-1] if forecast.times else None,
        times=len(forecast.times),
        levels=len(deepest.levels.order),
        depths=None if depths is None else depths.round(3).tolist(),
        vertical=_vertical(deepest),
        members=forecast.members,
        land_fraction=float(fields[0].land.mean()),
        fastest_current=None if flow is None else float(np.hypot(flow[..., 0], flow[..., 1]).max()),
        temperature_range=None
        if heat is None or np.isnan(heat).all()
        else (float(np.nanmin(heat)), float(np.nanmax(heat))),
        notes=_notes(fields),
    )


def _storage(forecast: Forecast) -> str | None:
    currents = forecast.catalog.currents
    if currents is None:
        return None
    traits = [
        "speed and direction"
        if currents.polar
        else "along the grid, turned to east and north"
        if currents.turned
        else "east and north",
        "staggered" if any(currents.first.seat.staggered) else None,
        part(currents.first.variable),
    ]
    return ", ".join(filter(None, traits))


def _vertical(series: Series) -> str:
    levels, count = series.levels, len(series.levels.order)
    if levels.depths is not None:
        first, last = levels.depths[0], levels.depths[-1]
        return (
            f"one, at {first:.4g} m" if count == 1 else f"{count}, from {first:.4g} to {last:.4g} m"
        )
    if levels.terrain is not None:
        return f"{count}, following the sea bed"
    return (
        "one"
        if count == 1
        else f"{count}, of which only the top can be used: the file {levels.lacks}"
    )


def _notes(fields: Sequence[Field]) -> list[str]:
    return list(dict.fromkeys(note for field in fields for note in field.notes))


def _probe(forecast: Forecast, at: LatLon, time: datetime | None, depth: float | None) -> Probe:
    require_covers(forecast, at, "the position", forecast.grid.cell_size / 100)
    fields, refusals, land = [], [], []
    for currents in _kinds(forecast):
        if not currents and time and not forecast.catalog.temperature.covers(time.timestamp()):
            continue
        read = partial(
            forecast.read, around=[at], start=time, end=time, depth=depth, currents=currents
        )
        try:
            field = read()
        except NoSuchDepth as refusal:
            refusals.append(refusal)
            continue
        land.append(bool(field.land[_nearest(field, at)]))
        # A tidal flat, or a radar's fringe, may still have a value at this time.
        fields.append(read(land_from="span") if land[-1] else field)
    if not fields:
        raise refusals[0]
    first, last = fields[0], fields[-1]
    flow = _value(first, first.current, at, time)
    heat = _value(last, last.temperature, at, time)
    node = _nearest(first, at)
    cover = (
        None if first.ice_cover is None else _value(first, first.ice_cover[None, :, None], at, time)
    )
    return Probe(
        lat=at.lat,
        lon=float(wrap_degrees(at.lon)) if at.lon > 180 else at.lon,
        time=time,
        depth=depth,
        east=None if flow is None else float(flow[0]),
        north=None if flow is None else float(flow[1]),
        temperature=None if heat is None else float(heat),
        water_depth=None
        if first.bathymetry is None
        else round(float(first.bathymetry[node]), 2) or None,
        ice_cover=None if cover is None else float(cover),
        land=land[0],
        notes=_notes(fields) + [f"{refusal}." for refusal in refusals],
    )


def _index(field: Field, at: LatLon) -> Array:
    return np.clip(field.grid.index((at.lon, at.lat)), 0, np.array(field.grid.shape[::-1]) - 1)


def _nearest(field: Field, at: LatLon) -> tuple[int, int]:
    column, row = np.rint(_index(field, at))
    return int(row), int(column)


def _value(
    field: Field, values: np.ndarray | None, at: LatLon, time: datetime | None
) -> Array | None:
    """(members, times, 1, rows, columns, ...) values at a point; nodes with NaN do not count."""
    if values is None or field.land[_nearest(field, at)]:
        return None
    frame = field.frame_at(values.mean(0)[:, 0], field.seconds_at(time))
    index = _index(field, at)
    weight = bilinear(np.isfinite(frame).astype(float), index)
    return np.asarray(bilinear(np.nan_to_num(frame), index) / weight).round(6)


def _draw(
    forecast: Forecast, path: Path, at: LatLon | None, time: datetime | None, depth: float | None
) -> None:
    from matplotlib.figure import Figure

    from toolkit.export.chart import chart_position, draw_sea

    field = forecast.overview(at=time, depth=depth, currents=forecast.has_currents)
    figure = Figure(figsize=(9, 7), layout="constrained")
    axes = figure.subplots()
    draw_sea(axes, field, field.seconds_at(time))
    if at is not None:
        axes.plot(*chart_position(field, (at.lon, at.lat)), "o", color="crimson", mec="white")
    details = [format_time(time) if time else None, None if depth is None else f"{depth:g} m"]
    axes.set_title(", ".join(filter(None, [forecast.catalog.title, *details])), parse_math=False)
    with replacing(path) as draft:
        figure.savefig(draft, dpi=130, bbox_inches="tight")

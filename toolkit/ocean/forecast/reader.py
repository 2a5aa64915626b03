"""Forecast files on regular longitude/latitude grids."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

import numpy as np
import xarray as xr

from toolkit.errors import BadInput
from toolkit.ocean.field import Field
from toolkit.ocean.grid import Grid
from toolkit.settings.forecast import ReaderConfig
from toolkit.settings.notation import LatLon

_NO_FLAGS = ReaderConfig()


class Forecast:
    """An open forecast, of which only the coordinates have been read."""

    def __init__(self, paths: Sequence[str | Path], config: ReaderConfig) -> None:
        data = self._file = xr.open_dataset(paths[0])
        names = {"longitude": "lon", "latitude": "lat", "realization": "member", "z": "depth"}
        data = data.rename({old: new for old, new in names.items() if old in data.dims})
        self._data = data
        self.grid = Grid.from_axes(data.lon, data.lat, geographic=True)
        stamps = data.time.values.astype("datetime64[s]").tolist()
        self.times: list[datetime] = [stamp.replace(tzinfo=UTC) for stamp in stamps]
        pairs = [("uo", "vo"), ("ugos", "vgos"), ("u", "v"), ("water_u", "water_v")]
        self._pair = next((pair for pair in pairs if pair[0] in data), None)
        self._temperature = next((n for n in ("thetao", "temperature") if n in data), None)
        self.has_currents = self._pair is not None
        self.has_temperature = self._temperature is not None
        self.members = int(data.sizes.get("member", 1))
        self.wraps = bool(np.ptp(self.grid.x[0]) > 359)

    def __enter__(self) -> "Forecast":
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def read(
        self,
        *,
        around: Sequence[LatLon] | None = None,
        margin: float = 0.0,
        start: datetime | None = None,
        end: datetime | None = None,
        currents: bool = True,
        temperature: bool = False,
        depth: float | tuple[float, float] | None = None,
        levels: Sequence[float] | Literal["all"] | None = None,
    ) -> Field:
        """The region that holds `around` plus `margin` metres, from `start` to `end`."""
        data = self._data
        if around is not None:
            index = self.grid.index([(point.lon, point.lat) for point in around])
            reach = margin / self.grid.cell_size + 1
            low = np.clip(index.min(0) - reach, 0, np.array(self.grid.shape[::-1]) - 2).astype(int)
            high = np.maximum(index.max(0) + reach + 1, low + 2).astype(int)
            data = data.isel(lon=slice(low[0], high[0]), lat=slice(low[1], high[1]))
        if "depth" in data.dims and levels is None:
            data = data.isel(depth=[0])
        elif "depth" in data.dims and not isinstance(levels, str):
            data = data.interp(depth=levels)

        def load(name: str) -> Any:
            axes = ("member", "time", "depth", "lat", "lon")
            full = data[name].expand_dims([a for a in axes if a not in data[name].dims])
            scale = 0.01 if full.attrs.get("units") == "cm/s" else 1
            return full.transpose(*axes).values.astype(np.float32) * scale

        if currents and self._pair is None:
            raise BadInput("the file holds no currents")
        flow = np.stack([load(n) for n in self._pair], -1) if currents and self._pair else None
        heat = load(self._temperature) if temperature and self._temperature else None
        known: Any = heat if flow is None else flow.sum(-1)
        land = np.isnan(known[:, :, 0]).any((0, 1))
        seconds = np.array([(time - self.times[0]).total_seconds() for time in self.times])
        first = max(int(np.searchsorted(self.times, start, "right")) - 1, 0) if start else 0
        span = slice(first, int(np.searchsorted(self.times, end)) + 1 if end else None)
        return Field(
            grid=Grid.from_axes(data.lon, data.lat, geographic=True),
            land=land,
            seconds=seconds[span],
            epoch=self.times[0],
            current=None if flow is None else np.nan_to_num(flow[:, span]),
            temperature=None if heat is None else heat[:, span],
            depths=data.depth.values.astype(float) if "depth" in data.dims else None,
        )


def open_forecast(paths: Sequence[str | Path], config: ReaderConfig = _NO_FLAGS) -> Forecast:
    """Open forecast files. Use the result as a context manager."""
    return Forecast(paths, config)

"""`live.json` read back: the coarse map that a run writes at each checkpoint."""

from dataclasses import dataclass
from itertools import cycle

import numpy as np
from numpy.typing import NDArray
from pydantic_core import from_json

from toolkit.runs.history import Numbers

LAND = (92, 84, 66)
_TRACKS = ("#ffd54a", "#ffffff", "#ff8ac2", "#8dff9e", "#ffa05a", "#c9b3ff")
_SEA = np.array([(10, 26, 48), (16, 58, 92), (24, 100, 126), (52, 142, 146)])


@dataclass(frozen=True, kw_only=True, eq=False)
class LiveMap:
    """x runs east and y north, both from 0 to 1."""

    env_steps: int
    aspect: float
    """Width over height."""
    label: str
    shade: Numbers
    """(rows, columns) from south to north, NaN on land."""
    arrows: Numbers
    """(n, 4) x, y, east and north."""
    tracks: dict[str, Numbers]
    """(points, 2) by name."""
    marks: dict[str, Numbers]
    """(2,) by name."""

    @classmethod
    def parse(cls, text: bytes) -> "LiveMap | None":
        """The map in a file's bytes, or None if they hold none that this release can draw."""
        try:
            live = from_json(text)
            found = cls(
                env_steps=int(live["env_steps"]),
                aspect=float(live["aspect"]),
                label=str(live["label"]),
                shade=np.array(live["shade"], dtype=float),
                arrows=_points(live["arrows"], 4),
                tracks={name: _points(track, 2) for name, track in live["tracks"].items()},
                marks={name: _points(mark, 2)[0] for name, mark in live["marks"].items()},
            )
            sound = found.shade.ndim == 2 and found.shade.size and 1e-3 < found.aspect < 1e3
            return found if sound and live["format"] == 1 else None
        except (ValueError, TypeError, LookupError, AttributeError, OverflowError):
            return None

    @property
    def extremes(self) -> tuple[float, float]:
        """The least and greatest shade at sea."""
        sea = self.shade[np.isfinite(self.shade)]
        return (float(sea.min()), float(sea.max())) if sea.size else (0.0, 0.0)

    @property
    def track_colours(self) -> dict[str, str]:
        """By name, colours that stand out from the sea; the policy's is first and brightest."""
        return dict(zip(sorted(self.tracks, key="policy".__ne__), cycle(_TRACKS)))

    def colours(self) -> NDArray[np.uint8]:
        """(rows, columns, 3) red, green and blue, north at the top."""
        low, high = self.extremes
        sea = sea_colours((self.shade - low) / (high - low or 1))
        return np.where(np.isfinite(self.shade)[..., None], sea, LAND).astype(np.uint8)[::-1]


def sea_colours(levels: Numbers) -> Numbers:
    """(..., 3) colours for levels from 0 to 1, in 16 steps, dark enough to draw tracks over."""
    stepped, stops = (levels * 15).round() / 15, np.linspace(0, 1, len(_SEA))
    return np.stack([np.interp(stepped, stops, channel) for channel in _SEA.T], -1)


def _points(rows: object, columns: int) -> Numbers:
    points = np.array(rows, dtype=float).reshape(-1, columns)
    return points[np.isfinite(points).all(1)]

"""A run's metrics in memory: read a piece at a time, and pooled to what a chart can show."""

import math
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic_core import from_json

Numbers = NDArray[np.float64]
Record = Mapping[str, Any]

AXIS = "env_steps"
PIECE = 1 << 17
"""Bytes read at a time: a millisecond's work, so that other threads are not held up."""
POINTS = 512
"""Points in a curve at most."""


class Curve(NamedTuple):
    """A metric against transitions. Where rows were pooled, `low` and `high` keep their range."""

    steps: Numbers
    mean: Numbers
    low: Numbers
    high: Numbers
    last: float
    """The newest value itself."""

    def smoothed(self, weight: float) -> Numbers:
        """The debiased moving average Σ weightᵏ mean[i-k] / Σ weightᵏ, for a weight in [0, 1)."""
        count = len(self.mean)
        kernel = weight ** np.arange(count)
        return np.convolve(self.mean, kernel)[:count] / kernel.cumsum()


class History:
    """A run's metrics, in memory that does not grow with its length.

    Each metric is kept as at most `POINTS` pools of equally many rows; when there would be more,
    neighbours merge. One thread may add while others read.
    """

    def __init__(self) -> None:
        self.rows = 0
        self.latest: dict[str, float] = {}
        """The newest value of each metric, in the order of their first appearance."""
        self._pools: dict[str, Numbers] = {}
        """(5, pools) the count, the sums of steps and of values, the least and the greatest."""

    def extend(self, records: Iterable[Record]) -> None:
        """Add records that follow the earlier ones; what is no number counts as missing."""
        alike: dict[tuple[str, ...], list[tuple[Any, ...]]] = {}
        for record in records:
            alike.setdefault(tuple(record), []).append(tuple(record.values()))
        columns: dict[str, list[Numbers]] = {}
        for names, rows in alike.items():
            table = _numbers(rows).T
            for name, values in zip(names, table, strict=True):
                if not name.startswith("_"):
                    columns.setdefault(name, []).append(
                        np.array([table[names.index(AXIS)], values])
                    )
        latest = dict(self.latest)
        for name, parts in columns.items():
            points = np.concatenate(parts, 1)
            points = points[:, np.isfinite(points).all(0)]
            if points.size:
                steps, values = points[:, points[0].argsort(kind="stable")]
                self._pool(name, np.array([np.ones_like(steps), steps, values, values, values]))
                latest[name] = float(values[-1])
        self.latest = latest
        self.rows += sum(map(len, alike.values()))

    def curve(self, name: str) -> Curve | None:
        """A metric, row for row while it has no more than `POINTS`; None if it has no value."""
        if name not in self.latest:
            return None
        count, steps, total, low, high = self._pools[name]
        return Curve(steps / count, total / count, low, high, self.latest[name])

    def _pool(self, name: str, rows: Numbers) -> None:
        pools = np.concatenate([self._pools.get(name, np.empty((5, 0))), rows], 1)
        ends = pools[0].cumsum()
        size = 2 ** math.ceil(math.log2(max(1, ends[-1] / POINTS)))
        starts = np.flatnonzero((ends - pools[0]) % size == 0)
        sums = np.add.reduceat(pools[:3], starts, 1)
        low, high = np.minimum.reduceat(pools[3], starts), np.maximum.reduceat(pools[4], starts)
        self._pools[name] = np.vstack([sums, low, high])


class Tail:
    """Follows a file of JSON lines that grows, and that a resumed run replaces."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.behind = False
        """Whether the last read left more to read."""
        self.restarted = False
        """Whether the last read began again from the first line of a new file."""
        self._offset = 0
        self._before = b""
        """The bytes just before the offset, by which a rewritten file is told from a grown one."""

    def read(self) -> list[dict[str, Any]]:
        """The next whole records. A line that is still being written waits for its end."""
        self.behind = self.restarted = False
        with suppress(OSError), self.path.open("rb") as file:
            file.seek(self._offset - len(self._before))
            if file.read(len(self._before)) != self._before:
                self._offset, self._before, self.restarted = 0, b"", True
                file.seek(0)
            piece = file.read(PIECE)
            self.behind = len(piece) == PIECE
            piece += file.readline() if self.behind else b""
            end = piece.rfind(b"\n") + 1
            whole = piece if parse_records(piece[end:]) else piece[:end]
            self.behind = self.behind and bool(whole)
            self._offset += len(whole)
            self._before = whole[-256:] or self._before
            return parse_records(whole)
        return []


def read_history(path: Path) -> History:
    """All that a metrics file holds now."""
    history, tail = History(), Tail(path)
    history.extend(tail.read())
    while tail.behind:
        history.extend(tail.read())
    return history


def parse_records(lines: bytes) -> list[dict[str, Any]]:
    """The records among JSON lines; damaged lines are passed over."""
    try:
        found = from_json(b"[" + lines.strip().replace(b"\n", b",") + b"]")
    except ValueError:
        found = []
        for line in lines.splitlines():
            with suppress(ValueError):
                found.append(from_json(line))
    return [record for record in found if isinstance(record, dict) and AXIS in record]


def last_bytes(path: Path, count: int) -> bytes:
    """The end of a file; nothing if it cannot be read."""
    with suppress(OSError), path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - count))
        return file.read(count)
    return b""


def number(value: Any) -> float | None:
    """A value from a file or a server, if it is a finite number of a size that can be summed."""
    return float(value) if isinstance(value, int | float) and abs(value) < 1e200 else None


def _numbers(rows: list[tuple[Any, ...]]) -> Numbers:
    with suppress(TypeError, ValueError, OverflowError):
        block = np.array(rows, dtype=float)
        return np.where(abs(block) < 1e200, block, np.nan)
    return np.array([[number(value) for value in row] for row in rows], dtype=float)

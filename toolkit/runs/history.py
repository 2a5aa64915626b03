"""A run's metrics in memory: read a piece at a time, and thinned to what a chart can show."""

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
POINTS = 500
"""Points in a thinned curve at most."""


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
    """The numbers of a run's records. One thread may add while others read."""

    def __init__(self) -> None:
        self.rows = 0
        self.latest: dict[str, float] = {}
        """The newest value of each metric, in the order of their first appearance."""
        self._blocks: list[tuple[tuple[str, ...], Numbers]] = []

    def extend(self, records: Iterable[Record]) -> None:
        """Add records; what is no number in them counts as missing."""
        alike: dict[tuple[str, ...], list[tuple[Any, ...]]] = {}
        for record in records:
            alike.setdefault(tuple(record), []).append(tuple(record.values()))
        blocks = [(names, _numbers(rows)) for names, rows in alike.items() if AXIS in names]
        latest = dict(self.latest)
        for names, block in sorted(blocks, key=lambda each: each[1][-1, each[0].index(AXIS)]):
            for name, column in zip(names, block.T, strict=True):
                if (known := column[np.isfinite(column)]).size and not name.startswith("_"):
                    latest[name] = float(known[-1])
        self._blocks += blocks
        self.latest = latest
        self.rows += sum(len(block) for _, block in blocks)

    def series(self, name: str) -> tuple[Numbers, Numbers]:
        """Every finite value of a metric: (n,) steps in order, and (n,) values."""
        having = [(names, block) for names, block in self._blocks[:] if name in names]
        steps, values = (
            np.concatenate([np.empty(0), *(block[:, names.index(key)] for names, block in having)])
            for key in (AXIS, name)
        )
        known = np.isfinite(steps) & np.isfinite(values)
        order = steps[known].argsort(kind="stable")
        return steps[known][order], values[known][order]

    def curve(self, name: str, points: int = POINTS) -> Curve | None:
        """A metric pooled into at most `points` equal runs of rows; None if it has no value."""
        steps, values = self.series(name)
        if not len(steps):
            return None
        edges = np.linspace(0, len(steps), min(points, len(steps)) + 1).round().astype(int)
        starts, sizes = edges[:-1], np.diff(edges)
        return Curve(
            np.add.reduceat(steps, starts) / sizes,
            np.add.reduceat(values, starts) / sizes,
            np.minimum.reduceat(values, starts),
            np.maximum.reduceat(values, starts),
            float(values[-1]),
        )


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
            whole = piece[: piece.rfind(b"\n") + 1]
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
    return float(value) if isinstance(value, int | float) and abs(value) < 1e300 else None


def _numbers(rows: list[tuple[Any, ...]]) -> Numbers:
    with suppress(TypeError, ValueError, OverflowError):
        block = np.array(rows, dtype=float)
        return np.where(abs(block) < 1e300, block, np.nan)
    return np.array([[number(value) for value in row] for row in rows], dtype=float)

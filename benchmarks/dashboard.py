"""How fast `toolkit tui` paints and answers keys, measured from the far side of its terminal.

    python benchmarks/dashboard.py [--runs 200] [--rows 1000000]

The clock runs from starting the process, or from sending a key, until the text that it should
bring has arrived.
"""

import argparse
import fcntl
import json
import os
import pty
import select
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time
from pathlib import Path

import numpy as np
import psutil

from toolkit.api.training import configure
from toolkit.runs.config import to_yaml
from toolkit.runs.folder import RunFolder

METRICS = ["validation/return", "train/return", *(f"train/loss_{name}" for name in "abcdefgh")]
UP, DOWN, RIGHT, LEFT = (f"\x1b[{letter}" for letter in "ABCD")
ROUND = [
    ("metric", RIGHT, "(2/"),
    ("metric", LEFT, "(1/"),
    ("smoothing", "+", "smoothed 0.5"),
    ("smoothing", "-", "(1/"),
    ("cursor", DOWN, "(1/"),
    ("cursor", UP, "(1/"),
    ("view", "2", "at step"),
    ("view", "5", "preset"),
    ("view", "1", "(1/"),
    ("dialog", "n", "Launch"),
    ("escape", "\x1b", "(1/"),
]
"""What each key does, the key, and text that the screen shows once it has."""


def write_runs(root: Path, runs: int, rows: int) -> None:
    """Runs of 200 noisy rows; the newest has `rows`."""
    chance = np.random.default_rng(0)
    config = to_yaml(configure("apf_dqn")[1])
    live = {"format": 1, "env_steps": 1, "aspect": 1, "label": "noise", "arrows": [], "marks": {}}
    live |= {"shade": chance.random((64, 64)).tolist(), "tracks": {"policy": [[0, 0], [1, 1]]}}
    for number in range(runs):
        folder = RunFolder(root / f"run-{number:03}")
        folder.path.mkdir()
        folder.config.write_text(config)
        folder.live.write_text(json.dumps(live))
        values = chance.normal(size=(1000, len(METRICS))).tolist()
        tails = [json.dumps(dict(zip(METRICS, row, strict=True)))[1:] for row in values]
        with folder.metrics.open("w") as file:
            for row in range(rows if number == runs - 1 else 200):
                file.write(f'{{"env_steps": {row}, "seconds": {row / 8}, {tails[row % 1000]}\n')
        folder.update_summary(status="finished")


class Terminal:
    """The dashboard in a pseudo-terminal."""

    def __init__(self, root: Path, columns: int, lines: int) -> None:
        self.end, other = pty.openpty()
        fcntl.ioctl(other, termios.TIOCSWINSZ, struct.pack("HHHH", lines, columns, 0, 0))
        size = {"COLUMNS": str(columns), "LINES": str(lines), "COLORTERM": "truecolor"}
        command = [sys.executable, "-m", "toolkit", "tui", str(root)]
        self.began = time.perf_counter()
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), other)
        self.process = subprocess.Popen(command, env=os.environ | size, **streams)
        os.close(other)

    def until(self, text: str, seconds: float = 120) -> None:
        seen, deadline = b"", time.perf_counter() + seconds
        while text.encode() not in seen:
            if not select.select([self.end], [], [], max(0, deadline - time.perf_counter()))[0]:
                raise TimeoutError(text)
            seen = seen[-100:] + os.read(self.end, 1 << 16)

    def drain(self, seconds: float) -> bytes:
        seen, deadline = b"", time.perf_counter() + seconds
        while select.select([self.end], [], [], max(0, deadline - time.perf_counter()))[0]:
            seen += os.read(self.end, 1 << 16)
        return seen

    def round(self, times: dict[str, list[float]]) -> None:
        for name, key, text in ROUND:
            self.drain(0.35)  # Long enough for any reading to have started again.
            sent = time.perf_counter()
            os.write(self.end, key.encode())
            self.until(text)
            times.setdefault(name, []).append(1000 * (time.perf_counter() - sent))

    def close(self) -> None:
        self.process.terminate()
        os.close(self.end)
        self.process.wait()


def measure(root: Path, runs: int, columns: int, lines: int) -> None:
    terminal = Terminal(root, columns, lines)
    try:
        terminal.until("Charts")
        painted = time.perf_counter() - terminal.began
        terminal.until(f"run-{runs - 1:03}")
        listed = time.perf_counter() - terminal.began
        terminal.until("(1/")
        phases: dict[str, dict[str, list[float]]] = {"while reading": {}, "once read": {}}
        for _ in range(2):
            terminal.round(phases["while reading"])
        while b"reading" in terminal.drain(1.5):
            continue
        read = time.perf_counter() - terminal.began
        for _ in range(3):
            terminal.round(phases["once read"])
        memory = psutil.Process(terminal.process.pid).memory_info().rss / 1e6
    finally:
        terminal.close()
    print(f"{columns}×{lines}: first paint {painted:.2f} s, runs listed {listed:.2f} s,", end=" ")
    print(f"all rows read within {read:.0f} s, {memory:.0f} MB")
    for phase, times in phases.items():
        parts = (f"{name} {statistics.median(ms):.0f}/{max(ms):.0f}" for name, ms in times.items())
        print(f"  keys {phase}, median/worst ms: {', '.join(parts)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--rows", type=int, default=1_000_000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        write_runs(Path(folder), args.runs, args.rows)
        for size in ((80, 24), (200, 50)):
            measure(Path(folder), args.runs, *size)


if __name__ == "__main__":
    main()

"""Running `toolkit` as users do, in a process of its own."""

import subprocess
import sys
import time

import torch

TOOLKIT = [sys.executable, "-m", "toolkit"]


def start(*words, **options):
    return subprocess.Popen(
        [*TOOLKIT, *map(str, words)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


def wait_until(condition, process, patience=180):
    deadline = time.monotonic() + patience
    while not condition():
        assert process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.002)


def flags(settings):
    return [f"--{name}={value}" for name, value in settings.items()]


def checkpoint(folder):
    return torch.load(folder / "last.ckpt", weights_only=True)

"""Worker processes with one thread each, which outlive neither the study nor its kill."""

import json
import os
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any

import psutil

from toolkit.errors import Stopped
from toolkit.runs.jobs import cores

MEMORY_FOR_EACH = 2 * 2**30
PATIENCE = 60.0
"""Seconds that a worker gets to write its checkpoints."""

Answer = dict[str, Any]
"""A job's "value", or its "error"."""

_ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "NUMBA")}


def default_jobs() -> int:
    """The cores that this process may use, as far as memory allows."""
    return max(1, min(cores(), int(psutil.virtual_memory().available // MEMORY_FOR_EACH)))


class Pool:
    """Unlike `multiprocessing`'s, it never reruns the caller's script, and survives a crash."""

    def __init__(self, jobs: int) -> None:
        self.jobs = jobs
        self._threads = ThreadPoolExecutor(jobs)
        self._idle: queue.SimpleQueue[subprocess.Popen[bytes]] = queue.SimpleQueue()
        self._workers: list[subprocess.Popen[bytes]] = []
        self._hiring = threading.Lock()

    def submit(self, kind: str, **arguments: Any) -> Future[Answer]:
        """Queue a job for `toolkit.api.study_runner.worker`."""
        return self._threads.submit(self._do, json.dumps({"kind": kind} | arguments, default=str))

    def close(self) -> None:
        """Drop the waiting jobs, and let the running ones stop with a checkpoint."""
        with self._hiring:
            self._threads.shutdown(wait=False, cancel_futures=True)
            self.jobs = 0
        for worker in self._workers:
            with suppress(OSError):
                worker.stdin.close()  # type: ignore[union-attr]
        for worker in self._workers:
            try:
                worker.wait(PATIENCE)
            except subprocess.TimeoutExpired:
                worker.kill()
                worker.wait()
        self._threads.shutdown()
        for worker in self._workers:
            worker.stdout.close()  # type: ignore[union-attr]

    def _do(self, job: str) -> Answer:
        with self._hiring:
            if not self.jobs:
                return {"error": "the study has ended"}
            worker = self._hire() if self._idle.empty() else self._idle.get()
        assert worker.stdin and worker.stdout
        with suppress(OSError):
            worker.stdin.write(f"{job}\n".encode())
            worker.stdin.flush()
        if line := worker.stdout.readline():
            self._idle.put(worker)
            return dict(json.loads(line))
        hint = ", perhaps for lack of memory: try fewer --jobs" if worker.wait() == -9 else ""
        return {"error": f"its process ended with status {worker.returncode}{hint}"}

    def _hire(self) -> "subprocess.Popen[bytes]":
        worker = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C reaches the study alone, which passes it on once.
            # The caller's own modules can be imported, as a recipe's file may expect.
            env=os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )
        self._workers.append(worker)
        return worker


@contextmanager
def working(jobs: int) -> Iterator[Pool]:
    """A pool. Ctrl-C and SIGTERM raise `Stopped`, which leaves the block once it has closed."""

    def stop(number: int, _frame: Any) -> None:
        if pool.jobs:
            raise Stopped("stopped", number)

    pool, earlier = Pool(jobs), {}
    if threading.current_thread() is threading.main_thread():
        earlier = {each: signal.signal(each, stop) for each in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield pool
    finally:
        pool.close()
        for number, handler in earlier.items():
            signal.signal(number, handler)

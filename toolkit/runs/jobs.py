"""Commands that outlive whoever launched them, and take turns at the machine's cores.

Each job has a small process of its own, which waits for its turn, runs the command and notes how
it ended. The queue is a folder of tickets named for the time of launch, each locked while its job
lives: so there is no server, and a killed job frees its place by dying.
"""

import getpass
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
from filelock import FileLock, Timeout

from toolkit.errors import BadInput
from toolkit.files import write_text, writing

FORMAT = 1
GRACE = 20.0
"""Seconds that a job's process may take to appear."""


@dataclass(frozen=True)
class Job:
    """The latest command launched for a folder. Its files lie in that folder."""

    folder: Path

    @property
    def record(self) -> Path:
        return self.folder / "job.json"

    @property
    def log(self) -> Path:
        return self.folder / "job.log"

    @property
    def lock(self) -> Path:
        return self.folder / ".job.lock"

    def read(self) -> dict[str, Any]:
        """Its `words`, `cwd`, `cores`, `state` and `pid`; nothing if there is no job of ours."""
        with suppress(OSError, ValueError, TypeError, KeyError):
            record = json.loads(self.record.read_bytes())
            if record["format"] == FORMAT and " ".join(record["words"]) and record["state"]:
                return dict(record)
        return {}

    def note(self, **changes: Any) -> None:
        """Change some fields of the record."""
        record = {"format": FORMAT} | self.read() | changes | {"time": time.time()}
        write_text(self.record, json.dumps(record, indent=2) + "\n")

    def state(self) -> str | None:
        """queued, running, stopped, failed or finished; None if there is no job."""
        record = self.read()
        if record.get("state") not in ("queued", "running") or is_held(self.lock):
            return record.get("state")
        if record.get("pid") is None and time.time() < record.get("time", 0) + GRACE:
            return "queued"
        state = self.read().get("state")  # It may have ended, or begun, since the first look.
        return "failed" if state in ("queued", "running") and not is_held(self.lock) else state

    def launch(self, words: Sequence[str], cores: int = 1, cwd: str | None = None) -> None:
        """Queue `toolkit WORDS...`, which will keep `cores` cores busy."""
        if self.state() in ("queued", "running"):
            raise BadInput(f"{self.folder} has a job already: stop it, or wait for it")
        cwd = cwd if cwd and Path(cwd).is_dir() else str(Path.cwd())
        fresh = {"state": "queued", "pid": None, "exit_status": None}
        self.note(words=list(words), cores=cores, cwd=cwd, **fresh)
        with writing(self.log), self.log.open("ab") as log:
            detach(__name__, [str(self.folder.resolve()), str(time.time_ns())], stdout=log, cwd=cwd)

    def serve(self, launched: int) -> None:
        """Be the job's process: wait for a turn, then run the command. SIGTERM stops either."""
        child: subprocess.Popen[bytes] | None = None
        stopping = False

        def stop(*_: Any) -> None:
            nonlocal stopping
            stopping = True
            if child:
                child.terminate()

        signal.signal(signal.SIGTERM, stop)
        record = self.read()
        ticket = _queue() / f"{launched}-{os.getpid()}-{record['cores']}"
        with FileLock(self.lock), FileLock(ticket):
            self.note(pid=os.getpid())
            time.sleep(0.2)  # For the ticket of a job that was launched just before.
            while not (stopping or _has_turn(ticket)):
                time.sleep(0.3)
            status = 128 + signal.SIGTERM
            if not stopping:
                self.note(state="running")
                child = subprocess.Popen([sys.executable, "-Pum", "toolkit", *record["words"]])
                if stopping:
                    child.terminate()
                status = child.wait()
            signalled = status in (130, 143, -signal.SIGTERM)
            state = "finished" if status == 0 else "stopped" if signalled else "failed"
            if self.folder.is_dir():
                self.note(state=state, exit_status=status)
        ticket.unlink(missing_ok=True)


def cores() -> int:
    """How many cores jobs may keep busy: TOOLKIT_CORES, or all that this process may use."""
    with suppress(KeyError, ValueError):
        return max(1, int(os.environ["TOOLKIT_CORES"]))
    physical = psutil.cpu_count(logical=False) or 1
    allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(physical)
    return min(physical, len(allowed))


def detach(module: str, arguments: Sequence[str], **options: Any) -> "subprocess.Popen[bytes]":
    """Run one of our modules out of reach of this terminal and its Ctrl-C."""
    options = {"stdin": subprocess.DEVNULL, "stderr": subprocess.STDOUT} | options
    command = [sys.executable, "-Pm", module, *arguments]
    process = subprocess.Popen(command, start_new_session=True, **options)
    threading.Thread(target=process.wait, daemon=True).start()  # Leaves no zombie.
    return process


def is_held(lock: Path) -> bool:
    """Whether a live process holds a lock. One that may not be tried counts as held."""
    if not lock.exists():
        return False
    try:
        with FileLock(lock, timeout=0):
            return False
    except (Timeout, OSError):
        return True


def stop_holder(pid: Any, lock: Path) -> bool:
    """Send SIGTERM to a process, but only if it has `lock` open: a number in a file may be old."""
    with suppress(psutil.Error, OSError, TypeError, ValueError):
        process = psutil.Process(int(pid))
        if pid != os.getpid() and str(lock.resolve()) in (f.path for f in process.open_files()):
            process.terminate()
            return True
    return False


def _queue() -> Path:
    folder = Path(tempfile.gettempdir(), f"toolkit-queue-{getpass.getuser()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def _has_turn(ticket: Path) -> bool:
    """Whether the earlier jobs leave enough cores. The first in the queue always goes."""
    busy = 0
    for other in ticket.parent.glob("*-*-*"):
        if other.name < ticket.name:
            if is_held(other):
                busy += int(other.name.rpartition("-")[2])
            elif time.time() > int(other.name.partition("-")[0]) / 1e9 + GRACE:
                other.unlink(missing_ok=True)
    return not busy or busy + int(ticket.name.rpartition("-")[2]) <= cores()


if __name__ == "__main__":
    Job(Path(sys.argv[1])).serve(int(sys.argv[2]))

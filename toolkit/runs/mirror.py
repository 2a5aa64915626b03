"""A run's copy on Weights & Biases. It never prompts, and never holds training up.

Training does not load the client. Another process follows the run folder and sends what it finds
there (`toolkit.runs.upload`), so the folder is the queue: an outage or a kill loses no row.
"""

import json
import logging
import os
import subprocess
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

from toolkit.runs.folder import RunFolder
from toolkit.runs.jobs import detach
from toolkit.runs.wandb_account import logged_in, setting
from toolkit.settings.run import RunConfig

PATIENCE = 10.0
"""Seconds that a finished run waits for W&B. After that the upload goes on without it."""

log = logging.getLogger("toolkit")


def wandb_mode(asked: str) -> str | None:
    """online, offline for the client's own log on disk, or None for the run folder alone."""
    mode = (setting("mode") or "auto").lower() if asked == "auto" else asked
    if mode in ("offline", "dryrun"):
        return "offline"
    if mode not in ("auto", "online", "run", "shared"):
        return None
    if logged_in():
        return "online"
    if mode != "auto":
        log.warning(
            "W&B has no key, so this run stays in its folder. After `wandb login`, "
            "`toolkit report RUN --wandb` uploads it."
        )
    return None


def receipt_file(folder: RunFolder) -> Path:
    """The uploader's note of the run's `entity`, `project`, `url`, `trouble` and `time`."""
    return folder.path / "wandb" / "receipt.json"


def read_receipt(folder: RunFolder) -> dict[str, Any]:
    """What `receipt_file` holds, if anything."""
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads(receipt_file(folder).read_bytes()))
    return {}


class Mirror:
    """Keeps W&B in step with a run folder. The open mirrors of a process share one uploader."""

    _uploader: ClassVar["subprocess.Popen[bytes] | None"] = None
    _open: ClassVar[list["Mirror"]] = []
    _guard = threading.Lock()

    def __init__(self, folder: RunFolder, config: RunConfig, run_id: str) -> None:
        self.folder, self.mode = folder, wandb_mode(config.wandb.mode)
        self._told: set[str | None] = set()
        self._began = time.time()
        if self.mode is None:
            return
        order = {"folder": str(folder.path.resolve()), "mode": self.mode, "run_id": run_id}
        with self._guard:
            try:
                uploader = Mirror._uploader = Mirror._uploader or _start_uploader()
                assert uploader.stdin
                uploader.stdin.write(json.dumps(order).encode() + b"\n")
            except OSError as error:
                log.warning(f"W&B logging could not start ({error.strerror}); training goes on.")
            else:
                self._open.append(self)

    def log(self, record: Mapping[str, Any]) -> None:
        """Hear that `metrics.jsonl` has a new row, which the uploader will find by itself."""
        if self.mode == "online" and len(self._open) == 1:
            self._tell_news()

    def close(self, patience: float = PATIENCE) -> None:
        """End the run on W&B. The last mirror to close waits `patience` seconds at most."""
        with self._guard:
            if self not in self._open:
                return
            self._open.remove(self)
            if self._open:
                return
            uploader, Mirror._uploader = Mirror._uploader, None
        assert uploader and uploader.stdin
        uploader.stdin.close()
        try:
            uploader.wait(patience)
        except subprocess.TimeoutExpired:
            if self.mode == "online" and patience >= PATIENCE:
                log.warning(
                    "W&B is slow, so the upload goes on in the background. Should it fail, "
                    f"`toolkit report {self.folder.path} --wandb` completes it."
                )
        self._tell_news()

    def _tell_news(self) -> None:
        receipt = read_receipt(self.folder)
        if receipt.get("time", 0) < self._began:
            return
        url, trouble = receipt.get("url"), receipt.get("trouble")
        if url and url not in self._told:
            log.info(f"W&B: {url}")
        if trouble and trouble not in self._told:
            log.warning(f"W&B logging is held up, but the run folder has every row: {trouble}")
        self._told |= {url, trouble}


def _start_uploader() -> "subprocess.Popen[bytes]":
    # WANDB_SERVICE would tie it to a client that the user's own script has started. The client
    # starts offline and silent; only a run whose mode is online takes it further.
    environment = {name: value for name, value in os.environ.items() if name != "WANDB_SERVICE"}
    return detach(
        "toolkit.runs.upload",
        [],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        bufsize=0,
        env=environment | {"WANDB_ERROR_REPORTING": "false", "WANDB_MODE": "offline"},
    )

"""The terminal dashboard."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from toolkit.errors import BadInput


def tui(folder: str | Path | None = None, *, wandb: str | None = None) -> int:
    """Open the dashboard in this terminal, and return its exit status once it is closed.

    Args:
        folder: Where to find runs and to launch new ones; by default `runs`.
        wandb: ENTITY/PROJECT, to watch that project's runs instead.

    Raises:
        BadInput: If there is no terminal, no such folder, or no key for W&B.
    """
    if folder is not None and not Path(folder).is_dir():
        raise BadInput(f"{folder} is not a folder: name one that holds runs, or make it first")
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise BadInput("the dashboard needs a terminal; `toolkit report` writes a page instead")
    os.environ.setdefault("ESCDELAY", "25")  # Textual would wait 100 ms after each Escape.
    with _tuned_for_latency():
        from toolkit.runs.folder_source import FolderSource
        from toolkit.runs.wandb_source import WandbSource
        from toolkit.tui.app import Dashboard

        gc.freeze()
        source = FolderSource(Path(folder or "runs")) if wandb is None else WandbSource(wandb)
        dashboard = Dashboard(source)
        dashboard.run()
    return dashboard.return_code or 0


@contextmanager
def _tuned_for_latency() -> Iterator[None]:
    """The reading thread hands the interpreter back sooner, and the collector runs less often."""
    interval, thresholds = sys.getswitchinterval(), gc.get_threshold()
    sys.setswitchinterval(0.0005)
    gc.set_threshold(50_000)
    try:
        yield
    finally:
        gc.unfreeze()
        gc.set_threshold(*thresholds)
        sys.setswitchinterval(interval)

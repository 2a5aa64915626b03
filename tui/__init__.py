"""The terminal dashboard."""

import gc
import sys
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
    from toolkit.runs.folder_source import FolderSource
    from toolkit.runs.wandb_source import WandbSource

    if folder is not None and not Path(folder).is_dir():
        raise BadInput(f"{folder} is not a folder: name one that holds runs, or make it first")
    source = WandbSource(wandb) if wandb is not None else FolderSource(Path(folder or "runs"))
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise BadInput("the dashboard needs a terminal; `toolkit report` writes a page instead")

    from toolkit.tui.app import Dashboard

    # Keys must answer while another thread parses a million rows: so that thread hands the
    # interpreter back sooner, and the collector does not walk the loaded modules again and again.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(0.0005)
    gc.freeze()
    try:
        dashboard = Dashboard(source)
        dashboard.run()
    finally:
        gc.unfreeze()
        sys.setswitchinterval(interval)
    return dashboard.return_code or 0

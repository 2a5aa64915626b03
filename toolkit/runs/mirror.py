"""A run's copy on Weights & Biases. It never prompts, and never holds training up."""

import logging
import os
import queue
import threading
from collections.abc import Mapping
from typing import Any

from toolkit.runs.config import as_plain
from toolkit.runs.folder import RunFolder
from toolkit.settings.run import RunConfig

PATIENCE = 20.0
"""Seconds that a finished run waits for W&B."""

log = logging.getLogger("toolkit")
_starting = threading.Lock()


def wandb_mode(asked: str) -> str:
    """online, offline or disabled. Without a key it is never online, as W&B would prompt."""
    mode = os.environ.get("WANDB_MODE", "auto") if asked == "auto" else asked
    if mode in ("disabled", "offline", "dryrun"):
        return "disabled" if mode == "disabled" else "offline"
    from requests.utils import get_netrc_auth

    host = os.environ.get("WANDB_BASE_URL", "https://api.wandb.ai")
    if os.environ.get("WANDB_API_KEY") or get_netrc_auth(host):
        return "online"
    if mode != "auto":
        log.warning("W&B has no key, so this run is logged offline: `wandb login` mends that.")
    return "offline"


class Mirror:
    """Hands a run's records to a thread that talks to W&B."""

    def __init__(self, folder: RunFolder, config: RunConfig, run_id: str) -> None:
        self.folder, self.config, self.run_id = folder, config, run_id
        self.mode = wandb_mode(config.wandb.mode)
        self._records: queue.SimpleQueue[Mapping[str, Any] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        if self.mode != "disabled":
            self._thread.start()

    def log(self, record: Mapping[str, Any]) -> None:
        """Queue one row of `metrics.jsonl`."""
        if self._thread.is_alive():
            self._records.put(record)

    def close(self, patience: float = PATIENCE) -> None:
        """Send the summary, the picture and the policy, waiting `patience` seconds at most."""
        if self._thread.is_alive():
            self._records.put(None)
            self._thread.join(patience)

    def _serve(self) -> None:
        try:
            run = self._start()
            while (record := self._records.get()) is not None:
                run.log(dict(record), step=record["env_steps"])
            self._finish(run)
        except Exception as error:  # Whatever befalls W&B, the run folder has it all.
            log.warning(
                f"W&B logging has stopped ({type(error).__name__}); training is not harmed."
            )

    def _start(self) -> Any:
        with _starting:
            import wandb

            settings = self.config.wandb
            run = wandb.init(
                mode=self.mode,  # type: ignore[arg-type]
                id=self.run_id,
                resume="allow" if self.mode == "online" else None,
                name=self.folder.path.resolve().name,
                project=settings.project or os.environ.get("WANDB_PROJECT", "marine-rl-toolkit"),
                entity=settings.entity,
                group=settings.group,
                dir=self.folder.path,
                config=as_plain(self.config),
                reinit="create_new",
                settings=wandb.Settings(silent=True, console="off", x_disable_stats=True),
            )
        run.define_metric("*", step_metric="env_steps")
        return run

    def _finish(self, run: Any) -> None:
        import wandb

        summary = self.folder.read_summary()
        run.summary.update(summary)
        if summary.get("status") == "finished":
            run.summary["picture"] = wandb.Image(str(self.folder.picture))
            run.log_artifact(str(self.folder.policy), name=f"policy-{self.run_id}", type="model")
        run.finish(exit_code=int(summary.get("status") == "failed"))

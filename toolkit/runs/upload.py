"""Sending a run folder to W&B: while it trains, as a process of its own, or afterwards.

Row n of `metrics.jsonl` is step n of the W&B run, whose id is the run's own. Every sitting offers
all rows, and the client drops the steps that the server has: so none is lost and none sent twice,
however often a run is killed and resumed.
"""

import json
import os
import shutil
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock

from toolkit.errors import BadInput, Refusal
from toolkit.files import write_text
from toolkit.runs.folder import RunFolder
from toolkit.runs.history import AXIS, Tail
from toolkit.runs.jobs import is_held
from toolkit.runs.mirror import read_receipt, receipt_file
from toolkit.runs.wandb_account import DEFAULT_PROJECT, is_outage, quieten_client, setting, trouble

LINGER = 300.0
"""Seconds that an uploader goes on trying after its run has ended."""
TIMEOUT = 30.0
"""Seconds that W&B may take to open a run."""
UNSENT = ("pid", "episodes")
"""Fields of the summary that are of no use on W&B."""

_one_at_a_time = threading.Lock()


class Upload:
    """One sitting of a W&B run, which continues any earlier one."""

    def __init__(self, folder: RunFolder, run_id: str, mode: str, patience: float) -> None:
        import wandb

        self.folder, self.mode, self._failed = folder, mode, False
        config = stored_values(folder)
        entity, project = destination(folder, config)
        self._earlier_logs = list(folder.path.glob(f"wandb/offline-run-*-{run_id}"))
        quiet = wandb.Settings(
            silent=True,
            console="off",
            symlink=False,
            disable_git=True,
            save_code=False,
            init_timeout=TIMEOUT,
            finish_timeout=patience,
            finish_timeout_raises=True,
            # These would describe the uploader, and ask a cloud's metadata service.
            x_disable_stats=True,
            x_disable_meta=True,
            x_disable_machine_info=True,
            x_save_requirements=False,
        )
        group, name = (config.get("wandb") or {}).get("group"), folder.path.resolve().name
        with _opening(run_id):
            self.run = wandb.init(
                mode="online" if mode == "online" else "offline",
                id=run_id,
                resume="allow" if mode == "online" else None,
                name=f"{folder.path.resolve().parent.name}/{name}" if group else name,
                entity=entity,
                project=project,
                group=group,
                dir=folder.path,
                config=config,
                reinit="create_new",
                settings=quiet,
            )
        self.run.define_metric("*", step_metric=AXIS)
        self._tail, self._row = Tail(folder.metrics), 0
        self._summary: dict[str, Any] = {}
        if mode == "online":
            where = {"entity": self.run.entity, "project": self.run.project, "url": self.run.url}
            note(folder, **where, trouble=None)

    def catch_up(self) -> str:
        """Send the rows, summary and map that are new, and return the run's status."""
        summary = self.folder.read_summary()
        while True:
            records = self._tail.read()
            self._row = 0 if self._tail.restarted else self._row
            for record in records:
                self.run.log(record, step=self._row, commit=True)
                self._row += 1
            if not self._tail.behind:
                break
        if summary != self._summary:
            self._summary = summary
            # While it runs, the rows' own counters are newer than the last checkpoint's.
            unsent = (*UNSENT, *(AXIS, "updates") * (summary.get("status") == "running"))
            self.run.summary.update({k: v for k, v in summary.items() if k not in unsent})
            if self.folder.live.exists():
                copy = shutil.copy(self.folder.live, self.run.dir)
                self.run.save(copy, base_path=self.run.dir, policy="now")
                self.run.summary["map_steps"] = summary.get(AXIS)
        return str(summary.get("status"))

    def conclude(self) -> None:
        """Send the rest, with the picture and the policy."""
        import wandb

        status, folder = self.catch_up(), self.folder
        if status == "running" and not is_held(folder.lock):  # It was killed.
            self.run.summary["status"] = status = "failed"
        self._failed = status == "failed"
        if status == "finished" and folder.picture.exists():
            self.run.summary["picture"] = wandb.Image(str(folder.picture))
        if status != "failed" and folder.policy.exists():
            artifact = wandb.Artifact(f"policy-{self.run.id}", type="model")
            artifact.add_file(str(folder.policy))
            artifact.add_file(str(folder.config))
            self.run.log_artifact(artifact)

    def __enter__(self) -> "Upload":
        return self

    def __exit__(self, *_: object) -> None:
        """Wait until W&B has it all."""
        self.run.finish(exit_code=int(self._failed))
        if self.mode == "offline":  # The new log holds every row, so `wandb sync` needs no other.
            for older in self._earlier_logs:
                if not Path(self.run.dir).is_relative_to(older):
                    shutil.rmtree(older, ignore_errors=True)


@contextmanager
def _opening(run_id: str) -> Iterator[None]:
    """The client keeps the id of a run that failed to open, and would refuse every later try."""
    import wandb

    with _one_at_a_time:
        try:
            yield
        except Exception:
            with suppress(Exception):
                wandb.setup().assert_service().inform_finish(run_id)
            raise


def stored_values(folder: RunFolder) -> dict[str, Any]:
    """A run's settings with numbers as numbers, for W&B to sort and group by."""
    folder.settings()  # Refuses a damaged file by name.
    return dict(yaml.safe_load(folder.config.read_bytes()))


def destination(folder: RunFolder, config: dict[str, Any]) -> tuple[str | None, str]:
    """The entity and project: as the run asks, or where it is already, or the user's own."""
    asked, receipt = config.get("wandb") or {}, read_receipt(folder)
    entity, project = (
        asked.get(name) or receipt.get(name) or setting(name) for name in ("entity", "project")
    )
    return entity, project or DEFAULT_PROJECT


def upload_lock(folder: RunFolder) -> FileLock:
    """Held by whoever is sending a run."""
    if not folder.path.is_dir():
        raise BadInput(f"{folder.path} is gone")
    return FileLock(receipt_file(folder).with_name(".lock"))


def note(folder: RunFolder, **changes: Any) -> None:
    """Change some fields of a run's receipt."""
    receipt = {"format": 1} | read_receipt(folder) | changes | {"time": time.time()}
    write_text(receipt_file(folder), json.dumps(receipt, indent=2) + "\n")


def follow(folder: RunFolder, mode: str, run_id: str, over: threading.Event) -> None:
    """Keep a run's copy in step until it ends or `over` is set, trying again after any trouble."""
    pause = 2.0
    with upload_lock(folder):
        while folder.config.exists():
            last_try = over.is_set()
            try:
                with Upload(folder, run_id, mode, LINGER) as upload:
                    while upload.catch_up() == "running" and not over.wait(1.0):
                        continue
                    upload.conclude()
                return
            except Exception as error:  # The client raises all kinds. The folder has every row.
                if folder.config.exists():
                    with suppress(Refusal):
                        note(folder, trouble=trouble(error))
                if last_try and not is_outage(error):
                    return
            if last_try:
                time.sleep(pause)
            over.wait(pause)
            pause = min(2 * pause, 60.0)


def serve() -> None:
    """Follow each run that standard input names, until it closes and all is sent."""
    quieten_client()
    over, threads = threading.Event(), []
    for line in sys.stdin:
        order = json.loads(line)
        arguments = RunFolder(Path(order["folder"])), order["mode"], order["run_id"], over
        threads.append(threading.Thread(target=follow, args=arguments, daemon=True))
        threads[-1].start()
    over.set()
    deadline = time.monotonic() + LINGER
    for thread in threads:
        thread.join(max(0.0, deadline - time.monotonic()))
    os._exit(0)  # The client's own exit would wait for a dead server without end.


if __name__ == "__main__":
    serve()

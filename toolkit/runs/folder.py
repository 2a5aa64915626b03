"""The run folder: who may write it, its summary, and its metrics. Light enough for any reader."""

import itertools
import json
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from toolkit.errors import BadInput
from toolkit.files import write_text, writing
from toolkit.runs.config import FORMAT, read_yaml, require_format
from toolkit.runs.task import SEA_FILE


@dataclass(frozen=True)
class RunFolder:
    """The files of one run. None of them names the folder, so it can be moved or copied."""

    path: Path

    @classmethod
    def existing(cls, path: str | Path) -> "RunFolder":
        """The run at `path`, or a refusal."""
        folder = cls(Path(path))
        if not folder.config.is_file():
            problem = "holds no config.yaml" if folder.path.is_dir() else "is not a folder"
            raise BadInput(f"{path} {problem}: give the folder of a run, such as one under runs/")
        return folder

    @classmethod
    def unused(cls, recipe: str) -> "RunFolder":
        """Make a new folder under `runs/`, named for the recipe and the time."""
        stem = f"{Path(recipe).stem}-{datetime.now():%Y%m%d-%H%M%S}"
        for number in itertools.count(1):
            path = Path("runs", stem if number == 1 else f"{stem}-{number}")
            with writing(path):
                path.parent.mkdir(exist_ok=True)
                try:
                    path.mkdir()
                    break
                except FileExistsError:
                    continue
        return cls(path)

    @property
    def config(self) -> Path:
        return self.path / "config.yaml"

    @property
    def metrics(self) -> Path:
        return self.path / "metrics.jsonl"

    @property
    def summary(self) -> Path:
        return self.path / "summary.json"

    @property
    def checkpoint(self) -> Path:
        return self.path / "last.ckpt"

    @property
    def policy(self) -> Path:
        return self.path / "policy.safetensors"

    @property
    def picture(self) -> Path:
        return self.path / "result.png"

    @property
    def live(self) -> Path:
        return self.path / "live.json"

    @property
    def lock(self) -> Path:
        return self.path / ".lock"

    def require_no_run(self) -> None:
        """Refuse a folder in which a new run would overwrite something."""
        if self.path.exists() and not self.path.is_dir():
            raise BadInput(f"{self.path} is a file, but --out names a folder: choose another")
        if self.config.exists() and self.metrics.exists():
            raise BadInput(
                f"{self.path} already holds a run: choose another --out, "
                f"or continue it with `toolkit resume {self.path}`"
            )
        ours = self.config, self.summary, self.metrics, self.checkpoint, self.policy, self.picture
        for file in (*ours, self.live, self.path / "track.csv", self.path / SEA_FILE):
            if file.exists():
                raise BadInput(f"a run would overwrite {file}: choose another --out")

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Be the folder's only writer. The claim ends with the process, however that ends."""
        lock = FileLock(self.lock)
        with writing(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire(timeout=1)
            except Timeout:
                raise BadInput(
                    f"another process is writing {self.path}: wait for it, or stop it first"
                ) from None
        try:
            for draft in self.path.glob(".draft-*"):
                draft.unlink()
            yield
        finally:
            lock.release()

    def settings(self) -> dict[str, Any]:
        """The nested settings in `config.yaml`, as text."""
        return read_yaml(self.config)

    def read_summary(self) -> dict[str, Any]:
        """`summary.json`, or nothing if there is none yet."""
        try:
            summary = dict(json.loads(self.summary.read_bytes()))
        except FileNotFoundError:
            return {}
        except (ValueError, TypeError):
            raise BadInput(f"{self.summary} is damaged: delete it and resume the run") from None
        require_format(summary.get("format"), self.summary)
        return summary

    def update_summary(self, **changes: Any) -> dict[str, Any]:
        """Change some fields of `summary.json`, and return them all."""
        summary = json_ready({"format": FORMAT} | self.read_summary() | changes)
        write_text(self.summary, json.dumps(summary, indent=2) + "\n")
        return dict(summary)

    def append_metrics(self, record: Mapping[str, Any]) -> None:
        """Add one line to `metrics.jsonl`."""
        with writing(self.metrics), self.metrics.open("a", encoding="utf-8", newline="") as file:
            file.write(json.dumps(json_ready(record)) + "\n")

    def read_metrics(self) -> list[dict[str, Any]]:
        """The records so far, less any line that was cut off."""
        records = []
        for line in self.metrics.read_bytes().splitlines() if self.metrics.exists() else ():
            try:
                records.append(json.loads(line))
            except ValueError:
                continue
        return [record for record in records if isinstance(record, dict) and "env_steps" in record]

    def rewind_metrics(self, env_steps: int) -> None:
        """Drop the records after a checkpoint, which a resumed run will write again."""
        kept = [record for record in self.read_metrics() if record["env_steps"] <= env_steps]
        write_text(self.metrics, "".join(json.dumps(record) + "\n" for record in kept))


def json_ready(value: Any) -> Any:
    """The same nested values, with null for the numbers that JSON cannot hold."""
    if isinstance(value, Mapping):
        return {key: json_ready(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [json_ready(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value

"""A study's folder: who may write it, and what it remembers between sittings."""

import itertools
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from toolkit.api.study_runner.plan import Plan
from toolkit.errors import BadInput
from toolkit.files import write_text, writing
from toolkit.runs.config import FORMAT, require_format
from toolkit.runs.folder import RunFolder

RESULT_FILES = (
    *("results.json", "results.csv", "seeds.csv", "comparisons.csv", "search.csv", "tables.tex"),
    *(f"{name}.{kind}" for name in ("scores", "differences", "curves") for kind in ("png", "pdf")),
    "pictures.png",
)


class Home:
    """Opening one refuses a folder that holds something else, and writes nothing."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.path = plan, plan.out
        self.file = self.path / "study.json"
        self.memory: dict[str, Any] = {"format": FORMAT, "rehearsals": {}, "settled": {}}
        """What rehearsals found, and what was settled for each forecast, such as a departure."""
        if self.file.exists():
            try:
                self.memory |= json.loads(self.file.read_bytes())
            except (ValueError, TypeError):
                raise BadInput(
                    f"{self.file} is damaged: write {{}} into it, and run again"
                ) from None
            require_format(self.memory["format"], self.file)
        elif self.path.is_file():
            raise BadInput(f"{self.path} is a file, but --out names a folder: choose another")
        elif found := [n for n in (*RESULT_FILES, "config.yaml") if (self.path / n).exists()]:
            raise BadInput(f"{self.path} holds {found[0]} but no study: choose another --out")

    @contextmanager
    def claimed(self) -> Iterator[str | None]:
        """Be the only writer. Results of other settings move to a folder, whose name is yielded."""
        study, drafts = self.plan.study, self.plan.drafts.values()
        identity = {
            "groups": [group.path.name for groups in drafts for group in groups],
            "seeds": [study.config.first_seed, study.config.seeds, study.config.validation_seeds],
            "scenarios": json.dumps(study.scenarios, default=str),
        }
        with RunFolder(self.path).claimed():
            moved = self._put_results_aside() if self.memory.get("identity") != identity else None
            self.memory["identity"] = identity
            write_text(self.file, json.dumps(self.memory, indent=2) + "\n")
            yield moved

    def _put_results_aside(self) -> str | None:
        files = [file for name in RESULT_FILES if (file := self.path / name).exists()]
        if not files:
            return None
        places = (self.path / f"earlier-{number}" for number in itertools.count(1))
        place = next(place for place in places if not place.exists())
        with writing(place):
            place.mkdir()
            for file in files:
                file.rename(place / file.name)
        return place.name

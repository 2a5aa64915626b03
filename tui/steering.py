"""What the keys that act on runs do: launch, stop, resume and report, each with its dialogs."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from textual.app import App

from toolkit.api.reporting import Report, dated_page, own_settings, read_runs, write_report
from toolkit.api.training import stored_config
from toolkit.errors import BadInput
from toolkit.recipes.catalogue import is_file
from toolkit.runs import folder_source
from toolkit.runs.commands import command_line
from toolkit.runs.comparison import Entry
from toolkit.runs.config import override
from toolkit.runs.folder import RunFolder
from toolkit.runs.jobs import Job
from toolkit.runs.sources import ACTIVE, RunView, Source
from toolkit.runs.wandb_account import require_login
from toolkit.runs.wandb_source import WandbSource
from toolkit.tui.dialogs import Ask, Pick
from toolkit.tui.drafts import Draft, RecipeDraft, as_edits, draft_of, launchable
from toolkit.tui.form import Form
from toolkit.tui.style import plain

Value = TypeVar("Value")

_ONLY_WATCHED = "Runs on W&B are only watched here: steer them where they run."
_REPORTS = {
    "page": "one HTML file",
    "wandb": "the page, and a W&B Report for your team",
    "public": "the page, and a W&B Report that anyone with the link can open",
}


@dataclass(frozen=True)
class Steering:
    """Each action raises a `Refusal` where it cannot go on. A launch returns its run's key."""

    app: App[Any]
    source: Source

    @property
    def root(self) -> Path:
        if not isinstance(self.source, folder_source.FolderSource):
            raise BadInput(_ONLY_WATCHED)
        return self.source.root

    async def new(self) -> str | None:
        root = self.root
        choice = await self._ask(Pick("Launch", launchable(), (".py", ".yaml", ".yml")))
        return await self._launch(draft_of(choice, root)) if choice else None

    async def clone(self, run: RunView) -> str | None:
        root = self.root
        recipe, settings = own_settings(RunFolder.existing(run.key))
        return await self._launch(RecipeDraft(recipe, root, as_edits(settings)))

    async def stop(self, run: RunView) -> None:
        self._require_local(run, alive=True)
        effect = "leaves the queue" if run.state == "queued" else "stops with a checkpoint"
        if await self._ask(Ask("Stop", f"{run.name} {effect}; r resumes it.")) is not None:
            folder_source.stop(run)
            self._say(f"Stopping {run.name}.")

    async def resume(self, run: RunView) -> None:
        self._require_local(run, alive=False)
        folder, job = RunFolder(Path(run.key)), Job(Path(run.key))
        if not folder.config.exists():
            return await self._repeat(job)
        words = ["resume", str(folder.path.absolute())]
        if is_file(run.recipe):
            words += ["--recipe", str(folder.settings().get("recipe"))]
        total = f"{(run.steps or 0) * (2 if run.state == 'finished' else 1):.0f}"
        question = command_line(words), "", "Up to how many steps in all?"
        verb = "Extend" if run.state == "finished" else "Resume"
        if steps := await self._ask(Ask(verb, *question, answer=total)):
            if not is_file(run.recipe):
                override(stored_config(folder, None)[1], {"steps": steps})
            job.launch([*words, f"--steps={steps.strip()}"])
        return None

    async def report(self, runs: Sequence[RunView]) -> None:
        title = f"Report on {len(runs)} run{'s' * (len(runs) > 1)}"
        if not (kind := await self._ask(Pick(title, _REPORTS))):
            return
        if kind != "page":
            require_login()
        warning = "Anyone with the link can see the report, and the runs that it draws on."
        if kind == "public" and await self._ask(Ask("Publish", warning)) is None:
            return
        self._say("Writing the report…")
        made = await _aside(
            lambda: self._write(runs, wandb=kind != "page", public=kind == "public")
        )
        places = [str(made.path.absolute()), *filter(None, [made.url])]
        self.app.clear_notifications()
        if await self._ask(Ask("Report", *places, verb="copy")) is not None:
            self.app.copy_to_clipboard(places[-1])

    def _write(self, runs: Sequence[RunView], *, wandb: bool, public: bool) -> Report:
        if not isinstance(self.source, WandbSource):
            entries = read_runs([Path(run.key) for run in runs])
            return write_report(entries, dated_page(self.root), wandb=wandb, public=public)
        source, entries = self.source.twin(), []
        for run in runs:
            history, behind = source.follow(run)
            while behind:
                history, behind = source.follow(run)
            entries.append(Entry(view=run, details=source.details(run), history=history))
        out = dated_page(Path())
        return write_report(entries, out, wandb=wandb, public=public, project=source.path)

    async def _launch(self, draft: Draft) -> str | None:
        if await self.app.push_screen_wait(Form(draft)) is None:
            return None
        Job(draft.folder).launch(draft.words(), draft.cores)
        return str(draft.folder)

    async def _repeat(self, job: Job) -> None:
        """A study continues by its own command, and so does a run that never began."""
        record = job.read()
        words = [*record.get("words", ())]
        if words[-2:-1] != ["--out"] or words[0] not in ("recipe", "study"):
            raise BadInput(f"{job.record} holds no launch that can be repeated")
        words[-1] = str(job.folder.absolute())
        if await self._ask(Ask("Resume", command_line(words))) is not None:
            job.launch(words, int(record.get("cores", 1)), record.get("cwd"))

    def _require_local(self, run: RunView, *, alive: bool) -> None:
        if run.folder is None:
            raise BadInput(_ONLY_WATCHED)
        if (run.state in ACTIVE) != alive:
            raise BadInput(
                f"{run.name} is {f'{run.state} already' if not alive else 'not running'}."
            )

    async def _ask(self, dialog: Ask | Pick) -> str | None:
        return await self.app.push_screen_wait(dialog)

    def _say(self, text: str) -> None:
        self.app.notify(plain(text), markup=False, timeout=3)


async def _aside(job: Callable[[], Value]) -> Value:
    """Do slow work on a thread that quitting does not wait for."""
    outcome: Future[Value] = Future()

    def work() -> None:
        outcome.set_running_or_notify_cancel()
        try:
            outcome.set_result(job())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return await asyncio.wrap_future(outcome)

"""One training from start to verdict, for one seed or several stacked, new or resumed."""

import logging
import os
import signal
import socket
import uuid
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

import torch
from lightning.pytorch import Callback
from lightning.pytorch.loggers import Logger

from toolkit.errors import BadInput, Refusal, Stopped
from toolkit.evolution.population import Population
from toolkit.export.run_picture import draw_run
from toolkit.files import write_text
from toolkit.learning.agent import Agent
from toolkit.learning.callbacks import Bookkeeper, Champion, greedy_policy
from toolkit.learning.experience import Experience
from toolkit.runs import hardware
from toolkit.runs.checkpoints import SeedCheckpoints, joined, read_checkpoint
from toolkit.runs.config import as_plain, flatten, to_yaml
from toolkit.runs.folder import RunFolder
from toolkit.runs.keeper import SIGNALS, Keeper, Run, handle_signals, stop_at_once
from toolkit.runs.mirror import PATIENCE, Mirror
from toolkit.runs.progress import ProgressBar
from toolkit.runs.task import Task, Verdict, probe_env
from toolkit.settings.run import RunConfig

FREE_ON_RESUME = (
    *("steps", "schedule_steps", "episodes", "checkpoint_seconds", "driver", "threads", "envs"),
    *("wandb", "trainer", "recipe", "forecast", "map"),
)
"""Settings that may differ between a run's config and its checkpoint."""

log = logging.getLogger("toolkit")


@dataclass(frozen=True, kw_only=True)
class Extras:
    """What a caller adds to a training."""

    callbacks: Sequence[Callback] = ()
    loggers: Sequence[Logger] = ()
    progress: bool = False


class Training:
    """All that can be refused is refused on construction, before any file is made.

    Args:
        configs: One for each stacked seed, alike in all but the seed.
    """

    def __init__(
        self,
        configs: Sequence[RunConfig],
        task: Task,
        agent_class: type[Agent[Any]],
        extras: Extras,
    ) -> None:
        config, seeds = configs[0], [each.seed for each in configs]
        env = probe_env(config, task, agent_class)
        env.restart()
        features = env.state["observation"].shape[-1]
        row_bytes = sum(value.nbytes for value in env.state.values())
        hardware.require_memory(config, features, row_bytes, len(seeds))
        load = hardware.work(config, features, len(seeds))
        self.task, self.files = task, SeedCheckpoints()
        with _quiet_libraries():
            self.trainer = hardware.make_trainer(
                config,
                load,
                callbacks=list(extras.callbacks),
                logger=list(extras.loggers) or False,
                plugins=[self.files],
            )
        self.config = config = hardware.settle(config, self.trainer, load)
        if configs[0].driver == "compiled" != config.driver:
            log.warning("There is no C++ compiler with Python headers, so updates run uncompiled.")

        discounts = config.evolution.discounts if config.evolution else ()
        self.agent = agent_class(
            config.agent, env, seeds=seeds, discounts=discounts, driver=config.driver
        )
        self.experience = experience = Experience(
            self.agent,
            task.make_env,
            seeds=seeds,
            envs=config.envs,
            steps=config.steps,
            schedule_steps=config.schedule_steps or config.steps,
        )
        self.champion = Champion(experience, task.validate, config.validations)
        self.runs = [Run(replace(config, seed=seed), None) for seed in seeds]
        self.keeper = Keeper(self.runs, task, self.champion)
        self.keeper.circumstances = hardware.circumstances(config, self.trainer)
        ours: list[Callback] = [Bookkeeper(experience), self.champion, self.keeper]
        if config.evolution:
            ours.insert(1, Population(config.evolution, experience, self.champion))
        if extras.progress and self.trainer.is_global_zero:
            ours.append(ProgressBar(experience))
        self.trainer.callbacks[:0] = ours  # type: ignore[attr-defined]

    def run(self, folders: Sequence[RunFolder], *, resume: bool) -> list[dict[str, Any]]:
        """Train, judge, and return each seed's summary; on other ranks than the first, nothing.

        Raises:
            Stopped: On Ctrl-C or SIGTERM, once the checkpoints are whole.
        """
        with ExitStack() as stack:
            stack.enter_context(_own_process_settings(self.config.threads or 1))
            if not self.trainer.is_global_zero:
                if resume:
                    self._read_checkpoints(folders)
                self._fit(folders)
                return []
            for folder in folders:
                stack.enter_context(folder.claimed())
                if not resume:
                    folder.require_no_run()
            reached = self._read_checkpoints(folders) if resume else 0
            stack.enter_context(self._status_kept(folders))
            for run, folder in zip(self.runs, folders, strict=True):
                self._open(run, folder, reached)
            self._fit(folders)
            if self.keeper.signal:
                stop_at_once(self.keeper.signal)
            # A limit of the Trainer's, or a user's callback, may have ended it early.
            status = "finished" if self.experience.finished else "stopped"
            champions = map(self.champion.layers, range(len(folders)))
            policies = [greedy_policy(self.agent, layers) for layers in champions]
            verdicts = self.task.judge_all(policies, self.config.episodes)
            return [self._conclude(seed, verdict, status) for seed, verdict in enumerate(verdicts)]

    def _read_checkpoints(self, folders: Sequence[RunFolder]) -> int:
        """Get ready to resume, and return the steps reached; 0 where no checkpoint was written."""
        if not folders[0].checkpoint.exists():
            return 0
        checkpoints = [read_checkpoint(folder.checkpoint) for folder in folders]
        for run, folder, checkpoint in zip(self.runs, folders, checkpoints, strict=True):
            saved, now = flatten(checkpoint["toolkit"]["seeds"][0]), flatten(as_plain(run.config))
            for name, value in saved.items():
                if name.partition(".")[0] not in FREE_ON_RESUME and now.get(name) != value:
                    raise BadInput(
                        f"{folder.checkpoint} belongs to another run: its {name} is {value}, but "
                        f"config.yaml has {now.get(name)}. Put the run's own files back."
                    )
        about = checkpoints[0]["toolkit"]
        if self.config.steps + self.config.envs <= about["env_steps"]:
            raise BadInput(
                f"the run is already at step {about['env_steps']:,}: ask for more --steps"
            )
        now = self.keeper.circumstances
        changed = [name for name, value in about["circumstances"].items() if now.get(name) != value]
        if changed and self.trainer.is_global_zero:
            log.warning(
                f"The run continues, but not bit for bit: changed since its checkpoint: "
                f"{', '.join(changed)}."
            )
        self.files.resume_from = joined(checkpoints)
        return int(about["env_steps"])

    def _open(self, run: Run, folder: RunFolder, reached: int) -> None:
        run_id = folder.read_summary().get("id") or uuid.uuid4().hex[:12]
        write_text(folder.config, to_yaml(run.config))
        folder.rewind_metrics(reached)
        if not reached:
            self.task.keep_inputs(folder.path)
        zeros = {} if reached else {"env_steps": 0, "updates": 0, "train_seconds": 0.0}
        folder.update_summary(
            id=run_id,
            status="running",
            error=None,
            pid=os.getpid(),
            host=socket.gethostname(),
            **zeros,
            evaluation=None,
            circumstances=self.keeper.circumstances,
        )
        run.folder, run.mirror = folder, Mirror(folder, run.config, run_id)
        self.files.paths.append(folder.checkpoint)

    def _fit(self, folders: Sequence[RunFolder]) -> None:
        resuming = self.files.resume_from is not None
        with _quiet_libraries():
            self.trainer.fit(
                self.agent,
                datamodule=self.experience,
                ckpt_path=folders[0].checkpoint if resuming else None,
            )
        handle_signals(stop_at_once)

    def _conclude(self, seed: int, verdict: Verdict, status: str) -> dict[str, Any]:
        config, folder = self.runs[seed].config, self.runs[seed].folder
        assert folder is not None
        self.keeper.save_result(seed, folder)
        for name, text in verdict.files.items():
            write_text(folder.path / name, text)
        title = f"{config.recipe} on {config.task}, seed {config.seed}"
        draw_run(folder.picture, title, verdict.draw, folder.read_metrics())
        return folder.update_summary(
            status=status,
            evaluation=verdict.evaluation,
            baselines=verdict.baselines,
            table=verdict.table,
            episodes=verdict.episodes,
        )

    @contextmanager
    def _status_kept(self, folders: Sequence[RunFolder]) -> Iterator[None]:
        """However the block ends, the summaries tell it and the mirrors close."""
        patience = 2.0
        try:
            yield
            patience = PATIENCE
        except Stopped as stop:
            _mark_unfinished(folders, status="stopped")
            message = f"stopped with a checkpoint; continue with `toolkit resume {folders[0].path}`"
            raise Stopped(message, stop.exit_status - 128) from None
        except Exception as error:
            _mark_unfinished(folders, status="failed", error=str(error) or type(error).__name__)
            raise
        finally:
            for run in self.runs:
                if run.mirror:
                    run.mirror.close(patience)


def _mark_unfinished(folders: Sequence[RunFolder], **changes: str) -> None:
    for folder in folders:
        with suppress(Refusal):  # The disk may be the very trouble.
            if folder.read_summary().get("status") == "running":
                folder.update_summary(**changes)


@contextmanager
def _own_process_settings(threads: int) -> Iterator[None]:
    """Take over the signals and torch's threads, and give them back."""
    handlers, earlier = [signal.getsignal(number) for number in SIGNALS], torch.get_num_threads()
    handle_signals(stop_at_once)
    torch.set_num_threads(threads)
    try:
        yield
    finally:
        torch.set_num_threads(earlier)
        for number, handler in zip(SIGNALS, handlers, strict=True):
            with suppress(ValueError):  # Off the main thread, none was taken.
                signal.signal(number, handler)


@contextmanager
def _quiet_libraries() -> Iterator[None]:
    """Hide the libraries' tips and advice, which do not apply to this loop."""
    wanted = dict.fromkeys(("lightning.pytorch", "lightning.fabric", "torchrl"), logging.WARNING)
    wanted["lightning.pytorch.profilers"] = logging.INFO  # Their report is logged.
    earlier = {name: logging.getLogger(name).level for name in wanted}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message=r".*(GPU available but|LeafSpec|Total length of)")
        for name, level in wanted.items():
            logging.getLogger(name).setLevel(level)
        try:
            yield
        finally:
            for name, level in earlier.items():
                logging.getLogger(name).setLevel(level)

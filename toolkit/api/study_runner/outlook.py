"""Before any training: every arm is rehearsed, which checks it and tells how long it will take."""

import heapq
import json
import math
from concurrent.futures import Future
from typing import Any

from toolkit.api.study_runner.home import Home
from toolkit.api.study_runner.plan import Cell, Group, Plan
from toolkit.api.study_runner.pool import Answer, Pool
from toolkit.errors import BadInput, NoRoute, Refusal
from toolkit.runs.config import as_plain, suggestion
from toolkit.settings.run import RunConfig

WIDEST_STACK = 16
COMPILING_SECONDS = 30.0
COMPILED_SPEEDUP = 3.0
"""About what compiling costs, and gains on an update. Rehearsals do not wait for the compiler."""
PICTURE_SECONDS = 0.7


class Outlook:
    """The likely cost of a plan's jobs."""

    def __init__(self, plan: Plan, home: Home, jobs: int) -> None:
        self.plan, self.jobs = plan, jobs
        self.rehearsals: dict[str, dict[str, Any]] = home.memory["rehearsals"]
        self._settled: dict[str, dict[str, Any]] = home.memory["settled"]

    def rehearse(self, pool: Pool) -> None:
        """Refuse whatever a run or a scenario would. What was rehearsed before is not again."""
        plan = self.plan
        asked: dict[str, tuple[str, RunConfig, Future[Answer]]] = {}
        for cell, drafts in plan.drafts.items():
            seeds = len(self.stacks(cell, list(drafts[0].seeds), trial=False)[0])
            checks = [
                (group.label, group.config, "rehearse", {"seeds": seeds, "timed": not index})
                for index, group in enumerate(drafts)
            ]
            for name in plan.study.scenarios:
                changed = plan.scenario_config(drafts[0], name)
                checks.append((f"{cell.label}, scenario {name}", changed, "check_scenario", {}))
            for label, config, kind, more in checks:
                key = _key(plan.digest(config), bool(more.get("timed")))
                if key not in self.rehearsals and key not in asked:
                    asked[key] = label, config, pool.submit(kind, settings=as_plain(config), **more)
        for key, (label, config, future) in asked.items():
            answer = future.result()
            if "error" in answer:
                refusal = {2: BadInput, 3: NoRoute}.get(answer.get("exit_status", 1), Refusal)
                raise refusal(f"arm {label}: {answer['error']}")
            self.rehearsals[key] = answer["value"]
            if config.forecast and config.depart is None:
                self._settled.setdefault(_sea(config), answer["value"]["settled"])
        self._require_known_names()

    def settled(self, config: RunConfig) -> dict[str, Any]:
        """What must be alike for all runs on a forecast whenever they start: the departure."""
        return self._settled.get(_sea(config), {}) if config.depart is None else {}

    def stacks(self, cell: Cell, seeds: list[int], *, trial: bool) -> list[list[int]]:
        """Seeds in as few stacks as keep all workers busy."""
        groups = len(self.plan.cells) * (len(cell.candidates) if trial else 1)
        widest = self.plan.study.config.stack
        wanted = 1 if widest else self.jobs // groups
        count = min(len(seeds), max(wanted, math.ceil(len(seeds) / (widest or WIDEST_STACK))))
        return [
            seeds[i * len(seeds) // count : (i + 1) * len(seeds) // count] for i in range(count)
        ]

    def training_seconds(self, cell: Cell, group: Group, seeds: list[int]) -> float:
        """What is left of one stack's runs."""
        facts, config = self._facts(cell), group.config
        if "seconds" not in facts:
            return 0.0
        each = facts["seconds"]
        update = each["update"] / (COMPILED_SPEEDUP if facts["compiled"] else 1)
        whole = config.steps * (each["step"] + update * config.agent.updates_per_step)
        whole += config.validations * each["validation"]
        whole *= (1 + len(seeds) / facts["seeds"]) / 2  # About half the cost is shared by a stack.
        left = max(0, 1 - group.folder(seeds[0]).read_summary().get("env_steps", 0) / config.steps)
        verdict = PICTURE_SECONDS + (0 if config.episodes == 1 else each["verdict"])
        return float(left * (whole + COMPILING_SECONDS * facts["compiled"]) + len(seeds) * verdict)

    def remaining(self) -> tuple[int, float]:
        """The runs still to finish, and the likely seconds for them and the evaluations."""
        runs, costs = 0, []
        for cell in self.plan.cells:
            if cell.failure:
                continue
            # While a search is open, an earlier sitting's choice is the likeliest.
            final = cell.final or min(self.plan.drafts[cell], key=lambda g: len(g.unfinished()))
            for group in [final] if cell.final else [*cell.trials, final]:
                seeds = group.unfinished()
                runs += len(seeds)
                stacks = self.stacks(cell, seeds, trial=group is not final)
                costs += [self.training_seconds(cell, group, stack) for stack in stacks]
            for name in self.plan.study.scenarios:
                left = sum(not file.exists() for file in self.plan.verdict_files(final, name))
                costs.append(left * self._facts(cell).get("seconds", {}).get("verdict", 0))
        workers = [0.0] * self.jobs
        for cost in sorted(costs, reverse=True):
            heapq.heapreplace(workers, workers[0] + cost)
        return runs, max(workers)

    def _facts(self, cell: Cell) -> dict[str, Any]:
        return self.rehearsals[_key(self.plan.digest(self.plan.drafts[cell][0].config), True)]

    def _require_known_names(self) -> None:
        study, config = self.plan.study, self.plan.study.config
        timed = {
            cell: facts for cell in self.plan.cells if "scores" in (facts := self._facts(cell))
        }
        arms = [arm.name for arm in study.arms]
        baselines = {name for facts in timed.values() for name in facts["baselines"]}
        if twice := baselines.intersection(arms):
            raise BadInput(f"{twice.pop()} is the name of a baseline: call the arm otherwise")
        scores = {name for facts in timed.values() for name in facts["scores"]}
        bounded = [*config.convergence.at_least, *config.convergence.at_most]
        for setting, names, known in (
            ("against", config.against, [*arms, *sorted(baselines)]),
            ("pictures", config.pictures, arms),
            ("select_by", [config.select_by], sorted(scores)),
            ("convergence", bounded, sorted(scores)),
        ):
            for name in names if timed else ():
                if name not in known:
                    hint = suggestion(name, known)
                    hint = hint if hint.endswith("?") else f": choose from {', '.join(known)}"
                    raise BadInput(f"{setting} names {name}, which this study lacks{hint}")


def _key(digest: str, timed: bool) -> str:
    return f"{digest} timed" if timed else digest


def _sea(config: RunConfig) -> str:
    return json.dumps([config.task_kind, *config.forecast])

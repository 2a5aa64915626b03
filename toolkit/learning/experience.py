"""The off-policy loop's data: collect, remember and sample, once for each block of updates."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from lightning.pytorch import LightningDataModule, Trainer
from torch import Tensor

from toolkit.learning.agent import Agent
from toolkit.learning.drivers import Batch
from toolkit.learning.environment import BatchedEnv
from toolkit.learning.networks import Layers
from toolkit.learning.replay import Replay, reshard
from toolkit.learning.seeds import derive, generator

EnvMaker = Callable[[Sequence[int], int, torch.device], BatchedEnv]
"""From the seeds, the environments for each and a device, to a batched environment."""

LONGEST_BLOCK = 64
"""Environment steps in a block at most, so that stopping is prompt."""

TALLIES = ("episodes", "return", "steps", "success")


class Experience(LightningDataModule):
    """Environments, generators and replay rows: one set for each seed on each rank.

    Counts of steps, environments and batch rows are for one seed, summed over ranks.

    Args:
        steps: Transitions to collect, rounded up to a whole step of all environments.
        schedule_steps: Transitions over which exploration and other schedules run.
    """

    trainer: Trainer

    def __init__(
        self,
        agent: Agent[Any],
        make_env: EnvMaker,
        *,
        seeds: Sequence[int],
        envs: int,
        steps: int,
        schedule_steps: int,
    ) -> None:
        super().__init__()
        self.agent, self.make_env, self.seeds, self.envs = agent, make_env, seeds, envs
        self.steps, self.schedule_steps = steps, schedule_steps
        config = agent.config
        self.warmup = min(config.warmup_steps, schedule_steps // 4)
        wanted = round(config.updates_per_block / (envs * config.updates_per_step))
        self.block_steps = min(max(wanted, 1), LONGEST_BLOCK)
        self.env_steps = self.updates = self._steps_before_block = 0
        self.actors: Callable[[], Layers] = agent.actors
        """Who acts; each gets an equal run of a seed's environments."""
        self.noise_scale: Tensor | None = None
        """(actors, 1, 1) factors on the actors' exploration noise."""
        self.records: list[dict[str, float]] = [{} for _ in seeds]
        """Each seed's figures since the last block, for callbacks to add to and to log."""
        self.exact = True
        """Whether the running episodes were restored, if the run was resumed."""
        self.latest: dict[str, float] = {}
        """The first seed's last logged value of each figure."""

    @property
    def progress(self) -> float:
        """How far the schedules have run, from 0 to 1."""
        return min(1.0, self.env_steps / self.schedule_steps)

    @property
    def finished(self) -> bool:
        """Whether all transitions are collected."""
        return self.env_steps >= self.steps

    def due(self, times: int) -> bool:
        """Whether the last block ended the run or one of `times` equal parts of the schedule."""
        every = max(1, self.schedule_steps // times)
        return self.finished or self.env_steps // every > self._steps_before_block // every

    def setup(self, stage: str) -> None:
        rank, ranks = self.trainer.global_rank, self.trainer.world_size
        device = self.trainer.strategy.root_device
        # Ranks build their task apart, and one that departs "now" would differ between them.
        self.make_env = self.trainer.strategy.broadcast(self.make_env)
        env_seeds = [derive(seed, "episodes", rank) for seed in self.seeds]
        self.env = self.make_env(env_seeds, self.envs // ranks, device)
        self.env.restart()
        self.generators = [generator(seed, "experience", rank, device) for seed in self.seeds]
        capacity = math.ceil(self.agent.config.replay_size / ranks)
        self.replay = Replay(self.generators, capacity, self.agent.config.priority_exponent)
        shape = (len(self.seeds), self.env.envs, len(TALLIES))
        self.running = torch.zeros(shape[:2], device=device)
        """(seeds, envs) return of each episode so far."""
        self.ended = torch.zeros(shape, device=device)
        """(seeds, envs, tallies) sums over the last block; "steps" counts all, the rest ends."""
        self._unlogged = torch.zeros_like(self.ended)

    def train_dataloader(self) -> "Experience":
        return self

    def __len__(self) -> int:
        """Blocks left. Given a length, Lightning fetches none ahead of its updates."""
        return math.ceil(max(0, self.steps - self.env_steps) / (self.envs * self.block_steps))

    def __iter__(self) -> Iterator[dict[str, Any]]:
        while not self.finished:
            self._steps_before_block = self.env_steps
            self._collect(
                min(self.block_steps, math.ceil((self.steps - self.env_steps) / self.envs))
            )
            yield {"batches": self._sample(), "progress": self.progress}

    def start_over(self, seed: int, draws: Tensor) -> None:
        """Drop one seed's running episodes, and begin those of (envs,) draws."""
        env = self.env
        rows = torch.arange(len(env.next_draw), device=self.running.device) // env.envs == seed
        env.next_draw = env.next_draw.masked_scatter(rows, draws.to(rows.device))
        env.restart(rows)
        self.running[seed] = 0

    def episode_means(self) -> list[dict[str, float]]:
        """For each seed, the training episodes that have ended on any rank since the last call."""
        sums = self.trainer.strategy.reduce(self._unlogged.sum(1), reduce_op="sum").tolist()
        means = []
        for seed, (episodes, total, steps, successes) in enumerate(sums):
            record = {}
            if episodes:
                self._unlogged[seed] = 0
                record = {"return": total / episodes, "episode_steps": steps / episodes}
                record["episodes"] = episodes
                if "success" in self.env.state:
                    record["success_rate"] = successes / episodes
            means.append(record)
        return means

    @torch.no_grad()
    def _collect(self, count: int) -> None:
        agent, env, seeds = self.agent, self.env, len(self.seeds)
        layers = self.actors()
        actors = len(layers[0])
        noise = torch.cat([agent.acting_noise((count, env.envs), g) for g in self.generators], 1)
        noise = noise.unflatten(1, (actors, -1)).to(agent.dtype)
        if self.env_steps < self.warmup:
            act = agent.warm_up
        else:
            act = agent.explore
            noise = noise if self.noise_scale is None else noise * self.noise_scale

        kept, progress = ("observation", *agent.remembered), self.progress
        moments = []
        for step_noise in noise:
            before = env.state
            shown = {key: before[key].unflatten(0, (actors, -1)) for key in env.shown}
            shown["observation"] = shown["observation"].to(noise.dtype)
            action = act(layers, shown, step_noise, progress).flatten(0, 1)
            action = action if agent.discrete else action.float()
            reward, terminated, truncated = env.move(action)
            after, done = env.state, terminated | truncated
            moments.append(
                {key: before[key] for key in kept}
                | {"action": action, "reward": reward, "next_observation": after["observation"]}
                | {"terminated": terminated, "done": done, "success": after.get("success", done)}
            )
            env.restart(done)

        block = {key: torch.stack([moment[key] for moment in moments]) for key in moments[0]}
        self._tally(block["reward"], block.pop("done"), block.pop("success"))
        block["continues"] = (~block.pop("terminated")).float()
        self.replay.add(
            {
                key: value.unflatten(1, (seeds, -1)).transpose(1, 2).flatten(0, 1)
                for key, value in block.items()
            }
        )
        self.env_steps += count * self.envs

    def _tally(self, reward: Tensor, done: Tensor, success: Tensor) -> None:
        """Sum up the episodes that ended in a block, from (steps, rows) outcomes."""
        before_an_end = done.flip(0).cumsum(0).flip(0) > 0
        any_end, carried = before_an_end[0], self.running.flatten()
        returns = (reward * before_an_end).sum(0) + carried * any_end
        self.running = (carried + reward.sum(0) - returns).view_as(self.running)
        steps = torch.full_like(returns, len(reward))
        sums = [done.sum(0), returns, steps, (success & done).sum(0)]
        self.ended = torch.stack(sums, -1).view_as(self.ended)
        self._unlogged += self.ended

    def _sample(self) -> Batch:
        agent, config = self.agent, self.agent.config
        earned = math.floor(max(0, self.env_steps - self.warmup) * config.updates_per_step)
        updates, self.updates = earned - self.updates, earned
        if not updates:
            return {}
        size = config.batch_size // self.trainer.world_size
        correction = config.priority_correction + (1 - config.priority_correction) * self.progress
        batches = self.replay.sample(agent.learners, updates, size, correction)
        if agent.update_noise:
            shape = (agent.learners, updates, size, agent.update_noise)
            batches["noise"] = torch.cat(
                [torch.randn(shape, generator=g, device=g.device) for g in self.generators]
            )
        return batches

    def state_dict(self) -> dict[str, Any]:
        """The counters, and under "seeds" a list for each seed of what each rank holds."""
        mine = [
            {
                "generator": self.generators[seed].get_state(),
                "device": self.generators[seed].device.type,
                "env": self.env.snapshot(seed),
                "replay": self.replay.snapshot(seed),
                "running": self.running[seed].clone(),
                "unlogged": self._unlogged[seed].clone(),
            }
            for seed in range(len(self.seeds))
        ]
        ranks: list[Any] = [mine] * self.trainer.world_size
        if len(ranks) > 1:
            torch.distributed.gather_object(mine, ranks if self.trainer.is_global_zero else None)
        seeds = [list(parts) for parts in zip(*ranks, strict=True)]
        return {"env_steps": self.env_steps, "updates": self.updates, "seeds": seeds}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Go on exactly; or, on other ranks or devices, with the same replay and new episodes."""
        self.env_steps, self.updates = state_dict["env_steps"], state_dict["updates"]
        rank, ranks, saved = self.trainer.global_rank, self.trainer.world_size, state_dict["seeds"]
        layout = len(saved[0]), saved[0][0]["device"], len(saved[0][0]["running"])
        self.exact = layout == (ranks, self.running.device.type, self.env.envs)
        if not self.exact:
            shards = [[part["replay"] for part in parts] for parts in saved]
            self.replay.restore([reshard(old, rank, ranks, self.replay.capacity) for old in shards])
            for seed, stream in zip(self.seeds, self.generators, strict=True):
                stream.manual_seed(derive(seed, f"experience after {self.env_steps}", rank))
            return
        mine = [parts[rank] for parts in saved]
        self.env.restore([part["env"] for part in mine])
        self.replay.restore([part["replay"] for part in mine])
        for seed, part in enumerate(mine):
            self.generators[seed].set_state(part["generator"])
            self.running[seed], self._unlogged[seed] = part["running"], part["unlogged"]

"""One training by Stable-Baselines3 or SBX, for `training.py`.

It writes `metrics.jsonl` with the fields of ours that the benchmark reads.
"""

import importlib
import json
import sys
from pathlib import Path

import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.noise import NormalActionNoise

RECORD_EVERY = 64


class Recorder(BaseCallback):
    """Notes the updates so far, and scores the greedy policy on ten episodes now and then."""

    def __init__(self, job, file):
        super().__init__()
        self.job, self.file, self.validated = job, file, 0

    def _on_rollout_start(self):
        steps = self.num_timesteps
        if steps % RECORD_EVERY:
            return
        record = {"env_steps": steps, "updates": self.model._n_updates}
        if steps * self.job["validations"] // self.job["steps"] > self.validated:
            self.validated += 1
            episodes = make_vec_env(self.job["task"], 10, seed=10_000)
            record["validation/return"] = float(evaluate_policy(self.model, episodes, 10)[0])
        print(json.dumps(record), file=self.file, flush=True)

    def _on_step(self):
        return True


def main(job, folder):
    torch.set_num_threads(1)
    options = {
        "learning_rate": job["learning_rate"],
        "gamma": job["discount"],
        "tau": job["target_rate"],
        "batch_size": job["width"],
        "buffer_size": 100_000,
        "learning_starts": job["warmup"],
        "train_freq": job["block"] // job["envs"],
        "gradient_steps": job["block"],
        "policy_kwargs": {"net_arch": [job["width"]] * 2},
        "seed": job["seed"],
        "device": "cpu",
    }
    if job["algorithm"] == "ddpg":
        options["action_noise"] = NormalActionNoise(np.zeros(1), np.full(1, 0.3))
    if job["algorithm"] == "sac":
        options["ent_coef"] = "auto_0.2"
    if job["algorithm"] == "dqn":  # Their usual target, a copy now and then, is the cheaper one.
        options |= {"tau": 1.0, "target_update_interval": 200}
    learner = getattr(importlib.import_module(job["library"]), job["algorithm"].upper())
    envs = make_vec_env(job["task"], job["envs"], seed=job["seed"])
    model = learner("MlpPolicy", envs, **options)
    with (folder / "metrics.jsonl").open("w") as file:
        model.learn(job["steps"], callback=Recorder(job, file))


if __name__ == "__main__":
    main(json.loads(sys.argv[1]), Path(sys.argv[2]))

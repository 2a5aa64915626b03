"""Run folders written by hand, for everything that only reads them."""

import json
import socket
import time

from toolkit.api.training import configure
from toolkit.runs.config import to_yaml
from toolkit.runs.folder import RunFolder

HOSTILE = "[bold]<script>"

LIVE = {
    "format": 1,
    "env_steps": 300,
    "aspect": 1.0,
    "label": "current, m/s",
    "shade": [[0.1, 0.2, 0.3, 0.4]] * 3 + [[None] * 4],
    "arrows": [[0.8, 0.1, -1.0, 0.0]],
    "tracks": {"policy": [[0.1, 0.1], [0.9, 0.6]]},
    "marks": {"start": [0.1, 0.1], "goal": [0.9, 0.6]},
}


def write_run(path, *, recipe="apf_dqn", returns=(1, 2, 3), status="finished", **settings):
    """A run that logs `returns` at steps 100, 200, ..., two seconds apart, and scores the last."""
    folder = RunFolder(path)
    path.mkdir(parents=True, exist_ok=True)
    folder.config.write_text(to_yaml(configure(recipe, {"steps": 1000} | settings)[1]))
    for row, value in enumerate(returns, 1):
        add_row(folder, row, value)
    folder.live.write_text(json.dumps(LIVE))
    folder.policy.write_bytes(b"weights")
    verdict = {
        "evaluation": {"return": returns[-1]},
        "baselines": {"E-APF": {"return": 0.25}},
        "table": [["", "return"], ["policy", f"{returns[-1]}"], ["E-APF", "0.25"]],
    }
    folder.update_summary(
        id=f"id{abs(hash(path)):x}",
        status=status,
        host=socket.gethostname(),
        env_steps=100 * len(returns),
        circumstances={"torch": "2.13.0"},
        **verdict if status == "finished" else {},
    )
    return folder


def add_row(folder, row, value):
    folder.append_metrics({"env_steps": 100 * row, "seconds": 2 * row, "validation/return": value})


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return outcome

"""Whole studies, with real training in worker processes."""

import json
from pathlib import Path

import pytest

from toolkit.api import BadInput, evaluate, study

RECIPE = """
from dataclasses import dataclass, replace

from toolkit.learning.dqn import DQN
from toolkit.recipes import dqn
from toolkit.settings.agents import DQNConfig

@dataclass(frozen=True, kw_only=True)
class Config(DQNConfig):
    teacher: str = ""
    broken: bool = False

class Mine(DQN):
    def loss(self, *arguments):
        if self.config.broken:
            raise RuntimeError("it broke")
        return super().loss(*arguments)

defaults = replace(dqn.RECIPE.defaults, agent=Config(hidden=(8,), updates_per_step=0.05))
RECIPE = replace(dqn.RECIPE, agent=Mine, defaults=defaults)
"""

STUDY = """
seeds: 2
validation_seeds: 1
settings: {recipe: mine.py, steps: 256, envs: 32, episodes: 1, validations: 1}
arms:
  tuned:
    search: {agent.broken: [true, false]}
  broken: {agent.broken: true}
  orphan: {agent.teacher: "@broken"}
  pupil: {agent.teacher: "@tuned"}
scenarios:
  calm: {flow: still}
measures: [return, optimal_seconds]
pictures: [tuned]
"""


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    home = tmp_path_factory.mktemp("study")
    (home / "mine.py").write_text(RECIPE)
    (home / "mine.yaml").write_text(STUDY)
    return study(home / "mine.yaml", out=home / "out", jobs=1)


def test_a_failed_arm_loses_only_itself_and_those_that_need_it(done):
    assert done.results["failures"] == {
        "broken": "RuntimeError: it broke",
        "orphan": "it needs broken, which failed",
    }
    assert [arm["method"] for arm in done.results["arms"]] == ["tuned", "pupil"]
    assert [row["selected"] for row in done.results["search"]] == [False, True]


def test_an_arm_is_given_the_trained_run_that_it_names(done):
    tuned, pupil = done.results["arms"]

    assert Path(pupil["settings"]["agent"]["teacher"]) == done.folder / tuned["runs"][0]


def test_a_scenario_is_the_trained_policy_evaluated_there(done):
    run = done.folder / done.results["arms"][0]["runs"][1]
    expected = evaluate(run, {"flow": "still"}, recipe=done.folder.parent / "mine.py").evaluation

    rows = [row for row in done.results["seeds"] if (row["method"], row["seed"]) == ("tuned", 1)]
    as_trained, calm = rows
    assert (calm["scenario"], calm["return"]) == ("calm", pytest.approx(expected["return"]))
    assert as_trained["optimal_seconds"] == pytest.approx(48.8, abs=0.1)
    assert calm["optimal_seconds"] != pytest.approx(48.8, abs=0.5)


def test_every_file_is_written(done):
    assert json.loads((done.folder / "results.json").read_text()) == done.results
    assert {file.name for file in done.folder.glob("[!.]*.*")} == {
        *("study.json", "results.json", "tables.tex", "pictures.png"),
        *("results.csv", "comparisons.csv", "seeds.csv", "search.csv"),
        *("scores.png", "scores.pdf", "differences.png", "differences.pdf"),
        *("curves.png", "curves.pdf"),
    }


def test_an_estimate_counts_only_what_is_left(done):
    again = study(done.folder.parent / "mine.yaml", out=done.folder, estimate=True)

    # Four arms of two seeds and two trials; the failed trial is tried again, and as that could
    # change the choice, the pupil counts along with the two failed arms.
    assert (done.runs, again.runs) == (10, 7)
    assert 0 < again.estimated_seconds < done.estimated_seconds


def test_an_arm_that_cannot_act_in_its_task_is_refused_before_anything_is_written(tmp_path):
    content = {"arms": ["sac", "dqn"], "settings": {"task": "gym:CartPole-v1"}}

    with pytest.raises(BadInput, match=r"arm sac: .* discrete actions"):
        study(content, out=tmp_path / "out", jobs=1)
    assert not (tmp_path / "out").exists()

"""Results from run folders written by hand, so that every answer is known."""

import csv

import pytest
from scipy import stats

from toolkit.api.study_runner.home import Home
from toolkit.api.study_runner.outlook import Outlook
from toolkit.api.study_runner.plan import Plan
from toolkit.api.study_runner.reading import read_study
from toolkit.api.study_runner.results import gather
from toolkit.api.study_runner.schedule import Schedule
from toolkit.api.study_runner.scores import training_scores, verdict_scores
from toolkit.errors import BadInput
from toolkit.export.study_tables import write_tables
from toolkit.settings.study import Convergence

RULE = Convergence(streak=3, at_least={"arrived": 1}, at_most={"steps": 56})


def finish(group, tests, validations=None):
    for seed, test, validation in zip(group.seeds, tests, validations or tests, strict=True):
        folder = group.folder(seed)
        folder.update_summary(
            status="finished",
            policy_env_steps=10,
            evaluation={"return": test},
            baselines={"idle": {"return": 1.0}},
        )
        folder.append_metrics({"env_steps": 10, "validation/return": validation})
        folder.append_metrics({"env_steps": 20, "validation/return": -validation})


def results_of(plan):
    return gather(plan, Schedule(plan, Outlook(plan, Home(plan), 1)).failures())


def validations(steps):
    return [
        {"env_steps": 100 * (n + 1), "train/episodes": 5, "validation/return": 0}
        | {"validation/arrived": float(count > 0), "validation/steps": abs(count)}
        for n, count in enumerate(steps)
    ]


def test_convergence_is_the_start_of_the_first_whole_streak():
    # A quick crash (-5) and a slow arrival (57) each break a streak.
    scores = training_scores(validations([52, 53, -5, 52, 57, 56, 51, 51, 90]), RULE)

    assert scores == {"converged": 1, "transitions_to_converge": 600, "episodes_to_converge": 30}


def test_a_run_that_never_converges_counts_in_full():
    scores = training_scores(validations([60, 60, 52, 52]), RULE)

    assert scores == {"converged": 0, "transitions_to_converge": 400, "episodes_to_converge": 20}


def test_training_success_weighs_every_episode_alike():
    rows = [
        {"env_steps": 1, "train/episodes": 9, "train/success_rate": 0.0},
        {"env_steps": 2, "train/episodes": 1, "train/success_rate": 1.0},
    ]
    assert training_scores(rows, Convergence()) == {"train.success_rate": 0.1}


def test_episodes_pair_only_the_scores_that_are_their_mean():
    jittered = {"success_rate": 0.5, "steps": 60}
    own, _ = verdict_scores(
        {
            "evaluation": {"seconds": 55, "optimal_seconds": 50, "jittered": jittered},
            "episodes": {"success": [1, 0], "steps": [60, 200], "seconds": [50, 60]},
        }
    )
    assert own.episodes == {"jittered.success_rate": [1, 0]}
    assert own.means["gap_percent"] == pytest.approx(10)


def test_arms_are_paired_by_seed_and_their_names_stay_text(tmp_path):
    odd = "=A_1 & 50%"
    content = {"arms": {"plain": "dqn", odd: "apf_dqn"}, "seeds": 4}
    plan = Plan(read_study(content, {}, {}), tmp_path)
    plain, better = [10, 200, 3000, 40], [11, 202, 3003, 44]
    for (group,), scores in zip(plan.drafts.values(), (plain, better), strict=True):
        finish(group, scores)

    results = results_of(plan)
    write_tables(tmp_path, results)

    arm, baseline = results["comparisons"]
    expected = stats.ttest_rel(better, plain).confidence_interval()
    assert (arm["low"], arm["high"]) == pytest.approx(tuple(expected))
    assert (arm["difference"], arm["p"], arm["p_holm"]) == (2.5, 2 / 2**4, 4 / 2**4)
    assert (baseline["method"], baseline["difference"]) == ("idle", 1 - 812.5)
    rows = csv.DictReader((tmp_path / "results.csv").read_text().splitlines())
    assert [row["method"] for row in rows] == ["plain", f"'{odd}", "idle"]
    latex = (tmp_path / "tables.tex").read_text()
    assert r"=A\_1 \& 50\% $-$ plain & 2.5 & 0.4 to 4.6 & 0.3 & 0.12 & 0.25 \\" in latex


@pytest.mark.parametrize(("select", "chosen"), [("highest", 0.9), ("lowest", 0.5)])
def test_selection_reads_validation_scores_and_reports_other_seeds(tmp_path, select, chosen):
    content = {"arms": ["dqn"], "search": {"agent.discount": [0.5, 0.7, 0.9]}, "select": select}
    plan = Plan(read_study(content, {}, {"seeds": 2, "validation_seeds": 2}), tmp_path)
    (cell,) = plan.cells
    for candidate, test, validation in zip(cell.candidates, (0, 9, -9), (1, 2, 3), strict=True):
        finish(plan.group(cell, candidate, trial=True), [test] * 2, [validation] * 2)
    finish(plan.group(cell, {"agent.discount": chosen}), [100, 102])

    results = results_of(plan)

    assert results["arms"][0]["selected"] == {"agent.discount": chosen}
    assert [row["validation_score"] for row in results["search"]] == [1, 2, 3]
    assert results["means"][0]["mean"] == 101
    assert not set(cell.trials[0].seeds) & set(cell.final.seeds)


def test_a_run_extended_by_hand_is_not_taken_for_the_studys(tmp_path):
    plan = Plan(read_study({"arms": ["dqn"], "seeds": 1}, {"steps": 10}, {}), tmp_path)
    ((group,),) = plan.drafts.values()
    finish(group, [1])
    group.folder(0).config.write_text("steps: 20\n")

    with pytest.raises(BadInput, match="has steps 20, not the study's 10"):
        results_of(plan)


def test_results_are_never_overwritten_by_those_of_other_settings(tmp_path):
    def home(steps):
        return Home(Plan(read_study({"arms": ["dqn"]}, {"steps": steps}, {}), tmp_path))

    with home(10).claimed():
        (tmp_path / "results.csv").write_text("of ten steps")
    with home(10).claimed() as moved:
        assert moved is None
    with home(20).claimed() as moved:
        assert (tmp_path / moved / "results.csv").read_text() == "of ten steps"

    (tmp_path / "study.json").unlink()
    (tmp_path / "results.csv").write_text("someone's own")
    with pytest.raises(BadInput, match="choose another --out"):
        home(20)


def test_two_baselines_are_paired_by_episode(tmp_path):
    plan = Plan(read_study({"arms": ["dqn"], "seeds": 2, "against": ["idle"]}, {}, {}), tmp_path)
    ((group,),) = plan.drafts.values()
    finish(group, [5, 6])
    idle, keen = [0.0, 1.0, 2.0], [1.0, 3.0, 8.0]
    for seed in group.seeds:
        group.folder(seed).update_summary(
            baselines={"idle": {"return": 1.0}, "keen": {"return": 4.0}},
            episodes={"return_idle": idle, "return_keen": keen},
        )

    _, row = results_of(plan)["comparisons"]

    assert (row["method"], row["difference"], row["p"]) == ("keen", 3, None)
    assert (row["low"], row["high"]) == pytest.approx(
        stats.ttest_rel(keen, idle).confidence_interval()
    )

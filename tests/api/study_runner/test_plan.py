import math

import pytest

from toolkit.api.study_runner.plan import Plan
from toolkit.api.study_runner.reading import read_study
from toolkit.errors import BadInput
from toolkit.recipes.studies import NAMES


@pytest.fixture
def plan_of(tmp_path):
    def make(text, flags=None, out="out"):
        (tmp_path / "s.yaml").write_text(text)
        return Plan(read_study(tmp_path / "s.yaml", flags or {}, {}), tmp_path / out)

    return make


def configs(plan):
    return [group.config for groups in plan.drafts.values() for group in groups]


def names(plan):
    return [group.path.name for groups in plan.drafts.values() for group in groups]


@pytest.mark.parametrize("name", NAMES)
def test_built_in_studies_give_every_arm_the_same_transitions(name, tmp_path):
    plan = Plan(read_study(name, {}, {}), tmp_path / "mine")

    budgets = {(config.task, config.steps) for config in configs(plan)}
    assert len(budgets) == len(dict(budgets))  # One for each task.
    assert len(set(names(plan))) == len(plan.cells) > 1
    assert {(config.wandb.group, config.threads) for config in configs(plan)} == {("mine", 1)}


def test_flags_beat_arms_which_beat_shared_settings(plan_of):
    text = """
    settings: {steps: 10, envs: 2}
    arms: {dqn: , wide: {recipe: dqn, envs: 4, steps: 20, agent: {discount: 0.5}}}
    conditions: {flow: [uniform, still]}
    search: {agent.discount: [0.8, 0.9], agent.batch_size: [8, 16]}
    """
    plan = plan_of(text, {"steps": "30", "flow": "single_gyre", "agent.batch_size": 32})

    assert [(c.envs, c.agent.discount) for c in configs(plan)] == [(2, 0.8), (2, 0.9), (4, 0.5)]
    assert {(c.steps, c.flow, c.agent.batch_size) for c in configs(plan)} == {
        (30, "single_gyre", 32)
    }


def test_random_search_is_even_in_the_logarithm_and_alike_for_all_arms(plan_of):
    text = """
    arms: [dqn, apf_dqn]
    search: {agent.learning_rate: 1e-5 to 1e-1 log, agent.batch_size: 16 to 64}
    trials: 40
    """
    first, second = (cell.candidates for cell in plan_of(text).cells)

    exponents = [math.log10(candidate["agent.learning_rate"]) for candidate in first]
    assert first == second and len(first) == 40
    assert -5 <= min(exponents) < -4 and -2 < max(exponents) <= -1
    assert sum(exponents) / 40 == pytest.approx(-3, abs=0.6)
    assert all(candidate["agent.batch_size"] in range(16, 65) for candidate in first)
    assert plan_of(text.replace("40", "3")).cells[0].candidates == first[:3]


def test_folders_follow_settings_and_file_contents_but_not_spelling_or_place(plan_of, tmp_path):
    recipe = tmp_path / "mine.py"
    recipe.write_text("from toolkit.recipes.dqn import RECIPE\n")
    text = "arms: {a: mine.py}\nsettings: {steps: 1000}"
    before = names(plan_of(text))

    assert names(plan_of(text.replace("1000", "1e3"), out="elsewhere")) == before
    assert names(plan_of(text, {"steps": 1001})) != before
    recipe.write_text("from toolkit.recipes.dqn import RECIPE\nCHANGED = True\n")
    assert names(plan_of(text)) != before


def test_folders_follow_the_weights_of_a_run_that_a_setting_names(plan_of, tmp_path):
    text = f"arms: [dqn]\nsettings: {{trainer.default_root_dir: {tmp_path}}}"
    (tmp_path / "policy.safetensors").write_text("first")
    before = names(plan_of(text))

    (tmp_path / "policy.safetensors").write_text("retrained")
    assert names(plan_of(text)) != before


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("seeds: 3", "list the methods"),
        ("arms: [dqn]\nseed: 3", "did you mean seeds"),
        ("arms: [dqn]\ntask: gym:X", "under `settings`"),
        ("arms: [dqn]\nseeds: 0", "seeds must be at least 1"),
        ("arms: [dqn]\nformat: 2", "upgrade"),
        ("arms: [dqn, dqn]", "twice"),
        ("arms: [dqn, dqm]", "arm dqm: unknown recipe"),
        ("arms: {a: {recipe: dqn, seed: 1}}", "chooses each run's seed"),
        ("arms: {a: {recipe: dqn, map: '@b'}}", "no arm above"),
        ("arms: [dqn]\nsettings: {trainer.devices: 2}", "--jobs"),
        ("arms: [dqn]\nconditions: {envs: 2}", "needs a list"),
        ("arms: [dqn]\nconditions: {envs: [2]}\nsearch: {envs: [1, 3]}", "also one of the"),
        ("arms: [dqn]\nsearch: {agent.discount: [0.9, 2]}", "discount must be"),
        ("arms: [dqn]\nsearch: {agent.discont: [0.9]}", "did you mean agent.discount"),
        ("arms: [dqn]\nsearch: {agent.discount: 0 to 1 log}", "above 0"),
        ("arms: [dqn]\nscenarios: {odd: {agent.hidden: 3}}", "scenario odd"),
    ],
)
def test_a_wrong_study_is_refused_by_name(plan_of, text, cause):
    with pytest.raises(BadInput, match=cause):
        plan_of(text)

import pytest

from toolkit.api.training import configure
from toolkit.errors import BadInput
from toolkit.recipes.catalogue import NAMES, find_recipe
from toolkit.runs.config import to_yaml
from toolkit.settings.describe import settings_of

CLEAN = (
    "seed: 3\nsteps: 20000\nagent:\n  hidden: [8, 4]\n  learning_rate: 0.002\n  dueling: false\n"
)


def from_text(tmp_path, text, encoding="utf-8", **settings):
    (tmp_path / "run.yaml").write_bytes(text.encode(encoding))
    return configure("dqn", settings, tmp_path / "run.yaml")[1]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8"),
        (CLEAN.replace("\n", "\r\n"), "utf-8-sig"),
        (CLEAN, "utf-16"),
        (CLEAN.upper(), "utf-8"),
        (CLEAN.replace(": ", ":\xa0").replace("  ", "\xa0 "), "utf-8"),
        ("# My run\n---\n" + CLEAN.replace("false", "No").replace("0.002", "2e-3"), "utf-8"),
        (CLEAN.replace("20000", "2e4").replace("[8, 4]", "8; 4"), "utf-8"),
        (CLEAN.replace("agent:\n", "").replace("  ", "agent.").replace("_", "-"), "utf-8"),
    ],
)
def test_a_config_reads_the_same_however_it_was_saved(tmp_path, text, encoding):
    config = from_text(tmp_path, text, encoding)
    assert (config.seed, config.steps, config.agent.hidden) == (3, 20_000, (8, 4))
    assert (config.agent.learning_rate, config.agent.dueling) == (0.002, False)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("agent:\n  discount: 0,9\n", "agent.discount.*decimal point"),
        ("steps: 20.000\n", "steps is a whole number"),
        ("seed: 1\nSeed: 2\n", "line 2.*twice"),
        ("agent.discount: 0.5\nagent:\n  discount: 0.6\n", "agent.discount is set twice"),
        ("agent:\n\tdiscount: 0.5\n", "line 2"),
        ("My run\n", "name: value"),
        ("agent:\n  discont: 0.5\n", "did you mean agent.discount"),
        ("agent:\n  discount: .nan\n", "agent.discount"),
        ("agent:\n  discount: nan\n", "agent.discount must be"),
        ("recipe: sac\n", "for the recipe sac"),
        ("format: 2\n", "format 2"),
        ("seed: &a 1\nsteps: *a\n", "aliases"),
        ("task: gym:CartPole-v1\nflow: still\n", "flow means nothing"),
        ("evolution:\n  population: 5\n", "unknown setting evolution.population"),
    ],
)
def test_a_doubtful_config_is_refused_by_name(tmp_path, text, cause):
    with pytest.raises(BadInput, match=cause):
        from_text(tmp_path, text)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [({}, 40), ({"steps": 20_000}, 10), ({"steps": 9}, 4), ({"steps": 9, "validations": 30}, 30)],
)
def test_a_shortened_run_validates_less_often_unless_told(settings, expected):
    assert configure("apf_dqn", settings)[1].validations == expected


def test_flags_beat_the_file_which_beats_the_preset(tmp_path):
    text = "preset: paper\nseed: 1\nnavigation:\n  state:\n    window: 3\n"
    config = from_text(tmp_path, text, seed=2)
    assert (config.seed, config.navigation.state.window, config.navigation.state.history) == (
        2,
        3,
        10,
    )


@pytest.mark.parametrize("name", NAMES)
def test_every_recipe_and_preset_survives_its_own_yaml_and_explains_itself(name, tmp_path):
    for preset in (None, *find_recipe(name).presets):
        config = configure(name, {"preset": preset, "trainer.max_time": "00:01:00:00"})[1]
        (tmp_path / "config.yaml").write_text(to_yaml(config))
        assert configure(name, file=tmp_path / "config.yaml")[1] == config
    assert {each.name for each in settings_of(config) if not each.help} <= config.foreign_settings

"""The manual's examples run, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

from toolkit import api
from toolkit.runs.folder import RunFolder

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("source", blocks("CONTRIBUTING.md", "python"), ids=range(3))
def test_a_users_own_recipe_trains_resumes_and_is_never_loaded_unasked(source, tmp_path):
    file, run = tmp_path / "mine.py", tmp_path / "run"
    file.write_text(source)

    api.recipe(file, {"steps": 80, "validations": 1, "episodes": 2}, out=run)
    with pytest.raises(api.BadInput, match="--recipe"):
        api.resume(run, 160)
    summary = api.resume(run, 160, recipe=file).summary

    assert (summary["env_steps"], summary["updates"]) == (160, 140)
    assert api.evaluate(run, recipe=file).evaluation == summary["evaluation"]


def test_the_training_page_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (settings,), (script,) = (
        blocks("docs/training.md", "yaml"),
        blocks("docs/training.md", "python"),
    )
    Path("run.yaml").write_text(settings)

    exec(script, {})
    api.recipe("dqn", {"task": "gym:CartPole-v1", "steps": 16}, config="run.yaml", out="wide")

    assert RunFolder(Path("runs/pole")).read_summary()["env_steps"] == 3000
    assert RunFolder(Path("wide")).settings()["agent"]["hidden"] == ["256", "256"]


def test_the_python_page_runs(capsys):
    for script in blocks("docs/python.md", "python"):
        exec(script, {})
    assert capsys.readouterr().out == "False\ntorch.Size([64, 5, 1])\n"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for target, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
    ):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]

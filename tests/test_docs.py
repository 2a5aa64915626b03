"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
from contextlib import suppress
from pathlib import Path

import pytest
import shapely
from PIL import Image
from run_folders import write_run

from toolkit import api
from toolkit.cli.main import main
from toolkit.runs.folder import RunFolder

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
EXAMPLE = re.compile(r"```(sh|console|python)\n(.*?)```", re.DOTALL)
MANUAL = [page for page in PAGES if page.name != "CONTRIBUTING.md"]
WITH_EXAMPLES = [page for page in MANUAL if EXAMPLE.search(page.read_text("utf-8"))]
SAMPLES = {"ionian.nc": "duacs_ionian_sea_jan2024.nc", "iroise.nc": "mars2d_iroise_tides.nc"}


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


class Checked(Exception):
    """A job's settings are sound, and it would now take long, or need other hardware."""


def stop_once_checked(*_, **__):
    raise Checked


def run_command(words):
    """As written, but cut short."""
    if words[0] == "recipe" and words[1:] and "--help" not in words:
        words += ["--steps=256", "--envs=8", "--episodes=1", "--validations=1"]
    words += {"resume": ["--steps=512"], "ocean": ["--members=4"]}.get(words[0], [])
    words += {"evaluate": ["--episodes=1"], "survey": ["--beams=4"]}.get(words[0], [])
    if words[0] != "tui":
        assert main(words) == 0, words


def run_shell(script):
    for name, content in re.findall(r"cat > (\S+) <<END\n(.*?)END", script, re.DOTALL):
        Path(name).write_text(content)
    for line in re.findall(r"(?m)^(?:\$ |.* )?toolkit (.*)", script.replace("\\\n", " ")):
        with suppress(Checked):
            run_command(shlex.split(line, comments=True))


def lay_out_files(text, request):
    """What a page supposes that its reader has."""
    for name, sample in SAMPLES.items():
        if name in text:
            Path(name).symlink_to(request.getfixturevalue("samples") / sample)
    Image.new("L", (80, 50), "white").save("harbour.png")
    Path("range.geojson").write_text(shapely.to_geojson(shapely.box(-5.0, 48.5, -4.95, 48.55)))
    for name in "ab":
        write_run(Path("runs", name))


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: str(page.relative_to(ROOT)))
def test_a_pages_examples_run_in_order(page, tmp_path, monkeypatch, request, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("toolkit.tui.tui", lambda folder: 0)
    monkeypatch.setattr("toolkit.api.studies.working", stop_once_checked)
    if page.name == "devices.md":
        monkeypatch.setattr("toolkit.api.training.train", stop_once_checked)
    examples = EXAMPLE.findall(page.read_text("utf-8"))
    lay_out_files("".join(source for _, source in examples), request)
    for settings in blocks(page, "yaml"):
        Path("mine.yaml").write_text(settings)

    for language, source in examples:
        with suppress(Checked):
            exec(source, {}) if language == "python" else run_shell(source)

    if page.name == "python.md":
        assert capsys.readouterr().out == "False\ntorch.Size([64, 5, 1])\n"
    if page.name == "training.md":
        api.recipe("dqn", {"task": "gym:CartPole-v1", "steps": 16}, config="mine.yaml", out="wide")
        assert RunFolder(Path("runs/pole")).read_summary()["env_steps"] == 3000
        assert RunFolder(Path("wide")).settings()["agent"]["hidden"] == ["256", "256"]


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

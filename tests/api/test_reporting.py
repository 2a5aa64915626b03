import html
import json
import re
import shlex

import numpy as np
import pytest
from run_folders import HOSTILE, write_run
from wandb_mock import KEY, serving

from toolkit.api import report
from toolkit.api.reporting import own_settings, read_runs
from toolkit.cli.main import main
from toolkit.errors import BadInput, Refusal
from toolkit.runs import upload
from toolkit.runs.comparison import sort_runs
from toolkit.runs.config import to_yaml


@pytest.fixture
def seeds(tmp_path):
    """Three seeds that score 2, 4 and 6, and a run of another recipe."""
    for seed in range(3):
        write_run(tmp_path / "runs" / f"s{seed}", seed=seed, returns=(seed, 2 * seed + 2))
    write_run(tmp_path / "runs" / HOSTILE, recipe="dqn")
    return tmp_path / "runs"


def test_seeds_are_pooled_beside_the_baselines(seeds):
    text = report(seeds).path.read_text()
    assert '<th scope="row">apf_dqn</th><td>3</td><td>4 ± 2</td>' in text
    assert text.count('<th scope="row">E-APF</th><td></td><td>0.25</td>') == 1
    assert "<polygon" in text and "2.13.0" in text


def test_a_spread_runs_over_the_seeds_that_have_come_so_far(seeds):
    write_run(seeds / "s3", seed=3, returns=(9,), status="stopped")
    (problem,) = sort_runs(read_runs([seeds]))
    method = next(method for method in problem.methods if method.label == "apf_dqn")
    np.testing.assert_allclose(
        method.spread("validation/return"), [[100, 200], [3, 4], [0, 2], [9, 6]]
    )


def test_a_rerun_of_one_seed_is_not_counted_as_another(seeds):
    write_run(seeds / "s2-again", seed=2, returns=(2, 6))
    text = report(seeds).path.read_text()
    assert "<td>3</td><td>4 ± 2</td>" in text and "s2-again</th><td>1</td><td>6</td>" in text


def test_runs_in_different_seas_are_never_pooled_or_compared(tmp_path):
    write_run(tmp_path / "a")
    write_run(tmp_path / "b", seed=1, flow="still")
    titles = [problem.title for problem in sort_runs(read_runs([tmp_path]))]
    assert titles == ["navigation", "navigation · flow still"]


def test_the_page_keeps_names_as_text_and_needs_nothing_else(seeds):
    (seeds / HOSTILE / "metrics.jsonl").write_text('{"env_steps": 1, "a/<img src=x>": 2}\n{"env')
    text = report(seeds).path.read_text()
    assert "<script" not in text and "<img src=x" not in text
    assert HOSTILE in html.unescape(text)
    addresses = re.findall(r'(?:src|href)="([^"]*)"', text)
    assert addresses and all(address.startswith("data:") for address in addresses)


@pytest.mark.parametrize("given", [{}, {"validations": 40}, {"validations": 7}])
def test_a_short_runs_own_settings_are_those_that_it_was_given(tmp_path, given):
    assert own_settings(write_run(tmp_path, **given)) == ("apf_dqn", {"steps": 1000} | given)


def test_the_printed_command_gives_the_runs_settings(tmp_path, monkeypatch):
    settings = {"preset": "paper", "agent.hidden": [8, 4], "start": "-1,2", "trainer.devices": 2}
    folder = write_run(tmp_path / "a", **settings, **{"agent.huber": 2, "wandb.group": "my study"})
    (command,) = re.findall(
        r"toolkit recipe [^<]*", html.unescape(report(folder.path).path.read_text())
    )
    configs = []
    monkeypatch.setattr("toolkit.api.training.train", lambda _, c, *a, **k: configs.extend(c) or [])
    assert main(shlex.split(command)[1:]) == 0
    assert to_yaml(configs[0]) == folder.config.read_text()


def test_a_runs_own_recipe_is_not_run(tmp_path):
    folder, recipe = write_run(tmp_path / "a"), tmp_path / "mine.py"
    recipe.write_text("raise SystemExit('ran')")
    folder.config.write_text(folder.config.read_text().replace("apf_dqn", str(recipe)))
    assert "toolkit recipe mine.py --config a/config.yaml" in report(folder.path).path.read_text()


def test_refusals_leave_no_page(seeds, tmp_path, capsys):
    out, config = tmp_path / "page.html", seeds / "s0" / "config.yaml"
    write_run(tmp_path / "more" / "bad").config.write_text("{")
    for words, cause in (
        ([seeds, tmp_path / "more", "--out", out], "bad/config.yaml, line 1 is not valid"),
        ([seeds, tmp_path / "missing", "--out", out], "is not a folder"),
        ([seeds, "--public", "--out", out], "needs --wandb"),
        ([seeds, "--out", config], "as report.html"),
    ):
        assert main(["report", *map(str, words)]) == 2
        assert cause in capsys.readouterr().err
    assert not out.exists() and config.read_text().startswith("format")


def test_wandb_gets_the_runs_once_and_a_link_is_public_only_on_request(seeds, tmp_path):
    with serving(tmp_path / "home") as server:
        made = report(seeds, wandb=True)
        assert made.url == f"{server.url}/crew/marine-rl-toolkit/reports/runs--view1"
        assert not server.asked("createAccessToken")
        names = {run["displayName"]: name for name, run in server.runs.items()}
        assert [row["validation/return"] for row in server.history(names["s2"])] == [2, 6]
        blocks = json.loads(server.reports[0]["spec"])["blocks"]
        (grid,) = (block for block in blocks if block["type"] == "panel-grid")
        sets = {each["name"]: json.dumps(each["filters"]) for each in grid["metadata"]["runSets"]}
        assert [name for name in names if names[name] in sets[HOSTILE]] == [HOSTILE]
        assert all(names[f"s{seed}"] in sets["apf_dqn"] for seed in range(3))
        assert KEY not in made.path.read_text() + server.reports[0]["spec"]

        server.requests.clear()
        url = report(seeds / HOSTILE, wandb=True, public=True).url
        assert url.endswith("/reports/bold-script--view2?accessToken=open-sesame")
        assert not server.asked("UpsertBucket")


def test_wandb_down_or_refusing_is_a_refusal(seeds, tmp_path, monkeypatch):
    monkeypatch.setattr(upload, "TIMEOUT", 1.0)
    with serving(tmp_path / "home") as server:
        for status, kind, words in ((503, Refusal, "try again"), (401, BadInput, "wandb login")):
            server.failure = status
            with pytest.raises(kind, match=words):
                report(seeds, wandb=True)
    assert not list(seeds.glob("*.html"))

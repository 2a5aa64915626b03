import json

import pytest
from run_folders import LIVE
from wandb_mock import KEY, serving

from toolkit.errors import BadInput
from toolkit.runs.sources import Unreachable
from toolkit.runs.wandb_source import WandbSource


@pytest.fixture
def server(tmp_path):
    with serving(tmp_path) as server:
        yield server


def rows(first, end):
    return [json.dumps({"_step": n, "env_steps": 10 * n, "loss": n}) for n in range(first, end)]


def everything(source, run):
    history, behind = source.follow(run)
    while behind:
        history, behind = source.follow(run)
    return history


def test_history_comes_in_pages_and_then_only_what_is_new(server):
    config = {"recipe": {"value": "sac"}, "steps": {"value": 100_000}}
    summary = {"env_steps": 55_000, "seconds": 11, "map_steps": 300}
    fields = {"config": json.dumps(config), "summaryMetrics": json.dumps(summary)}
    server.add_run("live", history=rows(0, 5500), **fields)
    server.files["live/live.json"] = json.dumps(LIVE).encode()
    for number in range(60):
        server.add_run(f"old{number}", state="crashed", heartbeatAt="2020-01-01T00:00:00")
    source = WandbSource("crew/sea")

    runs = {run.key: run for run in source.runs()}
    live = runs["live"]
    assert len(runs) == 61 and runs["old7"].state == "failed"
    assert (live.recipe, live.progress, live.seconds_left) == ("sac", 0.55, pytest.approx(9))
    assert everything(source, live).rows == 5500
    assert len(server.asked("HistoryPage")) == 6
    assert source.details(live).live_map.label == "current, m/s"

    server.requests.clear()
    server.runs["live"]["history"] += rows(5500, 5503)
    assert len(source.runs()) == 61 and len(server.asked("Runs")) == 1  # All would take two pages.
    history = everything(source, live)
    assert (history.rows, history.latest["loss"]) == (5503, 5502)
    assert [page["minStep"] for page in server.asked("HistoryPage")] == [5500]
    source.details(live)
    assert not server.asked("RunFiles")


def test_each_trouble_is_named_and_the_source_recovers(server, monkeypatch):
    server.add_run("a")
    source = WandbSource("crew/sea")
    for status, words in ((401, "refuses the key"), (503, "cannot be reached"), (429, "rate")):
        server.failure = status
        with pytest.raises(Unreachable, match=words) as caught:
            source.runs()
        assert (caught.value.least_wait > 0) == (status != 503) and KEY not in str(caught.value)
        server.failure = None
        assert [run.key for run in source.runs()] == ["a"]
    with pytest.raises(Unreachable, match="no such project"):
        WandbSource("crew/desert").runs()


def test_it_refuses_where_the_client_would_prompt(server, monkeypatch):
    with pytest.raises(BadInput, match="ENTITY/PROJECT"):
        WandbSource("sea")
    monkeypatch.delenv("WANDB_API_KEY")
    with pytest.raises(BadInput, match="wandb login"):
        WandbSource("crew/sea")

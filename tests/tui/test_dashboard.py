"""The dashboard, driven by its keys and read from its screen."""

import asyncio
import json
import re
import shutil
import subprocess
import sys
import time
from contextlib import suppress

import pytest
from run_folders import HOSTILE, add_row, write_run
from wandb_mock import serving

from toolkit.cli.main import main
from toolkit.errors import BadInput
from toolkit.runs.folder import RunFolder
from toolkit.runs.folder_source import FolderSource, stop
from toolkit.runs.jobs import Job
from toolkit.runs.wandb_source import WandbSource
from toolkit.tui.app import Dashboard


class User:
    def __init__(self, pilot):
        self.pilot, self.press = pilot, pilot.press

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.pilot.app.screen._compositor.render_strips())

    async def type(self, text):
        await self.press(*text)

    async def sees(self, *texts, gone=(), seconds=20):
        deadline = time.monotonic() + seconds
        while True:
            screen = self.screen
            if all(text in screen for text in texts) and not any(text in screen for text in gone):
                return screen
            assert time.monotonic() < deadline, screen
            await asyncio.sleep(0.1)

    async def sets(self, name, value):
        await self.press("ctrl+f")
        await self.sees("Find a setting")
        self.pilot.app.focused.value = name
        await self.pilot.pause()
        await self.press("enter")
        await self.sees(gone=["Find a setting"])
        self.pilot.app.focused.value = value


def use(source, story, size=(80, 24)):
    async def sitting():
        async with Dashboard(source).run_test(size=size, notifications=True) as pilot:
            await story(User(pilot))

    source.interval = 0.2
    asyncio.run(sitting())


def test_a_real_run_is_launched_watched_stopped_and_resumed(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))  # A queue of its own.
    source, folder = FolderSource(tmp_path / "runs"), RunFolder(tmp_path / "runs" / HOSTILE)

    async def launch(user):
        await user.sees("No runs yet")
        await user.press("n")
        await user.sees("Launch")
        await user.press(*"dqn", "enter")
        await user.sees("New recipe dqn")
        await user.type(HOSTILE)
        for name, value in {
            "task": "gym:CartPole-v1",
            "driver": "standard",
            "episodes": "1",
        }.items():
            await user.sets(name, value)
            await user.sees(f"--{name} {value}")
        await user.press("ctrl+s")
        await user.sees(HOSTILE, gone=["New recipe"])

    async def steer(user):  # In another dashboard: the run has outlived the first.
        await user.sees("running", "return (1/", seconds=120)
        await user.press("s", "enter")
        await user.sees("stopped", seconds=60)
        reached = folder.read_summary()["env_steps"]
        assert 0 < reached < 60_000 and folder.checkpoint.exists()
        await user.press("r")
        await user.sees("Up to how many steps")
        await user.press(*str(reached + 400), "enter")
        await user.sees("finished", "100%", seconds=120)
        assert folder.read_summary()["env_steps"] == reached + 400
        await user.press("6")
        await user.sees("stopped with a checkpoint")

    try:
        use(source, launch)
        use(source, steer)
    finally:
        for run in source.runs():
            with suppress(BadInput):
                stop(run)


def test_the_form_names_a_wrong_value_and_launches_nothing(tmp_path):
    write_run(tmp_path / "first", seed=5)

    async def story(user):
        await user.sees("first")
        await user.press("c")
        await user.sees("toolkit recipe apf_dqn --seed 5 --steps 1000")
        await user.sets("agent.discount", "1.5")
        await user.sees("✗ agent.discount must be", "got 1.5")
        await user.press("ctrl+s", "end", "ctrl+u")
        await user.sees("New recipe", gone=["✗"])
        await user.sets("agent.dueling", "")
        await user.press("ctrl+t")
        await user.sees("--agent.dueling false")
        await user.sets("name", "first")
        await user.sees("name is taken")
        await user.press("ctrl+s", "escape", "n")
        await user.sees("Launch")
        await user.press(*"study nav", "enter")
        await user.sees("New study navigation")
        await user.press("down", "0")
        await user.sees("✗", "seeds must be at least 1")

    use(FolderSource(tmp_path), story)
    assert [path.name for path in tmp_path.iterdir()] == ["first"]


def test_runs_are_overlaid_compared_and_reported(tmp_path):
    write_run(tmp_path / "first", returns=(1, 2, 33))
    live = write_run(tmp_path / HOSTILE, returns=(1, float("nan"), 5), **{"agent.discount": 0.5})

    async def story(user):
        await user.sees(f"● {HOSTILE} 5")
        add_row(live, 4, 77)
        await user.press("space", "down", "plus")
        await user.sees(f"● {HOSTILE} 77", "● first 33", "smoothed 0.5")
        await user.press("right")
        await user.sees("seconds (2/2)")
        await user.press("d")
        screen = await user.sees("1 differ")
        assert ["agent.discount", "0.5", "0.99"] in [line.split() for line in screen.splitlines()]
        await user.press("4")
        await user.sees("E-APF")
        await user.press("space", "e")
        await user.sees("Report on 2 runs")
        await user.press("enter")
        await user.sees("enter copy")
        await user.press("escape", "escape", "slash", *"first", "enter", "1")
        await user.sees("● first", gone=[HOSTILE])

    use(FolderSource(tmp_path), story)
    (page,) = tmp_path.glob("report-*.html")
    assert "[bold]&lt;script&gt;" in page.read_text()


def test_the_mouse_chooses_runs_and_views_and_tab_lets_a_view_scroll(tmp_path):
    for seed in (11, 22):
        write_run(tmp_path / f"run{seed}", seed=seed)

    async def story(user):
        await user.sees("● run22")
        await user.pilot.click("#runs", offset=(5, 2))
        await user.sees("● run11")
        await user.pilot.click("#views", offset=(47, 0))
        await user.sees("preset", gone=["wandb.group"])
        await user.press("tab", "end")
        await user.sees("wandb.group")

    use(FolderSource(tmp_path), story)


def test_the_map_has_north_up_and_the_population_its_shares(tmp_path):
    folder = write_run(tmp_path / "a", recipe="ensac")
    figures = {"generation": 6, "fitness/0": -2, "share/1": 0.75, "transfers/elites": 3}
    folder.append_metrics({"env_steps": 400} | {f"evolution/{k}": v for k, v in figures.items()})

    async def story(user):
        await user.press("2")
        lines = (await user.sees("current, m/s")).splitlines()[:-1]
        start, goal, west = (
            next(
                (y, line.index(mark))
                for y, line in enumerate(lines)
                if re.search(f"{mark}[^ ]", line)
            )
            for mark in "●★←"
        )
        assert goal[0] < start[0] == west[0] and start[1] < west[1] < goal[1]
        await user.press("3")
        screen = await user.sees("Generation 6", "Transfers into the population: 3")
        assert any("γ" in line and "75%" in line for line in screen.splitlines())

    use(FolderSource(tmp_path), story)


@pytest.mark.parametrize("size", [(200, 50), (60, 8)])
def test_a_killed_run_shows_its_log_and_no_key_trips_on_damage(tmp_path, size):
    folder = write_run(tmp_path / "海 a\x1b[2J", status="running", returns=(0, 0))
    Job(folder.path).log.write_bytes(b"last words \x1b]0;title\x07\xff\n")
    folder.update_summary(table=[[1], "x"], circumstances=3, train_seconds="long")
    with folder.metrics.open("a") as file:
        file.write('{"env_steps": 300, "[/x]": 1e199}\n{"env_steps": 400, "validat')

    async def story(user):
        screen = await user.sees("last words")
        assert "\x1b" not in screen and "killed" in screen
        await user.press(*"l23456z1ad", "right", "right", "s", "question_mark", "escape")
        shutil.rmtree(folder.path)
        await user.sees("No runs yet")
        await user.press(*"srce d", "right", "m", "enter", "escape")

    use(FolderSource(tmp_path), story, size)
    assert not folder.path.exists()


def test_a_wandb_project_is_watched_through_an_outage(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with serving(tmp_path) as server:
        rows = [json.dumps({"_step": n, "env_steps": n, "train/loss": n + 40}) for n in range(3)]
        run = server.add_run("a", displayName=HOSTILE, history=rows[:2])

        async def story(user):
            await user.sees(f"● {HOSTILE} 41", seconds=60)
            server.failure = 503
            await user.sees("W&B cannot be reached", "Trying again", f"● {HOSTILE} 41")
            server.failure, run["history"] = None, rows
            await user.sees(f"● {HOSTILE} 42", gone=["Trying again"])
            await user.press("s")
            await user.sees("only watched")
            await user.press("e")
            await user.sees("Report on 1 run")
            await user.press("down", "enter")
            await user.sees("/crew/sea/reports/")

        use(WandbSource("crew/sea"), story)
        assert not server.asked("createAccessToken")


def test_the_dashboard_loads_nothing_heavy():
    script = (
        "import sys, toolkit.cli.tui, toolkit.tui.app, toolkit.tui.steering as steering;"
        "steering.launchable(); print({'torch', 'lightning', 'wandb'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_the_command_refuses_a_missing_folder_or_terminal(tmp_path, capsys):
    assert main(["tui", str(tmp_path / "missing")]) == main(["tui", str(tmp_path)]) == 2
    errors = capsys.readouterr().err
    assert "is not a folder" in errors and "needs a terminal" in errors

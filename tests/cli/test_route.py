"""`toolkit route` as it is typed: what it prints, writes and refuses."""

import csv
import json
import re
import shlex
import subprocess
import sys
from datetime import datetime

import netCDF4
import numpy as np
import pytest
from PIL import Image
from seas import START, Sea, box, zone_file

from toolkit.cli.main import main

PASSAGE = "--start 0,0.03 --goal 0,0.27 --speed 2"
WALL = np.s_[:21, 15]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(capsys, sea, flags=""):
    status = main(["route", str(sea.path), *shlex.split(f"{PASSAGE} {flags}")])
    return status, *capsys.readouterr()


def refusal(capsys, sea, flags, status):
    earlier = sea.path.with_name("route.csv")
    earlier.write_text("an earlier route")

    found, printed, complaint = run(capsys, sea, f"--out route.csv --out new.gpx {flags}")

    assert (found, printed) == (status, "")
    assert 1 <= len(complaint.splitlines()) <= 2
    assert earlier.read_text() == "an earlier route"
    assert not list(sea.path.parent.glob("*new.gpx"))
    return complaint


def test_every_format_is_written_and_the_csv_replays_to_its_times(tmp_path, capsys):
    sea = Sea(tmp_path, lambda lon, lat, hours: (0.3, np.sin(40 * lon)), WALL)
    suffixes = ("csv", "geojson", "gpx", "kml", "waypoints", "plan", "ma")
    names = [*(f"a.{suffix}" for suffix in suffixes), "targets", "out/a.png"]
    zones = zone_file(tmp_path, box(0.2, 0.01, 0.22, 0.03))

    status, printed, _ = run(capsys, sea, f"--avoid {zones} --out " + " --out ".join(names))

    assert status == 0
    assert all((tmp_path / name).stat().st_size > 100 for name in names)
    assert len(Image.open(tmp_path / "out/a.png").getcolors(100_000)) > 100
    rows = list(csv.DictReader((tmp_path / "a.csv").read_text().splitlines()))
    stated = [(datetime.fromisoformat(row["time"]) - START).total_seconds() for row in rows]
    replayed = sea.referee.replay([(float(row["lat"]), float(row["lon"])) for row in rows], 2, 0)
    np.testing.assert_allclose(stated, replayed, atol=3)
    for line in (
        "depart +2024-05-01T00:00:00Z",
        f"arrival +{rows[-1]['time']}",
        f"duration +{replayed[-1] / 3600:.2f} h",
        r"distance +\d+\.\d km",
        r"saving .*% *\) over the shortest route",
        r"land +least distance .* to a zone",
        "least depth +unknown",
        r"land mask +cells of 111[12]\.\d m: no nautical chart",
        "30 min late: survives",
    ):
        assert re.search(line, printed), line


def test_json_holds_the_figures_and_the_waypoints(tmp_path, capsys):
    found = json.loads(run(capsys, Sea(tmp_path, lambda *_: (1, 0)), "--json")[1])

    assert found["seconds"] == pytest.approx(found["distance"] / 3)
    assert found["saving"] == pytest.approx(0, abs=0.01)
    assert [(at["lat"], at["lon"]) for at in found["waypoints"]] == [(0, 0.03), (0, 0.27)]


def test_a_window_shows_each_departure_and_marks_the_best(tmp_path, capsys):
    sea = Sea(tmp_path, lambda lon, lat, hours: (0.1 + hours / 10, 0), hours=(0, 5, 10))

    printed = run(capsys, sea, "--depart-until 2024-05-01T09:00 --depart-every 3")[1]

    assert re.search(r"T06:00:00Z +2\.\d\d h +#+ +best\n.*T09:00:00Z +no route", printed)


def test_the_command_loads_no_training_library(tmp_path):
    words = ["route", str(Sea(tmp_path).path), *PASSAGE.split(), "--out", "a.gpx"]
    program = (
        f"import sys; from toolkit.cli.main import main; assert main({words}) == 0; "
        "assert not {'torch', 'lightning', 'wandb', 'matplotlib'} & sys.modules.keys()"
    )

    subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--start 0,0.149", r"start .* is on land; the nearest water is -?0\.000\d\d,0\.143"),
        ("--goal 0,0.151 --snap 100", r"goal .* is on land.*--snap \d{3}"),
        ("--via 0,0.15", "via point 1 .* is on land"),
        ("--goal 0.27,0.1", r"outside the forecast's grid.*swapped.*0\.10000,0\.27000"),
        ("--goal 0,-0.27", "west and south are negative"),
        ("--goal 40,40", r"spans latitudes -0\.15 to 0\.15"),
        ("--goal 0,0.03", "same position"),
        ("--depart 2024-04-30", "outside the forecast, which runs from 2024-05-01"),
        ("--depart-until 2024-06-01", "outside the forecast"),
        ("--depart-until 2024-05-02 --depart-every 0.05", "over 200 departures"),
        ("--arrive 2024-06-01", "after the forecast ends"),
        ("--arrive 2024-05-01", "after the departure"),
        ("--min-depth 5", "does not hold"),
        ("--clearance -1", "clearance must be at least 0"),
        ("--speed 0", "speed must be positive"),
        ("--depth deep", "metres down"),
        ("--avoid nowhere.geojson", "cannot read the zones"),
        ("--out route.xlsx", "cannot tell a format"),
        ("--out sea0.nc/route.kml", "cannot write"),
    ],
)
def test_bad_input_is_refused_by_its_cause(tmp_path, capsys, flags, cause):
    assert re.search(cause, refusal(capsys, Sea(tmp_path, land=WALL), flags, 2))


@pytest.mark.parametrize(
    ("zone", "flags", "status", "cause"),
    [
        (box(0, -0.01, 0.05, 0.01), "", 2, "start .* is inside zone 'range 1' of zones.geojson"),
        (box(-0.1, 0.2, -0.05, 0.25), "", 2, "swapped"),
        (box(0.2, -1, 0.21, 1), "", 3, "goal is enclosed.*avoid zones"),
        (box(0.2, -1, 0.21, 1), "--out zones.geojson", 2, "one of the input files"),
    ],
)
def test_zones_that_bar_the_passage_are_named(tmp_path, capsys, zone, flags, status, cause):
    zones = zone_file(tmp_path, zone)

    assert re.search(cause, refusal(capsys, Sea(tmp_path), f"--avoid {zones} {flags}", status))


def test_an_enclosed_goal(tmp_path, capsys):
    land = np.zeros((31, 31), bool)
    land[12:19, 24:30] = True
    land[14:17, 26:29] = False

    assert "the goal is enclosed" in refusal(capsys, Sea(tmp_path, land=land), "", 3)


def test_a_forecast_that_ends_before_arrival(tmp_path, capsys):
    complaint = refusal(capsys, Sea(tmp_path, hours=(0, 1, 2)), "", 3)

    assert "ends at 2024-05-01T02:00:00Z, before arrival" in complaint


def test_an_arrival_that_cannot_be_met(tmp_path, capsys):
    assert "cannot arrive by" in refusal(capsys, Sea(tmp_path), "--arrive 2024-05-01T02:00", 3)


def test_a_current_too_strong_names_a_departure_that_does_work(tmp_path, capsys):
    sea = Sea(
        tmp_path,
        lambda lon, lat, hours: (np.where(hours < 30, -2.4, 0.1), 0),
        hours=np.arange(0, 60, 3),
    )

    complaint = refusal(capsys, sea, "", 3)

    working = re.search(r"too strong.*a departure at (\S+) works", complaint)[1]
    assert run(capsys, sea, f"--depart {working}")[0] == 0


def test_a_current_that_is_always_too_strong(tmp_path, capsys):
    sea = Sea(tmp_path, lambda *_: (-2.4, 0))

    assert re.search("too strong.*sail faster", refusal(capsys, sea, "", 3))


def test_a_region_past_the_size_limit_is_refused_before_it_is_read(tmp_path, capsys):
    sea = Sea(tmp_path)
    with netCDF4.Dataset(sea.path, "w") as vast:  # Its currents are never written.
        for name, units in (("lat", "degrees_north"), ("lon", "degrees_east")):
            vast.createDimension(name, 4000)
            axis = vast.createVariable(name, "f8", name)
            axis[:], axis.units = np.linspace(-0.1, 0.3, 4000), units
        for name in ("uo", "vo"):
            vast.createVariable(name, "f4", ("lat", "lon"), chunksizes=(100, 100)).units = "m/s"

    assert "limit of 10,000,000" in refusal(capsys, sea, "--start -0.09,0 --goal 0.29,0.2", 2)

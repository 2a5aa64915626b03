import json
import subprocess
import sys

import numpy as np
import pytest
from forecast_files import regular, roms, save, sea

from toolkit.cli.main import main


@pytest.fixture
def file(tmp_path):
    return save(tmp_path, regular())[0]


def printed(capsys, *words):
    assert main(["inspect", *map(str, words), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize("number", range(14))
def test_probe_of_a_real_file(capsys, samples, number):
    case = json.loads((samples / "cases.json").read_text())[number]
    probe = case["probe"]
    words = [
        samples / case["file"],
        "--at",
        f"{probe['lat']},{probe['lon']}",
        "--time",
        probe["time"],
    ]
    if "mislabelled" in case["file"]:
        assert main(["inspect", *map(str, words)]) == 2
        assert "--temperature-units" in capsys.readouterr().err
        words += ["--temperature-units", "degC"]

    top = printed(capsys, *words)
    deep = printed(capsys, *words, "--depth", probe.get("temperature_depth", 0))

    assert top["east"] == pytest.approx(probe.get("east"), abs=1e-3)
    assert top["north"] == pytest.approx(probe.get("north"), abs=1e-3)
    assert deep["temperature"] == pytest.approx(probe.get("temperature"), abs=1e-3)


def test_doppio_has_no_depths_below_its_top_level(capsys, samples):
    file = samples / "roms_doppio_gulf_of_maine.nc"

    assert main(["inspect", str(file), "--at", "43,-69.34", "--depth", "20"]) == 2
    assert "Cs_r" in capsys.readouterr().err


def test_summary(capsys, file):
    found = printed(capsys, file)

    assert found["variables"] == {"u": "uo", "v": "vo", "temperature": "thetao"}
    assert [found[side] for side in ("south", "north", "west", "east")] == [49.4, 50.6, 9, 11]
    assert (found["start"], found["end"]) == ("2024-02-27T00:00:00Z", "2024-02-27T18:00:00Z")
    assert found["cell_size"] == pytest.approx(11_119.5 * np.cos(np.radians(50)), rel=1e-3)


def test_text_tells_how_a_model_stores_its_sea(capsys, tmp_path):
    assert main(["inspect", str(save(tmp_path, roms())[0])]) == 0

    text = capsys.readouterr().out
    assert "turned to east and north, staggered" in text
    assert "8, following the sea bed" in text


def test_text_gives_speed_and_bearing(capsys, file):
    assert main(["inspect", str(file), "--at", "50N 10E"]) == 0

    assert "0.50 m/s (0.97 kn) towards 127°" in capsys.readouterr().out


def test_land_has_no_values(capsys, file):
    found = printed(capsys, file, "--at", "49.8,9.5")

    assert (found["east"], found["north"], found["temperature"], found["land"]) == (
        None,
        None,
        None,
        True,
    )


def test_beside_land_current_fades_and_temperature_does_not(capsys, file):
    found = printed(capsys, file, "--at", "49.8,9.675")

    east, _, temperature = sea(9.7, 49.8)
    assert (found["east"], found["temperature"]) == pytest.approx((0.75 * east, temperature))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--at", "10,50"], "swapped"),
        (["--at", "-33.1,17.4"], "outside the forecast's grid"),
        (["--at", "50,10", "--time", "2024-03-01"], "to 2024-02-27T18:00:00Z"),
        (["--at", "50,10", "--depth", "-5"], "below the surface"),
        (["--at", "50,10", "--depth", "nan"], "below the surface"),
        (["--depth", "5"], "--at"),
        (["--u-var", "uo"], "--v-var"),
        (["--u-var", "a", "--v-var", "b"], "there are uo, vo, thetao"),
        (["--map", "sea.doc"], ".png"),
    ],
)
def test_refusals(capsys, file, words, message):
    assert main(["inspect", str(file), *words]) == 2
    assert message in capsys.readouterr().err


def test_map_is_drawn_without_the_learning_libraries(file, tmp_path):
    script = (
        "import sys; from toolkit.cli.main import main; main(sys.argv[1:]); "
        "sys.exit(bool({'torch', 'lightning', 'wandb', 'matplotlib.pyplot'} & set(sys.modules)))"
    )
    picture = tmp_path / "sea.png"

    subprocess.run([sys.executable, "-c", script, "inspect", file, "--map", picture], check=True)

    assert picture.read_bytes().startswith(b"\x89PNG")

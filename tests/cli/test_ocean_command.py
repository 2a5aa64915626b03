import netCDF4
import numpy as np
import pytest

from toolkit.api import ocean
from toolkit.cli.main import main
from toolkit.ocean.forecast.reader import open_forecast


def test_the_file_has_the_promised_layout(tmp_path, capsys):
    out, truth = tmp_path / "sea.nc", tmp_path / "truth.nc"

    assert main(["ocean", "--out", str(out), "--members", "2", "--truth", str(truth)]) == 0

    assert "an ensemble of 2" in capsys.readouterr().out
    for path, members in ((out, 2), (truth, 1)):
        with netCDF4.Dataset(path) as file:
            for name in ("temperature", "u", "v"):
                assert file[name].dimensions == ("member", "time", "depth", "lat", "lon")
                assert file[name].shape == (members, 21, 15, 31, 31)
            first, last = netCDF4.num2date(file["time"][[0, -1]], file["time"].units)
            assert (last - first).days == 5
            assert [*file["lon"][[0, -1]], *file["lat"][[0, -1]]] == [124, 129, 16, 21]


def test_the_reader_reads_it_back(tmp_path):
    written = ocean(tmp_path / "sea.nc", members=2, seed=3)

    with open_forecast([tmp_path / "sea.nc"]) as forecast:
        read = forecast.read(temperature=True, levels="all")

    assert read.epoch == written.epoch
    for name in ("seconds", "depths", "land", "temperature", "current"):
        np.testing.assert_allclose(getattr(read, name), getattr(written, name), atol=6e-4)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--members", "0"], "members must be"),
        (["--members", "100000"], "at most 500"),
        (["--seed", "-1"], "seed must be"),
        (["--truth", "truth.csv"], "ends in .nc"),
        (["--truth", "./sea.nc"], "name two files"),
        (["--members", "1", "--truth", "sea.nc/truth.nc"], "cannot write"),
    ],
)
def test_a_refusal_leaves_the_old_file_alone(tmp_path, monkeypatch, capsys, flags, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sea.nc").write_text("old")

    assert main(["ocean", "--out", "sea.nc", *flags]) == 2

    assert cause in capsys.readouterr().err
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"sea.nc": "old"}

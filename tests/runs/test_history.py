import json
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolkit.runs import history as module
from toolkit.runs.axes import short, ticks, widened
from toolkit.runs.history import History, Tail, read_history


def line(step, value):
    return json.dumps({"env_steps": step, "loss": value}) + "\n"


@given(st.lists(st.integers(1, 90), max_size=12))
def test_every_row_is_read_once_however_the_writes_are_cut(tmp_path_factory, cuts):
    path = tmp_path_factory.mktemp("tail") / "metrics.jsonl"
    text, tail, steps = "".join(line(step, 0.5) for step in range(20)), Tail(path), []
    for cut in [*cuts, len(text)]:
        with path.open("a") as file:
            file.write(text[:cut])
        text = text[cut:]
        steps += [record["env_steps"] for record in tail.read()]
    assert steps == list(range(20))


def test_a_rewritten_file_is_read_from_its_start_even_if_it_has_grown(tmp_path):
    path = tmp_path / "metrics.jsonl"
    path.write_text(line(1, 1) + line(2, 2))
    tail = Tail(path)
    tail.read()
    path.write_text(line(1, 1) + line(2, 7) + line(3, 8))
    assert [record["loss"] for record in tail.read()] == [1, 7, 8]
    assert tail.restarted


@pytest.mark.parametrize("piece", [16, 1 << 17])
def test_damage_costs_only_the_damaged_values(tmp_path, monkeypatch, piece):
    monkeypatch.setattr(module, "PIECE", piece)
    path = tmp_path / "metrics.jsonl"
    odd = [float("nan"), None, "text", {"a": 1}, [1, 2], float("inf"), 10**400]
    rows = [line(1, 4), *(line(2, value) for value in odd), '{"env_st\n[]\n\n', line(3, 5)]
    path.write_bytes("".join(rows).encode() + b'\xff\xfe\n{"env_steps": 4, "lo')
    curve = read_history(path).curve("loss")
    assert (curve.steps.tolist(), curve.mean.tolist()) == ([1, 3], [4, 5])


def test_a_whole_last_line_needs_no_line_end(tmp_path):
    path = tmp_path / "metrics.jsonl"
    path.write_text((line(1, 4) + line(2, 5)).strip())
    assert read_history(path).latest["loss"] == 5


def test_rows_of_different_shapes_come_back_in_order():
    history = History()
    history.extend([{"env_steps": 1, "a": 1}, {"env_steps": 2, "a": 2, "b": 9}])
    history.extend([{"env_steps": 3, "a": 3, "b": 8}, {"env_steps": 4, "a": 4}])
    assert history.curve("a").mean.tolist() == [1, 2, 3, 4]
    assert history.latest == {"env_steps": 4, "a": 4, "b": 8}


@given(st.lists(st.integers(0, 2048), max_size=6))
def test_pools_keep_the_mean_and_a_lone_spike_however_the_rows_arrive(cuts):
    records = [{"env_steps": step, "a": 100 * (step == 77)} for step in range(2048)]
    history = History()
    for start, end in pairwise([0, *sorted(cuts), 2048]):
        history.extend(records[start:end])
    curve = history.curve("a")  # 512 pools of four rows, and 77 is in the twentieth.
    assert curve.steps.tolist() == [1.5 + 4 * pool for pool in range(512)]
    assert (curve.mean[19], curve.mean.sum(), curve.low[19], curve.high[19]) == (25, 25, 0, 100)


def test_smoothing_is_the_debiased_moving_average():
    history = History()
    history.extend({"env_steps": step, "a": value} for step, value in enumerate([3, 0, 7]))
    np.testing.assert_allclose(history.curve("a").smoothed(0.5), [3, 1.5 / 1.5, 7.75 / 1.75])
    np.testing.assert_allclose(history.curve("a").smoothed(0), [3, 0, 7])


@given(st.floats(-1e299, 1e299), st.floats(0, 1e299), st.integers(3, 20))
def test_any_range_gets_a_few_ticks(low, span, most):
    assert 1 <= len(ticks(*widened(low, low + span), most)) <= most + 1


def test_short_numbers():
    assert [short(v) for v in (0.25, 12_500, 999_999, -3e6)] == ["0.25", "12.5k", "1M", "-3M"]

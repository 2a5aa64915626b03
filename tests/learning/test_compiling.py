"""The rewritten products, and recordings of compiled code."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch._dynamo.utils import counters
from torch.testing import assert_close

from toolkit.learning import products, recording
from toolkit.learning.compiling import can_compile, compile_step

sides = st.sampled_from([1, 2, 8, 9, 16, 37])


@given(sides, sides, sides, st.booleans(), st.booleans())
def test_every_shape_of_product_is_torchs(rows, inner, columns, turn_left, turn_right):
    chance = torch.Generator().manual_seed(0)
    left, right = (torch.randn(2, *s, generator=chance) for s in ((rows, inner), (inner, columns)))
    left = left.mT.contiguous().mT if turn_left else left
    right = right.mT.contiguous().mT if turn_right else right

    assert_close(products.product(left, right), left @ right, atol=1e-4, rtol=0)


@pytest.mark.skipif(not can_compile(), reason="needs a C++ compiler")
def test_a_recording_repeats_kernels_and_operators_on_new_values(monkeypatch):
    def grow(held):
        (matrix,) = held
        matrix.add_(1)
        return {"loops": matrix[:, :9] @ matrix, "library": matrix.cummax(1).values[0] @ matrix[0]}

    made, record = [], recording.recorded
    monkeypatch.setattr(recording, "recorded", lambda *a: made.append(record(*a)) or made[0])
    step = compile_step(grow, [torch.zeros(1, 16, 16)])

    for value in (1, 2, 3):
        assert all((result == 16 * value**2).all() for result in step().values())
    assert made[0].calls


@pytest.mark.skipif(not can_compile(), reason="needs a C++ compiler")
def test_the_cache_serves_a_second_function_without_the_firsts_constants():
    results = []
    for factor in (torch.full((20,), 2.0), torch.full((20,), 3.0)):
        counters.clear()
        step = compile_step(lambda held, by=factor: {"scaled": by * held[0]}, [torch.ones(20)])
        results.append(float(step()["scaled"][0]))

    assert results == [2, 3]
    assert counters["inductor"]["fxgraph_cache_hit"] == 1


def test_a_recording_that_misses_some_work_is_not_used():
    count = torch.zeros(1)
    unseen = count.numpy()

    def step():
        unseen[0] += 1
        return [2 * count]

    quicker = recording.recorded(step, [count])

    assert [float(quicker()[0]) for _ in range(3)] == [2, 4, 6]

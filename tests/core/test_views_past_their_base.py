"""Views that have elements which the tensor that they were taken of lacks."""

import tracemalloc

import numpy as np
import pytest

import rushlight as torch
from rushlight._core.views import elements_outside
from tests.support.helpers import leaf


@pytest.mark.parametrize("part", [np.s_[:2], np.s_[::2], np.s_[:0]])
@pytest.mark.parametrize("writes", [False, True])
def test_a_view_that_reaches_past_its_slice_has_the_exact_gradient(part, writes):
    def function(x, w):
        y = x * x
        view = y[part].as_strided((2, 2), (2, 1), 1)
        if not writes:
            return view * w
        view[:].mul_(w)
        return y

    inputs = [torch.randn(size, dtype=torch.float64, requires_grad=True) for size in (6, 2)]
    assert torch.autograd.gradcheck(function, inputs)
    assert torch.autograd.gradgradcheck(function, inputs)


def shrunk_under_a_view(shrink):
    base = torch.ones(6)
    view = base[2:]
    shrink(base)
    return view


@pytest.mark.parametrize(
    "make",
    [
        lambda: torch.ones(6)[:2].detach().as_strided((4,), (1,)),
        lambda: torch.ones(6)[::2].detach().as_strided((4,), (1,)),
        lambda: shrunk_under_a_view(lambda base: base.resize_(3)),
        lambda: shrunk_under_a_view(lambda base: base.set_(base[:3])),
        lambda: shrunk_under_a_view(lambda base: setattr(base, "data", base.data[:3])),
    ],
)
@pytest.mark.parametrize("write", [torch.Tensor.mul_, torch.Tensor.copy_])
def test_a_view_outside_its_base_refuses_a_recorded_write(make, write):
    view, values = make(), leaf([2.0, 3.0, 4.0, 5.0])
    with pytest.raises(RuntimeError, match=r"shape \[4\] reaches outside its base"):
        write(view, values)
    assert view.tolist() == [1, 1, 1, 1]
    assert write(view, values.detach()).tolist() == [2, 3, 4, 5]
    write(view[:1], values[:1]).backward()
    assert values.grad[0] != 0


@pytest.mark.parametrize("write", [torch.Tensor.mul_, torch.Tensor.fill_])
def test_a_view_of_an_expanded_base_refuses_a_recorded_write(write):
    base = torch.ones(3).expand(2, 3).detach()
    with pytest.raises(RuntimeError, match=r"more than one element of the base \(shape \[2, 3\]\)"):
        write(base[0], leaf(2.0))
    assert base[1].tolist() == [1, 1, 1]


def test_a_view_of_an_expanded_base_may_change_its_shape_in_place():
    x = leaf([1.0, 2.0, 3.0])
    (x * 2).as_strided_((2, 3), (0, 1))[0].unsqueeze_(0).sum().backward()
    assert x.grad.tolist() == [2, 2, 2]


def test_windows_over_a_slice_with_gaps_take_no_memory():
    column = torch.ones(4000, 2, requires_grad=True)[:, 0]
    tracemalloc.start()
    try:
        windows = column.as_strided((2000, 2000), (2, 2))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < windows.numel() / 100


def test_the_elements_outside_a_base_are_found_for_any_strides():
    rng, places = np.random.default_rng(0), np.arange(400)

    def draw(steps):
        dims = rng.integers(4)
        shape, strides = rng.integers(1, 5, dims), rng.choice(steps, dims) * places.itemsize
        return np.lib.stride_tricks.as_strided(places[200 + rng.integers(3) :], shape, strides)

    for _ in range(3000):
        base, view = draw([-2, 1, 2, 3, 4, 8, 12]), draw([-1, 0, 1, 2, 3, 4, 8, 9])
        found = elements_outside(base, view)
        assert np.array_equal(np.zeros(view.shape, bool) if found is None else found, ~np.isin(view, base))

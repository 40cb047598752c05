"""Views and in-place writes."""

import numpy as np
import pytest

import rushlight as torch
import rushlight.nn.functional as F
from tests.support.helpers import close, leaf, positive_leaf


def test_inplace_scale_of_strided_slice_reaches_base_and_gradient():
    """Scaling a stepped slice in place changes the base once and is differentiated once."""
    x = leaf([[1.0, 2.0, 3.0, 4.0, 5.0]])
    y = x.clone()
    y[:, ::2] *= 3
    assert y.tolist() == [[3.0, 2.0, 9.0, 4.0, 15.0]]
    (y * y).sum().backward()
    assert x.grad.tolist() == [[18.0, 4.0, 54.0, 8.0, 90.0]]


def test_backward_refuses_saved_value_changed_through_a_view():
    """Backward raises when a value it needs was overwritten through any view of the same memory."""
    data = torch.tensor([[1.0, 2.0], [3.0, 4.0]])
    w = leaf([[1.0], [1.0]])
    loss = (data.t() @ w).sum()
    data[1].zero_()
    with pytest.raises(RuntimeError):
        loss.backward()


def test_buffer_starts_to_need_a_gradient_and_its_older_views_follow():
    w, buffer = leaf([1.0, 2.0]), torch.zeros(2, 2)
    column = buffer[:, 1]
    buffer[0] = w * 3
    column.sum().backward()
    assert w.grad.tolist() == [0.0, 3.0]


def test_detach_shares_the_version_and_data_does_not():
    y = leaf([0.0]).exp()
    y.data.mul_(2)
    y.backward(retain_graph=True)
    y.detach().mul_(2)
    with pytest.raises(RuntimeError, match="inplace"):
        y.backward()


@pytest.mark.parametrize("size", [3, 20_000])
@pytest.mark.parametrize(
    ("write", "error", "message"),
    [
        ("x.add_(1.5)", RuntimeError, "cast"),
        ("x.div_(2)", RuntimeError, "cast"),
        ("x.add_(torch.ones(2, size, dtype=torch.int64))", RuntimeError, "shape"),
        ("x[1:].add_(x[:-1])", RuntimeError, "memory"),
        ("x.copy_(x[1:] + 7)", RuntimeError, "broadcast"),
        ("x.__setitem__([0, 10**6], 7)", IndexError, "1000000"),
    ],
)
def test_refused_write_changes_nothing(write, error, message, size):
    """Each of these would change some element, if even a part of it were done."""
    x = torch.arange(size)
    with pytest.raises(error, match=message):
        eval(write)
    assert x.tolist() == list(range(size))
    assert x._version == 0


def test_large_write_from_overlapping_strided_memory_reads_the_old_values():
    values = np.arange(40_000, dtype=np.float32)
    x = torch.tensor(values)
    x[2::2] += x[:-2:2]
    values[2::2] += values[:-2:2]
    close(x, values)


def test_second_derivative_through_writes_into_views():
    def function(x, w):
        y = x.clone()
        row = y[1]
        y[:, ::2] *= w
        y.t()[1].tanh_()
        return y * y, row.expand(2, 3) ** 2

    inputs = positive_leaf(0, 2, 3), positive_leaf(1, 2)
    assert torch.autograd.gradcheck(function, inputs)
    assert torch.autograd.gradgradcheck(function, inputs)


def test_views_of_a_convolution_result_share_its_memory():
    out = F.conv2d(torch.rand(2, 3, 4, 4), torch.rand(5, 3, 1, 1))
    before = out.tolist()
    assert out.is_contiguous()
    flat = out.view(2, -1)
    assert out.tolist() == before
    flat[0, 1] = -1
    assert out[0, 0, 0, 1] == out.numpy()[0, 0, 0, 1] == -1


def test_constant_written_into_a_view_stops_the_gradient_there():
    x = leaf([1.0, 2.0])
    y = x * 3
    y[0] = torch.tensor(5.0)
    y.sum().backward()
    assert x.grad.tolist() == [0, 3]


def test_out_that_shrinks_keeps_its_memory():
    base = torch.zeros(6)
    out = torch.add(torch.ones(1, 2), 1, out=base[1:5])
    assert (out.tolist(), base.tolist()) == ([[2, 2]], [0, 2, 2, 0, 0, 0])


def test_refused_out_keeps_its_shape(tmp_path):
    np.save(tmp_path / "zeros.npy", np.zeros((1, 4), np.float32))
    read_only = torch.from_numpy(np.load(tmp_path / "zeros.npy", mmap_mode="r"))
    for out in (read_only, torch.zeros(1).expand(1, 4)):
        with pytest.raises(RuntimeError, match="clone"):
            torch.add(torch.ones(2, 2), 1, out=out)
        assert out.tolist() == [[0, 0, 0, 0]]


UNSEEN_WRITES = [lambda x: x.data.fill_(3), lambda x: x.detach().numpy().fill(3), lambda x: x[:].data.fill_(3)]


def features():
    """Zeros in a convolution's private layout."""
    return F.conv2d(torch.ones(2, 8, 6, 6), torch.zeros(8, 8, 1, 1, requires_grad=True))


class Exp(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.result = x.exp()
        return ctx.result

    @staticmethod
    def backward(ctx, grad):
        return grad * ctx.result


@pytest.mark.parametrize("write", UNSEEN_WRITES)
@pytest.mark.parametrize("exp", [torch.exp, lambda x: x.clone().exp_(), Exp.apply])
def test_unseen_write_reaches_a_saved_private_result(exp, write):
    """It is the same memory, so the derivative of `exp`, which is its result, is what was written there."""
    x = features()
    write(result := exp(x))
    assert torch.autograd.grad(result.sum(), x)[0].unique().tolist() == [3]


@pytest.mark.parametrize("write", UNSEEN_WRITES)
def test_unseen_write_reaches_the_graph_of_a_gradient(write):
    x = features()
    result, seed = x.exp(), torch.ones(x.shape, requires_grad=True)
    (gradient,) = torch.autograd.grad(result, x, seed, create_graph=True)
    write(result)
    assert torch.autograd.grad(gradient.sum(), seed)[0].unique().tolist() == [3]


def test_saved_tensor_that_was_given_other_data_still_notices_writes():
    x, w = torch.ones(2), leaf([1.0, 1.0])
    loss = (x * w).sum()
    x.data = torch.full((2,), 2.0)
    assert torch.autograd.grad(loss, w, retain_graph=True)[0].tolist() == [2, 2]
    x.add_(1)
    with pytest.raises(RuntimeError, match="inplace"):
        loss.backward()


@pytest.mark.parametrize("is_frozen", [False, True])
@pytest.mark.parametrize("shape", [(), (1,), (1, 1)])
@pytest.mark.parametrize("other", [torch.zeros(1, 2), torch.zeros(1, 2, dtype=torch.float64)])
def test_linear_keeps_the_weight_that_it_used_when_that_is_given_other_data(other, shape, is_frozen):
    x, weight = leaf([1.0, 1.0]), torch.tensor([[2.0, 3.0]], requires_grad=not is_frozen)
    loss = F.linear(x.view(*shape, 2), weight).sum()
    weight.data = other
    loss.backward()
    assert x.grad.tolist() == [2, 3]


def test_linear_notices_writes_to_its_weight():
    x, weight = leaf([[1.0, 1.0]]), leaf([[2.0, 3.0]])
    loss = F.linear(x, weight).sum()
    weight.data.mul_(2)
    assert torch.autograd.grad(loss, x, retain_graph=True)[0].tolist() == [[4, 6]]
    weight.detach().mul_(2)
    with pytest.raises(RuntimeError, match="inplace"):
        loss.backward()


@pytest.mark.parametrize("erfinv", [torch.erfinv, lambda x: x.clone().erfinv_()])
def test_result_of_erfinv_can_be_scaled_in_place(erfinv):
    x = leaf([0.0, 0.5])
    erfinv(x).mul_(2).sum().backward()
    assert x.grad.tolist() == pytest.approx([1.7724539, 2.2251696])


MOVES = [
    lambda base: setattr(base, "data", base.data.clone()),
    lambda base: base.set_(base.detach().clone()),
    lambda base: base.share_memory_(),
]


@pytest.mark.parametrize(
    "move", [*MOVES, lambda base: base.resize_(9), lambda base: torch.add(torch.ones(9), 1, out=base)]
)
def test_a_view_that_its_base_left_behind_refuses_a_recorded_write(move):
    base = torch.ones(4)
    view = base[:2]
    move(base)
    with pytest.raises(RuntimeError, match="moved to other memory"):
        view.mul_(leaf([2.0, 3.0]))
    assert view.tolist() == [1, 1]


@pytest.mark.parametrize("move", MOVES)
def test_a_view_of_a_leaf_that_moved_keeps_its_gradient(move):
    base = leaf([1.0, 2.0, 3.0])
    view = base[1:]
    with torch.no_grad():
        move(base)
        base += 1
    view[1:].sum().backward()
    assert base.grad.tolist() == [0, 0, 1]


def test_a_view_that_was_given_other_data_can_be_written_to():
    x = leaf([[1.0, -2.0]])
    signs = (x * 2).view(2)
    signs.data = signs.data.sign()
    signs.mul_(3).sum().backward()
    assert x.grad.tolist() == [[6, 6]]


def test_expand_that_repeats_nothing_keeps_the_memory_format():
    image = torch.ones(1, 3, 2, 2).contiguous(memory_format=torch.channels_last)
    same = image.expand(1, -1, -1, -1)
    assert same.stride() == (12, 1, 6, 3)
    assert F.conv2d(same, torch.ones(3, 3, 1, 1)).stride() == (12, 1, 6, 3)


def test_operand_that_pytorch_would_copy_is_saved_as_it_is():
    x, weight = torch.ones(2, 2, 2).transpose(0, 1), leaf([[1.0, 1.0]])
    loss = F.linear(x, weight).sum()
    x.data = x * 2
    assert torch.autograd.grad(loss, weight, retain_graph=True)[0].tolist() == [[8, 8]]
    x.zero_()
    with pytest.raises(RuntimeError, match="inplace"):
        loss.backward()


def test_hook_on_a_view_outlives_a_write_to_it():
    view, seen = leaf([1.0, 2.0]).clone()[:1], []
    view.register_hook(seen.append)
    view.mul_(3).sum().backward()
    assert [grad.tolist() for grad in seen] == [[3]]


@pytest.mark.parametrize("size", [0, 20])
def test_a_resized_out_takes_the_layout_of_the_result(size):
    x, out = torch.arange(12.0).view(3, 4).T, torch.empty(size)
    torch.neg(x, out=out)
    assert (out.stride(), out.tolist()) == ((1, 4), (-x).tolist())
    assert torch.neg(x, out=torch.empty(4, 3)).stride() == (3, 1)

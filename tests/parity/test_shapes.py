"""What the sample table cannot show of the shape ops: aliasing, strides, other dtypes and refusals."""

import numpy as np
import pytest
import torch

import rushlight

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

# `x` is a 3x4 matrix of the dtype under test, `i` holds indices into either dimension, and `m` is a mask.
ACCEPTED = """
x.ravel(); x.t().ravel(); x.unflatten(1, (2, 2)); x.movedim(0, 1); x.narrow(1, 1, 2); x.select(1, 2)
x.diagonal(1); x.diag(); x[0].diag(); x.diag_embed(); x.unfold(1, 2, 2); x.chunk(2, 1)[1]; x.tensor_split(2)[1]
x.flip(0); x.t().flip(0); x.flip(()); x.roll(0, 0); x.roll(1); x.rot90(0); x.rot90(); x.repeat(1, 1); x.tile(2)
x.repeat(60, 60).flip(0, 1); x.repeat(60, 60).t().flip(1); x.repeat_interleave(1, 0); x.tril(); x.t().triu(1)
x.index_select(0, i); x.t().index_select(1, i); x.index_add(0, i, x); x.t().index_add_(1, i, x.t().clone())
x.index_add(0, i.int(), x, alpha=3); x.index_copy(0, i[:2], x[:2]); x.t().index_fill(0, i, 1); x.take(i - 2)
x.t().masked_fill(m.t(), 1); x.t().masked_fill_(m.t(), T(1.0)); x.masked_select(m); x.masked_scatter(m, x)
x.t().masked_scatter_(m.t(), x.clone()); x.index_put((i,), x, True); x.t().index_put_((i, i), x[0, 0].clone(), True)
x.index_put((i - 2,), x[0], True); x.index_put((T(1),), x[0], True); x.index_put((m,), x[0, 0], True)
x.scatter(0, i[None], x); x.t().scatter_(0, i[None], 1); x.t().scatter_add_(1, i[None], x.clone())
x.scatter_reduce(1, i[None], x, 'prod'); x.scatter_reduce(1, i[None].int(), x, 'amin', include_self=False)
x.scatter_reduce(1, i[None], x, 'amax'); x.scatter(0, i[:0], x); x.take(i[:0]); x.take_along_dim(i[None] - 2, 1)
x.fill_diagonal_(1); x.t_(); x.unsqueeze_(0).squeeze_(); x.resize_(2, 5); x[1].resize_(2, 3); x.resize_(0)
x.resize_(40)[:12]; x.resize_(1, 2, 2, 3, memory_format=torch.channels_last); x.view(torch.uint8)
x.view(torch.uint8)[:, 1:].as_strided((2,), (1,)); x.unfold(1, 2, 1)[1].as_strided((2,), (3,), 0)
torch.meshgrid(x[0], x[1], indexing='xy')[1]; torch.block_diag(x, m); torch.atleast_3d(x); torch.vstack([x])
torch.index_select(x, 0, i, out=x.new_empty(0)); torch.scatter(x, 0, i[None], 1, out=x); torch.tril(x, out=x)
"""

REFUSED = """
x.index_select(0, i + 1); x.index_select(1, -i); x.index_select(0, i[None]); x.index_select(0, i.float())
x.index_add_(0, i, x[:2]); x.index_add_(0, i, x.double()); x.index_add_(0, i, x); x[0].index_add_(0, i + 2, x[1, :3])
x.index_copy_(0, i + 1, x.clone()); x.index_copy_(0, i, x[:2].clone()); x.index_copy_(0, i, x[:, :2].clone())
x.index_fill_(0, i + 1, 0); x.index_fill_(0, i, x[0]); x.index_fill_(0, i.int(), 0); x.take(i + 10); x.take(i.int())
x.masked_fill_(m.byte(), 0); x.masked_fill_(m[None], 0); x.half().masked_fill(m, -1e9); x.masked_scatter_(m, x[0] + 0)
x.scatter_(0, i[None] + 1, 0); x.scatter_(0, i[None] - 1, 0); x.scatter_(0, i, 0); x.scatter_(0, i[None], x.long())
x.scatter_(0, i[None], 1, reduce='sum'); x.scatter_reduce(0, i[None], x, 'add'); x.scatter_add_(0, i[None], x)
x.index_put_((i + 1,), x.clone()); x.index_put_((i, i, i), T(1.0)); x.index_put_((i,), x[0, :3].clone())
x.select(0, 3); x[0, 0].select(0, 0); x.narrow(0, 2, 2); x.chunk(0); x.unflatten(1, (3, -1)); x.unfold(0, 4, 1)
x.flip(0, 0); x.flip(2); x.roll((1, 1), 0); x.repeat(2); x.repeat(-1, 1); x.repeat_interleave(-1); x[0].tril()
x.repeat_interleave(i, 1); x.repeat_interleave(2, output_size=3); x.diagonal(0, 1, 1); x[0].fill_diagonal_(0)
x[:, :3].view(torch.float64); x.t().view(torch.uint8); x[0, 0].view(torch.uint8); x[0, 1:3].view(torch.float64)
x.requires_grad_().t_(); x.requires_grad_().resize_(2); x.requires_grad_().masked_fill_(m, 0); x.resize_(-1)
x.requires_grad_().clone().chunk(2)[0].zero_(); torch.broadcast_shapes((2,), (3,))
torch.meshgrid(x, indexing='ij'); torch.tril_indices(-1, 2); torch.cartesian_prod(x)
"""

# Zeros and ties, at which a derivative that divides or picks one winner goes wrong.
DELICATE = """
x.scatter_reduce(0, T([[0] * 4] * 3), x.fmod(3), 'prod')
x.fmod(2).scatter_reduce(1, i[None], x[:1, :3].fmod(2), 'amax')
x.fmod(2).scatter_reduce(0, T([[0] * 4] * 3), x.fmod(2), 'amin', include_self=False)
x.clone().t_()[1].mul_(x[:, 0])
"""


def expressions(table):
    return [code.strip() for line in table.strip().splitlines() for code in line.split(";")]


def names_for(library, dtype="float32"):
    x = library.arange(12).reshape(3, 4)
    return {
        "torch": library,
        "T": library.tensor,
        "x": x.to(getattr(library, dtype), copy=True),
        "i": library.tensor([2, 0, 2]),
        "m": x > 4,
    }


@pytest.mark.parametrize("code", expressions(ACCEPTED))
def test_values_strides_and_aliasing(code):
    def run(library, dtype):
        names = names_for(library, dtype)
        result = eval(code, names)
        steps = [step for step, size in zip(result.stride(), result.shape, strict=True) if size > 1]
        seen = str(result.dtype), tuple(result.shape), steps, result.tolist()
        result.zero_()
        return *seen, names["x"].flatten()[:12].tolist()

    for dtype in ("float32", "float16", "bfloat16", "int64", "uint8", "bool"):
        assert run(rushlight, dtype) == run(torch, dtype), dtype


@pytest.mark.parametrize("code", expressions(REFUSED))
def test_bad_input_is_refused_before_any_write(code):
    with pytest.raises((IndexError, RuntimeError)) as theirs:
        eval(code, names_for(torch))
    names = names_for(rushlight)
    with pytest.raises(theirs.type):
        eval(code, names)
    assert names["x"].flatten().tolist() == list(range(12))


@pytest.mark.parametrize("code", expressions(DELICATE))
def test_gradients_at_zeros_and_ties(code):
    def gradient(library):
        names = names_for(library, "float64")
        names["x"].requires_grad_()
        eval(code, names).sum().backward()
        return names["x"].grad.numpy()

    np.testing.assert_allclose(gradient(rushlight), gradient(torch), rtol=1e-12)

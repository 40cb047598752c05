"""Attention and the recurrent layers against their twins."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import rushlight as torch
from rushlight import _kernels
from rushlight._kernels import attention
from rushlight._ops.nn import recurrent
from rushlight.nn import functional as F
from tests.kernels.compare import assert_matches_twin, random_array
from tests.support.processes import in_own_process, linux_only, peaking_below

LENGTHS, WIDTHS = st.sampled_from([1, 2, 7, 16, 33, 64, 73, 150]), st.sampled_from([1, 5, 16, 32, 70])
LAYOUTS = st.sampled_from([lambda a: a, lambda a: a.swapaxes(1, 2).copy().swapaxes(1, 2), lambda a: a.mT.copy().mT])


@settings(max_examples=80)
@given(LENGTHS, LENGTHS, WIDTHS, WIDTHS, st.booleans(), st.sampled_from(["none", "keys", "queries", "all"]), LAYOUTS)
def test_attention(queries, keys, width, value_width, causal, masked, lay):
    def everything(query, key, value, grad, mask):
        mask = (
            None if masked == "none" else np.broadcast_to(np.where(mask < -0.5, -np.inf, mask), (2, 3, queries, keys))
        )
        inputs = attention.Inputs(lay(query), lay(key), lay(value), mask, 1.5 / width**0.5, causal)
        out, statistics = attention.attend(inputs)
        return out, *attention.gradients(inputs, out, statistics, lay(grad))

    sizes = (queries, width), (keys, width), (keys, value_width), (queries, value_width)
    mask = random_array(4, 2, 1, 1 if masked == "keys" else queries, 1 if masked == "queries" else keys)
    assert_matches_twin(
        everything, *(random_array(seed, 2, 3, *size) for seed, size in enumerate(sizes)), mask, in_float64=True
    )


@settings(max_examples=60)
@given(
    st.sampled_from([1, 2, 4, 9, 70]),
    st.sampled_from([5, 16, 101, 700]),
    WIDTHS,
    st.sampled_from([(1, 1), (2, 3), (1, 8)]),
    st.booleans(),
    st.booleans(),
    st.booleans(),
    LAYOUTS,
)
def test_grouped_attention_with_dropout_and_when_decoding(queries, keys, width, heads, causal, masked, drops, lay):
    scores = (2, heads[0] * heads[1], queries, keys)
    kept = attention.draw_kept(torch.manual_seed(0)._stream, scores, 0.7) if drops else None

    def everything(query, key, value, grad, mask):
        # A query that sees nothing, and spans of keys that are wholly hidden.
        mask = np.where(
            (mask < -1) | (np.arange(keys) < np.array([keys // 2, keys])[:, None, None, None]), -np.inf, mask
        )
        offsets = np.broadcast_to(mask, scores) if masked else None
        inputs = attention.Inputs(lay(query), lay(key), lay(value), offsets, width**-0.5, causal, kept, 1.5)
        out, statistics = attention.attend(inputs)
        return out, *attention.gradients(inputs, out, statistics, grad)

    own, shared = (*scores[:3], width), (2, heads[0], keys, width)
    assert_matches_twin(
        everything,
        *(random_array(*each) for each in [(0, *own), (1, *shared), (2, *shared), (3, *own), (4, *scores)]),
        in_float64=True,
    )


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("queries", [1, 3, 80])
@pytest.mark.parametrize("kernels", _kernels.instruction_sets())
def test_16_bit_attention_is_that_of_float32_rounded_once(dtype, queries, kernels):
    _kernels.select(kernels)
    q, k, v = (
        torch.randn(2, length, heads, 24).to(dtype).transpose(1, 2)
        for heads, length in [(4, queries), (2, 300), (2, 300)]
    )
    mask = torch.rand(2, 1, queries, 300) > 0.3
    wide = F.scaled_dot_product_attention(q.float(), k.float(), v.float(), mask, enable_gqa=True)
    assert torch.equal(F.scaled_dot_product_attention(q, k, v, mask, enable_gqa=True), wide.to(dtype))


def test_dropout_in_the_kernel_draws_and_differentiates_as_the_composite_does():
    q, k, v = (torch.randn(2, heads, 9, 4, requires_grad=True) for heads in (4, 2, 2))

    def derivatives(attend):
        torch.manual_seed(1)
        out = attend()
        first = torch.autograd.grad(out.square().sum(), (q, k, v), retain_graph=True)
        (by_query,) = torch.autograd.grad(out.square().sum(), q, create_graph=True)
        return out, first, torch.autograd.grad(by_query.square().sum(), (q, k, v)), torch.rand(1)

    def composite():
        return F.dropout((q @ k.repeat_interleave(2, 1).mT / 2).softmax(-1), 0.3) @ v.repeat_interleave(2, 1)

    fused = derivatives(lambda: F.scaled_dot_product_attention(q, k, v, dropout_p=0.3, enable_gqa=True))
    torch.testing.assert_close(fused, derivatives(composite), rtol=1e-4, atol=1e-4)


@pytest.mark.skipif(len(_kernels.instruction_sets()) == 1, reason="without the kernels, dropout is the composite")
@linux_only
@in_own_process
def test_dropout_holds_no_matrix_of_scores():
    _kernels.select(_kernels.instruction_sets()[-1])
    x = torch.randn(1, 2, 3000, 8, requires_grad=True)
    with peaking_below(20):
        F.scaled_dot_product_attention(x, x, x, dropout_p=0.1).sum().backward()
    assert x.grad.isfinite().all()


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("overwrites", [False, True])
def test_16_bit_attention_with_dropout_rounds_its_gradients_once(dtype, overwrites):
    def gradients(working):
        torch.manual_seed(0)
        inputs = [torch.randn(2, 4, length, 32).to(dtype).to(working).requires_grad_() for length in (8, 1, 1)]
        result = F.scaled_dot_product_attention(*inputs, dropout_p=0.3)
        assert result.dtype is working
        return torch.autograd.grad(result.mul_(2) if overwrites else result, inputs, torch.ones_like(result))

    # With one key, those of the query and the key are zero.
    for found, exact in zip(gradients(dtype), gradients(torch.float64), strict=True):
        torch.testing.assert_close(found, exact.to(dtype))


def test_a_row_masked_by_the_lowest_number_has_the_gradient_of_the_formula():
    (q, k), v = torch.randn(2, 1, 1, 4, 8), torch.randn(1, 1, 4, 8, requires_grad=True)
    mask = torch.zeros(4, 4).index_fill(0, torch.tensor([3]), torch.finfo().min)
    results = F.scaled_dot_product_attention(q, k, v, mask), (q @ k.mT / 8**0.5 + mask).softmax(-1) @ v
    torch.testing.assert_close(*(torch.autograd.grad(each.sum(), v) for each in results))


def test_causal_attention_ignores_the_future_exactly():
    x = torch.randn(1, 2, 100, 8)
    changed = torch.cat([x[:, :, :70], 50 * torch.randn(1, 2, 30, 8)], 2)
    first, second = (F.scaled_dot_product_attention(t, t, t, is_causal=True)[:, :, :70] for t in (x, changed))
    assert torch.equal(first, second)


@settings(max_examples=60)
@given(
    st.sampled_from([("tanh", 1), ("relu", 1), ("gru", 3), ("lstm", 4)]),
    st.sampled_from([1, 2, 5]),
    st.sampled_from([1, 5, 27, 40]),
    st.sampled_from([1, 7, 32, 70, 261]),
    st.booleans(),
    st.sampled_from([np.s_[:], np.s_[:1], np.s_[-1:]]),
)
@example(("lstm", 4), 2, 53, 517, False, np.s_[:])  # shared out by units and by samples at once
def test_recurrence(cell, length, batch, units, reverse, used):
    name, count = cell

    def everything(*arrays):
        inputs = [torch.from_numpy(array).requires_grad_() for array in arrays]
        gates, hidden, extra, weight, bias = inputs
        extra, bias = extra if name == "lstm" else None, bias if name == "gru" else None
        results = recurrent.sequence(name, gates.transpose(0, 1), hidden, extra, weight, bias, None, reverse)
        sum(result.tanh().sum() for result in results[used]).backward()
        return [each.detach().numpy() for each in (*results, *(x.grad for x in inputs if x.grad is not None))]

    states, weight = random_array(1, 2, batch, units), random_array(2, count * units, units) / (3 + units) ** 0.5
    gates, bias = random_array(0, batch, length, count * units), random_array(3, count * units)
    assert_matches_twin(everything, gates, *states, weight, bias, in_float64=True, threads=(2, 3, 16))


FUSED = {
    "attention": lambda x, w: F.scaled_dot_product_attention(x, x * w, x, is_causal=True),
    "layer_norm": lambda x, w: F.layer_norm(x * w, (4,), w, w),
    "group_norm": lambda x, w: F.group_norm(x.mT, 2, w, w),
    "lstm": lambda x, w: recurrent.sequence("lstm", x, x[0, :, :1], x[1, :, :1], w[:, None], reverse=True)[0],
    "cross_entropy": lambda x, w: F.cross_entropy(x[0] * w, torch.tensor([3, 0, -100])),
}


@pytest.mark.parametrize("name", FUSED)
def test_second_derivatives_of_fused_ops_whose_inputs_depend_on_each_other(name):
    def penalty(x, w):
        slopes = torch.autograd.grad(FUSED[name](x, w).sin().sum(), (x, w), create_graph=True)
        return sum(slope.square().sum() for slope in slopes)

    def gradients(*arrays):
        inputs = [torch.from_numpy(array).requires_grad_() for array in arrays]
        return [each.numpy() for each in torch.autograd.grad(penalty(*inputs), inputs)]

    arrays = random_array(0, 2, 3, 4), random_array(1, 4)
    assert_matches_twin(gradients, *arrays, tolerance=1e-4)
    assert torch.autograd.gradcheck(penalty, [torch.from_numpy(array).double().requires_grad_() for array in arrays])


@pytest.mark.parametrize("learns_mask", [False, True])
def test_a_query_whose_scores_are_all_minus_infinity_gives_zeros(learns_mask):
    query, mask = torch.tensor([[[[-torch.inf, 1.0], [1.0, 1.0]]]]), torch.zeros(2, 3, requires_grad=learns_mask)
    value = torch.ones(1, 1, 3, 2, requires_grad=True)
    result = F.scaled_dot_product_attention(query, torch.ones(1, 1, 3, 2), value, mask)
    torch.testing.assert_close(result[0, 0], torch.tensor([[0.0, 0.0], [1.0, 1.0]]))
    (grad,) = torch.autograd.grad(result.sum(), value, create_graph=True)
    torch.testing.assert_close(grad, torch.full_like(value, 1 / 3))

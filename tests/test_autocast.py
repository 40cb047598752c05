"""Autocast's state, and what follows it. tests/parity/test_autocast.py checks each op's rule."""

import collections
import threading

import pytest

import rushlight as torch
from rushlight import nn
from rushlight.utils.checkpoint import checkpoint
from tests.support.helpers import close

X = torch.ones(2, 2)


def test_a_float32_layer_takes_bfloat16_and_keeps_float32_gradients():
    layer = nn.Linear(3, 2)
    layer.load_state_dict({"weight": torch.tensor([[1.0, 2, 3], [0, -1, 0.5]]), "bias": torch.tensor([0.5, 1])})
    x = torch.tensor([[1, 0.5, -2], [2, 1, 4]], dtype=torch.bfloat16, requires_grad=True)
    with torch.autocast("cpu", dtype=torch.bfloat16):
        y = layer(x)
    y.float().sum().backward()
    close(y.float(), [[-3.5, -0.5], [16.5, 2]])
    close(layer.weight.grad, [[3, 1.5, 2]] * 2)
    assert (y.dtype, layer.weight.grad.dtype, x.grad.dtype) == (torch.bfloat16, torch.float32, torch.bfloat16)


def test_blocks_nest_and_belong_to_their_thread():
    seen = []

    def look():
        seen.append((X @ X).dtype)
        assert torch.is_autocast_enabled("cpu") == (seen[-1] is not torch.float32)

    with torch.autocast("cpu"):
        for options in {"enabled": False}, {"dtype": torch.float16}:
            torch.autocast("cpu", **options)(look)()
        thread = threading.Thread(target=look)
        thread.start()
        thread.join()
        look()
    look()
    assert seen == [torch.float32, torch.float16, torch.float32, torch.bfloat16, torch.float32]


def test_float64_out_and_writes_in_place_are_left_alone():
    with torch.autocast("cpu"):
        results = X.double() @ X.double(), torch.mm(X, X, out=torch.empty(0)), X.clone().addmm_(X, X)
    assert [each.dtype for each in results] == [torch.float64, torch.float32, torch.float32]


def test_a_type_that_is_not_of_16_bits_turns_it_off():
    with pytest.warns(UserWarning, match="float32"), torch.autocast("cpu", torch.float32):
        assert (X @ X).dtype is torch.float32


def test_a_changed_weight_takes_effect_inside_the_block():
    weight = nn.Parameter(X.clone())
    with torch.autocast("cpu"):
        first = X @ weight
        weight.data.mul_(2)
        assert torch.equal(X @ weight, 2 * first)


@pytest.mark.parametrize("cast_inputs", [None, torch.float32])
def test_a_function_runs_both_ways_under_the_same_autocast(cast_inputs):
    seen = []

    class Square(torch.autograd.Function):
        @staticmethod
        @torch.amp.custom_fwd(device_type="cpu", cast_inputs=cast_inputs)
        def forward(_ctx, x):
            seen.append(x.dtype)
            return x @ x

        @staticmethod
        @torch.amp.custom_bwd(device_type="cpu")
        def backward(_ctx, grad):
            seen.append((X @ X).dtype)
            return grad

    with torch.autocast("cpu"):
        result = Square.apply(X.bfloat16().requires_grad_())
    result.sum().backward()
    assert [result.dtype, *seen] == [cast_inputs or torch.bfloat16] * 3


def test_a_checkpoint_runs_again_under_the_autocast_of_its_first_run():
    layer = nn.Linear(2, 2)
    with torch.autocast("cpu"):
        results = layer(X).tanh(), checkpoint(lambda x: layer(x).tanh(), X)
    plain, again = (torch.autograd.grad(each.sum(), layer.weight)[0] for each in results)
    assert torch.equal(plain, again)
    assert not torch.is_autocast_enabled("cpu")


@pytest.mark.parametrize(("target", "source"), [(X, X.bfloat16()), (X.bfloat16(), X)])
def test_index_copy_takes_the_wider_type(target, source):
    with torch.autocast("cpu"):
        result = target.index_copy(0, torch.tensor([1]), 3 * source[:1])
        assert X.bfloat16().index_copy(0, torch.tensor([1, 0]), X.bfloat16()).dtype is torch.bfloat16
    assert (result.dtype, result.tolist()) == (torch.float32, [[1, 1], [3, 3]])


@pytest.mark.parametrize(
    ("product", "dtype"),
    [
        (lambda: torch.chain_matmul(X, X, X), torch.bfloat16),
        (lambda: torch.chain_matmul(X), torch.float32),
        (lambda: torch.spmm(X.to_sparse(), X), torch.bfloat16),
        (lambda: X.numpy() @ X, torch.bfloat16),
        (lambda: X @ X.numpy(), torch.bfloat16),
        (lambda: torch.einsum(X, [0, 1], X, [2, 1]), torch.bfloat16),
        (lambda: torch.einsum(X, [..., 1], X, [..., 1], [...]), torch.bfloat16),
        (lambda: torch.einsum(X, [0, 1], X, [0, 1], [0, 1]), torch.float32),
        (lambda: torch.einsum(X, [0, 1], X, [2, 3]), torch.float32),
    ],
)
def test_other_spellings_of_a_product(product, dtype):
    with torch.autocast("cpu"):
        assert product().dtype is dtype


def test_custom_fwd_casts_inside_any_mapping():
    forward = torch.amp.custom_fwd(lambda _ctx, x: x["a"].dtype, device_type="cpu", cast_inputs=torch.float32)
    with torch.autocast("cpu"):
        assert forward(torch.autograd.function.FunctionCtx(), collections.OrderedDict(a=X.bfloat16())) is torch.float32


def test_a_block_for_cuda_tells_its_type():
    with torch.autocast("cuda", torch.bfloat16, enabled=False):
        assert torch.get_autocast_dtype("cuda") is torch.bfloat16
    assert torch.get_autocast_dtype("cuda") is torch.float16


def test_a_type_that_is_no_dtype_is_refused():
    with pytest.raises(TypeError, match="bf16"):
        torch.autocast("cpu", "bf16")


def test_a_scaler_ignores_the_default_device_and_can_repeat_a_step_that_raised():
    weight, scaler = nn.Parameter(torch.ones(1)), torch.amp.GradScaler("cpu")
    optimizer = torch.optim.SGD([weight], 0.25)
    with torch.device("meta"):
        scaler.scale(weight.sum()).backward()
        with optimizer.register_step_pre_hook(lambda *_: 1 / 0), pytest.raises(ZeroDivisionError):
            scaler.step(optimizer)
        scaler.step(optimizer)
        scaler.update()
    assert weight.item() == 0.75


def test_built_in_derivatives_keep_the_precision_of_their_forward_pass():
    x, fine = torch.ones(1, 1, requires_grad=True), torch.tensor([[1 + 2**-12]])
    y = x @ fine
    with torch.autocast("cpu"):
        y.backward()
    assert x.grad.item() == 1 + 2**-12


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_adaptive_log_probabilities_have_the_type_of_the_input(dtype):
    with torch.autocast("cpu"):
        assert nn.AdaptiveLogSoftmaxWithLoss(8, 5, [2]).log_prob(torch.ones(3, 8, dtype=dtype)).dtype is dtype

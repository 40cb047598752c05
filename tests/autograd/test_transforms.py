"""What the function transforms promise beyond PyTorch's numbers, which tests/parity/ compares."""

import gc
import subprocess
import sys
import threading
import weakref

import numpy as np
import pytest

import rushlight
from rushlight import nn
from rushlight._kernels.batched import BatchedArray, Level, NoRule
from rushlight.autograd import Function, forward_ad, graph
from rushlight.func import functional_call, grad, jacfwd, jacrev, jvp, linearize, vmap
from rushlight.testing import assert_close
from rushlight.utils.checkpoint import checkpoint
from rushlight.utils.flop_counter import FlopCounterMode


def looped(function, *batches):
    return rushlight.stack([function(*sample) for sample in zip(*batches, strict=True)])


@pytest.mark.parametrize(
    "key",
    [
        "i", ":, i", "..., i", "i, i", "i, :, i", "1, i", "i, None", "v", ":, v", "v, :, v", ":, v, v", "..., v",
        "i, v", "i, :, v", "w, i", ":, w, i", "w, :, w", ":, w, :", "None, w, 0", "m", ":, m", "m, :, i",
        "i, ..., [0, 2]",
    ],
)  # fmt: skip
@pytest.mark.parametrize("is_shared", [True, False])
def test_indices_of_each_sample(key, is_shared):
    names = {"w": rushlight.tensor([2, 0]), "m": rushlight.tensor([True, False, True])}
    x = rushlight.randn(3, 3, 3, requires_grad=True)

    def function(scale, i, v):
        scope = names | {"y": x if is_shared else x * scale, "i": i, "v": v, "z": x * scale}
        exec(f"picked = y[{key}]; z[{key}] = picked * 2", scope)
        return rushlight.cat([scope["picked"].flatten() * scale, scope["z"].flatten()])

    batch = rushlight.randn(3), rushlight.tensor([0, -1, 1]), rushlight.tensor([[0, 1], [2, 1], [-1, 0]])
    found, expected = vmap(function)(*batch), looped(function, *batch)
    assert_close(found, expected)
    assert_close(*(rushlight.autograd.grad(each.square().sum(), x) for each in (found, expected)))


def test_a_number_is_written_through_each_samples_mask():
    def clipped(x):
        y = x.clone()
        y[y > 0] = 2.0
        y[x.sum(1) < 0] = -x[0, 0]
        return y

    x = rushlight.randn(4, 3, 2)
    assert_close(vmap(clipped)(x), looped(clipped, x))


def test_an_op_that_goes_sample_by_sample_keeps_their_gradients_apart():
    weight, indices, offsets = (
        rushlight.randn(5, 2),
        rushlight.randint(5, (3, 4)),
        rushlight.tensor([[0, 1], [0, 2], [0, 4]]),
    )
    gradient = grad(lambda w, *bags: nn.functional.embedding_bag(bags[0], w, bags[1]).square().sum())
    assert_close(
        vmap(gradient, (None, 0, 0))(weight, indices, offsets),
        looped(lambda *x: gradient(weight, *x), indices, offsets),
    )


@pytest.mark.parametrize("layer", [nn.LSTM, nn.GRU, nn.RNN])
def test_recurrent_layers(layer):
    model, x = layer(2, 3), rushlight.randn(3, 4, 2)
    state = {name: each.detach() for name, each in model.named_parameters()}
    gradient = grad(lambda state, x: functional_call(model, state, x)[0].square().sum())
    assert_close(
        vmap(gradient, (None, 0))(state, x)["weight_hh_l0"], looped(lambda x: gradient(state, x)["weight_hh_l0"], x)
    )
    expected = rushlight.autograd.functional.jacobian(lambda x: model(x)[0], x[0])
    for transform in (jacrev, jacfwd):
        assert_close(transform(lambda x: model(x)[0])(x[0]), expected)


def test_a_function_of_arrays_with_no_rule_cannot_write_to_what_samples_share():
    batch, total = BatchedArray(np.array([[0, 1], [1, 1]]), Level(2)), np.zeros(2)
    assert np.diff(batch).values.tolist() == [[1], [0]]
    with pytest.raises(NoRule, match="inplace"):
        np.add.at(total, batch, 1)
    assert total.tolist() == [0, 0]


@pytest.mark.parametrize("spaced", [rushlight.linspace, rushlight.logspace])
def test_each_sample_has_its_own_ends(spaced):
    starts, ends = rushlight.tensor([0.0, 1.0]), rushlight.tensor([3.0, -2.0])
    for function in lambda a, _: spaced(a, 3, 4), lambda _, b: spaced(0, b, 4), lambda a, b: spaced(a, b, 4):
        assert_close(vmap(function)(starts, ends), looped(function, starts, ends))


def test_a_refused_write_changes_nothing():
    shared = rushlight.zeros(2) + 0
    with pytest.raises(RuntimeError, match=r"inplace arithmetic .* shape \[2\]"):
        vmap(shared.add_)(rushlight.ones(3, 2))
    assert shared.tolist() == [0, 0]


def test_a_write_to_a_result_reaches_the_history_of_the_input_that_it_views():
    leaf = rushlight.ones(2, 2, requires_grad=True)
    x = leaf * 1
    vmap(lambda row: row[1:])(x).mul_(3)
    assert rushlight.autograd.grad(x.sum(), leaf)[0].tolist() == x.tolist() == [[1, 3], [1, 3]]


def test_a_batched_tensor_shows_its_values():
    shown = []
    vmap(lambda x: shown.append((repr(x), x.shape, str(x.device))) or x)(rushlight.tensor([[1], [2]]))
    assert shown == [(f"BatchedTensor(size=2, value={rushlight.tensor([[1], [2]])!r})", (1,), "cpu")]


def test_a_backward_in_numpy_still_gives_a_vectorized_jacobian():
    class Double(Function):
        forward = staticmethod(lambda _ctx, x: x * 2)
        backward = staticmethod(lambda _ctx, grad: rushlight.from_numpy(grad.numpy() * 2))

    assert jacrev(Double.apply)(rushlight.ones(2)).tolist() == [[2, 0], [0, 2]]
    with pytest.raises(NotImplementedError, match="jvp"):
        jacfwd(Double.apply)(rushlight.ones(2))


def test_per_sample_gradients_through_a_checkpoint():
    x, weight = rushlight.randn(3, 2), rushlight.randn(2)
    found = vmap(grad(lambda w, x: checkpoint(lambda y: (y * w).sin(), x).sum()), (None, 0))(weight, x)
    assert_close(found, (x * weight).cos() * x)
    assert_close(jvp(lambda x: checkpoint(rushlight.sin, x), (x,), (x,))[1], x.cos() * x)


def test_on_the_meta_device():
    x, weight = rushlight.ones(5, 3, device="meta"), rushlight.ones(3, 2, device="meta")
    found = vmap(grad(lambda w, x: (x @ w).tanh().sum()), (None, 0))(weight, x)
    assert (found.shape, found.is_meta) == ((5, 3, 2), True)


def test_operations_are_counted_for_the_whole_batch():
    with FlopCounterMode(display=False) as counter:
        vmap(rushlight.mm, (0, None))(rushlight.ones(5, 2, 3), rushlight.ones(3, 4))
    assert counter.get_total_flops() == 5 * 2 * 2 * 3 * 4


def test_another_thread_draws_as_usual():
    drawn = []

    def function(x):
        thread = threading.Thread(target=lambda: drawn.append(rushlight.rand(2).shape))
        thread.start()
        thread.join()
        return x

    vmap(function)(rushlight.ones(3))
    assert drawn == [(2,)]


def test_a_tangent_passes_no_hook_and_survives_writes():
    seen = []

    def function(x):
        y = x.exp()
        y.register_hook(lambda grad: seen.append(grad) or grad * 0)
        return y.mul_(2).sin_()

    x = rushlight.randn(3)
    assert_close(linearize(function, x)[1](x), (2 * x.exp()).cos() * 2 * x.exp() * x)
    assert not seen


def test_what_no_grad_computed_has_a_tangent_but_no_gradient():
    x = rushlight.tensor(3.0, requires_grad=True)
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(x, rushlight.tensor(1.0))
        with rushlight.no_grad():
            square = dual * dual
        primal, tangent = forward_ad.unpack_dual(square * dual)
    assert (tangent.item(), rushlight.autograd.grad(primal, x)[0].item()) == (27, 9)


def test_a_module_is_restored_after_an_error():
    model = nn.Linear(2, 1)
    before = model.weight
    with pytest.raises(RuntimeError, match="cannot be multiplied"):
        functional_call(model, {"weight": rushlight.ones(1, 5), "extra": rushlight.ones(1)}, rushlight.ones(2))
    assert model.weight is before
    assert not hasattr(model, "extra")


@pytest.mark.parametrize("transform", [grad, jacrev, jacfwd, lambda f: vmap(grad(f))])
def test_the_graph_is_freed_without_the_collector(transform):
    kept = []

    def function(x):
        kept.append(weakref.ref((y := x.exp()).grad_fn))
        return y.sin().sum()

    gc.disable()
    try:
        result = transform(function)(rushlight.ones(2))
        assert (kept[0](), result.requires_grad) == (None, False)
    finally:
        gc.enable()


def test_a_packed_tensor_is_not_kept():
    x = rushlight.ones(3, requires_grad=True)
    with graph.saved_tensors_hooks(lambda tensor: tensor.tolist(), rushlight.tensor):
        y = x * 2
        loss, values = y.square().sum(), weakref.ref(y._array)
    del y
    assert values() is None
    loss.backward()
    assert x.grad.tolist() == [8, 8, 8]


def test_hooks_can_be_refused_and_must_give_tensors():
    with graph.disable_saved_tensors_hooks("not here"), pytest.raises(RuntimeError, match="not here"):
        graph.save_on_cpu().__enter__()
    with graph.saved_tensors_hooks(len, str):
        y = rushlight.ones(1, requires_grad=True).exp()
    with pytest.raises(TypeError, match="unpack_hook"):
        y.backward()


def test_a_write_through_numpy_can_be_declared():
    y = rushlight.ones(1, requires_grad=True).exp()
    graph.increment_version(y)
    with pytest.raises(RuntimeError, match="inplace"):
        y.backward()


def test_other_programs_load_none_of_it():
    code = "import rushlight as r, sys; r.ones(1, requires_grad=True).exp().backward(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "rushlight.autograd" in loaded
    assert not [
        name
        for name in loaded
        if name.startswith("rushlight") and ("batch" in name.replace("batchnorm", "") or "_transforms" in name)
    ]


@pytest.mark.parametrize(
    "replace",
    [
        lambda x, i: x.select_scatter(x[0] + 9, 1, i),
        lambda x, i: x.diagonal_scatter(x[0, :2] + 9, 2 * i - 1),
        lambda x, i: x.as_strided_scatter(x[0] + 9, (3,), (2,), i),
    ],
)
def test_each_sample_replaces_its_own_part(replace):
    x, places = rushlight.randn(3, 3), rushlight.tensor([0, 1])
    assert_close(vmap(lambda i: replace(x, i))(places), looped(lambda i: replace(x, i), places))


def test_a_view_at_a_place_for_each_sample_refuses_a_write_that_would_be_lost():
    x, places = rushlight.arange(8.0).view(2, 4), rushlight.tensor([0, 2])
    assert vmap(lambda row, i: row.narrow(0, i, 2))(x, places).tolist() == [[0, 1], [6, 7]]
    with pytest.raises(RuntimeError, match="read-only"):
        vmap(lambda row, i: row.narrow(0, i, 2).zero_())(x, places)


def scale_through_strides(row):
    row.as_strided((2,), (2,), 1).mul_(row[:2].clone())
    return row


@pytest.mark.parametrize(
    "function",
    [
        lambda row: row.as_strided((2, 2), (1, 1), 1),
        lambda row: row[1:].as_strided((2,), (1,), row.storage_offset() + 2),
        lambda row: row.as_strided_scatter(row[:2] * 9, (2,), (2,), 1),
        scale_through_strides,
    ],
)
def test_an_offset_moves_along_with_each_sample(function):
    def own(row):
        return function(row.clone()).sin()

    x = rushlight.randn(2, 3, 4, requires_grad=True)
    found, expected = vmap(vmap(own))(x), looped(lambda rows: looped(own, rows), x)
    assert_close(found, expected)
    assert_close(*(rushlight.autograd.grad(each.sum(), x)[0] for each in (found, expected)))


def test_strides_may_not_mix_samples():
    x = rushlight.arange(6.0).view(3, 2)
    assert vmap(lambda column: column.as_strided((2,), column.stride()), 1)(x).tolist() == [[0, 2], [1, 3]]
    with pytest.raises(RuntimeError, match="mix the samples"):
        vmap(lambda column: column.as_strided((2,), (1,)), 1)(x)


@pytest.mark.parametrize("function", [lambda x, i, s: x.index_put((i,), s), lambda x, i, s: x.unfold(0, 2, i) * s])
def test_samples_that_happen_to_be_equal_keep_their_own_gradients(function):
    x, values = rushlight.randn(4, requires_grad=True), rushlight.ones(3, requires_grad=True)
    batches = rushlight.tensor([2, 2, 2]), values
    results = vmap(function, (None, 0, 0))(x, *batches), looped(lambda *sample: function(x, *sample), *batches)
    assert_close(*(rushlight.autograd.grad(each.sum(), (x, values)) for each in results))


def test_each_sample_keeps_the_sign_of_its_zero():
    filled = vmap(lambda zero: rushlight.ones(1).masked_fill(rushlight.tensor([True]), zero))
    assert filled(rushlight.tensor([0.0, -0.0])).signbit().tolist() == [[False], [True]]


@pytest.mark.parametrize(
    "function",
    [
        lambda i: rushlight.zeros_like(i, device=i.device).add_(i),
        lambda i: rushlight.tensor([i, i + 1]),
        lambda i: nn.functional.embedding_bag(rushlight.arange(3), rushlight.eye(3), rushlight.stack([i * 0, i])),
        lambda i: rushlight.linalg.lu_solve(rushlight.eye(2) + 1, i.int().repeat(2), rushlight.eye(2)),
    ],
)
def test_arguments_that_are_seldom_mapped_over(function):
    numbers = rushlight.tensor([1, 2])
    assert_close(vmap(function)(numbers), looped(function, numbers))


def test_an_op_that_goes_sample_by_sample_cannot_write_to_what_they_share():
    table, rows = rushlight.full((3, 2), 5.0), rushlight.tensor([[[0]], [[1]]])
    with pytest.raises(RuntimeError, match="vmap: "):
        vmap(lambda limit: nn.functional.embedding_bag(rows.view(-1), table, rows.view(-1), limit))(rushlight.ones(2))
    assert (table == 5).all()


@pytest.mark.parametrize("dtype", [rushlight.bfloat16, rushlight.float16])
@pytest.mark.parametrize("reduction", ["none", "sum", "mean"])
def test_the_class_loss_of_each_sample_keeps_its_type(dtype, reduction):
    def loss(scores, labels):
        return nn.functional.cross_entropy(scores, labels, reduction=reduction)

    batches = rushlight.randn(2, 4, 3).to(dtype), rushlight.randint(3, (2, 4))
    assert_close(vmap(loss)(*batches), looped(loss, *batches))


@pytest.mark.parametrize("dtype", [rushlight.bfloat16, rushlight.float16])
def test_16_bit_sums_at_indices_that_lie_apart_in_memory(dtype):
    def add(index):
        return rushlight.zeros(3, 3, dtype=dtype).index_add(1, index, rushlight.ones(3, 3, dtype=dtype))

    indices = rushlight.tensor([[0, 0, 1], [2, 1, 1]])
    assert vmap(add)(indices).tolist() == [[[2, 1, 0]] * 3, [[0, 2, 1]] * 3]
    total = rushlight.zeros(2, 3, 3, dtype=dtype)
    total.transpose(1, 2).index_put_((rushlight.tensor([[0], [1]]), indices), total.new_ones(()), accumulate=True)
    assert total.tolist() == [[[2, 1, 0]] * 3, [[0, 2, 1]] * 3]


@pytest.mark.parametrize("options", [{"padding_idx": 1}, {"scale_grad_by_freq": True}, {"sparse": True}])
def test_the_tangent_of_an_embedding_is_looked_up_whatever_its_gradient(options):
    rows, table, tangent = rushlight.tensor([1, 0, 1]), rushlight.randn(3, 2), rushlight.randn(3, 2)
    assert_close(jvp(lambda w: nn.functional.embedding(rows, w, **options), (table,), (tangent,))[1], tangent[rows])

"""The backward loop."""

import gc
import threading
import warnings
import weakref

import numpy as np
import pytest

import rushlight as torch
from tests.support.helpers import leaf


def test_value_used_twice_counts_once_per_use():
    x, a = torch.tensor([1.0], requires_grad=True), torch.tensor([1.0])
    shared = x * a
    (x * shared + (x * x) * a + x * shared).backward()
    assert x.grad.tolist() == [6.0]
    assert a.grad is None


def test_sixty_doublings_take_sixty_steps_not_two_to_the_sixty():
    x = y = torch.tensor(1.0, requires_grad=True)
    for _ in range(60):
        y = y + y
    y.backward()
    assert x.grad.item() == 2.0**60


def test_reused_intermediate_counts_each_path_once_per_backward():
    """Every path through a shared node counts once, and a second backward exactly doubles the leaf gradient."""
    x = leaf([1.0, -2.0])
    h = 3 * x
    loss = (h * h + h + (h + h)).sum()
    loss.backward(retain_graph=True)
    assert x.grad.tolist() == [27.0, -27.0]
    loss.backward()
    assert x.grad.tolist() == [54.0, -54.0]


def test_leaf_gradients_own_their_memory():
    """Changing one leaf's gradient touches neither another leaf's gradient nor the caller's seed."""
    a, b = leaf([1.0, 2.0, 3.0]), leaf([4.0, 5.0, 6.0])
    seed = torch.tensor([1.0, 10.0, 100.0])
    (a + b).backward(seed)
    (2 * a).sum().backward()
    b.grad.mul_(-1)
    assert a.grad.tolist() == [3.0, 12.0, 102.0]
    assert b.grad.tolist() == [-1.0, -10.0, -100.0]
    assert seed.tolist() == [1.0, 10.0, 100.0]


def test_backward_through_chain_deeper_than_recursion_limit():
    """A graph thousands of operations deep differentiates without exhausting the stack."""
    x = leaf([0.5])
    total = x
    for _ in range(5000):
        total = total + x
    total.sum().backward()
    assert x.grad.tolist() == [5001.0]


def test_dropped_graph_is_freed_without_cycle_collector():
    """Dropping the last reference to a result frees what its graph saved, with the cycle collector off."""
    w = leaf([0.1, 0.2, 0.3])
    batch = np.ones(3, dtype=np.float32)
    watcher = weakref.ref(batch)
    gc.disable()
    try:
        out = (w * torch.from_numpy(batch)).tanh().exp().softmax(0)
        del batch, out
        assert watcher() is None
    finally:
        gc.enable()


@pytest.mark.parametrize("differentiate", [False, True])
def test_deep_graph_dies_with_its_result(differentiate):
    batch = np.ones(1, dtype=np.float32)
    watcher, factor, w = weakref.ref(batch), torch.from_numpy(batch), leaf([1.0])
    x = w
    for _ in range(20_000):
        x = x * factor + w
    if differentiate:
        x.backward()
        assert w.grad.item() == 20_001
    del batch, factor, x
    assert watcher() is None


def test_cycle_through_a_tensor_of_a_deep_graph_is_collected():
    state, owner = leaf([1.0]).sin(), torch.nn.Module()
    owner.state, state.owner = state, owner
    for _ in range(10_000):
        state = state.sin()
    state.backward()
    reference = weakref.ref(owner)
    del owner, state
    gc.collect()
    assert reference() is None


def test_cycle_through_a_deep_graph_is_collected():
    for _ in range(2):
        x = w = leaf([1.0])
        for _ in range(10_000):
            x = x * w
        w.result, watcher = x, weakref.ref(w)
        del x, w
        gc.collect()
        assert watcher() is None


def test_no_grad_in_one_thread_leaves_other_threads_recording():
    """Gradient mode belongs to the thread that set it."""
    x, seen = leaf([2.0]), []
    entered, release = threading.Event(), threading.Event()

    def evaluate():
        with torch.no_grad():
            entered.set()
            release.wait(10)
            seen.append((x * 2).requires_grad)

    thread = threading.Thread(target=evaluate)
    thread.start()
    try:
        assert entered.wait(10)
        (x * x).sum().backward()
    finally:
        release.set()
        thread.join(10)
    assert x.grad.tolist() == [4.0]
    assert seen == [False]


def test_fifth_derivative():
    x = y = torch.tensor(2.0, dtype=torch.float64, requires_grad=True)
    y = x**6
    for _ in range(5):
        (y,) = torch.autograd.grad(y, x, create_graph=True)
    assert y.item() == 720 * 2


def test_second_backward_needs_retain_graph():
    loss = leaf([1.0]).exp().sum()
    loss.backward()
    with pytest.raises(RuntimeError, match="second time"):
        loss.backward()


def test_backward_frees_saved_values_while_the_loss_lives():
    hidden = leaf([1.0, 2.0]).exp()
    watcher, loss = weakref.ref(hidden._array), hidden.sum()
    del hidden
    assert watcher() is not None
    loss.backward()
    assert watcher() is None


def test_grad_runs_only_what_leads_to_its_inputs():
    x, y, seen = leaf([1.0]), leaf([2.0]), []
    unwanted = y * 3
    unwanted.register_hook(seen.append)
    assert torch.autograd.grad((x * unwanted).sum(), x)[0].tolist() == [6.0]
    assert (seen, x.grad, y.grad) == ([], None, None)


def test_unused_inputs():
    x, unused = leaf([1.0]), leaf([2.0])
    with pytest.raises(RuntimeError, match="index 1"):
        torch.autograd.grad(x.sum(), [x, unused])
    assert torch.autograd.grad(x.sum(), [x, unused], allow_unused=True)[1] is None


def test_backward_with_inputs_fills_only_those():
    x, y = leaf([1.0]), leaf([2.0])
    middle = x * y
    (middle * 5).backward(inputs=[x, middle])
    assert (x.grad.item(), middle.grad.item(), y.grad) == (10, 5, None)


def test_hooks_see_the_whole_gradient_once_and_can_be_removed():
    x, seen = leaf([1.0]), []
    middle = x * 2
    middle.retain_grad()
    middle.register_hook(lambda grad: grad * 10)
    handle = x.register_hook(lambda grad: seen.append(grad.item()))
    loss = middle + middle + x
    loss.backward(retain_graph=True)
    handle.remove()
    loss.backward()
    assert (seen, middle.grad.item(), x.grad.item()) == ([41], 40, 82)


def test_gradient_kept_by_a_hook_is_never_added_to():
    x, kept = leaf([1.0]), []
    middle = x + 0
    middle.register_hook(kept.append)
    (x * 7 + middle * 3).backward()
    assert (kept[0].item(), x.grad.item()) == (3, 10)


def test_next_functions_lead_to_the_leaves():
    x = leaf([1.0])
    (first, _), (second, _) = (x * x).grad_fn.next_functions
    assert first is second
    assert first.variable is x


def test_mode_is_restored_when_backward_raises():
    x = leaf([1.0])
    x.register_hook(lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        x.sum().backward()
    assert torch.is_grad_enabled()


def test_grad_mode_as_decorator_generator_and_call():
    @torch.no_grad
    def bare():
        return torch.is_grad_enabled()

    @torch.no_grad()
    def generator():
        yield torch.is_grad_enabled()

    running = generator()
    assert (bare(), next(running), torch.is_grad_enabled()) == (False, False, True)
    with torch.set_grad_enabled(False):
        assert not torch.is_grad_enabled()
    assert torch.is_grad_enabled()


@pytest.mark.parametrize("register", ["register_prehook", "register_hook"])
@pytest.mark.parametrize(
    ("replace", "error", "message"),
    [
        (lambda grads: grads[:-1], RuntimeError, "gradients, not"),
        (lambda grads: (*grads, grads[0]), RuntimeError, "gradients, not"),
        (lambda grads: grads[0], TypeError, "must return a tuple"),
        (lambda grads: (1.0, *grads[1:]), TypeError, "returned float"),
        (lambda grads: (torch.ones(3, 2), *grads[1:]), RuntimeError, r"size \[3, 2\]"),
        (lambda grads: (grads[0].double(), *grads[1:]), RuntimeError, "float64"),
    ],
)
def test_node_hook_must_replace_like_with_like(register, replace, error, message):
    x = torch.ones(2, requires_grad=True)
    y = x * x
    getattr(y.grad_fn, register)(lambda grads, *_: replace(grads))
    with pytest.raises(error, match=message):
        y.sum().backward()
    assert x.grad is None


@pytest.mark.parametrize("at_leaf", [False, True])
def test_prehook_can_drop_the_gradient(at_leaf):
    x = torch.ones(2, requires_grad=True)
    y = x * 2
    node = y.grad_fn.next_functions[0][0] if at_leaf else y.grad_fn
    node.register_prehook(lambda _: (None,))
    y.sum().backward()
    assert x.grad is None


def test_accumulator_hooks_follow_tensor_hooks_and_see_only_the_new_gradient():
    x, seen = torch.ones(1, requires_grad=True), []
    y = x * 2
    accumulator = y.grad_fn.next_functions[0][0]
    accumulator.register_prehook(lambda grads: (grads[0] + 1,))
    accumulator.register_hook(lambda _, grads: seen.append((grads[0].item(), x.grad.item())))
    x.register_hook(lambda grad: grad * 10)
    assert torch.autograd.grad(y, x, retain_graph=True)[0].item() == 20
    y.backward(retain_graph=True)
    y.backward()
    assert seen == [(21, 21), (21, 42)]


def test_expanded_grad_is_not_added_to():
    x = torch.ones(2, requires_grad=True)
    x.grad = torch.zeros(1).expand(2)
    with pytest.raises(RuntimeError, match="single memory location"):
        (x * torch.tensor([1.0, 2.0])).sum().backward()
    assert x.grad.tolist() == [0, 0]


def test_parameter_has_no_attributes_of_ours():
    """Libraries rebuild a parameter as `type(p)(p.data, **vars(p))`."""
    layer, lazy = torch.nn.Linear(2, 2), torch.nn.LazyLinear(2)
    layer.load_state_dict(layer.state_dict())
    optimizer = torch.optim.SGD([*layer.parameters(), *lazy.parameters()], 0.1)
    layer.weight.register_hook(lambda grad: grad)
    layer.weight.register_post_accumulate_grad_hook(lambda _: None)
    with torch.debug.explain():
        hidden = layer(torch.ones(10_000, 2)).relu()
        hidden.retain_grad()
        hidden.sum().backward()
        optimizer.step()
    assert [vars(each) for each in (layer.weight, layer.weight.grad, lazy.weight, hidden)] == [{}] * 4


def test_reading_grad_of_a_non_leaf_warns_unless_it_is_retained():
    x = leaf([1.0])
    converted, retained = x.double(), x * 2
    retained.retain_grad()
    (converted.sum() + 3 * retained.sum()).backward()
    with pytest.warns(UserWarning, match="not a leaf") as caught:
        assert converted.grad is None
    assert caught[0].filename == __file__
    with warnings.catch_warnings(action="error"):
        assert (retained.grad.item(), x.grad.item()) == (3, 7)


class Blocked(torch.autograd.Function):
    forward = staticmethod(lambda _ctx, x: x * 2)
    backward = staticmethod(lambda _ctx, _grad: None)


@pytest.mark.parametrize("accumulate", [True, False])
def test_hooks_are_told_when_no_gradient_comes(accumulate):
    w, calls = leaf([1.0]), []
    x = w * 3
    x.register_hook(lambda grad: calls.append(("result", grad)))
    x.grad_fn.register_prehook(lambda grads: calls.append(("before", grads)))
    x.grad_fn.register_hook(lambda sent, _: calls.append(("after", sent)))
    w.register_hook(lambda grad: calls.append(("leaf", grad)))
    w.register_post_accumulate_grad_hook(lambda tensor: calls.append(("accumulated", tensor.grad)))
    expected = [("result", None), ("before", (None,)), ("after", (None, None)), ("leaf", None), ("accumulated", None)]
    if accumulate:
        Blocked.apply(x).backward()
    else:
        assert torch.autograd.grad(Blocked.apply(x), w, allow_unused=True) == (None,)
    assert calls == expected[: 5 if accumulate else 4]


def test_hook_cannot_make_a_gradient_out_of_none():
    w = leaf([1.0])
    w.register_hook(lambda _: torch.ones(1))
    with pytest.raises(RuntimeError, match="None gradient"):
        Blocked.apply(w).backward()


def test_hooks_of_a_leaf_that_was_not_asked_for_stay_silent():
    w, other, calls = leaf([1.0]), leaf([2.0]), []
    other.register_hook(calls.append)
    other.register_post_accumulate_grad_hook(calls.append)
    (w * other).backward(inputs=[w])
    assert (calls, w.grad.item()) == ([], 2)


def test_parts_of_one_gradient_settle_each_into_its_own_values():
    a, b = (torch.ones(2, 3, requires_grad=True) for _ in range(2))
    weights = torch.arange(12.0).reshape(2, 3, 2)
    grads = torch.autograd.grad((torch.stack([a, b], -1) * weights).sum(), [a, b])
    assert [grad.flatten().tolist() for grad in grads] == [[0, 2, 4, 6, 8, 10], [1, 3, 5, 7, 9, 11]]


def test_retained_gradient_is_contiguous():
    y = torch.ones(2, 3, requires_grad=True) * 2
    y.retain_grad()
    (y.t() * torch.arange(6.0).view(3, 2)).sum().backward()
    assert y.grad.view(-1).tolist() == [0, 2, 4, 1, 3, 5]


@pytest.mark.parametrize("strides", [(3, 1), (1, 2)])
def test_recorded_gradient_lies_like_its_leaf(strides):
    x = torch.empty_strided((2, 3), strides).fill_(1).requires_grad_()
    scale = torch.arange(6.0, requires_grad=True)
    other_way = x.t() if x.is_contiguous() else x
    other_way.reshape(-1).dot(scale).backward(create_graph=True)
    assert x.grad.stride() == strides
    assert x.grad.tolist() == ([[0, 2, 4], [1, 3, 5]] if x.is_contiguous() else [[0, 1, 2], [3, 4, 5]])
    assert torch.autograd.grad(x.grad.square().sum(), scale)[0].tolist() == [0, 2, 4, 6, 8, 10]


def _drop_first(grad):
    grad[0] = 0


class _DropFirst(torch.autograd.Function):
    @staticmethod
    def forward(_ctx, x):
        return x.clone()

    @staticmethod
    def backward(_ctx, grad):
        _drop_first(grad)
        return grad


@pytest.mark.parametrize("writer", ["hook", "leaf hook", "prehook", "Function", "caller"])
def test_gradient_of_a_mean_can_be_written_to_in_part(writer):
    x = leaf([1.0, 2.0, 3.0, 4.0])
    y = _DropFirst.apply(x) if writer == "Function" else x.view(4)
    if writer.endswith("prehook"):
        y.grad_fn.register_prehook(lambda grads: _drop_first(grads[0]))
    elif writer.endswith("hook"):
        (y if writer == "hook" else x).register_hook(_drop_first)
    (grad,) = torch.autograd.grad(y.mean(), x)
    if writer == "caller":
        _drop_first(grad)
    assert grad.tolist() == [0, 0.25, 0.25, 0.25]


@pytest.mark.parametrize("op", ["x.flip(0)", "x.roll(1)", "x.unfold(0, 1, 1)", "x.diag_embed()"])
def test_rearranged_parameter_serves_several_backward_passes(op):
    """These save no tensor, so they have nothing to free."""
    x = leaf([1.0, 2.0, 3.0])
    table = eval(op)
    for _ in range(2):
        table.square().sum().backward()
    assert x.grad.tolist() == [4, 8, 12]


@pytest.mark.parametrize("shape", [(), (1,), (2, 1)])
def test_gradient_of_a_linear_weight_can_be_flattened(shape):
    x, weight = leaf([1.0, 2.0, 3.0]).expand(*shape, 3), torch.ones(2, 3, requires_grad=True)
    (grad,) = torch.autograd.grad(torch.nn.functional.linear(x, weight).square().mean(), weight)
    assert grad.view(-1).tolist() == [6, 12, 18] * 2


def test_pack_hook_can_look_at_a_linear_weight():
    weight, seen = leaf([[2.0, 3.0]]), []

    def pack(tensor):
        seen.append((repr(tensor), tensor.grad))
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(pack, lambda tensor: tensor):
        torch.nn.functional.linear(leaf([[1.0, 1.0]]), weight)
    assert (repr(weight), None) in seen


def test_saved_coefficient_is_freed_like_a_tensor():
    loss = torch.add(torch.ones(1), leaf([1.0]), alpha=2).sum()
    loss.backward()
    with pytest.raises(RuntimeError, match="second time"):
        loss.backward()


def test_recorded_backward_passes_over_a_weight_that_was_frozen_meanwhile():
    x, weight = leaf([[1.0, 2.0, 4.0]]), leaf([1.0, 2.0, 3.0])
    loss = torch.nn.functional.layer_norm(x, (3,), weight).sum()
    (expected,) = torch.autograd.grad(loss, x, retain_graph=True)
    weight.requires_grad_(False)
    loss.backward(create_graph=True)
    assert weight.grad is None
    torch.testing.assert_close(x.grad, expected)


@pytest.mark.parametrize("pack", [lambda tensor: tensor, torch.Tensor.detach])
@pytest.mark.parametrize("alias", [lambda y: y.data, lambda y: y])
def test_a_packed_result_sees_later_writes_whatever_its_private_layout(pack, alias):
    weight = torch.ones(4, 4, 3, 3, requires_grad=True)
    features = torch.nn.functional.conv2d(torch.zeros(2, 4, 5, 5), weight)
    with torch.autograd.graph.saved_tensors_hooks(pack, lambda tensor: tensor):
        y = features.exp()
    loss = y.sum()
    with torch.no_grad():
        alias(y).mul_(2)
    assert torch.autograd.grad(loss, features)[0].unique().tolist() == [2.0]

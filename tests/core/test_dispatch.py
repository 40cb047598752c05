"""The two seams: what is intercepted, what is not, and what it costs when nothing is."""

import copy
import inspect
import pickle
import sys
import threading
import warnings

import numpy as np
import pytest

import rushlight as torch
import rushlight.nn.functional as F
from rushlight._base.interceptors import calls, watchers
from rushlight._kernels import gate, matmul
from rushlight._kernels.primitives import listening, primitive
from rushlight.utils.checkpoint import checkpoint
from rushlight.utils.flop_counter import FlopCounterMode


class Log(torch.overrides.TorchFunctionMode):
    def __init__(self):
        self.names = []

    def __torch_function__(self, func, types, args=(), kwargs=None):
        self.names.append(torch.overrides.resolve_name(func))
        return func(*args, **(kwargs or {}))


def python_calls(work):
    events = []
    sys.setprofile(lambda _frame, event, _argument: events.append(event))
    try:
        work()
    finally:
        sys.setprofile(None)
    return events.count("call")


def test_a_subclass_that_exists_costs_plain_tensors_nothing():
    x = torch.ones(3, 3, requires_grad=True)

    def compute():
        return ((x @ x).relu() + x)[0].sum()

    compute()
    before = python_calls(compute)
    unused = type("Unused", (torch.Tensor,), {})
    assert type(x.as_subclass(unused) + 1) is unused
    assert python_calls(compute) == before


def test_only_the_twin_of_the_gate_takes_a_frame():
    x = torch.ones(2)
    extra = python_calls(lambda: torch.exp(x)) - python_calls(lambda: torch.exp.__wrapped__(x))
    assert (extra == 0) == (gate.native is not None)


@pytest.mark.parametrize("op", [torch.add, F.relu, F.conv2d, torch.linalg.inv, torch.Tensor.sum, torch.nn.init.normal_])
def test_an_op_looks_like_its_function(op):
    assert inspect.signature(op) == inspect.signature(op.__wrapped__)
    assert op.__doc__ == op.__wrapped__.__doc__
    assert pickle.loads(pickle.dumps(op)) is copy.deepcopy(op) is op


def test_an_op_is_bound_to_a_tensor_and_to_nothing_else():
    holder = type("Holder", (), {"activation": torch.relu})()
    patched = type("Patched", (torch.Tensor,), {"relu6": F.relu6})
    assert holder.activation(torch.tensor([-1.0, 7])).tolist() == [0, 7]
    assert torch.tensor([-1.0, 7]).as_subclass(patched).relu6().tolist() == [0, 6]


def test_numpys_names_for_arguments():
    x = torch.ones(2, 3)
    assert x.sum(axis=0, keepdims=True).shape == torch.mean(x, **{"ax" + "is": 0, "keepdim": True}).shape == (1, 3)
    with pytest.raises(TypeError, match="both dim=0 and axis=1"):
        x.sum(dim=0, axis=1)
    with pytest.raises(TypeError, match="axis"):
        x.exp(axis=0)


def test_derivatives_are_not_intercepted_but_hooks_and_functions_are():
    class Twice(torch.autograd.Function):
        forward = staticmethod(lambda _ctx, x: x.clone())
        backward = staticmethod(lambda _ctx, grad: grad.neg())

    x = torch.ones(2, requires_grad=True)
    x.register_hook(lambda grad: grad.abs())
    loss = Twice.apply(x.tanh() * x).sum()
    with Log() as log:
        loss.backward()
    assert log.names == ["torch.Tensor.backward"]
    with torch.device("cpu"), torch.profiler.profile(activities=[]):
        x.register_hook(lambda _grad: log.names.append(calls.running))
        x.sum().backward()
    assert log.names[1:] == [None]


def test_modes_nest_and_belong_to_their_thread():
    with Log() as outer, Log() as inner:
        thread = threading.Thread(target=lambda: torch.zeros(1))
        thread.start()
        thread.join()
        torch.ones(1)
    assert outer.names == inner.names == ["torch.ones"]
    assert not watchers


def test_an_error_leaves_nothing_on():
    with pytest.raises(RuntimeError, match="size"), Log(), torch.autocast("cpu"), torch.device("meta"):
        torch.ones(2) + torch.ones(3)
    assert (watchers, calls.running, calls.modes, calls.interceptors) == ([], None, (), ())


def test_a_class_that_declines_is_named_and_lets_an_operator_be_reflected():
    class Declines:
        __torch_function__ = classmethod(lambda *_args, **_kwargs: NotImplemented)

        def __radd__(self, _other):
            return "reflected"

    with pytest.raises(TypeError, match=r"torch.add.*Declines"):
        torch.add(torch.ones(1), Declines())
    assert torch.ones(1) + Declines() == "reflected"


def test_a_librarys_own_function_can_be_overridable():
    @torch.overrides.wrap_torch_function(lambda x: (x,))
    def double(x):
        return 2 * x

    kind = type("Kind", (torch.Tensor,), {})
    with Log() as log:
        assert type(double(torch.ones(1).as_subclass(kind))) is kind
    assert log.names == ["torch.ones", None]


def test_a_function_keeps_the_class_of_its_result():
    class Negate(torch.autograd.Function):
        forward = backward = staticmethod(lambda _ctx, x: -x)

    kind, x = type("Kind", (torch.Tensor,), {}), torch.ones(1, requires_grad=True)
    result = Negate.apply(x.as_subclass(kind))
    assert type(result) is kind
    result.backward()
    assert x.grad.item() == -1


def test_warnings_name_the_callers_line_through_any_interceptor():
    with warnings.catch_warnings(record=True) as caught, torch.autocast("cpu"):
        warnings.simplefilter("always")
        torch.ones(1).var()
    assert [each.filename for each in caught] == [__file__]


def test_a_primitive_without_a_rule_raises_by_name():
    @primitive
    def novelty(array):
        return array

    assert novelty(np.ones(1)) == 1
    with pytest.raises(NotImplementedError, match=r"test_dispatch\.novelty has no rule for the meta device"):
        novelty(torch.empty(1, device="meta")._array)


def test_a_listener_hears_only_of_the_outermost_primitive():
    heard, x = [], torch.ones(2, 2, dtype=torch.bfloat16)
    with listening(lambda each, _args, _kwargs: heard.append(each)):
        x @ x
    assert heard == [matmul.matmul]


@pytest.mark.parametrize("backward_inside", [False, True])
def test_a_checkpoint_runs_again_under_the_modes_of_its_first_run(backward_inside):
    class Triple(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, func, types, args=(), kwargs=None):
            return func(args[0], 3.0) if func is torch.mul else func(*args, **(kwargs or {}))

    x = torch.ones(1, requires_grad=True)
    with Triple():
        y = checkpoint(lambda x: torch.mul(x, 2.0).square(), x)
        if backward_inside:
            y.backward()
    if not backward_inside:
        y.backward()
    assert (y.item(), x.grad.item(), watchers, calls.modes) == (9, 18, [], ())


def test_a_buffer_keeps_the_class_of_its_data():
    kind, module = type("Kind", (torch.Tensor,), {}), torch.nn.Module()
    module.mean = torch.nn.Buffer(torch.ones(1).as_subclass(kind))
    assert [type(each) for each in module.buffers()] == [kind]


def test_a_flop_counter_that_is_running_cannot_be_entered():
    with FlopCounterMode(display=False) as counter:
        torch.ones(1, 2) @ torch.ones(2, 1)
        with pytest.raises(RuntimeError, match="already"):
            counter.__enter__()
    assert (counter.get_total_flops(), watchers) == (4, [])


def test_a_mode_finds_the_options_of_a_functional_by_name():
    class NoDropout(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, func, types, args=(), kwargs=None):
            return func(*args, **(kwargs | {"training": False} if func is F.dropout else kwargs))

    with NoDropout():
        assert torch.nn.Dropout(1.0)(torch.ones(2)).tolist() == [1, 1]


def test_a_sparse_tensor_cannot_take_a_subclass():
    with pytest.raises(NotImplementedError, match=r"sparse.*Kind"):
        torch.eye(2).as_subclass(type("Kind", (torch.Tensor,), {})).to_sparse()


@torch.library.custom_op("dispatch_test::scale", mutates_args=())
def scale(x, factor=2.0):
    return torch.from_numpy(x.numpy() * factor)


def test_a_custom_op_is_overridden_as_a_whole():
    class Asked:
        @classmethod
        def __torch_function__(cls, func, _types, args=(), kwargs=None):
            return func, len(args), kwargs

    class Marked(torch.Tensor):
        pass

    assert scale(Asked(), factor=3.0) == (torch.ops.dispatch_test.scale.default, 1, {"factor": 3.0})
    assert type(scale(Marked([1.0]))) is Marked


def test_a_custom_op_is_one_node_of_a_trace():
    traced = pickle.loads(pickle.dumps(torch.fx.symbolic_trace(lambda x: scale(x, factor=3.0))))
    assert [node.target for node in traced.graph.nodes if node.op == "call_function"] == [scale]
    assert traced(torch.ones(1)).item() == 3

"""What must hold for every entry of the sample table."""

import ast
import inspect
import re

import numpy as np
import pytest

import rushlight as torch
from rushlight import _kernels
from rushlight._core.graph import Node
from rushlight._core.recording import RuleNode
from tests.support.helpers import at_odd_address
from tests.support.samples import SAMPLES
from tests.support.samples.pointwise import BINARY, UNARY
from tests.support.samples.sample import sample as make_sample

WITH_INPUTS = [sample for sample in SAMPLES if sample.shapes]
DIFFERENTIABLE = [sample for sample in WITH_INPUTS if sample.order]


def leaves(sample):
    return [torch.tensor(array, requires_grad=True) for array in sample.arrays()]


def assert_all_close(actual, expected, tolerance):
    for got, wanted in zip(actual, expected, strict=True):
        np.testing.assert_allclose(got, wanted, rtol=tolerance, atol=tolerance, strict=True)


@pytest.mark.parametrize("sample", DIFFERENTIABLE, ids=str)
def test_derivatives_match_finite_differences(sample):
    def function(*inputs):
        return sample.run(torch, *inputs)

    inputs = leaves(sample)
    assert torch.autograd.gradcheck(function, inputs, atol=1e-6, rtol=1e-5)
    if sample.order > 1 and any(result.requires_grad for result in function(*inputs)):
        assert torch.autograd.gradgradcheck(function, inputs, atol=1e-6, rtol=1e-5, fast_mode=True)


@pytest.mark.parametrize("sample", DIFFERENTIABLE, ids=str)
def test_derivatives_hold_no_tensor_in_a_closure(sample):
    """Such a tensor would escape the check for later writes."""
    nodes = [result.grad_fn for result in sample.run(torch, *leaves(sample)) if result.grad_fn]
    for node in nodes:
        nodes += [edge[0] for edge in node._edges if edge and isinstance(edge[0], Node) and edge[0] not in nodes]
        functions = node._rules if isinstance(node, RuleNode) else [node._derivative]
        assert any(map(callable, functions))
        for function in filter(inspect.isfunction, functions):
            held = inspect.getclosurevars(function).nonlocals
            assert not [name for name, value in held.items() if isinstance(value, torch.Tensor)], node


@pytest.mark.skipif(len(_kernels.instruction_sets()) == 1, reason="there are no kernels")
@pytest.mark.parametrize("sample", WITH_INPUTS, ids=str)
def test_every_instruction_set_agrees_with_the_numpy_twins(sample):
    def run(kernels):
        _kernels.select(kernels)
        return sample.values_and_gradients(torch, map(torch.tensor, sample.arrays(np.float32)))

    expected = run("numpy")
    for kernels in _kernels.instruction_sets()[1:]:
        assert_all_close(run(kernels), expected, 2e-5)


def transposed(array):
    return torch.from_numpy(array.T.copy().T)


def every_other(array):
    return torch.from_numpy(np.stack([array, array * np.nan], -1)[..., 0])


def backwards(array):
    return torch.from_numpy(np.flip(np.flip(array).copy()) if array.ndim else array)


def misaligned(array):
    return torch.from_numpy(at_odd_address(array))


def private_transposed(array):
    """As a kernel may leave its result: reversed in memory, but reporting contiguous strides."""
    tensor = transposed(array)
    tensor._private = True
    return tensor


@pytest.mark.parametrize("arrange", [transposed, every_other, backwards, misaligned, private_transposed])
@pytest.mark.parametrize("sample", WITH_INPUTS, ids=str)
def test_memory_layout_changes_no_result(sample, arrange):
    arrays = sample.arrays(np.float32)
    expected = sample.values_and_gradients(torch, map(torch.tensor, arrays))
    assert_all_close(sample.values_and_gradients(torch, map(arrange, arrays)), expected, 2e-5)


@pytest.mark.parametrize("sample", DIFFERENTIABLE, ids=str)
def test_write_through_data_acts_the_same_in_a_private_layout(sample):
    def gradients(arrange):
        inputs = [arrange(array).requires_grad_() for array in sample.arrays(np.float32)]
        results = [result for result in sample.run(torch, *inputs) if result.requires_grad]
        for tensor in (*inputs, *(result for result in results if result._base is None)):
            tensor.data.mul_(0.75)
        seeds = [torch.linspace(0.5, 1.5, result.numel()).reshape(result.shape) for result in results]
        found = torch.autograd.grad(results, inputs, seeds, materialize_grads=True) if results else inputs
        return [each.detach().numpy() for each in found]

    assert_all_close(gradients(private_transposed), gradients(torch.tensor), 1e-4)


@pytest.mark.parametrize("sample", WITH_INPUTS, ids=str)
def test_expanded_inputs_act_like_their_copies(sample):
    expanded = [np.broadcast_to(a[:1], a.shape) if a.ndim else a for a in sample.arrays(np.float32)]
    expected = sample.values_and_gradients(torch, (torch.tensor(array.copy()) for array in expanded))
    assert_all_close(sample.values_and_gradients(torch, map(torch.from_numpy, expanded)), expected, 2e-5)


@pytest.mark.parametrize("shape", [(2, 3), (130, 70)])
@pytest.mark.parametrize("name", [*UNARY, *BINARY])
def test_pointwise_forms_agree(name, shape):
    """The larger shape takes the threaded kernels, and computes straight into the target."""
    other, shapes = ("y", [shape] * 2) if name in BINARY else ("", [shape])
    function = make_sample(f"torch.{name}(x, {other})", *shapes, domain=(UNARY | BINARY)[name])
    arrays = function.arrays(np.float32)
    expected = function.values_and_gradients(torch, map(torch.tensor, arrays))
    exact = function.values_and_gradients(torch, (torch.tensor(array).double() for array in arrays))
    np.testing.assert_allclose(expected[0], exact[0], rtol=2e-5, atol=2e-6)

    def run(code, order=2):
        return make_sample(code, *shapes, order=order).values_and_gradients(torch, map(torch.tensor, arrays))

    assert_all_close(run(f"x.{name}({other})"), expected, 0)
    if "out" in inspect.signature(getattr(torch, name)).parameters:
        out = f"torch.empty(0, dtype=torch.{expected[0].dtype})"
        assert_all_close(run(f"torch.{name}(x, {other and 'y, '}out={out})", order=0), expected[:1], 0)
    if hasattr(torch.Tensor, f"{name}_"):
        # A private tensor leaves its old memory to the derivative, and a view cannot.
        for target in ("x.clone()", "x.clone()[...]"):
            result, *gradients = run(f"{target}.{name}_({other})")
            np.testing.assert_array_equal(result, expected[0])
            assert_all_close(gradients, expected[1:] or [np.zeros_like(each) for each in gradients], 1e-6)


def called_in_samples():
    """The functions that samples call by a path such as `F.relu`, and the names of the methods that they call."""
    functions, methods = set(), set()
    for node in (node for sample in SAMPLES for node in ast.walk(ast.parse(f"({sample.code})"))):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            if re.fullmatch(r"(torch|F)[.\w]+", path := ast.unparse(node.func)):
                functions.add(inspect.unwrap(eval(path, {"torch": torch, "F": torch.nn.functional})))
            else:
                methods.add(node.func.attr)
    return functions, methods


# Settings, files and questions about types, which are tested where they are used.
NOT_OPS = re.compile(
    r"([gs]et|use)_.*|.*_enabled|.*seed|.*autocast.*|is_storage|can_cast|promote_types|result_type|typename|alias_torch"
    r"|compile|load|save"
)


@pytest.mark.parametrize(
    "namespace", [torch, torch.nn.functional, torch.fft, torch.linalg, torch.special], ids=lambda m: m.__name__
)
def test_every_op_has_a_sample(namespace):
    """An alias counts as its op, a method as its function, and an in-place form as the op that it is made from."""
    functions, methods = called_in_samples()
    names = getattr(namespace, "__all__", [name for name in dir(namespace) if not name.startswith("_")])
    ops = {name: op for name in names if inspect.isfunction(op := inspect.unwrap(getattr(namespace, name)))}
    assert ops
    sampled = functions | {inspect.unwrap(getattr(torch.Tensor, name, None)) for name in methods}
    sampled |= {op for name, op in ops.items() if namespace is torch and name in methods}
    covered = {name for name, op in ops.items() if op in sampled}
    assert not [name for name in ops if not ({name, name.rstrip("_")} & covered or NOT_OPS.fullmatch(name))]

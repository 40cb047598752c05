"""On PyTorch's operator samples, `vmap` agrees with a loop and seldom is one, and `jvp` agrees with PyTorch."""

import contextlib
import functools
import math
import os
from unittest import mock

import numpy as np
import pytest
import torch

import rushlight
from rushlight._kernels.batched import array as batched_array
from rushlight._ops.batching import backward, samples
from rushlight.func import vjp, vmap
from tests.parity.op_db import (
    ENTRIES,
    UNSET,
    UP_TO_SIGN,
    arguments,
    assert_same,
    dtypes_of,
    flat,
    is_dense,
    is_supported,
    mapped,
    our_version,
    title,
)

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning", "ignore::DeprecationWarning")

# For each entry, evenly spread. All of them take several minutes.
MOST_SAMPLES = int(os.environ.get("RUSHLIGHT_TEST_SAMPLES", "2"))
# These give Python values, or shapes that depend on values. `vmap` must refuse them, as PyTorch's does.
REFUSED = {"allclose", "argwhere", "equal", "item", "masked_select", "nonzero", "unique", "unique_consecutive"}
# So it does these, some of whose calls PyTorch's allows.
REFUSED |= {"resize_", "resize_as_"}
# Where an index comes twice, PyTorch's own JVP of these is not the transpose of its VJP, which ours is.
TRANSPOSED = {f"nn.functional.max_unpool{axes}d" for axes in (1, 2, 3)}
# Nor is this one's, which lets the tangent of the triangle that is not read count.
TRANSPOSED |= {"triangular_solve"}
# Its samples are so large that the VJP, ours and PyTorch's, has lost a digit more than the tolerance in float32.
IN_FLOAT64 = {"logcumsumexp"}
# These draw other numbers in float64, so that cannot referee their rounding in float32.
IN_FLOAT64 |= {"pca_lowrank", "svd_lowrank"}


def once_for_each_entry(function):
    found = {}
    return lambda entry: found[id(entry)] if id(entry) in found else found.setdefault(id(entry), function(entry))


@once_for_each_entry
def some_samples(entry):
    dtype = dtypes_of(entry)[0]
    torch.manual_seed(0)
    requires_grad = entry.supports_autograd and (dtype.is_floating_point or dtype.is_complex)
    found = list(entry.sample_inputs("cpu", dtype, requires_grad=requires_grad))
    chosen = list(filter(is_supported, found[:: -math.ceil(len(found) / MOST_SAMPLES)]))
    assert chosen
    return chosen


def as_function(library, entry, sample, precision=None):
    """The entry as a function of the sample's tensors, which gives a list of tensors; and those tensors."""
    op = entry.op if library is torch else our_version(entry.op, entry.name)
    given = arguments(sample, library, precision)

    def function(*tensors):
        remaining = iter(tensors)
        args, kwargs = mapped(lambda each: next(remaining) if library.is_tensor(each) else each, given)
        if entry.name.endswith("_") or kwargs.get("inplace") or "norm" in entry.name or "embedding" in entry.name:
            args, kwargs = mapped(lambda each: each.clone() if library.is_tensor(each) else each, (args, kwargs))
        if entry.name in ("sort", "argsort"):
            args, kwargs = args[:1], kwargs | dict(zip(("dim", "descending"), args[1:], strict=False), stable=True)
        results = [each for each in flat(op(*args, **kwargs)) if library.is_tensor(each)]
        if entry.name.endswith("svd") and len(results) == 3:
            u, values, v = results
            count = values.shape[-1]
            results = [u[..., :count], values, v[..., :count] if entry.name == "svd" else v[..., :count, :]]
        return [(each * each.conj()).real for each in results] if entry.name in UP_TO_SIGN else results

    return function, [each for each in flat(given) if library.is_tensor(each)]


def noise(library, like, *leading):
    values = np.random.default_rng(0).uniform(0.5, 1.5, (*leading, *like.shape))
    return library.tensor(values * (0.6 + 0.8j) if like.is_complex() else values).to(like.dtype)


def batches_of(function, tensors, dims):
    """Two samples that differ, and that the op accepts."""

    def scaled(x):
        return x * 0.75 if x.is_floating_point() or x.is_complex() else x

    for vary in (lambda x: scaled(x).flip(list(range(x.ndim))), scaled, lambda x: x):
        pairs = list(zip(tensors, dims, strict=True))
        batch = [
            x if dim is None else rushlight.stack([x, vary(x)]).detach().requires_grad_(x.requires_grad)
            for x, dim in pairs
        ]
        with contextlib.suppress(RuntimeError, IndexError, ValueError):
            return batch, loop(function, dims)(*batch)
    raise AssertionError("the op refuses its own sample")


def loop(function, dims):
    def looped(*batch):
        rows = [function(*[x if dim is None else x[i] for x, dim in zip(batch, dims, strict=True)]) for i in range(2)]
        return [rushlight.stack(column) for column in zip(*rows, strict=True)]

    return looped


def assert_close(entry, found, expected, place):
    assert [(x.shape, x.dtype) for x in found] == [(x.shape, x.dtype) for x in expected], place
    for got, wanted in zip(found, expected, strict=True) if entry.name not in UNSET else ():
        got, wanted = (x.detach().to(rushlight.complex128).numpy() for x in (got, wanted))
        floor = 1e-5 * np.abs(wanted[np.isfinite(wanted)]).max(initial=1)
        np.testing.assert_allclose(got, wanted, 1e-4, floor, err_msg=place)


def differentiable_part(function, tensors):
    """The function of the tensors that need a gradient, and those."""

    def partial(*chosen):
        remaining = iter(chosen)
        results = function(*[next(remaining) if x.requires_grad else x for x in tensors])
        return [each for each in results if each.is_floating_point() or each.is_complex()]

    return partial, [x.detach() for x in tensors if x.requires_grad]


def in_own_memory(function):
    """A loop over slices of a batch would count offsets from its start. Some samples reach past their own end."""
    return lambda x, *others: function(rushlight.stack([x, -x])[0], *others)


def compare_with_loop(entry, sample, dims):
    function, tensors = as_function(rushlight, entry, sample)
    function = in_own_memory(function) if "as_strided" in entry.name else function
    batch, expected = batches_of(function, tensors, dims)
    found = vmap(function, dims, randomness="same")(*batch)
    assert_close(entry, found, expected, f"results for {dims}")
    inputs, kept = [x for x in batch if x.requires_grad], [i for i, x in enumerate(expected) if x.requires_grad]
    if not (inputs and kept):
        return

    def gradients(results):
        outputs = [results[i] for i in kept]
        return rushlight.autograd.grad(outputs, inputs, [noise(rushlight, x) for x in outputs], materialize_grads=True)

    try:
        wanted = gradients(expected)
    except RuntimeError:
        return  # this sample has no derivative
    assert_close(entry, gradients(found), wanted, f"gradients from outside for {dims}")

    def pulled_back(scale, *given):
        given = [
            x.requires_grad_(own.requires_grad) for x, own in zip(map(rushlight.detach, given), tensors, strict=True)
        ]
        partial, primals = differentiable_part(function, given)
        with rushlight.no_grad():
            outputs, product = vjp(partial, *primals)
            return list(product([noise(rushlight, x) * scale for x in outputs]))

    scales = rushlight.tensor([1.0, -2.0])
    # With no tensor mapped over, only the cotangents are batched, as in a Jacobian.
    for given, own in [(batch, (0, *dims)), (tensors, (0, *[None] * len(dims)))][: 1 + (None not in dims)]:
        found = vmap(pulled_back, own, randomness="same")(scales, *given)
        assert_close(entry, found, loop(pulled_back, own)(scales, *given), f"gradients of each sample for {own}")


@once_for_each_entry
def falls_back(entry):
    """Check the entry, and say whether any step went sample by sample: of an op, a derivative or a primitive."""
    with (
        mock.patch.object(batched_array, "loop", wraps=batched_array.loop) as arrays,
        mock.patch.object(samples, "samples_of", wraps=samples.samples_of) as ops,
        mock.patch.object(backward, "samples_of", wraps=samples.samples_of) as derivatives,
    ):
        for sample in some_samples(entry):
            count = len(as_function(rushlight, entry, sample)[1])
            choices = [(0,) * count, (0, *[None] * (count - 1)), (None, *[0] * (count - 1))]
            for dims in choices[: 3 if count > 1 else count]:
                try:
                    compare_with_loop(entry, sample, dims)
                except Exception as error:
                    if not is_refused_by_pytorch(entry, sample, dims, error):
                        error.add_note(sample.summary())
                        raise
    return arrays.called or ops.called or derivatives.called


def is_refused_by_pytorch(entry, sample, dims, error):
    if not (isinstance(error, RuntimeError) and str(error).startswith("vmap: ")):
        return False
    function, tensors = as_function(torch, entry, sample)
    try:
        torch.vmap(function, dims, randomness="same")(
            *[x if dim is None else torch.stack([x, x]) for x, dim in zip(tensors, dims, strict=True)]
        )
    except RuntimeError:
        return True
    return False


def takes_tensors(entry):
    return any(torch.is_tensor(each) for x in some_samples(entry) for each in flat([x.input, x.args, x.kwargs]))


@pytest.mark.parametrize("entry", [each for each in ENTRIES if is_dense(each) and each.name not in REFUSED], ids=title)
def test_vmap_agrees_with_a_loop(entry):
    falls_back(entry)


@pytest.mark.parametrize("entry", [each for each in ENTRIES if each.name in REFUSED], ids=title)
def test_vmap_refuses_what_has_no_one_shape(entry):
    function, tensors = as_function(rushlight, entry, some_samples(entry)[0])
    with pytest.raises(RuntimeError, match=f"vmap: cannot .*{entry.name}"):
        vmap(function)(*[rushlight.stack([x, x]) for x in tensors])


def test_few_entries_fall_back_to_a_loop():
    entries = [each for each in ENTRIES if is_dense(each) and each.name not in REFUSED and takes_tensors(each)]
    looped = [title(entry) for entry in entries if falls_back(entry)]
    print(f"{len(looped)} of {len(entries)} entries fall back: {looped}")
    assert len(looped) <= len(entries) / 10


def tangents_of(library, entry, sample, precision=None):
    precision = torch.float64 if entry.name in IN_FLOAT64 else precision
    partial, primals = differentiable_part(*as_function(library, entry, sample, precision))
    tangents = [noise(library, x) for x in primals]
    if "hermitian" in entry.gradcheck_wrapper.__name__:
        tangents[0] = tangents[0] + tangents[0].mH  # the op is defined only for such matrices
    jvp = torch.autograd.functional.jvp if library is torch and entry.name in TRANSPOSED else library.func.jvp
    return [list(jvp(lambda *x: tuple(partial(*x)), tuple(x.clone() for x in primals), tuple(tangents))[1])]


@pytest.mark.parametrize(
    "entry", [each for each in ENTRIES if each.supports_autograd and each.supports_forward_ad], ids=title
)
def test_jvp_agrees_with_pytorch(entry):
    compared = 0
    for sample in some_samples(entry):
        try:
            expected = tangents_of(torch, entry, sample)
        except RuntimeError:
            continue
        compared += 1
        found = tangents_of(rushlight, entry, sample)
        assert_same(entry, found, expected, functools.partial(tangents_of, torch, entry, sample, torch.float64))
    assert compared

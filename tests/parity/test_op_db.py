"""Every entry of PyTorch's operator database that rushlight has, on all its samples.

An entry that is known to differ has a row in docs/differences.md, and must then keep differing.
"""

import functools
import re
from pathlib import Path

import pytest
import torch

import rushlight
from tests.parity.op_db import (
    ENTRIES,
    UNSET,
    Unsupported,
    arguments,
    assert_same,
    dtypes_of,
    evaluate,
    find,
    our_version,
    title,
)

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning", "ignore::DeprecationWarning")
DIFFERENCES = (Path(__file__).parents[2] / "docs" / "differences.md").read_text()


def listed_under(heading):
    section = DIFFERENCES.partition(f"### {heading}\n")[2].partition("\n#")[0]
    return {name for row in re.findall(r"^\| (`.*?) \|", section, re.MULTILINE) for name in re.findall(r"`(.*?)`", row)}


def cases(entries, known):
    differs = pytest.mark.xfail(strict=True, reason="listed in docs/differences.md")
    return [pytest.param(entry, id=title(entry), marks=[differs] * (title(entry) in known)) for entry in entries]


def samples_of(entry, dtype, requires_grad):
    torch.manual_seed(0)
    for sample in entry.sample_inputs("cpu", dtype, requires_grad=requires_grad):
        try:
            arguments(sample, rushlight)
        except Unsupported:
            continue
        yield sample


def check(entry, sample, theirs, ours, orders):
    """Compare as many orders of derivative as PyTorch has for this sample."""
    try:
        expected = evaluate(torch, theirs, entry, sample, orders)
    except RuntimeError:
        if orders == 0:
            raise
        return check(entry, sample, theirs, ours, orders - 1)
    exact = functools.cache(lambda: evaluate(torch, theirs, entry, sample, orders, torch.float64))
    try:
        assert_same(entry, evaluate(rushlight, ours, entry, sample, orders), expected, exact)
    except Exception as error:
        error.add_note(f"sample: {sample.summary()}")
        raise


@pytest.mark.parametrize("entry", cases(ENTRIES, listed_under("Results")))
def test_results_and_derivatives(entry, record_property):
    count = 0
    for dtype in dtypes_of(entry):
        differentiable = entry.supports_autograd and dtype.is_floating_point and entry.name not in UNSET
        for sample in samples_of(entry, dtype, differentiable):
            check(entry, sample, entry.op, our_version(entry.op, entry.name), 2 * differentiable)
            count += 1
    record_property("samples", count)
    assert count


@pytest.mark.parametrize("entry", cases(ENTRIES, listed_under("Forms")))
def test_method_in_place_and_out_forms(entry):
    """Each form that PyTorch has must exist, and give what our function gives."""
    function, short = our_version(entry.op, entry.name), entry.name.rpartition(".")[2]
    is_plain = function is find(entry.name)
    for sample in samples_of(entry, dtypes_of(entry)[0], requires_grad=False):
        forms = {}
        if is_plain and entry.method_variant and "." not in entry.name:
            forms["method"] = getattr(rushlight.Tensor, short)
        if is_plain and entry.inplace_variant and "." not in entry.name and not sample.broadcasts_input:
            forms["in place"] = lambda x, *args, **kwargs: getattr(x.clone(), f"{short}_")(*args, **kwargs)
        args, kwargs = arguments(sample, rushlight)
        rushlight.manual_seed(0)
        expected = function(*args, **kwargs)
        several = isinstance(expected, tuple | list)
        results = list(expected) if several else [expected]
        if entry.supports_out and all(map(rushlight.is_tensor, results)) and not kwargs.get("as_tuple"):
            out = tuple(each.new_empty(0) for each in results)
            forms["out"] = functools.partial(_into, function, out if several else out[0])
        for name, form in forms.items():
            args, kwargs = arguments(sample, rushlight)
            if not rushlight.is_tensor(args[0]) and name != "out":
                continue
            if name == "in place" and (expected.shape, expected.dtype) != (args[0].shape, args[0].dtype):
                continue
            rushlight.manual_seed(0)
            actual = form(*args, **kwargs)
            if entry.name not in UNSET:
                rushlight.testing.assert_close(actual, expected, equal_nan=True, msg=f"{name}: {sample.summary()}")


def _into(function, out, *args, **kwargs):
    function(*args, **kwargs, out=out)
    return out


def error_inputs_of(entry):
    for case in entry.error_inputs("cpu") if entry.error_inputs_func else ():
        try:
            ours, (args, kwargs) = (arguments(case.sample_input, library) for library in (rushlight, torch))
        except Unsupported:
            continue
        # The database lists a few calls that PyTorch itself accepts.
        try:
            entry.op(*args, **kwargs)
        except case.error_type:
            yield case, ours


@pytest.mark.parametrize(
    "entry", cases([entry for entry in ENTRIES if entry.error_inputs_func], listed_under("Errors"))
)
def test_refuses_what_pytorch_refuses(entry):
    function, wrong = our_version(entry.op, entry.name), []
    for case, (args, kwargs) in error_inputs_of(entry):
        try:
            function(*args, **kwargs)
        except case.error_type:
            continue
        except Exception as error:
            outcome = repr(error)
        else:
            outcome = "no error"
        wrong.append(f"{outcome}, not {case.error_type.__name__}({case.error_regex}) for {case.sample_input.summary()}")
    assert not wrong, "\n".join(wrong)

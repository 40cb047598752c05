"""Assertions for tests of code that uses tensors."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ._base import dtypes
from ._core.sparse_array import is_sparse
from ._functions import as_tensor
from ._kernels import quiet
from ._tensor import Tensor

__all__ = ["assert_allclose", "assert_close"]

_RELATIVE = {dtypes.float16: 1e-3, dtypes.bfloat16: 1.6e-2, dtypes.float32: 1.3e-6, dtypes.float64: 1e-7}
_ABSOLUTE = dict.fromkeys(_RELATIVE, 1e-5) | {dtypes.float64: 1e-7}
_OLDER_TOLERANCES = {dtypes.float16: (1e-3, 1e-3), dtypes.float32: (1e-4, 1e-5), dtypes.float64: (1e-5, 1e-8)}
_NUMBERS = (bool, int, float, complex, np.number, np.bool_)


def assert_close(
    actual: Any,
    expected: Any,
    *,
    allow_subclasses: bool = True,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = False,
    check_device: bool = True,
    check_dtype: bool = True,
    check_layout: bool = True,
    check_stride: bool = False,
    msg: str | Callable[[str], str] | None = None,
) -> None:
    """Raise AssertionError unless `|actual - expected| <= atol + rtol * |expected|` everywhere.

    It takes tensors, arrays and numbers, or sequences and mappings of them. The tolerances default by dtype.
    """
    if (rtol is None) != (atol is None):
        raise ValueError(f"give both rtol and atol, or neither, but got rtol={rtol} and atol={atol}")

    def compare(got: Any, wanted: Any, path: str) -> None:
        def fail(problem: str) -> AssertionError:
            text = f"{problem}\n\nThe failure occurred for item {path}" if path else problem
            return AssertionError(text if msg is None else msg if isinstance(msg, str) else msg(text))

        if isinstance(got, Mapping) and isinstance(wanted, Mapping):
            if got.keys() != wanted.keys():
                raise fail(f"The keys of the mappings do not match: {list(got)} != {list(wanted)}")
            for key in got:
                compare(got[key], wanted[key], f"{path}[{key!r}]")
        elif all(isinstance(each, Sequence) and not isinstance(each, str) for each in (got, wanted)):
            if len(got) != len(wanted):
                raise fail(f"The length of the sequences mismatch: {len(got)} != {len(wanted)}")
            for position, pair in enumerate(zip(got, wanted, strict=True)):
                compare(pair[0], pair[1], f"{path}[{position}]")
        elif got is None or wanted is None:
            if got is not wanted:
                raise fail(f"None mismatch: {got} is not {wanted}")
        else:
            a, b = _tensors(got, wanted, allow_subclasses)
            checks = {"shape": True, "device": check_device, "dtype": check_dtype, "layout": check_layout}
            if not (is_sparse(a) or is_sparse(b)):
                checks["stride"] = check_stride
            for name, checked in checks.items():
                ours, theirs = (each.stride() if name == "stride" else getattr(each, name) for each in (a, b))
                if checked and ours != theirs:
                    raise fail(f"The values for attribute '{name}' do not match: {ours} != {theirs}.")
            if a.is_meta or b.is_meta:
                return
            if problem := quiet().run(_difference, *_comparable(a, b), rtol, atol, equal_nan):
                raise fail(problem)

    compare(actual, expected, "")


def assert_allclose(
    actual: Any,
    expected: Any,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = True,
    msg: str = "",
) -> None:
    """The older `assert_close`. It has wider tolerances, takes whatever makes a tensor, and ignores dtypes."""
    warnings.warn("assert_allclose is deprecated; use assert_close", FutureWarning, stacklevel=2)
    actual = as_tensor(actual)
    expected = expected if isinstance(expected, Tensor) else as_tensor(expected, dtype=actual.dtype)
    if rtol is None and atol is None:
        rtol, atol = max(_OLDER_TOLERANCES.get(each.dtype, (0, 0)) for each in (actual, expected))
    assert_close(actual, expected, rtol=rtol, atol=atol, equal_nan=equal_nan, check_dtype=False, msg=msg or None)


def _tensors(got: Any, wanted: Any, allow_subclasses: bool) -> tuple[Tensor, Tensor]:
    if isinstance(got, _NUMBERS) and isinstance(wanted, _NUMBERS):
        # NumPy's scalars count as Python's, so their widths do not matter.
        got, wanted = (np.asarray(each.item() if isinstance(each, np.generic) else each) for each in (got, wanted))
    related = (
        isinstance(got, type(wanted)) or isinstance(wanted, type(got))
        if allow_subclasses
        else type(got) is type(wanted)
    )
    if not (related and isinstance(got, Tensor | np.ndarray)):
        raise TypeError(f"cannot compare a {type(got).__name__} with a {type(wanted).__name__}")
    return as_tensor(got), as_tensor(wanted)


def _comparable(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """Two sparse tensors are compared at the entries of either, and never made dense."""
    if not (is_sparse(a) and is_sparse(b) and a.dense_dim() == b.dense_dim()):
        return a.to_dense(), b.to_dense()
    a, b = a.detach().to_sparse(), b.detach().to_sparse()
    either = (a.bool() + b.bool()).coalesce()
    return a.sparse_mask(either).values(), b.sparse_mask(either).values()


def _difference(a: Tensor, b: Tensor, rtol: float | None, atol: float | None, equal_nan: bool) -> str | None:
    relative = max(_RELATIVE.get(each.dtype.to_real(), 0) for each in (a, b)) if rtol is None else rtol
    absolute = max(_ABSOLUTE.get(each.dtype.to_real(), 0) for each in (a, b)) if atol is None else atol
    got, wanted = (each._array.astype(np.complex128 if each.is_complex() else np.float64) for each in (a, b))
    is_exact = not (relative or absolute or a.is_floating_point() or b.is_floating_point())
    wrong = a._array != b._array if is_exact else ~np.isclose(got, wanted, relative, absolute, equal_nan)
    if not wrong.any():
        return None
    errors = np.where(wrong, np.abs(got - wanted), 0)
    worst = tuple(int(index) for index in np.unravel_index(errors.argmax(), errors.shape))
    return (
        f"{'Tensor-likes' if a.ndim else 'Scalars'} are not close!\n\n"
        f"Mismatched elements: {wrong.sum()} / {wrong.size}\n"
        f"Greatest absolute difference: {errors[worst]} at index {worst}, "
        f"where {got[worst]} should be {wanted[worst]} (up to {absolute} + {relative} * |expected| allowed)"
    )

"""Autocast's rules: which ops run in the 16-bit type on a CPU, and which in float32."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from .._base import dtypes
from .._base.interceptors import Proceed, add_interceptor, remove_interceptor
from .._kernels.gate import Arguments, Keywords
from .dispatch import OPS, Op
from .tensor_base import TensorBase

# The arguments are cast to the 16-bit type.
LOWER_PRECISION = frozenset({
    "__rmatmul__", "addbmm", "addmm", "baddbmm", "bmm", "conv1d", "conv2d", "conv3d", "conv_transpose1d", "conv_tbc",
    "conv_transpose2d", "conv_transpose3d", "einsum", "inner", "linalg.matmul", "linalg.multi_dot", "linalg.vecdot",
    "linear", "lstm", "matmul", "mm", "prelu", "rnn", "scaled_dot_product_attention", "sparse.addmm", "sparse.mm",
    "chain_matmul", "spmm", "tensordot",
})  # fmt: skip
# The arguments are cast to float32.
FLOAT32 = frozenset({
    "adaptive_avg_pool3d", "adaptive_max_pool3d", "avg_pool3d", "binary_cross_entropy",
    "binary_cross_entropy_with_logits", "cdist", "cholesky", "cholesky_inverse", "cholesky_solve",
    "cosine_embedding_loss", "cross_entropy", "ctc_loss", "grid_sample", "hinge_embedding_loss", "huber_loss",
    "interpolate", "inverse", "kl_div", "l1_loss", "linalg.cholesky", "linalg.cholesky_ex", "linalg.eigh",
    "linalg.eigvalsh", "linalg.inv", "linalg.lstsq", "linalg.matrix_power", "linalg.matrix_rank", "linalg.qr",
    "linalg.solve", "linalg.svd", "linalg.svdvals", "local_response_norm", "lp_pool3d", "margin_ranking_loss",
    "matrix_power", "max_pool3d", "max_unpool1d", "max_unpool2d", "max_unpool3d", "mse_loss", "multi_margin_loss",
    "multilabel_margin_loss", "nanquantile", "nll_loss", "pad", "pinverse", "poisson_nll_loss", "prod", "qr",
    "quantile", "smooth_l1_loss", "soft_margin_loss", "svd", "trace", "triplet_margin_loss",
    "fft.fft", "fft.fft2", "fft.fftn", "fft.hfft", "fft.ifft", "fft.ifft2", "fft.ifftn", "fft.ihfft", "fft.irfft",
    "fft.irfft2", "fft.irfftn", "fft.rfft", "fft.rfft2", "fft.rfftn", "polar", "stft", "view_as_complex",
    "grid_sampler", "grid_sampler_2d", "grid_sampler_3d",
    "geqrf", "linalg.cond", "linalg.eig", "linalg.eigvals", "linalg.householder_product", "linalg.inv_ex",
    "linalg.tensorinv", "linalg.tensorsolve", "lu", "lu_solve", "orgqr", "ormqr", "triangular_solve",
    "fractional_max_pool2d", "fractional_max_pool2d_with_indices", "fractional_max_pool3d",
    "fractional_max_pool3d_with_indices", "adaptive_max_pool3d_with_indices", "linear_cross_entropy",
})  # fmt: skip
# The arguments are cast to float32 if one of them has that type. `cat` and `stack` promote by themselves.
WIDEST = frozenset({"index_copy"})
# In PyTorch these end in a product. Here only the result is rounded to the 16-bit type.
LOWER_RESULT = frozenset({"affine_grid", "corrcoef", "cov", "linalg.matrix_power", "linalg.pinv", "matrix_power"})


def _as_letters(labels: list[Any]) -> str:
    return "".join("..." if label is ... else chr(ord("A") + label % 52) for label in labels)


def _has_product(equation: Any, *operands: Any) -> bool:
    """Whether `einsum` sums over a dimension that two operands share."""
    if not isinstance(equation, str):
        # Each operand is followed by a list of numbers, and the result's list may come last.
        result = "" if len(operands) % 2 else f"->{_as_letters(operands[-1])}"
        equation, operands = ",".join(map(_as_letters, operands[::2])) + result, (equation, *operands[1::2])
    sources, arrow, kept = equation.replace(" ", "").replace("...", ".").partition("->")
    labels: list[str] = []
    for term, operand in zip(
        sources.split(","), operands[0] if type(operands[0]) in (tuple, list) else operands, strict=False
    ):
        spelled = term.replace(".", "." * (operand.ndim - len(term) + 1))
        labels += {label for label, size in zip(spelled, operand.shape, strict=False) if size != 1}
    return any(labels.count(label) > 1 and label not in (kept if arrow else ".") for label in labels)


def _leaves_elements(a: Any, b: Any, dims: Any = 2) -> bool:
    """A `tensordot` that gives one number is a dot product."""
    return bool(
        OPS["torch.tensordot"].__wrapped__(a.detach().to("meta"), b.detach().to("meta", a.dtype), dims).numel() > 1
    )


# Some of those are composites in PyTorch, which reach an op with a rule only for these arguments.
_ONLY_IF: dict[str, Callable[..., object]] = {
    "chain_matmul": lambda *matrices: len(matrices) > 1,
    "einsum": _has_product,
    "inner": lambda input, other: min(input.ndim, other.ndim) > 0 and max(input.ndim, other.ndim) > 1,
    "interpolate": lambda input, size=None, scale_factor=None, mode="", *_, **__: mode == "area" and input.ndim == 5,
    "linear_cross_entropy": lambda input, linear_weight, target, options=None, label_smoothing=0, **_: (
        options is None or linear_weight.ndim > 2 or target.is_floating_point() or label_smoothing > 0
    ),
    "local_response_norm": lambda input, *_, **__: input.ndim > 3,
    "max_pool3d": lambda *args, return_indices=False, **_: not (return_indices or any(args[6:])),
    "pad": lambda input, pad, mode="", value=None: mode == "replicate" or (mode == "reflect" and len(pad) < 6),
    "sparse.mm": lambda sparse, dense, reduce=None: reduce is None,
    "tensordot": _leaves_elements,
    **dict.fromkeys(("linalg.matrix_power", "matrix_power"), lambda input, n: n not in (0, 1)),
}


class _State(threading.local):
    is_enabled = False
    dtype = dtypes.bfloat16


state = _State()


def set_state(is_enabled: bool, dtype: dtypes.dtype) -> None:
    if is_enabled != state.is_enabled:
        (add_interceptor if is_enabled else remove_interceptor)(_cast_arguments)
    state.is_enabled, state.dtype = is_enabled, dtype


def cast(value: Any, dtype: dtypes.dtype) -> Any:
    """A floating-point tensor on the CPU, or each in a container, in that type. float64 is left alone."""
    if isinstance(value, TensorBase):
        tensor: Any = value
        is_eligible = tensor.is_floating_point() and tensor.is_cpu and tensor.dtype is not dtypes.float64
        return tensor.to(dtype) if is_eligible else tensor
    if type(value) in (tuple, list):
        return type(value)(cast(item, dtype) for item in value)
    return {key: cast(item, dtype) for key, item in value.items()} if isinstance(value, Mapping) else value


def _cast_arguments(op: Op, proceed: Proceed, args: Arguments, kwargs: Keywords) -> Any:
    key = op._key
    if key in WIDEST and kwargs.get("out") is None:
        is_wide = any(getattr(each, "dtype", None) is dtypes.float32 for each in (*args, *kwargs.values()))
        return proceed(*cast((args, kwargs), dtypes.float32)) if is_wide else proceed(args, kwargs)
    has_rule = key in LOWER_PRECISION or key in FLOAT32 or key in LOWER_RESULT
    if not has_rule or kwargs.get("out") is not None or not _applies(key, args, kwargs):
        return proceed(args, kwargs)
    if op._is_operator and isinstance(args[-1], np.ndarray):
        args = *args[:-1], OPS["torch.as_tensor"](args[-1])
    if key in LOWER_PRECISION or key in FLOAT32:
        args, kwargs = cast((args, kwargs), state.dtype if key in LOWER_PRECISION else dtypes.float32)
    result = proceed(args, kwargs)
    is_inverse = key.endswith("matrix_power") and -1 in (*args[1:], kwargs.get("n"))
    return cast(result, state.dtype) if key in LOWER_RESULT and not is_inverse else result


def _applies(key: str, args: Arguments, kwargs: Keywords) -> bool:
    try:
        return key not in _ONLY_IF or bool(_ONLY_IF[key](*args, **{k: v for k, v in kwargs.items() if k != "out"}))
    except (AttributeError, TypeError):
        return False  # the op itself says what is wrong with its arguments

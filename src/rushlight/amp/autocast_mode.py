"""`autocast` and its settings. The rules are in `_core/autocast.py`.

Only the CPU's autocast casts. That of any other device stays off, also where the CPU stands in for CUDA.
"""

from __future__ import annotations

import contextlib
import functools
import threading
from collections.abc import Callable
from typing import Any, Self, TypeVar

from .._base import dtypes
from .._base.devices import cuda_is_cpu, device
from .._base.warning import warn
from .._core.autocast import cast, set_state, state

__all__ = [
    "autocast", "clear_autocast_cache", "custom_bwd", "custom_fwd", "get_autocast_cpu_dtype", "get_autocast_dtype",
    "get_autocast_gpu_dtype", "is_autocast_available", "is_autocast_cache_enabled", "is_autocast_cpu_enabled",
    "is_autocast_enabled", "set_autocast_cache_enabled", "set_autocast_cpu_dtype", "set_autocast_cpu_enabled",
    "set_autocast_dtype", "set_autocast_enabled",
]  # fmt: skip

_Function = TypeVar("_Function", bound=Callable[..., Any])


class _Settings(threading.local):
    """What is remembered and changes no result."""

    is_cache_enabled = True
    gpu_dtype = dtypes.float16

    def __init__(self) -> None:
        # What held before each block that this thread is in.
        self.outer: list[tuple[bool, dtypes.dtype, dtypes.dtype, bool]] = []


_settings = _Settings()


def _is_cpu(device_type: str) -> bool:
    return device(device_type).type == "cpu"


def is_autocast_available(device_type: str) -> bool:
    """Whether `autocast` accepts this type of device."""
    return device(device_type).type not in ("meta", "hip")


def is_autocast_enabled(device_type: str = "cuda") -> bool:
    """Whether this thread's ops on that device are cast."""
    return _is_cpu(device_type) and state.is_enabled


def set_autocast_enabled(device_type: str | bool, enabled: bool = True, /) -> None:
    """Turn autocast on or off for this thread. With a bool alone, the device is CUDA."""
    if not isinstance(device_type, bool) and _is_cpu(device_type):
        set_state(bool(enabled), state.dtype)


def get_autocast_dtype(device_type: str) -> dtypes.dtype:
    """The type that autocast lowers to on a device."""
    return state.dtype if _is_cpu(device_type) else _settings.gpu_dtype


def set_autocast_dtype(device_type: str, dtype: dtypes.dtype) -> None:
    """Choose that type, for this thread."""
    dtype = dtypes.required("set_autocast_dtype", "dtype", dtype)
    if _is_cpu(device_type):
        set_state(state.is_enabled, dtype)
    else:
        _settings.gpu_dtype = dtype


def is_autocast_cpu_enabled() -> bool:
    """`is_autocast_enabled("cpu")`."""
    return is_autocast_enabled("cpu")


def get_autocast_gpu_dtype() -> dtypes.dtype:
    """`get_autocast_dtype("cuda")`."""
    return get_autocast_dtype("cuda")


get_autocast_cpu_dtype = functools.partial(get_autocast_dtype, "cpu")
set_autocast_cpu_dtype = functools.partial(set_autocast_dtype, "cpu")
set_autocast_cpu_enabled = functools.partial(set_autocast_enabled, "cpu")


def is_autocast_cache_enabled() -> bool:
    """What was last asked for. A weight is cast at each use all the same, so a change to it always takes effect."""
    return _settings.is_cache_enabled


def set_autocast_cache_enabled(enabled: bool, /) -> None:
    """See `is_autocast_cache_enabled`."""
    _settings.is_cache_enabled = enabled


def clear_autocast_cache() -> None:
    """No cast is kept, so there is nothing to clear."""


class autocast(contextlib.ContextDecorator):
    """A block or function in which products and convolutions run in a 16-bit type, and losses in float32."""

    def __init__(
        self,
        device_type: str,
        dtype: dtypes.dtype | None = None,
        enabled: bool = True,
        cache_enabled: bool | None = None,
    ) -> None:
        if not isinstance(device_type, str):
            raise ValueError(f"autocast needs a string such as `device.type`, but got {device_type!r}")
        if not is_autocast_available(device_type):
            raise RuntimeError(f"autocast does not support the device type {device_type!r}")
        self.device = device_type
        self.fast_dtype = dtypes.required("autocast", "dtype", dtype or get_autocast_dtype(device_type))
        if enabled and device_type == "cuda" and not cuda_is_cpu():
            warn("autocast was asked for 'cuda', but CUDA is not available, so it is off")
        if enabled and _is_cpu(device_type) and self.fast_dtype not in (dtypes.bfloat16, dtypes.float16):
            warn(f"CPU autocast supports only torch.bfloat16 and torch.float16, not {self.fast_dtype}, so it is off")
            enabled = False
        self._enabled, self._cache_enabled = bool(enabled), cache_enabled

    def __enter__(self) -> Self:
        _settings.outer.append((state.is_enabled, state.dtype, _settings.gpu_dtype, _settings.is_cache_enabled))
        if _is_cpu(self.device):
            set_state(self._enabled, self.fast_dtype)
        else:
            _settings.gpu_dtype = self.fast_dtype
        if self._cache_enabled is not None:
            _settings.is_cache_enabled = self._cache_enabled
        return self

    def __exit__(self, *exception: object) -> None:
        is_enabled, dtype, _settings.gpu_dtype, _settings.is_cache_enabled = _settings.outer.pop()
        set_state(is_enabled, dtype)


def _cast(value: Any, device_type: str, dtype: dtypes.dtype) -> Any:
    """The floating tensors in a nest of containers, cast as `custom_fwd` does. Libraries call it."""
    return cast(value, dtype) if _is_cpu(device_type) else value


def custom_fwd(fwd: _Function | None = None, *, device_type: str, cast_inputs: dtypes.dtype | None = None) -> Any:
    """Decorates a `Function.forward`. Under autocast, `cast_inputs` casts its arguments and runs it without."""
    if fwd is None:
        return functools.partial(custom_fwd, device_type=device_type, cast_inputs=cast_inputs)

    @functools.wraps(fwd)
    def forward(ctx: Any, *args: Any, **kwargs: Any) -> Any:
        is_enabled = is_autocast_enabled(device_type)
        ctx._dtype, ctx._fwd_used_autocast = get_autocast_dtype(device_type), is_enabled and cast_inputs is None
        if cast_inputs is None or not is_enabled:
            return fwd(ctx, *args, **kwargs)
        with autocast(device_type, enabled=False):
            return fwd(ctx, *cast(args, cast_inputs), **cast(kwargs, cast_inputs))

    return forward


def custom_bwd(bwd: _Function | None = None, *, device_type: str) -> Any:
    """Decorates a `Function.backward`, which then runs under the same autocast as its `custom_fwd`."""
    if bwd is None:
        return functools.partial(custom_bwd, device_type=device_type)

    @functools.wraps(bwd)
    def backward(ctx: Any, *grads: Any) -> Any:
        with autocast(device_type, getattr(ctx, "_dtype", None), getattr(ctx, "_fwd_used_autocast", False)):
            return bwd(ctx, *grads)

    return backward

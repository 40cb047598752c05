"""Loss scaling, which keeps small gradients from vanishing in float16."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from .._base.devices import cuda_is_cpu
from .._base.dtypes import float16, float32
from .._base.warning import warn
from .._core.grad_mode import no_grad
from .._functions import tensor
from .._tensor import Tensor

if TYPE_CHECKING:
    from ..optim import Optimizer

__all__ = ["GradScaler"]

_Outputs = TypeVar("_Outputs", bound="Tensor | Iterable[Any]")

# Each key of the state dict, and the attribute that it holds.
_STATE = {
    "scale": "_scale", "growth_factor": "_growth_factor", "backoff_factor": "_backoff_factor",
    "growth_interval": "_growth_interval", "_growth_tracker": "_growth_tracker",
}  # fmt: skip


def _rounded(number: float | Tensor) -> float:
    """The scale is a float32, so that a run continues alike from either library's checkpoint."""
    return float(tensor(float(number), dtype=float32, device="cpu"))


class GradScaler:
    """Multiplies the loss by a scale, divides the gradients by it, and skips a step if any is not finite.

    The scale shrinks after a skipped step, and grows after `growth_interval` good ones. A scaler that is
    disabled, as one for CUDA is without a device, passes the loss and the step straight through.
    """

    def __init__(
        self,
        device: str = "cuda",
        init_scale: float = 2.0**16,
        growth_factor: float = 2.0,
        backoff_factor: float = 0.5,
        growth_interval: int = 2000,
        enabled: bool = True,
    ) -> None:
        if enabled and device == "cuda" and not cuda_is_cpu():
            warn("GradScaler was asked for 'cuda', but CUDA is not available, so it is off")
            enabled = False
        if enabled and (growth_factor <= 1 or backoff_factor >= 1):
            raise AssertionError(
                f"growth_factor must be above 1 and backoff_factor below, but got {growth_factor} and {backoff_factor}"
            )
        self._enabled, self._scale, self._has_scaled = enabled, init_scale, False
        self._growth_factor, self._backoff_factor = growth_factor, backoff_factor
        self._growth_interval, self._growth_tracker = growth_interval, 0
        # Since the last `update`, by the id of each optimizer: whether its gradients were finite, or None if
        # it had none; and which optimizers have stepped.
        self._finite: dict[int, bool | None] = {}
        self._stepped: set[int] = set()

    def scale(self, outputs: _Outputs) -> _Outputs:
        """A tensor, or each of several, times the scale."""
        if not self._enabled:
            return outputs
        if isinstance(outputs, Tensor):
            self._scale, self._has_scaled = _rounded(self._scale), True
            return outputs * tensor(self._scale, dtype=float32, device=outputs.device)  # type: ignore[return-value]
        if isinstance(outputs, str) or not isinstance(outputs, Iterable):
            raise ValueError(f"scale() needs a tensor or an iterable of tensors, but got {outputs!r}")
        scaled: Any = map(self.scale, outputs)
        return type(outputs)(scaled) if isinstance(outputs, list | tuple) else scaled

    def unscale_(self, optimizer: Optimizer) -> None:
        """Divide the gradients by the scale now, to clip or inspect them before `step`."""
        if not self._enabled:
            return
        self._require_scaled("unscale_")
        if id(optimizer) in self._finite:
            raise RuntimeError("unscale_() or step() has already been called on this optimizer; call update() first")
        grads = [each.grad for group in optimizer.param_groups for each in group["params"] if each.grad is not None]
        if any(grad.dtype is float16 for grad in grads):
            raise ValueError("float16 gradients would underflow when unscaled; keep the parameters in float32")
        inverse = _rounded(1 / self._scale) if self._scale else math.inf
        with no_grad():
            stored = (grad._values() if grad.is_sparse else grad for grad in grads)
            self._finite[id(optimizer)] = all(values.isfinite().all() for values in stored) if grads else None
            for grad in grads:
                grad.mul_(inverse)

    def step(self, optimizer: Optimizer, *args: Any, **kwargs: Any) -> Any:
        """Unscale the gradients if that is still to do, and step the optimizer if they are all finite."""
        if not self._enabled:
            return optimizer.step(*args, **kwargs)
        if "closure" in kwargs:
            raise RuntimeError("an enabled GradScaler cannot step with a closure")
        if id(optimizer) in self._stepped:
            raise RuntimeError("step() has already been called on this optimizer; call update() first")
        if id(optimizer) not in self._finite:
            self.unscale_(optimizer)
        if self._finite[id(optimizer)] is None:
            raise AssertionError(f"no parameter of this {type(optimizer).__name__} has a gradient")
        result = optimizer.step(*args, **kwargs) if self._finite[id(optimizer)] else None
        self._stepped.add(id(optimizer))
        return result

    def update(self, new_scale: float | Tensor | None = None) -> None:
        """End an iteration: adapt the scale to how its steps went, or set it."""
        if not self._enabled:
            return
        self._require_scaled("update")
        outcomes = [finite for finite in self._finite.values() if finite is not None]
        if new_scale is not None:
            self._scale = _rounded(new_scale)
        elif not outcomes:
            raise AssertionError("update() has no gradients to judge by; call step() first")
        elif not all(outcomes):
            self._scale, self._growth_tracker = _rounded(self._scale * self._backoff_factor), 0
        elif self._growth_tracker + 1 == self._growth_interval:
            grown = _rounded(self._scale * self._growth_factor)
            self._scale, self._growth_tracker = grown if math.isfinite(grown) else self._scale, 0
        else:
            self._growth_tracker += 1
        self._finite.clear()
        self._stepped.clear()

    def _require_scaled(self, method: str) -> None:
        if not self._has_scaled:
            raise AssertionError(f"{method}() came before any scale(); use scaler.scale(loss).backward()")

    def is_enabled(self) -> bool:
        """Whether it scales at all."""
        return self._enabled

    def get_scale(self) -> float:
        """The scale, or 1 if disabled."""
        return self._scale if self._enabled else 1.0

    def get_growth_factor(self) -> float:
        """What the scale is multiplied by when it grows."""
        return self._growth_factor

    def set_growth_factor(self, new_factor: float) -> None:
        """See `get_growth_factor`."""
        self._growth_factor = new_factor

    def get_backoff_factor(self) -> float:
        """What the scale is multiplied by after a skipped step."""
        return self._backoff_factor

    def set_backoff_factor(self, new_factor: float) -> None:
        """See `get_backoff_factor`."""
        self._backoff_factor = new_factor

    def get_growth_interval(self) -> int:
        """How many good steps in a row make the scale grow."""
        return self._growth_interval

    def set_growth_interval(self, new_interval: int) -> None:
        """See `get_growth_interval`."""
        self._growth_interval = new_interval

    def state_dict(self) -> dict[str, Any]:
        """What a checkpoint needs; nothing if disabled."""
        return {key: getattr(self, name) for key, name in _STATE.items()} if self._enabled else {}

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Continue from a `state_dict`."""
        if not self._enabled:
            return
        if not state_dict:
            raise RuntimeError("the state dict is empty, as that of a disabled GradScaler is, but this one is enabled")
        vars(self).update({name: state_dict[key] for key, name in _STATE.items()})

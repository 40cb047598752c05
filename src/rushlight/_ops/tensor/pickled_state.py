"""The state in a tensor's pickle: its attributes, or what PyTorch up to 0.3 stored in their place."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..._core.tensor_base import TensorBase, wrap_shared

if TYPE_CHECKING:
    from ..._tensor import Tensor


def get_state(tensor: Tensor) -> Any:
    """The `__dict__`, or the pair of that and the `__slots__` of a subclass. None if there is nothing."""
    attributes = vars(tensor) or None
    if type(tensor).__basicsize__ == TensorBase.__basicsize__:
        return attributes
    state: Any = object.__getstate__(tensor)
    slots = {name: value for name, value in state[1].items() if name not in TensorBase.__slots__}
    return (attributes, slots) if slots else attributes


def set_state(self: Tensor, state: Any) -> None:
    match state:
        case dict():
            vars(self).update(state)
        case (dict() | None as attributes, dict(slots)):
            vars(self).update(attributes or {})
            for name, value in slots.items():
                setattr(self, name, value)
        # A Variable that was made from its data.
        case (bool(requires_grad), _volatile, _hooks):
            self.requires_grad = requires_grad
        # One that was made empty.
        case (TensorBase() as data, _grad, _hooks, bool(requires_grad), _volatile):
            self.requires_grad = False
            self.data = data  # type: ignore[assignment]
            self.requires_grad = requires_grad
        # A tensor that was made empty.
        case (storage, int(offset), size, stride) if offset >= 0:
            whole = wrap_shared(storage._array, storage._storage)
            self.data = whole.as_strided(size, stride, whole.storage_offset() + offset)
        case _:
            raise TypeError(f"a {type(state).__name__} of this form is not the state of a pickled tensor")

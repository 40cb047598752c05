"""An op's tensors must be on one device. A CPU tensor with no dimensions counts as a number."""

from __future__ import annotations

from .._kernels.gate import Arguments, Keywords
from .._kernels.primitives import has_values
from .sparse_array import stored_elements
from .tensor_base import TensorBase

# These move values between devices, read only the shape of a second tensor, or make their own checks.
_ANY_DEVICES = frozenset({
    "__setitem__", "_foreach_copy_", "autograd.backward", "autograd.grad", "backward", "copy_", "data.__set__",
    "expand_as", "grad.__set__", "new", "new_tensor", "reshape_as", "resize_as_", "set_", "to", "type_as", "view_as",
})  # fmt: skip
# These take indices or lengths on the CPU, whatever the device of their first argument.
_CPU_INDICES = frozenset({"__getitem__", "ctc_loss", "index_put", "index_put_", "tensor_split", "tensordot"})


def check_devices(key: str, args: Arguments, kwargs: Keywords) -> None:
    arrays = [
        stored_elements(item)
        for value in (*args, *kwargs.values())
        for item in (value if isinstance(value, (tuple, list)) else (value,))
        if isinstance(item, TensorBase)
    ]
    if all(map(has_values, arrays)) or key in _ANY_DEVICES or (key in _CPU_INDICES and not has_values(arrays[0])):
        return
    if shapes := [list(array.shape) for array in arrays if has_values(array) and array.ndim]:
        raise RuntimeError(
            f"{key}: Expected all tensors to be on the same device, but a tensor of shape {shapes[0]} is on cpu "
            "and another is on meta"
        )
    # A target does not count as a number.
    is_in_place = key.startswith("__i") if key.endswith("__") else key.endswith("_")
    if is_in_place and has_values(arrays[0]):
        raise RuntimeError(f"{key}: cannot write to a tensor on cpu from one on meta, which has no values")

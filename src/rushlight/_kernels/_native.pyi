from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from numpy.typing import NDArray

_Array: TypeAlias = NDArray[Any]
_Sizes: TypeAlias = Sequence[int]

elementwise: dict[str, Callable[[_Array, Sequence[_Array], float, float], None]]

def instruction_sets() -> list[str]: ...
def select_instruction_set(name: str, /) -> None: ...
def set_thread_count(threads: int, /) -> None: ...
def use_cached_memory() -> None: ...
def cached_bytes() -> int: ...
def multiply_adds(rounds: int, /) -> float: ...
def matmul(left: _Array, right: _Array, bias: _Array | None, out: _Array) -> None: ...
def sum(input: _Array, out: _Array, /) -> None: ...
def softmax(input: _Array, logarithm: bool, out: _Array, /) -> None: ...
def batch_norm(
    input: _Array,
    mean: _Array,
    variance: _Array,
    weight: _Array | None,
    bias: _Array | None,
    epsilon: float,
    uses_batch: bool,
    running_mean: _Array | None,
    running_variance: _Array | None,
    momentum: float,
    out: _Array,
) -> None: ...
def batch_norm_gradients(
    gradient: _Array,
    input: _Array,
    mean: _Array,
    variance: _Array,
    weight: _Array | None,
    epsilon: float,
    uses_batch: bool,
    by_input: _Array | None,
    by_weight: _Array,
    by_bias: _Array,
) -> None: ...
def sgd(
    parameter: _Array,
    gradient: _Array,
    velocity: _Array | None,
    learning_rate: float,
    momentum: float,
    gradient_share: float,
    weight_decay: float,
    sign: float,
    nesterov: bool,
) -> None: ...
def adam(
    parameter: _Array,
    gradient: _Array,
    mean: _Array,
    square: _Array,
    step_size: float,
    mean_rate: float,
    beta2: float,
    square_rate: float,
    root_correction: float,
    epsilon: float,
    weight_decay: float,
    shrink: float,
    sign: float,
    /,
) -> None: ...
def conv_output(
    input: _Array,
    weight: _Array,
    bias: _Array | None,
    output: _Array,
    groups: int,
    stride: _Sizes,
    dilation: _Sizes,
    padding: _Sizes,
    winograd: bool,
) -> None: ...
def conv_input_gradient(
    output: _Array,
    weight: _Array,
    bias: _Array | None,
    input: _Array,
    groups: int,
    stride: _Sizes,
    dilation: _Sizes,
    padding: _Sizes,
    winograd: bool,
) -> None: ...
def conv_weight_gradient(
    input: _Array,
    output: _Array,
    weight: _Array,
    groups: int,
    stride: _Sizes,
    dilation: _Sizes,
    padding: _Sizes,
    winograd: bool,
    /,
) -> None: ...
def max_pool(
    input: _Array,
    output: _Array,
    winners: _Array | None,
    kernel: _Sizes,
    stride: _Sizes,
    dilation: _Sizes,
    padding: _Sizes,
) -> None: ...
def max_pool_gradient(
    input: _Array, output: _Array, winners: _Array, kernel: _Sizes, stride: _Sizes, dilation: _Sizes, padding: _Sizes, /
) -> None: ...

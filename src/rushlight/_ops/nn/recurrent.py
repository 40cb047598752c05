"""One recurrent layer, in one direction, over a whole sequence.

The input's share of every gate does not depend on the state, so the caller projects all steps at
once into `gates`, of shape (T, B, gates * H). States are (B, H). `sequence` returns the outputs
(T, B, H) in the order of `gates`, and then the last state. With `reverse`, step T - 1 comes first.

Each cell is written here in ordinary ops. In float32 and float64 a kernel runs the whole sequence instead.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeAlias

from ..._core.fusion import record_fused
from ..._core.tensor_base import array_of, wrap
from ..._kernels import recurrent as kernel
from ..._kernels.arrays import copy, has_typed_kernels
from ..linalg.matmul import linear
from ..shape.cat_split import stack

if TYPE_CHECKING:
    from ..._tensor import Tensor

_State: TypeAlias = "tuple[Tensor, ...]"
# From the input's share of the gates, the hidden state's share, and the state, to the next state.
_Cell: TypeAlias = "Callable[..., _State]"


def _tanh_cell(gates: Tensor, feedback: Tensor, _hidden: Tensor) -> _State:
    return ((gates + feedback).tanh(),)


def _relu_cell(gates: Tensor, feedback: Tensor, _hidden: Tensor) -> _State:
    return ((gates + feedback).relu(),)


def _gru_cell(gates: Tensor, feedback: Tensor, hidden: Tensor) -> _State:
    input_reset, input_update, input_new = gates.chunk(3, 1)
    hidden_reset, hidden_update, hidden_new = feedback.chunk(3, 1)
    reset, update = (input_reset + hidden_reset).sigmoid(), (input_update + hidden_update).sigmoid()
    new = (input_new + reset * hidden_new).tanh()
    return (new + update * (hidden - new),)


def _lstm_cell(gates: Tensor, feedback: Tensor, _hidden: Tensor, cell: Tensor) -> _State:
    input_gate, forget_gate, candidate, output_gate = (gates + feedback).chunk(4, 1)
    cell = forget_gate.sigmoid() * cell + input_gate.sigmoid() * candidate.tanh()
    return output_gate.sigmoid() * cell.tanh(), cell


_CELLS: dict[str, _Cell] = {"tanh": _tanh_cell, "relu": _relu_cell, "gru": _gru_cell, "lstm": _lstm_cell}


def sequence(
    name: str,
    gates: Tensor,
    hidden: Tensor,
    extra: Tensor | None,
    weight: Tensor,
    bias: Tensor | None = None,
    projection: Tensor | None = None,
    reverse: bool = False,
) -> _State:
    """`name` picks the cell. `extra` is an LSTM's cell state, and `projection` narrows its hidden state at each step.

    `gates` includes both biases, except in a GRU, whose reset gate scales part of the second.
    """

    def composite(gates: Tensor, hidden: Tensor, extra: Tensor | None, weight: Tensor, bias: Tensor | None) -> _State:
        state: _State = (hidden,) if extra is None else (hidden, extra)
        direction = -1 if reverse else 1
        outputs = []
        for current in gates.unbind()[::direction]:
            state = _CELLS[name](current, linear(state[0], weight, bias), *state)
            if projection is not None:
                state = linear(state[0], projection), *state[1:]
            outputs.append(state[0])
        return stack(outputs[::direction]), *state

    def first_order(
        grads: list[Tensor | None],
        needed: Sequence[object],
        _gates: Tensor,
        _hidden: Tensor,
        _extra: Tensor | None,
        weight: Tensor,
        _bias: Tensor | None,
        history: kernel.History,
    ) -> list[Tensor | None]:
        arrays = [*map(array_of, grads), None][:3]
        found = kernel.gradients(name, history, weight._array, reverse, arrays, with_weight=bool(needed[3]))
        return [None if each is None else wrap(each) for each in found]

    inputs = gates, hidden, extra, weight, bias
    # Whatever does not fit goes to the composite, whose ops say what is wrong.
    fits = hidden._array.shape == (gates._array.shape[1], weight._array.shape[1]) and len(weight) == gates.shape[2]
    dtype = gates._array.dtype
    fits = fits and dtype.itemsize >= 4 and all(x is None or x._array.dtype == dtype for x in inputs)
    if not (fits and has_typed_kernels(gates._array) and projection is None):
        return composite(*inputs)
    history, *values = kernel.run(
        name, gates._array, hidden._array, array_of(extra), weight._array, array_of(bias), reverse
    )
    results = tuple(wrap(copy(each)) for each in values[: 2 if extra is None else 3])
    record_fused("RnnLayerBackward0", results, inputs, first_order, composite, history)
    return results

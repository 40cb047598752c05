"""One recurrent layer, in one direction, over a whole sequence.

The input's share of every gate does not depend on the state, so the caller projects all steps at
once into `gates`, of shape (T, B, gates * H). States are (B, H). Each function returns the outputs
(T, B, H) in the order of `gates`, and then the last state. With `reverse`, step T - 1 comes first.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from .joining import stack
from .products import linear

if TYPE_CHECKING:
    from .._tensor import Tensor

_State = TypeVar("_State", bound="tuple[Tensor, ...]")


def _scan(step: Callable[..., _State], gates: Tensor, state: _State, reverse: bool) -> tuple[Tensor, _State]:
    """Apply `step(gates[t], *state)` at each `t`. The first part of each new state is the output."""
    direction = -1 if reverse else 1
    outputs = []
    for current in gates.unbind()[::direction]:
        state = step(current, *state)
        outputs.append(state[0])
    return stack(outputs[::direction]), state


def rnn_sequence(
    gates: Tensor, hidden: Tensor, weight_hh: Tensor, reverse: bool, relu: bool = False
) -> tuple[Tensor, Tensor]:
    """An Elman layer, with `tanh` or `relu`. `gates` includes both biases."""

    def step(current: Tensor, hidden: Tensor) -> tuple[Tensor]:
        total = current + linear(hidden, weight_hh)
        return (total.relu() if relu else total.tanh(),)

    outputs, state = _scan(step, gates, (hidden,), reverse)
    return outputs, *state


def gru_sequence(
    gates: Tensor, hidden: Tensor, weight_hh: Tensor, bias_hh: Tensor | None, reverse: bool
) -> tuple[Tensor, Tensor]:
    """A GRU layer. `gates` includes only the input's bias, as the reset gate scales part of the other."""

    def step(current: Tensor, hidden: Tensor) -> tuple[Tensor]:
        input_reset, input_update, input_new = current.chunk(3, 1)
        hidden_reset, hidden_update, hidden_new = linear(hidden, weight_hh, bias_hh).chunk(3, 1)
        reset, update = (input_reset + hidden_reset).sigmoid(), (input_update + hidden_update).sigmoid()
        new = (input_new + reset * hidden_new).tanh()
        return (new + update * (hidden - new),)

    outputs, state = _scan(step, gates, (hidden,), reverse)
    return outputs, *state


def lstm_sequence(
    gates: Tensor, hidden: Tensor, cell: Tensor, weight_hh: Tensor, reverse: bool
) -> tuple[Tensor, Tensor, Tensor]:
    """An LSTM layer. `gates` includes both biases."""
    return projected_lstm_sequence(gates, hidden, cell, weight_hh, None, reverse)


def projected_lstm_sequence(
    gates: Tensor, hidden: Tensor, cell: Tensor, weight_hh: Tensor, weight_hr: Tensor | None, reverse: bool
) -> tuple[Tensor, Tensor, Tensor]:
    """An LSTM layer whose hidden state, and so its output, is narrowed by `weight_hr` at each step."""

    def step(current: Tensor, hidden: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
        input_gate, forget_gate, candidate, output_gate = (current + linear(hidden, weight_hh)).chunk(4, 1)
        cell = forget_gate.sigmoid() * cell + input_gate.sigmoid() * candidate.tanh()
        hidden = output_gate.sigmoid() * cell.tanh()
        return hidden if weight_hr is None else linear(hidden, weight_hr), cell

    outputs, state = _scan(step, gates, (hidden, cell), reverse)
    return outputs, *state

"""Recurrent layers and cells with int8 weights. The walk over layers and packed steps is that of `nn`."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self, TypeAlias

from ...... import nn
from ......_base import dtypes
from ......_base.quantization import qint8
from ......_functions import randn, stack, zeros
from ......_ops.quantized.linear import PackedLinear, ScriptObject
from ......_ops.quantized.tensor import quantize_per_tensor
from ......_tensor import Tensor
from ......nn.modules._rnn_base import _GATES, _suffix, _Sweep
from ......nn.modules._rnn_cells import check_pair
from ......nn.modules.utils import _changed_settings
from ..._weights import AttributesInState, packed_from, require_qint8

__all__ = ["GRU", "LSTM", "GRUCell", "LSTMCell", "PackedParameter", "RNNBase", "RNNCell", "RNNCellBase"]

_State: TypeAlias = tuple[Tensor, ...]
_SIDES = "ih", "hh"


def _lstm_step(from_input: Tensor, from_hidden: Tensor, _hidden: Tensor, cell: Tensor) -> _State:
    gates = from_input + from_hidden
    input, forget, _, output = gates.sigmoid().chunk(4, -1)
    cell = (forget * cell).addcmul(input, gates.narrow(-1, 2 * cell.shape[-1], cell.shape[-1]).tanh())
    return output * cell.tanh(), cell


def _gru_step(from_input: Tensor, from_hidden: Tensor, hidden: Tensor) -> _State:
    width = hidden.shape[-1]
    reset, update, _ = (from_input + from_hidden).sigmoid().chunk(3, -1)
    new = from_input.narrow(-1, 2 * width, width).addcmul(reset, from_hidden.narrow(-1, 2 * width, width)).tanh()
    return (new.lerp(hidden, update),)


_STEPS: dict[str, Callable[..., _State]] = {"LSTM": _lstm_step, "GRU": _gru_step}


def _packed_pair(layer: nn.Module, suffix: str) -> Iterator[PackedLinear]:
    for side in _SIDES:
        weight = getattr(layer, f"weight_{side}{suffix}")
        # The format has no place for a missing bias.
        yield packed_from(layer, weight, getattr(layer, f"bias_{side}{suffix}") if layer.bias else zeros(len(weight)))


def _draw(*shape: int) -> Tensor:
    """A new layer's weights are random, as PyTorch's are, so the draws after `quantize_dynamic` follow the seed too."""
    return randn(shape, dtype=dtypes.float32)


class _QuantizedSweep(_Sweep):
    def __init__(self, mode: str, weights: ScriptObject, reverse: bool) -> None:
        self.step, self.reverse = _STEPS[mode], reverse
        self.from_input, self.from_hidden = weights._layers

    def project(self, input: Tensor) -> Tensor:
        return self.from_input(input)

    def run(self, gates: Tensor, *state: Tensor) -> _State:
        if results := self.from_hidden.recur(gates, state, self.reverse):
            return results
        direction, outputs = -1 if self.reverse else 1, []
        for from_input in gates.unbind()[::direction]:
            state = self.step(from_input, self.from_hidden(state[0]), *state)
            outputs.append(state[0])
        return stack(outputs[::direction]), *state


class PackedParameter(AttributesInState):
    """The weights and biases of one layer in one direction."""

    _saved = ("param",)

    def __init__(self, param: ScriptObject) -> None:
        super().__init__()
        self.param = param


class RNNBase(nn.RNNBase):
    """Like `nn.RNNBase`, for inference on float32. It has no parameters."""

    _version = 2
    _mode: str

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        dtype: dtypes.dtype = qint8,
    ) -> None:
        nn.Module.__init__(self)
        require_qint8(dtype)
        self.mode, self.input_size, self.hidden_size, self.num_layers = self._mode, input_size, hidden_size, num_layers
        self.bias, self.batch_first, self.dropout, self.bidirectional = bias, batch_first, dropout, bidirectional
        self.proj_size, self.dtype, self.version, self.training = 0, dtype, self._version, False
        self._all_weights, self._flat_weights_names = [], []
        self._check_settings()
        self.dropout = float(dropout)
        rows, self._all_weight_values = _GATES[self.mode] * hidden_size, nn.ModuleList()
        for layer, _ in itertools.product(range(num_layers), self._directions):
            inputs = hidden_size * len(self._directions) if layer else input_size
            weights = [quantize_per_tensor(_draw(rows, width), 0.1, 0, qint8) for width in (inputs, hidden_size)]
            products = [PackedLinear(weight, _draw(rows)) for weight in weights]
            self._all_weight_values.append(PackedParameter(ScriptObject(*products)))

    @classmethod
    def from_float(cls, mod: nn.RNNBase) -> Self:
        """The quantized form of a layer that has a `qconfig` attribute."""
        if mod.mode != cls._mode or mod.proj_size:
            raise NotImplementedError(f"a quantized {cls._mode}, which has no projection, cannot be made from {mod}")
        settings = mod.num_layers, mod.bias, mod.batch_first, mod.dropout, mod.bidirectional
        layer = cls(mod.input_size, mod.hidden_size, *settings)
        for suffix, holder in layer._holders():
            holder.param = ScriptObject(*_packed_pair(mod, suffix))
        return layer

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({"_all_weights": [], "_flat_weights_names": []} | state)

    def _holders(self) -> Iterator[tuple[str, Any]]:
        suffixes = itertools.starmap(_suffix, itertools.product(range(self.num_layers), self._directions))
        return zip(suffixes, self._all_weight_values, strict=True)

    def _products(self) -> Iterator[tuple[str, PackedLinear]]:
        for suffix, holder in self._holders():
            yield from zip((side + suffix for side in _SIDES), holder.param._layers, strict=True)

    def get_weight(self) -> dict[str, Tensor]:
        """Copies of the quantized weights, by the names that the float layer has for them."""
        return {f"weight_{name}": packed.weight() for name, packed in self._products()}

    def get_bias(self) -> dict[str, Tensor | None]:
        """The biases, likewise."""
        return {f"bias_{name}": packed.bias for name, packed in self._products()}

    def check_input(self, input: Tensor, batch_sizes: Tensor | None) -> None:
        """Raise unless `input` is a batch for this module, or with `batch_sizes` the data of a packed one."""
        dims = 3 if batch_sizes is None else 2
        if input.ndim != dims or input.shape[-1] != self.input_size or input.dtype is not dtypes.float32:
            raise RuntimeError(
                f"{self._get_name()}: input must be float32 of {dims} dimensions, the last of {self.input_size}, "
                f"but is {input.dtype} of {list(input.shape)}"
            )

    def _sweep(self, layer: int, reverse: bool) -> _Sweep:
        holder = self._all_weight_values[layer * len(self._directions) + reverse]
        return _QuantizedSweep(self.mode, holder.param, reverse)

    def _get_name(self) -> str:
        return f"DynamicQuantized{self.mode}"

    def __repr__(self) -> str:
        return f"{self._get_name()}({self.extra_repr()})"


class GRU(RNNBase):
    """`nn.GRU` with int8 weights."""

    _mode = "GRU"

    forward = nn.GRU.forward


class LSTM(RNNBase):
    """`nn.LSTM` with int8 weights."""

    _mode = "LSTM"

    forward = nn.LSTM.forward

    def _state_shapes(self, input: Tensor, batch_sizes: Tensor | None) -> list[tuple[int, int, int]]:
        return 2 * [self.get_expected_hidden_size(input, batch_sizes)]


class RNNCellBase(AttributesInState):
    """One step. Inputs are ([N,] input_size), and states ([N,] hidden_size)."""

    _saved = "_packed_weight_ih", "_packed_weight_hh"
    _gates: int

    def __init__(self, input_size: int, hidden_size: int, bias: bool = True, dtype: dtypes.dtype = qint8) -> None:
        super().__init__()
        require_qint8(dtype)
        self.input_size, self.hidden_size, self.bias, self.weight_dtype = input_size, hidden_size, bias, dtype
        rows = self._gates * hidden_size
        biases = [_draw(rows) if bias else None for _ in _SIDES]
        weights = [quantize_per_tensor(_draw(rows, width), 1.0, 0, qint8) for width in (input_size, hidden_size)]
        self._hold(*map(PackedLinear, weights, biases))

    def _hold(self, from_input: PackedLinear, from_hidden: PackedLinear) -> None:
        self._packed_weight_ih, self._packed_weight_hh = ScriptObject(from_input), ScriptObject(from_hidden)
        # PyTorch's cell, loaded from our pickle, wants these attributes. They are no parameters.
        vars(self).update(self.get_bias())

    @classmethod
    def from_float(cls, mod: nn.RNNCellBase) -> Self:
        """The quantized form of a cell that has a `qconfig` attribute."""
        cell = cls(mod.input_size, mod.hidden_size, mod.bias)
        cell._hold(*_packed_pair(mod, ""))
        vars(cell).update({"nonlinearity": mod.nonlinearity} if isinstance(cell, RNNCell) else {})
        return cell

    def _products(self) -> Iterator[tuple[str, PackedLinear]]:
        return zip(_SIDES, self._packed_weight_ih._layers + self._packed_weight_hh._layers, strict=True)

    def get_weight(self) -> dict[str, Tensor]:
        """Copies of the quantized weights, by the names that the float cell has for them."""
        return {f"weight_{side}": packed.weight() for side, packed in self._products()}

    def get_bias(self) -> dict[str, Tensor | None]:
        """The biases, likewise."""
        return {f"bias_{side}": packed.bias for side, packed in self._products()}

    def _step_arguments(self, input: Tensor, *given: Tensor | None) -> _State:
        """The two projections, and then the parts of the state."""
        shape = (*input.shape[:-1], self.hidden_size)
        state = [input.new_zeros(shape) if part is None else part for part in given]
        if input.ndim not in (1, 2) or any(part.shape != shape for part in state):
            raise RuntimeError(
                f"{self._get_name()} takes an input of 1 or 2 dimensions and a state to match, "
                f"but got {list(input.shape)} and {[list(part.shape) for part in state]}"
            )
        return self._packed_weight_ih._layers[0](input), self._packed_weight_hh._layers[0](state[0]), *state

    def _get_name(self) -> str:
        return f"DynamicQuantized{type(self).__name__}"

    def extra_repr(self) -> str:
        settings = _changed_settings(self, bias=True, nonlinearity="tanh")
        return ", ".join([f"{self.input_size}, {self.hidden_size}", *settings])


class RNNCell(RNNCellBase):
    """`nn.RNNCell` with int8 weights."""

    _gates = 1

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        nonlinearity: str = "tanh",
        dtype: dtypes.dtype = qint8,
    ) -> None:
        super().__init__(input_size, hidden_size, bias, dtype)
        self.nonlinearity = nonlinearity

    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        if self.nonlinearity not in ("tanh", "relu"):
            raise RuntimeError(f"nonlinearity must be 'tanh' or 'relu', but is {self.nonlinearity!r}")
        from_input, from_hidden, _ = self._step_arguments(input, hx)
        total = from_input + from_hidden
        return total.tanh() if self.nonlinearity == "tanh" else total.relu()


class GRUCell(RNNCellBase):
    """`nn.GRUCell` with int8 weights."""

    _gates = 3

    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        return _gru_step(*self._step_arguments(input, hx))[0]


class LSTMCell(RNNCellBase):
    """`nn.LSTMCell` with int8 weights."""

    _gates = 4

    def forward(self, input: Tensor, hx: Sequence[Tensor] | None = None) -> _State:
        check_pair(self, hx)
        return _lstm_step(*self._step_arguments(input, *((None, None) if hx is None else hx)))

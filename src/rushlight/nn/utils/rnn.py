"""Batches of sequences of different lengths: padded to one length, or packed without padding."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from ..._base.interceptors import exported_whole
from ..._core.recording import require_tensor
from ..._core.tensor_base import wrap
from ..._functions import cat
from ..._kernels.arrays import Array
from ..._ops.shape.cat_split import check_tensor_list
from ..._tensor import Tensor

__all__ = [
    "PackedSequence", "invert_permutation", "pack_padded_sequence", "pack_sequence", "pad_packed_sequence",
    "pad_sequence", "unpack_sequence", "unpad_sequence",
]  # fmt: skip


class _PackedFields(NamedTuple):
    data: Tensor
    batch_sizes: Tensor
    sorted_indices: Tensor | None
    unsorted_indices: Tensor | None


def _on_data(name: str) -> Callable[..., PackedSequence]:
    def method(self: PackedSequence, *args: Any, **kwargs: Any) -> PackedSequence:
        data = getattr(self.data, name)(*args, **kwargs)
        if data is self.data:
            return self
        # The orders go with the data, and the batch sizes stay on the CPU.
        return type(self)(
            data, self.batch_sizes, *(None if each is None else each.to(data.device) for each in self[2:])
        )

    method.__name__, method.__doc__ = name, f"The same sequences after `Tensor.{name}`."
    return method


class PackedSequence(_PackedFields):
    """Sequences stored step by step, longest first. Step `t` has `batch_sizes[t]` rows of `data`.

        a0 a1 a2
        b0         ->   data = a0 c0 b0 a1 c1 a2    batch_sizes = 3 2 1    sorted_indices = 0 2 1
        c0 c1

    The indices are None if the batch was already in that order.
    """

    __slots__ = ()

    def __new__(
        cls,
        data: Tensor | Sequence[Tensor],
        batch_sizes: Tensor | None = None,
        sorted_indices: Tensor | None = None,
        unsorted_indices: Tensor | None = None,
    ) -> Self:
        if batch_sizes is None:
            if not isinstance(data, list | tuple) or len(data) != 2:
                raise AssertionError(f"a PackedSequence needs data and batch_sizes, but got one {type(data).__name__}")
            data, batch_sizes = data
        if unsorted_indices is None:
            unsorted_indices = invert_permutation(sorted_indices)
        return cls._make((data, batch_sizes, sorted_indices, unsorted_indices))

    to = _on_data("to")
    cpu = _on_data("cpu")
    cuda = _on_data("cuda")
    pin_memory = _on_data("pin_memory")
    double = _on_data("double")
    float = _on_data("float")
    half = _on_data("half")
    long = _on_data("long")
    int = _on_data("int")
    short = _on_data("short")
    char = _on_data("char")
    byte = _on_data("byte")

    @property
    def is_cuda(self) -> bool:
        """False, as the data is always on the CPU."""
        return False

    def is_pinned(self) -> bool:
        """False, as only a GPU has use for pinned memory."""
        return False


def invert_permutation(permutation: Tensor | None) -> Tensor | None:
    """The indices that undo a permutation."""
    return None if permutation is None else permutation.argsort()


def _read_lengths(lengths: Tensor | Sequence[int]) -> Array:
    array = np.asarray(lengths.detach() if isinstance(lengths, Tensor) else lengths).astype(np.int64)
    if array.ndim != 1:
        raise RuntimeError(f"lengths must have one dimension, but has shape {list(array.shape)}")
    return array


def _longest_first(lengths: list[int]) -> list[int]:
    """Indices by falling length, with ties in PyTorch's order, on which the dropout between layers depends.

    That is the order of a median-of-three quicksort which leaves ranges of up to 16 to a stable sort.
    """
    order, ranges = list(range(len(lengths))), [(0, len(lengths))]
    while ranges:
        start, stop = ranges.pop()
        if stop - start <= 16:
            continue
        left, middle, right = start + 1, (start + stop) // 2, stop - 1
        chosen = sorted((right, middle, left), key=lambda place: -lengths[order[place]])[1]
        pivot = lengths[order[chosen]]
        order[start], order[chosen] = order[chosen], order[start]
        while True:
            while lengths[order[left]] > pivot:
                left += 1
            while lengths[order[right]] < pivot:
                right -= 1
            if left >= right:
                break
            order[left], order[right] = order[right], order[left]
            left, right = left + 1, right - 1
        ranges += [(start, left), (left, stop)]
    return sorted(order, key=lambda index: -lengths[index])


def _places(batch_sizes: Array, order: Tensor | None, steps: int, batch_first: bool) -> Tensor:
    """Where each packed row lies in a padded batch whose first two dimensions are merged."""
    step, rank = np.nonzero(np.arange(batch_sizes[0]) < batch_sizes[:, None])
    sample = rank if order is None else order._array[rank]
    return wrap(sample * steps + step if batch_first else step * batch_sizes[0] + sample)


def _spread(rows: Tensor, places: Tensor, leading: tuple[int, int], padding_value: float) -> Tensor:
    """A padded batch with two `leading` dimensions, holding each row at its place."""
    padded = rows.new_full((leading[0] * leading[1], *rows.shape[1:]), padding_value)
    return padded.index_copy_(0, places.to(rows.device), rows).unflatten(0, leading)


@exported_whole
def pack_padded_sequence(
    input: Tensor, lengths: Tensor | Sequence[int], batch_first: bool = False, enforce_sorted: bool = True
) -> PackedSequence:
    """Pack the first `lengths[b]` steps of each sequence of (T, B, ...), or with `batch_first` of (B, T, ...)."""
    require_tensor("pack_padded_sequence", input)
    counts = _read_lengths(lengths)
    steps, batch = input.size(int(batch_first)), input.size(int(not batch_first))
    if not input.numel() or len(counts) != batch or counts.min() < 1 or counts.max() > steps:
        raise RuntimeError(
            f"pack_padded_sequence needs a non-empty input and a length from 1 to {steps} for each of its "
            f"{batch} sequences, but got shape {list(input.shape)} and lengths {counts.tolist()}"
        )
    if enforce_sorted and (np.diff(counts) > 0).any():
        raise RuntimeError(
            f"pack_padded_sequence: lengths {counts.tolist()} are not in decreasing order. "
            "Pass enforce_sorted=False to have them sorted."
        )
    order = None if enforce_sorted else wrap(np.array(_longest_first(counts.tolist())))
    batch_sizes = (counts > np.arange(counts.max())[:, None]).sum(1)
    data = input.flatten(0, 1).index_select(0, _places(batch_sizes, order, steps, batch_first).to(input.device))
    return PackedSequence(data, wrap(batch_sizes), None if order is None else order.to(input.device))


@exported_whole
def pad_packed_sequence(
    sequence: PackedSequence, batch_first: bool = False, padding_value: float = 0.0, total_length: int | None = None
) -> tuple[Tensor, Tensor]:
    """Undo `pack_padded_sequence`: the padded batch and the lengths, in the original order."""
    batch_sizes = sequence.batch_sizes._array
    steps, batch = len(batch_sizes) if total_length is None else int(total_length), int(batch_sizes[0])
    if steps < len(batch_sizes):
        raise ValueError(f"total_length={total_length} is less than the longest length, {len(batch_sizes)}")
    lengths = wrap((batch_sizes > np.arange(batch)[:, None]).sum(1))
    if sequence.unsorted_indices is not None:
        lengths = lengths[sequence.unsorted_indices]
    # As in PyTorch, the batch comes first in memory only if it had to be put back in order.
    is_batch_major = batch_first and sequence.unsorted_indices is not None
    places = _places(batch_sizes, invert_permutation(sequence.unsorted_indices), steps, is_batch_major)
    padded = _spread(sequence.data, places, (batch, steps) if is_batch_major else (steps, batch), padding_value)
    return padded.transpose(0, 1) if batch_first and not is_batch_major else padded, lengths


def pad_sequence(
    sequences: Tensor | Iterable[Tensor],
    batch_first: bool = False,
    padding_value: float = 0.0,
    padding_side: str = "right",
) -> Tensor:
    """Stack sequences (length, ...) into (T, B, ...), or with `batch_first` (B, T, ...), padded to the longest."""
    if not isinstance(sequences, Iterable):
        raise RuntimeError(f"pad_sequence needs an iterable of tensors, but got {type(sequences).__name__}")
    if padding_side not in ("left", "right"):
        raise RuntimeError(f"pad_sequence: padding_side must be 'left' or 'right', but got {padding_side!r}")
    tensors = list(sequences)
    check_tensor_list("pad_sequence", tensors)
    if any(tensor.ndim == 0 for tensor in tensors):
        raise RuntimeError(f"pad_sequence: each tensor needs a length, but got {[list(t.shape) for t in tensors]}")
    lengths = np.array([tensor.size(0) for tensor in tensors])
    steps, batch = int(lengths.max()), len(tensors)
    sample, step = np.nonzero(np.arange(steps) < lengths[:, None])
    if padding_side == "left":
        step = step + (steps - lengths)[sample]
    places = wrap(sample * steps + step if batch_first else step * batch + sample)
    rows = cat([tensor.to(tensors[0].dtype) for tensor in tensors])
    return _spread(rows, places, (batch, steps) if batch_first else (steps, batch), padding_value)


def unpad_sequence(
    padded_sequences: Tensor, lengths: Tensor | Sequence[int], batch_first: bool = False
) -> list[Tensor]:
    """Undo `pad_sequence`: a copy of the first `lengths[b]` steps of each sequence."""
    sequences, counts = padded_sequences.unbind(int(not batch_first)), _read_lengths(lengths).tolist()
    if len(counts) != len(sequences) or min(counts, default=0) < 0:
        raise ValueError(f"unpad_sequence needs {len(sequences)} lengths, none negative, but got {counts}")
    return [sequence[:count].clone() for sequence, count in zip(sequences, counts, strict=True)]


def pack_sequence(sequences: Sequence[Tensor], enforce_sorted: bool = True) -> PackedSequence:
    """Pack a list of sequences (length, ...)."""
    padded = pad_sequence(sequences)
    return pack_padded_sequence(padded, [len(sequence) for sequence in sequences], enforce_sorted=enforce_sorted)


def unpack_sequence(packed_sequences: PackedSequence) -> list[Tensor]:
    """Undo `pack_sequence`."""
    return unpad_sequence(*pad_packed_sequence(packed_sequences))

"""Fourier transforms along one axis after another."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._base.cache import cached
from . import backend, ufuncs
from .arrays import (
    Array,
    Key,
    NumpyType,
    along,
    as_pairs,
    cast,
    contiguous,
    copy_into,
    empty_in_order,
    is_expanded,
    memory_order,
)
from .backend import quiet
from .primitives import primitive
from .threads import spread

# As in csrc/fft_kernels.h.
_LARGEST_RADIX = 251
# The kernel takes contiguous signals of whole vectors one by one, up to the size of a cache.
_WHOLE_VECTORS, _LONGEST_WHOLE = 32, 2**17
# It gives any other signal a lane. Long ones are folded into many short ones, and the sooner if they are few.
_LONGEST_ALONE, _FEW_SIGNALS, _LONGEST = 4096, 4, 32768
# A piece for NumPy has about this many elements, which is some ten times the cost of starting a thread.
_PIECE = 1 << 16


class Step(NamedTuple):
    """The first `kept` elements of the unscaled `np.fft.<name>`, times `scale`. Short signals are padded with zeros.

    In a half spectrum, the frequencies that stand for their mirror image too are also multiplied by `paired`.
    """

    name: str
    length: int
    axis: int
    kept: int
    scale: float = 1
    paired: float = 1


def result_of(array: Array, step: Step, order: Sequence[int] | None = None) -> Array:
    """An empty array for the step's result, with its axes in that order or else as in the array."""
    part = array.itemsize // (2 if array.dtype.kind == "c" else 1)
    order = order or (range(array.ndim) if is_expanded(array) else memory_order(array))
    shape = *array.shape[: step.axis], step.kept, *array.shape[step.axis + 1 :]
    return empty_in_order(shape, np.dtype(f"f{part}" if step.name == "irfft" else f"c{2 * part}"), order, array)


@primitive
def transform(array: Array, steps: Sequence[Step], order: Sequence[int] | None = None) -> Array:
    """Each step has an axis of its own. The result's axes lie in memory in `order`, if that is given."""
    # All other steps overwrite the result of the one before.
    allocating = [
        index
        for index, step in enumerate(steps)
        if not index or step.name in ("rfft", "irfft") or array.shape[step.axis] != step.kept
    ]
    for index, step in enumerate(steps):
        out = result_of(array, step, order if index == allocating[-1] else None) if index in allocating else array
        if out.size and array.size:
            _transform_into(out, array, step)
        else:
            out.fill(0)
        array = out
    return array


def _transform_into(out: Array, array: Array, step: Step) -> None:
    """The two arrays may be the same."""
    if not backend.enabled:
        _twin(out, array, step)
        return
    rows = _balanced_factor(step.length)
    is_short = step.length <= (_LONGEST if out.size >= _FEW_SIGNALS * step.kept else _LONGEST_ALONE)
    is_contiguous = all(each.strides[step.axis] == each.itemsize for each in (array, out))
    if rows and (is_short or (is_contiguous and step.length % _WHOLE_VECTORS == 0 and step.length <= _LONGEST_WHOLE)):
        source, target = (as_pairs(each) if each.dtype.kind == "c" else each[..., None] for each in (array, out))
        roots = _roots(step.length, source.dtype)
        backend.native.fourier_transform(source, target, step.axis, roots, step.name[0] == "i", *step[-2:])
        return
    out, array = out.swapaxes(step.axis, -1), array.swapaxes(step.axis, -1)
    step = step._replace(axis=array.ndim - 1)
    quiet().run(_from_half if step.name == "irfft" else _folded if rows else _by_convolution, out, array, step)


@functools.lru_cache(maxsize=1024)  # of two integers
def _balanced_factor(length: int) -> int:
    """A factor near the square root, or 0 if the length has a prime factor that is too large for the kernel."""
    rest = length
    for prime in range(2, _LARGEST_RADIX + 1):
        while rest % prime == 0:
            rest //= prime
    return next(each for each in range(math.isqrt(length), 0, -1) if length % each == 0) if rest == 1 else 0


@cached(megabytes=4)
def _roots(length: int, dtype: NumpyType) -> Array:
    return as_pairs(np.exp(np.arange(length) * (-2j * np.pi / length))).astype(dtype)


@cached(megabytes=32)
def _twiddles(rows: int, columns: int, length: int, is_inverse: bool, dtype: NumpyType) -> Array:
    turns = np.arange(rows)[:, None] * np.arange(columns)
    return cast(np.exp(turns * ((2j if is_inverse else -2j) * np.pi / length)), dtype)


@cached(megabytes=32)
def _chirp(length: int, is_inverse: bool, dtype: NumpyType) -> tuple[Array, Array]:
    """`exp(-pi i k² / length)`, and the spectrum of its conjugate on both sides of zero, at a convenient length."""
    chirp = np.exp(np.arange(length) ** 2 % (2 * length) * ((1j if is_inverse else -1j) * np.pi / length))
    size = min(odd << ((2 * length - 2) // odd).bit_length() for odd in (1, 3, 5))
    taps = np.concatenate([chirp, np.zeros(size - 2 * length + 1), chirp[:0:-1]]).conj()
    return cast(chirp, dtype), cast(np.fft.fft(taps) / size, dtype)


def _padded(array: Array, size: int) -> Array:
    whole = np.zeros((*array.shape[:-1], size), array.dtype)
    copy_into(whole[..., : array.shape[-1]], array)
    return whole


def _weigh_pairs(half: Array, length: int, paired: float) -> None:
    if paired != 1:
        half[..., 1 : (length + 1) // 2] *= paired


# The next three work along the last axis, for lengths that the kernel does not take as they are.


def _from_half(out: Array, array: Array, step: Step) -> None:
    """The real part of the transform of half a spectrum is half the signal, but for the unpaired frequencies."""
    spectrum = _padded(array, step.length)
    _weigh_pairs(spectrum, step.length, 2 * step.paired)
    copy_into(out, transform(spectrum, [step._replace(name="ifft", paired=1)]).real)


def _folded(out: Array, array: Array, step: Step) -> None:
    """See each signal as a matrix. Transform its columns, turn each element by a twiddle factor, and transform its
    rows: frequency `r + rows * c` is then in row r and column c."""
    name, length, batch, rows = step.name, step.length, array.shape[:-1], _balanced_factor(step.length)
    columns, half = length // rows, rows // 2 + 1 if name == "rfft" else rows
    matrices = (contiguous(array) if array.shape[-1] == length else _padded(array, length)).reshape(*batch, rows, -1)
    halfway = transform(matrices, [Step(name, rows, step.axis, half, step.scale)])
    halfway *= _twiddles(half, columns, length, name == "ifft", halfway.dtype)
    is_whole = step.kept == length and out.flags.c_contiguous
    spectra = (out if is_whole else np.empty((*batch, length), out.dtype)).reshape(*batch, columns, rows)
    _transform_into(spectra.mT[..., :half, :], halfway, Step(name.lstrip("r"), columns, step.axis + 1, columns))
    if name == "rfft":
        wanted = -(-step.kept // rows)
        np.conjugate(spectra[..., ::-1, rows - half : 0 : -1][..., :wanted, :], spectra[..., :wanted, half:])
    if not is_whole:
        _weigh_pairs(copy_into(out, spectra.reshape(*batch, length)[..., : step.kept]), length, step.paired)


def _by_convolution(out: Array, array: Array, step: Step) -> None:
    """Bluestein's algorithm: as `2 j k = j² + k² - (k - j)²`, the transform is a convolution with a chirp."""
    chirp, response = _chirp(step.length, step.name == "ifft", out.dtype)
    size = len(response)
    signals = ufuncs.call(np.multiply, cast(array, out.dtype), chirp[: array.shape[-1]])
    spectra = transform(signals, [Step("fft", size, step.axis, size, step.scale)])
    spectra = ufuncs.call(np.multiply, spectra, response, reusable=spectra)
    signals = transform(spectra, [Step("ifft", size, step.axis, step.kept)])
    if ufuncs.apply(np.multiply, (signals, chirp[: step.kept]), out) is not out:
        np.multiply(signals, chirp[: step.kept], out)
    _weigh_pairs(out, step.length, step.paired)


def _twin(out: Array, array: Array, step: Step) -> None:
    name, length, axis, kept, scale, paired = step
    # NumPy computes an unscaled transform in double precision, which is several times slower. So ask for a
    # scaled one, and undo that.
    norm = "backward" if name[0] == "i" else "forward"

    def fill(key: Key) -> None:
        signals, target = array[key].swapaxes(axis, -1), out[key].swapaxes(axis, -1)
        if name == "irfft":
            _weigh_pairs(signals := signals.copy(), length, paired)
        np.multiply(getattr(np.fft, name)(signals, length, -1, norm)[..., :kept], scale * length, target)
        if name == "rfft":
            _weigh_pairs(target, length, paired)

    keys: list[Key] = [(...,)]
    if others := [each for each in range(array.ndim) if each != axis]:
        widest = max(others, key=array.shape.__getitem__)
        size = max(1, _PIECE * array.shape[widest] // out.size)
        keys = [along(widest, slice(start, start + size)) for start in range(0, array.shape[widest], size)]
    spread(lambda key: quiet().run(fill, key), keys)

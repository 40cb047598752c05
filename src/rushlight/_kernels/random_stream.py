"""The random generator, which gives the numbers that PyTorch's CPU generator gives."""

from __future__ import annotations

import math
import operator
import os
import struct
import threading
import weakref
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from . import backend, twister
from .arrays import FLOAT32, Array, NumpyType, empty
from .chunks import read_span, spans, write_span
from .primitives import primitive

_FLOAT64, _INT64 = np.dtype(np.float64), np.dtype(np.int64)
_DEFAULT_SEED = 67280421310721
# From this range on, an integer takes two words, which keeps the bias of the modulo small.
_WIDE_RANGE = 2**28
# Runs of at least this many normal numbers are made a block at a time.
NORMAL_BLOCK = 16
_WORDS = twister.WORDS
# The seed, one more than the words left, whether it is seeded, the position, the words, and the spare normal.
_STATE = struct.Struct(f"<QiiQ{8 * _WORDS}s8xd8xi12x")

# `draw(stream, count, *parameters)` gives the next `count` numbers. Each parameter has a value for each of them.
Draw: TypeAlias = Callable[..., Array]


class Stream:
    """A Mersenne Twister, and the ways in which its 32-bit words become numbers.

    No word is handed out twice. So that a draw takes an unbroken run of them, whoever draws normal numbers,
    or calls more than once, holds `lock` meanwhile.
    """

    def __init__(self, seed: int = _DEFAULT_SEED) -> None:
        self.lock = threading.RLock()
        _streams.add(self)
        self.reseed(seed)

    def reseed(self, seed: int) -> None:
        if not -(2**63) <= seed < 2**64:
            raise ValueError(f"a seed must fit in 64 bits, but got {seed}")
        with self.lock:
            self.seed = operator.index(seed) % 2**64
            # Box-Muller makes normal numbers in pairs, and the second waits for the next draw.
            self.spare_normal: float | None = None
            self._state: Array | None = None

    def seeded_state(self) -> Array:
        """Seeding is slow, so it waits for the first draw. The caller holds the lock."""
        if self._state is None:
            self._state = twister.seeded(self.seed)
        return self._state

    def to_bytes(self) -> bytes:
        """The state, laid out as PyTorch's CPU generator lays it out."""
        with self.lock:
            state, spare = self.seeded_state(), self.spare_normal
            words, position = np.asarray(state[:_WORDS], "<u8").tobytes(), int(state[_WORDS])
            return _STATE.pack(self.seed, _WORDS + 1 - position, 1, position, words, spare or 0.0, spare is not None)

    def load_bytes(self, state: bytes) -> None:
        if len(state) != _STATE.size:
            raise RuntimeError(f"a generator's state has {_STATE.size} bytes, but got {len(state)}")
        seed, left, seeded, _, words, spare, has_spare = _STATE.unpack(state)
        if not (seeded and 0 < left <= _WORDS + 1):
            raise RuntimeError(f"Invalid mt19937 state: seeded is {seeded}, and {left} words are left")
        loaded = np.append(np.frombuffer(words, "<u8"), np.uint64(_WORDS + 1 - left)).astype(np.uint32)
        with self.lock:
            self.seed, self._state, self.spare_normal = seed, loaded, spare if has_spare else None

    def words(self, count: int) -> Array:
        with self.lock:
            return twister.words(self.seeded_state(), count)

    def double_words(self, count: int) -> Array:
        with self.lock:
            return twister.double_words(self.seeded_state(), count)

    def uniform(self, count: int, dtype: NumpyType) -> Array:
        """Numbers in [0, 1), in float64 if that is `dtype` and otherwise in float32."""
        if backend.enabled:
            out = empty((count,), _FLOAT64 if dtype.char == "d" else FLOAT32)
            with self.lock:
                backend.native.draw_uniforms(self.seeded_state(), out)
            return out
        if dtype == np.float64:
            return (self.double_words(count) & (2**53 - 1)).view(np.int64) * 2.0**-53
        return (self.words(count) & (2**24 - 1)).view(np.int32).astype(FLOAT32) * 2.0**-24

    def bernoulli(self, count: int, probability: float, kept: float = 1.0) -> Array:
        """`kept` where a float64 uniform is below `probability`, and zero elsewhere, in float32."""
        with self.lock:
            return twister.mask(self.seeded_state(), count, math.ceil(probability * 2**53), kept)

    def integers(self, count: int, low: int, high: int) -> Array:
        span = high - low
        words = self.double_words(count) if span >= _WIDE_RANGE else self.words(count)
        offsets = words if span == 2**64 else words % span
        return offsets.astype(np.int64) + low

    def permutation(self, count: int) -> Array:
        with self.lock:
            return twister.shuffled_range(self.seeded_state(), count)

    def categories(self, weights: Array) -> Array | None:
        """A column with one draw of `multinomial` for each row, or None if the kernel does not take these weights."""
        is_plain = type(weights) is np.ndarray and weights.flags.c_contiguous
        if not (backend.enabled and is_plain and weights.dtype.char in "fd" and weights.size):
            return None
        out = empty((len(weights), 1), _INT64)
        with self.lock:
            return out if backend.native.draw_categories(self.seeded_state(), weights, out) else None

    def normal_in_blocks(self, count: int, dtype: NumpyType) -> Array:
        """Standard normal numbers for a contiguous tensor of at least one block."""
        whole = count - count % NORMAL_BLOCK
        # The wide types draw a uniform for each element, even for those that the tail then replaces.
        values = self.uniform(whole if dtype.itemsize == 2 else count, dtype)
        if whole == count:
            return _box_muller(values)
        result = np.empty(count, values.dtype)
        result[:whole] = _box_muller(values[:whole])
        result[-NORMAL_BLOCK:] = _box_muller(self.uniform(NORMAL_BLOCK, dtype))
        return result

    def normal_in_pairs(self, count: int) -> Array:
        """Standard normal numbers in float64, for short and for strided tensors."""
        if backend.enabled:
            out = empty((count,), _FLOAT64)
            with self.lock:
                self.spare_normal = backend.native.draw_normals(self.seeded_state(), self.spare_normal, out)
            return out
        waiting = [] if self.spare_normal is None else [self.spare_normal]
        pairs = self.uniform((count - len(waiting) + 1) // 2 * 2, _FLOAT64).reshape(-1, 2)
        angle, radius = 2 * np.pi * pairs[:, 0], np.sqrt(-2 * np.log1p(-pairs[:, 1]))
        values = np.concatenate([waiting, np.stack([radius * np.cos(angle), radius * np.sin(angle)], 1).ravel()])
        self.spare_normal = float(values[count]) if len(values) > count else None
        return values[:count]


_streams: weakref.WeakSet[Stream] = weakref.WeakSet()


def _renew_locks() -> None:
    """The threads that held them do not live on in a forked child."""
    for stream in _streams:
        stream.lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_locks)


def _box_muller(uniforms: Array) -> Array:
    """In each block, element j of the first half gives the radius and j of the second the angle."""
    if backend.enabled:
        backend.native.box_muller(uniforms.reshape(-1, NORMAL_BLOCK))
        return uniforms
    halves = uniforms.reshape(-1, 2, NORMAL_BLOCK // 2)
    radius, angle = np.sqrt(-2 * np.log(1 - halves[:, 0])), 2 * math.pi * halves[:, 1]
    halves[:, 0], halves[:, 1] = radius * np.cos(angle), radius * np.sin(angle)
    return uniforms


def fresh_seed() -> int:
    return int.from_bytes(os.urandom(8))


@primitive
def draw_into(array: Array, stream: Stream, draw: Draw, *parameters: Array) -> None:
    """Fill an array in row-major order, a piece at a time. The parameters have its shape."""
    with stream.lock:
        for start, stop in spans(array.size):
            given = [read_span(each, start, stop) for each in parameters] if parameters else ()
            write_span(array, start, draw(stream, stop - start, *given))

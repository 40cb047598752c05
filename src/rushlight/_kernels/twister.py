"""The Mersenne Twister. Its state is an array of 624 words, and then how many of them have been used."""

from __future__ import annotations

import numpy as np

from . import backend
from .arrays import Array, empty
from .chunks import spans

WORDS = 624
_WORD = np.dtype(np.uint32)


def seeded(seed: int) -> Array:
    if backend.enabled:
        backend.native.seed_twister(seed % 2**32, out := np.empty(WORDS + 1, _WORD))
        return out
    state = [seed % 2**32]
    for position in range(1, WORDS):
        state.append((1812433253 * (state[-1] ^ (state[-1] >> 30)) + position) % 2**32)
    return np.array([*state, WORDS], _WORD)


def words(state: Array, count: int) -> Array:
    if backend.enabled:
        backend.native.random_words(state, out := empty((count,), _WORD))
        return out
    generator = np.random.MT19937(0)
    generator.state = {"bit_generator": "MT19937", "state": {"key": state[:WORDS], "pos": int(state[WORDS])}}
    drawn = np.asarray(generator.random_raw(count), _WORD)
    after = generator.state["state"]
    state[:WORDS], state[WORDS] = after["key"], after["pos"]
    return drawn


def double_words(state: Array, count: int) -> Array:
    """64-bit words, of which the high half is drawn first."""
    halves = words(state, 2 * count)
    joined = halves[::2].astype(np.uint64)
    joined <<= np.uint64(32)
    joined |= halves[1::2]
    return joined


def mask(state: Array, count: int, threshold: int, kept: float) -> Array:
    """In float32, `kept` where the low 53 bits of a double word are below `threshold`, and zero elsewhere."""
    out = empty((count,))
    if backend.enabled:
        backend.native.random_mask(state, threshold, kept, out)
        return out
    for start, stop in spans(count):
        is_kept = double_words(state, stop - start) & (2**53 - 1) < threshold
        out[start:stop] = np.where(is_kept, np.float32(kept), np.float32(0))
    return out


def shuffled_range(state: Array, count: int) -> Array:
    """The numbers below `count`, after a forward Fisher-Yates shuffle."""
    if backend.enabled:
        backend.native.shuffle_range(state, out := empty((count,), np.dtype(np.int64)))
        return out
    order = list(range(count))
    for here, word in enumerate(words(state, max(count - 1, 0)).tolist()):
        there = here + word % (count - here)
        order[here], order[there] = order[there], order[here]
    return np.array(order, np.int64)

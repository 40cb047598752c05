"""Sources of random numbers."""

from __future__ import annotations

from typing import Self, SupportsInt

from .._random import Stream, fresh_seed
from .device import CPU, Device, require_cpu

__all__ = ["Generator", "default_generator", "initial_seed", "manual_seed", "seed"]


class Generator:
    """A stream of random numbers of its own, for the `generator=` argument of random ops."""

    __module__ = "rushlight"
    device = CPU

    def __init__(self, device: Device = "cpu") -> None:
        require_cpu(device)
        self._stream = Stream()

    def manual_seed(self, seed: SupportsInt) -> Self:
        """Restart the stream from a seed."""
        self._stream.reseed(int(seed))
        return self

    def seed(self) -> int:
        """Restart the stream from an unpredictable seed, and return that."""
        return self.manual_seed(fresh_seed()).initial_seed()

    def initial_seed(self) -> int:
        """The seed that the stream started from."""
        return self._stream.seed


default_generator = Generator()
default_generator.seed()


def stream_of(generator: Generator | None) -> Stream:
    if not isinstance(generator, Generator | None):
        raise TypeError(f"generator must be a torch.Generator, not {type(generator).__name__}")
    return (generator or default_generator)._stream


def manual_seed(seed: SupportsInt) -> Generator:
    """Seed the default generator."""
    return default_generator.manual_seed(seed)


def seed() -> int:
    """Seed the default generator unpredictably, and return the seed."""
    return default_generator.seed()


def initial_seed() -> int:
    """The seed of the default generator."""
    return default_generator.initial_seed()

"""Seeds and the state of the default generator."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence

from ._base.devices import Device, require_cpu
from ._base.devices import device as _device
from ._core.generator import default_generator, get_rng_state, initial_seed, manual_seed, seed, set_rng_state

__all__ = ["default_generator", "fork_rng", "get_rng_state", "initial_seed", "manual_seed", "seed", "set_rng_state"]


@contextlib.contextmanager
def fork_rng(
    devices: Sequence[Device] | None = None, enabled: bool = True, *, device_type: str | None = None
) -> Iterator[None]:
    """Whatever is drawn inside the block, the default generator afterwards continues from before it."""
    if not enabled or (device_type is not None and _device(device_type).type == "meta"):
        yield
        return
    for device in devices or ():
        require_cpu(f"{device_type}:{device}" if device_type and isinstance(device, int) else device)
    state = get_rng_state()
    try:
        yield
    finally:
        set_rng_state(state)

"""`rushlight info`."""

from __future__ import annotations

import platform

import numpy as np

from .. import _kernels
from .._version import __version__


def describe_installation() -> str:
    facts = {
        "rushlight": __version__,
        "python": platform.python_version(),
        "numpy": np.__version__,
        "platform": f"{platform.system()} {platform.machine()}",
        "threads": _kernels.get_num_threads(),
        "kernels": _kernels.instruction_set(),
        "available": ", ".join(_kernels.instruction_sets()),
    }
    if _kernels.missing_reason:
        facts["no C++ kernels because"] = _kernels.missing_reason
    return "\n".join(f"{name}: {value}" for name, value in facts.items())

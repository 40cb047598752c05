"""What `mpiexec` or `srun` tells a process through its environment. Reading it does not load MPI."""

from __future__ import annotations

import os

# The process that is the rank. Its children inherit the launcher's variables, but are not ranks.
RANK_PID = "RUSHLIGHT_RANK_PID"
_RANKS = ("PMI_RANK", "PMIX_RANK", "OMPI_COMM_WORLD_RANK")
_SIZES = ("PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS")


def has_launcher() -> bool:
    """Whether an MPI launcher started this process or one of its ancestors."""
    return any(name in os.environ for name in _RANKS)


def is_rank() -> bool:
    """Whether this process has a launcher, and no ancestor has taken the place of the rank."""
    return has_launcher() and os.environ.get(RANK_PID) in (None, str(os.getpid()))


def launched_size() -> int | None:
    """How many ranks the launcher started, if it says."""
    return next((int(os.environ[name]) for name in _SIZES if name in os.environ), None)

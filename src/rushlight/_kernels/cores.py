"""How many threads this process should use."""

from __future__ import annotations

import math
import os


def default_thread_count() -> int:
    """`OMP_NUM_THREADS` if it is set; otherwise the cores that affinity and cgroup quotas allow."""
    requested = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if requested.isdecimal() and int(requested) > 0:
        return int(requested)
    return max(1, math.ceil(min(_physical_cores(), cgroup_quota())))


def _physical_cores() -> int:
    if not hasattr(os, "sched_getaffinity"):
        return os.cpu_count() or 1
    # Two hardware threads of one core share its vector units and caches, so they count once.
    siblings = "/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list"
    return len({_read(siblings.format(cpu)) or cpu for cpu in os.sched_getaffinity(0)})


def cgroup_quota(root: str = "/sys/fs/cgroup", membership: str = "/proc/self/cgroup") -> float:
    """The tightest limit on CPU time, in cores, of this process's control group and its ancestors."""
    limits = [[_read(f"{root}/cpu/cpu.cfs_quota_us"), _read(f"{root}/cpu/cpu.cfs_period_us")]]
    unified = [line[3:] for line in _read(membership).splitlines() if line.startswith("0::")]
    names = unified[0].split("/") if unified else [""]
    limits += [_read(f"{root}{'/'.join(names[: depth + 1])}/cpu.max").split() for depth in range(len(names))]
    numeric = [limit for limit in limits if len(limit) == 2 and all(part.isdecimal() for part in limit)]
    return min((int(quota) / int(period) for quota, period in numeric), default=math.inf)


def _read(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read().strip()
    except OSError:
        return ""

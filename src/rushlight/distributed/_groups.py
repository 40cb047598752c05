"""Making, asking about and destroying process groups."""

from __future__ import annotations

import operator
import os
from collections.abc import Iterable
from datetime import timedelta
from typing import TYPE_CHECKING, ClassVar, TypeAlias

from .._base import launcher
from .._base.devices import Device, require_cpu, require_cuda
from .._base.warning import warn
from .._core.argument_errors import explain_errors
from . import _job
from ._process_group import ProcessGroup

if TYPE_CHECKING:
    from ._rendezvous import Rendezvous

__all__ = [
    "Backend", "GroupMember", "default_pg_timeout", "destroy_process_group", "get_backend", "get_global_rank",
    "get_group_rank", "get_process_group_ranks", "get_rank", "get_world_size", "group", "init_process_group",
    "is_initialized", "new_group",
]  # fmt: skip

# None stands for all ranks, and the integer is `GroupMember.NON_GROUP_MEMBER`.
Group: TypeAlias = ProcessGroup | int | None

default_pg_timeout = timedelta(minutes=30)
_alive: list[ProcessGroup] = []


class Backend(str):
    """The name of a backend, in lower case. All of them run on MPI."""

    UNDEFINED, GLOO, MPI, NCCL = "undefined", "gloo", "mpi", "nccl"
    default_device_backend_map: ClassVar[dict[str, str]] = {"cpu": GLOO, "cuda": NCCL}

    def __new__(cls, name: str) -> Backend:
        if not isinstance(name, str):
            raise ValueError(f"the name of a backend must be a string, but got {name!r}")
        return super().__new__(cls, name.lower())


class GroupMember:
    """`WORLD` is the group of all ranks, once there is one. `new_group` gives `NON_GROUP_MEMBER` to outsiders."""

    WORLD: ProcessGroup | None = None
    NON_GROUP_MEMBER = -100


group = GroupMember


def init_process_group(
    backend: str | None = None,
    init_method: str | None = None,
    timeout: timedelta | None = None,
    world_size: int = -1,
    rank: int = -1,
    store: None = None,
    group_name: str = "",
    pg_options: None = None,
    device_id: Device = None,
) -> None:
    """Make the group of all ranks. With no launcher and no `world_size`, this process is the only one.

    Under an MPI launcher, `init_method` is never opened, and a `rank` or `world_size` that is given here, in that
    address or in the environment must agree with MPI's. Other ranks meet there, the first time, and must share a host.
    """
    if is_initialized():
        raise ValueError("there is a default process group already; call destroy_process_group() first")
    _refuse(store=store, pg_options=pg_options, group_name=group_name or None)
    require_cpu(device_id)
    name, limit = _backend_name(backend or Backend.UNDEFINED), _time_limit(timeout)
    claims = _claims(init_method or "env://", rank=rank, world_size=world_size)
    job = _join(init_method or "env://", claims, limit)
    truth = {"rank": job.rank, "world_size": job.size}
    if truth | claims != truth:
        raise ValueError(f"init_process_group was given {claims}, but in its MPI job this process has {truth}")
    GroupMember.WORLD = ProcessGroup(job, range(job.size), name, limit)
    _alive.append(GroupMember.WORLD)


def _claims(init_method: str, **arguments: int) -> dict[str, int]:
    """The rank and the world size that the script believes in, where it has a belief."""
    if not init_method.startswith(("env://", "tcp://", "file://")):
        raise RuntimeError(f"init_method must start with env://, tcp:// or file://, but got {init_method!r}")
    written = {name: os.environ.get(name.upper(), "") for name in arguments} if init_method.startswith("env") else {}
    written.update(pair.partition("=")[::2] for pair in init_method.partition("?")[2].split("&"))
    claims = {name: int(written[name]) for name in arguments if written.get(name)}
    return claims | {name: operator.index(value) for name, value in arguments.items() if value != -1}


def _join(init_method: str, claims: dict[str, int], timeout: timedelta) -> _job.Job:
    if (job := _job.current()) is not None and job.pid == os.getpid():
        return job
    if _job.is_child_process() and launcher.has_launcher():
        if launcher.launched_size() != 1:
            _job.refuse_child_of_rank()
        launcher.forget_launcher()
        launcher.keep_mpi_on_this_host()
    size, rendezvous = claims.get("world_size"), None
    if size != 1 and not launcher.has_launcher():
        if launcher.is_slurm_task() and launcher.launched_size() != 1 and not _job.is_child_process():
            # Otherwise every task would train alone on all the data, and write rank 0's checkpoint.
            _job.refuse_slurm_task()
        if size is not None or _job.is_child_process():
            rendezvous = _rendezvous(init_method, claims, timeout)
    job = _job.connect(rendezvous)
    job.abort_on_uncaught_errors()
    return job


def _rendezvous(init_method: str, claims: dict[str, int], timeout: timedelta) -> Rendezvous:
    from ._rendezvous import Rendezvous  # noqa: PLC0415 - its imports would slow the start of every program

    if missing := [name for name in ("rank", "world_size") if name not in claims]:
        raise ValueError(
            f"a rank that MPI did not start needs its {' and '.join(missing)}: "
            "as arguments of init_process_group, or for env:// from the variables RANK and WORLD_SIZE"
        )
    return Rendezvous(init_method, claims["rank"], claims["world_size"], timeout)


def _backend_name(backend: str) -> Backend:
    name = Backend(backend)
    # "cpu:gloo,cuda:nccl" gives one for each type of device.
    by_device = dict(part.rpartition(":")[::2] for part in name.split(","))
    chosen = by_device.get("cpu") or next(iter(by_device.values()))
    if chosen == Backend.NCCL:
        require_cuda(f"the backend {backend!r} in place of 'gloo'", RuntimeError)
    elif chosen not in (Backend.GLOO, Backend.MPI, Backend.UNDEFINED):
        raise AssertionError(f"the backend must be 'gloo', 'mpi' or None, but got {backend!r}")
    return name


def _time_limit(timeout: timedelta | None) -> timedelta:
    if not isinstance(timeout, timedelta | None):
        raise TypeError(f"timeout must be a datetime.timedelta, but got {timeout!r}")
    return default_pg_timeout if timeout is None else timeout


def _refuse(**arguments: object) -> None:
    for name, value in arguments.items():
        if value is not None:
            raise NotImplementedError(f"{name} is not supported, since MPI connects the ranks, but got {value!r}")


def new_group(
    ranks: Iterable[int] | None = None,
    timeout: timedelta | None = None,
    backend: str | None = None,
    pg_options: None = None,
    use_local_synchronization: bool = False,  # noqa: ARG001 - only the members ever wait
    group_desc: str | None = None,  # noqa: ARG001 - a label for NCCL's logs
    device_id: Device = None,
    sort_ranks: bool = True,
) -> ProcessGroup | int:
    """A group of some ranks, or of all. Its members must make their groups in the same order."""
    world = require_member(None)
    world._require_usable()
    _refuse(pg_options=pg_options)
    require_cpu(device_id)
    name, limit = _backend_name(backend or world.name()), _time_limit(timeout)
    members = list(world._ranks if ranks is None else map(operator.index, ranks))
    if len({*members} & {*world._ranks}) != len(members):
        raise ValueError(f"ranks must be different numbers from 0 to {world.size() - 1}, but got {members}")
    if world.rank() not in members:
        return GroupMember.NON_GROUP_MEMBER
    _alive.append(ProcessGroup(world._job, sorted(members) if sort_ranks else members, name, limit))
    return _alive[-1]


def destroy_process_group(group: Group = None) -> None:
    """Free one group, or by default all, after which `init_process_group` may be called again."""
    if not is_initialized():
        raise AssertionError("there is no process group to destroy")
    chosen = _resolve(group)
    for each in [each for each in _alive if chosen in (each, GroupMember.WORLD)]:
        each._destroy()
        _alive.remove(each)
    if chosen is GroupMember.WORLD:
        GroupMember.WORLD = None


def _resolve(group: Group) -> ProcessGroup | None:
    """None for a group that this rank is not in."""
    if GroupMember.WORLD is None:
        raise ValueError("there is no process group yet; call init_process_group() first")
    if group == GroupMember.NON_GROUP_MEMBER:
        return None
    if not isinstance(group, ProcessGroup | None):
        raise TypeError(f"group must be a ProcessGroup or None, but got {group!r}")
    return group or GroupMember.WORLD


def require_member(group: Group) -> ProcessGroup:
    if (found := _resolve(group)) is None:
        raise ValueError(f"rank {get_rank()} is not in the given group")
    return found


def taking_part(name: str, group: Group) -> ProcessGroup | None:
    """The group for an operation. An outsider gets a warning, and None."""
    if (found := _resolve(group)) is None:
        warn(f"{name} does nothing on rank {get_rank()}, which is not in the given group")
    return found


def is_initialized() -> bool:
    """Whether there is a default process group."""
    return GroupMember.WORLD is not None


def get_rank(group: Group = None) -> int:
    """This process's rank in the group, or -1 outside it."""
    return found.rank() if (found := _resolve(group)) else -1


def get_world_size(group: Group = None) -> int:
    """How many ranks the group has, or -1 outside it."""
    return found.size() if (found := _resolve(group)) else -1


def get_backend(group: Group = None) -> Backend:
    """The backend that the group was made with."""
    return Backend(require_member(group).name())


def get_process_group_ranks(group: Group) -> list[int]:
    """The global ranks of the group's members."""
    return list(require_member(group)._ranks)


def get_group_rank(group: Group, global_rank: int) -> int:
    """A member's rank in the group."""
    return require_member(group)._position("rank", global_rank, None)


def get_global_rank(group: Group, group_rank: int) -> int:
    """A member's rank in the whole job."""
    found = require_member(group)
    return found._ranks[found._position("rank", None, group_rank)]


explain_errors(globals(), "distributed.")

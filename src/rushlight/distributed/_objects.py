"""Collectives on any objects that can be pickled. Unpickling runs code, so the ranks must trust each other."""

from __future__ import annotations

import pickle
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._base.devices import Device, require_cpu
from .._core.argument_errors import explain_errors
from . import _transfers
from ._groups import Group, taking_part
from ._process_group import ProcessGroup

__all__ = ["all_gather_object", "broadcast_object_list", "gather_object", "scatter_object_list"]


def objects_of_all(name: str, ranks: ProcessGroup, mine: object) -> list[Any]:
    """Each rank's object. A rank that has nothing to say gives None."""
    pickled, sizes = pickle.dumps(mine), np.empty(ranks.size(), np.int64)
    size = np.array([len(pickled)], np.int64)
    ranks._collective(name, lambda communicator: _transfers.all_gather(communicator, size, sizes))
    joined = np.empty(sizes.sum(), np.uint8)
    parts = np.split(joined, sizes.cumsum()[:-1])
    ranks._collective(name, lambda communicator: _transfers.all_gather_uneven(communicator, pickled, joined, parts))
    return [pickle.loads(part.data) for part in parts]


def all_gather_object(object_list: list[Any], obj: object, group: Group = None) -> None:
    """Fill `object_list` with each rank's `obj`."""
    if ranks := taking_part("all_gather_object", group):
        _require_room("object_list", object_list, ranks.size())
        object_list[: ranks.size()] = objects_of_all("all_gather_object", ranks, obj)


def gather_object(
    obj: object,
    object_gather_list: list[Any] | None = None,
    dst: int | None = None,
    group: Group = None,
    group_dst: int | None = None,
) -> None:
    """On `dst`, which is rank 0 by default, fill `object_gather_list` with each rank's `obj`."""
    if (ranks := taking_part("gather_object", group)) is None:
        return
    root = ranks._position("dst", dst, group_dst, default=0)
    if ranks.rank() == root:
        _require_room("object_gather_list", object_gather_list, ranks.size())
    elif object_gather_list:
        raise ValueError(f"only the destination takes an object_gather_list, but rank {ranks._job.rank} was given one")
    objects = objects_of_all(f"gather_object to rank {ranks._ranks[root]}", ranks, obj)
    if object_gather_list:
        object_gather_list[: ranks.size()] = objects


def broadcast_object_list(
    object_list: list[Any],
    src: int | None = None,
    group: Group = None,
    device: Device = None,
    group_src: int | None = None,
) -> None:
    """Give every rank's `object_list` the objects that it has on `src`, which is rank 0 by default."""
    if (ranks := taking_part("broadcast_object_list", group)) is None:
        return
    require_cpu(device)
    root = ranks._position("src", src, group_src, default=0)
    name = f"broadcast_object_list of {len(object_list)} from rank {ranks._ranks[root]}"
    objects = objects_of_all(name, ranks, object_list if ranks.rank() == root else None)[root]
    if ranks.rank() != root:
        object_list[:] = objects


def scatter_object_list(
    scatter_object_output_list: list[Any],
    scatter_object_input_list: Sequence[Any] | None = None,
    src: int | None = None,
    group: Group = None,
    group_src: int | None = None,
) -> None:
    """Put first in each rank's output list its entry in the input list of `src`, which is rank 0 by default."""
    if (ranks := taking_part("scatter_object_list", group)) is None:
        return
    root = ranks._position("src", src, group_src, default=0)
    _require_room("scatter_object_output_list", scatter_object_output_list, 1)
    if is_root := ranks.rank() == root:
        _require_room("scatter_object_input_list", scatter_object_input_list, ranks.size())
    name = f"scatter_object_list from rank {ranks._ranks[root]}"
    objects = objects_of_all(name, ranks, scatter_object_input_list if is_root else None)[root]
    scatter_object_output_list[0] = objects[ranks.rank()]


def _require_room(name: str, objects: Sequence[Any] | None, count: int) -> None:
    if objects is None or len(objects) < count:
        raise ValueError(f"{name} needs {count} entries, but got {None if objects is None else len(objects)}")


explain_errors(globals(), "distributed.")

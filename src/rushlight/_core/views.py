"""Views, and what happens to the graph when one is written to.

NumPy holds a view's geometry. A view knows its root, the tensor that first owned the memory, and
the root holds the history of that memory. After `y = x * 2` and `v = y[1]`, the write `y[0] *= w`
changes the graph like this:

    before   x <- Mul <- y              after   x <- Mul <------------------ CopySlices <- y
                   ^                                  ^                       |    ^
                   +-- Select <- v                    +-- Select <- Mul <-----+    +-- AsStrided <- v
                                                                w <--+

`CopySlices` sends the gradient of the written region to the new value, and the rest to the old
root. `v` notices the new version when it is next used, and becomes a view of the new root.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from .._kernels.arrays import (
    Array,
    Shape,
    address,
    as_pairs,
    contiguous,
    copy,
    copy_into,
    from_pairs,
    is_dense,
    is_expanded,
    strided_view,
    zeros,
)
from .._kernels.fast_paths import fast_path
from .._kernels.scatter import combine_at
from .grad_mode import mode
from .graph import edge_of, set_history
from .observers import observers
from .recording import Rule, record, rule_node
from .tensor_base import wrap, wrap_shared

if TYPE_CHECKING:
    from .._tensor import Tensor

# Views whose gradient could not follow a write, by how they were made.
MADE_WITHOUT_GRAD = "was created in no_grad mode"
ONE_OF_SEVERAL = "is one of several that a single op returned"
MADE_BY_FUNCTION = "was returned by a custom Function"


class View:
    """What a view knows about its origin."""

    __slots__ = ("restriction", "root", "version_seen")

    def __init__(self, root: Tensor, restriction: str | None) -> None:
        self.root = root
        self.restriction = restriction
        self.version_seen = root._storage.version

    def require_same_memory(self, view: Tensor) -> None:
        """A view that its root has left behind has no place in the root's gradient."""
        if not view._storage.is_same_memory(self.root._storage):
            raise RuntimeError(
                f"the base of a view of shape {list(view._array.shape)} has moved to other memory, as after `.data =`, "
                "set_() or share_memory_(), so a gradient cannot follow writes to the view; take the view again"
            )

    def require_inside_root(self, name: str, view: Tensor) -> None:
        """The root holds the history of a write, so each written element must be exactly one of its own."""
        if is_expanded(self.root._array):
            raise RuntimeError(
                f"{name}: more than one element of the base (shape {list(self.root._array.shape)}) of the written-to "
                "view refers to a single memory location, so a gradient cannot follow the write; clone() the base first"
            )
        if elements_outside(self.root._array, view._array) is not None:
            raise RuntimeError(
                f"{name}: a view of shape {list(view._array.shape)} reaches outside its base of shape "
                f"{list(self.root._array.shape)}, as after as_strided() or resize_(), so a gradient cannot follow "
                "writes to it; clone() it first"
            )

    def refresh(self, view: Tensor) -> None:
        """Rebuild the history of a view whose memory has been written to."""
        if self.root._requires_grad:
            if self.restriction is not None:
                if not mode.enabled:
                    return
                raise RuntimeError(
                    f"a view of shape {list(view._array.shape)} {self.restriction}, and its base or another view of "
                    "it has since been modified inplace, so its gradient is unknown; clone() it before the write"
                )
            # If the root has moved, a history that leads to a leaf still holds, since no write to a leaf is recorded.
            has_moved = not view._storage.is_same_memory(self.root._storage)
            if has_moved and (not mode.enabled or (self.root._edge is None and view._edge is not None)):
                return
            self.require_same_memory(view)
            placement = Placement(self.root._array, view._array)
            node = rule_node("AsStridedBackward0", [(self.root, placement.spread)], None)
            assert node is not None
            set_history(view, (node, 0, view._array.shape, view._array.dtype))
        self.version_seen = view._storage.version


@fast_path
def view_of(source: Tensor, array: Array, restriction: str | None = None) -> Tensor:
    """A tensor around `array`, which is a NumPy view of the settled `source`. It has no history yet."""
    result = wrap_shared(array, source._storage)
    origin = source._view
    # A view that was made a leaf is its own root.
    if origin is not None and not (source._requires_grad and source._edge is None and origin.restriction is None):
        source, restriction = origin.root, origin.restriction or restriction
    if not mode.enabled or restriction is MADE_WITHOUT_GRAD:
        # PyTorch reports such a view as needing a gradient, although none flows through it.
        restriction, result._requires_grad = MADE_WITHOUT_GRAD, source._requires_grad
    result._view = View(source, restriction)
    return result


def record_view(name: str, array: Array, rule: Rule) -> Tensor:
    """Like `record`, for an op whose result is a view of the rule's input."""
    result = view_of(rule[0], array)  # type: ignore[arg-type]
    # The call alone would be a tenth of a view's time.
    return record(name, result, rule) if mode.enabled or observers else result


class Placement:
    """Where a view lies in its root, so that the same region can be found in the root's gradient.

    `gather` and `spread` are linear and each other's adjoint, so they have derivatives of any order.
    """

    def __init__(self, root: Array, view: Array) -> None:
        # Under `view_as_real` or `view_as_complex`, the complex one of the two counts as pairs of reals.
        self.pairs_root, self.pairs_view = root.itemsize > view.itemsize, view.itemsize > root.itemsize
        root, view = _reals(root, self.pairs_root), _reals(view, self.pairs_view)
        size = root.itemsize
        self.root = root.shape, tuple(step // size for step in root.strides)
        self.view = view.shape, tuple(step // size for step in view.strides)
        self.offset = (address(view) - address(root)) // size if view.size else 0
        self.may_overlap = view.size > 0 and _may_overlap(*self.view)
        self.root_is_expanded = is_expanded(root) or not (is_dense(root) or not _may_overlap(*self.root))

    def _buffer(self, like: Array) -> tuple[Array, Array, Array]:
        """Zeroed memory, and the root and the view laid over it."""
        reaches = [(0, *self.root), (self.offset, *self.view)]
        lows, highs = zip(*(_span(*each) for each in reaches), strict=True)
        low, high = min(lows), max(highs)
        memory, size = zeros((high - low + 1,), like.dtype, like), like.itemsize
        root, view = (
            strided_view(memory, shape, like.dtype, (start - low) * size, [step * size for step in steps])
            for start, shape, steps in reaches
        )
        return memory, root, view

    def _add(self, memory: Array, region: Array, values: Array) -> None:
        """`region += values`, where several elements of the region may be one place in memory."""
        start = (address(region) - address(memory)) // memory.itemsize
        steps = [step // memory.itemsize for step in region.strides]
        axes: Sequence[Array] = np.indices(region.shape, sparse=True)
        places = start + sum(axis * step for axis, step in zip(axes, steps, strict=True))
        combine_at(memory, np.broadcast_to(places, region.shape), values)

    def _copies(self, like: Array) -> Array:
        """How many elements of the root share each one's place."""
        memory, root, _ = self._buffer(like)
        self._add(memory, root, np.ones((), like.dtype))
        return root

    def is_plainly_inside(self) -> bool:
        """Whether the strides alone show that the root has all of the view's elements, which spares marking each.

        A place is a number with one digit for each axis of the root. A view is inside if no digit leaves its range.
        """
        axes: list[tuple[int, int]] = []
        for step, size in sorted((step, size) for size, step in zip(*self.root, strict=True) if size != 1):
            if step <= 0:
                return False
            if axes and step == axes[-1][0] * axes[-1][1]:
                axes[-1] = axes[-1][0], axes[-1][1] * size
            else:
                axes.append((step, size))
        moves = [(size - 1, step) for size, step in zip(*self.view, strict=True) if size > 1]
        start = self.offset
        for unit, size in reversed(axes):
            reaches = [count * (step // unit) for count, step in moves]
            if start < 0 or min(reaches, default=0) < 0 or start // unit + sum(reaches) >= size:
                return False
            start, moves = start % unit, [(count, step % unit) for count, step in moves]
        return not (start or any(step for _, step in moves))

    def outside(self) -> Array:
        """Which of the view's elements are none of the root's."""
        _, root, view = self._buffer(np.ones((), bool))
        root[...] = True
        return np.asarray(~(view.all(-1) if self.pairs_view else view))

    def gather(self, whole: Tensor) -> Tensor:
        """The view's region of a tensor that has the root's shape."""
        memory, root, view = self._buffer(values := _reals(whole._array, self.pairs_root))
        if self.root_is_expanded:
            self._add(memory, root, values / self._copies(memory))
        else:
            copy_into(root, values)
        return record("AsStridedBackward0", _dense(copy(view), self.pairs_view), (whole, self.spread))

    def spread(self, part: Tensor) -> Tensor:
        """Zeros of the root's shape, with `part` added at the view's region."""
        memory, root, view = self._buffer(values := _reals(part._array, self.pairs_view))
        if self.may_overlap:
            self._add(memory, view, values)
        else:
            copy_into(view, values)
        if self.root_is_expanded:
            root = root / self._copies(memory)
        return record("AsStridedScatterBackward0", _dense(root, self.pairs_root), (part, self.gather))

    def erase(self, whole: Tensor) -> Tensor:
        """A tensor of the root's shape, with the view's region set to zero."""
        _, root, view = self._buffer(values := _reals(whole._array, self.pairs_root))
        copy_into(root, values)
        view[...] = 0
        return record("CopySlices", _dense(root, self.pairs_root), (whole, self.erase))


def elements_outside(root: Array, view: Array) -> Array | None:
    """A mask of the elements of `view` that `root` does not have, or None if it has them all."""
    if not view.size:
        return None
    if is_dense(root):
        owner = root if type(root) is not np.ndarray or root.base is None else root.base
        if type(owner) is np.ndarray and owner.base is None and owner.nbytes == root.nbytes:
            return None
        first, last = _span(address(root), root.shape, root.strides)
        low, high = _span(address(view), view.shape, view.strides)
        if root.size and first <= low and high + view.itemsize <= last + root.itemsize:
            return None
    if (placement := Placement(root, view)).is_plainly_inside():
        return None
    outside = placement.outside()
    return outside if outside.any() else None


def record_strided(input: Tensor, array: Array) -> Tensor:
    """A view of `input` around any part of its memory. What `input` lacks of that, the view has from their root."""
    result = view_of(input, array)
    rules: list[Rule] = [(input, Placement(input._array, array).spread)]
    assert result._view is not None
    root = result._view.root
    is_linked = result._view.restriction is not MADE_WITHOUT_GRAD and root._storage.is_same_memory(input._storage)
    if root is not input and is_linked and (outside := elements_outside(input._array, array)) is not None:
        mask, placement = wrap(outside), Placement(root._array, array)
        rules.append((root, lambda grad: placement.spread(grad.where(mask, 0))))
    return record("AsStridedBackward0", result, *rules)


def _span(start: int, shape: Shape, steps: Shape) -> tuple[int, int]:
    """The lowest and the highest place of an element."""
    reaches = [(size - 1) * step for size, step in zip(shape, steps, strict=True)]
    return start + sum(min(0, each) for each in reaches), start + sum(max(0, each) for each in reaches)


def _reals(array: Array, is_paired: bool) -> Array:
    return as_pairs(array) if is_paired else array


def _dense(array: Array, is_paired: bool) -> Tensor:
    return wrap(from_pairs(contiguous(array)) if is_paired else array if is_dense(array) else copy(array))


def _may_overlap(shape: Shape, steps: Shape) -> bool:
    reach = 0
    for step, size in sorted((abs(step), size) for step, size in zip(steps, shape, strict=True) if size > 1):
        if step <= reach:
            return True
        reach += step * (size - 1)
    return False


def rebase_root(view: Tensor, root: Tensor, value: Tensor | None) -> None:
    """Record that the region of `view` in `root` now holds `value`."""
    placement = Placement(root._array, view._array)
    node = rule_node("CopySlices", [(root, placement.erase), (value, placement.gather)], None)
    if node is not None:
        set_history(root, (node, 0, root._array.shape, root._array.dtype))
        edge_of(view)

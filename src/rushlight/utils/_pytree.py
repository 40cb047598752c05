"""Taking nested lists, tuples and dicts apart and putting them together. Private in PyTorch, but widely used."""

from __future__ import annotations

from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TypeAlias

from .._core.shapes import Size

PyTree: TypeAlias = Any
_IsLeaf: TypeAlias = Callable[[Any], bool] | None
_MAPPINGS = (dict, OrderedDict, defaultdict)


class TreeSpec(NamedTuple):
    """A tree without its leaves. The type of a leaf is None."""

    type: Any = None
    keys: tuple[Any, ...] = ()
    # The argument that a defaultdict or a deque has besides its contents.
    setting: Any = None
    children: tuple[TreeSpec, ...] = ()

    @property
    def num_leaves(self) -> int:
        return 1 if self.type is None else sum(child.num_leaves for child in self.children)


def tree_flatten(tree: PyTree, is_leaf: _IsLeaf = None) -> tuple[list[Any], TreeSpec]:
    """The leaves in order, and what `tree_unflatten` needs to rebuild the tree."""
    kind = type(tree)
    is_branch = kind in (list, tuple, Size, deque, *_MAPPINGS) or (isinstance(tree, tuple) and hasattr(tree, "_fields"))
    if not is_branch or (is_leaf is not None and is_leaf(tree)):
        return [tree], TreeSpec()
    keys, children = (tuple(tree), tree.values()) if kind in _MAPPINGS else ((), tree)
    setting = tree.default_factory if kind is defaultdict else tree.maxlen if kind is deque else None
    parts = [tree_flatten(child, is_leaf) for child in children]
    return [leaf for leaves, _ in parts for leaf in leaves], TreeSpec(kind, keys, setting, tuple(s for _, s in parts))


def tree_unflatten(leaves: Iterable[Any], treespec: TreeSpec) -> PyTree:
    """The inverse of `tree_flatten`."""
    leaves = list(leaves)
    if len(leaves) != treespec.num_leaves:
        raise ValueError(f"the tree has {treespec.num_leaves} leaves, but got {len(leaves)}")
    return _build(iter(leaves), treespec)


def _build(leaves: Iterator[Any], spec: TreeSpec) -> PyTree:
    if spec.type is None:
        return next(leaves)
    children = [_build(leaves, child) for child in spec.children]
    if spec.type in _MAPPINGS:
        items = zip(spec.keys, children, strict=True)
        return defaultdict(spec.setting, items) if spec.type is defaultdict else spec.type(items)
    if spec.type is deque:
        return deque(children, spec.setting)
    return spec.type(*children) if hasattr(spec.type, "_make") else spec.type(children)


def tree_leaves(tree: PyTree, is_leaf: _IsLeaf = None) -> list[Any]:
    """The leaves in order."""
    return tree_flatten(tree, is_leaf)[0]


def _at_leaves_of(spec: TreeSpec, tree: PyTree) -> list[Any]:
    """The parts of another tree that lie where `spec` has its leaves."""
    if spec.type is None:
        return [tree]
    is_mapping = spec.type in _MAPPINGS and type(tree) in _MAPPINGS
    if not (set(tree) == set(spec.keys) if is_mapping else type(tree) is spec.type and len(tree) == len(spec.children)):
        raise ValueError(f"expected a {spec.type.__name__} of {spec.keys or len(spec.children)}, but got {tree!r}")
    children = [tree[key] for key in spec.keys] if is_mapping else tree
    return [part for pair in zip(spec.children, children, strict=True) for part in _at_leaves_of(*pair)]


def tree_map(func: Callable[..., Any], tree: PyTree, *rests: PyTree, is_leaf: _IsLeaf = None) -> PyTree:
    """A tree of the same shape, holding `func` of each leaf and of its counterparts in `rests`."""
    leaves, spec = tree_flatten(tree, is_leaf)
    return tree_unflatten(map(func, leaves, *(_at_leaves_of(spec, rest) for rest in rests)), spec)


def tree_map_only(wanted: Any, /, func: Callable[[Any], Any], tree: PyTree, is_leaf: _IsLeaf = None) -> PyTree:
    """`tree_map` on the leaves that have a type, or that pass a test."""
    passes = wanted if callable(wanted) and not isinstance(wanted, type) else lambda leaf: isinstance(leaf, wanted)
    return tree_map(lambda leaf: func(leaf) if passes(leaf) else leaf, tree, is_leaf=is_leaf)

"""What is known about each leaf that needs a gradient. None of it keeps a tensor alive."""

from __future__ import annotations

import weakref
from collections import Counter
from collections.abc import Iterable
from types import CodeType
from typing import TYPE_CHECKING

from ..._tensor import Tensor
from ...autograd._source_lines import UNKNOWN, Line
from ...nn import Parameter
from .naming import Home, find_homes, lone_origin

if TYPE_CHECKING:
    from .cuts import Cut
    from .zeros import Zeroing

# Leaves that are made anew in every step would otherwise be searched for in every step.
_SEARCHES_PER_LINE = 20


class Leaf:
    """The life of one leaf so far."""

    def __init__(self, tensor: Tensor, reference: weakref.ref[Tensor], order: int) -> None:
        self.tensor, self.order = reference, order
        self.is_parameter = isinstance(tensor, Parameter)
        self.home: Home | None = None
        self.shape: tuple[int, ...] = ()
        # The user's frames when it was made, innermost first, and the last line through which it got a gradient.
        self.made: list[tuple[Line, CodeType]] = []
        self.used = UNKNOWN
        # If the program holds only a tensor that was computed from it: that tensor's name, and the op's line.
        self.stand_in: tuple[str, Line] | None = None
        # The last write before it was trained.
        self.initialized: Line | None = None

        self.has_optimizer = self.is_stepped = self.is_counted = False
        # A check has said why nothing updates it.
        self.is_explained = False
        self.is_loaded = False
        # It is data to be differentiated by, or is itself the far side of a cut.
        self.is_input = False
        # Something other than an optimizer has changed it during training, or has just loaded it.
        self.is_updated = self.is_reloaded = False
        # Whether it has been applied to tensors with history (True) and to ones without.
        self.applied_to: set[bool] = set()

        self.passes = self.accumulations = self.updates = 0
        # How many updates the run had made when its first gradient came, and whether one has come since its last.
        self.joined_at, self.is_pending = 0, False
        self.has_gradient = False
        # The cut that kept it from the last loss, and that from the loss before its last step.
        self.cut: Cut | None = None
        self.cut_at_step: Cut | None = None

        self.has_been_nonzero = self.has_been_non_finite = False
        self.zeroing: Zeroing | None = None
        self.zero_passes = self.zero_steps = 0

        # The gradient that the last step used, while it is not known to be cleared, and whether it has grown since.
        self.spent: weakref.ref[Tensor] | None = None
        self.has_grown = False

    @property
    def name(self) -> str:
        if self.home is not None:
            return self.home.name
        if self.stand_in is not None:
            return self.stand_in[0]
        return f"a {'parameter' if self.is_parameter else 'tensor'} of shape {list(self.shape)}"

    @property
    def made_at(self) -> Line | None:
        return self.made[0][0] if self.made else None

    @property
    def is_trainable(self) -> bool:
        return self.is_parameter or self.has_optimizer or (self.home is not None and not self.is_input)


def names_of(leaves: Iterable[Leaf]) -> tuple[str, ...]:
    """The names of those that are meant to learn, in the order in which they were made."""
    return tuple(leaf.name for leaf in sorted(leaves, key=lambda leaf: leaf.order) if leaf.is_trainable)


class Leaves:
    """The record of each live leaf, and of dead ones that have yet to be judged."""

    def __init__(self) -> None:
        self.alive: dict[int, Leaf] = {}
        self.dead: list[Leaf] = []
        self.count = 0
        self._searches: Counter[tuple[Line, bool]] = Counter()

    def __getitem__(self, tensor: Tensor) -> Leaf:
        leaf = self.alive.get(key := id(tensor))
        if leaf is None:
            self.count += 1
            leaf = self.alive[key] = Leaf(tensor, weakref.ref(tensor, lambda _: self._bury(key)), self.count)
        return leaf

    def _bury(self, key: int) -> None:
        leaf = self.alive.pop(key, None)
        if leaf is not None and leaf.passes:
            self.dead.append(leaf)

    def introduce(self, leaves: Iterable[Leaf]) -> None:
        """Look up the names of those that are new, while the program's variables are in reach."""
        new = [(leaf, tensor) for leaf in leaves if not leaf.passes and (tensor := leaf.tensor()) is not None]
        sought = {(leaf.used, leaf.is_parameter) for leaf, _ in new if leaf.home is None and not leaf.is_input}
        self._searches.update(sought)
        homes = find_homes() if any(self._searches[place] <= _SEARCHES_PER_LINE for place in sought) else ()
        for tensor, home in homes:
            if tensor._edge is None:
                leaf = self[tensor]
                leaf.home = leaf.home or home
            elif (origin := lone_origin(tensor)) is not None:
                leaf = self[origin[0]]
                leaf.stand_in = leaf.stand_in or (home.name, origin[1])
        for leaf, tensor in new:
            leaf.shape, leaf.is_loaded = tensor._array.shape, tensor._is_loaded

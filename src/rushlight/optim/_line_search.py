"""Finding a step length that meets the strong Wolfe conditions (Nocedal and Wright, algorithms 3.5 and 3.6).

Lengths and slopes are Python numbers or zero-dimensional tensors. The tensors round as the
parameters do, so a decrease too small for their type counts as none.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from .._tensor import Tensor

Scalar: TypeAlias = Any

# The loss must fall by this share of what the first slope promises,
_DECREASE = 1e-4
# and the slope must flatten to this share of the first.
_CURVATURE = 0.9
# An interval that moves no parameter further than this is not worth searching.
_NARROWEST = 1e-9


class Point(NamedTuple):
    """What was found at some length along the line."""

    length: Scalar
    loss: float
    grad: Tensor
    slope: Scalar


class WolfeSearch:
    """Searches along `direction`, calling `evaluate(length)` for a loss and gradient up to `retries + 1` times."""

    def __init__(
        self, evaluate: Callable[[Scalar], tuple[float, Tensor]], start: Point, direction: Tensor, retries: int
    ) -> None:
        self.evaluate, self.start, self.direction, self.retries = evaluate, start, direction, retries
        self.evaluations = 0

    def run(self, length: Scalar) -> Point:
        """Stride out from a first guess until a point is good enough, or one must lie behind."""
        behind, point = self.start, self._visit(length)
        while self.evaluations <= self.retries:
            if self._is_too_high(point) or (self.evaluations > 2 and point.loss >= behind.loss):
                return self._narrow([behind, point])
            if self._is_flat(point):
                return point
            if point.slope >= 0:
                return self._narrow([behind, point])
            nearest = point.length + 0.01 * (point.length - behind.length)
            behind, point = point, self._visit(_cubic_minimum(behind, point, nearest, 10 * point.length))
        return self.start if self.start.loss <= point.loss else point

    def _narrow(self, ends: list[Point]) -> Point:
        """Shrink an interval that holds a good point."""
        reach = self.direction.abs().max()
        best, was_near_end = _lowest(ends), False
        while self.evaluations <= self.retries:
            left, right = sorted(end.length for end in ends)
            if (right - left) * reach < _NARROWEST:
                break
            length, margin = _cubic_minimum(ends[0], ends[1], left, right), 0.1 * (right - left)
            # Trials near an end barely shrink the interval, so two in a row are not allowed.
            is_near_end = bool(min(right - length, length - left) < margin)
            if is_near_end and (was_near_end or not left < length < right):
                length = right - margin if right - length < length - left else left + margin
                is_near_end = False
            was_near_end = is_near_end

            point, other = self._visit(length), 1 - best
            if self._is_too_high(point) or point.loss >= ends[best].loss:
                ends[other] = point
                best = _lowest(ends)
            elif self._is_flat(point):
                return point
            else:
                if point.slope * (ends[other].length - ends[best].length) >= 0:
                    ends[other] = ends[best]
                ends[best] = point
        return ends[best]

    def _visit(self, length: Scalar) -> Point:
        self.evaluations += 1
        loss, grad = self.evaluate(length)
        return Point(length, loss, grad, grad.dot(self.direction))

    def _is_too_high(self, point: Point) -> bool:
        return bool(point.loss > self.start.loss + _DECREASE * point.length * self.start.slope)

    def _is_flat(self, point: Point) -> bool:
        return bool(abs(point.slope) <= -_CURVATURE * self.start.slope)


def _lowest(ends: list[Point]) -> int:
    return 0 if ends[0].loss <= ends[1].loss else 1


def _cubic_minimum(first: Point, second: Point, low: Scalar, high: Scalar) -> Scalar:
    """Where the cubic with both points' losses and slopes dips, kept within bounds. Their middle if it never does."""
    near, far = (first, second) if first.length <= second.length else (second, first)
    width = far.length - near.length
    bend = near.slope + far.slope - 3 * (far.loss - near.loss) / width
    discriminant = bend * bend - near.slope * far.slope
    if not discriminant >= 0:
        return (low + high) / 2
    root = discriminant.sqrt()
    dip = far.length - width * ((far.slope + root - bend) / (far.slope - near.slope + 2 * root))
    return min(max(dip, low), high)

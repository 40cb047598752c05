"""Batching rules for the primitives of layers, which have a batch axis and channels of their own.

Where the samples share the weights, they become more images. Where each has its own weights, or is to get its own
gradient of them, they become more groups of channels.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import attention, bilinear, channel_norm, class_loss, conv, grids, pooling, reduce, row_norm
from ..arrays import cast, copy, copy_into, empty_channels_last
from ..elementwise import evaluate
from ..matmul import matmul
from ..window import Window
from .array import RULES, Level, NoRule, is_array, is_at, join, mapped, reshaped, split


def _merged(array: Any, level: Level, axis: int = 0) -> Any:
    """The samples one after another along the first or the second axis. Of a tuple, those of each of its arrays."""
    if not is_array(array):
        return mapped(lambda each: _merged(each, level, axis) if is_array(each) else each, array)
    if not level.size:
        raise NoRule("vmap: a layer cannot be mapped over a dimension of size 0")
    values, shape = split(array, level), array.shape
    values = values.swapaxes(0, 1) if axis else values
    return reshaped(values, (*shape[:axis], level.size * shape[axis], *shape[axis + 1 :]))


def _as_more_channels(images: Any, level: Level) -> Any:
    """`_merged` along the channels. If that takes a copy, it lies channels-last, as convolutions want it."""
    values, (count, channels, *size) = split(images, level).swapaxes(0, 1), images.shape
    shape = (count, level.size * channels, *size)
    try:
        return reshaped(values, shape, may_copy=False)
    except ValueError:
        merged = empty_channels_last(shape, images.dtype, values)
    copy_into(merged.reshape(values.shape), values)
    return merged


def _parted(array: Any, level: Level, axis: int = 0) -> Any:
    """The inverse of `_merged`."""
    if not is_array(array):
        return mapped(lambda each: _parted(each, level, axis) if is_array(each) else each, array)
    shape = array.shape
    values = array.reshape(*shape[:axis], level.size, shape[axis] // level.size, *shape[axis + 1 :])
    return join(values.swapaxes(0, 1) if axis else values, level)


def _as_more_images(primitive: Callable[..., Any]) -> Callable[..., Any]:
    def rule(level: Level, *args: Any, **options: Any) -> Any:
        return _parted(primitive(*[_merged(x, level) if is_array(x) else x for x in args], **options), level)

    return rule


def _convolution(primitive: Callable[..., Any]) -> Callable[..., Any]:
    def rule(level: Level, images: Any, weight: Any, bias: Any, window: Window, groups: int) -> Any:
        if not (is_at(weight, level) or is_at(bias, level)):
            return _parted(primitive(_merged(images, level), weight, bias, window, groups), level)
        given = _as_more_channels(images, level), _merged(weight, level), _merged(bias, level)
        return _parted(primitive(*given, window, groups * level.size), level, 1)

    return rule


_POOLING = pooling.adaptive_max_pool, pooling.max_pool, pooling.max_pool_gradient, pooling.take_indices, pooling.unpool
RULES.update({primitive: _as_more_images(primitive) for primitive in (*_POOLING, grids.gradients)})
RULES.update({primitive: _convolution(primitive) for primitive in (conv.output, conv.input_gradient)})


@RULES.of(conv.weight_gradient)
def _weight_gradient(level: Level, input: Any, grad: Any, window: Window, groups: int) -> Any:
    images = _as_more_channels(input, level), _as_more_channels(grad, level)
    return _parted(conv.weight_gradient(*images, window, groups * level.size), level)


@RULES.of(bilinear.output)
def _bilinear(level: Level, x: Any, y: Any, weight: Any) -> Any:
    if not is_at(weight, level):
        return _parted(bilinear.output(_merged(x, level), _merged(y, level), weight), level)
    return matmul(_outer_products(x, y), weight.reshape(len(weight), x.shape[1] * y.shape[1]).T)


@RULES.of(bilinear.weight_gradient)
def _bilinear_weight_gradient(_level: Level, x: Any, y: Any, grad: Any) -> Any:
    return matmul(grad.T, _outer_products(x, y)).reshape(grad.shape[1], x.shape[1], y.shape[1])


def _outer_products(x: Any, y: Any) -> Any:
    return evaluate(np.multiply, (x[:, :, None], y[:, None])).reshape(len(x), x.shape[1] * y.shape[1])


@RULES.of(class_loss.loss)
def _class_loss(level: Level, scores: Any, labels: Any, weights: Any, ignored: int, reduction: str) -> Any:
    if is_at(weights, level):
        return NotImplemented
    _, terms = class_loss.loss(_merged(scores, level), _merged(labels, level), weights, ignored, "none")
    terms = _parted(terms, level, 1)
    if reduction == "none":
        return cast(terms[1], scores.dtype), terms
    sums = reduce.sum(terms, (1,))
    if reduction == "sum":
        return cast(sums[1, 0], scores.dtype), terms
    # Where every label is ignored, the mean is NaN and its gradient zero.
    total = -sums[0, 0]
    mean = cast(evaluate(np.divide, (sums[1, 0], total)), scores.dtype)
    return mean, evaluate(np.divide, (terms, total + (total == 0)))


@RULES.of(class_loss.gradient)
def _class_loss_gradient(
    level: Level, grad: Any, scores: Any, labels: Any, ignored: int, terms: Any, through_softmax: bool
) -> Any:
    grad, scores, labels = (_merged(x, level) for x in (np.broadcast_to(grad, labels.shape), scores, labels))
    terms = _merged(terms, level, 1).copy()
    return _parted(class_loss.gradient(grad, scores, labels, ignored, terms, through_softmax), level)


@RULES.of(attention.attend)
def _attend(level: Level, inputs: attention.Inputs) -> Any:
    out, statistics = attention.attend(_merged(inputs, level))
    return _parted(out, level), _parted(statistics, level, 1)


@RULES.of(attention.gradients)
def _attention_gradients(level: Level, inputs: attention.Inputs, out: Any, statistics: Any, grad: Any) -> Any:
    inputs, out, grad = _merged((inputs, out, grad), level)
    out = out if out.flags.writeable else copy(out)
    return _parted(attention.gradients(inputs, out, _merged(statistics, level, 1).copy(), grad), level)


@RULES.of(channel_norm.normalize)
def _normalize_channels(
    level: Level,
    input: Any,
    running: Any,
    weight: Any,
    bias: Any,
    training: bool,
    momentum: float,
    eps: float,
    groups: int = 0,
) -> Any:
    moves = training and running is not None
    if moves and not all(is_at(each, level) for each in running):
        raise RuntimeError(
            f"vmap: batch norm would move running statistics of shape {list(running[0].shape)} once for each sample. "
            "Call eval(), map over the statistics too, or use func.replace_all_batch_norm_modules_"
        )
    tracked, *affine = _merged((running, weight, bias), level)
    settings = training, momentum, eps, groups * level.size
    out, statistics = channel_norm.normalize(_merged(input, level, 1), tracked, *affine, *settings)  # type: ignore[call-arg]
    for target, moved in zip(running, _parted(tracked, level), strict=True) if moves else ():
        copy_into(target, moved)
    return _parted((out, statistics._replace(groups=groups)), level, 1)


@RULES.of(channel_norm.gradients)
def _channel_gradients(
    level: Level, grad: Any, input: Any, weight: Any, statistics: Any, with_input: bool, **_reuse: bool
) -> Any:
    grad, input, statistics = _merged((grad, input, statistics), level, 1)
    statistics = mapped(lambda each: each.copy() if is_array(each) else each, statistics)  # the kernel wants them dense
    statistics = statistics._replace(groups=statistics.groups * level.size)
    by_input, *by_affine = channel_norm.gradients(grad, input, _merged(weight, level), statistics, with_input)
    return _parted(by_input, level, 1), *_parted(by_affine, level)


@RULES.of(row_norm.normalize)
def _normalize_rows(level: Level, input: Any, weight: Any, bias: Any, eps: float, centres: bool) -> Any:
    if not (is_at(weight, level) or is_at(bias, level)):
        return _parted(row_norm.normalize(_merged(input, level), weight, bias, eps, centres), level)
    out, *statistics = row_norm.normalize(input, None, None, eps, centres)
    out = out if weight is None else evaluate(np.multiply, (out, weight))
    return out if bias is None else evaluate(np.add, (out, bias)), *statistics


@RULES.of(row_norm.gradients)
def _row_gradients(
    level: Level,
    grad: Any,
    input: Any,
    mean: Any,
    inverse_std: Any,
    weight: Any,
    centres: bool,
    with_input: bool,
    with_affine: bool,
) -> Any:
    by_input = by_weight = by_bias = None
    if with_input:
        weighted, shared = (evaluate(np.multiply, (grad, weight)), None) if is_at(weight, level) else (grad, weight)
        rows = _merged((weighted, input, mean, inverse_std), level)
        found = row_norm.gradients(rows[0], rows[1], rows[2].copy(), rows[3].copy(), shared, centres, True, False)
        by_input = _parted(found[0], level)
    if with_affine:
        normalized = evaluate(np.multiply, (evaluate(np.subtract, (input, mean)), inverse_std))
        by_weight, by_bias = reduce.sum_of_rows(evaluate(np.multiply, (grad, normalized))), reduce.sum_of_rows(grad)
    return by_input, by_weight, by_bias

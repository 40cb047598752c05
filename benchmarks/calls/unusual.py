"""Ordinary functions at unusual shapes, and in unusual types."""

import torch
import torch.nn.functional as F
from torch import bfloat16, complex64, float64, int32, nn, uint8

from benchmarks.calls.cases import between, fractions, images, infer, integers, n, normal, table, train


def points():
    return normal(n(200_000), 3)


def photo():
    return integers(256, n(480), 640, 3, dtype=uint8)


FAMILIES = {
    "short_rows": {
        "max": lambda: train(torch.max, points(), 1),
        "amin": lambda: infer(torch.amin, points(), 1),
        "prod": lambda: train(torch.prod, points(), 1),
        "cumsum": lambda: train(torch.cumsum, points(), 1),
        "logsumexp": lambda: train(torch.logsumexp, normal(n(50_000), 10), 1),
        "median_filter": lambda: infer(torch.median, normal(n(50_000), 9), 1),
        "mirror_photo": lambda: infer(torch.flip, photo(), (1,)),
        "photo_to_grey": lambda: infer(torch.sum, photo(), 2),
        "group_norm": lambda: train(nn.GroupNorm(8, 512), normal(n(512), 512)),
    },
    "long_kernels": {
        "text_cnn": lambda: train(nn.Conv2d(1, 100, (5, 128)), normal(n(16), 1, 50, 128)),
        "whole_image": lambda: train(nn.Conv2d(64, 128, 14), normal(n(8), 64, 14, 14)),
        "patches": lambda: train(F.unfold, images(), 8, stride=8),
        "pyramid_avg_pool": lambda: train(F.avg_pool2d, images(3, 224, 4), 56, 28),
        "envelope_max_pool": lambda: train(F.max_pool1d, normal(n(4), 1, 32_000), 400, 160),
        "global_avg_pool": lambda: train(F.avg_pool2d, images(512, 4, 64), 4),
    },
    "types": {
        "cumsum_float64": lambda: train(torch.cumsum, table(float64, 500), 1),
        "power_float64": lambda: train(torch.pow, between(0.1, 2, n(200), 1000, dtype=float64), 1.7),
        "compare_bfloat16": lambda: infer(torch.gt, table(bfloat16), 0),
        "negate_bfloat16": lambda: infer(torch.neg, table(bfloat16)),
        "top_k_bfloat16": lambda: infer(torch.topk, normal(n(16), 50_000, dtype=bfloat16), 50),
        "bmm_small_bfloat16": lambda: infer(torch.bmm, *normal(2, n(20_000), 3, 3, dtype=bfloat16)),
        "arange_int32": lambda: infer(torch.arange, n(1_000_000), dtype=int32),
        "exp_complex": lambda: infer(torch.exp, table(complex64, 100)),
        "sum_complex": lambda: infer(torch.sum, table(complex64, 500), 1),
    },
    "functions": {
        "reciprocal_by_pow": lambda: train(torch.pow, fractions(), -1),
        "power_by_tensor": lambda: infer(torch.pow, fractions(200), fractions(200)),
        "cosh": lambda: train(torch.cosh, table()),
        "atanh": lambda: train(torch.atanh, fractions()),
        "prelu": lambda: train(nn.PReLU(32), images()),
        "logcumsumexp": lambda: infer(torch.logcumsumexp, table(rows=100), 1),
        "pdist": lambda: train(F.pdist, normal(n(256), 128)),
        "sample_without_replacement": lambda: infer(torch.multinomial, between(0, 1, n(100_000)), 256),
    },
}

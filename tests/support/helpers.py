"""Small tools that tests of all topics share."""

import sys

import numpy as np

import rushlight as torch

INF = float("inf")


def rand(seed, *shape):
    return np.random.default_rng(seed).uniform(-1, 1, shape).astype(np.float32)


def at_odd_address(array):
    """A copy with the same strides."""
    if not array.size:
        return array
    low, high = np.lib.array_utils.byte_bounds(array)
    start = 1 + array.ctypes.data - low
    moved = np.ndarray(array.shape, array.dtype, np.zeros(high - low + 1, np.uint8), start, array.strides)
    moved[...] = array
    return moved


def leaf(values):
    return torch.tensor(np.array(values, dtype=np.float32), requires_grad=True)


def close(tensor, expected, atol=1e-5, rtol=1e-5):
    actual, expected = tensor.detach().numpy(), np.asarray(expected)
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, atol=atol, rtol=rtol)


def positive_leaf(seed, *shape):
    return torch.tensor(np.random.default_rng(seed).uniform(0.5, 1.5, shape), requires_grad=True)


def very_close(actual, expected):
    expected = expected.detach().numpy() if isinstance(expected, torch.Tensor) else np.asarray(expected)
    assert tuple(actual.shape) == expected.shape
    np.testing.assert_allclose(actual.detach().numpy(), expected, rtol=1e-6, atol=1e-7)


def conv2d_loops(x, w, stride=(1, 1), pads=((0, 0), (0, 0)), dilation=(1, 1), groups=1):
    """Return output, an upstream gradient, and the input and weight gradients for it."""
    xp = np.pad(x.astype(np.float64), ((0, 0), (0, 0), *pads))
    size = [(xp.shape[2 + a] - dilation[a] * (w.shape[2 + a] - 1) - 1) // stride[a] + 1 for a in (0, 1)]
    y = np.zeros((len(x), len(w), *size))
    g = rand(99, *y.shape)
    dxp, dw = np.zeros_like(xp), np.zeros(w.shape)
    for o, k, u, v in np.ndindex(*w.shape):
        c = o // (len(w) // groups) * w.shape[1] + k
        for i, j in np.ndindex(*size):
            r, s = i * stride[0] + u * dilation[0], j * stride[1] + v * dilation[1]
            y[:, o, i, j] += xp[:, c, r, s] * w[o, k, u, v]
            dxp[:, c, r, s] += g[:, o, i, j] * w[o, k, u, v]
            dw[o, k, u, v] += g[:, o, i, j] @ xp[:, c, r, s]
    top, left = pads[0][0], pads[1][0]
    return y, g, dxp[:, :, top : top + x.shape[2], left : left + x.shape[3]], dw


def log_softmax_rows(z):
    z = np.asarray(z, dtype=np.float64)
    z = z - z.max(axis=1, keepdims=True)
    return z - np.log(np.exp(z).sum(axis=1, keepdims=True))


def count_calls(call):
    """How many functions `call` calls: a measure of its work in Python that no other program can disturb."""
    events = []
    sys.setprofile(lambda _frame, event, _argument: events.append(event))
    try:
        call()
    finally:
        sys.setprofile(None)
    return events.count("call") + events.count("c_call")

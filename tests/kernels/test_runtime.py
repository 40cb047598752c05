"""The extension's guards, its thread pool and its memory."""

import multiprocessing
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import rushlight as torch
from rushlight._kernels import backend
from tests.support.programs import python

native = None if backend.missing_reason else backend.native
needs_extension = pytest.mark.skipif(native is None, reason="installed without the C++ kernels")


def floats(*shape):
    return np.zeros(shape, np.float32)


@needs_extension
@pytest.mark.parametrize(
    "call",
    [
        lambda: native.matmul(floats(2, 3), floats(4, 2), None, floats(2, 2)),
        lambda: native.matmul(floats(2, 3), floats(3, 2), floats(5), floats(2, 2)),
        lambda: native.matmul(floats(2, 3), floats(3, 2), None, floats(2, 4)[:, ::2]),
        lambda: native.matmul(np.zeros((2, 3)), floats(3, 2), None, floats(2, 2)),
        lambda: native.matmul(floats(2, 3), floats(3, 2), None, np.broadcast_to(floats(2, 2), (2, 2))),
        lambda: native.conv_output(floats(1, 2, 5), floats(1, 3, 2), None, floats(1, 1, 4), 1, [1], [1], [0], False),
        lambda: native.conv_output(floats(1, 2, 5), floats(1, 2, 2), None, floats(1, 1, 4), 1, [0], [1], [0], False),
        lambda: native.conv_output(floats(1, 2, 5), floats(1, 2, 2), None, floats(1, 1, 4), 0, [1], [1], [0], False),
        lambda: native.conv_output(floats(1, 2, 5), floats(2, 2, 2), None, floats(1, 2, 4), 1, [1], [1], [0], False),
        lambda: native.conv_output(*[floats(1, 1, 1, 1)] * 2, None, floats(1, 1, 1, 1), 1, *[[2**30] * 2] * 3, False),
        lambda: native.max_pool(floats(1, 1, 4), floats(1, 1, 2), np.zeros((1, 1, 1), np.int32), [2], [2], [1], [0]),
        lambda: native.elementwise["add"]([floats(3), floats(4)], (), None),
        lambda: native.elementwise["add"]([floats(3)], (), None),
        lambda: native.elementwise["add"]([floats(3), np.zeros(3)], (), None),
        lambda: native.elementwise["add"]([floats(3), "3"], (), None),
        lambda: native.elementwise["clamp"]([floats(3)], (1, 2, 3, 4), None),
        lambda: native.copy(floats(3), floats(2, 3)),
        lambda: native.sum(floats(2, 0, 3), False, floats(2, 3)),
        lambda: native.scan(floats(2, 3, 1), 3, False, floats(2, 3, 1)),
        lambda: native.scan(floats(2, 3, 1), 0, False, floats(2, 2, 1)),
        lambda: native.product(floats(2, 3, 4), floats(2, 3)),
        lambda: native.limits(np.arange(5), np.arange(1)),
        lambda: native.extreme_positions(floats(2, 3, 4), True, np.zeros((2, 3), np.int64)),
        lambda: native.random_words(np.zeros(624, np.uint32), np.zeros(3, np.uint32)),
        lambda: native.row_norm(floats(2, 3), floats(2, 1), floats(2, 1), floats(4), None, 0, True, floats(2, 3)),
        lambda: native.attention(
            *[floats(1, 1, 2, 3)] * 3, floats(1, 1, 2, 3), 1, False, floats(1, 1, 2, 3), floats(2, 1, 1, 2)
        ),
        lambda: native.recurrence(
            "gru", floats(8, 2), floats(1, 1, 8), floats(2, 1, 2), floats(2, 1, 2), floats(1, 1, 8), None
        ),
        lambda: native.sgd(floats(4), floats(3), None, 0, 0, 0, 0, 1, False),
    ],
)
def test_bindings_refuse_arrays_that_do_not_fit(call):
    with pytest.raises((TypeError, ValueError)):
        call()


def convolve(scale):
    return torch.conv2d(torch.ones(4, 8, 48, 48) * scale, torch.ones(8, 8, 3, 2)).max().item()


def test_python_threads_share_the_pool():
    torch.set_num_threads(3)
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(convolve, range(40))) == [48 * scale for scale in range(40)]


class EveryKernel(torch.nn.Module):
    def __init__(self):
        super().__init__()
        nn = torch.nn
        self.images = nn.Sequential(nn.Conv2d(3, 32, 3), nn.BatchNorm2d(32), nn.GELU(), nn.MaxPool2d(2), nn.Flatten(2))
        self.encoder, self.lstm = nn.TransformerEncoderLayer(32, 2, 64), nn.LSTM(32, 40)

    def forward(self, images):
        return self.lstm(self.encoder(self.images(images).permute(2, 0, 1)))[0]


def test_four_python_threads_run_one_model_with_the_single_threaded_results():
    model, batches = EveryKernel().eval(), [torch.randn(size, 3, 20, 20) for size in range(1, 25)]
    torch.set_num_threads(1)
    expected = [model(batch) for batch in batches]
    torch.set_num_threads(2)
    with ThreadPoolExecutor(4) as threads:
        assert all(map(torch.equal, threads.map(torch.no_grad()(model.forward), batches), expected))


@pytest.mark.parametrize(
    "allocate",
    [
        lambda: torch.zeros(2**57),
        lambda: torch.empty(2**62, 4),
        lambda: torch.ones(1).expand(2**50).contiguous(),
        lambda: torch.ones(2**22, 1) + torch.ones(2**24),
        lambda: torch.conv2d(torch.ones(1, 1, 1, 1), torch.ones(1, 1, 1, 1), padding=2**24),
    ],
)
def test_allocation_that_cannot_be_met_raises_and_work_goes_on(allocate):
    with pytest.raises(RuntimeError, match="can't allocate memory"):
        allocate()
    assert convolve(1) == 48


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_forked_child_can_compute():
    torch.set_num_threads(2)
    assert convolve(1) == 48
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(convolve, (2,)).get(timeout=60) == 96


DAEMONS = """
import threading
import rushlight as torch
from rushlight import nn

images, conv, lstm = torch.ones(2, 16, 16, 16), nn.Conv2d(16, 16, 3), nn.LSTM(16, 16)
matrix = torch.eye(300, dtype=torch.float64) + 1

def compute(has_begun):
    while True:
        {work}
        has_begun.set()

for has_begun in threading.Event(), threading.Event():
    threading.Thread(target=compute, args=[has_begun], daemon=True).start()
    has_begun.wait()
"""


@pytest.mark.parametrize(
    "work",
    [
        "conv(images)",
        "lstm(images[0])[0].softmax(0).sum().backward()",
        "torch.ones(2**23).exp()",
        "matrix @ matrix",
        "torch.linalg.inv(matrix.expand(20, -1, -1))",
    ],
)
def test_exit_is_clean_while_daemon_threads_compute(work):
    for _ in range(3):
        result = python("-c", DAEMONS.format(work=work), RUSHLIGHT_KERNELS=torch._kernels.instruction_set())
        assert (result.returncode, result.stderr) == (0, "")


@needs_extension
@pytest.mark.parametrize("size", [3000, 16_000, 300_000])
def test_freed_memory_is_reused_and_comes_back_zeroed_when_asked(size):
    address = torch.ones(size).data_ptr()
    zeros = torch.zeros(size)
    assert zeros.data_ptr() == address
    assert not zeros.any()


def test_numpy_keeps_its_own_error_state():
    assert torch.zeros(1).log().item() == -np.inf
    with pytest.warns(RuntimeWarning):
        np.log(np.zeros(1))


@pytest.mark.parametrize("kernels", torch._kernels.instruction_sets())
def test_the_cpus_capability_goes_by_pytorchs_names(kernels):
    torch._kernels.select(kernels)
    expected = "AVX512" if kernels in ("avx512", "avx512bf16", "amx") else "AVX2" if kernels == "avx2" else "DEFAULT"
    assert torch.backends.cpu.get_cpu_capability() == expected

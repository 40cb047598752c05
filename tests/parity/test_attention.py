"""The result of attention lies like the query exactly where PyTorch's does, and is contiguous elsewhere."""

import pytest
import torch

import rushlight
from tests.parity.layouts import strides

CALLS = """
q, k, v | q, k, v, ones(3, 5) | q, k, v, ones(5, 3).T | q, k, v, ones(2, 1, 1, 5) > 0 | q, k, v, ones(4, 3, 5)
q, k, v, ones(3, 5, requires_grad=True) | q, k[:1], v[:1] | q, k, v[:1] | q, k[0], v[0] | q, k[:, :1], v[:, :1]
q, k[:, :2], v[:, :2], enable_gqa=True | q, k[:, :2], v[:, :1], enable_gqa=True | q, k, v[..., :4]
q, ones(2, 4, 8, 5).mT, v | q, k, ones(2, 4, 8, 5).mT | q, k[:, :, :0], v[:, :, :0]
"""


@pytest.mark.parametrize("arguments", CALLS.strip().replace("\n", " | ").split(" | "))
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_strides(arguments, dtype):
    def run(library):
        def ones(*shape, **options):
            return library.ones(shape, dtype=getattr(library, dtype), **options)

        q, k, v = (ones(2, length, 4, 8).transpose(1, 2) for length in (3, 5, 5))
        names = {"q": q, "k": k, "v": v, "ones": ones, "attend": library.nn.functional.scaled_dot_product_attention}
        with library.no_grad():
            return strides(eval(f"attend({arguments})", names))

    assert run(rushlight) == run(torch)

"""A 1024x1024 float32 product beside NumPy's: `python -m benchmarks.matmul`."""

from functools import partial

import numpy as np

import rushlight
from benchmarks.paired import compare, median_seconds

# Long enough for OpenBLAS's spinning threads to go to sleep.
PAUSE = 0.3

if __name__ == "__main__":
    a, b = np.random.default_rng(0).standard_normal((2, 1024, 1024), np.float32)
    x, y = rushlight.tensor(a), rushlight.tensor(b)
    result = compare(
        partial(median_seconds, lambda: x @ y, 0.2), [partial(median_seconds, lambda: a @ b, 0.2)], 11, PAUSE
    )
    spread = f"{min(result.ratios):.2f} to {max(result.ratios):.2f}"
    print(f"rushlight {result.ours * 1e3:.1f} ms, NumPy {result.theirs * 1e3:.1f} ms: {result.ratio:.2f}x ({spread})")

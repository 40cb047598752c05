"""The debugger's quick test of large arrays for NaN and infinity."""

import pytest

import rushlight as torch
from rushlight.debug._explain.non_finite import is_finite


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16, torch.float16])
@pytest.mark.parametrize("lay_out", [lambda x: x, lambda x: x.T, lambda x: x[:, ::2]])
def test_one_bad_value_is_found_and_an_overflowing_sum_is_not_blamed(lay_out, dtype):
    for fill in (1.0, torch.finfo(dtype).max):
        values = lay_out(torch.full((401, 403), fill, dtype=dtype))
        assert is_finite(values._array)
        for bad in ("nan", "inf", "-inf"):
            values[-1, -1] = float(bad)
            assert not is_finite(values._array)

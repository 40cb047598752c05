"""The generator's words against NumPy's, and the draws made of them against their twins."""

import numpy as np
import pytest

import rushlight as torch
from rushlight import _kernels
from rushlight._kernels import twister


@pytest.mark.parametrize("kernels", _kernels.instruction_sets())
def test_twister_gives_the_words_of_numpys_generator(kernels):
    _kernels.select(kernels)
    state, reference = twister.seeded(5489), np.random.RandomState(5489)
    for count in (1, 623, 0, 624, 2001, 7, 4992, 12_345):
        np.testing.assert_array_equal(twister.words(state, count), reference.randint(0, 2**32, count, np.uint32))
        uniform = reference.randint(0, 2**64, count, np.uint64) & (2**53 - 1)
        ties = [int(each) + above for each in (*uniform[:1], *uniform[-1:]) for above in (0, 1)]
        for threshold in (0, 2**53, *ties):
            mask = twister.mask(after_mask := state.copy(), count, threshold, 2.5)
            np.testing.assert_array_equal(mask, 2.5 * (uniform < threshold))
        np.testing.assert_array_equal(twister.double_words(state, count) & (2**53 - 1), uniform)
        _, words, position, *_ = reference.get_state()
        assert state.tolist() == after_mask.tolist() == [*words, position]


def with_each(kernels, draw):
    """What `draw(generator)` gives on those kernels and on NumPy. Both must leave the generator in one state."""
    results = []
    for name in (kernels, "numpy"):
        _kernels.select(name)
        generator = torch.Generator().manual_seed(7)
        results.append((draw(generator), torch.randint(2**20, (4,), generator=generator).tolist()))
    (got, after), (wanted, wanted_after) = results
    assert after == wanted_after
    return got, wanted


@pytest.mark.parametrize("kernels", _kernels.instruction_sets()[1:])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
class TestDrawsAgainstTheirTwins:
    @pytest.mark.parametrize("count", [0, 1, 623, 1025, 5000])
    def test_uniform(self, kernels, dtype, count):
        assert torch.equal(*with_each(kernels, lambda each: torch.rand(count, dtype=dtype, generator=each)))

    def test_normal_pairs_keep_their_spare(self, kernels, dtype):
        def draw(generator):
            return torch.cat(
                [torch.randn(count, dtype=dtype, generator=generator) for count in (1, 0, 2, 15, 4, 1) * 20]
            )

        torch.testing.assert_close(*with_each(kernels, draw), rtol=4 * torch.finfo(dtype).eps, atol=0)

    @pytest.mark.parametrize("count", [16, 17, 48, 1000, 140_003])
    def test_normal_blocks(self, kernels, dtype, count):
        got, wanted = with_each(kernels, lambda each: torch.randn(count, dtype=dtype, generator=each))
        torch.testing.assert_close(got, wanted, rtol=8 * torch.finfo(dtype).eps, atol=8 * torch.finfo(dtype).eps)

    @pytest.mark.parametrize("shape", [(1,), (5,), (1, 4), (300, 3), (7, 5000)])
    @pytest.mark.parametrize("scale", [1, 1e-30, 1e30])
    def test_one_category_a_row(self, kernels, dtype, shape, scale):
        weights = torch.rand(shape, dtype=dtype) ** 8 * scale + scale * 1e-6
        weights[..., 1::3] = 0
        assert torch.equal(*with_each(kernels, lambda each: weights.multinomial(1, generator=each)))

    @pytest.mark.parametrize("row", [[0, 0], [1, -1], [1, np.nan], [np.inf, 1]])
    def test_bad_weights_in_any_row_draw_nothing(self, kernels, dtype, row):
        _kernels.select(kernels)
        before = torch.get_rng_state()
        with pytest.raises(RuntimeError, match="probabilit"):
            torch.tensor([[1, 1], row], dtype=dtype).multinomial(1)
        assert torch.equal(torch.get_rng_state(), before)

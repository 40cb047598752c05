"""Optimizer steps against their twins."""

from hypothesis import given, settings
from hypothesis import strategies as st

from rushlight._kernels import optimizers
from tests.kernels.compare import assert_matches_twin, random_array


@given(st.sampled_from([1, 15, 17, 40_001]), st.booleans(), st.booleans(), st.sampled_from([0, 0.1]))
@settings(max_examples=25)
def test_optimizer_steps(size, variant, maximize, decay):
    def step(*start):
        p, q, grad, velocity, mean, square = (array.copy() for array in start)
        shared = {"lr": 0.1, "weight_decay": decay, "maximize": maximize}
        optimizers.sgd(p, grad, velocity, momentum=0.9, dampening=0.1, nesterov=variant, **shared)
        optimizers.adam(q, grad, mean, square, None, step=3, betas=(0.8, 0.9), eps=1e-8, decoupled=variant, **shared)
        return p, q, velocity, mean, square

    assert_matches_twin(step, *(random_array(seed, size) for seed in range(5)), random_array(5, size) ** 2)

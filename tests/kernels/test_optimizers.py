"""Optimizer steps against their twins."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rushlight import _kernels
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


@pytest.mark.parametrize("kernels", _kernels.instruction_sets()[1:])
@pytest.mark.parametrize("eps", [1e-8, 0])
def test_state_without_gradient_does_not_linger_among_subnormals(kernels, eps):
    _kernels.select(kernels)
    p, q, grad = np.ones(20, np.float32), np.ones(20, np.float32), np.zeros(20, np.float32)
    velocity, mean, square = (np.full(20, 1e-36, np.float32) for _ in range(3))
    shared = {"lr": 0.1, "weight_decay": 0, "maximize": False}
    for step in range(1, 200):
        optimizers.sgd(p, grad, velocity, momentum=0.9, dampening=0, nesterov=False, **shared)
        optimizers.adam(q, grad, mean, square, None, step=step, betas=(0.9, 0.9), eps=eps, decoupled=False, **shared)
    np.testing.assert_array_equal([velocity, mean], 0)
    np.testing.assert_array_equal([p, q], 1)
    assert square.any() == (eps == 0)

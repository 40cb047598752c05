"""Optimizers."""

import copy

import numpy as np
import pytest

import rushlight as torch
from rushlight import nn
from tests.helpers import close, rand


def test_adam_updates_transposed_parameter():
    """A parameter stored transposed moves by the learning rate against the sign of each gradient."""
    start = rand(6, 2, 3)
    slope = np.array([[1, 2], [-3, 4], [-5, -6]], dtype=np.float32)
    p = nn.Parameter(torch.tensor(start).t())
    opt = torch.optim.Adam([p], lr=0.25)
    for _ in range(2):
        opt.zero_grad()
        (p * torch.tensor(slope)).sum().backward()
        opt.step()
    close(p, start.T - 0.5 * np.sign(slope))


def test_step_counts_as_a_write_to_the_parameter():
    p = nn.Parameter(torch.ones(2))
    loss = (p * p).sum()
    loss.backward(retain_graph=True)
    torch.optim.SGD([p], lr=0.1).step()
    with pytest.raises(RuntimeError, match="inplace"):
        loss.backward()


def test_loaded_state_continues_the_same_path():
    def train(param, optimizer):
        for _ in range(3):
            optimizer.zero_grad()
            (param**4).sum().backward()
            optimizer.step()

    first = nn.Parameter(torch.tensor([1.0, -2.0]))
    optimizer = torch.optim.Adam([first], lr=0.1, betas=(0.5, 0.6))
    train(first, optimizer)
    second = copy.deepcopy(first)
    resumed = torch.optim.Adam([second])
    resumed.load_state_dict(optimizer.state_dict())
    train(first, optimizer)
    train(second, resumed)
    assert torch.equal(first, second)

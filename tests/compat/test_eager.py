"""The wrappers that run models as they are, and the loss scaler."""

import copy
import pickle

import pytest

import rushlight as torch
from rushlight import nn


@pytest.mark.parametrize(
    ("wrap", "prefix"),
    [
        (torch.compile, "_orig_mod."),
        (lambda model: torch.compile(mode="max-autotune")(torch.compile(model)), "_orig_mod."),
        (lambda model: torch.compile(nn.DataParallel(model, [0, 1])), "_orig_mod.module."),
        (torch.jit.script, ""),
        (lambda model: torch.jit.trace(model, torch.ones(2)), ""),
    ],
)
def test_wrappers_keep_results_gradients_and_pytorchs_keys(wrap, prefix):
    model, x = nn.Linear(2, 1), torch.tensor([1.0, 2.0])
    wrapped = wrap(model)
    with torch.autocast("cpu"):
        wrapped(x).backward()
    assert model.weight.grad.tolist() == [[1, 2]]
    assert not wrapped.eval().training
    assert not model.training
    for twin in (wrapped, copy.deepcopy(wrapped), pickle.loads(pickle.dumps(wrapped))):
        assert twin(x).equal(model(x))
        assert list(twin.state_dict()) == [f"{prefix}weight", f"{prefix}bias"]


def test_compile_refuses_a_backend_that_it_would_never_call():
    with pytest.raises(NotImplementedError, match="backend"):
        torch.compile(nn.ReLU(), backend=print)


def test_scaler_skips_a_step_that_overflows():
    weight = nn.Parameter(torch.ones(1))
    optimizer, scaler = torch.optim.SGD([weight], lr=0.25), torch.GradScaler("cpu", 8.0, growth_interval=2)
    history = []
    for slope in (1, 1e38, 1, 1):
        optimizer.zero_grad()
        scaler.scale(weight.sum() * slope).backward()
        scaler.step(optimizer)
        scaler.update()
        history.append((weight.item(), scaler.get_scale()))
    assert history == [(0.75, 8), (0.75, 4), (0.5, 4), (0.25, 8)]


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"backend": print}, NotImplementedError),
        ({"mode": "fast"}, RuntimeError),
        ({"mode": "default", "options": {}}, RuntimeError),
        ({"full_graph": True}, TypeError),
    ],
)
def test_the_compile_method_refuses_what_the_function_does(options, error):
    nn.ReLU().compile(fullgraph=True, dynamic=False, backend="eager")
    with pytest.raises(error):
        torch.compile(nn.ReLU(), **options)
    with pytest.raises(error):
        nn.ReLU().compile(**options)

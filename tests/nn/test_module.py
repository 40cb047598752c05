"""The Module class."""

import copy
import pickle

import pytest

import rushlight as torch
from rushlight import nn


def test_tied_weight_survives_deepcopy_and_load_and_steps_once():
    """A tied weight stays one parameter through deepcopy and loading, and gets one update with both gradients."""
    source = nn.Sequential(nn.Linear(1, 1, bias=False), nn.Linear(1, 1, bias=False))
    source[0].weight = source[1].weight = nn.Parameter(torch.tensor([[5.0]]))
    model = copy.deepcopy(source)
    model.load_state_dict({"0.weight": torch.tensor([[2.0]]), "1.weight": torch.tensor([[2.0]])})
    assert model[0].weight is model[1].weight
    assert isinstance(model[0].weight, nn.Parameter)
    assert len(list(model.parameters())) == 1
    opt = torch.optim.SGD(model.parameters(), lr=0.125)
    model(torch.tensor([[3.0]])).sum().backward()
    opt.step()
    assert model[1].weight.tolist() == [[0.5]]
    assert source[0].weight.tolist() == [[5.0]]


def test_failed_load_lists_every_mismatch_and_changes_nothing():
    model = nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 1))
    before = copy.deepcopy(model.state_dict())
    state = {"0.weight": torch.ones(2, 2), "0.bias": torch.ones(3), "1.weight": torch.ones(1, 2), "other": 1}
    with pytest.raises(RuntimeError, match=r'(?s)Missing.*"1.bias".*Unexpected.*"other".*size mismatch for 0.bias'):
        model.load_state_dict(state)
    assert all(torch.equal(before[key], value) for key, value in model.state_dict().items())


def test_conversion_keeps_the_parameter_objects():
    model = nn.Sequential(nn.Conv2d(2, 2, 2), nn.BatchNorm2d(2))
    weight = model[0].weight
    model.to("cpu", torch.float64, memory_format=torch.channels_last)
    assert model[0].weight is weight
    assert (weight.dtype, weight.stride()) == (torch.float64, (8, 1, 4, 2))
    assert (model[1].running_var.dtype, model[1].num_batches_tracked.dtype) == (torch.float64, torch.int64)


def test_forward_hooks_change_inputs_and_outputs():
    layer = nn.Identity()
    layer.register_forward_pre_hook(lambda _, args: args[0] + 1)
    with layer.register_forward_hook(lambda _module, _args, output: output * 10):
        assert layer(1) == 20
    assert layer(1) == 2


def test_plain_tensor_cannot_replace_a_parameter():
    layer = nn.Linear(1, 1)
    with pytest.raises(TypeError, match="weight"):
        layer.weight = torch.ones(1, 1)
    assert [name for name, _ in layer.named_parameters()] == ["weight", "bias"]


def test_model_survives_pickling():
    model, x = nn.Sequential(nn.Conv1d(1, 2, 2), nn.BatchNorm1d(2)).eval(), torch.rand(2, 1, 4)
    restored = pickle.loads(pickle.dumps(model))
    assert torch.equal(restored(x), model(x))
    assert isinstance(restored[0].weight, nn.Parameter)

"""Each layer, optimizer, dataset and distribution is found where PyTorch defines it, and takes its arguments."""

import importlib
import inspect

import pytest

PACKAGES = ["nn", "nn.utils", "nn.utils.rnn", "optim", "optim.lr_scheduler", "utils.data", "distributions"]


def shared_names():
    for package in PACKAGES:
        ours, theirs = (importlib.import_module(f"{root}.{package}") for root in ("rushlight", "torch"))
        for name in dir(ours):
            if not name.startswith("_") and getattr(getattr(theirs, name, None), "__module__", "").startswith("torch."):
                yield pytest.param(name, getattr(ours, name), getattr(theirs, name), id=f"{package}.{name}")


def arguments(function):
    return [
        (each.name, each.kind, each.default is each.empty) for each in inspect.signature(function).parameters.values()
    ]


@pytest.mark.parametrize(("name", "ours", "theirs"), list(shared_names()))
def test_has_pytorchs_deep_path_and_arguments(name, ours, theirs):
    home = importlib.import_module(theirs.__module__.replace("torch", "rushlight", 1))
    assert getattr(home, name) is ours
    # Where PyTorch hides the arguments, the tests of that layer try them.
    if list(inspect.signature(theirs).parameters) != ["args", "kwargs"]:
        assert arguments(ours) == arguments(theirs)

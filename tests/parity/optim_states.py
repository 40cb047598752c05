"""Comparing the states of optimizers and schedulers, and carrying them between the libraries."""

import inspect
import pickle

import numpy as np
import torch

import rushlight

TENSORS = (torch.Tensor, rushlight.Tensor)


def carried(value, lib):
    """A pickled and restored copy of a state, with the tensors of `lib`."""

    def convert(item):
        if isinstance(item, TENSORS):
            return lib.tensor(item.detach().numpy())
        if type(item) is dict:
            return {key: convert(each) for key, each in item.items()}
        return type(item)(map(convert, item)) if type(item) in (list, tuple) else item

    copy = convert(value)
    return pickle.loads(pickle.dumps(copy)) if lib is rushlight else copy


def assert_same(ours, theirs, rtol, atol=0.0, path="result"):
    """The same nesting, keys, types and shapes, and close numbers."""
    if isinstance(theirs, torch.Tensor):
        assert isinstance(ours, rushlight.Tensor), path
        ours, theirs = ours.detach().numpy(), theirs.detach().numpy()
        np.testing.assert_allclose(ours, theirs, rtol=rtol, atol=atol, err_msg=path, strict=True)
    elif isinstance(theirs, dict | list | tuple):
        assert type(ours) is type(theirs), path
        keys = [set(side if isinstance(side, dict) else range(len(side))) for side in (ours, theirs)]
        assert keys[0] == keys[1], path
        for key in keys[1]:
            assert_same(ours[key], theirs[key], rtol, atol, f"{path}[{key!r}]")
    elif isinstance(theirs, float):
        assert isinstance(ours, float | int), path
        assert ours == theirs or abs(ours - theirs) <= atol + rtol * abs(theirs), (path, ours, theirs)
    else:
        assert ours == theirs, path


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    return [(each.name, each.kind, each.default) for each in parameters]

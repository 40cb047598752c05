"""What wrapper subclasses refuse, and what passes through them."""

import pickle

import pytest

import rushlight as torch
from tests.support import wrappers

Boxed = wrappers.wrapper_class(torch)


class Positions(Boxed):
    """Its results are plain."""

    @classmethod
    def __torch_dispatch__(cls, func, _types, args, kwargs):
        return func(*torch.utils._pytree.tree_map_only(cls, lambda each: each.inner, args), **kwargs)


def test_gradients_reach_the_other_operands():
    x = torch.zeros(3, requires_grad=True)
    x[Positions(torch.tensor([2, 0, 2]))].sum().backward()
    assert x.grad.tolist() == [1, 0, 2]


def test_a_wrapper_never_ends_a_graph_silently():
    boxed, weight = Boxed(torch.ones(2)), torch.ones(2, requires_grad=True)
    for attempt in (
        lambda: boxed * weight,
        boxed.requires_grad_,
        lambda: torch.Tensor._make_wrapper_subclass(Boxed, (2,), requires_grad=True),
    ):
        with pytest.raises(NotImplementedError, match="cannot be differentiated"):
            attempt()
    with torch.no_grad():
        assert (boxed * weight).inner.tolist() == [1, 1]


def test_an_instance_that_would_never_be_asked_is_refused():
    x = torch.ones(2)
    for attempt in (torch.Tensor._make_subclass, torch.Tensor.__new__, lambda cls, data: data.as_subclass(cls)):
        with pytest.raises(NotImplementedError, match="Boxed has a __torch_dispatch__"):
            attempt(Boxed, x)
    with pytest.raises(TypeError, match="must define __torch_dispatch__"):
        torch.Tensor._make_wrapper_subclass(torch.nn.Parameter, (2,))


def test_a_subclass_is_asked_first_and_may_decline():
    class Declining(Boxed):
        @classmethod
        def __torch_dispatch__(cls, *_call):
            cls.asked.append("declined")
            return NotImplemented

    Boxed.asked.clear()
    assert torch.add(Boxed(torch.ones(1)), Declining(torch.ones(1))).inner.item() == 2
    assert Boxed.asked == ["declined", "aten.add.Tensor"]
    with pytest.raises(TypeError, match="aten.clone.default.*Declining"):
        Declining(torch.ones(1)).clone()


def test_code_that_reads_elements_directly_raises():
    with pytest.raises(NotImplementedError, match=r"wrapper subclass of shape \[2\]"):
        torch.add(torch.ones(2), 1, out=Boxed(torch.ones(2)))


def test_sparse_operands_keep_their_forms():
    picked = torch.eye(3).to_sparse().index_select(0, Positions(torch.tensor([2])))
    assert picked.to_dense().tolist() == [[0, 0, 1]]


def test_pickles(monkeypatch):
    monkeypatch.setattr(wrappers, "Boxed", Boxed, raising=False)
    loaded = pickle.loads(pickle.dumps(Boxed(torch.arange(3))))
    assert (type(loaded), loaded.shape, (loaded + 1).inner.tolist()) == (Boxed, (3,), [1, 2, 3])


def test_a_wrapper_can_be_a_frozen_parameter_or_a_buffer():
    layer = torch.nn.Linear(2, 1, bias=False)
    layer.weight = torch.nn.Parameter(Boxed(torch.tensor([[2.0, 3.0]])), requires_grad=False)
    layer.extra = torch.nn.Buffer(Boxed(torch.ones(1)))
    assert [type(each) for each in (*layer.parameters(), *layer.buffers())] == [Boxed, Boxed]
    assert layer(torch.ones(1, 2)).inner.item() == 5
    with pytest.raises(NotImplementedError, match="cannot be differentiated"):
        torch.nn.Parameter(Boxed(torch.ones(1)))

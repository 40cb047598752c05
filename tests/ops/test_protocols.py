"""Tensors as Python objects."""

import copy
import io
import multiprocessing
import pickle

import numpy as np
import pytest

import rushlight as torch


def test_numbers_iteration_and_hashing():
    x = torch.tensor([[1.5, 2], [3, 4]])
    assert (len(x), float(x[0, 0]), int(x[1, 0]), f"{x[0, 0]:.2f}", 3 in x) == (2, 1.5, 3, "1.50", True)
    assert [row.tolist() for row in reversed(x)] == [[3, 4], [1.5, 2]]
    assert (["a", "b"][torch.tensor(1)], {x: 1}[x], x.clone() in {x}) == ("b", 1, False)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.bool])
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_copies_keep_values_strides_and_attributes(duplicate, dtype):
    x = torch.arange(6).reshape(2, 3).to(dtype).t()
    x.note = ["mine"]
    other = duplicate(x)
    assert (other.tolist(), other.stride(), other.dtype, other.note) == (x.tolist(), (1, 3), dtype, ["mine"])
    other.zero_()
    assert x.any()


def test_deepcopy_keeps_views_of_one_block_together():
    base = torch.zeros(2, 3)
    whole, row = copy.deepcopy((base, base[1]))
    row += 1
    assert (whole.sum().item(), base.sum().item()) == (3, 0)


def test_results_keep_a_subclass_unless_it_is_parameter():
    class Image(torch.Tensor):
        def brightness(self):
            return self.mean().item()

    x = Image([[1.0, 3.0]])
    results = [x + 1, 2 * x, x[0], x.T, x > 0, torch.exp(x), torch.cat([x, x]), x.max(0).values, torch.ones(1) * x]
    assert {type(result) for result in results} == {Image}
    assert (x * 2).brightness() == 4
    assert type(torch.ones(1).as_subclass(Image)) is Image
    assert type(torch.nn.Parameter(x) * 2) is Image
    assert type(torch.nn.Parameter(torch.ones(1)) * 2) is torch.Tensor


def test_numpy_on_the_left_and_dlpack():
    x = torch.tensor([1.0, 2.0])
    assert (np.float64(2) * x).dtype is torch.float32
    assert (np.array([3, 3], np.float32) - x).tolist() == [2, 1]
    assert np.shares_memory(np.from_dlpack(x), x.numpy())


@pytest.mark.parametrize("method", [m for m in ("fork", "spawn") if m in multiprocessing.get_all_start_methods()])
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_child_process_writes_to_shared_memory(method):
    x = torch.ones(2, 2)
    assert not x.is_shared()
    child = multiprocessing.get_context(method).Process(target=torch.zero_, args=(x.share_memory_()[1],))
    child.start()
    child.join(60)
    assert (x.is_shared(), x.tolist()) == (True, [[1, 1], [0, 0]])


def test_assert_close_names_the_worst_element():
    torch.testing.assert_close({"a": [torch.ones(2), 1.0]}, {"a": [torch.ones(2) + 1e-7, 1.0]})
    with pytest.raises(AssertionError, match=r"(?s)index \(1,\).*\['a'\]"):
        torch.testing.assert_close({"a": torch.tensor([1.0, 2.0])}, {"a": torch.ones(2)})
    with pytest.raises(AssertionError, match="dtype"):
        torch.testing.assert_close(torch.ones(1), torch.ones(1).double())


class Slotted(torch.Tensor):
    __slots__ = ("tag", "unset")


class WithOwnState(torch.Tensor):
    def __getstate__(self):
        return list(super().__getstate__().values())

    def __setstate__(self, state):
        (self.tag,) = state


def through_pickle(x):
    return pickle.loads(pickle.dumps(x))


def through_file(x):
    torch.save(x, file := io.BytesIO())
    return torch.load(io.BytesIO(file.getvalue()), weights_only=False)


def test_a_subclass_with_slots_has_views_and_gradients():
    x = torch.ones(2, requires_grad=True)
    y = x.as_subclass(Slotted) * Slotted([2.0, 3.0])
    y[0].mul_(5)
    y.sum().backward()
    assert (type(y), x.grad.tolist()) == (Slotted, [10, 3])


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, through_pickle, through_file])
@pytest.mark.parametrize("cls", [Slotted, WithOwnState])
def test_copies_keep_the_state_of_a_subclass(cls, duplicate):
    x = torch.Tensor._make_subclass(cls, torch.ones(2))
    x.tag = "metres"
    y = duplicate(x)
    assert (type(y), y.tag, y.tolist(), hasattr(y, "unset")) == (cls, "metres", [1, 1], False)


class WithoutCache(torch.Tensor):
    def __getstate__(self):
        return {name: value for name, value in vars(self).items() if name != "cache"}


@pytest.mark.parametrize("duplicate", [copy.copy, through_pickle, through_file])
def test_a_subclass_may_leave_an_attribute_out_of_its_state(duplicate):
    x = WithoutCache([1.0])
    x.tag, x.cache = "metres", {}
    assert vars(duplicate(x)) == {"tag": "metres"}

"""What training frameworks do with the profiler, the loader's iterator and the alias."""

import json

import pytest

import rushlight as torch
from rushlight.utils.data import DataLoader, dataloader
from tests.support.programs import output_of


def test_a_profile_is_found_and_stopped_from_outside(tmp_path):
    profile = torch.profiler.profile(record_shapes=True)
    assert not torch.autograd._profiler_enabled()
    profile.start()
    profile.add_metadata("Framework", "mine")
    profile.add_metadata_json("sizes", "[1, 2]")
    for size in (1, 2, 2):
        torch.ones(size).exp()
    assert torch.autograd._profiler_enabled()
    torch.autograd._disable_profiler()
    torch.ones(1).exp()
    assert not torch.autograd._profiler_enabled()

    events = profile.events()
    assert [row.count for row in events.key_averages(group_by_input_shapes=True) if row.name == "exp"] == [1, 2]
    assert "exp" in events.table()
    profile.export_chrome_trace(tmp_path / "trace.json")
    trace = json.loads((tmp_path / "trace.json").read_text())
    assert (trace["Framework"], trace["sizes"]) == ("mine", [1, 2])


def test_persistent_workers_behind_another_iterator():
    class Negating:
        def __init__(self, inner):
            self.inner, self._reset = inner, inner._reset

        def __next__(self):
            return -next(self.inner)

    class Loader(DataLoader):
        def _get_iterator(self):
            return Negating(super()._get_iterator())

    loader = Loader(range(3), None, num_workers=1, persistent_workers=True)
    assert [[each for each in loader] for _ in range(2)] == [[0, -1, -2]] * 2  # noqa: C416 - `list` needs `__iter__`
    inner = loader._iterator.inner
    assert isinstance(inner, dataloader._MultiProcessingDataLoaderIter)
    assert not inner._is_stopped
    inner.__del__()
    assert inner._is_stopped


def test_the_alias_has_both_names_and_still_loads_its_parts(tmp_path):
    script = """
import rushlight, torch
from rushlight import fft
from torch import futures
import torch.fft
assert "torch" == torch.__name__ == "rushlight" and torch.__name__ != "numpy" and not torch.__name__ != "torch"
print(torch.__name__, fft is torch.fft is rushlight.fft, futures.Future is torch.jit.Future)
try:
    from torch import nested
except ImportError as error:
    print("not supported yet" in str(error))
"""
    assert output_of(script, tmp_path) == ["rushlight True True", "True"]


def test_a_mode_skips_initialisation_by_the_name_of_its_module(tmp_path):
    script = """
import pickle
import torch
from torch import nn

class Skip(torch.overrides.TorchFunctionMode):
    def __torch_function__(self, func, types, args=(), kwargs=None):
        if getattr(func, "__module__", None) == "torch.nn.init":
            print(func.__name__)
            return kwargs["tensor"]
        return func(*args, **(kwargs or {}))

with Skip():
    nn.Linear(2, 2), nn.Embedding(2, 2)
    print(nn.BatchNorm1d(2).running_var.tolist(), nn.init.xavier_normal_(torch.zeros(2, 2)).all().item())
print(b"torch" in pickle.dumps(nn.init.normal_), pickle.loads(pickle.dumps(nn.init.normal_)) is nn.init.normal_)
"""
    assert output_of(script, tmp_path) == ["kaiming_uniform_", "uniform_", "normal_", "[1.0, 1.0] True", "False True"]


def test_replacing_some_initialisers_leaves_the_others_working(monkeypatch):
    for name in ("constant_", "kaiming_uniform_", "normal_", "uniform_"):
        monkeypatch.setattr(torch.nn.init, name, lambda *_, **__: None)
    for name in ("kaiming_normal_", "ones_", "xavier_normal_", "xavier_uniform_"):
        assert getattr(torch.nn.init, name)(torch.zeros(2, 2)).all()
    assert not torch.nn.init.zeros_(torch.ones(2)).any()


@pytest.mark.parametrize("changed", range(4))
def test_attention_with_dropout_notices_a_changed_argument(changed):
    arguments = [torch.ones(1, 1, 2, 2, requires_grad=position < 3).clone() for position in range(4)]
    result = torch.nn.functional.scaled_dot_product_attention(*arguments, dropout_p=0.5)
    arguments[changed].mul_(2)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        result.sum().backward()

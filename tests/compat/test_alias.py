"""`import torch` giving rushlight."""

import importlib
import importlib.util
import pickle
import sys

import pytest
from packaging.version import parse

import rushlight
from rushlight.compat._version import VERSIONS
from tests.support.programs import output_of, python

NOTEBOOK = """
import importlib.metadata, importlib.util, rushlight
print(rushlight.__version__ == importlib.metadata.version("rushlight"))
rushlight.alias_torch()
rushlight.alias_torch()
print(importlib.util.find_spec("torch").origin == rushlight.__file__, importlib.util.find_spec("torch.nested"))
import safetensors.torch, torchvision.utils, torch
print(torch is rushlight, torchvision.utils is rushlight.vision.utils, safetensors.torch.__name__)
print(torch.__version__, torchvision.__version__, *map(importlib.metadata.version, ["torch", "torchvision"]))
from rushlight.cli import describe_installation
print(describe_installation().split()[1] == importlib.metadata.version("rushlight"))
try:
    import torch.nested
except ImportError as error:
    print(error)
"""

CHILD = """
import multiprocessing, sys

def report(name):
    __import__(name)
    print(sys.modules[name].__name__, flush=True)

if __name__ == "__main__":
    for method, name in [("spawn", "torch"), ("forkserver", "torchvision"), ("spawn", "safetensors.torch")]:
        child = multiprocessing.get_context(method).Process(target=report, args=(name,))
        child.start()
        child.join()
"""


def test_alias_torch_in_a_running_interpreter():
    result = python("-c", NOTEBOOK)
    assert result.stdout.splitlines() == [
        "True",
        "True None",
        "True True rushlight.serialization._safetensors_torch",
        "2.13.0+rushlight 0.28.0+rushlight 2.13.0+rushlight 0.28.0+rushlight",
        "True",
        "cannot import 'torch.nested': nested tensors are not supported yet",
    ], result.stderr


def test_alias_comes_too_late_after_another_torch(tmp_path):
    (tmp_path / "torch.py").write_text("")
    error = python("-c", "import torch, rushlight; rushlight.alias_torch()", folder=tmp_path).stderr
    assert "torch.py'> is already imported" in error


def test_children_have_the_alias_whichever_package_they_import_first(tmp_path):
    assert output_of(CHILD, tmp_path) == ["rushlight", "rushlight.vision", "rushlight.serialization._safetensors_torch"]


def test_safetensors_own_reader_gives_our_tensors(tmp_path):
    script = """
import safetensors.torch, torch
safetensors.torch.save_file({"a": torch.eye(2), "b": torch.ones(1).bfloat16()}, "weights")
with safetensors.safe_open("weights", framework="pt") as file:
    print(file.get_slice("a")[1:], file.get_tensor("b"))
"""
    assert output_of(script, tmp_path) == ["tensor([[0., 1.]]) tensor([1.], dtype=torch.bfloat16)"]


def test_version_compares_as_2_13():
    version = VERSIONS["torch"]
    for older in ["1.4", "2.9", "2.9.1", "2.13", "2.13.0a0+git1", (2, 9), (2, 13, 0), (2,), parse("2.9"), 2]:
        assert (version > older, version >= older, version < older, older < version) == (True, True, False, True)
    for newer in ["2.13.1", "2.100", "10.0", "2.14.0rc1", (2, 14), parse("3")]:
        assert (version < newer, version <= newer, version == newer, version != newer) == (True, True, False, True)
    major, minor, _patch = version.split(".")
    assert (int(major), int(minor), parse(version).release) == (2, 13, (2, 13, 0))
    assert version != "unknown"
    assert version in {"2.13.0+rushlight"}
    assert type(pickle.loads(pickle.dumps(version))) is str


def test_version_is_a_torch_version_that_orders_releases(tmp_path):
    version = rushlight.torch_version.TorchVersion
    assert version("2.1.0.dev3") < version("2.1.0a1") < version("2.1.0rc1") < version("2.1.0") < (2, 10)
    assert all(VERSIONS["torch"] > spelling for spelling in ("2.9.0-1", "2.9.0.pre1", "v2.9"))
    script = """
import sys, torch
print("packaging.version" in sys.modules)
from torch.torch_version import TorchVersion, __version__
print(isinstance(torch.__version__, TorchVersion), torch.__version__ == torch.version.__version__ == __version__)
"""
    assert output_of(script, tmp_path) == ["False", "True True"]


@pytest.mark.parametrize(
    "path",
    """
    amp.autocast_mode:autocast amp.grad_scaler:GradScaler autograd.grad_mode:no_grad autograd.profiler:record_function
    backends.cudnn:benchmark cpu.amp:autocast cuda.amp.autocast_mode:autocast cuda.amp.grad_scaler:GradScaler
    cuda.memory:empty_cache cuda.random:manual_seed functional:einsum multiprocessing.spawn:spawn types:Device
    nn.attention:sdpa_kernel nn.common_types:_size_2_t nn.modules.batchnorm:_BatchNorm nn.parallel:DataParallel
    nn.parallel.data_parallel:DataParallel utils.hooks:RemovableHandle utils.model_zoo:load_url version:cuda
    _dynamo.eval_frame:OptimizedModule _inductor.config:triton utils._pytree:tree_map
    """.split(),  # noqa: SIM905
)
def test_deeper_paths(path):
    module, name = path.split(":")
    assert hasattr(importlib.import_module(f"rushlight.{module}"), name)


def test_every_late_name_loads():
    for module in (rushlight, rushlight.nn, rushlight.backends, rushlight.autograd):
        assert [name for name in dir(module) if not hasattr(module, name)] == []


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("rushlight.nested.nested_tensor", AttributeError),
        ("rushlight.jit.save", AttributeError),
        ("rushlight.ops.aten.convolution", AttributeError),
        ("rushlight.nn.quantizable", AttributeError),
        ("import rushlight.onnx; rushlight.onnx.register_custom_op_symbolic", AttributeError),
        ("rushlight.ones(1).to_padded_tensor()", AttributeError),
        ("rushlight.jit.script(rushlight.nn.ReLU()).save('model.pt')", AttributeError),
        ("import rushlight.nested", ImportError),
        ("import rushlight.ao.pruning as q", ImportError),
        ("import rushlight.onnx.operators", ImportError),
        ("from rushlight.export import export", ImportError),
        ("from rushlight.fx import experimental", ImportError),
        ("from rushlight.jit import load", ImportError),
        ("from rushlight.onnx import symbolic_helper", ImportError),
        ("from rushlight.utils.cpp_extension import load_inline", ImportError),
        ("from rushlight.utils.cpp_extension import load; load('name', [])", NotImplementedError),
    ],
)
def test_missing_features_say_so(code, error):
    with pytest.raises(error, match="not supported yet"):
        exec(code, {"rushlight": rushlight})


def test_missing_features_are_absent_to_those_who_ask():
    assert not hasattr(rushlight, "nested")
    assert not hasattr(rushlight.ones(1), "to_padded_tensor")
    assert importlib.util.find_spec("rushlight.nested") is None
    with pytest.raises(ImportError, match="cannot import name 'tpyo'"):
        exec("from rushlight import tpyo")


def test_tensors_bear_pytorchs_class_name_but_their_files_need_no_alias(tmp_path):
    script = """
import pathlib, pickle, torch
x = torch.ones(1)
x.note = "kept"
pathlib.Path("plain").write_bytes(pickle.dumps(x))
torch.save(x, "saved")
print(type(x), x, torch.load("saved").note)
"""
    assert output_of(script, tmp_path) == ["<class 'torch.Tensor'> tensor([1.]) kept"]
    for loaded in pickle.loads((tmp_path / "plain").read_bytes()), rushlight.load(tmp_path / "saved"):
        assert (type(loaded), loaded.tolist(), loaded.note) == (rushlight.Tensor, [1], "kept")


@pytest.mark.parametrize(
    ("code", "is_typo"),
    [
        ("rushlight.nested", False),
        ("rushlight.jit.save", False),
        ("x.to_sparse_bsr", False),
        ("rushlight.nn.Linaer", True),
    ],
)
def test_only_a_typo_gets_a_suggestion(code, is_typo, capsys):
    with pytest.raises(AttributeError) as caught:
        eval(code, {"rushlight": rushlight, "x": rushlight.ones(1)})
    sys.__excepthook__(caught.type, caught.value, None)
    assert ("Did you mean" in capsys.readouterr().err) == is_typo


def test_internals_get_the_alias_only_when_asked_for():
    code = """
import sys, rushlight
rushlight.alias_torch()
import torch
print("torch._core.engine" in sys.modules, "torch.nn.modules.module" in sys.modules)
import torch._core.engine as engine
print(engine is sys.modules["rushlight._core.engine"])
"""
    result = python("-c", code)
    assert result.stdout.split() == ["False", "True", "True"], result.stderr

"""What scripts call on a machine without a GPU: each snippet gives the same value, or type of error, in both."""

# ruff: noqa: E501 - tables of snippets, one case a line

import collections
import importlib
import inspect
import typing
import warnings

import pytest
import torch

import rushlight

pytestmark = pytest.mark.skipif(torch.version.cuda is not None, reason="the oracle must be a CPU build")

MODULES = ["accelerator", "cpu", "cuda", "mps", "xpu", "version"]
MODULES += [f"backends.{name}" for name in ("cuda", "cudnn", "mps")]

PRELUDE = """
nn, cuda, B, x = lib.nn, lib.cuda, lib.backends, lib.ones(2)
def inside(block, ask=int):
    with block: return ask()
def linear(): return lib.manual_seed(0) and nn.Linear(2, 2)
def train(*slopes, clip=False, scaler=None, **options):
    model, scaler, seen = linear(), scaler or lib.GradScaler("cpu", **options), []
    optimizers = [lib.optim.SGD([each], 0.1) for each in model.parameters()]
    for slope in slopes:
        model.zero_grad()
        scaler.scale(model.weight.sum() * slope + model.bias.sum()).backward()
        if clip: scaler.unscale_(optimizers[0]); nn.utils.clip_grad_value_(model.weight, 0.5)
        for optimizer in optimizers: scaler.step(optimizer)
        scaler.update()
        seen.append((scaler.state_dict(), [round(each.sum().item(), 5) for each in model.parameters()]))
    return seen
def misuse(*calls, dtype=lib.float32, scale=True):
    weight, scaler = nn.Parameter(x.to(dtype)), lib.GradScaler("cpu")
    optimizer = lib.optim.SGD([weight])
    (scaler.scale(weight.sum()) if scale else weight.sum()).backward()
    for call in calls: scaler.update() if call == "update" else getattr(scaler, call)(optimizer)
def compiled(): return lib.compile(nn.Sequential(linear()), backend="eager")
"""

SNIPPETS = """
x.cuda()
x.cuda(0)
x.to(0)
x.to("cuda:1")
x.to("mps")
x.to("xpu")
x.get_device(), x.is_pinned()
x.type(cuda.FloatTensor)
x.type("torch.cuda.LongTensor")
linear().cuda()
lib.device(0)
lib.Generator(device="cuda")
lib.set_default_tensor_type("torch.cuda.FloatTensor")
isinstance(x, cuda.FloatTensor), cuda.FloatTensor.is_cuda
cuda.set_device(0)
cuda.set_device(-1)
cuda.set_device("cpu")
cuda.manual_seed(1), cuda.manual_seed_all(1), lib.mps.manual_seed(1), lib.xpu.manual_seed_all(1)
cuda.set_rng_state_all([]), cuda.memory_allocated(0), cuda.max_memory_allocated("cpu")
cuda.nvtx.range_push("a")
inside(cuda.device(0))
inside(cuda.device(-1)), inside(cuda.device_of(x)), inside(cuda.stream(None))
lib.accelerator.set_device_index(0)
lib.accelerator.device_index(0).__enter__()
lib.accelerator.device_index(None).__enter__()
lib.get_device_module() is lib.cpu, lib.get_device_module("cuda:0") is cuda
B.cuda.matmul.allow_tf32, B.cudnn.conv.fp32_precision, lib.get_float32_matmul_precision()
lib.set_float32_matmul_precision("high"), B.cuda.matmul.allow_tf32, lib.set_float32_matmul_precision("highest")
lib.set_float32_matmul_precision("best"), lib.get_float32_matmul_precision()
lib.set_float32_matmul_precision(1)
lib.use_deterministic_algorithms(1)
[(lib.set_deterministic_debug_mode(m), lib.get_deterministic_debug_mode(), lib.are_deterministic_algorithms_enabled()) for m in ("warn", 2, 0)]
lib.set_deterministic_debug_mode(3)
lib.set_num_interop_threads(0)
inside(B.cudnn.flags(benchmark=True), lambda: (B.cudnn.enabled, B.cudnn.benchmark)), B.cudnn.benchmark
inside(attention.sdpa_kernel(attention.SDPBackend.MATH), lambda: (B.cuda.flash_sdp_enabled(), B.cuda.math_sdp_enabled())), B.cuda.flash_sdp_enabled()
inside(B.cuda.sdp_kernel(enable_math=False), B.cuda.math_sdp_enabled)
inside(attention.sdpa_kernel("math"))
inside(lib.autocast("cuda")), inside(cuda.amp.autocast(False)), lib.autocast("cpu", enabled=False)(int)()
lib.autocast("gpu")
lib.autocast("meta")
lib.autocast(lib.device("cpu"))
lib.get_autocast_dtype("cpu"), lib.get_autocast_gpu_dtype(), lib.is_autocast_enabled()
cuda.amp.custom_fwd(cast_inputs=lib.float32) is None, lib.amp.is_autocast_available("mps")
train(1, 2, 1e36, 1, 1, 1, float("nan"), 1, growth_interval=2)
train(1, 1, 1e36, 1, clip=True, init_scale=1000.1, growth_factor=1.3, backoff_factor=0.3, growth_interval=1)
train(0, 0, init_scale=2.0**127, growth_interval=1)
train(1, 1e3, enabled=False), train(1, scaler=cuda.amp.GradScaler())
(s := lib.GradScaler("cpu")).load_state_dict(train(1, 1e36, 1)[-1][0]), train(1, scaler=s), s.update(3.0), s.get_scale()
lib.GradScaler("cpu").scale([x, (x.sum().half(),)])
lib.GradScaler("cpu").scale(3)
lib.GradScaler("cpu").load_state_dict({})
lib.GradScaler("cpu", growth_factor=1)
misuse("update")
misuse("step", scale=False)
misuse("step", "step")
misuse("step", "unscale_")
misuse("unscale_", "unscale_")
misuse("unscale_", "update", "step")
misuse("step", dtype=lib.float16)
compiled(), list(compiled().state_dict()), len(compiled())
(c := compiled()).__setattr__("note", 1), c._orig_mod.note, c._orig_mod.eval() and c.training
lib.compile(linear(), mode="fast")
lib.compile(linear(), mode="default", options={})
lib.compile(3, backend="eager")
(p := nn.DataParallel(linear(), [0, 1])), p.device_ids, list(p.state_dict()), p(input=x).shape
nn.parallel.data_parallel(linear(), x, [0])
list(lib.jit.script(linear()).state_dict()), lib.jit.is_scripting(), lib.jit.is_tracing(), lib.jit.annotate(int, 1)
lib.jit.ignore(lambda: 1)(), lib.jit.ignore()(lambda: 2)(), lib.jit.wait(lib.jit.fork(lib.neg, x))
[lib.jit.isinstance(v, t) for v in ([x], [1], (1, "a"), {"a": x}, None) for t in (T.List[lib.Tensor], T.Tuple[int, str], T.Dict[str, lib.Tensor], T.Optional[int])]
lib.jit.freeze(lib.jit.script(linear()))
lib.asarray(x) is x, lib.asarray(x, copy=True) is x, lib.asarray(2.5), lib.asarray([1], dtype=lib.float64, requires_grad=True)
lib.asarray(a := x.numpy(), copy=False).add_(1), a, lib.asarray(bytearray(8)), lib.asarray(x.numpy()[0], dtype=lib.int8)
lib.asarray(x.numpy(), dtype=lib.float64, copy=False)
lib.asarray([1], copy=False)
pytree.tree_flatten({"b": 1, "a": (2, None, [3]), "c": x.shape})[0], pytree.tree_leaves([[1], 2], lambda v: v == [1])
pytree.tree_map(str, [C.OrderedDict(a=1), C.defaultdict(int, b=2), C.deque([3], 4), C.namedtuple("P", "x y")(5, 6)])
pytree.tree_map(lambda a, b: (a, b), {"a": 1, "b": 2}, {"b": [3], "a": 4}), pytree.tree_map_only(int, str, [1, 2.0])
pytree.tree_map(max, [1, 2], [1])
pytree.tree_unflatten([1], pytree.tree_flatten([1, 2])[1])
"""


def outcome(action):
    try:
        with warnings.catch_warnings(action="ignore"):
            return repr(action())
    except Exception as error:
        return type(error)


def part(lib, name):
    return importlib.import_module(f"{lib.__name__}.{name}")


@pytest.mark.parametrize("snippet", SNIPPETS.strip().splitlines())
def test_snippet(snippet):
    def run(lib):
        names = {"lib": lib, "T": typing, "C": collections}
        names |= {"attention": part(lib, "nn.attention"), "pytree": part(lib, "utils._pytree")}
        exec(PRELUDE, names)
        return outcome(lambda: eval(snippet, names))

    assert run(rushlight) == run(torch) not in (NameError, SyntaxError)


@pytest.mark.parametrize("module", MODULES)
def test_every_flag_and_every_call_without_arguments(module):
    ours, theirs = part(rushlight, module), part(torch, module)

    def answer(owner, name):
        value = getattr(owner, name)
        result = outcome(value) if callable(value) else repr(value)
        return "an object" if " object at " in str(result) else result

    def needs_arguments(value):
        return callable(value) and outcome(lambda: inspect.signature(value).bind()) is TypeError

    # Left out: PyTorch's commit, and objects that have no value to compare.
    names = [name for name in dir(ours) if name[0] != "_" and name not in ("git_version", "conv", "rnn", "SDPBackend")]
    names = [name for name in names if hasattr(theirs, name) and not inspect.ismodule(getattr(ours, name))]
    names = [name for name in names if name != "Device" and not needs_arguments(getattr(theirs, name))]
    assert names
    assert {name: answer(ours, name) for name in names} == {name: answer(theirs, name) for name in names}

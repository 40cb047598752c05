"""Module, its containers, lazy layers, `init` and `nn.utils`: each snippet gives the same in both libraries."""

# ruff: noqa: E501 - tables of snippets, one case a line

import warnings

import numpy as np
import pytest
import torch

import rushlight

PRELUDE = """
import copy, pickle, numpy as np, torch
from collections import OrderedDict, namedtuple
nn, init, U = lib.nn, lib.nn.init, lib.nn.utils
P, Z, G = U.parametrize, U.parametrizations, nn.modules.module
log, Pair = [], namedtuple("Pair", "a b")
def L(): return nn.Linear(3, 2)
def S(): return nn.Sequential(L(), nn.ReLU(), nn.Sequential(nn.BatchNorm1d(2)))
def X(*shape): return lib.randn(*shape or (4, 3), requires_grad=True)
def own(m): return sorted(set(vars(m)) - set(vars(nn.Module())))
def see(m, *args): log.append((type(m).__name__, *args))
def fail(*args): raise KeyError
def attempt(f):
    try: f()
    except KeyError: log.append("raised")
def trained(m, *shape):
    for _ in range(2):
        y = m(X(*shape)) + m(X(*shape))
        m.zero_grad()
        (y * lib.randn(y.shape)).sum().backward()
        with lib.no_grad():
            for p in m.parameters(): p -= 0.05 * p.grad
    return repr(m), m.state_dict(), m.state_dict()._metadata, [p.grad for p in m.parameters()], m.eval()(X(*shape))
def with_grads():
    m = S(); m(X()).pow(3).sum().backward(); return list(m.parameters())
class Fn(nn.Module):
    def __init__(self, f): super().__init__(); self.forward = f
class Extra(nn.Module):
    note = 1
    def get_extra_state(self): return {"note": self.note}
    def set_extra_state(self, state): self.note = state["note"]
class Renaming(nn.Linear):
    _version = 3
    def _load_from_state_dict(self, state, prefix, metadata, strict, *lists):
        state[prefix + "weight"] = state.pop(prefix + "kernel").T
        super()._load_from_state_dict(state, prefix, metadata, strict, *lists)
        log.append((prefix, metadata, strict, self.weight.clone()))
    def _save_to_state_dict(self, state, prefix, keep_vars):
        super()._save_to_state_dict(state, prefix, keep_vars)
        state[prefix + "kernel"] = state.pop(prefix + "weight").T
class Double(nn.Module):
    def forward(self, x): return 2 * x
    def right_inverse(self, x): return x / 2
class Rank1(nn.Module):
    def forward(self, a, b): return a[:, None] * b
    def right_inverse(self, w): return w[:, 0].clone(), w[0].clone()
class LazyScale(nn.modules.lazy.LazyModuleMixin, nn.Module):
    def __init__(self): super().__init__(); self.w = nn.UninitializedParameter(); self.b = nn.UninitializedBuffer()
    def initialize_parameters(self, x, k=1):
        for t in (self.w, self.b): t.materialize(x.shape[1:]); init.normal_(t)
    def forward(self, x, k=1): return k * x * self.w + self.b
"""

MEMBERS = """
! L().to(lib.tensor([True]))
sorted(vars(nn.Module())), [n for n in dir(torch.nn.Module) if n[0].islower() and not hasattr(nn.Module, n)]
m = S(); m.get_submodule("2.0"), m.get_submodule("") is m, m.get_parameter("0.bias"), m.get_buffer("2.0.running_var")
m = S(); m.set_submodule("2.0", L(), strict=True); m.set_submodule("2.new", nn.Tanh()); m
m = S(); m.again = m[0]; m[2].tied = m[0].bias; m.register_module("no", None); list(m.parameters()), list(m.named_parameters("p", remove_duplicate=False)), list(m.modules(False)), list(m.children())
m = S(); m.__class__ = type("T", (nn.Sequential,), {"named_parameters": lambda s, **k: [("a", 1)]}); list(m.parameters())
m = S(); m[2].__class__ = type("T", (nn.Sequential,), {"named_modules": lambda *a, **k: []}); list(m.parameters())
m = L(); m.a = nn.Buffer(X()); m.b = nn.Buffer(X(), persistent=False); m.b = lib.ones(1); m.state_dict(), list(m.named_buffers()), isinstance(m.a, nn.Buffer), isinstance(m.b, nn.Buffer), type(m.a).__name__
m = L(); m.a = 1; m.a = L(); m.a = nn.Parameter(X()); m.bias = None; del m.weight; own(m), m._parameters, m._modules
m = S().to_empty(device="cpu"); [p.shape for p in m.parameters()]
m = S().share_memory(); [t.is_shared() for t in m.state_dict().values()]
m = type("T", (nn.Linear,), {"to": fail})(1, 1); m.double().weight, m.half().bias.dtype, m.type(lib.float32).bias.dtype
m = nn.Module.__new__(nn.Linear); m.__setstate__({k: v for k, v in vars(L()).items() if "pre_hooks" not in k}); m(X())
type("T", (nn.Module, type("B", (), {"__init__": see})), {"call_super_init": True})(1, 2) and log
! nn.Module(1)
! L().get_submodule("weight")
! L().get_parameter("in_features")
! L().get_buffer("weight")
! L().set_submodule("", L())
! L().set_submodule("a", 1)
! L().set_submodule("a", L(), strict=True)
! L().set_submodule("weight", L())
! L().get_extra_state()
! L().xpu()
! m = L(); m.weight = L()
! m = L(); m.in_features = nn.Buffer(X())
! L().register_buffer("a.b", X())
"""

HOOKS = """
m = L(); m.register_forward_pre_hook(lambda m, a, k: ((), {"input": k["input"] * 2}), with_kwargs=True); m.register_forward_hook(see, with_kwargs=True); m(input=X()), log
m = Fn(fail); m.register_forward_hook(see, always_call=True); m.register_forward_hook(see); attempt(lambda: m(1)); log
m = L(); m.register_forward_hook(see, with_kwargs=True, always_call=True).remove(); {k: v for k, v in sorted(vars(m).items()) if "hook" in k}
m = S(); [c.register_full_backward_hook(see) for c in m.modules()]; m(X()).pow(3).sum().backward(); log
m = L(); m.register_full_backward_hook(see); m(lib.ones(3)).sum().backward(); log, m.weight.grad
m, x = L(), X(); m.register_full_backward_pre_hook(lambda m, g: (g[0] * 2,)); m.register_full_backward_hook(see); m.register_full_backward_hook(lambda m, i, o: (-i[0],), prepend=True); m(x).sum().backward(); log, x.grad, m.bias.grad
m = Fn(lambda a, n, b, c, d: (a * n, None, a * b, c + 1)); m.register_full_backward_hook(see); m.register_full_backward_pre_hook(see); y = m(X(), 2, lib.ones(3), lib.arange(1), X()); y[2].sum().backward(); log, y
m, x = nn.Tanh(), X(); m.register_full_backward_hook(see); lib.autograd.grad(m(x).sum(), x, create_graph=True)[0].sum().backward(); log, x.grad
m = Fn(lambda x: Pair(x * 2, 1)); m.register_full_backward_hook(see); m(X()).a.sum().backward(); log
m = L(); m.register_full_backward_hook(see); lib.no_grad()(m)(X())
m, x = nn.ReLU(), X(); m.register_backward_hook(see); m.register_backward_hook(lambda m, i, o: (i[0] * 3,)); m(x).sum().backward(); log, x.grad
m = nn.Conv1d(4, 1, 1); m.register_backward_hook(lambda m, i, o: see(m, o)); m(X(2, 4, 3)).sum().backward(); log
m = S(); m[0].register_forward_hook(lambda *a: log.append(1)); hs = [f(see) for f in (G.register_module_forward_pre_hook, G.register_module_forward_hook, G.register_module_full_backward_pre_hook, G.register_module_full_backward_hook)]; m(X()).pow(3).sum().backward(); [h.remove() for h in hs]; m(X()); log
hs = [f(lambda m, n, v: see(m, n)) for f in (G.register_module_parameter_registration_hook, G.register_module_buffer_registration_hook, G.register_module_module_registration_hook)]; S(); [h.remove() for h in hs]; log
! m = L(); m.register_backward_hook(see); m.register_full_backward_hook(see)
! m = L(); m.register_full_backward_hook(lambda m, i, o: i + i); m(X()).sum().backward()
! m = L(); m.register_full_backward_hook(lambda m, i, o: o); m(lib.ones(3)).sum().backward()
! m = nn.ReLU(True); m.register_full_backward_hook(see); m(X() * 1)
! m = L(); m.register_forward_pre_hook(lambda m, a, k: a, with_kwargs=True); m(X())
"""

STATE = """
s = S().state_dict(prefix="a."); s, s._metadata, S().state_dict({}, "b", True)
m = S(); m[0].register_state_dict_pre_hook(see); m[0].register_state_dict_post_hook(lambda m, s, p, meta: s.update(x=p)); m._register_state_dict_hook(lambda m, s, p, meta: {"all": s}); m.state_dict(), log
m = S(); m[0]._register_load_state_dict_pre_hook(lambda *a: log.append(copy.deepcopy(a))); m[2].register_load_state_dict_pre_hook(lambda m, s, p, *a: see(m, p)); m.load_state_dict(S().state_dict()); log, m.state_dict()
m = S(); m.register_load_state_dict_post_hook(lambda m, keys: keys.missing_keys.clear()); repr(m.load_state_dict({}))
m = L(); m.register_load_state_dict_pre_hook(lambda m, *a: log.append(m)); twin = copy.deepcopy(m); twin.load_state_dict(m.state_dict()); log[0] is twin
m = S(); m.add_module("n", None); m.load_state_dict({"x": 1, "0.y": 1, "0.weight.z": 1, "n.a": 1, "7.a": 2}, strict=False)
a, b = nn.Sequential(Extra()), nn.Sequential(Extra()); a[0].note = 5; b.load_state_dict(a.state_dict()); a.state_dict(), b[0].note, b.load_state_dict({}, False), L().load_state_dict({"_extra_state": 1}, False)
a, b = (nn.Sequential(Renaming(3, 2)) for _ in "ab"); s = a.state_dict(); b.load_state_dict(s); s, log
m, s = S(), S().double().state_dict(); m.load_state_dict(s, assign=True); list(m.parameters()), m[2][0].running_var is s["2.0.running_var"]
m = nn.BatchNorm1d(3); m(X()); s = dict(m.state_dict()); del s["num_batches_tracked"]; m.load_state_dict(s), m.num_batches_tracked
s = nn.ModuleDict({"module": S(), "z": L()}).state_dict(); nn.modules.utils.consume_prefix_in_state_dict_if_present(s, "module."); list(s), s._metadata
! m = nn.BatchNorm1d(3); s = m.state_dict(); del s["num_batches_tracked"]; m.load_state_dict(s)
! m = L(); m.register_state_dict_post_hook(lambda *a: {}); m.state_dict()
! m = L(); m.register_load_state_dict_post_hook(lambda *a: 1); m.load_state_dict(m.state_dict())
"""

CONTAINERS = """
m = S(); m *= 2; m += nn.Sequential(nn.Tanh()); m.insert(-1, L()); del m[1:3]; m[0] = nn.Tanh(); m.pop(1), m, m[1:], 2 * m[:1] + m[-1:], m.extend([L()]).append(L())
m = nn.Sequential(OrderedDict(a=L(), b=nn.ReLU())); m[1:], m.b, m[-1], m[lib.tensor(0)]
m = nn.ModuleList(L() for _ in range(3)); m += [S(), S(), None]; m.insert(1, nn.ReLU()); del m[0]; m.pop(-3), m, m[::2], m + m[:1], list(reversed(m)), nn.ModuleList()
m = nn.ModuleDict({"b": L(), "a": S()}); m.update([("c", L())]); m["d"] = nn.ReLU(); del m["c"]; m.pop("d"), m, "a" in m, list(m.keys()), list(m.items()), len(nn.ModuleDict(m))
m = nn.ParameterList([X(), 3, L(), None]); m += [lib.ones(()).double()]; m[1] = X(2); m, m[::-2], list(m), m.state_dict(), own(m), len(m)
m = nn.ParameterDict({"b": X(), "a": 3, "c": L()}); m.update(OrderedDict(z=X(), y=X(1).double())); m |= nn.ParameterDict([("e", X())]); repr(m), m.popitem(), m.pop("a"), m.get("q", 1), m.setdefault("k", X()), list(reversed(m)), m.copy().state_dict(), own(m)
m = nn.ParameterDict({"b": X()}); m | m.fromkeys("yx"), {"c": 1} | m, list(m.values()), m.clear(), m.state_dict()
! S()[3]
nn.Sequential(OrderedDict(a=L(), b=nn.ReLU())).insert(2, L()).state_dict()
! S().insert(5, L())
! S().insert(0, 1)
! m = S(); m += [L()]
! S() * 0
! nn.ModuleList([1])
! nn.ModuleList([L()])[-2]
! nn.ModuleDict([(1, 2, 3)])
! nn.ModuleDict([1])
! nn.ParameterList(X())
! nn.ParameterList()()
! nn.ParameterDict({1: 2})
! nn.ParameterDict()["a"]
! nn.ParameterDict({"keys": X()})
! nn.ParameterDict().popitem()
"""

LAZY = """
m = nn.LazyLinear(2); repr(m), repr(m.state_dict()["bias"]), m.weight.size(), m.has_uninitialized_params(), trained(m, 4, 3), own(m)
m = nn.LazyConv1d(4, 2, groups=2, bias=False); repr(m), trained(m, 6, 5)
m = nn.LazyConv2d(4, 3, padding="same", padding_mode="reflect"); repr(m), trained(m, 2, 2, 4, 4)
m = nn.LazyConv3d(2, 1, 2); repr(m), trained(m, 1, 2, 3, 3, 3)
m = nn.LazyConvTranspose1d(4, 2, 2, 0, 1, 2); repr(m), trained(m, 2, 6, 3)
m = nn.LazyConvTranspose2d(1, 2, 2); m(X(1, 2, 3, 3), output_size=[7, 7]), m
m = nn.LazyConvTranspose3d(1, 2); repr(m), trained(m, 1, 2, 2, 2, 2)
[(repr(m), trained(m, 3, 2, *[3] * n)) for n in (1, 2, 3) for m in [getattr(nn, f"LazyBatchNorm{n}d")()]]
[(repr(m), trained(m, 3, 2, *[3] * n)) for n in (1, 2, 3) for m in [getattr(nn, f"LazyInstanceNorm{n}d")(bias=False)]]
m = nn.Sequential(nn.LazyLinear(2), nn.LazyBatchNorm1d()).double(); m(X().double()), m.state_dict()
m = nn.LazyLinear(2); m.load_state_dict(L().state_dict()); m(X()), m, nn.LazyLinear(2).load_state_dict(nn.LazyLinear(2).state_dict())
m = nn.LazyLinear(2); m.bias.requires_grad = False; twin = copy.deepcopy(m); twin(X()), twin, m, twin.bias
m = nn.LazyLinear(2); o = lib.optim.SGD(m.parameters(), lr=1); m(X()).sum().backward(); o.step(); m.weight
m = LazyScale(); m(X(), k=2), m.state_dict(), list(m._buffers), m
! nn.UninitializedParameter().shape
! nn.UninitializedParameter() + 1
! nn.UninitializedBuffer().numel()
! nn.LazyLinear(2).share_memory()
! nn.LazyConv1d(4, 1, groups=2)(X(3, 4))
! nn.LazyConv1d(4, 1)(X(4))
! L().load_state_dict(nn.LazyLinear(2).state_dict())
"""

INIT = """
[init.trunc_normal_(X(n), 0, 1, a, b) for n in (5, 40) for a, b in [(-2, 2), (-0.39, 0.39), (-0.38, 0.38), (0, 1), (1, 3), (-5, -3), (0, np.inf)]]
init.trunc_normal_(X(9, 7), std=0.02), init.trunc_normal_(X(9, 7).double().detach().T, 1, 3, 0.5, 2), init.trunc_normal_(X(0))
[init.orthogonal_(X(*shape), 2) for shape in [(4, 4), (3, 7), (7, 3), (4, 2, 3, 3), (0, 2)]]
init.sparse_(X(7, 5), 0.3), init.eye_(X(2, 3)), init.eye_(X(3, 2)), init.dirac_(X(6, 2, 3), 2), init.dirac_(X(2, 3, 2, 4, 3))
g = lib.Generator().manual_seed(3); [getattr(init, n + "_")(X(5, 4), generator=g) for n in "uniform normal trunc_normal xavier_uniform xavier_normal kaiming_uniform kaiming_normal orthogonal".split()], init.sparse_(X(5, 4), 0.5, generator=g)
[getattr(init, n)(X(5, 4)) for n in "uniform normal eye xavier_uniform xavier_normal kaiming_uniform kaiming_normal orthogonal".split()], init.constant(X(), 2)
init.kaiming_normal_(X(4, 3, 2), mode="fan_out", nonlinearity="relu"), init._calculate_correct_fan(X(4, 3, 2), "fan_in"), init.calculate_gain("leaky_relu", 0.2)
init.kaiming_uniform_(X(0)), init.kaiming_normal_(X(3, 0))
! init.trunc_normal_(X(), 0, 1, 1, -1)
! init.orthogonal_(X(2))
! init.eye_(X(2))
! init.dirac_(X(3, 2, 1), 2)
! init.dirac_(X())
! init.sparse_(X(2), 0.5)
"""

UTILS = """
[(U.clip_grad_norm_(iter(ps), limit, order), [p.grad for p in ps]) for limit in (0.1, 1e4) for order in (2, 1, "inf", 3.5) for ps in [with_grads()]]
ps = with_grads(); U.clip_grad_value_(ps, 0.1); U.clip_grads_with_norm_(ps[0], 1, lib.tensor(5.0)); [p.grad for p in ps], U.clip_grad_norm(ps[0], 1)
U.get_total_norm([X(), X().double(), lib.tensor(2.0)]), U.get_total_norm(X(50, 60)), U.get_total_norm([]), U.clip_grad_norm_(L().parameters(), 1)
ps = with_grads(); ps[0].grad[0, 0] = np.nan; U.clip_grad_norm_(ps, 1), [p.grad for p in ps]
m, v = L(), lib.randn(9); U.vector_to_parameters(v, m.parameters()); v += 1; U.parameters_to_vector(m.parameters())
U.skip_init(nn.Linear, 3, 2, dtype=lib.float64).weight.dtype
[trained(f(nn.Conv1d(2, 3, 2), dim=dim), 2, 2, 4) for f in (U.weight_norm, Z.weight_norm) for dim in (0, 1, None, -1, -2)]
[trained(f(f(L()), "bias"), 4, 3) for f in (U.weight_norm, Z.weight_norm, U.spectral_norm, Z.spectral_norm)]
[trained(f(c(3, 4, 2), n_power_iterations=2), 2, 3, 4) for f in (U.spectral_norm, Z.spectral_norm) for c in (nn.Conv1d, nn.ConvTranspose1d)]
[(trained(undo(m), 4, 3), own(m)) for f, undo in [(U.weight_norm, U.remove_weight_norm), (U.spectral_norm, U.remove_spectral_norm)] for m in [f(L())]]
m = U.spectral_norm(L()); init.normal_(m.weight); m.load_state_dict(dict(U.spectral_norm(L()).state_dict())); copy.deepcopy(m)(X()), pickle.loads(pickle.dumps(m))(X())
m, w = U.spectral_norm(L()), lib.randn(2, 3); m.load_state_dict({"weight": w / 3, "weight_orig": w, "weight_u": m.weight_u, "bias": m.bias}); m.eval()(X())
m = Z.weight_norm(L()); m.load_state_dict(U.weight_norm(L()).state_dict()); m.weight
trained(Z.spectral_norm(Z.weight_norm(L())), 4, 3)
[(m(X())[0].sum().backward(), m(X()), [p.grad for p in m.parameters()]) for f in (U.weight_norm, Z.weight_norm, U.spectral_norm, Z.orthogonal) for m in [f(nn.GRU(3, 2), "weight_hh_l0")]]
[trained(Z.orthogonal(nn.Linear(*shape), orthogonal_map=kind, use_trivialization=t), 4, shape[0]) for shape in [(3, 3), (2, 4), (4, 2)] for kind in (None, "matrix_exp", "cayley", "householder") for t in (True, False)]
m = nn.Module(); m.weight = nn.Parameter(X(2, 4, 3)); Z.orthogonal(m); m.weight = lib.eye(4, 3).repeat(2, 1, 1); m.weight
m = L(); w = m.weight; P.register_parametrization(m, "weight", Double()); P.register_parametrization(m, "weight", nn.Tanh()); m.parametrizations.weight.original is w, P.type_before_parametrizations(m) is nn.Linear, trained(m, 4, 3)
m = P.register_parametrization(L(), "weight", Rank1()); m.weight = lib.randn(2, 3); trained(copy.deepcopy(m), 4, 3), P.remove_parametrizations(m, "weight"), m.weight
m = P.register_parametrization(nn.BatchNorm1d(3), "running_var", Double()); m.state_dict(), P.is_parametrized(m), P.is_parametrized(m, "bias"), P.remove_parametrizations(m, "running_var", False).state_dict(), P.is_parametrized(m)
m = Z.weight_norm(L()); P.cached()(lambda: m.weight is m.weight)(), m.weight is m.weight
P.register_parametrization(L(), "weight", nn.Flatten(0), unsafe=True).weight
m = P.register_parametrization(L(), "weight", Rank1()); P.transfer_parametrizations_and_params(m, L()).weight
! ps = with_grads(); ps[0].grad[0, 0] = np.inf; U.clip_grad_norm_(ps, 1, error_if_nonfinite=True)
! U.vector_to_parameters(lib.ones(7), L().parameters())
! U.skip_init(nn.ReLU)
! U.weight_norm(U.weight_norm(L()))
! U.weight_norm(nn.LazyLinear(2))
! U.remove_weight_norm(L())
! U.spectral_norm(U.spectral_norm(L()))
! U.spectral_norm(L(), n_power_iterations=0)
! U.remove_spectral_norm(L())
! Z.spectral_norm(L(), dim=2)
! Z.orthogonal(L(), "bias")
! P.register_parametrization(L(), "other", Double())
! P.register_parametrization(L(), "weight", nn.Flatten(0))
! P.register_parametrization(L(), "weight", nn.Tanh()).weight = X(2, 3)
! P.remove_parametrizations(Z.weight_norm(L()), "weight", False)
! pickle.dumps(Z.weight_norm(L()))
"""

CASES = [line for line in "".join([MEMBERS, HOOKS, STATE, CONTAINERS, LAZY, INIT, UTILS]).splitlines() if line]


def run(lib, code):
    """The last expression's value, and the next random number. A case marked "!" gives the type of its error."""
    names = {"lib": lib}
    exec(PRELUDE, names)
    lib.manual_seed(0)
    with warnings.catch_warnings(action="ignore"):
        if code.startswith("!"):
            with pytest.raises(Exception) as caught:
                exec(code[2:], names)
            assert not isinstance(caught.value, NameError | SyntaxError)
            return caught.type
        steps, _, last = code.rpartition("; ")
        exec(steps, names)
        return eval(last, names), lib.rand(1)


def assert_same(ours, theirs):
    if isinstance(theirs, torch.Tensor):
        assert (type(ours).__name__, str(ours.dtype)) == (type(theirs).__name__, str(theirs.dtype))
        assert ours.requires_grad == theirs.requires_grad
        np.testing.assert_allclose(ours.detach().numpy(), theirs.detach().numpy(), rtol=1e-4, atol=2e-5, strict=True)
    elif isinstance(theirs, dict):
        assert list(ours) == list(theirs)
        assert_same(list(ours.values()), list(theirs.values()))
    elif isinstance(theirs, list | tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    else:
        assert repr(ours) == repr(theirs)


@pytest.mark.parametrize("code", CASES)
def test_same_as_pytorch(code):
    assert_same(run(rushlight, code), run(torch, code))

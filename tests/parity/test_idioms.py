"""Unusual but legal code, of the kinds that real projects contain, gives the same in both libraries."""

# ruff: noqa: E501 - a table of snippets, one case a line

import pytest
import torch

import rushlight
from tests.parity.test_modules import assert_same, run

CASES = """
m = S(); later = m.children(), m.named_children(); m.append(nn.Tanh()); list(map(list, later))
L().to(tensor=X().double()).weight
m = L(); m._apply = lambda fn: log.append(fn(X())); m.cpu(); log
G._addindent("a", 2), G._addindent("a\\n\\nb\\n", 3)
m = L(); m.extra_repr = lambda: "a\\n\\nb"; repr(m), repr(nn.Sequential(nn.ModuleList([m, m])))
nn.BatchNorm1d(X().shape[1:])(X())
nn.NLLLoss2d(ignore_index=0)(X(2, 3, 1, 2), lib.randint(3, (2, 1, 2)))
nn.modules.conv._single(1), nn.modules.conv._pair(2), nn.modules.conv._triple(3)
m = nn.GRU(3, 2); del m.weight_hh_l0; m.weight_hh_l0 = X(6, 2); m._init_flat_weights(); m(X())
m = nn.MultiheadAttention(4, 2); [m.merge_masks(pairs, padding, X(2, 3, 4)) for pairs in (None, X(3, 3), X(4, 3, 3), X(2, 3, 3)) for padding in (None, X(2, 3))]
D = lib.distributions; x = X(); d = D.Categorical(logits=x); d.logits[:, 0] = -1e8; d.log_prob(d.sample()).sum().backward(); x.grad
d = lib.distributions.Normal(X(), 1); d.sample(lib.tensor([3, 2])), d.sample(np.array([0]))
d = lib.distributions.Normal(X(), 1); d.loc, d.scale = lib.tensor(5.0), lib.tensor(2.0); d.sample()
d = lib.distributions.Normal(X(), 1); d.scale = 2.0; d.log_prob(d.rsample())
lib.distributions.MultivariateNormal(X(), lib.eye(3)).log_prob(X().double())
loader = lib.utils.data.DataLoader(range(5), 2, True); loader._iterator = iter(loader); list(loader), list(loader._get_iterator())
data = lib.utils.data; isinstance(iter(data.DataLoader([1])), data.dataloader._BaseDataLoaderIter)
loader = lib.utils.data.DataLoader(range(5), 2, True, num_workers=1, persistent_workers=True); next(iter(loader)); loader._iterator._shutdown_workers(); loader._iterator = None; batches = list(loader); del loader; batches
pattern = lib.utils.data._utils.collate.np_str_obj_array_pattern; [bool(pattern.search(np.array([x]).dtype.str)) for x in ("a", b"a", None, 1, 1.0, True)]
n = np.int64(2); [pool(n)(X(1, 2, 6, 6)) for pool in (nn.MaxPool2d, nn.AvgPool2d)], nn.LPPool2d(2, n, n)(X(2, 6, 6)), nn.MaxPool1d(3, n)(X())
[pool(size([2, 3]))(X(1, 2, 5, 7)) for pool in (nn.AdaptiveAvgPool2d, nn.AdaptiveMaxPool2d) for size in (np.array, lib.tensor)]
nn.functional.unfold(X(1, 2, 4, 4), np.array([2, 3]), stride=np.array([2, 1]))
! nn.AdaptiveAvgPool2d(np.array([2.0, 3.0]))(X(1, 2, 5, 7))
C = type("C", (lib.Tensor,), {}); ts = [lib.Tensor._make_subclass(C, X() * 2, *flag) for flag in ([], [True])]; ts, [t.is_leaf for t in ts], ts[1] + 1
C = type("C", (nn.Parameter,), {"__new__": lambda cls, x: lib.Tensor._make_subclass(cls, x, require_grad=True)}); m = L(); m.weight = C(X(2, 3)); m(X()).sum().backward(); m.weight, m.weight.grad
x = lib.ones(2); lib.Tensor._make_subclass(lib.Tensor, x).add_(1); x, x._version
! lib.Tensor._make_subclass(nn.Parameter, lib.arange(2), True)
! lib.Tensor._make_subclass(int, X())
! lib.Tensor._make_subclass(nn.Parameter, [1.0])
"""


@pytest.mark.parametrize("code", CASES.strip().splitlines())
def test_same_as_pytorch(code):
    assert_same(run(rushlight, code), run(torch, code))

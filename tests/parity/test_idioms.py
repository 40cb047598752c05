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
"""


@pytest.mark.parametrize("code", CASES.strip().splitlines())
def test_same_as_pytorch(code):
    assert_same(run(rushlight, code), run(torch, code))

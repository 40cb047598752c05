"""Ops that take another path on large tensors, which PyTorch's own small samples never reach."""

import numpy as np
import pytest
import torch

import rushlight

CASES = """
    x.sort(dim=1, stable=True); odd.sort(dim=0, descending=True, stable=True); ties.argsort(dim=1, stable=True)
    x.double().tril(); x.double().triu(2); x.topk(5); x.topk(7, largest=False); x.topk(3, 0); x.topk(70); odd.topk(99, 0, False)[0].detach(); ties.topk(4); ties.topk(1); ties.topk(70, largest=False); ties.long().topk(9, 0); ties.double().flatten().topk(20); odd.topk(3); x.median(1)
    x.max(0); ties.argmin(0); odd.argmax(0); x.view(4, 30, 100).argmax(1, keepdim=True); x.view(4, 30, 100).min(0)
    x.std(); x.var(0); (x.detach() + 1e4).std(1); (x * 0 + 0.1).std(1); (x * 1e25).std(); (x * 1e-25).std(0) * 1e25
    x.cumsum(0); (1 + x / 50).cumprod(1); x.norm(dim=0); (x * (x[0] > 0)).norm(dim=0); x.T.norm(); x.sum((0, 1)); x.T.sum(0)
    lib.where(x > 0, odd, 2.0); odd.masked_fill(x[0] > 0, -1); x.clone().T.masked_fill_(x.T > 1, 3); x[x > 0]; (x > 1).nonzero()
    x.view(4, 30, 100).triu(2); odd.tril(-3); x.T.triu(500); x.clone().tril_(1); x.roll((3, -7), (0, 1)); x.T.roll(5)
    x.gather(1, ties.long().abs()); x.gather(0, ties.long().abs()[:5]); lib.maximum(odd, x); odd.clamp(min=0); x.clamp(ties, x[0] + 1); odd.sign()
    x.abs().pow(1.5); x.pow(-3); x.abs().rsqrt(); (x * 1e3).sin(); (x * 1e5).cos(); x.add(x[0], alpha=0.3); odd.abs().log()
    (x * 50).long(); odd.bool(); (x > 0).float(); ties.long().double(); x.abs().byte().float(); lib.stack([x, x.double()])
    x @ x[0]; x[:, 0] @ x; x.T @ x[:, 0]; x.flatten().dot(x.flatten()); F.linear(x[:2], x, x[:, 0]); x[:, :1] @ x[:1]
    F.pad(x, (2, 1, 0, 3), value=2); F.pad(x.T, (2, -1)); F.pad(x[None], (1, 2, 3, 4), "reflect"); x[0].expand(3, 200, -1)
    F.gelu(x * 4); F.gelu(x * 4, approximate="tanh"); F.silu(x * 9); F.celu(x, -0.5); F.softplus(x * 9, 2); F.logsigmoid(x * 30)
    F.interpolate(x.view(2, 3, 40, 50), (55, 33), mode="bicubic"); F.group_norm(x.view(10, 12, 100), 3); x.T.softmax(1)
    F.scaled_dot_product_attention(*x.view(3, 2, 100, 20), attn_mask=x[:100] > 0); F.embedding(ties.long().abs(), x)
    ties.view(3, -1).topk(9); ties.view(3, -1).topk(62, largest=False); ties.view(-1, 4).max(1); ties.int().view(40, 3, 100).argmin(1); odd.view(-1, 3).argmax(1)
    (1 + x / 50).prod(); (1 + x / 50).prod(0); x.view(-1, 3).prod(1); ties.long().view(-1, 2).repeat(2, 1).prod(1); odd.view(-1, 4).amin(1).detach(); ties.int().repeat(4, 1).aminmax(keepdim=True)
    odd.nansum(1); odd.view(-1, 6).logsumexp(1).detach(); (9 * x).logcumsumexp(1); x.double().cumsum(1); x.view(-1, 2).cumsum(0); x.view(-1, 2).sum(0); x.view(-1, 2).var(0)
    (9 * x).sinh(); (9 * x).cosh(); (99 * x).asinh(); (1 + x.exp()).acosh(); (x / 5).atanh(); x.pow(-1); x.pow(-2); x.pow(1); x.double().abs().pow(1.7); odd.angle(); x.double().round(decimals=400); x.round(decimals=2); (99 * x).round(decimals=-1)
    x.repeat(7, 1).abs().pow(x[0]); 2 ** x.repeat(7, 1); odd.repeat(7, 1) > 0.5; odd.repeat(7, 1).logical_and(ties[0]); odd.bfloat16() != 0.1; odd.half() <= x.half(); 100 - ties.byte().repeat(12, 1) * 3
    F.prelu(x.view(4, 30, 100), x[0, :30]); F.unfold(x.view(2, 3, 40, 50), (4, 3), 2, 0, (9, 6)); F.unfold(x.T.view(1, 100, 120), 3); F.fold(x.view(4, 30, 100), (21, 32), (2, 3), stride=(2, 3))
    lib.cdist(x[:50], x[50:], 1); lib.cdist(x.view(6, 20, 100), x[100:] + 1); F.pdist(x); lib.trapezoid(x, dx=0.3); lib.gradient(x, spacing=0.3, edge_order=2); lib.arange(7, -90_000, -3, dtype=lib.int32)
    ties.byte().view(40, 100, 3).flip(1); ties.short().view(-1, 4, 3).rot90(); x.view(-1, 40, 3).flip(0, 1); ties.char().view(-1, 3).sum(1); (ties > 0).view(-1, 3).all(1); lib.cat([ties.byte().view(-1, 3)] * 3, 1)
    F.group_norm(x.repeat(3, 1), 5, x[0], x[1]); F.group_norm(x.repeat(3, 1).view(-1, 20, 3), 4, x[1, :20]); F.group_norm(x.repeat(3, 1).view(-1, 3, 5, 8), 1, x[0, :3]).relu_(); F.group_norm(x.repeat(3, 1), 2)
    ties.view(-1, 12).sort(stable=True); odd.view(-1, 5).sort(descending=True, stable=True); x.view(-1, 4).median(1); odd.view(3, -1).nanmedian(0)[0].detach(); F.avg_pool2d(x.view(2, 3, 40, 50), (2, 4), 2); F.avg_pool2d(x.view(20, 30, 4, 5), (4, 5))
    lib.func.vmap(lambda row: row < ties.bfloat16())(x.detach().bfloat16().expand(2, -1, -1)); lib.tensor([*lib.complex(x, x).T.angle().stride(), *x.T.to_sparse(1).values().stride()])
    F.avg_pool2d(x.view(2, 3, 40, 50), 12); F.avg_pool2d(odd.view(2, 3, 40, 50), (9, 4), (7, 5), (4, 1), True); F.avg_pool2d(x.view(1, 20, 20, 30), 9, 1, 4, False, False); F.avg_pool2d(x.double()[None], 31, 2, 15, True, True, 7)
    F.avg_pool1d(x.view(3, 2, 2000), 100, 130, 20, True, False); F.avg_pool3d(x.view(2, 3, 10, 10, 20), (2, 3, 4), 3, 1, True); F.avg_pool2d(x.view(2, 3, 40, 50)[:0], 8); F.avg_pool2d(x.view(2, 40, 50, 3).permute(0, 3, 1, 2), 6)
    lib.tril_indices(130, 90, 7); lib.triu_indices(90, 130, -2); lib.combinations(x[0, :20], 4); lib.combinations(x[0, :9], 3, True); lib.combinations(x[0, :2], 4)
    lib.multinomial(x.exp().flatten(), 70, generator=lib.manual_seed(1)); lib.multinomial(x.exp(), 30, True, generator=lib.manual_seed(1))
    lib.view_as_real(lib.complex(x, ties).sum(1)); lib.view_as_real(-lib.complex(x, ties).cumsum(1)); lib.complex(x, ties).angle(); lib.view_as_real(lib.complex(x, odd).detach().nan_to_num(1, 2, 3))
    lib.view_as_real(lib.complex(x, ties).scatter_add(1, ties.long().abs(), 1j * x)); lib.view_as_real(F.embedding(ties[0].long().abs(), lib.complex(x, ties).detach()))
"""


@pytest.mark.parametrize("code", [each.strip() for line in CASES.strip().splitlines() for each in line.split(";")])
def test_values_and_gradients(code):
    values = np.random.default_rng(0).standard_normal((120, 100), np.float32)
    special = np.where(
        values > 1.5, np.resize(np.float32([np.nan, -np.nan, np.inf, -np.inf, 0, -0.0, 1]), (120, 100)), 0
    )

    def results(lib):
        x = lib.tensor(values, requires_grad=True)
        odd = lib.where(x > 1.5, lib.tensor(special), x)
        found = eval(code, {"lib": lib, "F": lib.nn.functional, "x": x, "odd": odd, "ties": x.round()})
        found = list(found) if isinstance(found, tuple) else [found]
        if found[0].requires_grad:
            seed = lib.tensor(np.random.default_rng(1).standard_normal(tuple(found[0].shape)), dtype=found[0].dtype)
            found += lib.autograd.grad(found[0], x, seed)
        return [each.detach().numpy() for each in found]

    for ours, theirs in zip(results(rushlight), results(torch), strict=True):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        largest = np.abs(theirs[np.isfinite(theirs)].astype(np.float64)).max(initial=0)
        np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-5 * largest * (theirs.dtype.kind == "f"))

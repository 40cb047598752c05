"""The flop counter has PyTorch's totals, by module and by operator."""

import pytest
import torch
import torch.utils.flop_counter

import rushlight

PROGRAMS = [
    "r(3, 4) @ r(4, 5)", "r(2, 3, 4) @ r(2, 4, 5)", "r(3) @ r(3, 4)", "r(3, 4) @ r(4)", "r(2, 3, 4) @ r(4, 5)",
    "lib.addmm(r(1), r(3, 4), r(4, 5))", "lib.baddbmm(r(1), r(2, 3, 4), r(2, 4, 5))",
    "lib.einsum('ij,jk', r(3, 4), r(4, 5))", "F.linear(r(2, 3, 4), r(5, 4), r(5))", "F.linear(r(3, 4), r(5, 4))",
    "F.avg_pool2d(F.conv2d(r(2, 4, 8, 8), r(6, 2, 3, 3), r(6), groups=2), 2)",
    "F.conv_transpose2d(r(2, 4, 8, 8), r(4, 6, 3, 3), stride=2)", "F.conv1d(r(2, 1, 9), r(1, 1, 1))",
    "F.scaled_dot_product_attention(r(2, 3, 5, 4), r(2, 3, 7, 4), r(2, 3, 7, 4))",
    "F.scaled_dot_product_attention(r(3, 5, 4), r(3, 7, 4), r(3, 7, 4))",
    "nn.Sequential(nn.Conv2d(3, 4, 3), nn.Sequential(nn.Flatten(), nn.Linear(16, 9)), nn.Linear(9, 2))(r(2, 3, 4, 4))",
    "nn.TransformerEncoderLayer(8, 2, 16)(r(5, 3, 8))", "nn.GRU(3, 4)(r(5, 2, 3), r(1, 2, 4))[0]",
    "F.scaled_dot_product_attention(dropout_p=0.0, key=r(1, 2, 3, 4), value=r(1, 2, 3, 4), query=r(1, 2, 3, 4))",
    "F.scaled_dot_product_attention(r(1, 2, 3, 4), r(1, 2, 3, 4), r(1, 2, 3, 5))",
    "F.scaled_dot_product_attention(r(1, 2, 3, 4), r(1, 2, 3, 4), r(1, 2, 3, 4), r(3, 3))",
    "F.linear(r(2, 3), r(3))", "lib.matmul(r(2, 3), other=r(3))",
]  # fmt: skip


@pytest.mark.parametrize("device", ["cpu", "meta"])
@pytest.mark.parametrize("code", PROGRAMS)
def test_counts(code, device):
    def counts(library):
        names = {"lib": library, "nn": library.nn, "F": library.nn.functional}
        names["r"] = lambda *shape: library.randn(shape, requires_grad=True)
        with library.device(device), library.utils.flop_counter.FlopCounterMode(display=False) as counter:
            eval(code, names).sum().backward()
        by_operator = {str(key): count for key, count in counter.get_flop_counts().get("Global", {}).items()}
        by_module = {name: sum(each.values()) for name, each in counter.get_flop_counts().items()}
        # PyTorch's own tracking of modules is loose about the derivatives at a container's edges.
        return counter.get_total_flops(), by_operator, by_module if code.startswith("nn.Sequential") else None

    assert counts(rushlight) == counts(torch)


def test_grouped_products_are_left_out():
    for library in (torch, rushlight):
        rows, ends = library.ones(8, 16, requires_grad=True), library.tensor([3, 8], dtype=library.int32)
        with library.utils.flop_counter.FlopCounterMode(display=False) as counter:
            experts = library.nn.functional.grouped_mm(rows, library.ones(2, 16, 16), offs=ends)
            (experts @ library.ones(16, 1)).sum().backward()
        assert counter.get_total_flops() == 512

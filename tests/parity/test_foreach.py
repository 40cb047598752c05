"""The `_foreach_` functions give PyTorch's values, gradients and errors."""

import pytest
import torch

import rushlight
from tests.parity.test_modules import assert_same, run

LISTS = "a, b, c = ([lib.rand(s).requires_grad_() for s in ((2, 3), (), (4,))] for _ in range(3)); "
OPERANDS = ["b", "0.5", "[0.2, 0.5, 2]", "scalar=0.5", "scalars=[0.2, 0.5, 2]", "other=b"]
FORMS = {
    "add": [*OPERANDS, "b, alpha=-2", "b[1], alpha=3"],
    "sub": [*OPERANDS, "b, alpha=0.5"],
    **{name: [*OPERANDS, "b[1]"] for name in ("mul", "div")},
    **dict.fromkeys(("clamp_min", "clamp_max", "maximum", "minimum"), OPERANDS),
    **dict.fromkeys(
        ("addcmul", "addcdiv"), ("b, c", "b, c, value=-2", "b, c, [1, 2, 3]", "b, c, scalars=lib.arange(3.0)")
    ),
    "lerp": ["b, 0.1", "b, c", "b, weights=c", "b, weight=[0.1, 0.5, 0.9]"],
    "pow": ["b", "exponent=2", "[1, 2, 0.5]"],
    "norm": ["", "1", "ord=float('inf')", "2, dtype=lib.double"],
    "copy": ["b", "b, non_blocking=True"],
}
CALLS = [
    f"{name}(x, {form})"
    for name in dir(rushlight)
    if name.startswith("_foreach_")
    for form in FORMS.get(name.removeprefix("_foreach_").rstrip("_"), [""])
]
REFUSED = [
    "add([], 1)", "add(a, b[:2])", "add(a, [1])", "add(a[0], 1)", "add(iter(a), 1)", "add([None], 1)", "add(a)",
    "mul(a, lib.ones(3))", "mul(a, b, alpha=2)", "mul(a, 2, scalar=2)", "mul_(a, 2)", "addcmul(a, b, c, [1, 2])",
]  # fmt: skip


@pytest.mark.parametrize("call", [*CALLS, "_foreach_pow(2, x)"])
def test_values(call):
    code = f"{LISTS}a, b, c = ([t.detach() for t in ts] for ts in (a, b, c)); x = a; y = lib.{call}; y, x, y is x"
    assert_same(run(rushlight, code), run(torch, code))


@pytest.mark.parametrize(
    "call", ["mul(x, b)", "add_(x, b, alpha=2)", "addcmul(x, b, c, 2)", "lerp(x, b, c)", "norm(x)"]
)
def test_gradients(call):
    code = f"{LISTS}x = [t * 2 for t in a]; sum(t.sum() for t in lib._foreach_{call}).backward(); [t.grad for t in a + b + c]"  # noqa: E501
    assert_same(run(rushlight, code), run(torch, code))


@pytest.mark.parametrize("call", REFUSED)
def test_errors(call):
    code = f"! {LISTS}lib._foreach_{call}"
    assert run(rushlight, code) is run(torch, code)

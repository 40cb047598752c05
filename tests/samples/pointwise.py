"""Element-wise ops. Each is tried as a function, a method, in place and with `out=`, in several shapes."""

from tests.samples.sample import sample

ANY, POSITIVE, UNIT = (-2, 2), (0.3, 2), (-0.9, 0.9)

UNARY = {
    **dict.fromkeys(["abs", "exp", "neg", "positive", "relu", "sigmoid", "sign", "square", "tanh"], ANY),
    **dict.fromkeys(["isfinite", "isinf", "isnan"], ANY),
    **dict.fromkeys(["log", "log1p", "reciprocal", "rsqrt", "sqrt"], POSITIVE),
}
BINARY = {
    **dict.fromkeys(["add", "maximum", "minimum", "mul", "sub", "clamp_min", "clamp_max"], ANY),
    **dict.fromkeys(["eq", "ge", "gt", "isclose", "le", "lt", "ne"], ANY),
    **dict.fromkeys(["div", "pow"], POSITIVE),
}

SAMPLES = [
    *(sample(f"torch.{name}(x)", shape, domain=d) for name, d in UNARY.items() for shape in [(2, 3), (), (0, 2)]),
    *(
        sample(f"torch.{name}(x, y)", *shapes, domain=d)
        for name, d in BINARY.items()
        for shapes in [((2, 3), (2, 3)), ((2, 1, 3), (2, 1)), ((), (3,)), ((0, 2), (2,))]
    ),
    sample("x + 2, 2 + x, x - 2, 2 - x, x * 3, 3 * x, x / 4, 4 / x, -x, +x, abs(x)", (2, 3), domain=POSITIVE),
    sample("x**0, x**1, x**2, x**3, x**0.5, x**-0.5, x**-1, x**2.5, 2**x", (2, 3), domain=POSITIVE),
    sample("x.add(y, alpha=2.5), x.sub(y, alpha=-2)", (2, 3), (3,)),
    sample("x.div(y, rounding_mode='floor'), x.div(y, rounding_mode='trunc')", (2, 3), (3,), domain=(ANY, POSITIVE)),
    sample("x.clamp(-1, 0.5), x.clamp(min=0), x.clamp(max=0), x.clamp(1, -1)", (3, 4)),
    sample("torch.clamp(x, y, z)", (3, 4), (4,), (3, 1)),
    sample("torch.where(x > 0, x, y), x.where(y > 0, 2.0), *torch.where(x > 0)", (3, 4), (4,)),
    sample("(x > 0) & (y > 0), (x > 0) | (y > 0), (x > 0) ^ (y > 0), ~(x > 0)", (2, 3), (3,)),
    sample(
        "torch.bitwise_and(T(6), 3), torch.bitwise_or(T(6), 3), torch.bitwise_xor(T(6), 3), torch.bitwise_not(T(6))"
    ),
    sample("torch.equal(x, x), x.equal(y), torch.allclose(x, x + 1e-9), x.allclose(y)", (3,), (3,)),
]

"""Where complex numbers and 8-bit floats differ from PyTorch's, and the factories that came with them."""

import pytest

import rushlight as torch


@pytest.mark.parametrize("conjugate", [torch.conj, torch.adjoint, lambda z: z.mH, lambda z: z.H])
def test_a_conjugate_is_a_copy(conjugate):
    z = torch.tensor([[1 + 2j]])
    result = conjugate(z)
    z.zero_()
    assert result.tolist() == [[1 - 2j]]
    assert not result.is_conj()
    assert not result.imag.is_neg()


@pytest.mark.parametrize("make", [lambda: torch.ones(2, dtype=torch.complex32), lambda: torch.ones(2).to(torch.chalf)])
def test_complex32_is_refused(make):
    with pytest.raises(NotImplementedError, match=r"complex32 is not supported; use torch\.complex64"):
        make()


@pytest.mark.parametrize("dtype", [torch.float8_e4m3fn, torch.float8_e5m2])
def test_8_bit_floats_are_only_stored_and_converted(dtype):
    x = torch.tensor([[1.0, -0.5, 3.1]]).to(dtype)
    assert torch.cat([x, x]).T[:, 1].float().tolist() == [1, -0.5, 3]
    with pytest.raises(NotImplementedError, match="add is not implemented for 8-bit float"):
        x + x


@pytest.mark.parametrize("dtype", [torch.float8_e4m3fn, torch.float8_e5m2])
@pytest.mark.parametrize("target", [torch.float32, torch.bfloat16, torch.float64])
def test_many_8_bit_floats_convert_as_a_few_do(dtype, target):
    every = torch.arange(256, dtype=torch.uint8).view(dtype)
    converted = every.repeat(50, 1).T.to(target)
    torch.testing.assert_close(converted, every.to(target)[:, None].expand(256, 50), rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("dtype", [torch.float8_e4m3fn, torch.float8_e5m2])
@pytest.mark.parametrize("source", [torch.float32, torch.bfloat16, torch.float16, torch.float64])
def test_many_floats_round_to_8_bits_as_a_few_do(dtype, source):
    # Every tie, and its neighbours.
    bits = (torch.arange(-(2**15), 2**15, dtype=torch.int32) << 16) + torch.tensor([[0], [1], [0xFFFF]]).int()
    floats = bits.view(torch.float32).to(source).T
    expected = torch.cat([few.to(dtype) for few in floats.split(1024)])
    assert torch.equal(floats.to(dtype).view(torch.uint8), expected.view(torch.uint8))
    assert floats.to("meta").to(dtype).to(source).shape == floats.shape


def test_polar_has_the_exact_gradient_for_a_negative_length():
    length = torch.tensor(-2.0, requires_grad=True)
    torch.polar(length, torch.tensor(0.0)).real.backward()
    assert length.grad == 1


def test_complex_ends_do_not_fit_a_real_type():
    with pytest.raises(RuntimeError, match=r"from 0 to 1j are complex, and do not fit in torch\.float32"):
        torch.linspace(0, 1j, 3, dtype=torch.float32)


@pytest.mark.parametrize(
    "code",
    [
        *(f"{name}_window(4)" for name in ("bartlett", "blackman", "hamming", "hann", "kaiser")),
        "fft.fftfreq(4)",
        "fft.rfftfreq(6)",
        "empty_permuted((4,), (0,))",
    ],
)
def test_factories_follow_the_default_device(code):
    with torch.device("meta"):
        result = eval(f"torch.{code}")
    assert (result.device.type, result.shape) == ("meta", (4,))

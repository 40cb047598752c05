"""What users can rely on, whichever algorithm and layout the kernels choose."""

import numpy as np
import pytest

import rushlight as torch
import rushlight.nn.functional as F
from rushlight import _kernels, nn
from rushlight._kernels import arrays, backend, elementwise

pytestmark = pytest.mark.skipif(_kernels.instruction_set() == "numpy", reason="about the C++ kernels")


def convolve(x, w, grad, winograd):
    torch.backends.winograd.enabled = winograd
    try:
        x, w = x.clone().requires_grad_(), w.clone().requires_grad_()
        out = F.conv2d(x, w, padding=w.shape[-1] // 2)
        return [each.detach().numpy() for each in (out, *torch.autograd.grad(out, (x, w), grad))]
    finally:
        torch.backends.winograd.enabled = True


def small_integers(kernel=3):
    torch.manual_seed(0)
    return [
        torch.randint(-3, 4, shape).float() for shape in [(4, 48, 16, 16), (48, 48, kernel, kernel), (4, 48, 16, 16)]
    ]


@pytest.mark.parametrize("kernel", [3, 5])
def test_winograd_stays_within_its_bound_and_can_be_turned_off(kernel):
    tensors = small_integers(kernel)
    exact = convolve(*(tensor.double() for tensor in tensors), winograd=False)
    for fast, direct, wanted in zip(convolve(*tensors, True), convolve(*tensors, False), exact, strict=True):
        np.testing.assert_array_equal(direct, wanted)
        assert 0 < np.abs(fast - wanted).max() < 3e-5 * np.abs(wanted).max()


@pytest.mark.parametrize("value", [np.inf, np.nan])
@pytest.mark.parametrize("spoilt", range(3))
def test_winograd_spreads_no_infinity_or_nan(spoilt, value):
    tensors = small_integers()
    tensors[spoilt][1, 2, 1, 1] = value
    for fast, direct in zip(convolve(*tensors, True), convolve(*tensors, False), strict=True):
        np.testing.assert_allclose(fast, direct, atol=0.05, equal_nan=True)


@pytest.mark.parametrize("future", [1e30, np.nan])
@pytest.mark.parametrize(("channels", "groups"), [(64, 1), (64, 64), (4, 1)])
def test_causal_conv1d_is_exactly_causal(channels, groups, future):
    layer, x = nn.Conv1d(channels, channels, 3, dilation=2, groups=groups), torch.randn(8, channels, 300)
    changed = x.clone()
    changed[..., 101:] = future
    assert torch.equal(*(layer(F.pad(each, (4, 0)))[..., :101] for each in (x, changed)))


@pytest.mark.parametrize(
    "change", [lambda w: w.data.mul_(2), lambda w: np.multiply(w.detach().numpy(), 2, out=w.detach().numpy())]
)
def test_weight_changed_behind_autograds_back_takes_effect(change):
    layer, x = nn.Conv2d(48, 48, 3, bias=False).eval(), torch.randn(1, 48, 32, 32)
    with torch.no_grad():
        before = layer(x)
        change(layer.weight)
        assert torch.equal(layer(x), before * 2)


class Residual(nn.Sequential):
    def forward(self, input):
        output = super().forward(F.pad(input, (1, 1, 1, 1)))
        output += input
        return torch.cat([output.relu_(), input * 2], 1)


def network():
    # Any seed will do that leaves no value within a rounding error of the corner of a ReLU.
    torch.manual_seed(1)
    return nn.Sequential(
        nn.Conv2d(3, 32, 3, padding=1), nn.BatchNorm2d(32), nn.ReLU6(inplace=True),
        Residual(nn.Conv2d(32, 32, 3), nn.LeakyReLU(), nn.Dropout2d(0.1)),
        nn.MaxPool2d(2), nn.ConvTranspose2d(64, 16, 2, 2), nn.Tanh(), nn.Flatten(), nn.Linear(16 * 16 * 16, 10),
    )  # fmt: skip


def train_step(model):
    images = torch.randn(8, 3, 16, 16).to(model[0].weight.dtype)
    F.cross_entropy(model(images), torch.arange(8)).backward()
    return [parameter.grad.numpy() for parameter in model.parameters()]


def test_network_changes_layout_only_at_the_flatten(monkeypatch):
    transposed, copy = [], backend.native.copy

    def counting_copy(target, source):
        if target.ndim == source.ndim == 4 and arrays.memory_order(target) != arrays.memory_order(source):
            transposed.append(target.shape)
        copy(target, source)

    def counting(kernel):
        def run(operands, *rest):
            images = [each for each in operands if np.ndim(each) == 4 and not arrays.is_expanded(each)]
            if len({tuple(arrays.memory_order(each)) for each in images if each.shape == images[0].shape}) > 1:
                transposed.append(images[0].shape)
            return kernel(operands, *rest)

        return run

    monkeypatch.setattr(backend.native, "copy", counting_copy)
    for function, kernel in elementwise.KERNELS.items():
        monkeypatch.setitem(elementwise.KERNELS, function, counting(kernel))
    train_step(network())
    assert transposed == [(8, 16, 16, 16)] * 2


def test_gradients_are_right_and_have_the_same_bits_on_any_number_of_threads():
    exact = train_step(network().double())
    results = []
    for threads in (1, 2, 3):
        torch.set_num_threads(threads)
        results.append(train_step(network()))
    for wanted, first, *others in zip(exact, *results, strict=True):
        np.testing.assert_allclose(first, wanted, atol=1e-4 * max(np.abs(wanted).max(), 0.01))
        for other in others:
            np.testing.assert_array_equal(other, first)


def test_gradient_that_goes_two_ways_is_not_overwritten():
    x = torch.randn(20_000, requires_grad=True)
    seed = torch.ones(20_000)
    ((x.relu() + (-x).relu() * 1 + x.relu()) * 3).backward(seed)
    assert torch.equal(x.grad, torch.where(x > 0, 6.0, -3.0))
    x.relu().backward(seed)
    assert seed.min() == 1


def test_buffer_cache_is_bounded():
    for size in range(1, 200):
        torch.empty(size * 2**17)
    assert 0 < backend.native.cached_bytes() <= 2**30


def test_hook_can_view_its_part_of_a_channels_last_gradient():
    part, shapes = F.conv2d(torch.rand(2, 3, 4, 4), torch.rand(3, 3, 1, 1, requires_grad=True)), []
    part.register_hook(lambda grad: shapes.append(grad.view(-1).shape))
    F.conv2d(torch.cat([part, part]), torch.rand(3, 3, 1, 1)).sum().backward()
    assert shapes == [(96,)]

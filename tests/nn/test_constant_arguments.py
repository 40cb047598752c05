"""An argument that is a number has no derivative, so a tensor that is being learned cannot stand in for it."""

import pytest

import rushlight as torch
from rushlight.nn import functional as F
from rushlight.vision.ops import roi_pool
from rushlight.vision.transforms.functional import gaussian_blur

CALLS = """
scaled_dot_product_attention(x, x, x, scale=t) | scaled_dot_product_attention(x, x, x, dropout_p=t)
layer_norm(x, [4], eps=t) | rms_norm(x, [4], eps=t) | group_norm(x, 2, eps=t) | instance_norm(x[None], eps=t)
batch_norm(x, None, None, training=True, eps=t) | leaky_relu(x, t) | leaky_relu_(x.clone(), t) | elu(x, t) | celu(x, t)
softplus(x, t) | hardtanh(x, t, 1) | hardtanh(x, -1, t) | threshold(x, t, 0) | threshold(x, 0, t) | softshrink(x, t)
hardshrink(x, t) | smooth_l1_loss(x, x.T, beta=t) | huber_loss(x, x.T, delta=t) | margin_ranking_loss(x, x.T, x, t)
hinge_embedding_loss(x, x.sign(), t) | softplus(x, 1, t) | pad(x, (1, 1), value=t) | normalize(x, t) | pdist(x, t)
pairwise_distance(x, x.T, eps=t) | rrelu(x, t, 0.5, True) | rrelu(x, 0, t, True) | dropout(x, t) | dropout1d(x, t)
alpha_dropout(x, t, True) | interpolate(x[None], scale_factor=t) | embedding(x.argmax(0), x, max_norm=t)
batch_norm(x, None, None, training=True, momentum=t) | instance_norm(x[None], momentum=t)
torch.full((2,), t) | torch.full_like(x, t) | x.new_full((2,), t) | torch.scalar_tensor(t) | torch.arange(0, 1, t)
torch.logspace(0, 1, 3, t) | x.uniform_(t) | x.uniform_(0, t) | x.normal_(t) | x.normal_(0, t) | x.geometric_(t)
torch.normal(t, 1, (2,)) | torch.bernoulli(x, t) | x.norm(t) | x.dist(x.T, t) | torch.cdist(x, x, t)
x.logit(t) | torch._foreach_addcmul([x], [x], [x], t)[0]
x.log().nan_to_num(t) | (x / 0).nan_to_num(0, t) | x.histc(3, t, 1) | x.histogram(3, range=(t, 1)).hist
x.pinverse(t) | torch.linalg.lstsq(x, x, t).solution | torch.linalg.cond(x, t * 8)
torch.linalg.matrix_norm(x, t * 4) | x.index_add(0, x.argmax(0), x, alpha=t * 4)
torch.segment_reduce(x, "sum", lengths=torch.tensor([1, 3]), initial=t * 0)
roi_pool(x[None, None], [torch.tensor([[0.0, 0, 8, 8]])], 2, t)
"""
each_call = pytest.mark.parametrize("call", CALLS.strip().replace("\n", " | ").split(" | "))


def run(call, number):
    torch.manual_seed(0)
    return eval(call, {**vars(F), "torch": torch, "roi_pool": roi_pool, "x": torch.randn(4, 4), "t": number})


@each_call
def test_a_parameter_is_refused(call):
    with pytest.raises(TypeError, match=r"must be a number, but got a tensor of shape \[\] that requires grad"):
        run(call, torch.nn.Parameter(torch.tensor(0.25)))


@each_call
def test_a_tensor_that_needs_no_gradient_is_its_number(call):
    assert torch.equal(run(call, torch.tensor(0.25)), run(call, 0.25))
    with torch.no_grad():
        assert torch.equal(run(call, torch.nn.Parameter(torch.tensor(0.25))), run(call, 0.25))


@pytest.mark.parametrize("name", ["rcond", "atol", "rtol"])
def test_a_tolerance_of_pinv_cannot_be_learned(name):
    with pytest.raises(RuntimeError, match="a tolerance cannot require grad"):
        torch.linalg.pinv(torch.eye(2), **{name: torch.tensor(0.25, requires_grad=True)})


LEARNED = {
    "addmm alpha": lambda x, t: x.addmm(x, x, alpha=t),
    "addmm beta": lambda x, t: x.addmm(x, x, beta=t),
    "addmm_ beta": lambda x, t: x.clone().addmm_(x, x, beta=t),
    "addr_ beta": lambda x, t: x.clone().addr_(x[0], x[1], beta=t),
    "addmm_ of a view": lambda x, t: x.clone()[:2].addmm_(x[:2], x, beta=t),
    "sparse.addmm alpha": lambda x, t: torch.sparse.addmm(x, x.to_sparse(), x, alpha=t),
    "smoothing of labels": lambda x, t: F.cross_entropy(x, x.argmax(1), label_smoothing=t),
    "smoothing of probabilities": lambda x, t: F.cross_entropy(x, x.softmax(1), label_smoothing=t),
}


@pytest.mark.parametrize("value", [0.0, 0.25, 1.0])
@pytest.mark.parametrize("call", LEARNED.values(), ids=LEARNED)
def test_a_factor_that_can_be_learned_has_its_gradient_at_every_value(call, value):
    x, factor = torch.randn(4, 4), torch.tensor(value, requires_grad=True)
    call(x, factor).sum().backward()
    # Each is linear in its factor.
    torch.testing.assert_close(factor.grad, (call(x, 1.0) - call(x, 0.0)).sum(), rtol=1e-5, atol=1e-5)


def test_the_deviation_of_a_blur_can_be_learned():
    image = torch.rand(2, 6, 7, dtype=torch.float64)
    sigmas = [torch.tensor(each, dtype=torch.float64, requires_grad=True) for each in (0.7, 1.5)]
    torch.testing.assert_close(gaussian_blur(image, [3, 5], sigmas), gaussian_blur(image, [3, 5], [0.7, 1.5]))
    assert torch.autograd.gradcheck(lambda *pair: gaussian_blur(image, [3, 5], pair), sigmas)


@pytest.mark.parametrize(
    "call",
    [
        "x.histogram(3, range=(0.0, t)).hist",
        "torch.histogramdd(x[:, :2], [2, 2], range=[0.0, t, t, 1.0]).hist",
        "interpolate(x[None, None], scale_factor=(2.0, t))",
        "smooth_l1_loss(x, x.T, beta=t * 0)",
    ],
)
def test_a_parameter_is_read_where_pytorch_reads_it(call):
    assert torch.equal(run(call, torch.nn.Parameter(torch.tensor(0.25))), run(call, 0.25))

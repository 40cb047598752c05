"""An argument that is a number has no derivative, so a tensor that is being learned cannot stand in for it."""

import pytest

import rushlight as torch
from rushlight.nn import functional as F

CALLS = """
scaled_dot_product_attention(x, x, x, scale=t) | scaled_dot_product_attention(x, x, x, dropout_p=t)
layer_norm(x, [4], eps=t) | rms_norm(x, [4], eps=t) | group_norm(x, 2, eps=t) | instance_norm(x[None], eps=t)
batch_norm(x, None, None, training=True, eps=t) | leaky_relu(x, t) | leaky_relu_(x.clone(), t) | elu(x, t) | celu(x, t)
softplus(x, t) | hardtanh(x, t, 1) | hardtanh(x, -1, t) | threshold(x, t, 0) | threshold(x, 0, t) | softshrink(x, t)
hardshrink(x, t) | smooth_l1_loss(x, x.T, beta=t) | huber_loss(x, x.T, delta=t) | margin_ranking_loss(x, x.T, x, t)
hinge_embedding_loss(x, x.sign(), t)
"""
each_call = pytest.mark.parametrize("call", CALLS.strip().replace("\n", " | ").split(" | "))


def run(call, number):
    torch.manual_seed(0)
    return eval(f"F.{call}", {"F": F, "x": torch.randn(4, 4), "t": number})


@each_call
def test_a_parameter_is_refused(call):
    with pytest.raises(TypeError, match=r"must be a number, but got a tensor of shape \[\] that requires grad"):
        run(call, torch.nn.Parameter(torch.tensor(0.25)))


@each_call
def test_a_tensor_that_needs_no_gradient_is_its_number(call):
    assert torch.equal(run(call, torch.tensor(0.25)), run(call, 0.25))
    with torch.no_grad():
        assert torch.equal(run(call, torch.nn.Parameter(torch.tensor(0.25))), run(call, 0.25))

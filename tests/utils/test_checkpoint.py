"""Recomputing in backward what forward did not keep."""

import weakref

import pytest

import rushlight as torch
from rushlight import nn
from rushlight.utils.checkpoint import checkpoint, checkpoint_sequential
from tests.support.helpers import positive_leaf


@pytest.mark.parametrize(
    "run",
    [lambda model, x: checkpoint(model, x, use_reentrant=False), lambda model, x: checkpoint_sequential(model, 2, x)],
)
def test_gradients_and_later_draws_are_unchanged(run):
    def gradients(run):
        torch.manual_seed(0)
        model = nn.Sequential(nn.Linear(3, 8), nn.Dropout(), nn.Tanh(), nn.Linear(8, 1), nn.Sigmoid())
        run(model, torch.rand(5, 3)).sum().backward()
        return [parameter.grad for parameter in model.parameters()], torch.rand(1)

    torch.testing.assert_close(gradients(run), gradients(lambda model, x: model(x)), rtol=0, atol=0)


def test_intermediate_values_are_freed():
    watchers = []

    def function(x):
        hidden = x.exp()
        watchers.append(weakref.ref(hidden._array))
        return (hidden * hidden).sum()

    loss = checkpoint(function, positive_leaf(0, 3))
    assert watchers[0]() is None
    loss.backward()
    assert [watcher() for watcher in watchers] == [None, None]


def test_second_derivatives():
    assert torch.autograd.gradgradcheck(lambda x: checkpoint(lambda y: (y * y).tanh() * y, x), positive_leaf(0, 3))


def test_changed_input_is_refused():
    x = positive_leaf(0, 3) * 1
    y = checkpoint(torch.log, x)
    x.mul_(2)
    with pytest.raises(RuntimeError, match="inplace"):
        y.sum().backward()


def test_a_function_that_saves_other_shapes_when_run_again_is_refused():
    lengths = iter([4, 1])
    y = checkpoint(lambda x: x[: next(lengths)].exp(), positive_leaf(0, 4))
    with pytest.raises(RuntimeError, match=r"ExpBackward0.*\(4,\).* at first, but .*\(1,\)"):
        y.sum().backward()


def test_its_own_options_never_reach_the_function():
    def names(**kwargs):
        return list(kwargs)

    assert checkpoint(names, mine=1, debug=False, determinism_check="default", early_stop=False) == ["mine"]
    for option, value in {"debug": True, "determinism_check": "none", "context_fn": tuple}.items():
        with pytest.raises(NotImplementedError, match=f"{option}={value!r}"):
            checkpoint(names, **{option: value})


def test_checkpointed_dropout_uses_the_same_mask_in_backward():
    x = torch.ones(200, requires_grad=True)
    y = checkpoint(lambda t: nn.functional.dropout(t, 0.5).square(), x, use_reentrant=False)
    torch.rand(7)
    state = torch.get_rng_state()
    y.sum().backward()
    assert set(y.tolist()) == {0, 4}
    assert torch.equal(x.grad, 2 * y)
    assert torch.equal(torch.get_rng_state(), state)


@pytest.mark.parametrize("is_argument", [True, False])
def test_view_whose_base_was_written_to_beforehand(is_argument):
    x = torch.tensor([1.0, 2.0, 3.0], requires_grad=True)
    base = x.clone()
    view = base[1:]
    base.mul_(2)
    result = checkpoint(torch.square, view) if is_argument else checkpoint(view.square)
    result.sum().backward()
    assert x.grad.tolist() == [0, 16, 24]


@pytest.mark.parametrize("flags", [(True, False), (False, True), (True, False, True)])
@pytest.mark.parametrize("nested", [False, True])
def test_weights_may_be_frozen_or_thawed_before_backward(flags, nested):
    def gradients(run):
        torch.manual_seed(0)
        critic, x = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 1)), torch.rand(2, 3, requires_grad=True)
        critic.requires_grad_(flags[0])
        loss = run(lambda x: run(critic, x).square() if nested else critic(x), x).sum()
        for flag in flags[1:]:
            critic.requires_grad_(flag)
        loss.backward()
        assert {each.requires_grad for each in critic.parameters()} == {flags[-1]}
        return [each.grad for each in (x, *critic.parameters())]

    torch.testing.assert_close(gradients(checkpoint), gradients(lambda function, x: function(x)), rtol=0, atol=0)


def test_a_weight_may_be_swapped_for_its_copy_before_backward():
    layer, x = nn.Linear(3, 2), torch.rand(2, 3, requires_grad=True)
    (expected,) = torch.autograd.grad(layer(x).sum(), x)
    loss = checkpoint(layer, x).sum()
    layer.weight = nn.Parameter(layer.weight.detach().clone())
    torch.testing.assert_close(torch.autograd.grad(loss, x), (expected,))

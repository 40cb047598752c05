"""Hooks, and users' own optimizers and schedulers."""

import copy
import math
import pickle

import pytest

import rushlight as torch
from rushlight import nn, optim
from rushlight.optim import lr_scheduler, swa_utils
from rushlight.optim.optimizer import register_optimizer_step_post_hook, register_optimizer_step_pre_hook, required


def with_gradient():
    param = nn.Parameter(torch.ones(1))
    param.grad = torch.tensor([2.0])
    return param


class OldStyle(optim.Optimizer):
    def __init__(self, params, lr=required):
        super().__init__(params, {"lr": lr})

    def __setstate__(self, state):
        super().__setstate__(state)
        for group in self.param_groups:
            group.setdefault("scale", 2)

    def step(self, scale=1):
        for group in self.param_groups:
            for param in group["params"]:
                self.state[param]["step"] = self.state[param].get("step", 0) + 1
                param.data.add_(param.grad.data, alpha=-group["lr"] * group.get("scale", scale))
        return scale


class Wrapper(optim.Optimizer):
    """Like the usual Lookahead, this never calls `Optimizer.__init__`."""

    def __init__(self, inner):
        self.inner, self.param_groups, self.state = inner, inner.param_groups, {"calls": 0}

    @torch.no_grad()
    def step(self):
        self.state["calls"] += 1
        self.inner.step()


class Twice:
    def step(self):
        super().step()
        super().step()


class TwiceSGD(Twice, optim.SGD):
    pass


class Halving(lr_scheduler._LRScheduler):
    def get_lr(self):
        return [rate / 2**self.last_epoch for rate in self.base_lrs]


def test_old_style_optimizer_with_an_old_style_scheduler():
    param = with_gradient()
    with pytest.raises(ValueError, match="lr"):
        OldStyle([param])
    optimizer = OldStyle([{"params": param, "lr": 0.5}])
    scheduler = Halving(optimizer)
    optimizer.step()
    scheduler.step()
    optimizer.load_state_dict(optimizer.state_dict())
    optimizer.step()
    assert (param.item(), optimizer.state[param], scheduler.get_last_lr()) == (-1, {"step": 2}, [0.25])


@pytest.mark.filterwarnings("error")
def test_wrapper_that_skips_the_constructor():
    param = with_gradient()
    optimizer = Wrapper(optim.SGD([param], 0.5))
    scheduler = Halving(optimizer)
    for _ in range(2):
        optimizer.step()
        scheduler.step()
    assert (param.item(), optimizer.state_dict()["state"]) == (-0.5, {"calls": 2})


def test_subclass_may_fill_the_state_itself():
    shared, plain = with_gradient(), with_gradient()
    optimizer, mean = optim.Adam([shared]), torch.zeros(1)
    optimizer.state[shared].update(step=0, exp_avg=mean, exp_avg_sq=torch.zeros(1))
    optimizer.step()
    optim.Adam([plain]).step()
    assert (shared.item(), mean.item()) == (plain.item(), pytest.approx(0.2))


@pytest.mark.parametrize("cls", [optim.SGD, optim.Adam, OldStyle, TwiceSGD])
def test_step_hooks_run_once_and_in_order(cls):
    optimizer, calls = cls([with_gradient()], 0.1), []
    with (
        optimizer.register_step_post_hook(lambda *_: calls.append("own after")),
        optimizer.register_step_pre_hook(lambda *given: calls.append(given)),
        register_optimizer_step_pre_hook(lambda *_: calls.append("global before")),
        register_optimizer_step_post_hook(lambda *_: calls.append("global after")),
    ):
        optimizer.step()
    optimizer.step()
    assert calls == ["global before", (optimizer, (optimizer,), {}), "own after", "global after"]


def test_step_pre_hook_may_replace_the_arguments():
    optimizer = OldStyle([with_gradient()], 0.1)
    with optimizer.register_step_pre_hook(lambda *_: 1), pytest.raises(RuntimeError, match="returned 1"):
        optimizer.step()
    optimizer.register_step_pre_hook(lambda _, args, kwargs: (args, {"scale": kwargs["scale"] + 1}))
    assert optimizer.step(scale=2) == 3


def test_state_dict_hooks():
    optimizer, calls = optim.SGD([with_gradient()], 0.1), []
    optimizer.register_state_dict_pre_hook(lambda _: calls.append("second"))
    optimizer.register_state_dict_pre_hook(lambda _: calls.append("first"), prepend=True)
    optimizer.register_state_dict_post_hook(lambda _, state: {"packed": state})
    optimizer.register_load_state_dict_pre_hook(lambda _, state: state.pop("packed"))
    optimizer.register_load_state_dict_post_hook(lambda own: calls.append(own.param_groups[0]["lr"]))
    saved = optimizer.state_dict()
    saved["packed"]["param_groups"][0]["lr"] = 0.5
    optimizer.load_state_dict(saved)
    assert (calls, list(saved)) == (["first", "second", 0.5], ["packed"])


def warm_up_and_decay():
    optimizer = optim.SGD([with_gradient()], torch.tensor(1.0))
    parts = [lr_scheduler.LinearLR(optimizer, 0.5), lr_scheduler.MultiplicativeLR(optimizer, math.factorial)]
    return lr_scheduler.SequentialLR(optimizer, parts, [3])


def rates(scheduler, steps):
    path = []
    for _ in range(steps):
        scheduler.optimizer.step()
        scheduler.step()
        path.append(scheduler.optimizer.param_groups[0]["lr"].item())
    return path


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda scheduler: pickle.loads(pickle.dumps(scheduler))])
def test_copied_scheduler_drives_its_own_optimizer(duplicate):
    scheduler = warm_up_and_decay()
    rate = scheduler.optimizer.param_groups[0]["lr"]
    assert rates(duplicate(scheduler), 6) == rates(scheduler, 6) == pytest.approx([0.6, 0.7, 0.7, 0.7, 1.4, 8.4])
    assert scheduler.optimizer.param_groups[0]["lr"] is rate


def test_failed_load_leaves_a_scheduler_unchanged():
    scheduler, ahead = warm_up_and_decay(), warm_up_and_decay()
    rates(ahead, 2)
    broken = ahead.state_dict()
    del broken["_schedulers"][1]["lr_lambdas"]
    with pytest.raises(KeyError):
        scheduler.load_state_dict(broken)
    assert scheduler.state_dict() == warm_up_and_decay().state_dict()


def test_averaging_a_model_of_other_sizes_changes_nothing():
    averaged = swa_utils.AveragedModel(nn.Sequential(nn.Linear(1, 1), nn.Linear(1, 2)))
    before = [value.tolist() for value in averaged.state_dict().values()]
    with pytest.raises(RuntimeError, match=r"\[1, 1\].*\[2, 1\]"):
        averaged.update_parameters(nn.Sequential(nn.Linear(1, 1), nn.Linear(1, 1)))
    assert [value.tolist() for value in averaged.state_dict().values()] == before

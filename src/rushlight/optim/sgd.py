"""Stochastic gradient descent."""

from __future__ import annotations

from .._kernels import optimizers as kernel
from .._ops.creation import zeros_like
from .._tensor import Tensor
from .optimizer import Group, Optimizer, ParamsT, State, check_options


class SGD(Optimizer):
    """`velocity = momentum * velocity + (1 - dampening) * grad`, and then `param -= lr * velocity`."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: float = 0,
        nesterov: bool = False,
        *,
        maximize: bool = False,
        foreach: bool | None = None,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        check_options(differentiable, lr=lr, momentum=momentum, weight_decay=weight_decay)
        if nesterov and (momentum <= 0 or dampening != 0):
            raise ValueError(
                f"Nesterov momentum requires a momentum and zero dampening, but got {momentum} and {dampening}"
            )
        rule = {
            "lr": lr,
            "momentum": momentum,
            "dampening": dampening,
            "weight_decay": weight_decay,
            "nesterov": nesterov,
        }
        super().__init__(
            params, rule | {"maximize": maximize, "foreach": foreach, "differentiable": False, "fused": fused}
        )

    def _update(self, param: Tensor, grad: Tensor, state: State, group: Group) -> None:
        momentum = float(group["momentum"])
        is_first = momentum != 0 and state.get("momentum_buffer") is None
        if is_first:
            state["momentum_buffer"] = zeros_like(param)
        kernel.sgd(
            param._array,
            grad._array,
            state["momentum_buffer"]._array if momentum else None,
            lr=float(group["lr"]),
            momentum=momentum,
            # The velocity starts as the whole first gradient.
            dampening=0 if is_first else group["dampening"],
            weight_decay=float(group["weight_decay"]),
            nesterov=bool(group["nesterov"]),
            maximize=group["maximize"],
        )

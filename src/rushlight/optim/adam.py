"""Adam, and its variant with decoupled weight decay."""

from __future__ import annotations

from .. import _dtypes
from .._kernels import optimizers as kernel
from .._ops.creation import full, zeros_like
from .._tensor import Tensor
from .optimizer import Group, Optimizer, ParamsT, State, check_betas, check_options


def next_step(state: State) -> float:
    """Count a step in the state's "step" tensor, and return the new count."""
    counter = state.get("step", 0)
    if not isinstance(counter, Tensor):
        counter = state["step"] = full(
            (), counter, dtype=_dtypes.promote_types(_dtypes.float32, _dtypes.get_default_dtype())
        )
    count: float = counter._array.item() + 1
    counter._array[...] = count
    return count


class Adam(Optimizer):
    """Steps by the running mean of the gradient over the root of the running mean of its square."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        amsgrad: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
        decoupled_weight_decay: bool = False,
    ) -> None:
        check_options(differentiable, capturable, lr=lr, eps=eps, weight_decay=weight_decay)
        check_betas(betas)
        rule = {
            "lr": lr,
            "betas": tuple(betas),
            "eps": eps,
            "weight_decay": weight_decay,
            "amsgrad": amsgrad,
            "maximize": maximize,
        }
        hints = {"foreach": foreach, "capturable": False, "differentiable": False, "fused": fused}
        super().__init__(params, {**rule, **hints, "decoupled_weight_decay": decoupled_weight_decay})

    def _update(self, param: Tensor, grad: Tensor, state: State, group: Group) -> None:
        step = next_step(state)
        for name in ("exp_avg", "exp_avg_sq", "max_exp_avg_sq")[: 3 if group["amsgrad"] else 2]:
            if name not in state:
                state[name] = zeros_like(param)
        kernel.adam(
            param._array,
            grad._array,
            state["exp_avg"]._array,
            state["exp_avg_sq"]._array,
            state["max_exp_avg_sq"]._array if group["amsgrad"] else None,
            step=step,
            lr=float(group["lr"]),
            betas=(float(group["betas"][0]), float(group["betas"][1])),
            eps=float(group["eps"]),
            weight_decay=float(group["weight_decay"]),
            decoupled=group["decoupled_weight_decay"],
            maximize=group["maximize"],
        )


class AdamW(Adam):
    """Adam whose weight decay shrinks the parameter directly, instead of joining the gradient."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
        amsgrad: bool = False,
        *,
        maximize: bool = False,
        foreach: bool | None = None,
        capturable: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        super().__init__(
            params, lr, betas, eps, weight_decay, amsgrad,
            foreach=foreach, maximize=maximize, capturable=capturable, differentiable=differentiable, fused=fused,
            decoupled_weight_decay=True,
        )  # fmt: skip

"""What all optimizers share: parameter groups, state, and the loop over parameters."""

from __future__ import annotations

import copy
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from .._core.grad_mode import enable_grad, no_grad
from .._core.writes import check_writable, commit
from .._tensor import Tensor
from ..nn.modules.module import clear_grad

Group: TypeAlias = dict[str, Any]
State: TypeAlias = dict[str, Any]
ParamsT: TypeAlias = Iterable[Tensor] | Iterable[Group] | Iterable[tuple[str, Tensor]]


class _Required:
    def __repr__(self) -> str:
        return "<required parameter>"


# The default of an option that each parameter group must give.
required = _Required()


class Optimizer:
    """Takes tensors, (name, tensor) pairs, or groups: dicts of "params" and options that override `defaults`."""

    def __init__(self, params: ParamsT, defaults: dict[str, Any]) -> None:
        if isinstance(params, Tensor):
            raise TypeError(
                f"an optimizer takes an iterable of Tensors or dicts, but got one Tensor of size {list(params.shape)}"
            )
        self.defaults = defaults
        self.state: defaultdict[Tensor, State] = defaultdict(dict)
        self.param_groups: list[Group] = []
        given: list[Any] = list(params)
        if not given:
            raise ValueError("optimizer got an empty parameter list")
        for group in given if isinstance(given[0], dict) else [{"params": given}]:
            self.add_param_group(group)

    def add_param_group(self, param_group: Group) -> None:
        """Start optimizing more parameters, with options of their own."""
        if not isinstance(param_group, dict) or isinstance(param_group["params"], set):
            raise TypeError(f"a parameter group is a dict whose 'params' have an order, but got {param_group!r}")
        given = param_group["params"]
        entries = [given] if isinstance(given, Tensor) else list(given)
        names = [entry[0] for entry in entries if isinstance(entry, tuple)]
        params = [entry[1] if isinstance(entry, tuple) else entry for entry in entries]
        if names and len(names) != len(params):
            raise ValueError(f"either all parameters have names or none has, but {len(names)} of {len(params)} do")
        known = {id(param) for group in self.param_groups for param in group["params"]}
        for position, param in enumerate(params):
            if not isinstance(param, Tensor):
                raise TypeError(
                    f"optimizer can only optimize Tensors, but parameter {position} is a {type(param).__name__}"
                )
            if not (param.is_leaf or param.retains_grad):
                raise ValueError(f"can't optimize a non-leaf Tensor: parameter {position} was made by {param.grad_fn}")
            if id(param) in known:
                raise ValueError(
                    f"parameter {position}, of size {list(param.shape)}, is already in another parameter group"
                )
        if absent := [name for name, value in self.defaults.items() if value is required and name not in param_group]:
            raise ValueError(f"a parameter group lacks the required options {absent}")
        param_group.update(params=params, **({"param_names": names} if names else {}))
        param_group.update({name: value for name, value in self.defaults.items() if name not in param_group})
        self.param_groups.append(param_group)

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Clear the gradient of every parameter."""
        for group in self.param_groups:
            for param in group["params"]:
                clear_grad(param, set_to_none)

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Update each parameter that has a gradient. `closure` is called first, and its result returned."""
        with enable_grad():
            loss = None if closure is None else closure()
        with no_grad():
            work = [
                (param, group) for group in self.param_groups for param in group["params"] if param._grad is not None
            ]
            for param, _ in work:
                check_writable(f"{type(self).__name__}.step", param, recorded=False)
            for param, group in work:
                self._update(param, param._grad, self.state[param], group)
                commit(param, None)
        return loss

    def _update(self, param: Tensor, grad: Tensor, state: State, group: Group) -> None:
        """The update rule for one parameter, which is all that our own optimizers define."""
        raise NotImplementedError(f"{type(self).__name__} must implement step()")

    def state_dict(self) -> dict[str, Any]:
        """The state and the groups, with each parameter replaced by its position."""
        positions: dict[Any, int] = {}
        for position, param in enumerate(param for group in self.param_groups for param in group["params"]):
            positions.setdefault(param, position)
        groups = [
            {name: value for name, value in group.items() if name != "params"}
            | {"params": [positions[p] for p in group["params"]]}
            for group in self.param_groups
        ]
        state = {positions.get(key, key): value for key, value in self.state.items() if value}
        return {"state": state, "param_groups": groups}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Take the state and the options from a `state_dict()`. If it does not fit, nothing changes."""
        saved_groups = copy.deepcopy(state_dict["param_groups"])
        ours, theirs = ([len(group["params"]) for group in groups] for groups in (self.param_groups, saved_groups))
        if ours != theirs:
            raise ValueError(f"the loaded state has parameter groups of sizes {theirs}, but the optimizer's are {ours}")
        params: dict[Any, Tensor] = {}
        for saved, own in zip(saved_groups, self.param_groups, strict=True):
            params.update(zip(saved["params"], own["params"], strict=True))
            saved.update({name: value for name, value in own.items() if name == "params" or name not in saved})
        state = {params.get(key, key): _fitted(value, params.get(key)) for key, value in state_dict["state"].items()}
        self.__setstate__({"state": defaultdict(dict, state), "param_groups": saved_groups})

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("defaults", "state", "param_groups")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)

    def __repr__(self) -> str:
        lines = [f"{type(self).__name__} ("]
        for position, group in enumerate(self.param_groups):
            lines += [""] * (position > 0) + [f"Parameter Group {position}"]
            lines += [f"    {name}: {group[name]}" for name in sorted(group) if name != "params"]
        return "\n".join([*lines, ")"])


def _fitted(value: Any, param: Tensor | None, name: object = None) -> Any:
    """A copy of loaded state, in the type of its parameter."""
    if isinstance(value, Tensor):
        follows = param is not None and name != "step" and value.is_floating_point() and param.is_floating_point()
        return value.detach().to(param.dtype if param is not None and follows else value.dtype, copy=True)
    if isinstance(value, dict):
        return {key: _fitted(item, param, key) for key, item in value.items()}
    return type(value)(_fitted(item, param) for item in value) if type(value) in (list, tuple) else value


def check_options(differentiable: bool = False, capturable: bool = False, **non_negative: float | Tensor) -> None:
    if differentiable or capturable:
        raise NotImplementedError(f"differentiable={differentiable} and capturable={capturable}: neither is supported")
    for name, value in non_negative.items():
        if not value >= 0:
            raise ValueError(f"Invalid {name} value: {value}; it must not be negative")


def check_betas(betas: tuple[float, float]) -> None:
    if len(betas) != 2 or not all(0 <= beta < 1 for beta in betas):
        raise ValueError(f"Invalid betas {betas}: they must be two numbers in [0, 1)")

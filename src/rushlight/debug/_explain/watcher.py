"""The observer behind `explain`: it keeps the record of the run, and tells the checks what happens."""

from __future__ import annotations

import contextlib
import contextvars
import threading
import weakref
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ..._core.grad_mode import mode
from ..._core.graph import Gradient, Node, next_sequence_number
from ..._core.observers import Observer, observers, resting, wake
from ..._core.storage import Storage
from ..._tensor import Tensor
from ...autograd._source_lines import UNKNOWN, Line, line_of, user_line
from ...nn import Module, Parameter
from ...nn.modules.module import register_module_forward_hook, register_module_forward_pre_hook
from ...optim import Optimizer
from .backward import Pass
from .calls import SCALE, user_call
from .checks import CHECKS
from .checks.base import Check, Op, Update
from .cuts import Cut
from .findings import Finding
from .flow import FROM_GRADIENT, NOTHING, Flow, Note, Visit, is_leaf, joined, node_of, note_of
from .forward import note_write
from .naming import lone_origin
from .non_finite import is_finite
from .parameters import Leaf
from .rest import Rest
from .run import Curve, Run
from .sites import Call, Site, tensors_in
from .values import fingerprint, number_in
from .verdicts import BRIEFLY, cut_finding, verdicts
from .zeros import is_zero

EVENTS = tuple(name for name in vars(Observer) if not name.startswith("_"))
_INPUTS_KEPT = 1024
_OF_GRADIENT = Note(FROM_GRADIENT)
# The checks' own arithmetic must not warn. NumPy keeps that setting in a context variable.
_SILENT = contextvars.Context()
_SILENT.run(np.seterr, all="ignore")


class Watcher(Observer):
    def __init__(self, report: Callable[[Finding], None]) -> None:
        self.run = run = Run(report)
        self._tracker, self._leaves, self._thread = run.tracker, run.leaves, run.thread
        self._lock = threading.RLock()
        self._hooks = contextlib.ExitStack()
        self.parameters = 0
        self._sites: dict[tuple[type, Line, bool, bool], Site] = {}
        # The supervised loss that has run since the last pass.
        self._criterion: str | None = None
        self._rest, self._owner = Rest(), threading.get_ident()

        checks = [check(run) for check in CHECKS]
        self._listeners = {
            event: [getattr(check, event) for check in checks if getattr(type(check), event) is not default]
            for event in dir(Check)
            if not event.startswith("_") and callable(default := getattr(Check, event))
        }
        self._op_checks: defaultdict[str, list[Check]] = defaultdict(list)
        for check in checks:
            for name in check.ops:
                self._op_checks[name].append(check)

    def start(self) -> None:
        observers.append(self)
        self._hooks.enter_context(register_module_forward_pre_hook(self.before_module))
        self._hooks.enter_context(register_module_forward_hook(self.after_module, always_call=True))

    def stop(self) -> None:
        observers.remove(self)
        self._hooks.close()

    def _tell(self, event: Callable[..., None], *arguments: object) -> None:
        if listeners := self._listeners[event.__name__]:
            with self._lock:
                for listener in listeners:
                    _SILENT.copy().run(listener, *arguments)

    # Ops

    def _site(self) -> tuple[Line, str] | None:
        """Where an op belongs. Those of a derivative belong to its op, and matter only if they are recorded."""
        if not self._thread.passes:
            return user_call()
        if not mode.enabled:
            return None
        node = self._thread.passes[-1].running
        return (node and line_of(node)) or user_line(), "backward"

    def after_op(self, name: str, results: Sequence[Tensor], inputs: Sequence[object]) -> None:
        if not results or (site := self._site()) is None:
            return
        line, called = site
        self.run.is_scaled |= called == SCALE
        flow = self._tracker.op(name, results, inputs, line, called)
        result = results[0]
        if flow is NOTHING:
            self._count_plain_op(result)
        else:
            self._rest.after_model_op(result._edge is not None)
        checks = self._op_checks.get(name, ())
        if checks or (result._marks is not None and note_of(result).fault is not None):
            op = Op(name, result, inputs, flow, line, called)
            if note_of(result).fault is not None:
                self._tell(Check.on_fault, op)
            if name in ("comparison", "SubBackward0") and len(inputs) == 2 and self._thread.call is None:
                self._note_scored(*inputs)
            for check in checks:
                _SILENT.copy().run(check.on_op, op)

    def _count_plain_op(self, result: Tensor) -> None:
        thread = self._thread
        if thread.call or thread.passes or thread.steps or not mode.enabled or threading.get_ident() != self._owner:
            return
        if self._rest.is_due_after_plain_op(result._array.size) and self in observers:
            observers.remove(self)
            resting.append(self)

    def after_write(self, name: str, target: Tensor, sources: Sequence[object]) -> None:
        if (site := self._site()) is None:
            return
        leaf = self._tracker.write(name, target, sources, is_stepping=bool(self._thread.steps))
        if leaf is not None and (tensor := leaf.tensor()) is not None:
            self._update(Update(site[0], [(leaf, tensor._grad)], None))

    def on_export(self, tensor: Tensor) -> None:
        if not self._thread.passes:
            self._tracker.export(tensor)
            for site in self.run.flow(tensor).sources:
                site.is_exported = True

    def on_recording_off(self, decorated: Callable[..., Any] | None) -> None:
        self._tracker.recording_off(decorated)

    # Modules and losses

    def before_module(self, module: Module, args: tuple[Any, ...]) -> None:
        wake()
        if self._thread.passes or self not in observers:
            return
        if (call := self._thread.call) is None:
            key = type(module), (line := user_line()), mode.enabled, module.training
            site = self._sites.get(key) or self._sites.setdefault(key, Site(line))
            self._thread.call = call = Call(site, [], next(iter(tensors_in(args)), None))
            site.calls += 1
            if (mark := fingerprint(call.input)) is not None and (
                mark in site.inputs or len(site.inputs) < _INPUTS_KEPT
            ):
                site.inputs[mark] = draws = site.inputs.get(mark, 0) + 1
                site.draws = max(site.draws, draws)
        call.modules.append(module)
        for listener in self._listeners["on_layer"]:
            listener(call, module, args)

    def after_module(self, module: Module, _args: object, output: object) -> None:
        if (call := self._thread.call) is None or self._thread.passes or call.modules[-1] is not module:
            return
        if len(call.modules) > 1:
            call.modules.pop()
            return
        self._thread.call = None
        outputs, source = tensors_in(output), Flow(NOTHING.live, {}, frozenset((call.site,)))
        self._tell(Check.after_call, call, outputs)
        for tensor in outputs:
            # What has no parameters behind it, such as a transform's result, is still data.
            if not is_leaf(tensor) and self.run.flow(tensor).leaves:
                note = note_of(holder := node_of(tensor) or tensor)
                holder._note = Note(joined((note.flow, source)), note.fault, note.broadcast, None, note.entering)

    def on_loss(self, name: str, input: Tensor, target: Tensor | None, reduction: str) -> None:
        if isinstance(input, Tensor) and not self._thread.passes:
            if self._note_scored(input, target):
                self._criterion = name if input._requires_grad else self._criterion
                # A model may compute its own loss.
                if (call := self._thread.call) is not None:
                    call.site.score(user_line())
            self._tell(Check.on_loss, name, input, target, reduction)

    def _note_scored(self, first: object, second: object) -> bool:
        """Whether one is data, and the other then counts as a prediction of it."""
        for guess, truth in ((first, second), (second, first)):
            if isinstance(guess, Tensor) and self.run.is_data(truth) and (flow := self.run.flow(guess)).leaves:
                for site in flow.sources:
                    site.score(user_line())
                return True
        return False

    def on_broadcast_loss(self, input: Tensor, target: Tensor) -> None:
        self._tell(Check.on_broadcast_loss, input, target)

    def on_dropout(self) -> None:
        self._tell(Check.on_dropout)

    def on_mode(self, module: Module) -> None:
        self._tell(Check.on_mode, module)

    def on_epoch(self, loader: Any) -> None:
        self._tell(Check.on_epoch, loader)

    def after_load(self, module: Module, state: Mapping[str, Any], missing: list[str], unexpected: list[str]) -> None:
        self._tell(Check.after_load, module, state, missing, unexpected)

    # The backward pass

    def before_backward(self, outputs: Sequence[Tensor], wanted: Sequence[Tensor] | None, accumulate: bool) -> None:
        run, flow = self.run, self.run.flow(*outputs)
        visit = Visit(user_line(), run.updates, next_sequence_number())
        self._thread.passes.append(current := Pass(flow, accumulate, self._leaves, visit))
        with self._lock:
            involved = flow.leaves
            if wanted is not None:
                involved &= {self._leaves[tensor] for tensor in wanted if is_leaf(tensor)}
                for origin in filter(None, map(lone_origin, wanted)):
                    self._leaves[origin[0]].is_input |= not isinstance(origin[0], Parameter)
            self._leaves.introduce(involved)
            if accumulate and len(outputs) == 1:
                self._plot(outputs[0], is_new_model=not any(leaf.passes for leaf in involved))
            blame = flow.blame()
            for leaf in involved:
                tensor = leaf.tensor()
                if not leaf.passes:
                    leaf.joined_at = run.updates
                leaf.passes += 1
                leaf.cut = blame.get(leaf, leaf.cut)
                leaf.is_updated |= leaf.is_reloaded
                leaf.is_input |= not (accumulate or leaf.is_parameter)
                if tensor is not None and tensor._marks is not None:
                    leaf.is_input |= bool(note_of(tensor).flow.cuts)
                    if tensor._has_optimizer:
                        self._note_optimized(leaf)
                self._count(leaf)
            for site in flow.sources:
                site.feeds_loss = True
            for output in outputs:
                if not output._requires_grad:
                    self._report_severed(run.flow(output))
                self._tell(Check.on_root, output, current)

    def _count(self, leaf: Leaf) -> None:
        if not leaf.is_counted:
            leaf.is_counted = True
            self.parameters += leaf.is_trainable

    def _plot(self, loss: Tensor, is_new_model: bool) -> None:
        criterion, self._criterion = self._criterion, None
        node, array = node_of(loss), loss._array
        if node is None or type(array) is not np.ndarray or array.size != 1 or array.dtype.kind == "c":
            return
        line = line_of(node) or UNKNOWN
        if is_new_model or line not in self.run.curves:
            self.run.curves[line] = Curve(line)
        curve = self.run.curves[line]
        curve.criterion = criterion
        curve.add(float(array.item()) if is_finite(array) else float("inf"))

    def _report_severed(self, flow: Flow) -> None:
        """`backward` is about to raise. Of the loss's cuts, name the one before what is meant to learn."""
        blame = flow.blame()
        learners = [leaf for leaf in blame if leaf.has_optimizer] or list(blame)
        cuts = [cut for cut in flow.cuts if any(blame[leaf] == cut for leaf in learners)]
        if cuts:
            names = self.run.names(leaf for leaf in learners if blame[leaf] == cuts[0])
            self.run.report(cut_finding(cuts[0], names, self._tracker))

    def before_derivative(self, node: Node, grads: Sequence[Tensor | None]) -> None:  # noqa: ARG002
        if passes := self._thread.passes:
            passes[-1].derivative_begins(node)

    def after_derivative(self, node: Node, results: Sequence[Gradient]) -> None:
        if passes := self._thread.passes:
            passes[-1].derivative_found(node, results)

    def on_overwritten(self, node: Node, storage: Storage, saved_at: int) -> None:
        self._tell(Check.on_overwritten, node, storage, saved_at)

    def after_backward(self, results: Sequence[Tensor | None] | None) -> None:
        if not self._thread.passes:
            return
        done = self._thread.passes.pop()
        with self._lock:
            self.run.passes += 1
            if results is None:
                # The error says more than a pass that stopped halfway can.
                for leaf in done.flow.leaves:
                    leaf.cut = None
                self._tell(Check.on_failed_pass, done)
                return
            self._rest.after_pass(bool(self.run.steppers), bool(done.flow.sources))
            self._record_gradients(done)
            self._tell(Check.on_pass, done)
            for result in results:
                if result is not None and not done.accumulate and not result._requires_grad:
                    result._note = Note(done.flow.severed(Cut("grad", user_line())))
            self._tracker.exports.clear_innocent()
            if self.run.passes % BRIEFLY == 0:
                self.review(False)

    def _record_gradients(self, done: Pass) -> None:
        for leaf in done.reached:
            leaf.has_gradient = True
            if leaf in done.nonzero:
                leaf.has_been_nonzero, leaf.zeroing, leaf.zero_passes, leaf.zero_steps = True, None, 0, 0
            else:
                leaf.zeroing = done.zeroed.get(leaf)
                leaf.zero_passes += 1
            if done.accumulate:
                leaf.accumulations += 1
                self.run.most_accumulations = max(self.run.most_accumulations, leaf.accumulations)
                leaf.is_pending = True
                if (tensor := leaf.tensor()) is not None and (grad := tensor._grad) is not None and not grad._edge:
                    grad._note = _OF_GRADIENT

    # Optimizers

    def _note_optimized(self, leaf: Leaf) -> None:
        leaf.has_optimizer = True
        self.run.optimizes.add(Parameter if leaf.is_parameter else Tensor)

    def on_parameters(self, optimizer: Optimizer, parameters: Sequence[Tensor]) -> None:
        tensors = [each for each in parameters if isinstance(each, Tensor)]
        leaves = [self._leaves[tensor] for tensor in tensors]
        stepper = self.run.stepper(optimizer)
        stepper.leaves += leaves
        self._tell(Check.on_parameters, optimizer, tensors)

    def on_zero_grad(self) -> None:
        self._tell(Check.on_zero_grad)

    def on_clip(self, parameters: Sequence[Tensor], limit: float) -> None:
        self._tracker.gradient_reads += 1
        self._tell(Check.on_clip, parameters, limit)

    def on_schedule(self, scheduler: Any, metric: float | None) -> None:
        self._tell(Check.on_schedule, scheduler, metric)

    def before_step(self, optimizer: Optimizer) -> None:  # noqa: ARG002
        self._thread.steps.append(False)

    def after_step(self, optimizer: Optimizer) -> None:
        """Judged afterwards, since a closure clears and fills the gradients during the step."""
        steps = self._thread.steps
        is_wrapper = bool(steps) and steps.pop()
        steps[:] = [True] * len(steps)
        params = [param for group in vars(optimizer).get("param_groups", ()) for param in group["params"]]
        line, gradients = user_line(), [(self._leaves[param], param._grad) for param in params]
        with self._lock:
            self.run.steps += not steps
            for leaf, _ in gradients:
                self._note_optimized(leaf)
                leaf.is_stepped = True
            if is_wrapper or not params:
                return
            stepper, is_fed = self.run.stepper(optimizer), False
            for param, (leaf, grad) in zip(params, gradients, strict=True):
                leaf.zero_steps += 1
                if param._requires_grad:
                    leaf.cut_at_step = leaf.cut
                if grad is not None:
                    note_write(param, line)
                    if not (is_fed and leaf.has_gradient) and not is_zero(grad._array):
                        is_fed = leaf.has_gradient = True
            stepper.leaves, stepper.step_line = [leaf for leaf, _ in gradients], line
            if not (stepper.steps or self.run.passes):
                # No backward pass has looked their names up, and there may never be one.
                self._leaves.introduce(stepper.leaves)
                for leaf in stepper.leaves:
                    self._count(leaf)
            stepper.settings = optimizer.param_groups[0] | {"params": None}
            stepper.rate = max(number_in(group.get("lr")) for group in optimizer.param_groups)
            stepper.highest_rate = max(stepper.rate, stepper.highest_rate)
            stepper.steps += 1
            stepper.fed_steps += is_fed
            stepper.idle_steps = 0 if is_fed else stepper.idle_steps + 1
            self._update(Update(line, gradients, stepper))
            self._rest.after_step()

    def _update(self, update: Update) -> None:
        run = self.run
        run.updates += 1
        self._tell(Check.on_update, update)
        for leaf, grad in update.gradients:
            leaf.updates += grad is not None
            leaf.spent, leaf.has_grown, leaf.is_pending = None if grad is None else weakref.ref(grad), False, False
        while run.suspicions:
            run.report(run.suspicions.pop(next(iter(run.suspicions))))
        for site in list(self._sites.values()):
            site.inputs.clear()

    # Verdicts

    def review(self, is_final: bool, has_failed: bool = False) -> None:
        run = self.run
        with self._lock:
            alive, dead, self._leaves.dead = list(self._leaves.alive.values()), self._leaves.dead, []
            everyone = alive + dead
            run.has_failed = has_failed
            run.has_changed_weights |= bool(run.updates) or any(leaf.is_updated for leaf in everyone)
            self._tell(Check.review, everyone, is_final)
            finished, going_on = (everyone, []) if is_final else (dead, alive)
            for finding in verdicts(run, everyone, finished, going_on):
                run.report(finding)

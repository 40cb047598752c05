"""An optimizer that holds other parameters than the model now has."""

from __future__ import annotations

from ..findings import Finding, others
from ..parameters import Leaf, names_of
from ..run import Stepper
from ..verdicts import PATIENTLY
from .base import Check


class StaleOptimizer(Check):
    def review(self, leaves: list[Leaf], is_final: bool) -> None:
        strays = [
            leaf
            for leaf in leaves
            if leaf.is_parameter and leaf.accumulations >= (2 if is_final else PATIENTLY)
            if leaf.home is not None and leaf.home.hidden_by is None
            if not (leaf.has_optimizer or leaf.is_updated or leaf.is_input)
        ]  # fmt: skip
        for stepper in self.run.steppers if strays else ():
            if not stepper.steps:
                continue
            if heirs := _heirs(stepper, strays):
                title = "the optimizer holds parameters that the model does not use"
                fix = "Make the optimizer from the model that is trained, after its last layer has been replaced."
            elif heirs := _unfrozen(stepper, strays):
                title = "parameters were unfrozen, but the optimizer does not hold them"
                fix = "Give them to `optimizer.add_param_group`, or make a new optimizer."
            else:
                continue
            first = min(heirs, key=lambda leaf: leaf.order)
            for leaf in heirs:
                leaf.is_explained = True
            detail = "It keeps the tensors that it was given here, whatever becomes of the model."
            made = first.made_at, "The parameters that get the gradients were made here."
            related = others(stepper.line, made, (first.used, "Used here."))
            self.run.report(Finding("stale-optimizer", title, stepper.line, detail, related, names_of(heirs), fix))


def _heirs(stepper: Stepper, strays: list[Leaf]) -> list[Leaf]:
    """Those that have taken the place of the optimizer's own."""
    if not stepper.fed_steps:
        # Its own may also lack gradients because of a cut, which is another finding.
        return [] if any(leaf.cut or leaf.accumulations for leaf in stepper.leaves) else strays
    newer = [leaf for leaf in strays if leaf.order > stepper.known]
    if stepper.idle_steps >= 3 and not any(leaf.zero_passes for leaf in stepper.leaves):
        return newer
    return [] if all(leaf.passes or leaf.home for leaf in stepper.leaves) else _in_its_model(stepper, newer)


def _unfrozen(stepper: Stepper, strays: list[Leaf]) -> list[Leaf]:
    """Those that began to get gradients in the middle of the training. A judge sees both output and target."""
    start = min((leaf.joined_at for leaf in stepper.leaves if leaf.passes), default=None)
    late = [leaf for leaf in _in_its_model(stepper, strays) if start is not None and leaf.joined_at > start]
    return [] if any(len(leaf.applied_to) > 1 for leaf in late) else late


def _in_its_model(stepper: Stepper, leaves: list[Leaf]) -> list[Leaf]:
    models = {leaf.home.model for leaf in stepper.leaves if leaf.home}
    return [leaf for leaf in leaves if leaf.home and leaf.home.model in models]

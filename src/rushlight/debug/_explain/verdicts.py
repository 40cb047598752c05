"""Deciding from a parameter's whole record whether something is wrong with it.

One pass proves little: a generator gets nothing from the discriminator's loss, and a layer below one that
starts at zero gets zeros at first. So these verdicts wait for the end, or for enough passes to be sure.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from ..._tensor import Tensor
from ...autograd._source_lines import Line
from ...nn import Parameter
from .cuts import Cut
from .findings import Finding, others, subject
from .forward import Tracker
from .parameters import Leaf, names_of
from .run import Run
from .values import values_of
from .zeros import Cause, Zeroing, is_zero

# The passes to wait before the end: for what can hardly be meant, and for what might be a warm-up.
BRIEFLY, PATIENTLY = 20, 1000
# Fewer passes may be one accumulation, or a look at the gradients.
REPEATEDLY = 8
# Each step wakes one more of the layers that start at zero.
_STEPS_TO_WAKE = 5

_STAY = "Keep the value a tensor and use torch's own functions on it. Join tensors with `torch.stack`."
_SMOOTH = "Train on a smooth stand-in, such as {}, and keep this for metrics."
_FREEZE = " To freeze them on purpose, call `requires_grad_(False)` on them."
_CUTS = {
    "detach": ("Detaching drops the history here.", "Use the tensor itself, without detaching it." + _FREEZE),
    "data": ("Going through `.data` or a copy into a weight drops the history.", "Use the tensor itself."),
    "no_grad": ("Nothing is recorded under this.", "Move what should learn out from under it." + _FREEZE),
    "item": ("The value becomes a Python number here, and comes back without its history.", _STAY),
    "tolist": ("The values become a list here, and come back without their history.", _STAY),
    "numpy": ("The values go to NumPy here, and come back without their history.", _STAY),
    "tensor": (
        "A new tensor copies the values here, but not their history.",
        "Use the tensor itself, or `clone()` or `to()`. Join tensors with `torch.stack`.",
    ),
    "full": ("The fill value is read as a plain number here.", "Use `value.expand(shape)`."),
    "Parameter": (
        "A new Parameter starts a history of its own.",
        "Use the computed tensor itself, as in `F.linear(x, weight)`.",
    ),
    "comparison": ("A comparison has no gradient.", _SMOOTH.format("sigmoid")),
    "indices": ("Indices have no gradient.", _SMOOTH.format("the scores themselves, softmax or gumbel_softmax")),
    "cast": ("Integers have no gradient.", "Keep the value in floating point, and cast only for metrics."),
    "sample": ("`sample()` records nothing.", "Use `rsample()`, or put the sample's `log_prob` in the loss."),
    "apply": ("This Function passes no gradient back.", "Return one from `backward` for each tensor that needs one."),
    "grad": ("These gradients were computed without a history.", "Pass `create_graph=True`."),
}


def verdicts(run: Run, everyone: list[Leaf], finished: Iterable[Leaf], going_on: Iterable[Leaf]) -> Iterator[Finding]:
    cuts: defaultdict[Cut, list[Leaf]] = defaultdict(list)
    zeros: defaultdict[Zeroing, list[Leaf]] = defaultdict(list)
    orphans: defaultdict[object, list[Leaf]] = defaultdict(list)
    for is_final, leaves in ((True, finished), (False, going_on)):
        for leaf in leaves:
            if not leaf.passes or not leaf.is_trainable:
                continue
            if (cut := _harmful_cut(leaf, run, everyone)) and (is_final or leaf.passes >= PATIENTLY):
                cuts[cut].append(leaf)
            if leaf.zeroing and _is_stuck_at_zero(leaf, leaf.zeroing, run, is_final):
                zeros[leaf.zeroing._replace(follows_layer=False)].append(leaf)
            is_hidden = leaf.home is not None and leaf.home.hidden_by is not None
            is_due = is_final or leaf.accumulations >= (BRIEFLY if is_hidden else PATIENTLY)
            if is_due and _is_orphan(leaf, run, everyone):
                orphans[_birthplace(leaf)].append(leaf)
    for cut, group in cuts.items():
        yield cut_finding(cut, names_of(group), run.tracker)
    for zeroing, group in zeros.items():
        has_died = all(leaf.has_been_nonzero for leaf in group)
        yield zeroing.finding(names_of(group), has_died, others(zeroing.line, *_zero_starts(zeroing, everyone)))
    last_optimizer = next((stepper.line for stepper in reversed(run.steppers) if stepper.steps), None)
    for group in orphans.values():
        yield _orphan_finding(group, last_optimizer)


def advice_on(cut: Cut) -> tuple[str, str]:
    """What happens at a cut, and how to do without it."""
    return _CUTS.get(cut.kind, (f"`{cut.kind}` gives values without a history.", "Use the tensors themselves."))


def cut_finding(cut: Cut, names: tuple[str, ...], tracker: Tracker) -> Finding:
    detail, fix = advice_on(cut)
    inside = (tracker.first_unrecorded.get(cut), "This runs while recording is off.")
    title = f"no gradient reaches {subject(names) if names else 'the inputs'}, because the graph is cut"
    return Finding("cut", title, cut.line, detail, others(cut.line, inside), names, fix)


def _harmful_cut(leaf: Leaf, run: Run, everyone: list[Leaf]) -> Cut | None:
    # What is updated by hand without a gradient is a moving average or a target network.
    if leaf.has_gradient or leaf.is_updated or leaf.cut is None:
        return None
    if run.steps:
        return leaf.cut_at_step
    if run.optimizes:
        return leaf.cut if leaf.has_optimizer else None
    # With no optimizer to say what is meant to learn, a separate model that only gives targets is not.
    if leaf.home is None or leaf.cut.kind not in ("detach", "data", "no_grad"):
        return leaf.cut
    if any(other.has_gradient for other in _same_model(leaf, everyone)):
        return leaf.cut
    is_frozen = leaf.home.is_in_eval_mode or leaf.is_loaded
    return leaf.cut if leaf.cut in run.tracker.feeding_layers and not is_frozen else None


def _is_stuck_at_zero(leaf: Leaf, zeroing: Zeroing, run: Run, is_final: bool) -> bool:
    if run.optimizes and not leaf.has_optimizer:
        return False
    cause = zeroing.cause
    if leaf.has_been_nonzero:
        has_died = cause is Cause.DEAD and zeroing.follows_layer
        return has_died and leaf.zero_passes >= (_STEPS_TO_WAKE if is_final else PATIENTLY)
    if cause is Cause.PRODUCT and (leaf.zero_steps if run.steps else leaf.zero_passes) < _STEPS_TO_WAKE:
        return False
    return is_final or leaf.zero_passes >= (BRIEFLY if cause in (Cause.STEP, Cause.DRAW) else PATIENTLY)


def _zero_starts(zeroing: Zeroing, everyone: list[Leaf]) -> Iterable[tuple[Line, str]]:
    """Where the weights that a product's line uses were set to the zeros that they still hold."""
    starts: dict[Line, str] = {}
    for leaf in everyone if zeroing.cause is Cause.PRODUCT else ():
        if leaf.initialized is not None and leaf.used == zeroing.line and len(leaf.shape) > 1:
            weight = values_of(leaf.tensor())
            if weight is not None and is_zero(weight):
                starts[leaf.initialized] = f"{leaf.name} is set to zero here."
    return starts.items()


def _is_orphan(leaf: Leaf, run: Run, everyone: list[Leaf]) -> bool:
    if not leaf.accumulations or leaf.has_optimizer or leaf.is_updated or leaf.is_input or leaf.is_explained:
        return False
    home = leaf.home
    if home is not None and home.is_in_eval_mode:
        return False
    if home is not None and home.hidden_by is not None:
        is_learning = Parameter in run.optimizes or any(other.is_updated for other in _same_model(leaf, everyone))
        return is_learning and not leaf.is_loaded
    if not run.steps:
        return False
    if not leaf.is_parameter:
        return run.optimizes == {Tensor} and leaf.accumulations > 1
    # A pretrained part may be left alone, and so may a judge that sees both the output and the target.
    model = _same_model(leaf, everyone)
    is_judge = not any(other.has_optimizer for other in model) and any(len(other.applied_to) > 1 for other in model)
    return Parameter in run.optimizes and not (leaf.is_loaded or is_judge)


def _same_model(leaf: Leaf, everyone: list[Leaf]) -> list[Leaf]:
    return [other for other in everyone if leaf.home and other.home and other.home.model == leaf.home.model]


def _birthplace(leaf: Leaf) -> object:
    """What the orphans that share a finding have in common."""
    if leaf.home is None:
        return leaf.made_at or leaf.used
    return leaf.home.model if leaf.home.hidden_by is None else (leaf.home.hidden_by, leaf.home.attribute)


def _orphan_finding(group: list[Leaf], optimizer: Line | None) -> Finding:
    first = min(group, key=lambda leaf: leaf.order)
    home, names, made = first.home, names_of(group), first.made_at
    detail = "Made here, but never given to an optimizer."
    fix = "Give them to the optimizer, and make it only once the model is complete." + _FREEZE
    if home is None:
        fix = "Make layers once, in `__init__`, so that the optimizer gets them from `parameters()`."
    elif home.hidden_by is not None and home.container is not None:
        methods = [getattr(vars(cls).get("__init__"), "__code__", None) for cls in home.hidden_by.__mro__]
        made = next((line for line, code in first.made if code in methods), made)
        if issubclass(home.container, Tensor):
            detail = f"`{home.attribute}` is a plain tensor, which `parameters()` leaves out."
            fix = "Wrap it in `nn.Parameter`."
        else:
            kind = "Dict" if issubclass(home.container, dict) else "List"
            detail = (
                f"`{home.attribute}` is a plain {home.container.__name__}, which `parameters()` does not look into."
            )
            fix = f"Keep layers in an `nn.Module{kind}`, and parameters in an `nn.Parameter{kind}`."
    elif made is None:
        detail = "Used here, but never given to an optimizer."
    line = made or first.used
    title = f"no optimizer updates {subject(names)}, although gradients arrive"
    is_left_out = home is not None and home.hidden_by is None
    related = others(
        line, (first.used, "Used here."), (optimizer if is_left_out else None, "The optimizer lacks them.")
    )
    return Finding("no-optimizer", title, line, detail, related, names, fix)

"""Functions and constructors that are no public ops also name an argument of a wrong type, and show it."""

import pickle

import pytest

import rushlight as torch
from rushlight import fx, nn
from rushlight.vision import ops, transforms
from rushlight.vision.transforms import functional, v2

IMAGE, BOXES = torch.zeros(3, 8, 8), torch.tensor([[0.0, 0, 4, 4]])
CASES = {
    "crop.*'top' must be int, but got None": lambda: functional.crop(IMAGE, None, 0, 2, 2),
    "'brightness_factor' must be float, but got 'x'": lambda: v2.functional.adjust_brightness(IMAGE, "x"),
    r"nms.*'scores' must be Tensor, but got \[0.5\]": lambda: ops.nms(BOXES, [0.5], 0.5),
    r"RandomRotation\(degrees=None": lambda: transforms.RandomRotation(None),
    "p must be a number, but got '0.5'": lambda: transforms.RandomHorizontalFlip("0.5")(IMAGE),
    "p must be a number, but got None": lambda: v2.RandomEqualize(None),
    "size must be one number or two, but got None": lambda: v2.CenterCrop(None),
    "can be traced, but got 3": lambda: fx.symbolic_trace(3),
    "expected a traced module.*Linear": lambda: fx.Interpreter(nn.Linear(1, 1)),
    "needs a traced module, but got Linear": lambda: fx.replace_pattern(nn.Linear(1, 1), torch.neg, torch.abs),
    "'input_names' must be .*, but got 1": lambda: torch.onnx.export(nn.ReLU(), (IMAGE,), input_names=1),
}


@pytest.mark.parametrize("message", CASES)
def test_the_error_shows_the_argument(message):
    with pytest.raises(TypeError, match=message):
        CASES[message]()


def test_an_error_in_the_users_own_function_stays_as_it_is():
    with pytest.raises(TypeError, match=r"^bad operand type for unary -: 'str'$"):
        ops.Conv2dNormActivation(3, 4, norm_layer=lambda channels: -str(channels))


@pytest.mark.parametrize("function", [functional.crop, ops.nms, torch.hub.load, torch.distributed.all_reduce])
def test_such_a_function_still_pickles(function):
    assert pickle.loads(pickle.dumps(function)) is function

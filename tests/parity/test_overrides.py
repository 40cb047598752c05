"""`__torch_function__` is asked once about each public op, and is told what PyTorch would tell it."""

import functools
import inspect

import pytest
import torch

import rushlight

NAMESPACES = ("", "Tensor", "nn.functional", "fft", "linalg", "special", "nn.init")


def namespace(library, path):
    return functools.reduce(getattr, path.split("."), library) if path else library


def shared_ops():
    overridable = torch.overrides.get_testing_overrides()
    for path in NAMESPACES:
        for name in dir(namespace(rushlight, path)):
            theirs = inspect.getattr_static(namespace(torch, path), name, None)
            if not hasattr(namespace(rushlight, path), name) or name in ("__reduce_ex__", "_grad"):
                continue
            if inspect.isdatadescriptor(theirs):
                theirs = theirs.__get__
            if callable(theirs) and theirs in overridable:
                yield f"{path}.{name}".lstrip(".")


def spying_class(library, calls):
    class Spy(library.Tensor):
        @classmethod
        def __torch_function__(cls, func, types, args=(), kwargs=None):
            calls.append((func, types, args, kwargs))
            return "answer"

    return Spy


OPS = list(shared_ops())
OPERATORS = [name for name in OPS if name.startswith("Tensor.__") and namespace(rushlight, name)._is_operator]

# In PyTorch these call the tensor's method, which is what is reported.
ASK_A_METHOD = {"nn.functional.sigmoid", "nn.functional.tanh"}

IN_PYTHON = [
    "cdist",
    "norm",
    "split",
    "stft",
    "unique",
    "Tensor.backward",
    "Tensor.norm",
    "Tensor.split",
    "Tensor.unique",
]


def test_there_are_many():
    assert len(OPS) > 850


@pytest.mark.parametrize("name", [name for name in OPS if name not in OPERATORS])
def test_subclass_and_unrelated_class_are_asked_once_about_the_function_itself(name):
    calls, op = [], namespace(rushlight, name)
    op = op.__get__ if isinstance(op, property) else op
    spy = rushlight.ones(2).as_subclass(spying_class(rushlight, calls))
    stranger = type("Stranger", (), {"__torch_function__": classmethod(spy.__torch_function__.__func__)})()
    reported = {"Tensor.__abs__": "abs", "Tensor.__neg__": "neg", "Tensor.__pos__": "positive"}.get(name)
    for argument in spy, stranger:
        calls.clear()
        assert op(argument) == "answer"
        [(func, types, args, kwargs)] = calls
        assert func == (getattr(rushlight.Tensor, reported) if reported else op)
        assert types == (type(argument),)
        assert (*args, *kwargs.values())[0] is argument


@pytest.mark.parametrize(
    "name", [*OPERATORS, "Tensor.__abs__", "Tensor.__neg__", "Tensor.__pos__", "Tensor.__invert__"]
)
def test_operator_is_reported_as_in_pytorch(name):
    def reported(library):
        calls = []
        spy = library.ones(2, dtype=library.int64).as_subclass(spying_class(library, calls))
        namespace(library, name)(spy, *[spy] * (name in OPERATORS))
        [(func, *_)] = calls
        return {each for each in dir(rushlight.Tensor) if getattr(library.Tensor, each, None) is func}

    assert reported(rushlight) <= reported(torch)
    assert reported(rushlight)


@pytest.mark.parametrize(
    "name", [name for name in OPS if name.startswith("nn.") and name not in ASK_A_METHOD] + IN_PYTHON
)
def test_arguments_of_a_functional_arrive_in_pytorchs_places(name):
    def told(library):
        calls = []
        _, *others = inspect.signature(namespace(rushlight, name)).parameters.values()
        spy = library.ones(2).as_subclass(spying_class(library, calls))
        namespace(library, name)(
            spy, *[spy if "Tensor" in each.annotation else 1 for each in others if each.default is each.empty]
        )
        [(_, _, args, kwargs)] = calls
        return len(args), {key: None if value is spy else value for key, value in (kwargs or {}).items()}

    (count, options), (expected_count, expected) = told(rushlight), told(torch)
    if name == "nn.functional.l1_loss":
        expected["weight"] = None  # PyTorch forgets to pass it on
    assert (count, options) == (expected_count, expected)


PROGRAMS = [
    "(x + 1).relu().sum().item()",
    "lib.cat([x, x]).view(-1)[0].shape",
    "lib.nn.Linear(3, 2)(x)",
    "lib.nn.Sequential(lib.nn.Conv1d(2, 2, 1), lib.nn.ReLU(), lib.nn.AdaptiveAvgPool1d(1))(x)",
    "lib.zeros(2), lib.tensor([1.0]), x.sum(axis=0)",
]


@pytest.mark.parametrize("code", PROGRAMS)
def test_mode_sees_the_outermost_calls(code):
    def seen(library):
        class Log(library.overrides.TorchFunctionMode):
            def __torch_function__(self, func, types, args=(), kwargs=None):
                names.append(func.__name__)
                return func(*args, **(kwargs or {}))

        names, x = [], library.ones(2, 3)
        with Log():
            eval(code, {"lib": library, "x": x})
        # How a layer fills its parameters and checks its input is its own affair.
        return [
            name
            for name in names
            if not name.endswith(("uniform_", "_set_grad_enabled", "__get__", "dim", "size", "numel", "is_contiguous"))
        ]

    assert seen(rushlight) == seen(torch)


@pytest.mark.parametrize(
    "code",
    [
        "x + 1", "1 - x", "plain * x", "lib.cat([plain, x])", "x.max(0)", "x.unbind()", "list(x)", "x[0]", "x.T",
        "x.data", "x.detach()", "x.new_zeros(2)", "lib.zeros_like(x)", "lib.tensor([1.0]).to(x)", "x.to(lib.float64)",
        "lib.nn.Linear(3, 2)(x)", "lib.nn.LSTM(3, 2)(x)[0]", "x + child", "child + x", "x + other", "x == None",
        "lib.as_tensor(x)", "copy.deepcopy(x)", "pickle.loads(pickle.dumps(plain)) + x", "lib.add(plain, 1, out=x)",
        "lib.autograd.grad((leaf * x).sum(), leaf)[0]", "x + 'text'", "lib.nn.Parameter(plain) * x",
    ],
)  # fmt: skip
def test_class_of_the_result(code):
    def classes(library):
        base = type(
            "Base", (library.Tensor,), {"new_empty": lambda _self, shape: library.empty(shape).as_subclass(base)}
        )
        kinds = {"x": base, "child": type("Child", (base,), {}), "other": type("Other", (library.Tensor,), {})}
        names = {name: library.ones(2, 3).as_subclass(cls) for name, cls in kinds.items()}
        names |= {"plain": library.ones(2, 3), "leaf": library.ones(3, requires_grad=True), "lib": library}
        try:
            result = eval(code, names | {"copy": __import__("copy"), "pickle": __import__("pickle")})
        except TypeError:
            return TypeError
        return [type(each).__name__ for each in (result if isinstance(result, tuple | list) else [result])]

    assert classes(rushlight) == classes(torch)

"""Dynamic quantization, where no oracle is needed: refusals, copies, and what a failure leaves behind."""

import copy
import io
import pickle

import numpy as np
import pytest

import rushlight
from rushlight import _kernels, nn, qint8
from rushlight.ao.nn.quantized import dynamic
from rushlight.ao.quantization import (
    MinMaxObserver,
    QConfig,
    default_dynamic_qconfig,
    per_channel_dynamic_qconfig,
    quantize_dynamic,
)
from rushlight.serialization import _quantized
from rushlight.serialization._errors import CheckpointError


class Tagger(nn.Module):
    def __init__(self, classes=3):
        super().__init__()
        self.first, self.rnn, self.cell = nn.Linear(6, 8), nn.LSTM(8, 5), nn.GRUCell(5, 5, bias=False)
        self.head = nn.Linear(5, classes)

    def forward(self, x):
        return self.head(self.cell(self.rnn(self.first(x))[0][-1]))


X = rushlight.linspace(-2, 2, 48).view(4, 2, 6)


def weight():
    return rushlight.quantize_per_tensor(X[0], 0.1, 0, qint8)


def test_the_older_paths_give_the_same_objects():
    assert rushlight.quantization.quantize_dynamic is quantize_dynamic
    assert rushlight.nn.quantized.dynamic.LSTM is dynamic.LSTM


def test_the_float_model_is_left_alone_unless_in_place():
    model = Tagger()
    quantized = quantize_dynamic(model)
    assert (type(model.head), model.training, list(quantized.parameters())) == (nn.Linear, True, [])
    rushlight.testing.assert_close(quantized(X), model(X), atol=0.02, rtol=0)
    assert quantize_dynamic(model, inplace=True) is model
    assert rushlight.equal(model(X), quantized(X))


def saved_and_loaded(model, **options):
    rushlight.save(model, file := io.BytesIO(), **options)
    return rushlight.load(io.BytesIO(file.getvalue()), weights_only=False)


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model)), saved_and_loaded])
def test_copies(copied):
    model, other = quantize_dynamic(Tagger()), quantize_dynamic(Tagger())
    assert rushlight.equal(copied(model)(X), model(X))
    other.load_state_dict(copied(model.state_dict()))
    assert rushlight.equal(other(X), model(X))
    assert rushlight.equal(copied(weight()), weight())


@pytest.mark.parametrize("qconfig", [default_dynamic_qconfig, per_channel_dynamic_qconfig], ids=["tensor", "channel"])
def test_the_legacy_format_whose_values_come_last(qconfig):
    model, other = quantize_dynamic(Tagger(), {"": qconfig}), quantize_dynamic(Tagger())
    assert rushlight.equal(saved_and_loaded(model, _use_new_zipfile_serialization=False)(X), model(X))
    other.load_state_dict(saved_and_loaded(model.state_dict(), _use_new_zipfile_serialization=False))
    assert rushlight.equal(other(X), model(X))


class Reduced:
    """Saves as this call and state."""

    def __init__(self, *reduced):
        self.reduced = reduced

    def __reduce__(self):
        return self.reduced


def stored_weight(size, stride, *scaling):
    function, (storage, offset, *_, requires_grad, hooks) = _quantized.reduce(weight())
    scaling = (rushlight.per_channel_affine, *scaling) if scaling else (rushlight.per_tensor_affine, 0.1, 0)
    return Reduced(function, (storage, offset, size, stride, scaling, requires_grad, hooks))


def stored_layer(weight, kind=rushlight.ScriptObject._LINEAR):
    return Reduced(rushlight.ScriptObject, (), ((weight, None), kind))


HUGE = 2**45


@pytest.mark.parametrize("is_zip", [True, False])
@pytest.mark.parametrize(
    ("stored", "cause"),
    [
        (stored_layer(weight(), "Convolution"), "of Convolution"),
        (stored_layer(rushlight.quantize_per_tensor(X[0], 0.1, 5, qint8)), "zero point 5"),
        (stored_layer(stored_weight((HUGE, 0), (1, 1))), "without elements"),
        (stored_weight((HUGE, 2), (0, 1)), "repeats a storage"),
        (stored_weight((HUGE, 0), (1, 1), *[rushlight.tensor(1).expand(HUGE)] * 2, 0), "stored in full"),
        (stored_weight((2, 6), (6, 1), rushlight.tensor([1.0, 0]), rushlight.tensor([0, 0]), 0), "but got 0.0"),
    ],
)
def test_a_file_that_cannot_be_used_is_named(stored, cause, is_zip, tmp_path):
    rushlight.save(stored, path := tmp_path / "weights.pt", _use_new_zipfile_serialization=is_zip)
    allowed = rushlight.serialization.safe_globals([rushlight.ScriptObject])
    with allowed, pytest.raises(CheckpointError, match=f"weights.pt.*{cause}"):
        rushlight.load(path)


def test_a_load_that_fails_changes_nothing():
    model = quantize_dynamic(Tagger())
    before, state = model(X), quantize_dynamic(Tagger(classes=4)).state_dict()
    with pytest.raises(RuntimeError, match=r"head._packed_params._packed_params.*\(4, 5\).*\(3, 5\)"):
        model.load_state_dict(state)
    with pytest.raises(RuntimeError, match=r"(?s)Missing.*first.scale.*Unexpected.*first.weight"):
        model.load_state_dict(Tagger().state_dict())
    assert rushlight.equal(model(X), before)


def test_quantizing_that_fails_changes_nothing():
    model = Tagger()
    model.head.weight.data[0, 0] = rushlight.nan
    with pytest.raises(RuntimeError, match=r"out_features=3.*nan"):
        quantize_dynamic(model, inplace=True)
    assert (type(model.first), model.training) == (nn.Linear, True)


def test_hooks_and_parametrizations_carry_over():
    model = nn.Sequential(nn.utils.parametrizations.weight_norm(nn.Linear(6, 2)))
    model[0].register_forward_hook(lambda _layer, _inputs, output: output + 100)
    quantized = quantize_dynamic(model)
    assert type(quantized[0]) is dynamic.Linear
    rushlight.testing.assert_close(quantized(X), model(X), atol=0.02, rtol=0)


def test_a_changed_bias_or_weight_takes_effect():
    layer = dynamic.Linear(6, 2)
    layer.bias().add_(3)
    assert layer(X).unique().tolist() == [3]
    layer.set_weight_bias(weight(), None)
    rushlight.testing.assert_close(layer(rushlight.eye(6)), weight().dequantize().T)
    assert layer(X[:0]).shape == (0, 2, 2)


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU])
@pytest.mark.parametrize(("batch", "units"), [(1, 16), (3, 5), (70, 75)])
def test_the_recurrent_kernel_matches_its_twin(kind, batch, units):
    rushlight.manual_seed(0)
    layer = quantize_dynamic(nn.Sequential(kind(6, units, bidirectional=True)))[0]
    x, start = rushlight.randn(5, batch, 6), rushlight.randn(2, batch, 2 * units)[..., ::2]
    kept = start.clone()

    def result(kernels, threads):
        _kernels.select(kernels)
        rushlight.set_num_threads(threads)
        output, state = layer(x, (start, start) if kind is nn.LSTM else start)
        return rushlight.cat([output.flatten(), *(part.flatten() for part in state)])

    expected = result("numpy", 1)
    for kernels in _kernels.instruction_sets():
        assert rushlight.equal(result(kernels, 1), result(kernels, 3))
        # A last bit may now and then tip a hidden state over to the next level.
        difference = (result(kernels, 1) - expected).abs()
        assert difference.quantile(0.9) < 1e-6
        assert difference.max() < 0.01
    assert rushlight.equal(start, kept)
    assert layer(x[:, :0])[0].shape == (5, 0, 2 * units)


def test_backward_raises_and_does_not_drop_the_graph():
    result = quantize_dynamic(Tagger())(X.clone().requires_grad_())
    with pytest.raises(RuntimeError, match="no derivative"):
        result.sum().backward()


@pytest.mark.parametrize(
    "use",
    [
        "q + 1", "1 + q", "x @ q", "q.sum()", "q.float()", "q.to(rushlight.int8)", "q.to('meta')", "q.numpy()", "q[0]",
        "q.tolist()", "q.t()", "q.data", "q.zero_()", "x.copy_(q)", "rushlight.cat([q, q])", "rushlight.tensor(q)",
        "rushlight.as_tensor(q, dtype=rushlight.float32)", "nn.Parameter(q)", "nn.functional.linear(x, q)", "list(q)",
        "np.asarray(q)", "q.untyped_storage()", "rushlight.add(x, x, out=q)", "x.to(qint8)", "q.as_subclass(type(x))",
        "rushlight.zeros(2, dtype=qint8)", "x.view(qint8)", "rushlight.equal(x, q)", "q == q", "x * q", "x[q]",
    ],
)  # fmt: skip
def test_other_ops_on_a_quantized_tensor_raise(use):
    with pytest.raises(NotImplementedError, match="quantize"):
        eval(use, globals(), {"q": weight(), "x": X[0].clone(), "np": np})


AFFINE = QConfig(default_dynamic_qconfig.activation, MinMaxObserver.with_args(dtype=qint8))


@pytest.mark.parametrize(
    ("action", "error", "message"),
    [
        (lambda: quantize_dynamic(Tagger(), dtype=rushlight.float16), NotImplementedError, "float16"),
        (lambda: quantize_dynamic(Tagger(), [nn.Linear]), TypeError, "set or a dict"),
        (lambda: quantize_dynamic(Tagger(), {"": AFFINE}), NotImplementedError, "symmetric"),
        (lambda: quantize_dynamic(nn.Sequential(nn.Embedding(3, 2)), {""}), AssertionError, r"Embedding\(3, 2\)"),
        (lambda: quantize_dynamic(nn.Sequential(nn.LSTM(3, 3, proj_size=2))), NotImplementedError, "proj_size=2"),
        (lambda: dynamic.Linear(5, 2)(X), RuntimeError, r"5 features.*\(4, 2, 6\)"),
        (lambda: dynamic.Linear(6, 2)(X.double()), RuntimeError, "float64"),
        (lambda: dynamic.Linear(6, 2).set_weight_bias(X[0], None), NotImplementedError, "float32"),
        (lambda: dynamic.Linear(6, 2).set_weight_bias(weight(), X[0, 0]), RuntimeError, r"\[2\].*\[6\]"),
        (lambda: dynamic.GRU(5, 2)(X), RuntimeError, r"\[4, 2, 6\]"),
        (lambda: dynamic.GRU(6, 2)(X, X), RuntimeError, r"\[1, 2, 2\]"),
        (lambda: dynamic.GRUCell(6, 6)(X[0], X[0, :1]), RuntimeError, r"\[1, 6\]"),
        (lambda: rushlight.quantize_per_tensor(X, 0.0, 0, qint8), RuntimeError, "got 0.0"),
        (lambda: rushlight.quantize_per_tensor(X, 1.0, 300, qint8), RuntimeError, "300"),
        (lambda: rushlight.quantize_per_tensor(X, 1.0, 0, rushlight.int8), RuntimeError, "torch.int8"),
        (lambda: rushlight.quantize_per_channel(X, X[0, 0], X[0, 0].long(), 0, qint8), RuntimeError, r"\[4\].*\[6\]"),
        (lambda: weight().q_per_channel_axis(), RuntimeError, "per_tensor_affine"),
        (lambda: rushlight.ao.quantization.prepare, AttributeError, "not supported yet"),
    ],
)
def test_refusals(action, error, message):
    rushlight.manual_seed(0)
    with pytest.raises(error, match=message):
        action()


def test_a_checkpoint_with_a_damaged_scale_is_refused():
    rushlight.save(weight(), file := io.BytesIO(), _use_new_zipfile_serialization=False)
    good, bad = (pickle.dumps(scale, 2)[2:-1] for scale in (0.1, -0.1))
    with pytest.raises(CheckpointError, match=r"-0\.1"):
        rushlight.load(io.BytesIO(file.getvalue().replace(good, bad)))


def test_only_the_new_linear_layers_report_training():
    model = quantize_dynamic(nn.ModuleList([nn.Linear(2, 2), nn.LSTM(2, 2), nn.Dropout()]))
    assert [each.training for each in (model, *model)] == [False, True, False, False]

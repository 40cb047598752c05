"""Dynamic quantization against PyTorch's: the same integers, modules and files, and no larger an error."""

import io

import numpy as np
import pytest
import torch

import rushlight

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")
LIBRARIES = rushlight, torch
both_ways = pytest.mark.parametrize(("source", "target"), [(torch, rushlight), (rushlight, torch)], ids=["in", "out"])
qconfigs = pytest.mark.parametrize("qconfig", ["default_dynamic_qconfig", "per_channel_dynamic_qconfig"])
on_x86 = pytest.mark.skipif(torch.backends.quantized.engine != "x86", reason="elsewhere its activations have 8 bits")


def layers(lib, seed=0):
    lib.manual_seed(seed)
    nn = lib.nn
    return nn.ModuleDict({
        "linear": nn.Linear(70, 33),
        "block": nn.Sequential(nn.Linear(70, 9, bias=False), nn.ReLU(), nn.Linear(9, 20)),
        "lstm": nn.LSTM(70, 21, 2, bidirectional=True),
        "gru": nn.GRU(70, 21, 2, batch_first=True, dropout=0.1),
        "lstm_cell": nn.LSTMCell(70, 21),
        "gru_cell": nn.GRUCell(70, 21),
        "rnn_cell": nn.RNNCell(70, 21, nonlinearity="relu"),
    }).eval()  # fmt: skip


def quantized(lib, qconfig="default_dynamic_qconfig", seed=0):
    return lib.ao.quantization.quantize_dynamic(layers(lib, seed), {"": getattr(lib.ao.quantization, qconfig)})


def flat(result):
    if isinstance(result, tuple):
        return np.concatenate([flat(each) for each in result if each is not None])
    return result.detach().numpy().ravel()


def outputs(lib, model, steps=7, batch=12):
    x = lib.from_numpy(np.random.default_rng(0).standard_normal((steps, batch, 70), np.float32))
    return {name: flat(layer(x[0] if "cell" in name else x)) for name, layer in model.items()}


def carried(value, source, target, **options):
    source.save(value, file := io.BytesIO())
    return target.load(io.BytesIO(file.getvalue()), **options)


@pytest.mark.parametrize("dtype", ["qint8", "quint8"])
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_quantized_tensors(dtype, axis):
    def made(lib):
        x = lib.from_numpy(np.random.default_rng(0).standard_normal((3, 3), np.float32) * 4)
        if axis is None:
            return lib.quantize_per_tensor(x, 0.03, 5, getattr(lib, dtype))
        scales, zero_points = lib.tensor([0.02, 0.5, 0.11]), lib.tensor([0, 7, 100])
        return lib.quantize_per_channel(x, scales, zero_points, axis, getattr(lib, dtype))

    def facts(q):
        described = repr(q), str(q.dtype), str(q.qscheme()), tuple(q.shape), q.numel(), q.element_size(), q.is_quantized
        return described, q.int_repr().tolist(), q.dequantize().tolist(), q.requires_grad, str(q.detach().to("cpu"))

    names = "q_per_channel_scales q_per_channel_zero_points q_per_channel_axis"
    for name in f"int_repr dequantize {'q_scale q_zero_point' if axis is None else names}".split():
        assert str(getattr(rushlight, name)(made(rushlight))) == str(getattr(torch, name)(made(torch)))
    expected = facts(made(torch))
    assert facts(made(rushlight)) == expected
    assert facts(carried(made(torch), torch, rushlight)) == expected
    assert facts(carried(made(rushlight), rushlight, torch)) == expected


@pytest.mark.parametrize("dtype", ["qint8", "quint8"])
@pytest.mark.parametrize("scheme", ["tensor_affine", "tensor_symmetric", "channel_affine", "channel_symmetric"])
@pytest.mark.parametrize("options", [{}, {"reduce_range": True}, {"quant_min": 0, "quant_max": 100}])
def test_observers(dtype, scheme, options):
    def chosen(lib):
        kind = getattr(lib.quantization, f"{'PerChannel' * ('channel' in scheme)}MinMaxObserver")
        observer = kind(dtype=getattr(lib, dtype), qscheme=getattr(lib, f"per_{scheme}"), **options)
        for rows in ([[0.0, 0.0], [1.0, 3.0], [-2.0, 0.5]], [[0.0, 0.0], [2.0, 2.0], [-1.0, 0.7]]):
            observer(lib.tensor(rows))
        return [each.tolist() for each in observer.calculate_qparams()]

    if (dtype, scheme.partition("_")[2], options) == ("quint8", "symmetric", {"reduce_range": True}):
        for lib in LIBRARIES:
            with pytest.raises(NotImplementedError):
                chosen(lib)
    else:
        assert chosen(rushlight) == chosen(torch)


@pytest.mark.parametrize(
    "spec",
    [
        "None", "{nn.Linear}", "{nn.LSTM, 'block.2'}", "{'block'}", "{nn.Sequential}", "set()",
        "{nn.Linear: Q.per_channel_dynamic_qconfig, 'block.0': Q.default_dynamic_qconfig, 'linear': None}",
        "{'': Q.default_dynamic_qconfig, nn.GRU: None, 'block': None}",
    ],
)  # fmt: skip
def test_the_same_layers_are_chosen(spec):
    def described(lib):
        model = lib.quantization.quantize_dynamic(layers(lib), eval(spec, {"nn": lib.nn, "Q": lib.quantization}))
        classes = [f"{type(each).__module__}.{type(each).__name__}" for each in model.modules()]
        state = model.state_dict()
        return repr(model), list(state), state._metadata, [name.partition(".")[2] for name in classes if ".ao." in name]

    assert described(rushlight) == described(torch)


@qconfigs
def test_the_weights_are_the_same(qconfig):
    def weights(lib):
        model = quantized(lib, qconfig)
        found = {"": model.linear.weight(), **model.lstm.get_weight(), **model.gru_cell.get_weight()}
        return {name: (each.int_repr().tolist(), each.dequantize().tolist()) for name, each in found.items()}

    assert weights(rushlight) == weights(torch)


@on_x86
@qconfigs
def test_one_row_gives_the_same_numbers(qconfig):
    ours, theirs = (outputs(lib, quantized(lib, qconfig), steps=1, batch=1) for lib in LIBRARIES)
    for name in theirs:
        np.testing.assert_allclose(ours[name], theirs[name], atol=1e-6, rtol=1e-5, err_msg=name)


@on_x86
@qconfigs
def test_the_error_is_smaller(qconfig):
    exact = outputs(torch, layers(torch))
    ours, theirs = (outputs(lib, quantized(lib, qconfig)) for lib in LIBRARIES)
    for name in exact:
        assert np.linalg.norm(ours[name] - exact[name]) < np.linalg.norm(theirs[name] - exact[name]), name


@pytest.mark.parametrize("name", ["lstm", "gru"])
def test_packed_sequences_and_given_states(name):
    def result(lib, model):
        lib.manual_seed(1)
        packed = lib.nn.utils.rnn.pack_sequence([lib.randn(length, 70) for length in (2, 5, 3)], enforce_sorted=False)
        state = (lib.randn(4, 3, 21), lib.randn(4, 3, 21)) if name == "lstm" else lib.randn(2, 3, 21)
        return flat(model[name](packed, state))

    np.testing.assert_allclose(result(rushlight, quantized(rushlight)), result(torch, layers(torch)), atol=0.05)


@both_ways
@qconfigs
def test_state_dicts_and_whole_models_pass_between(source, target, qconfig):
    expected, model = outputs(target, quantized(target, qconfig)), quantized(target, seed=1)
    with target.serialization.safe_globals([target.ScriptObject] if target is rushlight else []):
        state = carried(quantized(source, qconfig).state_dict(), source, target, weights_only=target is rushlight)
    model.load_state_dict(state)
    for loaded in model, carried(quantized(source, qconfig), source, target, weights_only=False):
        np.testing.assert_equal(outputs(target, loaded), expected)
        assert repr(loaded) == repr(quantized(target, qconfig))


@both_ways
def test_linear_layers_load_under_weights_only(source, target):
    block = quantized(target, seed=1).block
    block.load_state_dict(carried(quantized(source).block.state_dict(), source, target, weights_only=True))
    assert target.equal(block[2].weight(), quantized(target).block[2].weight())


def test_quantizing_draws_as_many_numbers():
    def next_draw(lib):
        quantized(lib)
        return lib.rand(4).tolist()

    assert next_draw(rushlight) == next_draw(torch)


@pytest.mark.parametrize(
    "source", ["LSTM(5, 4, 2, bidirectional=True)", "GRU(5, 4, bias=False)", "GRUCell(5, 4)", "LSTMCell(5, 4, False)"]
)
def test_a_new_recurrent_layer_has_the_weights_of_its_seed(source):
    def made(lib):
        lib.manual_seed(0)
        layer = eval(source, {**vars(lib.ao.nn.quantized.dynamic)})
        return {name: weight.dequantize() for name, weight in layer.get_weight().items()} | layer.get_bias()

    ours, theirs = map(made, LIBRARIES)
    assert ours.keys() == theirs.keys()
    for name, expected in theirs.items():
        if expected is None:
            assert ours[name] is None
        else:
            np.testing.assert_allclose(flat(ours[name]), flat(expected), atol=1e-6)

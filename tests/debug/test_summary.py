"""`debug.summary`."""

import copy
import sys

import pytest

import rushlight as torch
import rushlight.nn.functional as F
from rushlight import nn
from rushlight.debug import summary


class Model(nn.Module):
    def __init__(self, run, **members):
        super().__init__()
        self.run = run
        for name, member in members.items():
            setattr(self, name, member)

    def forward(self, *inputs, **keywords):
        return self.run(self, *inputs, **keywords)


def functional(function):
    return Model(lambda _, *inputs: function(*inputs))


ATTENTION = 2 * (5 + 7 + 7 + 5) * 8 * 8 + 2 * 2 * 5 * 7 * 8
COSTS = [
    (nn.Linear(4, 3), [(2, 5, 4)], 10 * 4 * 3),
    (nn.Linear(4, 3), [(4,)], 4 * 3),
    (nn.LazyLinear(3), [(2, 4)], 2 * 4 * 3),
    (nn.Bilinear(4, 5, 3), [(2, 4), (2, 5)], 2 * 3 * 4 * 5),
    (nn.Conv1d(4, 6, 3, dilation=2), [(4, 9)], 5 * 6 * 4 * 3),
    (nn.Conv2d(4, 6, 3, 2, 1, groups=2, padding_mode="reflect"), [(2, 4, 8, 8)], 2 * 16 * 6 * 2 * 9),
    (nn.Conv3d(2, 3, 2), [(1, 2, 3, 4, 5)], 24 * 3 * 2 * 8),
    (nn.ConvTranspose1d(4, 6, 3, 2, groups=2), [(2, 4, 5)], 2 * 5 * 4 * 3 * 3),
    (nn.ConvTranspose2d(4, 6, 3, 2, 1, 1), [(2, 4, 5, 5)], 2 * 25 * 4 * 6 * 9),
    (nn.ConvTranspose3d(1, 2, 2), [(1, 1, 2, 2, 2)], 8 * 2 * 8),
    (nn.RNN(3, 4), [(5, 2, 3)], 10 * 4 * (3 + 4)),
    (nn.GRU(3, 4, 2, batch_first=True), [(2, 5, 3)], 10 * 12 * (3 + 4 + 4 + 4)),
    (nn.LSTM(3, 4, bidirectional=True), [(5, 2, 3)], 2 * 10 * 16 * (3 + 4)),
    (nn.LSTM(3, 4, proj_size=2), [(5, 2, 3)], 10 * (16 * (3 + 2) + 4 * 2)),
    (nn.RNNCell(3, 4), [(2, 3)], 2 * 4 * 7),
    (nn.GRUCell(3, 4), [(2, 3)], 2 * 12 * 7),
    (nn.LSTMCell(3, 4), [(2, 3)], 2 * 16 * 7),
    (nn.MultiheadAttention(8, 2), [(5, 2, 8), (7, 2, 8), (7, 2, 8)], ATTENTION),
    (nn.TransformerEncoderLayer(8, 2, 16), [(5, 2, 8)], 10 * (4 * 64 + 2 * 5 * 8 + 2 * 8 * 16)),
    (functional(F.scaled_dot_product_attention), [(2, 3, 5, 4), (2, 3, 7, 4), (2, 3, 7, 6)], 6 * 35 * 10),
    (functional(torch.matmul), [(2, 1, 3, 4), (5, 4, 6)], 10 * 3 * 4 * 6),
    (functional(lambda a, b: torch.einsum("bij,kj->bik", a, b)), [(2, 3, 4), (5, 4)], 2 * 3 * 4 * 5),
    (nn.Sequential(nn.BatchNorm2d(2), nn.GELU(), nn.AvgPool2d(2), nn.MaxPool2d(2), nn.LayerNorm(2)), [(1, 2, 8, 8)], 0),
    (nn.Sequential(nn.AdaptiveAvgPool2d(3), nn.Upsample(scale_factor=2, mode="bilinear")), [(1, 2, 8, 8)], 0),
]


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.float16])
@pytest.mark.parametrize(("layer", "shapes", "expected"), COSTS, ids=[type(case[0]).__name__ for case in COSTS])
def test_multiply_adds(layer, shapes, expected, dtype):
    inputs = [torch.ones(shape, dtype=dtype) for shape in shapes]
    assert summary(copy.deepcopy(layer).to(dtype), *inputs).multiply_adds == expected


def test_a_packed_sequence_costs_only_its_steps():
    packed = nn.utils.rnn.pack_sequence([torch.ones(4, 3), torch.ones(1, 3)])
    assert summary(nn.GRU(3, 2), packed).multiply_adds == 5 * 6 * (3 + 2)


TABLE = """\
Layer                Output     Parameters  Multiply-adds
---------------------------------------------------------
Model                [2, 10]
  embed (Embedding)  [2, 3, 4]          40
  cell (GRUCell)     [2, 4]            120            576  3 calls, frozen
  head (Linear)      [2, 10]            10             80  tied to embed.weight
  spare (Linear)                         2                 not called
---------------------------------------------------------
Total                                  172            656  52 trainable, 120 frozen
"""


def test_tied_frozen_repeated_and_unused_layers(capsys):
    def run(self, tokens):
        state = None
        for step in self.embed(tokens).unbind(1):
            state = self.cell(step, state)
        return self.head(state)

    cell = nn.GRUCell(4, 4).requires_grad_(False)
    model = Model(run, embed=nn.Embedding(10, 4), spare=nn.Linear(1, 1), cell=cell, head=nn.Linear(4, 10))
    model.head.weight = model.embed.weight
    summary(model, torch.zeros(2, 3, dtype=torch.long))
    assert capsys.readouterr().out == TABLE


def test_every_parameter_is_counted_once():
    shared = nn.utils.parametrizations.weight_norm(nn.Linear(4, 4))
    model = Model(
        lambda self, x: self.layers[1](self.layers[0](x)[:1]) @ self.extra[0],
        layers=nn.ModuleList([shared, shared]),
        extra=nn.ParameterList([torch.ones(4)]),
        unused=nn.MultiheadAttention(4, 2),
    )
    assert summary(model, torch.ones(2, 4)).parameters == sum(each.numel() for each in model.parameters())


def test_several_inputs_and_outputs():
    model = Model(lambda _, a, b, scale=1: {"sum": a + b, "parts": (a.repeat(scale), None)})
    a, b = torch.ones(2), torch.ones(3, 2)
    assert summary(model, a, b).layers == summary(model, (a, b)).layers == summary(model, a=a, b=b).layers
    assert summary(model, a, b, scale=2).layers[0].shapes == [(3, 2), (4,)]


@pytest.mark.parametrize("fails", [False, True])
def test_changes_nothing(fails):
    def run(self, x):
        self.steps += 1
        self.cache, self.seen = x, self.seen + 1
        x = F.dropout(self.norm(x.relu_()), training=True) + torch.rand(2, generator=self.generator)
        return self.embed(torch.tensor([1])) + x @ torch.ones(3 if fails else 2)[:, None]

    members = {"norm": nn.BatchNorm1d(2), "embed": nn.Embedding(2, 2, max_norm=0.01), "off": nn.Dropout().eval()}
    model = Model(run, steps=nn.Buffer(torch.zeros(())), seen=0, generator=torch.Generator(), **members)
    x, loss = torch.full((1, 2), -1.0), model.embed.weight.square().sum()

    def state():
        tensors = [x, torch.get_rng_state(), model.generator.get_state(), *model.parameters(), *model.buffers()]
        modules = [(each.training, list(vars(each)), len(each._forward_hooks)) for each in model.modules()]
        return [each.tolist() for each in tensors], [each.data_ptr() for each in model.parameters()], modules

    before = state()
    if fails:
        with pytest.raises(RuntimeError, match="cannot be multiplied"):
            summary(model, x)
    else:
        summary(model, x)
    assert (state(), model.seen, sys.getprofile(), torch.is_grad_enabled()) == (before, 0, None, True)
    loss.backward()


def test_a_lazy_model_stays_lazy():
    model = nn.Sequential(nn.LazyLinear(3))
    assert summary(model, torch.ones(1, 4)).parameters == 15
    assert model[0].has_uninitialized_params()


@pytest.mark.parametrize(("model", "input", "text"), [(len, torch.ones(1), "Module"), (nn.ReLU(), (1, 3), "its shape")])
def test_bad_arguments(model, input, text):
    with pytest.raises(TypeError, match=text):
        summary(model, input)

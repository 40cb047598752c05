"""Results and leaf gradients have PyTorch's strides, however the inputs lie in memory."""

import copy
import re

import numpy as np
import pytest
import torch

import rushlight
from tests.parity.layouts import arrangements, channels_last, cropped, reversed_axes, some_channels, strides
from tests.parity.op_db import ENTRIES, arguments, cases, dtypes_of, flat, is_dense, mapped, our_version, samples_of
from tests.parity.test_layers import CASES
from tests.support.samples.sample import sample

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning", "ignore::DeprecationWarning")
SAMPLES_FOR_EACH_ENTRY = 6
SHAPES = [(2, 4, 6, 8), (2, 1, 4, 6), (1, 4, 4, 6), (2, 4, 2, 4, 6)]
# The database has few images. In these calls, `x` and `y` take each of the shapes that PyTorch accepts.
ON_IMAGES = """
x + y | y + x | x * 2 | 2 - x | 2 / x | 2**x | x**2 | x**0.5 | x**0 | x**1 | x**-1 | -x | +x | x > y
x.detach() // y.detach() | x % y | x.add(y, alpha=2) | x[0] + y | x[:, :1] * y | x[:1, :, :1] + y | x + y[..., :1]
x.sum() + y | x[:1].expand_as(y) + y | x[:1].expand_as(y) * 2 | x.clone() | x[:1].expand_as(y).clone() | x.double()
x.half() + y | x.long() * y | x.bool() | x.contiguous() | x.to(memory_format=torch.contiguous_format)
torch.zeros_like(x) | torch.rand_like(x) | torch.randn_like(x) | torch.randint_like(x, 3) | torch.bernoulli(x)
torch.normal(x, y) | torch.normal(x, 1.0) | torch.normal(0.0, x) | torch.poisson(x) | torch.where(x > 0.5, x, y)
torch.where(y > 0.5, x, 0) | x.masked_fill(y > 0.5, 0) | x.masked_scatter(y > 0.5, y) | x.clamp(0.2, 0.6)
x.clamp(y, y + 1) | x.clamp(min=y) | x.lerp(y, 0.3) | x.addcmul(y, y) | x.nan_to_num() | x.isnan() | x.isinf()
x.isfinite() | x.isclose(y) | torch.isin(x, y) | torch.bucketize(x, T([0.2, 0.5])) | torch.fill(x, 1) | x.logit()
x.round(decimals=1) | x.sum(1) | x.sum(2, keepdim=True) | x.mean((2, 3), keepdim=True) | x.amax(0) | x.max(1)
x.argmax(1) | x.var(1) | x.std(2, keepdim=True) | x.norm(dim=1) | x.logsumexp(1) | x.prod(1) | (x > 0.5).any(1)
x.median(1) | x.aminmax(dim=1) | x.nansum(1) | x.nanmean(1) | x.count_nonzero(1) | x.quantile(0.3, 1) | x.mode(1)
x.kthvalue(1, 1) | x.quantile(T([0.3, 0.5]), 1) | x.cumsum(1) | x.cumprod(2) | x.cummax(1) | x.logcumsumexp(1)
x.diff(dim=2) | x.diff(dim=1, prepend=y) | x.sort(1) | x.argsort(2) | x.topk(1, 1) | torch.trapezoid(x, dim=2)
torch.cumulative_trapezoid(x, dim=2) | x.softmax(1) | x.softmax(-1) | x.log_softmax(1) | F.softmin(x, 1)
F.gumbel_softmax(x, dim=1) | F.gumbel_softmax(x, hard=True) | F.normalize(x) | F.glu(x, 2) | F.cosine_similarity(x, y)
F.pairwise_distance(x, y) | x.renorm(2, 0, 1) | x.roll(1, 2) | x.roll((1, 2), (1, 3)) | x.roll(1) | x.roll(0, 1)
x.flip(2) | x.rot90(1, (2, 3)) | x.rot90(2, (2, 3)) | x.rot90(0) | x.tril() | x.triu(1) | x.repeat(1, 2, 1, 1, 1)
x.tile(2) | x.repeat_interleave(2, 1) | x.diag_embed() | x.diagonal() | torch.cat([x, y], 1)
torch.cat([x[:, :1], y], 1) | torch.cat([x, y.double()]) | torch.cat([x, T([])]) | torch.stack([x, y])
torch.stack([x, y], 1) | torch.stack([x, y], 2) | torch.stack([x, y], -1) | torch.stack([x[0], y[0]])
torch.hstack([x, y]) | torch.vstack([x, y]) | torch.dstack([x, y]) | x[[1, 0, 0]] | x[:, [0, 0]] | x[..., [1, 0]]
x[:, :, [0, 1], [1, 0]] | x[[0, 0], :, [1, 0]] | x[:, y[0, :, 0, 0] > 0] | x[y > 0.5]
x[:, :, T([[0, 1, 1], [1, 0, 1]]).t()] | T([1.0, 2.0])[(x * 2).long()] | F.embedding((x * 2).long(), torch.ones(2, 3))
F.one_hot((x * 2).long(), 2) | x.index_select(2, T([1, 0])) | x.gather(2, (y * 2).long())
x.take_along_dim((y * 2).long(), 2) | x.take((y * 2).long()) | x.scatter(2, (y * 2).long(), y)
x.scatter_add(2, (y * 2).long(), y) | x.scatter_reduce(2, (y * 2).long(), y, 'amax')
x.scatter_reduce(2, (y * 2).long(), y, 'mean') | x.index_fill(2, T([1]), 0) | x.index_add(2, T([1]), y[:, :, :1])
x.index_copy(2, T([1]), y[:, :, :1]) | x.index_put((T([0]),), T(1.0)) | x.nonzero() | x.nonzero(as_tuple=True)
x.flatten(1) | x.flatten(2) | x.reshape(len(x), -1, 2) | x.unflatten(2, (2, -1)) | x.chunk(2, 2) | x.unbind(1)
x.unfold(2, 2, 1) | x.squeeze() | x.ravel() | x @ y.mT | x @ y[0, 0].mT | F.linear(x, torch.ones(3, x.shape[-1]))
torch.einsum('nc...,nc...->n...', x, y) | torch.einsum('nc...,dc->nd...', x, torch.ones(3, x.shape[1]))
torch.einsum('isd,io->osd', torch.ones(2, 3, 1), torch.ones(2, 4))
torch.einsum('nc...,nc...->nc...', x, y) | torch.tensordot(x, y, ([0], [0])) | torch.cdist(x, y)
F.scaled_dot_product_attention(x, y, y) | F.scaled_dot_product_attention(x, y, y, dropout_p=0.1) | F.dropout(x)
F.dropout(x, 1.0) | F.dropout2d(x) | F.alpha_dropout(x, training=True) | F.feature_alpha_dropout(x, training=True)
F.rrelu(x, training=True) | F.rrelu(x) | F.prelu(x, torch.ones(x.shape[1])) | F.logsigmoid(x) | F.gelu(x)
F.hardtanh(x) | F.threshold(x, 0.5, 1) | F.mish(x) | F.hardswish(x) | F.softshrink(x) | F.relu6(x)
F.layer_norm(x, x.shape[-1:]) | F.rms_norm(x, x.shape[-1:]) | F.group_norm(x, 1) | F.instance_norm(x)
F.instance_norm(x, torch.zeros(x.shape[1]), torch.ones(x.shape[1]), use_input_stats=False)
F.batch_norm(x, None, None, training=True) | F.batch_norm(x.bfloat16(), None, None, training=True)
F.local_response_norm(x, 2) | F.mse_loss(x, y, reduction='none') | F.l1_loss(x, y, reduction='none')
F.smooth_l1_loss(x, y, reduction='none') | F.huber_loss(x, y, reduction='none')
F.binary_cross_entropy(x, y, reduction='none') | F.binary_cross_entropy_with_logits(x, y, reduction='none')
F.kl_div(x, y, reduction='none') | F.kl_div(x, y, reduction='none', log_target=True)
F.soft_margin_loss(x, y.detach(), reduction='none') | F.poisson_nll_loss(x, y, reduction='none')
F.hinge_embedding_loss(x, y, reduction='none') | F.margin_ranking_loss(x, y, y, reduction='none')
F.cross_entropy(x, y, reduction='none') | F.cross_entropy(x, y[:, 0].long(), reduction='none')
F.nll_loss(x, y[:, 0].long(), reduction='none') | F.pad(x, (1, 1)) | F.pad(x, (-1, 0))
F.pad(x, (1, 1, 1, 1), 'reflect') | F.pad(x, (1, 1, 1, 1), 'replicate') | F.pad(x, (1,) * 6, 'reflect')
F.pad(x, (1, 1, 1, 1), 'circular') | F.pixel_unshuffle(x, 2) | F.pixel_shuffle(x, 2) | F.channel_shuffle(x, 2)
F.unfold(x, 2) | F.interpolate(x, scale_factor=2) | F.interpolate(x, scale_factor=1)
F.interpolate(x, 3, mode='bilinear', antialias=True) | F.interpolate(x, 1, mode='bilinear')
F.interpolate(x, 3, mode='area') | F.interpolate((x * 9).byte(), 3, mode='bilinear')
F.grid_sample(x, y[:, 0, ..., None].expand(-1, -1, -1, 2), align_corners=False) | F.lp_pool2d(x, 2, 2)
F.lp_pool3d(x, 2, 2) | F.adaptive_avg_pool3d(x, 1) | F.adaptive_avg_pool2d(x, 3) | F.adaptive_max_pool2d(x, 3, True)
F.max_pool2d(x, 2, return_indices=True) | F.max_pool2d(x[0], 2) | F.avg_pool2d(x[0], 2)
F.avg_pool2d(x, 3, 1, 1, count_include_pad=False) | F.max_pool3d(x, 1) | F.avg_pool3d(x, 1) | F.conv2d(x, y)
F.conv2d(x[0], y[..., :2, :2]) | F.conv2d(x.double(), y[..., :2, :2].double())
F.conv_transpose2d(x, y.transpose(0, 1)) | F.conv2d(x[0][None] / 2, torch.ones(3, x.shape[1], 2, 2))
F.conv2d(x[0].unsqueeze(0).relu(), torch.ones(3, x.shape[1], 2, 2))
F.conv2d(x[0].unsqueeze(0), torch.ones(3, x.shape[1], 2, 2))
F.conv2d(x.mean(1, keepdim=True).detach(), torch.ones(3, 1, 2, 2))
F.conv2d(F.conv2d(x, torch.ones(1, x.shape[1], 1, 1)).detach(), torch.ones(3, 1, 2, 2)) | x.movedim(1, -1)[y[:, 0] > 0]
F.conv2d(x, y[..., :1, :1].contiguous().to(memory_format=torch.channels_last))
F.conv1d(x[0].mT[:, :1], torch.ones(3, 1, 2)) | F.max_pool1d(x[0], 2) | F.max_pool1d(x[0].detach(), 2)
"""


def geometry(tensors):
    return [(tuple(each.shape), each.stride()) for each in tensors]


def tensors_of(case):
    return [each for each in flat((case.input, case.args, case.kwargs)) if torch.is_tensor(each)]


def rearranged(case):
    """The database's sample, with its tensors in each arrangement."""
    given, tensors = (case.input, tuple(case.args), case.kwargs), tensors_of(case)
    for others in arrangements(tensors):
        changed, replacements = copy.copy(case), dict(zip(map(id, tensors), others, strict=True))
        changed.input, changed.args, changed.kwargs = mapped(lambda each: replacements.get(id(each), each), given)  # noqa: B023
        yield changed, geometry(others)


@pytest.mark.parametrize("entry", cases(filter(is_dense, ENTRIES), "Strides"))
def test_operator_database(entry):
    def run(library, function, case, into_out):
        args, kwargs = arguments(case, library)
        results = function(*args, **kwargs)
        if into_out:
            out = tuple(each.new_empty(0) for each in flat(results) if library.is_tensor(each))
            function(*args, **kwargs, out=out[0] if library.is_tensor(results) else out)
            if out and out[0].shape != next(iter(flat(results))).shape:
                raise RuntimeError("out= was not filled")
            results = out
        return [strides(each) for each in flat(results) if library.is_tensor(each)]

    samples, ours = samples_of(entry, dtypes_of(entry)[0], False), our_version(entry.op, entry.name)
    # Layouts differ most where there are most dimensions.
    samples.sort(key=lambda case: -sum(n > 1 for each in tensors_of(case) if each.numel() for n in each.shape))
    for case in samples[:SAMPLES_FOR_EACH_ENTRY]:
        for position, (changed, inputs) in enumerate(rearranged(case)):
            try:
                expected = run(torch, entry.op, changed, into_out=False)
            except RuntimeError:
                # A view, for one, may not exist in other strides.
                if position == 0:
                    raise
                continue
            assert run(rushlight, ours, changed, into_out=False) == expected, f"{case.summary()} as {inputs}"
            try:
                expected = run(torch, entry.op, changed, into_out=True) if entry.supports_out else None
            except (RuntimeError, TypeError):
                continue  # not every form takes an empty `out`, and `ihfftn` along one axis leaves it empty
            if expected is not None:
                assert run(rushlight, ours, changed, into_out=True) == expected, f"out= {case.summary()} as {inputs}"


def leaf(library, tensor):
    return library.from_numpy(tensor.detach().numpy()).requires_grad_()


def of_results_and_gradients(results, leaves):
    results = [each for each in flat(results) if hasattr(each, "stride")]
    found = [strides(each) for each in results]
    if totals := [each.sum() for each in results if each.requires_grad]:
        sum(totals).backward()
    return found, [None if each.grad is None else strides(each.grad) for each in leaves]


@pytest.mark.parametrize("code", ON_IMAGES.strip().replace("\n", " | ").split(" | "))
def test_calls_on_images(code):
    def run(library, call, tensors):
        leaves = [leaf(library, each) for each in tensors]
        return of_results_and_gradients(call.run(library, *leaves), leaves)

    compared = 0
    count = 2 if re.search(r"\by\b", code) else 1
    for call in (sample(code, *[shape] * count, domain=(0.1, 0.9)) for shape in SHAPES):
        for tensors in arrangements([torch.tensor(array) for array in call.arrays(np.float32)]):
            try:
                expected = run(torch, call, tensors)
            except (RuntimeError, ValueError, IndexError):
                continue
            assert run(rushlight, call, tensors) == expected, geometry(tensors)
            compared += 1
    assert compared


def layer_cases():
    differs = pytest.mark.xfail(strict=True, reason="conv_transpose3d is listed in docs/differences.md")
    return [pytest.param(*case, marks=[differs] * (case[0] == "ConvTranspose3d(4, 2, 3, 2)")) for case in CASES]


@pytest.mark.parametrize(("source", "inputs"), layer_cases())
def test_layers(source, inputs):
    def run(library, layout, converts_weights):
        leaves, random = [], np.random.default_rng(0)

        def x(*shape):
            leaves.append(leaf(library, layout(torch.tensor(random.normal(0, 3, shape).astype(np.float32)))))
            return leaves[-1].clone() if "True" in source else leaves[-1]

        names = {**vars(library.nn), "nn": library.nn, "tensor": library.tensor, "x": x}
        layer = eval(source, names)
        if converts_weights:
            layer.to(memory_format=library.channels_last_3d if "3d" in source else library.channels_last)
        return of_results_and_gradients(layer(*eval(f"({inputs},)", names)), [*leaves, *layer.parameters()])

    for layout in (torch.Tensor.contiguous, channels_last, cropped, some_channels, reversed_axes):
        for converts_weights in {False, "Conv" in source}:
            expected = run(torch, layout, converts_weights)
            assert run(rushlight, layout, converts_weights) == expected, (layout.__name__, converts_weights)


@pytest.mark.parametrize(("channels", "kernel"), [(1, 3), (3, 1), (3, 3)])
def test_seeded_dropout_in_a_channels_last_model(channels, kernel):
    """With one channel or a 1x1 kernel, only the strides of dimensions of size 1 tell the weight's format."""

    def run(lib):
        lib.manual_seed(0)
        nn = lib.nn
        layers = nn.Conv2d(channels, 4, kernel), nn.BatchNorm2d(4), nn.AdaptiveAvgPool2d(4), nn.Dropout()
        model = copy.deepcopy(nn.Sequential(*layers).to(memory_format=lib.channels_last))
        model.load_state_dict(model.state_dict())
        return model(lib.rand(2, channels, 9, 9)).detach().numpy()

    np.testing.assert_allclose(run(rushlight), run(torch), atol=1e-5)

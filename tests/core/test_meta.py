"""The meta device. tests/parity/test_meta.py runs every op on it."""

import copy
import io
import pickle
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import rushlight as torch
import rushlight.nn.functional as F
from rushlight import nn
from rushlight._kernels.arrays import address
from rushlight._kernels.meta import MetaArray
from tests.support.processes import in_own_process, linux_only, megabytes


def network():
    return nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.Dropout(), nn.Linear(4, 2))


@given(st.data())
def test_views_have_numpys_geometry(data):
    shape = data.draw(arrays.array_shapes(max_dims=4, max_side=4))
    real, meta = roots = np.empty(shape, np.float32), MetaArray(shape, np.float32)
    for _ in range(3):
        key = data.draw(arrays.basic_indices(real.shape, allow_newaxis=True, min_dims=1))
        order = data.draw(st.permutations(range(real[key].ndim)))
        real, meta = real[key].transpose(order), meta[key].transpose(order)
        if not real.size:
            break
        cut = data.draw(st.integers(0, real.ndim))
        wanted = *real.shape[:cut], -1
        if not np.may_share_memory(real, real.reshape(wanted)):
            assert meta.reshape(wanted).base is None
            continue
        real, meta = real.reshape(wanted), meta.reshape(wanted, copy=False)
        assert (meta.shape, meta.flags.c_contiguous) == (real.shape, real.flags.c_contiguous)
        assert address(meta) - address(roots[1]) == address(real) - address(roots[0])
        assert all(size == 1 or a == b for size, a, b in zip(real.shape, meta.strides, real.strides, strict=True))


@linux_only
@in_own_process
def test_seven_billion_parameters_go_forward_and_backward_in_little_memory():
    with torch.device("meta"):
        layer = nn.TransformerEncoderLayer(4096, 32, 17408, batch_first=True)
        blocks = nn.TransformerEncoder(layer, 32)
        model = nn.Sequential(nn.Embedding(32000, 4096), blocks, nn.Linear(4096, 32000))
        tokens = torch.randint(32000, (8, 2048))
    F.cross_entropy(model(tokens).flatten(0, 1), tokens.flatten()).backward()
    torch.optim.AdamW(model.parameters()).step()
    assert sum(each.grad.numel() for each in model.parameters()) > 6.9e9
    assert megabytes("VmHWM") < 200


def test_blocks_nest_over_the_default_and_belong_to_their_thread():
    seen = []
    torch.set_default_device("meta")
    try:
        with torch.device("cpu"):
            seen += torch.get_default_device(), torch.ones(1).device, torch.ones(1, device="meta").device
        seen += torch.get_default_device(), torch.tensor([1]).device, torch.as_tensor([1], None, "cpu").device
        thread = threading.Thread(target=lambda: seen.append(torch.ones(1).device))
        thread.start()
        thread.join()
    finally:
        torch.set_default_device(None)
    assert [each.type for each in seen] == ["cpu", "cpu", "meta", "meta", "meta", "cpu", "cpu"]
    assert torch.ones(1).is_cpu


def test_a_draw_takes_nothing_from_the_generator_but_the_old_constructors_stay_on_the_cpu():
    state = torch.get_rng_state()
    with torch.device("meta"):
        network()(torch.randn(2, 3))
        nn.init.trunc_normal_(torch.rand(3, 3)).multinomial(2)
        torch.poisson(torch.randperm(4).float())
        assert torch.equal(torch.get_rng_state(), state)
        assert torch.Tensor(2).uniform_().is_cpu
        assert torch.FloatTensor(2).is_cpu
    assert not torch.equal(torch.get_rng_state(), state)


def test_weights_come_by_assignment():
    source, x = network().eval(), torch.randn(5, 3)
    with torch.device("meta"):
        model = network().eval()
    with pytest.warns(UserWarning, match="assign=True"):
        model.load_state_dict(source.state_dict())
    with pytest.raises(RuntimeError, match="no values to copy"):
        source.load_state_dict(model.state_dict())
    model.load_state_dict(source.state_dict(), assign=True)
    assert model[0].weight.data_ptr() == source[0].weight.data_ptr()
    assert all(each.requires_grad and each.is_cpu for each in model.parameters())
    assert torch.equal(model(x), source(x))


def test_a_module_moves_to_meta_and_comes_back_empty():
    model = network()
    model(torch.randn(2, 3)).sum().backward()
    assert all(each.is_meta and each.grad.is_meta for each in model.to("meta").half().parameters())
    with pytest.raises(NotImplementedError, match="no data"):
        model.cpu()
    tensors = model.to_empty(device="cpu").state_dict().values()
    assert all(each.is_cpu for each in tensors)
    assert type(model[0].weight) is nn.Parameter


def test_skip_init_draws_nothing():
    state = torch.get_rng_state()
    assert nn.utils.skip_init(nn.LSTM, 3, 4).weight_ih_l0.is_cpu
    assert torch.equal(torch.get_rng_state(), state)


@pytest.mark.parametrize("zipped", [True, False])
def test_a_checkpoint_loads_onto_meta(zipped):
    whole, file = torch.ones(4, 6, dtype=torch.bfloat16), io.BytesIO()
    torch.save([whole, whole[1:].t()], file, _use_new_zipfile_serialization=zipped)
    first, second = torch.load(io.BytesIO(file.getvalue()), map_location="meta")
    assert (second.is_meta, second.dtype, second.stride(), second.storage_offset()) == (True, whole.dtype, (1, 6), 6)
    assert first.untyped_storage()._cdata == second.untyped_storage()._cdata


def saved_and_loaded(value):
    torch.save(value, file := io.BytesIO())
    return torch.load(io.BytesIO(file.getvalue()))


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x)), saved_and_loaded])
def test_copies(duplicate):
    found = duplicate(nn.Parameter(torch.empty(2, 3, device="meta").t()))
    assert (type(found), found.is_meta, found.stride(), found.requires_grad) == (nn.Parameter, True, (1, 3), True)


def test_printing():
    x = torch.empty(2, 3, device="meta", requires_grad=True)
    assert repr(x * 2) == "tensor(..., device='meta', size=(2, 3), grad_fn=<MulBackward0>)"
    assert f"{x.sum().long()}" == "tensor(..., device='meta', size=(), dtype=torch.int64)"


@pytest.mark.parametrize(
    ("code", "error"),
    [
        *((code, RuntimeError) for code in ("x[0].item()", "bool(x[0])", "x + cpu", "cpu.add_(x[0])", "cpu[x.long()]")),
        *((code, RuntimeError) for code in ("torch.cat([x, cpu])", "setattr(cpu, 'data', x)", "x.share_memory_()")),
        *((code, NotImplementedError) for code in ("x.tolist()", "x.cpu()", "cpu.copy_(x)", "x.nonzero()", "x[x > 0]")),
        ("cpu.__setitem__(slice(None), x)", NotImplementedError),
        ("cpu.requires_grad_().to('meta').sum().backward()", NotImplementedError),
        ("x.numpy()", TypeError),
    ],
)
def test_values_cannot_be_had(code, error):
    cpu = torch.ones(2)
    with pytest.raises(error):
        eval(code, {"torch": torch, "x": torch.ones(2, device="meta"), "cpu": cpu})
    assert cpu.tolist() == [1, 1]


def test_numbers_indices_and_copies_may_come_from_the_cpu():
    x = torch.ones(3, device="meta")
    x[x > 0] = 0
    results = x * torch.tensor(2.0), x[torch.tensor([True, False, True])], x.copy_(torch.ones(3))
    assert [(each.is_meta, len(each)) for each in results] == [(True, 3), (True, 2), (True, 3)]
    assert torch.zeros_like(x, device="cpu").tolist() == x.new_zeros(3, device="cpu").tolist() == [0, 0, 0]


def test_assert_close_compares_what_a_meta_tensor_has():
    torch.testing.assert_close(torch.empty(2, device="meta"), torch.empty(2, device="meta"))
    torch.testing.assert_close(torch.empty(2, device="meta"), torch.ones(2), check_device=False)
    with pytest.raises(AssertionError, match="'device' do not match: meta != cpu"):
        torch.testing.assert_close(torch.empty(2, device="meta"), torch.ones(2))


@pytest.mark.parametrize(("name", "options"), [("SGD", {"momentum": 0.9}), ("Rprop", {})])
def test_optimizers_keep_their_state_on_meta(name, options):
    layer = nn.Linear(3, 4, device="meta")
    optimizer = getattr(torch.optim, name)(layer.parameters(), **options)
    for _ in range(2):
        layer(torch.empty(2, 3, device="meta")).sum().backward()
        optimizer.step()
    assert {(each.is_meta, each.shape) for each in optimizer.state[layer.weight].values() if each.ndim} == {
        (True, (4, 3))
    }


@pytest.mark.parametrize("packed_on", ["meta", "cpu"])
def test_packed_sequences(packed_on):
    padded = torch.ones(5, 2, 3, device=packed_on)
    packed = nn.utils.rnn.pack_padded_sequence(padded, [3, 5], enforce_sorted=False).to("meta")
    output, state = nn.GRU(3, 4, device="meta")(packed)
    assert [each.device.type for each in output] == ["meta", "cpu", "meta", "meta"]
    assert (output.data.shape, state.shape) == ((8, 4), (1, 2, 4))


def test_assigning_an_old_checkpoint_leaves_no_counter_on_meta():
    model = nn.BatchNorm1d(3, device="meta")
    old = {name: value for name, value in nn.BatchNorm1d(3).state_dict().items() if name != "num_batches_tracked"}
    model.load_state_dict(old, assign=True)
    assert model.num_batches_tracked.item() == 0


def test_a_causal_mask_takes_no_memory():
    assert torch.ones(2**20, 2**20, device="meta").triu_(1).tril_().is_meta


def test_what_transformers_ask_of_the_meta_device():
    experts = torch.empty(5, dtype=torch.int32, device="meta")
    torch._assert_async(experts.max() < 3)
    counts = torch.histc(experts, 3, 0, 2)
    assert (counts.is_meta, counts.shape, counts.dtype) == (True, (3,), torch.int32)


def test_signal_windows_follow_the_default_device():
    with torch.device("meta"):
        assert torch.signal.windows.hann(4).is_meta


@pytest.mark.parametrize("code", ["cpu += meta", "cpu **= meta", "cpu.addcmul_(meta, meta)", "torch.tensor([meta])"])
def test_a_cpu_number_stays_on_the_cpu(code):
    cpu = torch.tensor(2.0)
    with pytest.raises(RuntimeError, match="has no value"):
        exec(code, {"torch": torch, "cpu": cpu, "meta": torch.ones((), device="meta")})
    assert cpu.item() == 2


@pytest.mark.parametrize(("own", "other"), [("cpu", "meta"), ("meta", "cpu")])
def test_a_seed_must_be_on_the_device_of_its_output(own, other):
    x = torch.ones(2, device=own, requires_grad=True)
    with pytest.raises(RuntimeError, match=f"is on {other}"):
        (x * 2).backward(torch.ones(2, device=other))
    assert x.grad is None


@pytest.mark.parametrize(("device_type", "restores"), [("cuda", True), ("meta", False)])
def test_fork_rng_takes_a_device_type(device_type, restores):
    with torch.random.fork_rng([], device_type=device_type):
        drawn = torch.rand(4)
    assert torch.equal(drawn, torch.rand(4)) is restores


def test_only_a_number_on_the_cpu_may_seed_a_pass_on_meta():
    weight = torch.ones(3, device="meta", requires_grad=True)
    weight.sum().backward(torch.tensor(2.0))
    assert weight.grad.is_meta
    with pytest.raises(RuntimeError, match=r"is on cpu, but output\[0\] is on meta"):
        (weight * 2).backward(torch.ones(3))


def test_a_number_on_the_cpu_gets_no_gradient_from_meta():
    scale = torch.tensor(2.0, requires_grad=True)
    loss = (scale * torch.ones(3, device="meta")).sum()
    with pytest.raises(NotImplementedError, match="on cpu, but its gradient is on meta"):
        loss.backward()
    assert scale.grad is None

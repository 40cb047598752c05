"""SummaryWriter, judged by the events that it writes."""

import subprocess
import sys

import pytest

import rushlight as torch
from rushlight import nn


def run(script, folder):
    return subprocess.run([sys.executable, "-c", script], cwd=folder, capture_output=True, text=True)


def test_a_missing_library_names_the_extra(tmp_path):
    script = "import sys; sys.modules['tensorboardX'] = None; import rushlight; rushlight.utils.tensorboard"
    assert "pip install 'rushlight[tensorboard]'" in run(script, tmp_path).stderr


@pytest.fixture
def tensorboard():
    pytest.importorskip("rushlight.utils.tensorboard", exc_type=ModuleNotFoundError)
    return torch.utils.tensorboard


@pytest.mark.usefixtures("tensorboard")
def test_a_script_that_never_closes_it_and_has_no_pytorch(tmp_path):
    script = """
import sys, rushlight
rushlight.utils.tensorboard.SummaryWriter(comment="-mine").add_scalar("loss", rushlight.ones(1), 3)
assert "torch" not in sys.modules
"""
    assert run(script, tmp_path).stderr == ""
    (folder,) = tmp_path.glob("runs/*-mine")
    assert [(event.step, event.summary.value[0].simple_value) for event in events(folder)] == [(3, 1)]


def events(folder):
    for path in sorted(folder.glob("events.*")):
        data = path.read_bytes()
        while data:
            size = int.from_bytes(data[:8], "little")
            event = torch.utils.tensorboard._library.proto("event").Event.FromString(data[12 : 12 + size])
            data = data[16 + size :]
            if not event.file_version:
                yield event


def test_tensors_are_logged_and_flush_writes_them_all(tensorboard, tmp_path):
    pytest.importorskip("PIL")
    x = torch.linspace(0, 1, 12, requires_grad=True)
    with tensorboard.SummaryWriter(log_dir=tmp_path) as writer:
        writer.add_scalar("loss", x.sum().bfloat16(), torch.tensor(2))
        writer.add_scalar("exact", 0.1, new_style=True, double_precision=True)
        writer.add_histogram("histogram", x.bfloat16())
        writer.add_image("image", x.view(3, 2, 2))
        writer.add_images("images", x.view(1, 3, 2, 2))
        writer.add_image_with_boxes("boxes", x.view(3, 2, 2), torch.tensor([[0, 0, 1, 1]]))
        writer.add_text("text", "<b>")
        writer.add_pr_curve("curve", x > 0.5, x)
        writer.add_mesh("mesh", x.view(1, 4, 3))
        writer.add_scalars("both", {"a": x[-1]})
        writer.add_hparams({"rate": x[0]}, {"score": x[-1]}, run_name="run")
        writer.add_embedding(x.view(6, 2), torch.arange(6), torch.rand(6, 3, 2, 2))
        writer.flush()
        values = {value.tag: value for event in events(tmp_path) for value in event.summary.value}
    assert len(values) == 9
    assert (values["loss"].simple_value, values["exact"].tensor.double_val[0]) == (6, 0.1)
    assert (values["histogram"].histo.num, values["image"].image.height) == (12, 2)
    assert [event.summary.value[0].simple_value for event in events(tmp_path / "both" / "a")] == [1]
    assert next(tmp_path.rglob("metadata.tsv")).read_text().split() == list("012345")


def test_graph_and_writing_after_close(tensorboard, tmp_path):
    model = nn.Sequential(nn.Tanh(), nn.BatchNorm1d(2))
    writer = tensorboard.SummaryWriter(tmp_path)
    for _ in range(2):
        writer.add_graph(model, torch.ones(3, 2))
        writer.close()
    first, _second = events(tmp_path)
    nodes = tensorboard._library.proto("graph").GraphDef.FromString(first.graph_def).node
    assert [(node.name, list(node.input)) for node in nodes[:2]] == [
        ("input/0", []),
        ("Sequential/Tanh[0]/Tanh_1", ["input/0"]),
    ]
    assert (model[1].training, model[1].num_batches_tracked, len(model._forward_hooks)) == (True, 0, 0)


def test_hparams_logged_in_the_same_second_are_all_kept(tensorboard, tmp_path):
    with tensorboard.SummaryWriter(tmp_path) as writer:
        for step in range(3):
            writer.add_hparams({"rate": 0.1}, {"score": step * 2}, run_name="run", global_step=step)
    logged = [
        (value.tag, event.step, value.simple_value)
        for event in events(tmp_path / "run")
        for value in event.summary.value
    ]
    assert sorted(entry[1:] for entry in logged if entry[0] == "score") == [(0, 0), (1, 2), (2, 4)]
    assert [entry[0] for entry in logged].count("_hparams_/session_start_info") == 3

"""The debugger as a tool: its command, its memory, anomaly mode and the trace."""

import gc
import runpy
import sys
import weakref

import pytest

import rushlight as torch
from rushlight import nn
from rushlight._core.observers import observers, resting
from rushlight.debug._explain.flow import note_of
from tests.support.programs import rushlight
from tests.support.samples import SAMPLES

SCRIPT = """import sys, torch
model = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.Linear(2, 1))
optimizer = torch.optim.SGD(model.parameters(), 0.1)
model[1](model[0](torch.ones(2)).detach()).backward()
optimizer.step()
print("done")
"""


@pytest.mark.parametrize(("ending", "status"), [("", 0), ("sys.exit(3)", 3), ("1 / 0", 1)])
def test_command_keeps_output_and_status(ending, status, tmp_path):
    (tmp_path / "train.py").write_text(SCRIPT + ending)
    result = rushlight("run", "--explain", "train.py", folder=tmp_path)
    assert (result.returncode, result.stdout) == (status, "done\n")
    assert result.stderr.count("  train.py:4: model[1](") == 1
    assert "model.0.weight, model.0.bias" in result.stderr


@pytest.mark.filterwarnings("ignore:nn.functional.upsample")
def test_a_cut_is_followed_through_every_differentiable_op():
    lost = []
    with torch.debug.explain() as report:
        for sample in {each.code: each for each in SAMPLES if each.order and each.shapes}.values():
            leaves = [torch.tensor(array, requires_grad=True) for array in sample.arrays()]
            whole, cut = sample.run(torch, *leaves), sample.run(torch, *[leaf.detach() for leaf in leaves])
            if any(one.requires_grad and not note_of(other).flow.cuts for one, other in zip(whole, cut, strict=True)):
                lost.append(sample.code)
    # Only these samples have a result that no input goes into.
    assert [code for code in lost if not any(op in code for op in ("zero_(", "matrix_power(0)"))] == []
    assert "debugger failed" not in str(report)


def test_nothing_is_kept_alive_and_memory_stays_flat():
    model, total, sizes = nn.Linear(2, 1), 0, []
    optimizer = torch.optim.SGD(model.parameters(), 0.01)
    with torch.debug.explain():
        for step in range(900):
            hidden = model(torch.ones(3, 2, requires_grad=True)).tanh()
            optimizer.zero_grad()
            hidden.sum().backward()
            optimizer.step()
            total = total + hidden.detach().sum() + hidden.sum().item()
            references = weakref.ref(hidden), weakref.ref(hidden.grad_fn)
            del hidden
            assert [reference() for reference in references] == [None, None]
            if step % 400 == 99:
                gc.collect()
                sizes.append(sys.getallocatedblocks())
    assert sizes[-1] - sizes[0] < 1000
    assert observers == []


def test_a_block_may_begin_late_and_lie_in_another(capsys):
    model = nn.Linear(2, 1)
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    with torch.debug.explain() as outer, torch.debug.explain() as inner:
        model(torch.ones(2)).round().backward()
        optimizer.step()
    assert [finding.parameters for finding in inner.findings] == [("model.weight", "model.bias")]
    assert outer.findings == inner.findings
    assert capsys.readouterr().err.count("slope of round") == 1


def test_a_long_run_hears_before_its_end():
    weight = nn.Parameter(torch.ones(1))
    with torch.debug.explain() as report:
        for _ in range(20):
            weight.sign().backward()
        assert len(report.findings) == 1


def test_the_offending_values_are_shown():
    with torch.debug.explain() as report:
        (nn.Parameter(torch.tensor([1.0, -2.5])) * 1).log_().sum().backward()
    assert "log gives nan where its input is -2.5 (1 of 2 values, the first at [1])" in str(report)


def test_several_inputs_are_told_apart():
    with torch.debug.explain() as report:
        (nn.Parameter(torch.tensor([2.5])) / torch.zeros(1)).sum().backward()
    assert "div gives inf where its first input is 2.5, the second is 0 " in str(report)


def test_the_weight_of_a_linear_layer_is_shown_once():
    with torch.debug.explain() as report:
        (nn.functional.linear(nn.Parameter(torch.zeros(1, 1)), torch.tensor([[1e30]])) * 1e30).sum().backward()
    assert "is inf where its input is 1e+30 (" in str(report)


def test_parameters_are_named_and_counted_without_a_backward_pass():
    model = nn.Linear(4, 2)
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    with torch.debug.explain() as report:
        for _ in range(5):
            model(torch.ones(4)).sum()
            optimizer.step()
    assert [finding.parameters for finding in report.findings] == [("model.weight", "model.bias")]
    assert "and 2 parameters" in str(report)


def test_a_loss_that_was_made_to_require_grad_is_no_parameter():
    model = nn.Linear(4, 2)
    with torch.debug.explain() as report:
        for _ in range(5):
            loss = model(torch.ones(4)).argmax().float().requires_grad_()
            loss.backward()
    assert "and 2 parameters" in str(report)


def test_anomaly_mode_raises_at_nan_and_names_the_forward_line():
    x = torch.zeros(1, requires_grad=True)
    with pytest.warns(UserWarning, match="anomaly|failed in Sqrt"), torch.autograd.detect_anomaly():  # noqa: PT031
        assert torch.is_anomaly_enabled()
        x.sqrt().backward()  # an infinity passes
        root = x.sqrt()
        with pytest.raises(RuntimeError, match=r"'SqrtBackward0' returned nan .* 0th .*py:\d+: root = x.sqrt\(\)"):
            (root * 0).backward()
    assert not torch.is_anomaly_enabled()


def test_anomaly_mode_without_the_nan_check_still_places_errors():
    x = torch.zeros(1, requires_grad=True)
    with torch.autograd.anomaly_mode.set_detect_anomaly(True, check_nan=False):
        (x.sqrt() * 0).backward()
        grown = x.exp()
        with pytest.warns(UserWarning, match=r"grown = x.exp\(\)"), pytest.raises(RuntimeError, match="inplace"):
            grown.add_(1).backward()
    assert x.grad.isnan()
    assert observers == []


def test_trace_prints_each_derivative(capsys):
    x = torch.ones(4, requires_grad=True)
    with torch.debug.trace_backward():
        doubled = x * 2
        (doubled * 3).sum().backward()
    _, *rows = [row.split() for row in capsys.readouterr().out.splitlines()]
    assert [row[:3] for row in rows] == [
        ["SumBackward0", "[]", "1"], ["MulBackward0", "[4]", "2"], ["MulBackward0", "[4]", "6"],
    ]  # fmt: skip
    assert " ".join(rows[-1][4:]) == "doubled = x * 2"


def test_the_variables_of_the_programs_frames_are_left_alone():
    """`exec` and debuggers keep names in a frame that are not among its compiled variables."""

    def step():
        model = nn.Linear(2, 1)
        sys._getframe().f_locals["added_later"] = 7
        model(torch.ones(1, 2)).sum().backward()
        return sys._getframe().f_locals.get("added_later")

    with torch.debug.explain():
        assert step() == 7


def test_a_run_that_changes_nothing_is_not_called_healthy():
    model = nn.Linear(2, 1)
    with torch.debug.explain() as report:
        for _ in range(60):
            model(torch.ones(2)).backward()
    assert str(report).startswith("rushlight: nothing was trained: no parameter changed in 60 backward passes")


def test_the_watcher_rests_while_data_is_built_and_wakes_for_the_model():
    model = nn.Sequential(nn.Linear(1, 1), nn.Linear(1, 1))
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    with torch.debug.explain() as report:
        rows = [torch.tensor([index]) / 600 for index in range(600)]
        assert (len(observers), len(resting)) == (0, 1)
        model[1](model[0](torch.stack(rows)).detach()).sum().backward()
        optimizer.step()
        rows = [row * 2 for row in rows]
        assert len(resting) == 1
    assert [finding.kind for finding in report.findings] == ["cut"]
    assert observers == resting == []
    assert not nn.modules.module._global_forward_hooks


def test_a_line_in_an_installed_library_is_not_named(tmp_path, monkeypatch):
    (tmp_path / "fitter-1.dist-info").mkdir()
    (tmp_path / "fitter-1.dist-info" / "RECORD").write_text("fitter.py,,\n")
    source = "def fit(model, optimizer, x):\n for _ in range(2):\n  model(x).backward()\n  optimizer.step()"
    (tmp_path / "fitter.py").write_text(source)
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    fit, model = runpy.run_path(str(tmp_path / "fitter.py"))["fit"], nn.Linear(2, 1)
    with torch.debug.explain() as report:
        fit(model, torch.optim.SGD(model.parameters(), 0.1), torch.ones(2))
    [finding] = report.findings
    assert (finding.kind, finding.line.file) == ("stale-gradient", __file__)


def test_one_look_at_the_gradients_of_many_models_is_no_alarm():
    with torch.debug.explain() as report:
        for _ in range(30):
            nn.Linear(2, 1)(torch.ones(2)).backward()
    assert str(report).startswith("rushlight: no findings, but no parameter changed in 30 backward passes")

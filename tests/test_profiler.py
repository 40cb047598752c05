import gzip
import json
import threading

import pytest

import rushlight as torch
from rushlight import nn, profiler


def test_prints_each_op_in_both_directions_and_changes_nothing(capsys):
    def train():
        torch.manual_seed(0)
        model = nn.Sequential(nn.Conv2d(1, 4, 3), nn.ReLU(), nn.Flatten(), nn.Linear(16, 3), nn.Linear(3, 3))
        optimizer = torch.optim.Adam(model.parameters())
        nn.functional.cross_entropy(2 * model(torch.randn(2, 1, 4, 4)), torch.tensor([0, 2])).backward()
        optimizer.step()
        return model[0].weight

    with profiler.profile() as times:
        weight = train()
    printed = capsys.readouterr().out
    for name, count in {"conv2d": 1, "relu": 1, "linear": 2, "mul": 1, "cross_entropy": 1}.items():
        assert name in printed
        assert times.ops[name].count == count
        assert times.ops[name].forward > 0 < times.ops[name].backward
    assert "optimizer" in printed
    assert times.ops["convolution"].total == times.ops["conv2d"].total
    assert sum(each.total for each in times.ops.values()) < times.seconds
    assert torch.equal(weight, train())


def test_takes_pytorchs_form_without_printing(capsys):
    with profiler.profile(activities=[profiler.ProfilerActivity.CPU]) as times, profiler.record_function("mine"):
        torch.ones(3).exp()
    table = times.key_averages().table(sort_by="cpu_time_total", row_limit=10)
    assert "exp" in table
    assert "[mine]" in table
    assert capsys.readouterr().out == ""


def test_is_off_again_after_an_error():
    with pytest.raises(RuntimeError, match="size"), profiler.profile():
        torch.ones(2) + torch.ones(3)
    assert not torch._base.interceptors.watchers
    assert torch._core.observers.observers == []


@pytest.mark.parametrize(
    ("options", "actions"),
    [
        ({"wait": 1, "warmup": 1, "active": 2}, "012301230"),
        ({"wait": 1, "warmup": 0, "active": 1, "repeat": 2, "skip_first": 2}, "000303000"),
        ({"wait": 2, "warmup": 1, "active": 1, "skip_first": 1, "skip_first_wait": 1}, "013001300"),
    ],
)
def test_schedule(options, actions):
    assert "".join(str(profiler.schedule(**options)(step).value) for step in range(9)) == actions


@pytest.mark.parametrize(("accumulate", "cycles"), [(False, [[2, 3], [6]]), (True, [[2, 3], [2, 3, 6]])])
def test_only_the_active_steps_are_recorded_and_each_cycle_is_handed_over(accumulate, cycles):
    def note(finished):
        seen.append([event.input_shapes[0][0] for event in finished.events() if event.name == "exp"])

    seen, plan = [], profiler.schedule(wait=1, warmup=1, active=2)
    with profiler.profile(schedule=plan, on_trace_ready=note, record_shapes=True, acc_events=accumulate) as running:
        for step in range(7):
            torch.ones(step).exp()
            running.step()
    assert seen == cycles


def test_the_trace_handler_writes_what_a_viewer_reads(tmp_path):
    handler = profiler.tensorboard_trace_handler(tmp_path / "traces", "worker", use_gzip=True)
    with profiler.profile(on_trace_ready=handler), profiler.record_function('a "section"'):
        torch.ones(2, requires_grad=True).sum().backward()
    [path] = (tmp_path / "traces").glob("worker.*.pt.trace.json.gz")
    events = {event["name"]: event for event in json.loads(gzip.decompress(path.read_bytes()))["traceEvents"]}
    section, op = events['a "section"'], events["aten::sum"]
    assert section["ts"] < op["ts"] < op["ts"] + op["dur"] < events["aten::sum (backward)"]["ts"]


def test_rows_can_have_shapes_bytes_lines_and_operations():
    with profiler.profile(record_shapes=True, profile_memory=True, with_stack=True, with_flops=True) as times:
        for size in 2, 2, 3:
            torch.mm(torch.ones(size, 4), torch.ones(4, 5))
    rows = [row for row in times.key_averages(group_by_input_shape=True) if row.key == "aten::mm"]
    assert [(row.count, row.input_shapes[0], row.cpu_memory_usage, row.flops) for row in rows] == [
        (2, [2, 4], 80, 160),
        (1, [3, 4], 60, 120),
    ]
    assert "test_profiler.py" in rows[0].stack[0]
    assert "MFLOP" in times.table(sort_by="self_cpu_memory_usage")


def test_a_sparse_result_counts_the_bytes_of_its_values():
    sparse = torch.eye(100).to_sparse()
    with torch.profiler.profile(profile_memory=True) as recorded:
        sparse * 2
    assert [event.cpu_memory_usage for event in recorded.key_averages()] == [400]


def in_another_thread(work):
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()


@pytest.mark.parametrize(("accumulate", "count"), [(False, 1), (True, 2)])
def test_a_second_start_begins_afresh(accumulate, count):
    recorded = profiler.profile(activities=[], acc_events=accumulate)
    for _ in range(2):
        with recorded:
            torch.ones(1)
            recorded.step()
    assert recorded.ops["ones"].count == count


def test_the_sections_of_another_thread_are_left_out():
    with profiler.profile(activities=[]) as recorded, profiler.record_function("mine"):
        in_another_thread(profiler.record_function("other")(list))
    assert list(recorded.sections) == ["mine"]


def test_another_thread_cannot_stop_it():
    def stop():
        with pytest.raises(RuntimeError, match="thread") as caught:
            recorded.stop()
        refusals.append(caught)

    refusals = []
    with profiler.profile(activities=[]) as recorded:
        in_another_thread(stop)
        torch.ones(1)
    assert len(refusals) == recorded.ops["ones"].count == 1
    assert not torch._base.interceptors.watchers


def test_tensors_given_by_keyword_have_shapes_and_are_not_new_memory():
    x = torch.ones(2, 3)
    with profiler.profile(record_shapes=True, profile_memory=True) as recorded:
        torch.transpose(input=x, dim0=0, dim1=1)
    assert [(each.input_shapes, each.cpu_memory_usage) for each in recorded.events()] == [([[2, 3], [], []], 0)]


def test_totals_and_the_options_of_a_table():
    with torch.autograd.profiler.profile(use_cuda=False, record_shapes=True) as recorded, profiler.record_function("s"):
        torch.ones(3).logcumsumexp(0)
    rows = recorded.key_averages()
    total = sum(each.self_cpu_time_total for each in recorded.events() if not each.is_section)
    assert rows.self_cpu_time_total == pytest.approx(total) == recorded.self_cpu_time_total
    assert rows.total_average().count == 2
    table = rows.table(sort_by="cuda_time_total", header="Title", max_name_column_width=8)
    assert table.startswith("Title\n")
    assert "logcu... " in table

"""The benchmarks themselves: that their workloads run, and that the prediction for many cores reckons rightly."""

import inspect
from xml.etree import ElementTree

import numpy as np
import pytest

import rushlight
from benchmarks import steps
from benchmarks.chart import BAR_SPACE, LONGEST, bar_chart
from benchmarks.paired import Contestant
from benchmarks.schedule import HANDOVER, Job, typical_step
from rushlight._kernels import backend
from rushlight._kernels.job_log import job_count, logging_jobs

needs_kernels = pytest.mark.skipif(not backend.enabled, reason="only the C++ kernels have a pool")
TINY = {"batch": 2, "size": 32, "width": 8, "heads": 2, "nodes": 30, "edges": 90, "steps": 2}
TINY_DECODER = {"heads": 1, "key_heads": 1, "hidden": 8, "layers": 1}


def test_every_workload_runs_and_has_neighbours():
    assert {steps.parse(spec)[0] for spec in steps.NEIGHBOURS} == set(steps.STANDARD)
    with Contestant("rushlight", "tests.test_benchmarks.Signatures") as ours:
        for name in steps.STANDARD:
            taken = ours.call(
                "parameters", name.removesuffix("_bf16").removesuffix("_int8").replace("prefill", "decode")
            )
            options = TINY_DECODER if "past" in taken else {key: TINY[key] for key in TINY if key in taken}
            assert np.isfinite(ours.call("results", name, options)).all(), name


class Signatures:
    """Lives in the process in which `torch` is rushlight."""

    def __init__(self):
        from benchmarks import subjects  # noqa: PLC0415

        self.workloads, self.results = subjects.workloads, subjects.WholeSteps().start

    def parameters(self, name):
        return list(inspect.signature(getattr(self.workloads, name)).parameters)


def test_one_huge_ratio_does_not_flatten_the_chart():
    chart = ElementTree.fromstring(bar_chart("a < b", {"usual": LONGEST / 2, "huge": 40}))
    assert [int(bar.get("width")) for bar in chart.findall("{*}rect")[1:]] == [BAR_SPACE / 2, BAR_SPACE]
    assert {"a < b", "40.0x"} <= {text.text for text in chart.findall("{*}text")}


def test_a_wrong_or_missing_number_is_a_disagreement():
    assert steps.disagreement([[1, 2], [3, 5]], [[1, 2], [3, 4]]) == 0.25
    assert not steps.disagreement([1, np.nan], [1, 1]) <= 1


@pytest.mark.parametrize(
    ("pieces", "cores", "seconds"),
    [([1] * 32, 8, 4), ([1] * 33, 32, 2), ([1] * 4, 32, 1), ([6, 1, 1, 1, 1, 1, 1, 1], 2, 7), ([1, 1, 1, 9], 2, 10)],
)
def test_a_job_on_many_cores(pieces, cores, seconds):
    job = Job(0.5, pieces)
    assert job.seconds(1) == 0.5 + sum(pieces)
    assert job.seconds(cores) == pytest.approx(0.5 + HANDOVER + seconds, abs=1e-9)


def test_interruptions_and_odd_steps_are_left_out():
    calm, interrupted = (20, [[0, 1, 3, 6, 6], [10, 10, 15, 15]]), (70, [[0, 1, 53, 56, 56], [60, 60, 65, 65]])
    step = typical_step([(1, []), interrupted, calm])
    assert (step.jobs, step.serial) == ([Job(1, [2, 3]), Job(0, [5])], 9)
    assert step.seconds(2) == pytest.approx(18 + HANDOVER, abs=1e-9)


@needs_kernels
def test_the_log_has_each_piece_and_changes_no_result():
    x = rushlight.randn(300, 300)
    with logging_jobs() as jobs:
        logged = x @ x
        count = job_count()
    assert rushlight.equal(x @ x, logged)
    assert (len(jobs), job_count()) == (count, 0)
    moments = [moment for job in jobs for moment in job]
    assert moments == sorted(moments)
    assert max(map(len, jobs)) > 8


@needs_kernels
def test_jobs_are_traced_to_their_callers():
    with Contestant("rushlight", "benchmarks.job_logs.LoggedSteps") as ours:
        ours.call("start", "small_cnn", {"batch": 4})
        (named, _), (duration, jobs) = ours.call("places", 2), ours.call("log", 2)
    assert any("conv" in place for place, _ in named)
    assert typical_step([(duration, jobs)]).seconds(1) == pytest.approx(duration)

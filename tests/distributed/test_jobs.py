"""Real MPI jobs that end well."""

import importlib
import re
import shutil
import sys

import pytest

from rushlight._kernels.cores import default_thread_count
from tests.distributed.jobs import MPIEXEC, ROOT, RUN, finished

pytest.importorskip("mpi4py")


@pytest.mark.parametrize("ranks", [2, 3])
@pytest.mark.parametrize("script", ["collectives", "training"])
def test_every_rank_passes_the_checks(script, ranks):
    module = f"tests.distributed.{script}"
    result = finished(*RUN, "--nproc", ranks, "-m", module)
    assert result.returncode == 0, result.stderr
    checks = [name for name in dir(importlib.import_module(module)) if name.startswith("check_")]
    assert sorted(result.stdout.split()) == sorted(checks * ranks)


PLACE = """
import os, sys, rushlight as torch
torch.distributed.init_process_group()
numbers = [os.environ[name] for name in ("RANK", "LOCAL_RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE")]
sys.stdout.write(f"{' '.join(numbers)} {torch.get_num_threads()} {sys.argv[1:]}\\n")
"""


@pytest.mark.parametrize(
    ("launcher", "ranks", "words"),
    [
        ([*RUN, "--nproc=2"], 2, [":", "--nproc", "it's $HOME"]),
        ([*RUN, "--nproc", 1], 1, []),
        ([MPIEXEC, "-n", 2, *RUN], 2, []),
        ([MPIEXEC, "-n", 2, sys.executable], 2, []),
    ],
)
def test_ranks_learn_their_place_and_divide_the_cores(tmp_path, monkeypatch, launcher, ranks, words):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    (tmp_path / "place.py").write_text(PLACE)
    result = finished(*launcher, "place.py", *words, folder=tmp_path)
    threads = max(1, default_thread_count() // ranks)
    expected = [f"{rank} {rank} {ranks} {ranks} {threads} {words}" for rank in range(ranks)]
    assert (result.returncode, sorted(result.stdout.splitlines())) == (0, expected), result.stderr


def test_a_script_for_gpus_runs_without_a_launcher(tmp_path):
    (tmp_path / "gpu.py").write_text(
        "import torch, torch.distributed as dist\n"
        "dist.init_process_group('nccl')\n"
        "model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(2, 1).cuda(0), device_ids=[0])\n"
        "model(torch.ones(2)).backward()\n"
        "print(dist.get_world_size(), model.module.weight.grad.tolist())"
    )
    assert finished(*RUN, "--cuda-as-cpu", "gpu.py", folder=tmp_path).stdout == "1 [[1.0, 1.0]]\n"


def test_a_rank_may_go_on_after_the_others_have_finished(tmp_path):
    (tmp_path / "late.py").write_text(
        "import time, torch, torch.distributed as dist\n"
        "dist.init_process_group()\n"
        "dist.all_reduce(total := torch.ones(100_000))\n"
        "if dist.get_rank() == 0: time.sleep(0.5); print(total[-1].item())"
    )
    result = finished(*RUN, "--nproc", 2, "late.py", folder=tmp_path)
    assert (result.returncode, result.stdout) == (0, "2.0\n")


def test_the_example_resumes_where_it_stopped(tmp_path):
    # The test images are fewer, so they stand in for the training images too.
    for file in (ROOT / "examples/data").glob("t10k*"):
        shutil.copy(file, tmp_path)
        shutil.copy(file, tmp_path / file.name.replace("t10k", "train"))

    def losses(checkpoint, epochs):
        options = "--data", tmp_path, "--checkpoint", checkpoint, "--epochs", epochs
        result = finished(*RUN, "--nproc", 2, "examples/data_parallel.py", *options)
        assert result.returncode == 0, result.stderr
        return [float(loss) for loss in re.findall(r"loss ([\d.]+)", result.stdout)]

    first, second = losses(tmp_path / "whole.pt", 2)
    assert second < 0.9 * first
    assert losses(tmp_path / "parts.pt", 1) + losses(tmp_path / "parts.pt", 2) == [first, second]

"""`torch.multiprocessing`."""

import os
import pickle
import signal
import sys
import time

import pytest

import rushlight.multiprocessing as mp
from tests.programs import output_of

HOGWILD = """
import torch, torch.multiprocessing as mp

def train(rank, model, lock, queue):
    with lock:
        model(torch.ones(1)).backward()
        torch.optim.SGD(model.parameters(), lr=1 + rank).step()
    queue.put(torch.tensor(rank))

if __name__ == "__main__":
    mp.set_start_method("spawn")
    model, lock, queue = torch.nn.Linear(1, 1), mp.Lock(), mp.Queue()
    torch.nn.init.zeros_(model.share_memory().weight)
    mp.spawn(train, (model, lock, queue), nprocs=2)
    forked = mp.get_context("fork").Process(target=train, args=(9, model, lock, queue))
    forked.start()
    forked.join()
    print(model.weight.item(), sum(queue.get() for _ in range(3)))
"""


def test_hogwild(tmp_path):
    assert output_of(HOGWILD, tmp_path) == ["-13.0 tensor(10)"]


def raises():
    raise KeyError("long" * 50_000)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize(
    ("failure", "error", "text"),
    [
        (raises, mp.ProcessRaisedException, "KeyError: 'longlong"),
        (lambda: sys.exit(3), mp.ProcessExitedException, "exit code 3"),
        (lambda: os.kill(os.getpid(), signal.SIGKILL), mp.ProcessExitedException, "signal SIGKILL"),
    ],
)
def test_one_failure_ends_all(failure, error, text):
    context = mp.start_processes(
        lambda rank: failure() if rank else time.sleep(600), nprocs=2, join=False, start_method="fork"
    )
    with pytest.raises(error, match=text) as caught:
        context.join()
    assert pickle.loads(pickle.dumps(caught.value)).error_index == 1
    assert context.processes[0].exitcode == -signal.SIGTERM

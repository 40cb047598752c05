"""Start-up, growth with the work, memory over time, and a busy machine: `python -m benchmarks.scaling`."""

import argparse
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.paired import Contestant, compare

STEPS, OPS = "benchmarks.subjects.WholeSteps", "benchmarks.subjects.SingleOps"
BATCHES = {"small_cnn": 64, "resnet": 32, "mlp": 64, "gpt": 16, "lstm": 32}


def seconds(*command: str) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, *command], check=True)
    return time.perf_counter() - start


def start_up() -> None:
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "imports.py")
        script.write_text("import torch, torch.nn, torch.optim, torch.utils.data")
        result = compare(
            lambda: seconds("-m", "rushlight", "run", str(script)), [lambda: seconds("-c", "import numpy")], 21, 0
        )
        pytorch = statistics.median(seconds(str(script)) for _ in range(3))
    print(
        f"Start-up: {result.ours:.3f} s, or {1 / result.ratio:.2f} times NumPy's {result.theirs:.3f} s. "
        f"PyTorch takes {pytorch:.2f} s."
    )


def growth() -> None:
    """Memory is counted above that of a process which has only imported the library."""
    print("\n| Ten times the | Time | Memory |\n|---|--:|--:|")
    for name, batch in BATCHES.items():
        figures = []
        for size in (batch, 10 * batch):
            with Contestant("rushlight", STEPS) as ours:
                before = ours.call("peak_megabytes")
                ours.call("start", name, {"batch": size})
                figures.append((ours.call("turn", 1.0), ours.call("peak_megabytes") - before))
        print(f"| batch of {name} | {figures[1][0] / figures[0][0]:.1f}x | {figures[1][1] / figures[0][1]:.1f}x |")
    with Contestant("rushlight", OPS) as shallow, Contestant("rushlight", OPS) as deep:
        before = shallow.call("peak_megabytes")
        turns = lambda: sum(shallow.call("chain", 10_000, 1.0)), lambda: 10 * sum(deep.call("chain", 100_000, 1.0))
        ratio = compare(turns[0], turns[1:], 7, 0).ratio
        memory = (deep.call("peak_megabytes") - before) / (shallow.call("peak_megabytes") - before)
    print(f"| graph depth, to 100,000 ops | {ratio:.1f}x | {memory:.1f}x |")


def varying_shapes() -> None:
    sizes = random.Random(0)
    with Contestant("rushlight", STEPS) as ours:
        peaks = []
        for _ in range(4):
            ours.call("train_on", [(sizes.randint(8, 96), sizes.randint(12, 40)) for _ in range(500)])
            peaks.append(f"{ours.call('peak_megabytes'):.0f}")
    print(f"\nPeak MB after each 500 steps on batches of random shapes: {', '.join(peaks)}")


def busy_machine() -> None:
    print("\n| Beside a busy process | Time |\n|---|--:|")
    for name in (*BATCHES, "mobile", "infer", "pinn"):
        with Contestant("rushlight", STEPS) as ours:
            ours.call("start", name, {})
            usual = ours.call("turn", 1.0)
            with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as rival:
                try:
                    print(f"| {name} | {ours.call('turn', 2.0) / usual:.1f}x |")
                finally:
                    rival.kill()


PARTS = {part.__name__: part for part in (start_up, growth, varying_shapes, busy_machine)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS)
    only = parser.parse_args().only
    for part in [PARTS[only]] if only else PARTS.values():
        part()

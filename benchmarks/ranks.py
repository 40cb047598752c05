"""What a second rank gains, and how far more should scale: `python -m benchmarks.ranks`.

It starts a job of two ranks with one thread each. They take paired turns: one rank alone while the other sleeps,
and then both together, with the same batch size on each.
"""

import argparse
import os
import subprocess
import sys
import time
from typing import NamedTuple

from benchmarks.paired import compare, median_seconds

WORKLOADS = ["resnet", "small_cnn", "mobile", "gpt", "lstm", "mlp"]
GIGABITS = (1, 10, 100)
HOSTS = (2, 8, 32)
# What the estimate assumes of a network: the share of its nominal rate that carries data, and one message's delay.
USABLE_SHARE = 0.8
LATENCY_SECONDS = 50e-6


class Figures(NamedTuple):
    alone: float
    together: float
    gain: float
    gradient_bytes: int


def measure(name: str, rounds: int, duration: float) -> Figures:
    """Both ranks call this. The first one's figures count."""
    # Only in the ranks is `torch` rushlight.
    import torch.distributed as dist  # noqa: PLC0415
    from torch.nn.parallel import DistributedDataParallel  # noqa: PLC0415

    from benchmarks import workloads  # noqa: PLC0415

    single, shared = getattr(workloads, name)(), getattr(workloads, name)()
    shared.model = DistributedDataParallel(shared.model)
    for _ in range(2):
        single.step()
        shared.step()
    steps = [max(2, round(duration / median_seconds(shared.step, 0)))]
    dist.broadcast_object_list(steps)

    def turn(workload: workloads.Workload, takes_part: bool) -> float:
        dist.barrier()
        start = time.perf_counter()
        for _ in range(steps[0] * takes_part):
            workload.step()
        return (time.perf_counter() - start) / steps[0]

    result = compare(lambda: turn(shared, True), [lambda: turn(single, dist.get_rank() == 0)], rounds, 0)
    size = sum(each.numel() * each.element_size() for each in single.model.parameters())
    return Figures(result.theirs, result.ours, 2 * result.ratio, size)


def estimated_gain(figures: Figures, hosts: int, gigabits: int) -> float:
    """For a ring of one-core hosts, where each sends nearly twice the gradients, and none of that is hidden."""
    bytes_a_second = gigabits * 1e9 / 8 * USABLE_SHARE
    on_the_wire = 2 * (hosts - 1) * (figures.gradient_bytes / hosts / bytes_a_second + LATENCY_SECONDS)
    return hosts * figures.alone / (max(figures.together, figures.alone) + on_the_wire)


def report(results: dict[str, Figures]) -> None:
    print("Measured, with one thread for each rank:\n")
    print("| Workload | Gradients | Step of one rank | Step of two | Samples a second |\n|---|--:|--:|--:|--:|")
    for name, (alone, together, gain, size) in results.items():
        print(f"| {name} | {size / 1e6:.1f} MB | {alone * 1e3:.1f} ms | {together * 1e3:.1f} ms | {gain:.2f}x |")
    print(f"\n**An estimate**, not a measurement, of the gain on {' / '.join(map(str, HOSTS))} hosts:\n")
    print(f"| Workload | {' | '.join(f'{rate} Gbit/s' for rate in GIGABITS)} |\n|---|{'--:|' * len(GIGABITS)}")
    for name, figures in results.items():
        cells = (" / ".join(f"{estimated_gain(figures, hosts, rate):.1f}x" for hosts in HOSTS) for rate in GIGABITS)
        print(f"| {name} | {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=WORKLOADS)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--seconds", type=float, default=1.0, help="the length of a turn")
    options = parser.parse_args()
    if "RANK" not in os.environ:
        command = [sys.executable, "-m", "rushlight", "run", "--nproc", "2", "-m", "benchmarks.ranks", *sys.argv[1:]]
        sys.exit(subprocess.run(command, env=os.environ | {"OMP_NUM_THREADS": "1"}).returncode)

    import torch.distributed as dist  # noqa: PLC0415

    dist.init_process_group()
    names = [options.only] if options.only else WORKLOADS
    results = {name: measure(name, options.rounds, options.seconds) for name in names}
    if dist.get_rank() == 0:
        report(results)


if __name__ == "__main__":
    main()

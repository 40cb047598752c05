"""Times whole steps of the workloads: `python -m benchmarks.steps [NAME[:option=N,...] ...]`.

Fails if a workload's first results differ from PyTorch's, or depend on the number of threads.
"""

import argparse
import sys
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np

import rushlight
from benchmarks.chart import bar_chart
from benchmarks.paired import Contestant, compare
from rushlight._kernels import backend

SUBJECT = "benchmarks.subjects.WholeSteps"
TURN, PAUSE, TOLERANCE = 0.2, 0.03, 5e-3
WITH_IMAGES = ["small_cnn", "resnet", "mobile", "autoencoder", "infer"]
STANDARD = ["small_cnn", "resnet", "mobile", "autoencoder", "tcn", "infer", "mlp", "gpt", "lstm", "pinn"]
NEIGHBOURS = [
    "small_cnn:batch=51,width=20,size=30",
    "small_cnn:batch=37,width=48,size=21,kernel=5",
    "resnet:batch=27,width=48,size=40",
    "resnet:batch=19,width=72,size=35",
    "mobile:batch=13,width=20,size=83",
    "autoencoder:batch=11,width=48,size=56",
    "autoencoder:batch=19,width=20,size=72",
    "tcn:batch=13,width=48,size=601",
    "tcn:batch=21,width=72,size=333,kernel=5",
    "infer:width=48,size=199",
    "infer:batch=3,width=72,size=161",
    "mlp:batch=51,width=100",
    "mlp:batch=77,width=168",
    "gpt:batch=13,width=120,size=75,heads=3",
    "gpt:batch=7,width=168,size=131,heads=6",
    "lstm:batch=27,width=100,size=75",
    "lstm:batch=37,width=232,size=45",
    "pinn:batch=201,width=20",
    "pinn:batch=333,width=48",
]


def peak_multiply_adds() -> float:
    """How many this machine does in a second, with nothing to read or write."""
    rates = []
    for _ in range(10):
        start = time.perf_counter()
        rates.append(backend.native.multiply_adds(200_000) / (time.perf_counter() - start))
    return max(rates)


def disagreement(ours: list, theirs: list) -> float:
    """The largest relative difference in a step's loss, or in its logits."""
    return float(np.max([np.abs(np.subtract(a, b)).max() / np.abs(b).max() for a, b in zip(ours, theirs, strict=True)]))


def run(spec: str, rounds: int, peak: float) -> tuple[float, bool]:
    """Print one row of the table. Returns the ratio, and whether the checks passed."""
    name, _, settings = spec.partition(":")
    options = {key: int(value) for key, value in (item.split("=") for item in settings.split(",") if item)}
    with ExitStack() as stack:
        ours = stack.enter_context(Contestant("rushlight", SUBJECT))
        rivals = [stack.enter_context(Contestant("torch", SUBJECT)) for _ in range(1 + (name in WITH_IMAGES))]
        expected = [rival.call("start", name, options, bool(last)) for last, rival in enumerate(rivals)]
        difference = disagreement(ours.call("start", name, options), expected[0])
        turns = [partial(contestant.call, "turn", TURN) for contestant in (ours, *rivals)]
        result = compare(turns[0], turns[1:], rounds, PAUSE)
        memory = [contestant.call("peak_megabytes") for contestant in (ours, rivals[result.rival])]
        share = ours.call("multiply_adds") / result.ours / peak
        repeatable = len({ours.call("fingerprint", name, options, threads) for threads in (1, 2, 3)}) == 1
    print(
        f"| {spec} | {result.ours * 1e3:.1f} | {result.theirs * 1e3:.1f}{' (channels last)' * result.rival} "
        f"| {result.ratio:.2f}x | {min(result.ratios):.2f} to {max(result.ratios):.2f} "
        f"| {memory[0]:.0f} / {memory[1]:.0f} | {share:.0%} | {difference:.0e} |"
        + ("" if repeatable else " DEPENDS ON THE THREAD COUNT"),
        flush=True,
    )
    return result.ratio, repeatable and difference <= TOLERANCE


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", metavar="NAME", help=", ".join(STANDARD))
    parser.add_argument("--neighbours", action="store_true", help="run the workloads at odd sizes")
    parser.add_argument("--rounds", type=int, default=11)
    parser.add_argument("--chart", type=Path, metavar="SVG", help="draw the ratios")
    options = parser.parse_args()
    specs = options.workloads or (NEIGHBOURS if options.neighbours else STANDARD)
    if unknown := {spec.partition(":")[0] for spec in specs} - set(STANDARD):
        parser.error(f"no such workload: {', '.join(unknown)}")

    peak, threads = peak_multiply_adds(), rushlight.get_num_threads()
    print(f"{backend.instruction_set()} kernels, {threads} threads, arithmetic peak {2 * peak / 1e9:.0f} GFLOP/s\n")
    print("| Workload | rushlight, ms | PyTorch, ms | Ratio | Range | Peak MB | Share of peak | Loss difference |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    results = {spec: run(spec, options.rounds, peak) for spec in specs}
    if options.chart:
        title = f"Speed of one step against PyTorch 2.13, on {threads} CPU cores"
        options.chart.write_text(bar_chart(title, {spec: ratio for spec, (ratio, _) in results.items()}))
    return 0 if all(passed for _, passed in results.values()) else 1


if __name__ == "__main__":
    sys.exit(main())

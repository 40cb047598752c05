"""Sweeps single convolutions: `python -m benchmarks.layers [FAMILY ...]`.

Each is timed forward, and forward with both gradients, against the faster of PyTorch's layouts.
Rushlight gets its tensors in that same layout. Errors are against PyTorch in float64.
"""

import argparse
import statistics
import sys
from functools import partial

import numpy as np

from benchmarks.layer_shapes import FAMILIES, Layer, random_layers
from benchmarks.paired import Comparison, Contestant, compare

SUBJECT = "benchmarks.subjects.SingleLayers"
TURN, PAUSE, TOLERANCE = 0.015, 0.008, 1e-4
# Quicker layers than this measure the cost of a call, not of the kernel.
LEAST_SECONDS = 2e-4


def measure(ours: Contestant, theirs: Contestant, layer: Layer, with_gradients: bool, rounds: int) -> Comparison:
    def turn(contestant: Contestant, last: bool) -> float:
        return contestant.call("turn", TURN, last, with_gradients)

    layouts = (False, True) if len(layer.size) > 1 else (False,)
    last = min(layouts, key=lambda last: min(turn(theirs, last) for _ in range(3)))
    return compare(partial(turn, ours, last), [partial(turn, theirs, last)], rounds, PAUSE)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", metavar="FAMILY", help=", ".join(FAMILIES))
    parser.add_argument("--seed", type=int, help="draw other shapes for the random family")
    parser.add_argument("--rounds", type=int, default=11)
    options = parser.parse_args()
    if unknown := set(options.families) - set(FAMILIES):
        parser.error(f"no such family: {', '.join(unknown)}")

    if options.seed is not None:
        FAMILIES["random"] = random_layers(len(FAMILIES["random"]), options.seed)

    summary, worst_error = [], 0.0
    with Contestant("rushlight", SUBJECT) as ours, Contestant("torch", SUBJECT) as theirs:
        print(f"{'layer':46}{'forward: ms, PyTorch, ratio':>28}{'with gradients':>28}{'error':>9}")
        for family in options.families or FAMILIES:
            ratios, errors = [], []
            for layer in FAMILIES[family]:
                ours.call("start", layer)
                theirs.call("start", layer)
                pairs = zip(ours.call("results", "float32"), theirs.call("results", "float64"), strict=True)
                errors.append(np.max([np.abs(got - exact).max() / np.abs(exact).max() for got, exact in pairs]))
                results = [measure(ours, theirs, layer, gradients, options.rounds) for gradients in (False, True)]
                ratios += [result.ratio for result in results if result.theirs > LEAST_SECONDS]
                cells = "".join(f"{r.ours * 1e3:12.2f}{r.theirs * 1e3:8.2f}{r.ratio:7.2f}x" for r in results)
                print(f"{layer!s:46}{cells}{errors[-1]:9.0e}", flush=True)
            spread = f"{min(ratios):.2f}x | {statistics.median(ratios):.2f}x | {max(ratios):.2f}x"
            summary.append(f"| {family} | {len(errors)} | {spread} | {np.max(errors):.0e} |")
            worst_error = np.max([worst_error, *errors])
    print(
        "\n| Family | Shapes | Lowest | Median | Highest | Largest error |\n|---|--:|--:|--:|--:|--:|",
        *summary,
        sep="\n",
    )
    return 0 if worst_error <= TOLERANCE else 1


if __name__ == "__main__":
    sys.exit(main())

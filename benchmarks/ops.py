"""Sweeps the most used ops for slow cliffs: `python -m benchmarks.ops [TEXT ...]`.

Each is timed without a graph, and with its gradients. It ends with what one op costs on a tiny tensor.
"""

import argparse
import statistics
from functools import partial

from benchmarks.op_table import FAMILIES, expressions
from benchmarks.paired import Contestant, compare

SUBJECT = "benchmarks.subjects.SingleOps"
TURN, PAUSE = 0.01, 0.008


def sweep(ours: Contestant, theirs: Contestant, wanted: list[str], rounds: int) -> None:
    print(f"{'op':66}{'forward: us, PyTorch, ratio':>28}{'with gradients':>28}")
    summary = ["\n| Family | Ops | Lowest | Median | Highest | Slowest |", "|---|--:|--:|--:|--:|---|"]
    for family in FAMILIES:
        ratios = []
        for expression in expressions(family):
            if wanted and not any(text in expression or text == family for text in wanted):
                continue
            differentiable = ours.call("start", expression)
            theirs.call("start", expression)
            results = [
                compare(
                    partial(ours.call, "turn", TURN, both), [partial(theirs.call, "turn", TURN, both)], rounds, PAUSE
                )
                for both in (False, True)[: 1 + differentiable]
            ]
            ratios += [(result.ratio, expression) for result in results]
            cells = "".join(f"{r.ours * 1e6:11.1f}{r.theirs * 1e6:9.1f}{r.ratio:7.2f}x" for r in results)
            print(f"{expression:66}{cells}", flush=True)
        if ratios:
            median, count = statistics.median(ratio for ratio, _ in ratios), len({each for _, each in ratios})
            spread = f"{min(ratios)[0]:.2f}x | {median:.2f}x | {max(ratios)[0]:.2f}x"
            summary.append(f"| {family} | {count} | {spread} | `{min(ratios)[1]}` |")
    print(*summary, sep="\n")


def overhead(ours: Contestant, theirs: Contestant, rounds: int) -> None:
    turns = [[each.call("chain", 300, 0.1) for each in (ours, theirs)] for _ in range(rounds)]
    print("\n| Microseconds an op | Forward | Backward | Both |\n|---|--:|--:|--:|")
    for name, times in zip(("rushlight", "PyTorch"), zip(*turns, strict=True), strict=True):
        forward, backward = (statistics.median(each) * 1e6 for each in zip(*times, strict=True))
        print(f"| {name} | {forward:.1f} | {backward:.1f} | {forward + backward:.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wanted", nargs="*", metavar="TEXT", help="a family, or part of an expression")
    parser.add_argument("--rounds", type=int, default=11)
    options = parser.parse_args()
    with Contestant("rushlight", SUBJECT) as ours, Contestant("torch", SUBJECT) as theirs:
        sweep(ours, theirs, options.wanted, options.rounds)
        overhead(ours, theirs, options.rounds)


if __name__ == "__main__":
    main()

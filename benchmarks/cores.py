"""Predicts a step on many cores from its jobs on one: `python -m benchmarks.cores [NAME[:option=N,...] ...]`.

It sees serial time and jobs with too few or uneven pieces. It does not see that cores share the memory's bandwidth,
nor work that each thread would repeat, so it is an upper estimate. The cores that this machine has are also measured.
"""

import argparse
import statistics
from collections import defaultdict
from dataclasses import dataclass, field
from difflib import SequenceMatcher

import rushlight
from benchmarks.paired import Contestant, take_turns
from benchmarks.schedule import Step, typical_step
from benchmarks.steps import PAUSE, STANDARD, parse

SUBJECT = "benchmarks.job_logs.LoggedSteps"
CORES, EXAMINED, ROWS = (2, 8, 32), 8, 12


@dataclass
class Loss:
    """What one place in the code takes on one core, and beyond a perfect share on `EXAMINED` cores."""

    pieces: list[int] = field(default_factory=list)
    alone: float = 0
    excess: float = 0

    def add(self, alone: float, shared: float) -> None:
        self.alone += alone
        self.excess += shared - alone / EXAMINED


def print_losses(step: Step, watched: list[tuple[list[tuple[str, int]], dict[str, float]]]) -> None:
    # A watched step may have a few jobs more or fewer, so the two are aligned by their numbers of pieces.
    named, callers = watched[0][0], ["elsewhere"] * len(step.jobs)
    counts = [len(job.pieces) for job in step.jobs], [count for _, count in named]
    for own, other, length in SequenceMatcher(None, *counts, autojunk=False).get_matching_blocks():
        callers[own : own + length] = [place for place, _ in named[other : other + length]]
    serial = {place: min(seconds[place] for _, seconds in watched) for place in watched[0][1]}

    losses: dict[str, Loss] = defaultdict(Loss)
    for job, caller in zip(step.jobs, callers, strict=True):
        losses[caller].pieces.append(len(job.pieces))
        losses[caller].add(job.seconds(1), job.seconds(EXAMINED))
    for place, share in serial.items():
        seconds = step.serial * share / sum(serial.values())
        losses[f"serial, in {place}"].add(seconds, seconds)
    print(f"\n| Where | Jobs | Pieces | On 1, ms | Lost on {EXAMINED}, ms |\n|---|--:|--:|--:|--:|")
    for place, loss in sorted(losses.items(), key=lambda item: -item[1].excess)[:ROWS]:
        pieces = " to ".join(map(str, sorted({min(loss.pieces), max(loss.pieces)}))) if loss.pieces else ""
        times = " | ".join(f"{seconds * 1e3:.2f}" for seconds in (loss.alone, loss.excess))
        print(f"| {place} | {len(loss.pieces) or ''} | {pieces} | {times} |", flush=True)


def report(spec: str, rounds: int) -> None:
    threads = rushlight.get_num_threads()
    counts = sorted({1, *CORES, threads})
    with Contestant("rushlight", SUBJECT) as ours:
        ours.call("start", *parse(spec))
        logs = [[ours.call("log", cores) for cores in counts] for _ in range(rounds)]
        steps = dict(zip(counts, map(typical_step, zip(*logs, strict=True)), strict=True))
        watched = [ours.call("places", EXAMINED) for _ in range(3)]
        turns = [lambda count=count: ours.call("turn_on", count) for count in (1, threads)]
        measured = [one / many for one, many in zip(*take_turns(turns, rounds, PAUSE), strict=True)]
    alone, serial = steps[1].seconds(1), steps[1].serial
    print(f"\n## {spec}\n")
    print(f"On one core {alone * 1e3:.1f} ms: {len(steps[1].jobs)} jobs, and {serial * 1e3:.1f} ms between them.")
    predicted = (f"{alone / steps[cores].seconds(cores):.2f}x on {cores}" for cores in counts[1:])
    print(f"Predicted speed-up: {', '.join(predicted)}.")
    print(f"Measured on {threads}: {statistics.median(measured):.2f}x ({min(measured):.2f} to {max(measured):.2f}).")
    print_losses(steps[EXAMINED], watched)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", metavar="NAME", default=["resnet", "embed", "finetune", "diffusion"])
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    if unknown := {parse(spec)[0] for spec in options.workloads} - set(STANDARD):
        parser.error(f"no such workload: {', '.join(unknown)}")
    for spec in options.workloads:
        report(spec, options.rounds)

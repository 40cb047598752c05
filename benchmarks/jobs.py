"""Times users' jobs of `tests/ecosystem`, with the imports left out: `python -m benchmarks.jobs [NAME ...]`."""

import argparse
import os
import statistics
from pathlib import Path

from tests.ecosystem import jobs

TIMER = Path(__file__).with_name("time_job.py")


def main() -> None:
    by_name = {job.stem: job for job in jobs.JOBS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(by_name))
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if unknown := set(options.names) - set(by_name):
        parser.error(f"no such job: {', '.join(unknown)}")
    print("| Job | rushlight, s | PyTorch, s | Ratio |\n|---|--:|--:|--:|")
    for name in options.names or by_name:
        # A first run fetches the models. The hub is then left alone, since its answers take longer than many jobs.
        os.environ.pop("HF_HUB_OFFLINE", None)
        jobs.run("rushlight", TIMER, by_name[name])
        os.environ["HF_HUB_OFFLINE"] = "1"
        pairs = [
            [jobs.run(side, TIMER, by_name[name]).result for side in ("rushlight", "torch")]
            for _ in range(options.rounds)
        ]
        ours, theirs = map(statistics.median, zip(*pairs, strict=True))
        print(f"| {name} | {ours:.2f} | {theirs:.2f} | {theirs / ours:.2f}x |", flush=True)


if __name__ == "__main__":
    main()

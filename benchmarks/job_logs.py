"""What `benchmarks.cores` runs inside rushlight's process."""

import sys
import time
from collections import Counter
from types import FrameType

import rushlight
from benchmarks.subjects import WholeSteps
from rushlight._kernels.job_log import job_count, logging_jobs


def place_of(frame: FrameType) -> str:
    return f"{frame.f_globals['__name__'].removeprefix('rushlight.')}.{frame.f_code.co_qualname}"


class LoggedSteps(WholeSteps):
    def log(self, threads: int) -> tuple[float, list[list[float]]]:
        """One step's duration, and its jobs, which are cut for so many threads and run on one."""
        rushlight.set_num_threads(threads)
        with logging_jobs() as jobs:
            start = time.perf_counter()
            self.workload.step()
            duration = time.perf_counter() - start
        return duration, jobs

    def places(self, threads: int) -> tuple[list[tuple[str, int]], dict[str, float]]:
        """Each job's caller and number of pieces, and each function's time outside jobs.

        This watches every call, which makes short functions look slower than they are, so the times come from `log`.
        """
        rushlight.set_num_threads(threads)
        callers: list[str] = []
        seconds: Counter[str] = Counter()
        last = time.perf_counter()

        def watch(frame: FrameType, event: str, _argument: object) -> None:
            nonlocal last
            now, place = time.perf_counter(), place_of(frame.f_back if event == "call" else frame)
            seconds[place] += now - last
            callers.extend([place] * (job_count() - len(callers)))
            last = time.perf_counter()

        with logging_jobs() as jobs:
            sys.setprofile(watch)
            self.workload.step()
            sys.setprofile(None)
        for place, job in zip(callers, jobs, strict=True):
            seconds[place] -= job[-1] - job[0]
        return [(place, len(job) - 3) for place, job in zip(callers, jobs, strict=True)], seconds

    def turn_on(self, threads: int) -> float:
        rushlight.set_num_threads(threads)
        return self.turn(0.2)

"""What a contestant of `benchmarks.paired` does in the sweep of calls."""

import time

from benchmarks.calls import cases, everyday, indexing, linalg, sampling, transforms, unusual

SECONDS_PER_TURN = 0.015
FEWEST_CALLS = 3
# A case that has taken this long is not called again.
MOST_SECONDS = 1.0

CALLS = {
    f"{table.__name__.rpartition('.')[2]}.{family}.{name}": make
    for table in (everyday, indexing, linalg, sampling, transforms, unusual)
    for family, members in table.FAMILIES.items()
    for name, make in members.items()
}


class Calls:
    def names(self):
        return list(CALLS)

    def start(self, name, scale):
        cases.restart(scale)
        self.call = CALLS[name]()
        self.call()  # not timed, since a first call may load modules or make an optimizer's state

    def turn(self):
        seconds = []
        while sum(seconds) < (MOST_SECONDS if len(seconds) < FEWEST_CALLS else SECONDS_PER_TURN):
            start = time.perf_counter()
            self.call()
            seconds.append(time.perf_counter() - start)
        return min(seconds)

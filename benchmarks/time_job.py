"""Runs a script, and prints the seconds that it spent outside imports. Libraries make many of those late."""

import importlib._bootstrap as machinery
import runpy
import sys
import time
from types import ModuleType


class TimedImports:
    def __init__(self) -> None:
        self.load, self.depth, self.seconds = machinery._find_and_load, 0, 0.0

    def __call__(self, name: str, importer: object) -> ModuleType:
        self.depth, start = self.depth + 1, time.perf_counter()
        try:
            return self.load(name, importer)
        finally:
            self.depth -= 1
            self.seconds += 0 if self.depth else time.perf_counter() - start


if __name__ == "__main__":
    del sys.argv[0], sys.path[0]
    machinery._find_and_load = imports = TimedImports()
    start = time.perf_counter()
    try:
        runpy.run_path(sys.argv[0], run_name="__main__")
    finally:
        print(time.perf_counter() - start - imports.seconds)

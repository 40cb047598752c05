"""Running a user's job with PyTorch or with rushlight, and comparing the JSON that each prints last."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

HERE = Path(__file__).parent
JOBS = sorted(HERE.glob("*/*.py"))
# Of a list's largest magnitude.
TOLERANCE = 2e-3


class Run(NamedTuple):
    printed: str
    seconds: float
    peak_megabytes: float

    @property
    def result(self):
        return json.loads(self.printed.splitlines()[-1])


def run(side, *words, folder=None, python=sys.executable):
    """By default in a folder of its own, since jobs save models."""
    command = [python, *(["-m", "rushlight", "run"] if side == "rushlight" else []), *map(str, words)]
    with tempfile.TemporaryDirectory() as empty, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        with subprocess.Popen(
            command, cwd=folder or empty, stdout=subprocess.PIPE, stderr=errors, text=True
        ) as process:
            printed = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        errors.seek(0)
        assert status == 0, f"{side} failed:\n{errors.read()[-4000:]}"
    return Run(printed, time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))


def differences(ours, theirs, path=""):
    if isinstance(theirs, dict) and isinstance(ours, dict) and list(ours) == list(theirs):
        for key in theirs:
            yield from differences(ours[key], theirs[key], f"{path}/{key}")
    elif _is_floats(theirs) and _is_floats(ours) and np.shape(ours) == np.shape(theirs):
        if not np.abs(np.subtract(ours, theirs)).max() <= TOLERANCE * np.abs(theirs).max():
            yield f"{path}: {ours} is not near {theirs}"
    elif isinstance(theirs, list) and isinstance(ours, list) and len(ours) == len(theirs):
        for position, pair in enumerate(zip(ours, theirs, strict=True)):
            yield from differences(*pair, f"{path}/{position}")
    elif ours != theirs:
        yield f"{path}: {ours!r} is not {theirs!r}"


def _is_floats(value):
    return type(value) is float or (type(value) is list and {type(each) for each in value} == {float})

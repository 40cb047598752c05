"""Starting MPI jobs on this machine."""

import contextlib
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).parents[2]
MPIEXEC = shutil.which("mpiexec", path=os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()]))
RUN = [sys.executable, "-m", "rushlight", "run"]
# Only a job that hangs comes near this.
PATIENCE = 120


@contextlib.contextmanager
def started(*command, folder=ROOT, **environment):
    variables = os.environ | environment
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(list(map(str, command)), cwd=folder, env=variables, text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.terminate()


def finished(*command, **options):
    """It returns when no rank or worker holds the output open any more."""
    with started(*command, **options) as process:
        output, errors = process.communicate(timeout=PATIENCE)
    return subprocess.CompletedProcess(command, process.returncode, output, errors)


def run_checks(namespace):
    """In a rank: call each `check_` function of a script."""
    for name, check in list(namespace.items()):
        if name.startswith("check_"):
            check()
            print(name)

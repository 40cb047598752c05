"""The `rushlight` command."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence

from .._version import __version__
from ._info import describe_installation
from ._run import run_module, run_script


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(prog="rushlight", description="PyTorch's API on small, fast CPU kernels.")
    parser.add_argument("--version", action="version", version=f"rushlight {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("info", help="show versions, threads and the kernels in use")
    run = commands.add_parser(
        "run",
        help="run a program like python does, with `import torch` giving rushlight",
        usage="rushlight run (SCRIPT | -m MODULE) [ARGS ...]",
    )
    run.add_argument("-m", dest="is_module", action="store_true", help="run a module, as `python -m` does")
    run.add_argument("program", metavar="SCRIPT | MODULE", help="everything after it goes to the program")

    # Our own words end at the program's name. argparse would take a later `--` or `-h` for itself.
    own = next((i + 1 for i, word in enumerate(words) if i and not word.startswith("-")), len(words))
    options = parser.parse_args(words[:own])
    if options.command == "info":
        print(describe_installation())
        return 0
    return (run_module if options.is_module else run_script)(options.program, words[own:])

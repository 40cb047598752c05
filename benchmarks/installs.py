"""Sizes and the first embedding, in fresh environments with and without PyTorch: `python -m benchmarks.installs`.

It builds a wheel from this checkout, and downloads the libraries, PyTorch and a small model.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

from benchmarks.pretrained import FIRST_EMBEDDING
from tests.ecosystem import jobs

ROOT = Path(__file__).parents[1]


class Environment:
    def __init__(self, folder: Path) -> None:
        venv.create(folder, with_pip=True, symlinks=True)
        self.folder, self.python = folder, folder / "bin" / "python"

    def install(self, *packages: str | Path) -> None:
        subprocess.run([self.python, "-m", "pip", "install", "--quiet", *packages], check=True)

    def megabytes(self) -> float:
        return sum(path.lstat().st_size for path in self.folder.rglob("*") if not path.is_dir()) / 1e6

    def disk_megabytes(self) -> float:
        """In whole blocks, as `du` counts them."""
        return sum(path.lstat().st_blocks for path in self.folder.rglob("*")) * 512 / 1e6

    def first_embedding(self, is_cached: bool = True) -> tuple[float, float]:
        run = jobs.run("torch", "-c", f"CACHED = {is_cached}\n{FIRST_EMBEDDING}", python=self.python)
        return run.seconds, run.peak_megabytes


def report(folder: Path, rounds: int) -> None:
    subprocess.run([sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "--wheel-dir", folder, ROOT], check=True)
    [wheel] = folder.glob("*.whl")
    ours, theirs = Environment(folder / "rushlight"), Environment(folder / "pytorch")
    ours.install("numpy")
    files, disk = ours.megabytes(), ours.disk_megabytes()
    ours.install(wheel)
    files, disk = ours.megabytes() - files, ours.disk_megabytes() - disk
    print(
        f"The wheel is {wheel.stat().st_size / 1e6:.1f} MB. It adds {files:.1f} MB to NumPy, or {disk:.1f} MB of disk."
    )

    subprocess.run([ours.python, "-m", "rushlight", "provide-torch"], check=True, stdout=subprocess.DEVNULL)
    theirs.install("torch==2.13.0")
    for environment in (ours, theirs):
        environment.install("sentence-transformers")
        environment.first_embedding(is_cached=False)
    print(f"With sentence-transformers: {ours.megabytes():.0f} MB, or {theirs.megabytes():.0f} MB with PyTorch.")

    pairs = [(*ours.first_embedding(), *theirs.first_embedding()) for _ in range(rounds)]
    seconds, peak, their_seconds, their_peak = map(statistics.median, zip(*pairs, strict=True))
    ratio = statistics.median(pair[2] / pair[0] for pair in pairs)
    print(
        f"From process start to the first embedding: {seconds:.2f} s and {peak:.0f} MB, "
        f"or {their_seconds:.2f} s and {their_peak:.0f} MB with PyTorch ({ratio:.2f}x)."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    with tempfile.TemporaryDirectory() as temporary:
        report(Path(temporary), parser.parse_args().rounds)

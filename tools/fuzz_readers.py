"""Fuzzes a file reader with atheris: `python tools/fuzz_readers.py (checkpoint | idx) -max_total_time=600`.

Any input must load, or raise an error that names the file.
"""

import gzip
import io
import pickle
import struct
import sys
import tempfile
import warnings
import zipfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["rushlight.serialization", "rushlight.vision.datasets._idx"]):
    from rushlight.serialization import load
    from rushlight.vision.datasets._idx import read_idx

FIXTURES = Path(__file__).parents[1] / "tests/serialization/fixtures"
with zipfile.ZipFile(FIXTURES / "rushlight.pt") as archive:
    RECORDS = {name: archive.read(name) for name in archive.namelist()}
IMAGES = b"\0\0\x08\x03" + struct.pack(">3I", 2, 3, 3) + bytes(range(18))


def with_pickle(data):
    """A sound archive around a pickle, since the checksums would keep any mutation from reaching it."""
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, record in (RECORDS | {"archive/data.pkl": data}).items():
            archive.writestr(name, record)
    return file.getvalue()


def read_checkpoint(path, data):
    path.write_bytes(with_pickle(data[1:]) if data.startswith(b"!") else data)
    load(path, "cpu")


def read_images(path, data):
    path.write_bytes(data)
    read_idx(path, 3)


READERS = {
    "checkpoint": (read_checkpoint, [b"!" + RECORDS["archive/data.pkl"], *map(Path.read_bytes, FIXTURES.iterdir())]),
    "idx": (read_images, [IMAGES, gzip.compress(IMAGES)]),
}


def main(kind, *options):
    read, seeds = READERS[kind]
    with tempfile.TemporaryDirectory() as folder:
        path, corpus = Path(folder, "file"), Path(folder, "corpus")
        corpus.mkdir()
        for number, seed in enumerate(seeds):
            (corpus / str(number)).write_bytes(seed)

        def try_one(data):
            try:
                read(path, data)
            except (RuntimeError, pickle.UnpicklingError) as error:
                if str(path) not in str(error):
                    raise

        warnings.simplefilter("ignore")
        atheris.Setup([sys.argv[0], str(corpus), "-timeout=20", "-rss_limit_mb=1024", *options], try_one)
        atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])

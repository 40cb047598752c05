"""The `rushlight` command, run as users run it."""

import argparse
import re
from pathlib import Path

import pytest

from rushlight import cli
from tests.support.programs import python, rushlight

DEMO = Path(__file__).parents[2] / "examples" / "fashion_mnist.py"
REPORT = """
import pickle, sys
import helper
class Local: pass
pickle.dumps(Local())
print(__name__, sys.argv, sys.path[0], __file__, __spec__ and __spec__.name)
sys.exit(3)
"""


@pytest.mark.parametrize("program", [["app/__main__.py"], ["app"], ["-m", "app"], ["fails.py"], ["broken.py"]])
def test_run_behaves_like_python(tmp_path, program):
    (tmp_path / "app").mkdir()
    files = {"app/__main__.py": REPORT, "app/helper.py": "", "helper.py": "", "fails.py": "1 / 0", "broken.py": "def"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    words = [*program, "--", "-h", "two words", "-m", "--cuda-as-cpu"]
    ours, theirs = rushlight("run", *words, folder=tmp_path), python(*words, folder=tmp_path)
    assert (ours.returncode, ours.stdout, ours.stderr) == (theirs.returncode, theirs.stdout, theirs.stderr)
    assert ours.returncode in (1, 3)


def test_objects_are_finalized_at_exit(tmp_path):
    (tmp_path / "script.py").write_text(
        "import torch\n"
        "class Last:\n    def __del__(self): print('finalized')\n"
        "log, last = open('log.txt', 'w'), Last()\n"
        "last.cycle = last\n"
        "log.write('never closed')\n"
    )
    assert rushlight("run", "script.py", folder=tmp_path).stdout == "finalized\n"
    assert (tmp_path / "log.txt").read_text() == "never closed"


def test_torch_and_its_submodules_are_rushlights_own(tmp_path):
    (tmp_path / "script.py").write_text(
        "import torch.nn.functional as F, torch, rushlight\n"
        "from torch.autograd.gradcheck import gradcheck\n"
        "from torch.nn.modules.conv import Conv2d\n"
        "print(torch is rushlight, F is rushlight.nn.functional, Conv2d is torch.nn.Conv2d, end=' ')\n"
        "print(torch.autograd.gradcheck is gradcheck)\n"
        "import torch.no_such_module\n"
    )
    result = rushlight("run", "script.py", folder=tmp_path)
    assert result.stdout == "True True True True\n"
    assert "ModuleNotFoundError: No module named 'torch.no_such_module'" in result.stderr


def test_missing_program(tmp_path):
    script, module = rushlight("run", "absent.py", folder=tmp_path), rushlight("run", "-m", "absent", folder=tmp_path)
    assert (script.returncode, module.returncode, rushlight("run").returncode) == (2, 1, 2)
    assert "absent.py" in script.stderr
    assert "No module named absent" in module.stderr


def test_import_loads_little_and_sets_no_alias():
    unwanted = ["torch", "ml_dtypes", "numpy.random", "multiprocessing", "rushlight.cuda", "rushlight.nn.parallel"]
    unwanted += [
        f"rushlight.{name}" for name in ("_kernels.fft", "_kernels.sparse", "_kernels.eigen", "nn.modules.rnn")
    ]
    code = f"import sys, rushlight; print([m for m in {unwanted} if m in sys.modules])"
    assert python("-c", code).stdout == "[]\n"


def test_info_names_the_kernels():
    assert re.search(
        r"^kernels: (baseline|avx2|avx512(bf16)?|amx)$",
        rushlight("info", RUSHLIGHT_KERNELS="").stdout,
        re.MULTILINE,
    )
    assert "kernels: numpy\n" in rushlight("info", RUSHLIGHT_KERNELS="numpy").stdout
    assert "'sse9'" in rushlight("info", RUSHLIGHT_KERNELS="sse9").stderr


def test_demo_learns():
    last_line = rushlight("run", str(DEMO)).stdout.splitlines()[-1]
    assert float(re.fullmatch(r"test accuracy: (\d\d\.\d)%", last_line)[1]) >= 85


def test_demo_names_a_damaged_file(tmp_path):
    name = "train-images-idx3-ubyte.gz"
    (tmp_path / name).write_bytes((DEMO.parent / "data" / name).read_bytes()[:1000])
    result = rushlight("run", str(DEMO), "--data", str(tmp_path))
    assert result.returncode == 1
    assert f"{name} is damaged" in result.stderr


@pytest.mark.parametrize("options", ["", "-m", "--jobs 2", "--jobs=2 -m", "--cuda-as-cpu --jobs 2"])
def test_the_value_of_an_option_is_not_taken_for_the_program(options):
    parser = argparse.ArgumentParser()
    actions = [*cli._add_run_options(parser), parser.add_argument("--jobs")]
    words = f"run {options} train --jobs 3".split()
    assert words[cli._count_own_words(words, actions) :] == ["--jobs", "3"]

"""Short runs of the examples, in which each must learn something."""

import re

import numpy as np
import pytest

from tests.cli.test_command import DEMO, rushlight


def example(name, *words, folder=None):
    return rushlight("run", str(DEMO.with_name(name)), *words, folder=folder)


def test_custom_function_finds_the_orbit():
    check, *_, last_guess, truth = example("custom_function.py").stdout.splitlines()
    assert check.endswith("True")
    assert truth.split(": ")[1] in last_guess


def test_vae_draws_a_grid_of_different_images(tmp_path):
    pillow = pytest.importorskip("PIL.Image")
    output = example("vae.py", "--epochs", "2", folder=tmp_path).stdout
    first, second = map(float, re.findall(r"loss (\S+)", output))
    assert second < 0.9 * first
    with pillow.open(tmp_path / "vae.png") as picture:
        tiles = np.asarray(picture.convert("L"))[2:, 2:].reshape(16, 30, 16, 30)
    assert tiles.std(axis=(0, 2)).max() > 30


def test_language_model_learns_a_given_text(tmp_path):
    line = "the quick brown fox jumps over the lazy café\n"
    (tmp_path / "text").write_text(line * 20, "utf-8")
    assert line * 2 in example("char_lm.py", "text", "--steps", "40", folder=tmp_path).stdout


@pytest.mark.parametrize(
    ("words", "complaint"), [(["absent"], "cannot read absent"), (["short"], "has 2"), (["--prompt", "\a"], "x07")]
)
def test_language_model_names_bad_input(tmp_path, words, complaint):
    (tmp_path / "short").write_text("hi")
    result = example("char_lm.py", *words, folder=tmp_path)
    assert result.returncode == 2
    assert complaint in result.stderr

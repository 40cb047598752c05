"""Results and draws, against what torchvision 0.29 gave."""

# One case a line.
# ruff: noqa: E501

import random

import numpy as np
import pytest

import rushlight as torch
from rushlight.vision import transforms
from rushlight.vision.transforms import v2

PIXELS = (np.arange(13 * 16 * 3).reshape(13, 16, 3) ** 2 * 7 % 251).astype(np.uint8)


def picture(kind):
    if kind == "pil":
        return pytest.importorskip("PIL.Image").fromarray(PIXELS)
    planes = torch.tensor(PIXELS.transpose(2, 0, 1).copy())
    return planes if kind == "bytes" else torch.stack([planes, planes.flip(0)]) / 255


def summary(result):
    """Height, width and a sum in which each value has a weight of its own."""
    if isinstance(result, tuple):
        return np.sum([np.multiply(summary(each), (1, 1, place)) for place, each in enumerate(result, 1)], 0).tolist()
    values = result.numpy() if isinstance(result, torch.Tensor) else np.atleast_3d(result).transpose(2, 0, 1)
    return [*values.shape[-2:], float(values.ravel() @ np.sin(np.arange(values.size) + 1.0))]


def run(expression, version, kind):
    """The summary of three calls from a seed, and then the generator's next number."""
    transform = eval(expression, {**vars(version), "F": version.functional, "Mode": version.InterpolationMode})
    torch.manual_seed(1)
    random.seed(1)
    return summary(tuple(transform(picture(kind)) for _ in range(3))), int(torch.randint(1000, ()))


# For each transform: the total height and width, the next draw, and the weighted sum for each kind of image.
# fmt: off
V1 = {
    "Resize(8)": ((24, 27), 845, {"pil": -1343.068, "bytes": -1368.076, "floats": 2.312}),
    "Resize((5, 20), Mode.NEAREST)": ((15, 60), 845, {"pil": -6166.252, "bytes": -14300.94, "floats": -57.109}),
    "Resize(11, Mode.BICUBIC, max_size=12)": ((30, 36), 845, {"pil": 6567.278, "bytes": 6566.539, "floats": 16.432}),
    "CenterCrop((8, 19))": ((24, 57), 845, {"pil": -17143.993, "bytes": -17143.993, "floats": 8.174}),
    "FiveCrop(5)": ((75, 75), 845, {"pil": 5042.25, "bytes": 5042.25, "floats": 9.524}),
    "TenCrop((4, 6), vertical_flip=True)": ((120, 180), 845, {"pil": 39735.198, "bytes": 39735.198, "floats": 32.646}),
    "Pad((1, 2), fill=1)": ((51, 54), 845, {"pil": -255.05, "bytes": -255.05, "floats": 36.845}),
    'Pad((1, 2, 3, 4), padding_mode="reflect")': ((57, 60), 845, {"pil": -11152.378, "bytes": -11152.378, "floats": 26.767}),
    'Pad((-1, 2, 3, 0), padding_mode="symmetric")': ((45, 54), 845, {"pil": -3377.11, "bytes": -3377.11, "floats": -57.514}),
    'Pad(2, padding_mode="edge")': ((51, 60), 845, {"pil": 11702.838, "bytes": 11702.838, "floats": 55.352}),
    "RandomCrop(13, padding=2)": ((39, 39), 491, {"pil": 3785.679, "bytes": 3785.679, "floats": 23.122}),
    "RandomCrop((13, 9))": ((39, 27), 491, {"pil": -1295.505, "bytes": -1295.505, "floats": -16.356}),
    "RandomCrop(18, pad_if_needed=True)": ((54, 54), 491, {"pil": -1784.112, "bytes": -1784.112, "floats": -16.348}),
    "RandomResizedCrop(6, interpolation=Mode.NEAREST_EXACT)": ((18, 18), 13, {"pil": -1344.876, "bytes": -1344.876, "floats": -23.341}),
    "RandomResizedCrop(7, (2, 3), (2, 3))": ((21, 21), 446, {"pil": 1627.638, "bytes": 1615.792, "floats": -7.169}),
    "RandomHorizontalFlip()": ((39, 48), 368, {"pil": 14606.821, "bytes": 14606.821, "floats": -31.027}),
    "RandomVerticalFlip(0.7)": ((39, 48), 368, {"pil": 17169.774, "bytes": 17169.774, "floats": 93.423}),
    "RandomRotation(60, expand=True, fill=1)": ((57, 64), 368, {"pil": 6647.553, "bytes": 6647.553, "floats": -14.429}),
    "RandomRotation(30, Mode.BILINEAR, center=(3, 4))": ((39, 48), 368, {"pil": -477.673, "bytes": -1276.935, "floats": 5.27}),
    "RandomAffine(20, (0.2, 0.1), (0.8, 1.2), (-9, 9, -5, 5))": ((39, 48), 242, {"pil": -4943.258, "bytes": -4943.258, "floats": -7.279}),
    "RandomPerspective(p=0.8)": ((39, 48), 716, {"pil": -112.328, "bytes": 674.005, "floats": -27.38}),
    "ColorJitter(0.4, 0.4, 0.4, 0.2)": ((39, 48), 493, {"pil": 4108.191, "bytes": 4095.177, "floats": -41.62}),
    "Grayscale(3)": ((39, 48), 845, {"pil": 5241.416, "bytes": 5223.686, "floats": 50.867}),
    "RandomGrayscale(0.5)": ((39, 48), 368, {"pil": 5080.7, "bytes": 5065.925, "floats": 40.105}),
    "GaussianBlur((3, 5))": ((39, 48), 368, {"pil": 890.667, "bytes": 890.667, "floats": -3.677}),
    "RandomInvert()": ((39, 48), 368, {"pil": -647.97, "bytes": -647.97, "floats": 15.171}),
    "RandomSolarize(0.5)": ((39, 48), 368, {"pil": -57.722, "bytes": -57.722, "floats": 18.836}),
    "RandomAutocontrast()": ((39, 48), 368, {"pil": 4349.816, "bytes": 4349.816, "floats": -13.982}),
    "RandomAdjustSharpness(2)": ((39, 48), 368, {"pil": 8009.551, "bytes": 8009.551, "floats": -4.92}),
    "RandomApply([Pad(1), RandomCrop(9)])": ((31, 34), 341, {"pil": -4467.442, "bytes": -4467.442, "floats": -27.743}),
    "RandomChoice([Pad(1), Pad(2), Pad(3)], [1, 2, 3])": ((53, 62), 845, {"pil": -11039.714, "bytes": -11039.714, "floats": -18.926}),
    "RandomOrder([Pad(1), CenterCrop(5), RandomCrop(4)])": ((16, 16), 491, {"pil": 2239.948, "bytes": 2239.948, "floats": 9.701}),
    "lambda x: F.adjust_gamma(x, 0.6, 0.9)": ((39, 48), 845, {"pil": 3997.278, "bytes": 3997.278, "floats": -6.112}),
    "lambda x: F.crop(x, -2, 9, 8, 11)": ((24, 33), 845, {"pil": -197.175, "bytes": -197.175, "floats": -0.201}),
    "lambda x: F.affine(x, 10, [1, 2], 1.2, 5, center=[2, 3])": ((39, 48), 845, {"pil": -5549.096, "bytes": -5549.096, "floats": -50.547}),
    "RandomPosterize(3)": ((39, 48), 368, {"pil": 4463.1, "bytes": 4463.1}),
    'Compose([Pad(9, padding_mode="edge"), RandomEqualize(1)])': ((93, 102), 368, {"pil": 6615.768, "bytes": 6615.768}),
    'RandomErasing(0.8, value="random")': ((39, 48), 710, {"floats": -22.829}),
    "RandomErasing(1, value=(1, 0, 1))": ((39, 48), 340, {"bytes": 3439.03, "floats": -19.196}),
    "Compose([ToTensor(), Normalize((0.1, 0.2, 0.3), (0.5, 0.6, 0.7))])": ((39, 48), 845, {"pil": 39.77}),
}
V2 = V1 | {
    "Resize(8)": ((24, 27), 845, {"pil": -1343.068, "bytes": -1344.757, "floats": 2.312}),
    "Resize(11, Mode.BICUBIC, max_size=12)": ((30, 36), 845, {"pil": 6567.278, "bytes": 6570.316, "floats": 16.432}),
    "RandomCrop((13, 9))": ((39, 27), 368, {"pil": 1321.089, "bytes": 1321.089, "floats": 12.667}),
    "RandomResizedCrop(7, (2, 3), (2, 3))": ((21, 21), 446, {"pil": 1627.638, "bytes": 1627.846, "floats": -7.169}),
    "RandomAutocontrast()": ((39, 48), 368, {"pil": 4349.816, "bytes": 4341.727, "floats": -13.982}),
    "RandomChoice([Pad(1), Pad(2), Pad(3)], [1, 2, 3])": ((53, 62), 242, {"pil": -11039.714, "bytes": -11039.714, "floats": -18.926}),
    "RandomOrder([Pad(1), CenterCrop(5), RandomCrop(4)])": ((19, 19), 516, {"pil": 1748.369, "bytes": 1748.369, "floats": 8.579}),
}
# fmt: on


@pytest.mark.parametrize(
    ("version", "expression", "kind"),
    [
        pytest.param(version, expression, kind, id=f"{name}-{expression}-{kind}")
        for name, version, table in (("v1", transforms, V1), ("v2", v2, V2))
        for expression, (_, _, sums) in table.items()
        for kind in sums
    ],
)
def test_matches_torchvision(version, expression, kind):
    size, draw, sums = (V2 if version is v2 else V1)[expression]
    (height, width, total), next_draw = run(expression, version, kind)
    assert ((height, width), next_draw) == (size, draw)
    assert total == pytest.approx(sums[kind], abs=2e-3)

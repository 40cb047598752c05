"""The grid of convolutions that the layer sweep measures."""

import math
import random
from dataclasses import dataclass


@dataclass(frozen=True)
class Layer:
    batch: int
    inputs: int
    outputs: int
    size: tuple[int, ...]
    kernel: int | tuple[int, ...]
    stride: int = 1
    dilation: int = 1
    groups: int = 1
    transposed: bool = False

    @property
    def taps(self) -> tuple[int, ...]:
        return (self.kernel,) * len(self.size) if isinstance(self.kernel, int) else self.kernel

    @property
    def padding(self) -> tuple[int, ...]:
        """What keeps the size, apart from the stride. Windows that tile the input get none."""
        return tuple(0 if taps == self.stride else self.dilation * (taps - 1) // 2 for taps in self.taps)

    def shapes(self) -> tuple[tuple[int, ...], tuple[int, ...]]:
        first, second = (self.inputs, self.outputs) if self.transposed else (self.outputs, self.inputs)
        return (self.batch, self.inputs, *self.size), (first, second // self.groups, *self.taps)

    def __str__(self) -> str:
        options = [
            f"{name[0]}{getattr(self, name)}" for name in ("stride", "dilation", "groups") if getattr(self, name) > 1
        ]
        sizes = ["x".join(map(str, shape)) for shape in (self.shapes()[0], self.taps)]
        return " ".join([f"{sizes[0]} to {self.outputs}, k{sizes[1]}", *options, *["transposed"] * self.transposed])


def square(batch: int, inputs: int, outputs: int, side: int, kernel: int | tuple[int, int], **options: int) -> Layer:
    return Layer(batch, inputs, outputs, (side, side), kernel, **options)


FAMILIES = {
    "3x3": [
        *(
            square(32, c, c, side, 3)
            for c, side in ((16, 32), (32, 16), (64, 32), (128, 16), (256, 8), (512, 4), (512, 2))
        ),
        *(
            square(7, c, d, side, 3)
            for c, d, side in ((8, 8, 64), (20, 48, 10), (48, 20, 33), (100, 72, 13), (192, 384, 5))
        ),
    ],
    "batch 1": [
        *(square(1, c, c, side, 3) for c, side in ((32, 128), (64, 56), (128, 28), (256, 14), (512, 7))),
        *(square(1, c, 2 * c, side, k, stride=2) for c, side in ((64, 56), (256, 14)) for k in (1, 3)),
        square(1, 1024, 256, 14, 1),
        square(1, 512, 2048, 7, 1),
    ],
    "first layers": [
        square(64, 1, 32, 28, 3),
        square(64, 1, 6, 28, 5),
        square(32, 3, 64, 32, 3),
        square(16, 3, 16, 96, 3, stride=2),
        square(1, 3, 64, 224, 7, stride=2),
        square(8, 3, 64, 128, 11, stride=4),
        square(8, 3, 192, 128, 16, stride=16),
        square(32, 4, 32, 84, 8, stride=4),
        square(5, 2, 20, 61, 3),
    ],
    "few outputs": [
        square(8, 64, 3, 64, 3),
        square(4, 32, 1, 96, 1),
        square(4, 64, 3, 48, 7),
        square(4, 3, 3, 128, 5),
        square(4, 1, 1, 256, 7),
        square(16, 256, 1, 8, 4),
    ],
    "1x1": [
        square(16, c, d, side, 1)
        for c, d, side in ((16, 96, 48), (144, 24, 24), (64, 256, 28), (384, 96, 6), (50, 70, 19))
    ],
    "other kernels": [
        square(32, 6, 16, 14, 5),
        square(16, 32, 64, 14, 5),
        square(4, 24, 24, 40, 7),
        square(8, 64, 64, 17, (1, 7)),
        square(8, 64, 64, 17, (7, 1)),
        square(16, 48, 48, 20, 2),
    ],
    "strided": [
        *(square(32, c, 2 * c, side, k, stride=2) for c, side in ((64, 32), (256, 8)) for k in (1, 3)),
        square(16, 32, 64, 32, 4, stride=2),
        square(9, 20, 48, 35, 5, stride=3),
        square(8, 96, 192, 28, 2, stride=2),
    ],
    "dilated": [
        square(4, 64, 64, 32, 3, dilation=2),
        square(2, 256, 128, 33, 3, dilation=12),
        square(4, 24, 24, 48, 3, dilation=5),
    ],
    "depthwise": [
        *(
            square(16, c, c, side, k, stride=s, groups=c)
            for c, side, k, s in (
                (96, 48, 3, 2),
                (144, 24, 3, 1),
                (384, 6, 3, 1),
                (240, 14, 5, 1),
                (96, 28, 7, 1),
                (20, 37, 3, 1),
            )
        ),
        square(1, 32, 32, 112, 3, groups=32),
        square(4, 3, 3, 128, 11, groups=3),
        square(8, 32, 64, 32, 3, groups=32),
    ],
    "grouped": [
        square(8, 128, 128, 28, 3, groups=32),
        square(8, 256, 256, 14, 3, groups=32),
        square(8, 96, 256, 27, 5, groups=2),
        square(8, 240, 240, 14, 1, groups=3),
        square(8, 128, 128, 28, 3, stride=2, groups=8),
    ],
    "transposed": [
        *(
            square(16, c, d, side, 4, stride=2, transposed=True)
            for c, d, side in ((128, 64, 8), (64, 32, 16), (32, 3, 32), (512, 256, 4))
        ),
        square(4, 128, 64, 32, 2, stride=2, transposed=True),
        square(8, 48, 20, 17, 3, stride=2, transposed=True),
        square(8, 64, 64, 16, 3, transposed=True),
    ],
    "1d": [
        Layer(16, 64, 64, (512,), 3),
        Layer(16, 64, 64, (512,), 3, dilation=32),
        Layer(8, 1, 32, (8000,), 15, stride=4),
        Layer(32, 25, 25, (200,), 7),
        Layer(4, 256, 256, (100,), 5),
        Layer(8, 128, 128, (400,), 31, groups=128),
        Layer(4, 128, 64, (250,), 16, stride=8, transposed=True),
    ],
    "3d": [
        Layer(2, 1, 16, (32, 32, 32), 3),
        Layer(2, 32, 32, (16, 16, 16), 3),
        Layer(2, 32, 64, (16, 16, 16), 3, stride=2),
        Layer(2, 64, 32, (8, 8, 8), 2, stride=2, transposed=True),
    ],
}


def random_layers(count: int, seed: int = 11) -> list[Layer]:
    """Seeded shapes that no constant was tuned on, of a million to a billion multiply-adds."""
    choose, layers = random.Random(seed).choice, []
    while len(layers) < count:
        inputs, outputs = (
            choose([1, 3, 4, 8, 10, 12, 16, 20, 24, 32, 48, 64, 72, 96, 128, 256, 512]) for _ in range(2)
        )
        groups = math.gcd(inputs, outputs, choose([1, 1, 1, 1, 2, 8, 32]))
        if choose([True] + [False] * 6):
            outputs = groups = inputs
        kernel, stride, dilation = (
            choose([1, 1, 2, 3, 3, 3, 4, 5, 7]),
            choose([1, 1, 1, 2, 2, 3]),
            choose([1, 1, 1, 2, 4]),
        )
        size = choose(
            [(128,), (2000,), *((side, side) for side in (7, 10, 14, 19, 28, 56, 75, 112)), (12,) * 3, (20,) * 3]
        )
        batch, transposed = choose([1, 2, 5, 8, 16, 33, 64]), choose([True] + [False] * 4)
        pixels = batch * math.prod(size) * (stride ** len(size) if transposed else 1)
        work = pixels * (kernel / stride) ** len(size) * inputs * outputs / groups
        if size[0] > dilation * (kernel - 1) and 1e6 < work < 1e9 and pixels * max(inputs, outputs) < 6e6:
            layers.append(Layer(batch, inputs, outputs, size, kernel, stride, dilation, groups, transposed))
    return layers


FAMILIES["random"] = random_layers(60)

"""Train a small convolutional network on Fashion-MNIST.

This is an ordinary PyTorch script. Run it on rushlight with:

    rushlight run examples/fashion_mnist.py
"""

import argparse
import gzip
import math
import sys
import time
import zlib
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

PIXEL_MEAN, PIXEL_STD = 0.286, 0.353


def read_idx(folder: Path, name: str) -> torch.Tensor:
    """An IDX file of bytes, gzipped or not: a type code, the sizes, and then the values."""
    path = next((path for path in (folder / f"{name}.gz", folder / name) if path.is_file()), None)
    if path is None:
        sys.exit(f"{folder} has neither {name}.gz nor {name}")
    raw = path.read_bytes()
    try:
        raw = gzip.decompress(raw) if raw.startswith(b"\x1f\x8b") else raw
    except (EOFError, OSError, zlib.error) as error:
        sys.exit(f"{path} is damaged: {error}")
    if len(raw) < 4 or not raw.startswith(b"\0\0\x08"):
        sys.exit(f"{path} is not an IDX file of bytes: it starts with {raw[:16]!r}")
    start = 4 + 4 * raw[3]
    shape = [int.from_bytes(raw[offset : offset + 4]) for offset in range(4, start, 4)]
    if len(raw) - start != math.prod(shape):
        sys.exit(f"{path} should hold {math.prod(shape)} values for shape {shape}, but holds {len(raw) - start}")
    return torch.from_numpy(np.frombuffer(raw, np.uint8, offset=start).reshape(shape).copy())


def load(folder: Path, split: str) -> TensorDataset:
    images = read_idx(folder, f"{split}-images-idx3-ubyte").unsqueeze(1) / 255
    return TensorDataset((images - PIXEL_MEAN) / PIXEL_STD, read_idx(folder, f"{split}-labels-idx1-ubyte").long())


def stage(channels_in: int, channels_out: int) -> list[nn.Module]:
    return [
        nn.Conv2d(channels_in, channels_out, 3, padding=1),
        nn.BatchNorm2d(channels_out),
        nn.ReLU(),
        nn.MaxPool2d(2),
    ]


def show_progress(epoch: int, done: int, total: int, loss: float) -> None:
    """Redraws one line on a terminal. A log gets only the finished line."""
    if sys.stdout.isatty() or done == total:
        line = f"epoch {epoch} [{'#' * (30 * done // total):<30}] {done}/{total}  loss {loss:.4f}"
        print(line, end="\n" if done == total else "\r", flush=True)


@torch.no_grad()
def accuracy(model: nn.Module, data: TensorDataset) -> float:
    model.eval()
    batches = DataLoader(data, batch_size=250)
    return sum((model(images).argmax(1) == labels).sum().item() for images, labels in batches) / len(data)


def main() -> None:
    parser = argparse.ArgumentParser(description="Train a small convolutional network on Fashion-MNIST.")
    parser.add_argument(
        "--data",
        type=Path,
        default=Path(__file__).parent / "data",
        metavar="DIR",
        help="a folder with the four IDX files (default: the bundled sample)",
    )
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--show-losses", type=int, default=0, metavar="N", help="print the loss of the first N steps")
    options = parser.parse_args()

    torch.manual_seed(options.seed)
    train, test = load(options.data, "train"), load(options.data, "t10k")
    loader = DataLoader(train, batch_size=64, shuffle=True)
    model = nn.Sequential(
        *stage(1, 32),
        *stage(32, 64),
        nn.Flatten(),
        nn.Linear(64 * 7 * 7, 128),
        nn.ReLU(),
        nn.Dropout(0.25),
        nn.Linear(128, 10),
    )
    criterion = nn.CrossEntropyLoss()
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-3)
    # The last epoch runs at a fifth of the rate.
    scheduler = torch.optim.lr_scheduler.StepLR(optimizer, step_size=max(options.epochs - 1, 1), gamma=0.2)

    started = time.perf_counter()
    for epoch in range(1, options.epochs + 1):
        total_loss = 0.0
        for step, (images, labels) in enumerate(loader, start=1):
            optimizer.zero_grad()
            loss = criterion(model(images), labels)
            loss.backward()
            optimizer.step()
            total_loss += loss.item()
            if (epoch - 1) * len(loader) + step <= options.show_losses:
                print(f"step {step}: loss {loss.item():.6f}")
            show_progress(epoch, step, len(loader), total_loss / step)
        scheduler.step()
    print(f"trained on {len(train)} images in {time.perf_counter() - started:.1f} s")
    print(f"test accuracy: {accuracy(model, test):.1%}")


if __name__ == "__main__":
    main()

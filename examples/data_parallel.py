"""Train on Fashion-MNIST with several ranks, saving a checkpoint after each epoch.

    rushlight run --nproc 2 examples/data_parallel.py

Stop it at any moment and start it again: it goes on from the last epoch that it finished.
"""

import argparse
from pathlib import Path

import torch
import torch.distributed as dist
import torch.nn.functional as F
from fashion_mnist import accuracy, load, stage
from torch import nn
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader, DistributedSampler

WHOLE_BATCH = 96


def train_epoch(model: nn.Module, optimizer: torch.optim.Optimizer, loader: DataLoader) -> float:
    """Returns the mean loss over all ranks."""
    model.train()
    total = torch.zeros(())
    for images, labels in loader:
        optimizer.zero_grad()
        loss = F.cross_entropy(model(images), labels)
        loss.backward()
        optimizer.step()
        total += loss.detach()
    dist.all_reduce(total)
    return total.item() / len(loader) / dist.get_world_size()


def main() -> None:
    parser = argparse.ArgumentParser(description="Train on Fashion-MNIST with several ranks, and resume if stopped.")
    parser.add_argument("--data", type=Path, default=Path(__file__).parent / "data", help="a folder of IDX files")
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--checkpoint", type=Path, default=Path("data_parallel.pt"), help="default: data_parallel.pt")
    options = parser.parse_args()

    dist.init_process_group("gloo")
    is_first = dist.get_rank() == 0
    if is_first and not options.checkpoint.parent.is_dir():
        parser.error(f"there is no folder {options.checkpoint.parent} for the checkpoint")

    torch.manual_seed(0)
    train, test = load(options.data, "train"), load(options.data, "t10k")
    sampler = DistributedSampler(train)
    loader = DataLoader(train, batch_size=max(WHOLE_BATCH // dist.get_world_size(), 1), sampler=sampler)
    network = nn.Sequential(*stage(1, 16), *stage(16, 32), nn.Flatten(), nn.Linear(32 * 7 * 7, 10))
    model = DistributedDataParallel(network)
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-3)

    # Only the first rank touches the file, so the hosts need no shared disk.
    saved = [torch.load(options.checkpoint) if is_first and options.checkpoint.exists() else None]
    dist.broadcast_object_list(saved, src=0)
    done = 0
    if checkpoint := saved[0]:
        network.load_state_dict(checkpoint["model"])
        optimizer.load_state_dict(checkpoint["optimizer"])
        done = checkpoint["epoch"]
        if is_first:
            print(f"resuming from {options.checkpoint} after epoch {done}")

    for epoch in range(done + 1, options.epochs + 1):
        sampler.set_epoch(epoch)
        loss = train_epoch(model, optimizer, loader)
        if is_first:
            state = {"model": network.state_dict(), "optimizer": optimizer.state_dict(), "epoch": epoch}
            torch.save(state, options.checkpoint)
            # The bare network, since the wrapper's forward would wait for the other ranks.
            print(f"epoch {epoch}: loss {loss:.6f}, test accuracy {accuracy(network, test):.1%}")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()

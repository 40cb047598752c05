"""Train a variational autoencoder on Fashion-MNIST, and draw a map of the clothes that it has learned.

Each image is squeezed through two numbers. Decoding a grid of such pairs shows trousers turning into shirts and boots.

    rushlight run examples/vae.py
"""

import argparse
from pathlib import Path

import torch
import torch.nn.functional as F
from fashion_mnist import read_idx
from torch import nn
from torch.distributions import Normal, kl_divergence
from torch.utils.data import DataLoader, TensorDataset
from torchvision.utils import save_image

PRIOR = Normal(0.0, 1.0)
GRID_SIDE = 16


class VAE(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.Sequential(
            nn.Conv2d(1, 16, 4, stride=2, padding=1),
            nn.SiLU(),
            nn.Conv2d(16, 32, 4, stride=2, padding=1),
            nn.SiLU(),
            nn.Flatten(),
            nn.Linear(32 * 7 * 7, 128),
            nn.SiLU(),
            nn.Linear(128, 4),
        )
        self.decoder = nn.Sequential(
            nn.Linear(2, 128),
            nn.SiLU(),
            nn.Linear(128, 32 * 7 * 7),
            nn.SiLU(),
            nn.Unflatten(1, (32, 7, 7)),
            nn.ConvTranspose2d(32, 16, 4, stride=2, padding=1),
            nn.SiLU(),
            nn.ConvTranspose2d(16, 1, 4, stride=2, padding=1),
        )

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        """The loss for each image: how badly it is rebuilt, plus how far its code strays from the prior."""
        mean, log_std = self.encoder(images).chunk(2, dim=1)
        code = Normal(mean, log_std.exp())
        error = F.binary_cross_entropy_with_logits(self.decoder(code.rsample()), images, reduction="sum")
        return (error + kl_divergence(code, PRIOR).sum()) / len(images)

    @torch.no_grad()
    def draw_map(self) -> torch.Tensor:
        """The images on a grid of codes, each of which stands for an equal share of the prior."""
        axis = PRIOR.icdf(torch.linspace(0.03, 0.97, GRID_SIDE))
        return self.decoder(torch.cartesian_prod(axis, axis)).sigmoid()


def main() -> None:
    parser = argparse.ArgumentParser(description="Train a variational autoencoder on Fashion-MNIST.")
    parser.add_argument("--data", type=Path, default=Path(__file__).parent / "data", help="a folder of IDX files")
    parser.add_argument("--epochs", type=int, default=20)
    parser.add_argument("--out", type=Path, default=Path("vae.png"), help="the picture to write (default: vae.png)")
    options = parser.parse_args()
    if not options.out.parent.is_dir():
        parser.error(f"there is no folder {options.out.parent} for the picture")

    torch.manual_seed(0)
    data = TensorDataset(read_idx(options.data, "train-images-idx3-ubyte").unsqueeze(1) / 255)
    loader = DataLoader(data, batch_size=64, shuffle=True)
    model = VAE()
    optimizer = torch.optim.Adam(model.parameters(), lr=2e-3)

    for epoch in range(1, options.epochs + 1):
        total_loss = 0.0
        for (images,) in loader:
            optimizer.zero_grad()
            loss = model(images)
            loss.backward()
            optimizer.step()
            total_loss += loss.item()
        print(f"epoch {epoch}: loss {total_loss / len(loader):.1f}", flush=True)

    save_image(model.draw_map(), options.out, nrow=GRID_SIDE)
    print(f"wrote {options.out}")


if __name__ == "__main__":
    main()

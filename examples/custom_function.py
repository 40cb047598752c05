"""Give autograd a derivative of your own, and learn through a loop that it never sees.

Kepler's equation, `M = E - e sin(E)`, ties the time along an orbit to the angle E. It has no closed solution, so
the forward pass iterates in NumPy. Its derivative is simple all the same, and lets us fit an orbit to sightings.

    rushlight run examples/custom_function.py
"""

import math

import numpy as np
import torch
from torch import nn


class SolveKepler(torch.autograd.Function):
    """E for a mean anomaly M and an eccentricity e."""

    @staticmethod
    def forward(ctx, mean_anomaly: torch.Tensor, eccentricity: torch.Tensor) -> torch.Tensor:
        M, e = mean_anomaly.detach().numpy(), eccentricity.item()
        E = M + e * np.sign(np.sin(M))
        for _ in range(20):  # Newton's method
            E -= (E - e * np.sin(E) - M) / (1 - e * np.cos(E))
        angle = torch.from_numpy(E)
        ctx.save_for_backward(angle, eccentricity)
        return angle

    @staticmethod
    def backward(ctx, grad: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        # Differentiating the equation gives dM = (1 - e cos(E)) dE - sin(E) de.
        E, e = ctx.saved_tensors
        by_mean_anomaly = grad / (1 - e * E.cos())
        return by_mean_anomaly, (by_mean_anomaly * E.sin()).sum()


class Orbit(nn.Module):
    def __init__(self, size: float, eccentricity: float, period: float) -> None:
        super().__init__()
        self.elements = nn.Parameter(torch.tensor([size, eccentricity, period]))

    def forward(self, times: torch.Tensor) -> torch.Tensor:
        """Where the planet is at each time, with its star at the origin."""
        size, e, period = self.elements
        E = SolveKepler.apply(2 * math.pi * times / period, e)
        return size * torch.stack([E.cos() - e, (1 - e**2).sqrt() * E.sin()], dim=1)

    def __str__(self) -> str:
        return "size {:.2f}, eccentricity {:.2f}, period {:.2f}".format(*self.elements.tolist())


def main() -> None:
    torch.manual_seed(0)
    inputs = torch.randn(5).double().requires_grad_(), torch.tensor(0.4).double().requires_grad_()
    print("agrees with finite differences:", torch.autograd.gradcheck(SolveKepler.apply, inputs))

    truth, times = Orbit(2.0, 0.6, 5.0), torch.linspace(0, 5, 100)
    sightings = truth(times).detach() + 0.02 * torch.randn(100, 2)
    guess = Orbit(1.0, 0.1, 4.0)
    optimizer = torch.optim.Adam(guess.parameters(), lr=0.03)
    for step in range(301):
        loss = nn.functional.mse_loss(guess(times), sightings)
        if step % 50 == 0:
            print(f"step {step:3}: {guess}  (loss {loss.item():.4f})")
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print(f"   truth: {truth}")


if __name__ == "__main__":
    main()
